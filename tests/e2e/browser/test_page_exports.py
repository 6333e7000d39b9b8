import pytest
from playwright.sync_api import expect

import kinlens

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def start_export(page, label):
    page.get_by_role("button", name="Export").click()
    page.get_by_role("button", name=label).click()


@pytest.mark.parametrize(
    ("label", "pattern", "expected_count"),
    [("Write pages", "family site/index.html", 1), ("Write copies", "* copies/**/hopper*.jpg", 2)],
)
def test_directory_is_exported(open_page, linked_album, tmp_path, label, pattern, expected_count):
    (output_directory := tmp_path / "output").mkdir()
    start_export(page := open_page(album=linked_album.path), label)
    expect(page.get_by_role("dialog").get_by_role("status")).to_contain_text("here")
    page.get_by_label("Path").fill(str(output_directory))
    page.get_by_role("button", name="Create it").click()
    expect(page.locator(".job")).to_contain_text(str(output_directory))
    assert len(list(output_directory.glob(pattern))) == expected_count


def test_sheet_is_downloaded_and_deleted_with_its_job(open_page, linked_album):
    page = open_page(album=linked_album.path)
    with page.expect_download() as download:
        start_export(page, "Download sheet")
    assert download.value.suggested_filename == "family unnamed faces.html"
    assert "data:image/jpeg" in download.value.path().read_text("utf-8")
    expect(page.locator(".job")).to_contain_text("a sheet of 1 face")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator(".job")).to_have_count(0)
    assert page.request.get(download.value.url).status == 404


def test_failed_export_names_no_temporary_path(open_page, album):
    start_export(page := open_page(album=album.path), "Download GEDZIP")
    expect(page.locator(".job .problem")).to_have_text(
        "family.gdz was not written: the album has no tree and no named face."
    )


def test_gedzip_fills_an_empty_album(open_page, linked_album, tmp_path):
    linked_album.export(gedzip=tmp_path / "family.gdz")
    page = open_page("album/tree", album=tmp_path / "new.kinlens")
    page.locator(".empty input").set_input_files(tmp_path / "family.gdz")
    expect(page.locator("#toast")).to_contain_text("5 people and 3 pictures")
    expect(page.locator(".relative img")).to_have_count(1)
    assert kinlens.open_album(tmp_path / "new.kinlens").group("Grace Hopper").confirmed == 3
