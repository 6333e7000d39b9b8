import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import kinlens

pytestmark = pytest.mark.slow


def read_mask(path):
    return np.array(Image.open(path))


@pytest.mark.browser
def test_painted_mask_is_saved_and_trains_a_model(open_page, drag_pointer, to_screen_point, photos):
    shutil.rmtree(photos / "Bestemor")
    page, path = open_page("skin", photos=photos), photos / "Ada.mask.png"
    expect(page.locator(".status")).to_contain_text("no mask yet")
    drag_pointer((210, 230), (320, 230))
    drag_pointer((50, 500), (90, 500))
    page.keyboard.press("Control+z")
    page.get_by_role("button", name="Erase").click()
    page.mouse.click(*to_screen_point((265, 230)))
    assert not path.exists()
    page.get_by_role("button", name="Save mask").click()
    expect(page.locator(".status")).to_contain_text("Saved beside the photo as Ada.mask.png")
    mask = read_mask(path)
    assert mask.shape == kinlens.read_photo(photos / "Ada.jpg").shape[:2]
    assert [mask[230, 220], mask[230, 310], mask[230, 265], mask[500, 70]] == [255, 255, 0, 0]
    model = kinlens.train_skin(kinlens.SkinData(photos=photos)).model
    assert kinlens.skin_mask(photos / "Ada.jpg", model=model).mask[230, 220]
    assert [scan.name for scan in kinlens.scans_in(photos)] == ["Ada.jpg"]


@pytest.mark.browser
@pytest.mark.parametrize("is_valid", [True, False])
def test_existing_mask_is_replaced_only_on_request(open_page, to_screen_point, photos, is_valid):
    mask = np.zeros(kinlens.read_photo(photos / "Ada.jpg").shape[:2] if is_valid else (9, 9), bool)
    mask[:5] = True
    kinlens.write_picture(path := photos / "Ada.mask.png", mask)
    page, original = open_page("skin", photos=photos), path.read_bytes()
    page.get_by_label("Photo", exact=True).select_option(index=0)
    expect(page.locator(".status")).to_contain_text("Saved beside" if is_valid else "9x9")
    page.mouse.click(*to_screen_point((265, 230)))
    for name in ("Save mask", "Keep as it is", "Save mask"):
        page.get_by_role("button", name=name).click()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert path.read_bytes() == original
    page.get_by_role("button", name="Replace").click()
    expect(page.locator(".status")).to_contain_text("Saved beside")
    assert (read_mask(path)[230, 265], bool(read_mask(path)[0, 0])) == (255, is_valid)


@pytest.mark.browser
def test_mask_of_a_dropped_photo_is_downloaded(open_page, to_screen_point, hopper):
    page = open_page("skin")
    page.locator(".empty input").set_input_files(hopper)
    expect(page.locator(".status")).to_contain_text("Download the mask")
    page.mouse.click(*to_screen_point((265, 230)))
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == f"{hopper.stem}.mask.png"
    assert read_mask(download.value.path())[230, 265] == 255


@pytest.mark.parametrize(
    ("other_name", "expected"),
    [("b.jpg", "a.mask.png"), ("A.png", "a.jpg.mask.png"), ("a_mask.png", "a.jpg.mask.png")],
)
def test_mask_path_is_unambiguous(tmp_path, other_name, expected):
    for name in ("a.jpg", "a.xmp", other_name):
        (tmp_path / name).touch()
    assert kinlens.Scan(tmp_path / "a.jpg").mask_path == tmp_path / expected
