import pytest

from kinlens.io.regions import (
    compute_face_overlap,
    compute_relative_orientation,
    match_boxes,
    normalize_imported_name,
)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ((0, 0, 4, 4), 1),
        ((1, 1, 3, 3), 0.25),
        ((1, 1, 2, 2), 0),  # under a tenth of the larger box
        ((2, 0, 6, 4), 0),  # under 55% of the smaller box
        ((5, 0, 9, 4), 0),
        ((0, 5, 4, 9), 0),
        ((1, 1, 1, 1), 0),
    ],
)
def test_face_overlap_is_iou_or_zero(other, expected):
    assert compute_face_overlap((0, 0, 4, 4), other) == expected


def test_boxes_match_one_to_one_by_descending_overlap():
    boxes = [(0, 0, 4, 3), (0, 0, 4, 4), (8, 8, 9, 9)]
    assert match_boxes(boxes, [(8, 8, 9, 9), (0, 0, 4, 4)]) == {1: 1, 2: 0}
    assert match_boxes(boxes, []) == match_boxes([], boxes) == {}


@pytest.mark.parametrize(
    "text",
    [
        *("Unknown", "_UNKNOWN_", "unknown 12", "Unknown Person", "<Ignored>", "Unconfirmed"),
        *("Unbekannt", "Ignoré", "Неизвестный", "ffffffffffffffff", "Face 2", "N.N.", "???"),
    ],
)
def test_placeholder_is_no_name(text):
    assert normalize_imported_name(text) == ""


@pytest.mark.parametrize("text", ["Unknown Smith", "Ann", "Na", "Ignatius", "李", "Person 1"])
def test_name_is_no_placeholder(text):
    assert normalize_imported_name(text) == text


@pytest.mark.parametrize(
    ("applied", "expected", "relative"), [(1, 6, 6), (6, 6, 1), (6, 1, 8), (6, 3, 6), (2, 1, 2)]
)
def test_relative_orientation_completes_the_applied_one(applied, expected, relative):
    assert compute_relative_orientation(applied, expected) == relative
