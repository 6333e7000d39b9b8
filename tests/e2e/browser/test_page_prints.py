import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import kinlens

pytestmark = [pytest.mark.browser, pytest.mark.slow]


@pytest.fixture
def scanned_album(tmp_path, hopper, collins):
    """One scan of two prints, the second of which is upside down."""
    scan = Image.new("RGB", (1300, 900), "white")
    scan.paste(Image.open(hopper).resize((450, 530)), (100, 150))
    scan.paste(Image.open(collins).resize((480, 480)).rotate(180), (700, 200))
    scan.save(tmp_path / "page.png")
    album = kinlens.open_album(tmp_path / "scans.kinlens")
    assert album.add(tmp_path / "page.png").prints == 2
    return album


def test_print_is_shown_upright_and_rotated(open_page, scanned_album):
    first, second = scanned_album.photo(scanned_album.path.with_name("page.png")).prints
    page = open_page("album/photos", album=scanned_album.path)
    expect(page.locator(".photo")).to_have_count(2)
    assert scanned_album.photo(second).rotation == 180
    page.locator(".photo a").first.click()
    page.get_by_role("button", name="Rotate").click()
    expect(page.locator("#toast")).to_contain_text("Rotated")
    assert scanned_album.photo(first).rotation == 90
    is_landscape = "(image) => image.decode().then(() => image.naturalWidth > image.naturalHeight)"
    expect(page.locator(".album")).to_have_attribute("aria-busy", "false")
    assert page.locator(".framed img").evaluate(is_landscape)
    page.keyboard.press("Escape")
    assert page.locator(".photo img").first.evaluate(is_landscape)


def test_split_is_corrected(open_page, drag_pointer, scanned_album):
    path = scanned_album.path.with_name("page.png")
    page = open_page("album/photos", album=scanned_album.path)
    page.locator(".photo a").first.click()
    page.get_by_role("link", name="Correct the split").click()
    page.get_by_role("button", name="Remove print 2").click()
    drag_pointer((100, 150), (60, 110))
    drag_pointer((1200, 700), (680, 180))
    page.get_by_role("button", name="Save 2 prints").click()
    expect(page.locator(".photo")).to_have_count(2)
    first, second = map(scanned_album.photo, scanned_album.photo(path).prints)
    assert first.corners[0] == pytest.approx((60, 110), abs=3)
    assert np.max(second.corners, 0) == pytest.approx((1200, 700), abs=3)

    page.locator(".photo a").first.click()
    page.get_by_role("link", name="Correct the split").click()
    page.get_by_role("button", name="Do not split").click()
    expect(page.locator(".photo")).to_have_count(1)
    page.locator("#toast").get_by_role("button", name="Undo").click()
    expect(page.locator(".photo")).to_have_count(2)


def test_face_is_removed_and_drawn(open_page, drag_pointer, album):
    photo = album.photo(album.path.with_name("hopper 200.jpg"))
    page, box = open_page(f"album/photo/{photo.id}", album=album.path), photo.faces[0].box
    page.get_by_role("button", name="not a face").click()
    expect(page.locator(".face-list li")).to_have_count(0)
    page.get_by_role("link", name="Add a face").click()
    expect(page.locator(".stage")).to_be_visible()
    drag_pointer(box[2:], box[:2])
    page.get_by_label("Corner 1").press("Shift+ArrowRight")
    expect(page.get_by_label("Corner 1")).to_be_focused()
    page.keyboard.press("Shift+ArrowLeft")
    page.get_by_role("button", name="Add this face").click()
    expect(page.locator(".face-list li")).to_have_count(1)
    assert album.photo(photo.id).faces[0].box == pytest.approx(box, abs=3)


def test_face_of_a_print_opens_in_compare(open_page, scanned_album):
    face = scanned_album.photo(scanned_album.path.with_name("page.png")).faces[0]
    page = open_page(f"album/face/{face.id}", album=scanned_album.path)
    page.locator(".identity").get_by_role("link", name="Compare").click()
    expect(page.locator(".slot.chosen")).to_have_count(1)
