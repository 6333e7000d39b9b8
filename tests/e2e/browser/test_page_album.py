import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def get_face(album, name):
    return album.face(album.path.parent / name)


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def expect_toast(page, text):
    expect(page.locator("#toast")).to_contain_text(text)
    expect(page.locator(".album")).to_have_attribute("aria-busy", "false")


def get_group_sizes(album):
    return sorted((group.name or "", group.faces) for group in album.groups().groups)


def test_name_split_merge_and_undo(open_page, album):
    page, name = open_page(album=album.path), "<img src=x> Åse"
    expect(page.locator(".tile")).to_have_count(2)
    page.locator(".tile a").first.click()
    click_button(page, "Name")
    page.keyboard.type(name)
    page.keyboard.press("Enter")
    expect(page.locator(".identity h2")).to_have_text(name)
    assert get_group_sizes(album) == [("", 3), (name, 3)]

    page.get_by_role("checkbox").first.check()
    click_button(page, "Split off")
    expect(page.locator(".tile")).to_have_count(2)
    assert get_group_sizes(album) == [("", 1), ("", 3), (name, 2)]

    page.get_by_role("link", name="People", exact=True).click()
    page.get_by_label(f"Tick {name}").check()
    page.get_by_label("Tick the unnamed group of 1 face").press("Space")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Merge into one person")).to_be_focused()
    page.keyboard.press("Enter")
    expect_toast(page, f"Merged 2 groups into {name}")
    assert get_group_sizes(album) == [("", 3), (name, 3)]

    click_button(page, "Undo")
    expect_toast(page, "Undone: Merged")
    page.keyboard.press("Control+z")
    expect_toast(page, "Undone: Moved 1 face")
    page.get_by_role("button", name="Undo").first.click()
    expect(page.get_by_text("People with a name")).to_have_count(0)
    assert get_group_sizes(album) == [("", 3), ("", 3)]


def test_merging_faces_of_one_photo_requires_override(open_page, album):
    page = open_page(album=album.path)
    for index in range(2):
        page.get_by_role("checkbox").nth(index).check()
    click_button(page, "Merge into one person")
    expect_toast(page, "twice in one photo")
    assert len(get_group_sizes(album)) == 2
    click_button(page, "Do it anyway")
    expect(page.locator(".tile")).to_have_count(1)


def test_imported_tree_links_to_a_person(open_page, album, tree, hopper):
    group = album.name("Granny", group=get_face(album, "hopper 150.jpg").group).group
    page = open_page("album/tree", album=album.path)
    page.locator("input[type=file]").set_input_files(hopper)
    expect_toast(page, "grace_hopper.jpg")
    page.locator("input[type=file]").set_input_files(tree)
    expect(page.locator(".relative")).to_have_count(5)
    expect(page.locator(".relative", has_text="<i>Roger")).to_contain_text("adopted")
    expect(page.locator(".tree path.other")).to_have_count(1)
    click_button(page, "Find a person")
    page.keyboard.type("murray asa")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="The family of Åsa Murray")).to_be_visible()

    page.get_by_role("link", name="People", exact=True).click()
    page.get_by_role("link", name="Granny").click()
    click_button(page, "Link to the tree")
    page.get_by_role("dialog").get_by_label("Name").fill("1906")
    page.get_by_role("dialog").get_by_role("button", name="Grace Hopper").click()
    page.get_by_role("link", name="See in the family tree").click()
    expect(page.locator(".relative.focus img")).to_have_js_property("naturalWidth", 112)
    assert album.group(group.id).relative == "@I1@"


