"""`verify`, apparent age, and the quality that the embedder's norm gives."""

import numpy as np
import pytest
from PIL import Image, ImageOps

import kinlens
from kinlens.datasets.fairface import parse_age_range
from kinlens.detection.age import AgeCalibration, encode_age
from kinlens.detection.context import get_networks
from kinlens.detection.extraction import align_crop
from kinlens.inference.embedder import ATTRIBUTE_SCALE
from kinlens.kinship.identity import load_identity_model


@pytest.fixture
def mirrored(hopper, tmp_path):
    ImageOps.mirror(Image.open(hopper)).convert("L").save(path := tmp_path / "mirrored.png")
    return path


def test_two_photos_of_one_person_support_one_person(hopper, mirrored):
    evidence = kinlens.verify(hopper, mirrored)
    assert evidence.log10_lr > 2 > evidence.log10_lr_against_relative >= 1
    assert (evidence.verdict, evidence.same_person) == ("moderate support for one person", True)
    assert kinlens.compare(hopper, mirrored).same_person


def test_different_people_give_a_negative_log_ratio(hopper, collins):
    evidence = kinlens.verify(hopper, collins)
    assert max(evidence.log10_lr, evidence.log10_lr_against_relative) < 0
    assert not evidence.same_person
    assert kinlens.verify(collins, hopper).log10_lr == evidence.log10_lr


def test_two_faces_of_one_photo_never_support_one_person(face_crops):
    photo = np.hstack([face_crops[0], face_crops[0][:, ::-1]])
    evidence = kinlens.verify(kinlens.FaceIn(photo, 1), kinlens.FaceIn(photo, 2))
    assert max(evidence.log10_lr, evidence.log10_lr_against_relative) <= 0
    assert not evidence.same_person
    assert "two faces of one photo" in evidence.cautions[0]


def test_evidence_is_weaker_between_infants(face_crops):
    embedding = align_crop(face_crops[0], get_networks()).embedding
    pairs = np.tile(embedding, (2, 2, 1))
    pairs[1, :, 512] = encode_age(1) * ATTRIBUTE_SCALE
    adults, infants = load_identity_model().predict_log10_lrs(pairs, np.ones((2, 2)))[0]
    assert 0 < infants < 0.8 * adults


def test_verify_command_matches_the_library(invoke_cli, hopper, mirrored, blank, tmp_path):
    expected = kinlens.verify(hopper, mirrored)
    assert invoke_cli("verify", hopper, mirrored, "--json") == kinlens.plain(expected)
    text = invoke_cli(
        "verify", hopper, mirrored, "--report", report := tmp_path / "report.html"
    ).stdout
    for output in (text, report.read_text("utf-8")):
        assert "as likely for one person as for unrelated people" in output
        assert "Against a parent, child or sibling" in output
    assert "No face was found in" in invoke_cli("verify", hopper, blank, status=1).stderr


def test_rotated_face_has_no_quality(face_crops):
    face = align_crop(face_crops[0], get_networks())
    assert face.quality == 1
    assert kinlens.AlignedFace(face.pixels[::-1].copy(), face.points).quality < 0.2


def test_faces_estimates_age_on_request(invoke_cli, hopper, collins):
    assert kinlens.faces(hopper)[0].age is None
    older, younger = (
        row["faces"][0] for row in invoke_cli("faces", hopper, collins, "--age", "--json")
    )
    assert older["age"] > 55 > younger["age"] > 18  # they were 77 and about 40
    assert older["age_range"][0] < 77 < older["age_range"][1]
    assert f"age {younger['age']:.0f} (" in invoke_cli("faces", collins, "--age").stdout


@pytest.mark.slow
def test_age_interval_covers_80_percent_of_simulated_ages():
    rng = np.random.default_rng(0)
    embeddings = np.zeros((4000, 515))
    locations = rng.uniform(-1, 0.8, len(embeddings))
    embeddings[:, 512] = locations * ATTRIBUTE_SCALE
    ages = 25 * np.exp(0.8 * locations + rng.logistic(0, 0.12, len(locations))) - 3
    ranges = ages.clip(0)[:, None] // 2 * 2 + [0, 2]
    low, _, high = AgeCalibration().fit(embeddings, ranges).predict_quantiles(embeddings).T
    assert np.mean((low < ages) & (ages < high)) == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize(
    ("label", "expected"),
    [("20-29", (20, 30)), ("03-Sep", (3, 10)), ("Oct-19", (10, 20)), ("23", (23, 24))],
)
def test_age_labels_are_parsed_in_every_spelling(label, expected):
    assert parse_age_range(label) == expected
