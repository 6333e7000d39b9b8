"""Every feature finds its faces through `extract_faces`, with the networks that it is given."""

from dataclasses import dataclass

import numpy as np
import pytest
from fakes import FAKE_NETWORKS, FakeDetector, draw_fake_face
from PIL import Image

import kinlens
from kinlens.detection.context import NETWORKS, Networks
from kinlens.detection.extraction import extract_faces


@pytest.fixture
def fake_photo(tmp_path):
    pixels = np.hstack([draw_fake_face(0), draw_fake_face(1)])
    Image.fromarray(pixels).save(path := tmp_path / "two.png")
    return path


@pytest.mark.usefixtures("fake_networks")
def test_public_functions_use_the_injected_networks(fake_photo):
    boxes = [face.box for face in kinlens.faces(fake_photo)]
    assert np.array(boxes) == pytest.approx(
        np.array([[24, 24, 136, 136], [184, 24, 296, 136]]), abs=2
    )
    assert kinlens.verify(f"{fake_photo}#2", draw_fake_face(1)).same_person
    assert not kinlens.verify(f"{fake_photo}#1", draw_fake_face(1)).same_person


def test_broken_network_ends_a_batch_while_a_bad_file_does_not(fake_photo, tmp_path):
    @dataclass(frozen=True)
    class BrokenDetector(FakeDetector):
        def __call__(self, pixels, min_score):
            raise kinlens.ModelError("the network is broken")

    photos = [tmp_path / "absent.jpg", fake_photo]
    with NETWORKS.set(FAKE_NETWORKS):
        absent, present = kinlens.faces_of_each(photos)
    assert "absent.jpg cannot be read" in absent.error
    assert len(present.faces) == 2
    with (
        NETWORKS.set(Networks(BrokenDetector())),
        pytest.raises(kinlens.ModelError, match="broken"),
    ):
        kinlens.faces_of_each(photos)


@pytest.mark.usefixtures("fake_networks")
def test_landmark_file_moves_its_face_in_every_feature(fake_photo):
    first, second = kinlens.faces(fake_photo)
    shifted = {name: point + 3 for name, point in kinlens.guess_landmarks(second).items()}
    kinlens.write_landmarks(kinlens.landmarks_path(fake_photo), shifted)
    (described,) = kinlens.describe([fake_photo])
    for faces in (kinlens.faces(fake_photo), described.faces):
        assert faces[0] == first
        assert np.array(faces[1].points) == pytest.approx(np.add(second.points, 3), abs=0.01)
    evidence = kinlens.compare(fake_photo, draw_fake_face(2))  # the marked face needs no number
    assert evidence.people[0][0].face == described.faces[1]


def test_landmark_file_adds_a_face_that_the_detector_misses(fake_photo, tmp_path):
    Image.new("RGB", (320, 160)).save(path := tmp_path / "black.png")
    points = extract_faces(fake_photo, FAKE_NETWORKS).faces[0]
    kinlens.write_landmarks(kinlens.landmarks_path(path), kinlens.guess_landmarks(points))
    (face,) = extract_faces(path, FAKE_NETWORKS).faces
    assert np.array(face.points) == pytest.approx(np.array(points.points), abs=0.01)


def test_reduced_and_full_decodes_are_known_as_one_photo(face_crops, tmp_path):
    Image.fromarray(np.hstack(face_crops)).resize((3200, 1600)).save(path := tmp_path / "large.jpg")
    assert extract_faces(path, Networks()).pixels.shape == (800, 1600, 3)
    evidence = kinlens.compare(f"{path}#1", kinlens.FaceIn(kinlens.read_photo(path), 2))
    assert "Faces cut from one photo" in evidence.cautions[-1]
