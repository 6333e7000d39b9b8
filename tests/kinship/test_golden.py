"""Golden values of the bundled networks and models on two public-domain portraits."""

from dataclasses import replace

import numpy as np
import pytest

import kinlens
from kinlens.detection.context import get_networks
from kinlens.detection.extraction import extract_faces
from kinlens.inference.embedder import Embedder

# 8-bit kernels round differently on other CPUs.
COMPONENT_TOLERANCE = 0.01
LOG10_LR_TOLERANCE = 0.1
# The first components of the unit identity embedding, and its norm before normalization.
GOLDEN_EMBEDDINGS = {
    "hopper": (
        [
            0.031,
            -0.069,
            0.013,
            0.183,
            -0.137,
            0.169,
            -0.092,
            -0.078,
            -0.020,
            -0.116,
            -0.110,
            -0.010,
        ],
        0.793,
    ),
    "collins": (
        [0.018, 0.021, -0.046, 0.047, -0.211, 0.002, -0.177, 0.022, 0.013, 0.085, -0.045, -0.013],
        0.801,
    ),
}


def align_first_face(photo):
    extraction = extract_faces(photo, get_networks())
    return extraction.align_face(extraction.faces[0])


@pytest.mark.parametrize("name", GOLDEN_EMBEDDINGS)
def test_embedding_matches_golden_values(request, name):
    photo = request.getfixturevalue(name)
    components, norm = GOLDEN_EMBEDDINGS[name]
    (result,) = kinlens.describe([photo])
    (vector,) = result.vectors
    assert vector.shape == (384,)
    assert np.linalg.norm(vector) == pytest.approx(1, abs=1e-5)
    assert vector[: len(components)] == pytest.approx(components, abs=COMPONENT_TOLERANCE)
    assert Embedder()(align_first_face(photo).pixels)[1] == pytest.approx(norm, abs=0.02)


@pytest.mark.parametrize("name", GOLDEN_EMBEDDINGS)
@pytest.mark.parametrize(
    "corrupt",
    [lambda pixels: pixels[..., ::-1].copy(), lambda pixels: np.roll(pixels, 3, axis=1)],
    ids=["swapped_channels", "shifted_3_pixels"],
)
def test_preprocessing_error_exceeds_the_tolerance(request, name, corrupt):
    face = align_first_face(request.getfixturevalue(name))
    components, _ = GOLDEN_EMBEDDINGS[name]
    embedding = replace(face, pixels=corrupt(face.pixels)).embedding
    assert np.abs(embedding[: len(components)] - components).max() > COMPONENT_TOLERANCE


@pytest.mark.parametrize(
    ("relation", "expected"),
    [
        ("any", (0.235, 0.145)),
        ("parent", (0.243, 0.148)),
        ("sibling", (0.189, 0.135)),
        ("grandparent", (0.257, 0.059)),
    ],
)
def test_compare_matches_golden_ratios(hopper, collins, relation, expected):
    evidence = kinlens.compare(hopper, collins, relation=relation)
    actual = evidence.log10_lr, evidence.log10_lr_among_alike
    assert actual == pytest.approx(expected, abs=LOG10_LR_TOLERANCE)


def test_verify_matches_golden_ratios(hopper, collins):
    mirrored = kinlens.read_photo(hopper)[:, ::-1].copy()
    for other, expected in (collins, (-0.286, -0.612)), (mirrored, (3.46, 1.64)):
        evidence = kinlens.verify(hopper, other)
        actual = evidence.log10_lr, evidence.log10_lr_against_relative
        assert actual == pytest.approx(expected, abs=LOG10_LR_TOLERANCE)