def test_identification_ranks_excludes_and_names_candidates(open_page, linked_album):
    face = get_face(linked_album, "collins 150.jpg")
    page, ranked = (
        open_page(f"album/face/{face.id}", album=linked_album.path),
        linked_album.who(face.id),
    )
    candidate_names = page.locator("details.candidate summary .name b")
    expect(candidate_names).to_have_text([candidate.name for candidate in ranked.candidates])
    expect(page.locator(".outsider")).to_contain_text("Someone else")
    expect(page.locator(".relative .badge")).to_have_count(5)

    page.get_by_label("When was it taken?").fill("about 1975")
    page.keyboard.press("Enter")
    expect(page.locator(".relative.ruled-out b")).to_have_text(["Walter Murray", "Mary Van Horne"])
    page.get_by_text("Ruled out: 2 people").click()
    expect(page.get_by_text("Died 1947, and the photo is from")).to_be_visible()

    def expand_candidate(name):
        entry = page.locator("details.candidate", has=page.locator("summary", has_text=name))
        if entry.get_attribute("open") is None:
            entry.locator("summary").click()
        return entry

    expand_candidate("Roger").get_by_role("button", name="Not this person").click()
    expect(candidate_names).to_have_count(2)
    sister = expand_candidate("Åsa Murray")
    expect(sister.locator(".drivers")).to_contain_text("Grace Hoppertheir sister")
    expect(page.locator(".relative.focus b")).to_have_text("Åsa Murray")
    sister.get_by_role("button", name="Yes, it is").click()
    expect(page.locator(".identity h2")).to_have_text("Åsa Murray")
    assert (linked_album.group("@I4@").confirmed, linked_album.face(face.id).name) == (
        3,
        "Åsa Murray",
    )
    click_button(page, "Next unnamed")
    expect_toast(page, "every group")


def test_suggestions_are_confirmed_and_a_person_is_forgotten(
    open_page, linked_album, write_portrait
):
    write_portrait(linked_album.path.parent / "new.png", 0, 120)
    linked_album.add(linked_album.path.parent)
    page = open_page(album=linked_album.path)
    page.get_by_label("Find a name").fill("nobody")
    expect(page.get_by_text("Nobody has such a name")).to_be_visible()
    page.get_by_label("Find a name").fill("hop")
    page.get_by_text("1 to check").click()
    click_button(page, "Confirm")
    expect_toast(page, "Confirmed 1 face")
    assert linked_album.group("Grace Hopper").confirmed == 4

    for answer, faces in [("Keep as it is", 7), ("Forget", 3)]:
        click_button(page, "Forget this person…")
        click_button(page, answer)
        expect(page.locator(".about")).to_contain_text(f"{faces}\N{NO-BREAK SPACE}faces")
    assert get_group_sizes(linked_album) == [("", 3)]


def test_album_face_opens_in_compare(open_page, album):
    face = get_face(album, "reunion.png#2")
    page = open_page(f"album/face/{face.id}", album=album.path)
    page.locator(".identity").get_by_role("link", name="Compare").click()
    expect(page.get_by_role("button", name="Face 2")).to_have_attribute("aria-pressed", "true")


def test_missing_photo_or_group_shows_an_error(open_page, album):
    face = get_face(album, "hopper 150.jpg")
    (album.path.parent / "hopper 150.jpg").unlink()
    page = open_page(f"album/face/{face.id}", album=album.path)
    expect(page.get_by_text("file cannot be read")).to_be_visible()
    page.evaluate("location.hash = '#album/person/999'")
    expect(page.locator(".empty h2")).to_have_text("This is no longer in the album")


def test_named_region_without_a_face_is_displayed(open_page, album, blank):
    (blank.parent / ".picasa.ini").write_text(
        "[Contacts2]\n1=Ann;;\n[sky.png]\nfaces=rect64(2000200080008000),1\n"
    )
    album.add(blank)
    page = open_page(f"album/face/{album.faces('Ann').faces[0].id}", album=album.path)
    expect(page.locator(".identity h2")).to_have_text("Ann")
    expect(page.locator(".note")).to_contain_text("no face was found")
    expect(page.locator(".framed img")).to_have_js_property("naturalWidth", 300)


def test_group_checkbox_stays_unticked_after_a_date(open_page, linked_album):
    face = get_face(linked_album, "collins 150.jpg")
    page = open_page(f"album/face/{face.id}", album=linked_album.path)
    page.get_by_label("Give the name to all").uncheck()
    page.get_by_label("When was it taken?").fill("1920s")
    expect(page.locator(".date-range")).to_have_text("Read as 1920 to 1929.")
    click_button(page, "Set date")
    expect_toast(page, "1920s, read as 1920 to 1929")
    expect(page.get_by_label("Give the name to all")).not_to_be_checked()
    page.get_by_label("When was it taken?").fill("2923")
    click_button(page, "Set date")
    expect(page.locator(".date-range.invalid")).to_contain_text("2923")
    assert linked_album.face(face.id).date == "1920s"


