import sys
import threading
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import kinlens

pytestmark = pytest.mark.slow


def test_batch_hook_receives_paths_on_the_calling_thread_and_is_cached(families, tmp_path):
    calls = []

    @dataclass
    class FamilyCode(kinlens.Describer):
        checkpoint: str
        version, batch_size = 1, 50

        def describe_batch(self, faces, paths):
            calls.append((len(faces), threading.current_thread()))
            return np.eye(30)[[int(path.parent.name[1:]) for path in paths]]

    (checkpoint := tmp_path / "weights").write_text("first")
    for _ in range(2):
        (result,) = kinlens.bench("folder", families, FamilyCode(str(checkpoint)))
        assert (result.method, result.auc) == ("FamilyCode", 1)
        assert calls == [(size, threading.current_thread()) for size in (50, 50, 20)]
    checkpoint.write_text("retrained")
    kinlens.bench("folder", families, FamilyCode(str(checkpoint)))
    assert len(calls) == 6


def test_cache_key_follows_code_and_array_parameters():
    def define_original():
        @dataclass
        class Projection(kinlens.Describer):
            weights: np.ndarray
            version = 1

        return Projection

    original = define_original()

    class Projection(original):
        def describe(self, face):
            return self.weights

    weights, changed = np.zeros((2, 5000))
    changed[2500] = 1  # `repr` elides this element
    assert original(weights).key == define_original()(weights.copy()).key
    assert len({original(weights).key, original(changed).key, Projection(weights).key}) == 3


def test_bad_file_fails_alone_in_a_batch(families):
    class Selective(kinlens.Describer):
        def describe_batch(self, faces, paths):
            if families / "F0/son.jpg" in paths:
                raise kinlens.PhotoError("It is unreadable.")
            return [[np.nan if path == families / "F1/son.jpg" else 1, 2] for path in paths]

    (result,) = kinlens.bench("folder", families, Selective())
    assert [error.count("son.jpg") for error in result.left_out] == [1, 1]


def test_describer_of_wrong_shape_is_named(families):
    class Image(kinlens.Describer):
        def describe(self, face):
            return face.pixels

    with pytest.raises(kinlens.ModelError, match=r"Image must give a \(d,\) vector"):
        kinlens.bench("folder", families, Image())


def test_function_and_classifiers_are_scorers(families):
    def compute_cosine(child, parent):
        return child @ parent / np.linalg.norm(child) / np.linalg.norm(parent)

    classifier = LogisticRegression()
    methods = ["cosine", compute_cosine, classifier, KNeighborsClassifier(), "cosine"]
    results = kinlens.bench("folder", families, methods, settings={"n_neighbors": 9})
    assert [result.method for result in results[1:]] == [
        "compute_cosine",
        "LogisticRegression",
        "KNeighborsClassifier",
        "cosine 2",
    ]
    assert results[1].auc == pytest.approx(results[0].auc)
    assert min(result.auc for result in results) > 0.7
    assert results[4].differences["accuracy"].p_value == 1
    assert not hasattr(classifier, "coef_")


def test_command_imports_a_method(invoke_cli, families, tmp_path, monkeypatch):
    (tmp_path / "my_method.py").write_text(
        "import kinlens\n"
        "class Thumbnail(kinlens.Describer):\n"
        "    def describe(self, face): return face.pixels[::8, ::8].ravel()\n"
        "def score(a, b): return -abs(a - b).sum()\n"
        "def create_method(): return kinlens.Method('mine', Thumbnail(), score)\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    arguments = "bench", "folder", families, "--limit", 40, "--method"
    names = "my_method:Thumbnail,my_method.py:score,my_method:create_method"
    results = invoke_cli(*arguments, names, "--json")
    assert [(r["method"], r["trials"]) for r in results] == [
        (name, 40) for name in ("Thumbnail", "score", "mine")
    ]
    assert (
        "has no attribute 'Absent'" in invoke_cli(*arguments, "my_method:Absent", status=2).stderr
    )


def test_shipped_model_scores_a_table_of_few_families(families, tmp_path):
    rows = [
        f"{families}/F{a}/father.jpg,{families}/F{b}/son.jpg,{int(a == b)}"
        for a in range(3)
        for b in range(3)
    ]
    (path := tmp_path / "pairs.csv").write_text("\n".join(["a,b,kin", *rows]))
    assert [result.trials for result in kinlens.bench("csv", path, ["learned", "cosine"])] == [9, 9]
    with pytest.raises(kinlens.DataError, match="15 families or more to train on, got 3"):
        kinlens.bench("csv", path, "head")


def test_retrieval_compares_embeddings_with_a_photo_method(families, tmp_path):
    photos = sorted(families.glob("*/*.jpg"))
    vectors = np.eye(30)[[int(photo.parent.name[1:]) for photo in photos]]
    names = [str(photo.relative_to(families)) for photo in photos]
    np.savez(path := tmp_path / "oracle.npz", paths=names, embeddings=vectors)
    methods = ["colour-only", "cosine"]
    results = kinlens.bench("folder", families, methods, embeddings=path, task="rank")
    assert (results[1].method, results[1].map) == ("cosine (oracle)", 1)
    assert results[1].differences["map"].estimate == pytest.approx(1 - results[0].map)
    assert [file.name for file in kinlens.write_figures(results, tmp_path)] == [
        "cmc.pdf",
        "cmc.svg",
    ]
