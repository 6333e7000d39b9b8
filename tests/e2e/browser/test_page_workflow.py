"""From an empty directory to an export, with no command but `kinlens serve`."""

import shutil
import threading

import pytest
from playwright.sync_api import expect

import kinlens
from kinlens.interactive import live_indexing
from kinlens.web import jobs

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def name_first_group(page, name):
    page.locator(".tile a").first.click()
    click_button(page, "Name")
    page.keyboard.type(name)
    page.keyboard.press("Enter")
    expect(page.locator(".identity h2")).to_have_text(name)


def add_directory(page, directory):
    click_button(page, "Choose a directory")
    expect(page.get_by_role("dialog").get_by_role("status")).to_contain_text("here")
    page.get_by_label("Path").fill(f'"{directory}"')
    click_button(page, "Add this directory")


def test_whole_job_needs_no_command_and_no_reload(open_page, scans, tree, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (scans / "torn.jpg").write_text("not a photo")
    (scans / "letter.docx").touch()
    page, loads = open_page(), []
    page.on("load", loads.append)
    page.get_by_label("Name of the album").fill("Lee")
    click_button(page, "Create album")
    click_button(page, "Choose a directory")
    click_button(page, "Scans")
    expect(page.get_by_role("dialog")).to_contain_text("6 photos or videos")
    click_button(page, "Add this directory")
    expect(page.locator(".job")).to_contain_text("Added 5 photos with 6 faces")
    expect(page.locator(".job .problem")).to_contain_text("torn.jpg")
    expect(page.locator(".job")).to_contain_text("letter.docx")
    click_button(page, "Dismiss")
    name_first_group(page, "Åse Lee")
    page.get_by_role("link", name="Family tree").click()
    page.locator(".empty", has_text="GEDCOM").locator("input").set_input_files(tree)
    expect(page.locator(".relative")).to_have_count(5)

    page.get_by_role("link", name="Photos", exact=True).click()
    page.get_by_label("Search the photos").fill("lee ase")
    expect(page.locator(".photo")).to_have_count(3)
    page.locator(".tick input").first.click()
    page.locator(".tick input").last.click(modifiers=["Shift"])
    click_button(page, "Set date…")
    page.keyboard.type("1920s")
    page.keyboard.press("Enter")
    expect(page.locator(".photo-section")).to_have_text(["1920s"])

    click_button(page, "Export")
    with page.expect_download() as download:
        click_button(page, "Download CSV")
    assert download.value.path().read_text("utf-8").count("Åse Lee") == 3
    click_button(page, "Export")
    click_button(page, "Write sidecars")
    expect(page.locator(".job")).to_contain_text("Wrote 3 sidecars")
    assert (len(list(scans.glob("*.xmp"))), loads) == (3, [])


def test_faces_are_named_during_indexing_and_survive_a_cancel(
    open_page, scans, tmp_path, monkeypatch
):
    resume, set_progress = threading.Event(), jobs.Job.set_progress

    def pause_at_fourth_photo(job, stage, done, total):
        if (stage, done) == ("photos", 4):
            resume.wait(60)
        set_progress(job, stage, done, total)

    monkeypatch.setattr(jobs.Job, "set_progress", pause_at_fourth_photo)
    monkeypatch.setattr(live_indexing, "MIN_INTERVAL_SECONDS", 0)
    page = open_page(album=(path := tmp_path / "new.kinlens"))
    add_directory(page, scans)
    expect(page.locator(".job")).to_contain_text("3 of 5")
    page.mouse.move(0, 0)
    name_first_group(page, "Eileen")
    click_button(page, "Cancel")
    expect(page.locator(".job")).to_contain_text("Stopping")
    resume.set()
    expect(page.locator(".job")).to_contain_text("Cancelled")
    summary = kinlens.open_album(path).summary()
    assert (summary.photos, summary.groups, summary.named) == (3, 2, 1)

    click_button(page, "Add photos")
    add_directory(page, scans)
    expect(page.locator(".job").last).to_contain_text("3 already in the album")
    assert kinlens.open_album(path).group("Eileen").faces == 3


def test_chosen_files_are_stored_beside_the_album(open_page, hopper, collins, tmp_path):
    page = open_page(album=tmp_path / "new.kinlens")
    for count, source in enumerate([hopper, collins], 1):
        click_button(page, "Add photos")
        file = {"name": "001.jpg", "mimeType": "image/jpeg", "buffer": source.read_bytes()}
        page.locator("dialog input[type=file]").set_input_files(file)
        expect(page.locator(".tile")).to_have_count(count)
    stored = {path.read_bytes() for path in tmp_path.glob("new photos/*/001.jpg")}
    assert stored == {hopper.read_bytes(), collins.read_bytes()}


def test_dropped_directory_is_copied_with_its_subdirectories(open_page, photos, tmp_path):
    page = open_page(album=tmp_path / "new.kinlens")
    page.locator(".empty").wait_for()
    devtools, data = page.context.new_cdp_session(page), {"items": [], "files": [str(photos)]}
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": 600, "y": 300, "data": data | {"dragOperationsMask": 1}}
        devtools.send("Input.dispatchDragEvent", event)
    expect(page.locator(".tile")).to_have_count(2)
    assert len(list(tmp_path.glob("new photos/*/photos/Bestemor/*.png"))) == 1


def test_known_directories_are_checked_for_changes(open_page, album, hopper):
    page = open_page("album/photos", album=album.path)
    expect(page.locator(".photo")).to_have_count(5)
    shutil.copy(hopper, album.path.parent)
    click_button(page, "Add photos")
    click_button(page, "Check for changes")
    expect(page.locator(".photo")).to_have_count(6)


def test_dating_many_photos_keeps_existing_dates_unless_asked(open_page, album):
    album.date([1], "1901")
    page = open_page("album/photos", album=album.path)
    for is_replacing, expected in [(False, "1901"), (True, "1950")]:
        page.locator(".tick input").last.click()
        click_button(page, "Tick all 5")
        expect(page.locator(".bar")).to_contain_text("5 photos ticked")
        click_button(page, "Set date…")
        page.keyboard.type("1950")
        page.keyboard.press("Enter")
        expect(page.locator("#toast")).to_contain_text(f"Dated {4 + is_replacing} photos")
        expect(page.locator(".bar")).to_be_hidden()
        assert album.photo(1).date == expected


def test_photos_are_searched_and_stepped_through(open_page, album, collins):
    page = open_page("album/photos", album=album.path)
    page.locator(".photo a").first.click()
    expect(page.locator(".photo-detail h2")).to_have_text("collins 150.jpg")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".photo-detail h2")).to_have_text("collins 200.jpg")
    page.keyboard.press("Escape")
    page.locator(".photo-filters input[type=file]").set_input_files(collins)
    expect(page.locator(".search-title")).to_be_visible()
    assert not any("hopper" in name for name in page.locator(".caption").all_inner_texts()[:3])


def test_tabs_follow_a_change_of_album(open_page, open_second_tab, album, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = open_page(album=album.path)
    expect((tab := open_second_tab()).locator(".tile")).to_have_count(2)
    page.get_by_role("link", name="Other albums").click()
    click_button(page, "Create album")
    expect(page.get_by_text("Drop photos or directories")).to_be_visible()
    tab.evaluate("location.hash = '#album/person/1'")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Family")

    page.get_by_role("link", name="Other albums").click()
    for name in ("Browse…", "album", "family.kinlens"):
        click_button(page, name)
    expect(page.locator(".tile")).to_have_count(2)
