"""A double click or a held key is one action, even if the first has finished in between."""

import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def double_click_slowly(page, point, wait_for_response):
    page.mouse.click(*point)
    wait_for_response()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.wait_for_timeout(300)


def get_center(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_accepting_a_candidate_is_not_followed_by_a_rejection(open_page, linked_album):
    face = linked_album.groups(named=False).groups[0].cover
    page = open_page(f"album/face/{face}", album=linked_album.path)
    point = get_center(page.get_by_role("button", name="Yes, it is").first)
    double_click_slowly(page, point, page.get_by_role("button", name="Change the name").wait_for)
    assert linked_album.face(face).confirmed
    assert linked_album.summary().undo.startswith("Named 3 faces")


def test_dialog_stays_open(open_page, album):
    page = open_page(album=album.path)
    point = get_center(page.get_by_role("button", name="Add photos"))
    double_click_slowly(page, point, page.get_by_role("dialog").wait_for)
    expect(page.get_by_role("dialog")).to_have_count(1)
    page.mouse.click(*point)
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_quiz_answers_one_pair(open_page, families, tmp_path):
    page = open_page("pairs/quiz", pairs=families)
    page.get_by_role("button", name="Start the quiz").click()
    point = get_center(page.get_by_role("button", name="Yes, related"))
    double_click_slowly(page, point, page.get_by_text("Pair 2 of").wait_for)
    for number, key in enumerate(["Enter", "n"], 3):
        page.keyboard.down(key)
        page.get_by_text(f"Pair {number} of").wait_for()
        page.keyboard.down(key)  # an auto-repeat
        page.keyboard.up(key)
        page.wait_for_timeout(300)
    assert len((tmp_path / "quiz.csv").read_text().splitlines()) == 1 + 3


def test_nose_is_stored_once(open_page, to_screen_point, photos, tmp_path):
    page = open_page("faces", photos=photos)
    page.get_by_label("Whose face").fill("Ann")
    point = to_screen_point((267, 236))
    double_click_slowly(page, point, page.get_by_text("1 face of 1 person").wait_for)
    expect(page.locator("#toast")).to_contain_text("Stored a face")
    page.mouse.click(*point)
    expect(page.locator("#toast")).to_contain_text("already stored")
    assert len(list(tmp_path.glob("faces/Ann/*"))) == 1


def test_landmark_click_marks_one_point_and_zoom_repeats(open_page, to_screen_point, photos):
    page = open_page("landmarks", photos=photos)
    expect(page.locator(".mark")).to_have_count(5)
    page.get_by_role("button", name="Chin").click()
    page.mouse.dblclick(*to_screen_point((265, 320)))
    expect(page.locator(".guide")).to_contain_text("Hair corner 1")
    get_width = "(stage) => stage.viewBox.baseVal.width"
    width = page.locator(".stage > svg").evaluate(get_width)
    page.get_by_role("button", name="Zoom in").dblclick()
    assert page.locator(".stage > svg").evaluate(get_width) == pytest.approx(width / 1.5**2, 0.01)
