import cv2
import numpy as np
import pytest

import kinlens
from kinlens.detection.prints import cut_print, find_prints

WHITE, BLACK, PAPER = (246, 246, 246), (15, 15, 15), (205, 186, 150)
# Centre, size and clockwise angle, in reading order.
BOXES = [
    ((200, 190), (260, 180), 3),
    ((570, 230), (200, 280), -20),
    ((380, 720), (400, 300), 35),
]


def create_picture(width, height, seed=0):
    coarse = np.random.default_rng(seed).integers(50, 190, (6, 6, 3), np.uint8)
    return cv2.resize(coarse, (width, height))


def get_corners(box):
    center, size, angle = box
    rotation = cv2.getRotationMatrix2D((0, 0), -angle, 1)[:, :2]
    return center + np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * size / 2 @ rotation.T


def draw_prints(page, boxes):
    for seed, box in enumerate(boxes):
        width, height = box[1]
        source = np.float32([[0, 0], [width, 0], [width, height]]) - 0.5
        transform = cv2.getAffineTransform(source, np.float32(get_corners(box)[:3] - 0.5))
        picture = create_picture(width, height, seed)
        cv2.warpAffine(
            picture, transform, page.shape[1::-1], page, borderMode=cv2.BORDER_TRANSPARENT
        )
    return page


def create_ground(color):
    noise = np.random.default_rng(0).integers(-4, 5, (1000, 800, 1))
    return (color + noise).astype(np.uint8)


def assert_prints_found(page, boxes):
    expected = np.array([get_corners(box) for box in boxes])
    assert np.array(find_prints(page)) == pytest.approx(expected, abs=6)


@pytest.mark.parametrize("ground", [WHITE, BLACK, PAPER])
def test_prints_are_found_in_reading_order(ground):
    page = create_ground(ground)
    cv2.putText(page, "Summer 1952", (60, 420), cv2.FONT_HERSHEY_SIMPLEX, 1, (110, 110, 110), 2)
    assert_prints_found(draw_prints(page, BOXES), BOXES)


def test_prints_in_the_corners_of_the_scanner_are_found():
    boxes = [((150, 100), (300, 200), 0), ((650, 800), (300, 400), 0)]
    assert_prints_found(draw_prints(create_ground(WHITE), boxes), boxes)


def test_touching_prints_are_separated():
    boxes = [((200, 250), (300, 220), 0), ((480, 450), (260, 320), 0)]
    assert_prints_found(draw_prints(create_ground(BLACK), boxes), boxes)


def test_album_page_on_a_larger_scanner_bed_is_split():
    page = create_ground(WHITE)
    page[45:-35, 40:-40] = BLACK
    assert_prints_found(draw_prints(page, BOXES), BOXES)


@pytest.mark.parametrize("color", [WHITE, BLACK, PAPER])
@pytest.mark.parametrize("width", [0, 20, 150])
def test_ordinary_photo_is_not_split_with_or_without_a_frame(hopper, color, width):
    photo = kinlens.read_photo(hopper)
    assert (
        find_prints(cv2.copyMakeBorder(photo, *[width] * 4, cv2.BORDER_CONSTANT, value=color)) == []
    )


def test_people_on_a_plain_background_are_not_split():
    photo, texture = create_ground(WHITE), create_picture(800, 1000)
    mask = np.zeros(photo.shape[:2], np.uint8)
    for x in (200, 600):
        cv2.ellipse(mask, (x, 400), (80, 110), 0, 0, 360, 1, -1)
        cv2.ellipse(mask, (x, 900), (160, 410), 0, 0, 360, 1, -1)
    assert find_prints(np.where(mask[..., None], texture, photo)) == []


@pytest.mark.parametrize("shape", [(1, 1), (120, 120), (110, 700), (300, 9000)])
def test_blank_or_small_photo_has_no_prints(shape):
    assert find_prints(np.zeros((*shape, 3), np.uint8)) == []


def test_cut_print_is_deskewed_and_rolling_the_corners_rotates_it():
    page, corners = draw_prints(create_ground(PAPER), BOXES), get_corners(BOXES[1])
    expected = create_picture(200, 280, seed=1).astype(int)
    assert np.abs(cut_print(page, corners) - expected).mean() < 1
    assert np.abs(cut_print(page, np.roll(corners, -1, 0)) - np.rot90(expected)).mean() < 1


def test_cut_print_of_an_upright_rectangle_is_an_exact_crop():
    photo = create_picture(50, 40)
    assert (cut_print(photo, [[5, 10], [45, 10], [45, 30], [5, 30]]) == photo[10:30, 5:45]).all()


@pytest.mark.parametrize(
    "corners",
    [
        [[0, 0], [9, 9]],
        [[0, 0], [0, 9], [9, 9], [9, 0]],
        [[0, 0], [9, 9], [9, 0], [0, 9]],
        [[0, 0], [1e9, 0], [1e9, 9], [0, 9]],
        [[np.nan, 0], [9, 0], [9, 9], [0, 9]],
    ],
)
def test_invalid_corners_are_rejected(corners):
    with pytest.raises(kinlens.SettingError, match="corners must be"):
        cut_print(create_picture(50, 40), corners)
