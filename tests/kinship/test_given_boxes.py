"""Boxes from another detector, and aligned crops."""

from dataclasses import replace

import numpy as np
import pytest
from fakes import FakeDetector, draw_fake_face

import kinlens
from kinlens.detection.context import NETWORKS, get_networks
from kinlens.detection.extraction import extract_faces
from kinlens.detection.given_boxes import locate_face

GROUP = np.hstack([draw_fake_face(0), draw_fake_face(1), np.zeros((160, 160, 3), np.uint8)])
SECOND_BOX = (184, 24, 296, 136)


@pytest.mark.usefixtures("fake_networks")
@pytest.mark.parametrize("box", [SECOND_BOX, [195, 45, 290, 140], np.array([160, -20, 330, 180])])
def test_box_gives_the_result_of_its_face(box):
    by_box, by_number = kinlens.FaceIn(GROUP, box=box), kinlens.FaceIn(GROUP, 2)
    other = draw_fake_face(2)
    assert kinlens.compare(by_box, other).log10_lr == kinlens.compare(by_number, other).log10_lr
    assert kinlens.faces(GROUP, boxes=[box]) == kinlens.faces(GROUP)[1:]
    assert [face.number for face in kinlens.Gallery().add(by_box)[0].faces] == [2]


def test_box_finds_a_face_that_the_search_missed(fake_networks):
    class WeakDetector(FakeDetector):
        def __call__(self, pixels, min_score):
            found = super().__call__(pixels, min_score)
            return found[: 0 if max(pixels.shape) > 256 or len(found) > 1 else None]

    with NETWORKS.set(replace(fake_networks, detector=WeakDetector())):
        assert kinlens.faces(GROUP) == []
        (face,) = kinlens.faces(GROUP, boxes=[SECOND_BOX])
    assert face.box == pytest.approx(SECOND_BOX, abs=2)


@pytest.mark.slow
def test_search_inside_a_box_gives_the_same_embedding(hopper):
    whole = extract_faces(hopper, get_networks())
    boxed, number = locate_face(replace(whole, faces=[]), hopper, (160, 120, 360, 320))
    first, second = whole.align_face(whole.faces[0]), boxed.align_face(boxed.select_face(number))
    assert first.embedding[:384] @ second.embedding[:384] > 0.95


@pytest.mark.usefixtures("fake_networks")
@pytest.mark.parametrize("box", [(380, 40, 460, 120), (900, 900, 990, 990), (0.1, 0.1, 0.6, 0.9)])
def test_box_without_a_face_is_an_error(box):
    with pytest.raises(kinlens.NoFaceError, match="No face was found in the box") as raised:
        kinlens.verify(kinlens.FaceIn(GROUP, box=box), kinlens.FaceIn(GROUP, 1))
    assert (raised.value.parameter, len(raised.value.faces)) == ("first", 2)


@pytest.mark.parametrize(
    "arguments",
    [
        {"box": (24, 296, 136, 184)},  # the order of face_recognition
        {"box": (1, 2, 3)},
        {"box": (0, 0, np.nan, 9)},
        {"box": {"x": 1}},
        {"number": SECOND_BOX},
        {"number": 1, "box": SECOND_BOX},
    ],
)
def test_invalid_selection_is_a_setting_error(arguments):
    with pytest.raises(kinlens.SettingError, match="box"):
        kinlens.FaceIn(GROUP, **arguments)


@pytest.mark.usefixtures("fake_networks")
def test_crop_is_the_aligned_face_that_compare_uses():
    found = kinlens.faces(GROUP, crops=True, age=True)
    evidence = kinlens.compare(kinlens.FaceIn(GROUP, 1), kinlens.FaceIn(GROUP, 2))
    np.testing.assert_array_equal([f.crop for f in found], [p[0].aligned for p in evidence.people])
    np.testing.assert_array_equal(
        kinlens.faces_of_each([GROUP], crops=True)[0].faces[1].crop, found[1].crop
    )
    assert "crop" not in kinlens.plain(found[0])
    assert found._repr_html_().count("<img") == 2
