"""Eigenfaces: fit and recognise, and the search of a photo.

OpenCV's recogniser is timed where `cv2.face` exists:
`uv run --with opencv-contrib-python-headless`.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import kinlens
from benchmarks.timing import KINLENS_EXECUTABLE, Row, measure_min_seconds, run_command
from kinlens.detection.geometry import resize_image
from kinlens.eigenfaces.search import compute_published_levels, list_scales

K = 40
SCALES = (0.25, 0.55, 0.01)


def measure_recognition(name: str, faces: kinlens.FaceSet, rounds: int) -> Iterator[Row]:
    train, test = faces.split()
    predictions = {}

    def run_kinlens() -> None:
        space = kinlens.Eigenfaces(K).fit(train.faces)
        users = kinlens.UserBase().fit(space, train.faces, train.people)
        predictions["ours"] = users.predict(space, test.faces)

    def run_sklearn(solver: str) -> None:
        gallery, probes = (p.faces.reshape(len(p), -1).astype(np.float32) for p in (train, test))
        pca = PCA(K, svd_solver=solver, random_state=0)
        pipeline = make_pipeline(pca, KNeighborsClassifier(1)).fit(gallery, train.people)
        predictions[solver] = pipeline.predict(probes)

    def run_opencv() -> None:
        names, labels = np.unique(train.people, return_inverse=True)
        recogniser = cv2.face.EigenFaceRecognizer_create(K)
        recogniser.train(list(train.faces), labels.astype(np.int32))
        predictions["opencv"] = names[[recogniser.predict(face)[0] for face in test.faces]]

    def create_row(reference: str, key: str, reference_seconds: float) -> Row:
        note = f"{np.mean(predictions[key] == predictions['ours']):.1%} the same names"
        return Row(
            f"fit and recognise, {name}, K = {K}", seconds, reference, reference_seconds, note=note
        )

    solvers = ("randomized", "arpack", "full" if len(faces) < 1000 else "covariance_eigh")
    seconds, *others = measure_min_seconds(
        run_kinlens, *(lambda s=s: run_sklearn(s) for s in solvers), rounds=rounds
    )
    yield create_row("scikit-learn, randomized (approximate)", solvers[0], others[0])
    reference_seconds, solver = min(zip(others[1:], solvers[1:], strict=True))
    yield create_row(
        f"scikit-learn, {solver} (its fastest exact solver)", solver, reference_seconds
    )
    if hasattr(cv2, "face"):
        yield create_row(
            "EigenFaceRecognizer", "opencv", *measure_min_seconds(run_opencv, rounds=1)
        )


def score_windows_naively(space: kinlens.Eigenfaces, grey: np.ndarray) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(grey.astype(np.float32), space.shape_)
    scores, mean, axes = np.empty(windows.shape[:2]), space.mean_, space.axes_
    for corner in np.ndindex(scores.shape):
        window = windows[corner].ravel()
        centred, zero_mean = window - mean, window - window.sum() / len(window)
        residual, scatter = centred - axes @ centred @ axes, zero_mean @ zero_mean
        error = residual @ residual * (centred @ centred) ** 0.5
        scores[corner] = error / scatter if scatter > 0.25 else np.inf
    return scores


def measure_search(orl: kinlens.FaceSet, photo: np.ndarray) -> Iterator[Row]:
    model = kinlens.train_eigenfaces(orl.resize_faces((25, 25)), kinlens.Eigenfaces(10)).product
    scales, grey = list_scales(photo, (25, 25), SCALES), cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    naive_scores = []

    def run_naive_search() -> None:
        naive_scores.extend(
            score_windows_naively(model.space, resize_image(grey, round(640 * s), round(480 * s)))
            for s in scales
        )

    published, default, automatic = measure_min_seconds(
        lambda: kinlens.find_regions(photo, model, scales=SCALES, score="published"),
        lambda: kinlens.find_regions(photo, model, scales=SCALES),
        lambda: kinlens.find_regions(photo, model),
    )
    (reference_seconds,) = measure_min_seconds(run_naive_search, rounds=1)
    fast = np.concatenate(
        [level.costs.ravel() for level in compute_published_levels(photo, model.space, scales)]
    )
    exact = np.concatenate([scores.ravel() for scores in naive_scores])
    max_error = np.abs(fast[np.isfinite(exact)] / exact[np.isfinite(exact)] - 1).max()
    label, note = "`find`, 640x480, 31 scales", f"{len(fast):,} scores, all within {max_error:.3%}"
    yield Row(
        f"{label}, published score", published, "each window in turn", reference_seconds, note=note
    )
    yield Row(f"{label}, default score", default)
    yield Row("`find`, 640x480, scales picked", automatic)
    large = cv2.resize(photo, (4000, 3000))
    yield Row(
        "`find`, 12 megapixels, scales picked",
        *measure_min_seconds(lambda: kinlens.find_regions(large, model)),
    )


def run_benchmarks(data: Path) -> Iterator[Row]:
    orl = kinlens.read_faces(matlab := data / "orl/ORL_32x32.mat")
    yield from measure_recognition("ORL", orl, 20)
    with tempfile.TemporaryDirectory() as directory:
        photos = sorted((data / "fiw/Train/train-faces").glob("*/MID*/*.jpg"))[:10_000]
        list_path = Path(directory, "faces.txt")
        list_path.write_text("\n".join(f"{p.resolve()};{p.parent}" for p in photos), "utf-8")
        yield from measure_recognition("10,000 faces", kinlens.read_faces(list_path), 5)
        portrait = kinlens.read_photo(kinlens.demo_portraits()["Eileen Collins"])
        yield from measure_search(orl, cv2.resize(portrait[:384], (640, 480)))
        commands = {
            "lab, ORL, with its report": ("lab", matlab, "--report", f"{directory}/lab.html"),
            "train, 10,000 faces": ("train", list_path, "-o", f"{directory}/model"),
        }
        for label, arguments in commands.items():
            result = run_command(KINLENS_EXECUTABLE, "eigen", *arguments)
            yield Row(f"`kinlens eigen` {label}", result.seconds, megabytes=result.megabytes)