def test_rejection_outlasts_naming_the_group(open_page, linked_album):
    rejected, other = (get_face(linked_album, f"collins {side}.jpg") for side in (150, 200))
    linked_album.reject(rejected.id, "@I4@")
    page = open_page(f"album/face/{other.id}", album=linked_album.path)
    click_button(page, "I know who it is")
    page.keyboard.type("murray asa")
    page.keyboard.press("Enter")
    expect_toast(page, "Left out 1 face that you rejected")
    assert [linked_album.face(face.id).name for face in (rejected, other)] == [None, "Åsa Murray"]


def test_toast_never_undoes_another_change(open_page, album):
    first, second = (group.id for group in album.groups().groups)
    page = open_page(f"album/person/{first}", album=album.path)
    click_button(page, "Name")
    page.keyboard.type("Ann")
    page.keyboard.press("Enter")
    expect_toast(page, "Ann")
    album.name("Bo", group=second)
    page.locator("#toast").get_by_role("button", name="Undo").click()
    expect_toast(page, "Nothing was undone")
    assert get_group_sizes(album) == [("Ann", 3), ("Bo", 3)]


def test_rename_changes_case_and_namesakes_stay_apart(open_page, album):
    first, second = (group.id for group in album.groups().groups)
    album.name("søren de la cruz", group=first)
    page = open_page(f"album/person/{first}", album=album.path)
    click_button(page, "Rename or merge")
    page.get_by_role("dialog").get_by_label("Name").fill(name := "Søren de la Cruz")
    page.keyboard.press("Enter")
    expect(page.locator(".identity h2")).to_have_text(name)

    page.evaluate(f"location.hash = '#album/person/{second}'")
    click_button(page, "Name")
    page.keyboard.type(name)
    page.get_by_role("button", name="Another person with this name").click()
    expect_toast(page, name)
    page.get_by_role("link", name="People", exact=True).click()
    page.get_by_label("Find a name").fill("nobody")
    expect(page.locator(".tile")).to_have_count(0)
    page.get_by_label("Find a name").fill("cruz soren")
    expect(page.locator(".tile b")).to_have_text([name, name])


def test_link_asks_before_it_merges_two_people(open_page, linked_album):
    face = get_face(linked_album, "hopper 200.jpg")
    group = linked_album.name("Granny", group=linked_album.split([face.id]).group.id).group
    page = open_page(f"album/person/{group.id}", album=linked_album.path)
    for answer, named_count in [("Keep as it is", 2), ("Merge them", 1)]:
        click_button(page, "Link to the tree")
        page.get_by_role("dialog").get_by_label("Name").fill("Grace")
        page.get_by_role("dialog").get_by_role("button", name="Grace Hopper").click()
        expect(page.get_by_role("dialog", name="one person")).to_contain_text("already has 2 faces")
        click_button(page, answer)
        expect(page.locator(".about")).to_contain_text(f"{named_count}\N{NO-BREAK SPACE}pe")


def test_confirm_all_excludes_unseen_suggestions(open_page, linked_album, write_portrait):
    def add_suggestion(name, side):
        write_portrait(linked_album.path.parent / name, 0, side)
        linked_album.add(linked_album.path.parent)

    add_suggestion("seen.png", 120)
    group = linked_album.group("@I1@")
    page = open_page(f"album/person/{group.id}", album=linked_album.path)
    expect(page.get_by_text("seen.png")).to_be_visible()
    add_suggestion("unseen.png", 175)
    click_button(page, "Confirm")
    expect(page.get_by_role("button", name="Confirm all 2")).to_be_visible()
    assert linked_album.group("@I1@").confirmed == 3


