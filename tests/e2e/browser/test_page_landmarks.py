import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import expect

import kinlens

pytestmark = [pytest.mark.browser, pytest.mark.slow]

LANDMARKS_TEXT = (
    "# by Ann\nright_eye 222 191\nleft_eye 307 190\nnose 267 236\n\nright_mouth 229 276\n"
)
LANDMARKS_TEXT += "left_mouth 301 275\n\n"


def read_saved_landmarks(page, photo):
    expect(page.locator(".status")).to_contain_text("Saved beside the photo")
    return kinlens.read_landmarks(kinlens.landmarks_path(photo))


def test_clicked_landmarks_are_saved_and_used_by_fang(open_page, to_screen_point, photos, families):
    page, photo = open_page("landmarks", photos=photos), photos / "Ada.jpg"
    expect(page.locator(".mark")).to_have_count(5)
    assert not kinlens.landmarks_path(photo).exists()

    clicks = {"right_eye": (223.4, 192.7), "hair_a": (175.3, 160.6), "hair_b": (185.8, 190.2)}
    page.mouse.click(*to_screen_point(clicks["right_eye"]))
    expect(page.locator(".guide")).to_contain_text("Left eye")
    page.get_by_role("button", name="Hair corner 1").click()
    for corner in ("hair_a", "hair_b"):
        page.mouse.click(*to_screen_point(clicks[corner]))
    expect(page.locator(".outline")).to_be_visible()
    marks = read_saved_landmarks(page, photo)
    for name, point in clicks.items():
        assert marks[name] == pytest.approx(point, abs=0.8)
    assert marks["nose"] == pytest.approx(kinlens.faces(photo)[0].points[2], abs=0.001)
    assert (marks["right_eye"] % 0.5).any()

    model = kinlens.train(families, "fang", settings={"features": 2}).model
    used = kinlens.compare(photo, families / "F1/son.jpg", model=model).people[0][0]
    assert used.face.points[0] == tuple(marks["right_eye"])

    page.get_by_role("button", name="Save and go on").click()
    expect(page.get_by_text("2 of 2, 1 marked")).to_be_visible()
    page.reload()  # it resumes at the first photo without marks
    expect(page.get_by_label("Photo", exact=True)).to_have_value("Bestemor/Åse 사진.png")


def test_drag_arrow_keys_and_undo_back_up_the_previous_file(open_page, to_screen_point, photos):
    (path := kinlens.landmarks_path(photo := photos / "Ada.jpg")).write_text(LANDMARKS_TEXT)
    page = open_page("landmarks", photos=photos)
    page.get_by_role("button", name="Previous photo").click()
    expect(page.locator(".guide")).to_contain_text("Marked")
    page.mouse.click(*to_screen_point((200, 150)))
    expect(page.locator("#toast")).to_contain_text("Choose a point")
    assert path.read_text() == LANDMARKS_TEXT

    page.mouse.move(*to_screen_point((267.5, 236.5)))
    page.mouse.down()
    page.mouse.move(*to_screen_point((280, 250)), steps=4)
    page.mouse.up()
    dragged = read_saved_landmarks(page, photo)["nose"]
    assert dragged == pytest.approx((280, 250), abs=0.8)
    page.get_by_role("button", name="Nose tip").press("ArrowRight")
    assert 0 < read_saved_landmarks(page, photo)["nose"][0] - dragged[0] < 1
    for _ in range(2):
        page.keyboard.press("Control+z")
    assert read_saved_landmarks(page, photo)["nose"].tolist() == [267.5, 236.5]
    assert [backup.read_text() for backup in photos.glob("*.bak")] == [LANDMARKS_TEXT]


def test_malformed_file_is_reported_and_backed_up(open_page, photos):
    kinlens.landmarks_path(photos / "Ada.jpg").write_text(
        damaged := LANDMARKS_TEXT.replace("267", "2x7")
    )
    page = open_page("landmarks", photos=photos)
    page.get_by_role("button", name="Previous photo").click()
    expect(page.locator(".status .note")).to_contain_text("Ada.jpg.landmarks.txt, line 4")
    page.get_by_role("button", name="Save and go on").click()
    expect(page.get_by_text("2 of 2")).to_be_visible()
    assert (photos / "Ada.jpg.landmarks.txt.1.bak").read_text() == damaged


def test_uploaded_photo_landmarks_export_and_import(open_page, hopper, tmp_path):
    page = open_page("landmarks")
    page.locator(".empty input[type=file]").set_input_files(hopper)
    expect(page.locator(".mark")).to_have_count(5)
    (file := tmp_path / "mine.txt").write_text(
        LANDMARKS_TEXT + "Chin;265,125;330,75\r\n", "utf-8-sig"
    )
    page.locator(".panel input[type=file]").set_input_files(file)
    expect(page.get_by_role("button", name="Chin")).to_contain_text("265.13, 330.75")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    assert download.value.suggested_filename == "grace_hopper.jpg.landmarks.txt"
    assert download.value.path().read_text().endswith("chin 265.125 330.750\n")

    for text, cause in [
        ("nose 1 2", "mine.txt lacks"),
        (LANDMARKS_TEXT + "chin 9000 1", "far outside"),
    ]:
        file.write_text(text)
        page.locator(".panel input[type=file]").set_input_files(file)
        expect(page.locator("#toast")).to_contain_text(cause)
    expect(page.locator(".mark")).to_have_count(6)


