"""Files that kinlens 0.1.0 stored load without data loss, and reproduce its recorded results."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import kinlens

DIRECTORY = Path(__file__).parents[1] / "data/format1"
EXPECTED = json.loads((DIRECTORY / "answers.json").read_text())


@pytest.fixture(autouse=True)
def _copy_fixture_files(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(DIRECTORY, tmp_path / "format1"))


@pytest.mark.parametrize("method", EXPECTED["kinship"])
def test_kinship_model_scores_aligned_faces_as_recorded(method):
    model, stored = kinlens.load_model(f"models/{method}.npz"), np.load("aligned.npz")
    first, second, third = (
        model.describer.describe(kinlens.AlignedFace(pixels, points, {}))
        for pixels, points in zip(stored["pixels"], stored["points"], strict=True)
    )
    scores = model.scorer.decision_function([[first, second], [first, third]])
    assert scores == pytest.approx(EXPECTED["kinship"][method]["scores"], rel=0.02, abs=0.02)


@pytest.mark.parametrize("method", ["learned", "head", "cosine", "relative", "fusion", "onnx"])
def test_kinship_model_compares_photos_as_recorded(method):
    ratios = [
        kinlens.compare("photos/hopper.jpg", other, model=f"models/{method}.npz").log10_lr
        for other in ("photos/mirrored.jpg", "photos/reunion.jpg#2")
    ]
    # The current detector aligns the faces, so they differ slightly from the recorded ones.
    assert ratios == pytest.approx(EXPECTED["kinship"][method]["log10_lr"], abs=0.4)


@pytest.mark.parametrize("name", ["skin-histogram", "skin-mixture"])
def test_skin_model_masks_as_recorded(name):
    mask = kinlens.skin_mask("photos/reunion.jpg", model=f"models/{name}.npz", adapt=False)
    assert mask.skin_fraction == pytest.approx(EXPECTED[name], abs=1e-3)


def test_screen_flags_as_recorded():
    page, photo = kinlens.screen(["page.html", "photos/reunion.jpg"], "models/screen.npz")
    assert page.flagged
    assert page.text_score == pytest.approx(EXPECTED["screen"][0]["text_score"])
    assert photo.image_score == pytest.approx(EXPECTED["screen"][1]["image_score"], abs=0.05)


@pytest.mark.parametrize("name", ["eigen", "fisher"])
def test_eigen_model_recognizes_as_recorded(name):
    result = kinlens.recognize_face("probe.png", f"models/{name}-users.npz", f"models/{name}.npz")
    expected = {match["name"]: match["mse"] for match in EXPECTED[name]["matches"]}
    assert {match.name: match.mse for match in result.matches} == pytest.approx(expected, rel=1e-3)


def test_landmark_file_reads_as_recorded():
    landmarks = kinlens.read_landmarks("hopper.jpg.landmarks.txt")
    assert kinlens.plain(landmarks) == {
        name: pytest.approx(point) for name, point in EXPECTED["landmarks"].items()
    }


def list_decisions(faces):
    return [(face["id"], face["date"], face["confirmed"] and face["name"]) for face in faces]


def assert_album_matches_recording(album):
    expected = EXPECTED["album"]
    for name, faces in expected["faces"].items():
        stored = kinlens.plain(album.photo(f"photos/{name}").faces)
        assert list_decisions(stored) == list_decisions(faces)
    for person, recorded in zip(album.tree().people, expected["tree"]["people"], strict=True):
        assert kinlens.plain(person) | {"cover": None} == recorded | {"cover": None}
    assert album.who("photos/mirrored.jpg").candidates[0].name == expected["who"]
    assert album.summary().undo == expected["summary"]["undo"]


def test_album_loads_without_data_loss_and_keeps_undo_history():
    album = kinlens.open_album("album.kinlens", create=False)
    assert_album_matches_recording(album)
    album.undo()
    assert album.photo("photos/hopper.jpg").date is None


def test_adding_photos_again_preserves_album_data():
    album = kinlens.open_album("album.kinlens", create=False)
    assert album.add("photos").failed == 0
    assert_album_matches_recording(album)
    assert album.summary().faces == EXPECTED["album"]["summary"]["faces"]