def test_ranking_shows_apparent_sex_and_counts_the_excluded(open_page, album, tmp_path):
    people = [("Ann", "F", 1950), ("Bob", "M", 1950), *((f"Old{n}", "F", 1700) for n in range(8))]
    records = [
        f"0 @I{index}@ INDI\n1 NAME {name} /Lee/\n1 SEX {sex}\n1 BIRT\n2 DATE {year}\n"
        for index, (name, sex, year) in enumerate(people)
    ]
    (path := tmp_path / "lee.ged").write_text(f"0 HEAD\n1 CHAR UTF-8\n{''.join(records)}0 TRLR\n")
    album.import_tree(path)
    album.date([(face := get_face(album, "collins 200.jpg")).photo], "1995")
    page = open_page(f"album/face/{face.id}", album=album.path)
    expect(page.locator("details.candidate").last).to_contain_text("Apparent sex")
    expect(page.get_by_text("says nothing")).to_have_count(0)
    page.get_by_text("Ruled out: 8 people").click()
    expect(page.get_by_text("And 3 others")).to_be_visible()


def test_siblings_are_drawn_by_birth(open_page, album, tree, tmp_path):
    (path := tmp_path / "b.ged").write_bytes(tree.read_bytes().replace(b"1911", b"1901"))
    album.import_tree(path)
    page = open_page("album/tree/%40I1%40", album=album.path)
    expect(page.locator(".relative b")).to_contain_text(["Roger", "Grace", "Åsa"])


def test_forget_lists_the_suggestions_that_stay(open_page, linked_album, write_portrait):
    write_portrait(linked_album.path.parent / "new.png", 0, 120)
    linked_album.add(linked_album.path.parent)
    page = open_page(f"album/person/{linked_album.group('@I1@').id}", album=linked_album.path)
    click_button(page, "Forget this person…")
    expect(page.get_by_role("dialog")).to_contain_text("3 confirmed faces")
    click_button(page, "Forget")
    page.get_by_role("dialog", name="These faces stay").get_by_role("link").click()
    expect(page.locator(".tile .file")).to_have_text(["new.png"])


def test_forgotten_person_leaves_compare(open_page, linked_album):
    face = get_face(linked_album, "hopper 150.jpg")
    page = open_page(f"compare/face/{face.id}", album=linked_album.path)
    expect(page.locator(".slot img")).to_have_count(1)
    picture_url = page.locator(".slot img").evaluate("(image) => image.src")
    page.evaluate(f"location.hash = '#album/person/{face.group}'")
    click_button(page, "Forget this person…")
    expect(page.get_by_role("dialog")).to_contain_text("their entry in the family tree")
    click_button(page, "Forget")
    expect_toast(page, "Forgot")
    page.evaluate("location.hash = '#compare'")
    expect(page.get_by_text("Drop a photo here")).to_have_count(2)
    assert page.evaluate("async (url) => (await fetch(url)).status", picture_url) == 404


def test_shared_married_name_offers_a_choice(open_page, album, tmp_path):
    records = [
        f"0 @{surname}@ INDI\n1 NAME Ann /{surname}/\n2 _MARNM Ann /Lee/\n"
        for surname in ("Berg", "Dahl")
    ]
    (path := tmp_path / "lee.ged").write_text(f"0 HEAD\n1 CHAR UTF-8\n{''.join(records)}0 TRLR\n")
    album.import_tree(path)
    page = open_page(f"album/person/{album.groups().groups[0].id}", album=album.path)
    click_button(page, "Name")
    page.keyboard.type("Ann Lee")
    page.keyboard.press("Enter")
    page.get_by_role("dialog", name="Which person?").get_by_role("button", name="Dahl").click()
    expect(page.get_by_role("link", name="See in the family tree")).to_be_visible()
    assert album.group("@Dahl@").faces == 3


def test_encoding_of_a_tree_is_chosen_when_it_is_invalid(open_page, album, tree, tmp_path):
    text = tree.read_text("utf-8").replace("Åsa", "Ольга")
    (path := tmp_path / "cyrillic.ged").write_text(text, "cp1251")
    page = open_page("album/tree", album=album.path)
    page.locator(".empty input").set_input_files(path)
    expect(page.get_by_role("dialog")).to_contain_text("cyrillic.ged has names")
    page.get_by_label("Encoding", exact=True).select_option("cp1251")
    page.get_by_role("button", name="Read the tree").click()
    expect(page.locator(".relative", has_text="Ольга Murray")).to_be_visible()