def test_large_scan_is_magnified_at_full_resolution(open_page, tmp_path, face_crops):
    scan = Image.new("RGB", (3300, 2000), "white")
    scan.paste(Image.fromarray(face_crops[0]).resize((400, 400)), (2500, 1200))
    (directory := tmp_path / "scans").mkdir()
    scan.save(directory / "large.jpg")
    detail = open_page("landmarks", photos=directory).locator(".stage g image")
    assert 2000 < int(detail.get_attribute("x")) < 2600
    assert int(detail.get_attribute("width")) < 1000


def test_concurrently_modified_landmarks_are_backed_up(tmp_path):
    photo, first = tmp_path / "a.jpg", kinlens.parse_landmarks(LANDMARKS_TEXT, "own")
    second, third = ({**first, "chin": np.array([1.0, y])} for y in (2, 3))
    assert kinlens.save_landmarks(photo, first) is None
    assert kinlens.save_landmarks(photo, second, own=first) is None
    backup = kinlens.save_landmarks(photo, third, own=first)
    assert kinlens.read_landmarks(backup)["chin"].tolist() == [1, 2]
    for bad in ({"nose": (1, 2)}, {**first, "ear": (1, 2)}, {**first, "chin": (np.nan, 2)}):
        with pytest.raises(kinlens.DataError, match=r"a\.jpg\.landmarks\.txt"):
            kinlens.save_landmarks(photo, bad)
    assert len(list(tmp_path.iterdir())) == 2


@given(st.integers(0, len(LANDMARKS_TEXT)), st.integers(0, 9), st.text(max_size=9))
def test_mutated_file_parses_or_raises_data_error(start, length, inserted):
    try:
        marks = kinlens.parse_landmarks(
            LANDMARKS_TEXT[:start] + inserted + LANDMARKS_TEXT[start + length :], "m.txt"
        )
    except kinlens.DataError as error:
        marks = str(error)
    assert marks.startswith("m.txt") if isinstance(marks, str) else len(marks) >= 5


def test_another_face_replaces_marks_only_on_confirmation(open_page, group, tmp_path):
    (directory := tmp_path / "scans").mkdir()
    page = open_page("landmarks", photos=(photo := group.copy_into(directory)).parent)
    page.get_by_role("button", name="Face 2").click()
    expect(page.locator(".status")).to_contain_text("Nothing is saved yet")
    page.get_by_role("button", name="Nose tip").press("ArrowRight")
    nose = read_saved_landmarks(page, photo)["nose"].tolist()
    page.get_by_role("button", name="Face 1").click()
    page.get_by_role("button", name="Keep as it is").click()
    assert read_saved_landmarks(page, photo)["nose"].tolist() == nose
    page.get_by_role("button", name="Face 1").click()
    page.get_by_role("button", name="Replace", exact=True).click()
    expect(page.locator(".status")).to_contain_text("earlier marks are kept")
    assert kinlens.read_landmarks(next(directory.glob("*.bak")))["nose"].tolist() == nose


@pytest.mark.parametrize("choice", ["Load those marks", "Replace them with mine"])
def test_second_tab_asks_before_it_overwrites(open_page, open_second_tab, photos, choice):
    page, photo = open_page("landmarks", photos=photos), photos / "Ada.jpg"
    expect((tab := open_second_tab()).locator(".mark")).to_have_count(5)
    page.get_by_role("button", name="Nose tip").press("ArrowRight")
    first_x = read_saved_landmarks(page, photo)["nose"][0]
    tab.get_by_role("button", name="Nose tip").press("ArrowLeft")
    expect(tab.locator(".status")).to_contain_text("Another tab")
    assert read_saved_landmarks(page, photo)["nose"][0] == first_x
    tab.get_by_role("button", name=choice).click()
    is_replaced = read_saved_landmarks(tab, photo)["nose"][0] < first_x
    assert is_replaced == choice.startswith("Replace") == bool(list(photos.glob("*.bak")))


def test_export_works_after_a_failed_save(open_page, photos):
    page = open_page("landmarks", photos=photos)
    expect(page.locator(".mark")).to_have_count(5)
    page.route("**/api/landmarks/**", lambda route: route.abort())
    page.get_by_role("button", name="Nose tip").press("ArrowRight")
    expect(page.locator(".status")).to_contain_text("Export keeps a copy")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    text = download.value.path().read_text()
    assert kinlens.landmarks_text(kinlens.parse_landmarks(text, "export")) == text
