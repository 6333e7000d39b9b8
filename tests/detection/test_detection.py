import numpy as np
import pytest
from PIL import Image, ImageOps

import kinlens
from kinlens.detection.geometry import (
    TEMPLATE,
    estimate_similarity_transform,
    transform_points,
    warp_image,
)


def test_face_that_fills_a_64_pixel_crop(hopper):
    crop = Image.open(hopper).crop((175, 140, 355, 320)).resize((64, 64))
    (face,) = kinlens.faces(crop)
    assert face.size > 45


def test_face_that_fills_a_large_photo(hopper):
    (face,) = kinlens.faces(Image.open(hopper).crop((160, 110, 370, 340)).resize((2100, 2300)))
    assert face.size > 1500


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_rotated_scan_is_detected_with_a_similar_score(hopper, collins, quarters):
    turned = np.rot90(kinlens.read_photo(hopper), quarters)
    (face,) = kinlens.faces(turned)
    assert face.turn == 90 * quarters
    evidence = kinlens.compare(turned, collins)
    assert evidence.log10_lr == pytest.approx(kinlens.compare(hopper, collins).log10_lr, abs=0.1)
    assert "turned" in evidence.cautions[0]


def test_sepia_print(hopper):
    sepia = ImageOps.colorize(Image.open(hopper).convert("L"), "#4a3520", "#e8d8b8")
    assert kinlens.faces(sepia)[0].box == pytest.approx(kinlens.faces(hopper)[0].box, abs=20)


@pytest.mark.slow
def test_crowd_in_50_megapixels(face_crops):
    photo, centres = np.full((5800, 8700, 3), 120, np.uint8), []
    for row in range(20):
        for column in range(25):
            top, left = 50 + 285 * row, 60 + 343 * column
            photo[top : top + 160, left : left + 160] = face_crops[(row + column) % 2]
            centres.append((left + 80, top + 85))
    found = np.array([np.reshape(face.box, (2, 2)).mean(0) for face in kinlens.faces(photo)])
    assert len(found) == 500
    assert np.linalg.norm(found[:, None] - centres, axis=2).min(0).max() < 25


def test_faces_are_numbered_left_to_right(group):
    first, second = kinlens.faces(group)
    assert (first.number, second.number) == (1, 2)
    assert first.box[2] < 160 < second.box[0]


@pytest.mark.parametrize("shape", [(1, 1), (3, 4000), (300, 200)])
def test_noise_has_no_face(shape):
    assert kinlens.faces(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) == []


def test_similarity_estimate_recovers_a_known_transform():
    warp = np.array([[0, -2.0, 5], [2, 0, 7]])
    assert estimate_similarity_transform(
        TEMPLATE, transform_points(TEMPLATE, warp)
    ) == pytest.approx(warp)


@pytest.mark.parametrize("zoom", [0.1, 0.5, 2])
def test_image_warp_matches_point_transform(zoom):
    photo = np.zeros((600, 600, 3), np.uint8)
    photo[290:310, 190:210] = 255
    warp = np.array([[zoom, 0, 32 - 200 * zoom], [0, zoom, 32 - 300 * zoom]])
    spot = warp_image(photo, warp, 64)[..., 0]
    centre = [np.average(np.arange(64) + 0.5, weights=spot.sum(axis)) for axis in (0, 1)]
    assert centre == pytest.approx([32, 32], abs=0.15)


def test_inverted_face_beside_an_upright_one_is_never_aligned_upside_down(face_crops):
    photo = np.hstack([face_crops[0], face_crops[1][::-1, ::-1]])
    faces = kinlens.faces(photo)
    assert faces
    for face in faces:
        is_right_half = face.box[0] > 140
        eyes_are_above_mouth = face.points[0][1] < face.points[3][1]
        assert eyes_are_above_mouth != is_right_half
        assert face.turn == 180 * is_right_half
