import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]


@pytest.fixture
def group_photo(album, group):
    return album.photo(album.path.with_name(group.name))


def test_users_age_changes_the_ranking(open_page, album, tree, group_photo):
    album.import_tree(tree)
    album.date([group_photo.id], "1915")
    page = open_page(f"album/face/{(face := group_photo.faces[0].id)}", album=album.path)
    expect(page.locator(".candidate[open]")).to_contain_text("Apparent age")
    (field := page.get_by_label("How old")).fill("young")
    field.press("Enter")
    expect(page.locator(".invalid")).to_contain_text("young")
    field.fill("5-9")
    field.press("Enter")
    expect(page.locator(".candidate[open]")).to_contain_text("you say 5 to 9")
    expected = album.who(face, age="5-9").candidates[0].name
    expect(page.locator(".candidate[open] summary")).to_contain_text(expected)
    assert expected != album.who(face).candidates[0].name


def test_whole_photo_is_named_and_undone_at_once(open_page, album, group_photo):
    for name in ("hopper", "collins"):
        album.name(name, faces=[album.face(album.path.with_name(f"{name} 150.jpg")).id])
    page = open_page(f"album/photo/{group_photo.id}", album=album.path)
    page.get_by_role("link", name="Name everyone at once").click()
    page.get_by_label("Face 2 from the left").select_option(index=2)
    expect(page.locator(".naming-footer")).to_contain_text("chosen for two faces")
    page.get_by_label("Face 2 from the left").select_option(index=1)
    page.get_by_role("button", name="Name 2 faces").click()
    expect(page.locator(".face-list .name a")).to_have_text(["hopper", "collins"])
    page.locator("#toast").get_by_role("button", name="Undo").click()
    expect(page.locator(".face-list .name a")).to_have_text(["Who is this?"] * 2)


def test_estimated_years_become_the_date(open_page, linked_album, group_photo):
    page = open_page(f"album/photo/{group_photo.id}", album=linked_album.path)
    first, last = linked_album.estimate_date(group_photo.id).year_range
    page.get_by_role("button", name="Estimate it").click()
    expect(page.get_by_role("dialog")).to_contain_text("Grace Hopper")
    page.get_by_role("button", name="Use these years").click()
    expect(page.locator(".date-range")).to_have_text(f"Read as {first} to {last}.")


def test_queue_follows_the_librarys_order(open_page, album):
    page = open_page(album=album.path)
    page.get_by_role("link", name="What to ask next").click()
    expect(page.locator(".queue li")).to_have_count(2)
    actual = [link.get_attribute("href") for link in page.locator(".queue .button").all()]
    assert actual == [f"#album/face/{e.group.cover}" for e in album.rank_unnamed_groups().groups]


@pytest.mark.parametrize("screen", ["face", "names"])
def test_report_is_saved_with_the_note_as_text(open_page, linked_album, group_photo, screen):
    key = group_photo.faces[1].id if screen == "face" else group_photo.id
    page = open_page(f"album/{screen}/{key}", album=linked_album.path)
    page.get_by_role("button", name="Save as a report").click()
    page.get_by_label("Your note").fill("Is it <b>Åsa?")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Save as a report").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download report").click()
    html = download.value.path().read_text("utf-8")
    assert download.value.suggested_filename == "Who is in reunion.html"
    assert all(text in html for text in ("Is it &lt;b&gt;Åsa?", "Murray", "data:image/jpeg"))
