import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import kinlens

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def list_files(directory):
    return sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*.*"))


def test_click_stores_a_crop_in_the_person_directory(open_page, to_screen_point, photos, tmp_path):
    page, directory = open_page("faces", photos=photos), tmp_path / "faces"
    (face,) = kinlens.faces(photos / "Ada.jpg")
    expect(page.get_by_role("button", name="Store face 1")).to_be_visible()
    page.mouse.click(*to_screen_point(face.points[2]))
    expect(page.locator("#toast")).to_contain_text("name first")
    expect(page.get_by_label("Whose face")).to_be_focused()
    assert not directory.exists()

    page.keyboard.type("Grace Hopper Jr.")
    page.mouse.click(*to_screen_point(face.points[2]))
    expect(page.get_by_text("1 face of 1 person")).to_be_visible()
    (cropped_face,) = kinlens.faces(directory / "Grace Hopper Jr/square-0001.png")
    assert cropped_face.points[2] == pytest.approx((64, 64), abs=8)

    page.get_by_role("button", name="Next photo").click()
    expect(page.locator(".outline:not(.current)")).to_have_count(0)
    page.get_by_label("Whose face").fill("Åse")
    page.get_by_role("button", name="Store face 1").press("Enter")
    expect(page.get_by_text("2 faces of 2 people")).to_be_visible()
    page.locator(".stage > svg").press("Shift+ArrowUp")
    page.keyboard.press("Enter")
    expect(page.get_by_text("3 faces of 2 people")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("2 faces of 2 people")).to_be_visible()
    assert list_files(directory) == ["Grace Hopper Jr/square-0001.png", "Åse/square-0001.png"]

    page.get_by_role("button", name="Remove face 1 of Åse").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("1 face of 1 person")).to_be_visible()
    assert [path.name for path in directory.iterdir()] == ["Grace Hopper Jr"]


def test_the_eigenfaces_lab_reads_the_database(invoke_cli, families, tmp_path):
    database = kinlens.FaceDatabase(tmp_path / "faces")
    for family in ("F0", "F1", "F2"):
        for scan in kinlens.scans_in(families / family):
            database.add(family, scan, (48, 48), 64)
    assert invoke_cli("eigen", "lab", database.directory, "--json")["people"] == 3


def test_crop_is_centred_on_the_click(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "noise.png")
    database, scan = kinlens.FaceDatabase(tmp_path / "faces"), kinlens.Scan(tmp_path / "noise.png")
    path = database.add("Ann", scan, (100, 70), 128)
    assert np.array_equal(kinlens.read_photo(path), pixels[6:134, 36:164])
    assert database.add(" ann ", scan, (100, 70), 50) == path.with_name("square-0002.png")
    for nose, side in [((100, 60), 128), ((100, 70), 2), ((np.nan, 70), 20), ((9, 9), np.inf)]:
        with pytest.raises(kinlens.SettingError, match="square"):
            database.add("Ann", scan, nose, side)


@pytest.mark.parametrize("name", ["", "..", "../up", "a\\b", "<b>x", ".hidden", "NUL", "é" * 101])
def test_invalid_directory_name_is_rejected(tmp_path, hopper, name):
    with pytest.raises(kinlens.SettingError, match="name"):
        kinlens.FaceDatabase(tmp_path / "faces").add(name, kinlens.Scan(hopper), (99, 99), 50)
    assert not list(tmp_path.iterdir())


def test_remove_rejects_files_outside_the_database(tmp_path):
    (tmp_path / "faces/Ann").mkdir(parents=True)
    for name in ("faces/Ann/wedding.png", "square-1.png"):
        (tmp_path / name).touch()
    for person, name in [("Ann", "wedding.png"), ("..", "square-1.png")]:
        with pytest.raises(kinlens.DataError, match="holds no square"):
            kinlens.FaceDatabase(tmp_path / "faces").remove(person, name)
    assert len(list_files(tmp_path)) == 2
