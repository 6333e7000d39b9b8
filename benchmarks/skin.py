"""Skin masks, training, the people tag and video."""

import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from sklearn.mixture import GaussianMixture

import kinlens
from benchmarks.timing import KINLENS_EXECUTABLE, Row, measure_min_seconds, run_command
from kinlens.skin import published_mixtures
from kinlens.skin.colour import compute_log_threshold


def build_mixture(table: np.ndarray) -> GaussianMixture:
    mixture = GaussianMixture(len(table), covariance_type="diag")
    mixture.means_, mixture.weights_ = table[:, :3], table[:, 6]
    mixture.precisions_cholesky_ = table[:, 3:6] ** -0.5
    return mixture


def measure_masks(photo: np.ndarray) -> Iterator[Row]:
    model, threshold = kinlens.load_skin_model(), compute_log_threshold()
    size = f"{photo[..., 0].size / 1e6:.2g} megapixels"
    label = f"colour mask, {size}"
    # Without the wrapper, OpenCV treats a 3-D array as an image with 32 channels.
    table = cv2.Mat((model.ratios_ >= threshold).astype(np.float32), wrap_channels=False)
    skin, non_skin = map(build_mixture, (published_mixtures.SKIN, published_mixtures.NON_SKIN))

    def run_kinlens() -> np.ndarray:
        return model.mask(photo, threshold)

    def run_opencv() -> np.ndarray:
        return cv2.calcBackProject([photo], [0, 1, 2], table, [0, 256] * 3, 1)

    def run_sklearn() -> np.ndarray:
        blocks = np.array_split(photo.reshape(-1, 3).astype(np.float32), 1 + photo.size // 30_000)
        return np.concatenate([skin.score_samples(b) - non_skin.score_samples(b) for b in blocks])

    seconds, baseline = measure_min_seconds(run_kinlens, run_opencv, rounds=30)
    agreement = np.mean(run_kinlens() == run_opencv())
    yield Row(label, seconds, "calcBackProject", baseline, note=f"{agreement:.1%} equal")
    exact = []
    (baseline,) = measure_min_seconds(
        lambda: exact.append(run_sklearn()), rounds=1 if photo.size > 1e6 else 3
    )
    agreement = np.mean(run_kinlens().ravel() == (exact[0] >= threshold))
    yield Row(label, seconds, "GaussianMixture", baseline, note=f"{agreement:.1%} equal")
    calls = (lambda: kinlens.skin_mask(photo, adapt=False), lambda: kinlens.skin_mask(photo))
    for name, seconds in zip(
        ("colour only", "face-adapted"), measure_min_seconds(*calls), strict=True
    ):
        yield Row(f"`skin_mask`, {name}, {size}", seconds)
    yield Row(f"`people`, {size}", *measure_min_seconds(lambda: kinlens.people([photo])))


def measure_streaming(photo: np.ndarray, pixel_count: int) -> Row:
    is_skin, counts = kinlens.skin_mask(photo, adapt=False).mask, kinlens.ColourCounts()
    tracemalloc.start()
    start = time.perf_counter()
    while counts.counts.sum() < pixel_count:
        counts.add(photo, is_skin)
    kinlens.SkinHistogram().fit(counts)
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    label = f"count and fit {pixel_count:,} pixels"
    return Row(label, seconds, megabytes=peak / 1e6, note="memory beyond the photo")


def run_benchmarks(data: Path) -> Iterator[Row]:
    portrait = kinlens.read_photo(kinlens.demo_portraits()["Eileen Collins"])
    small, large = (cv2.resize(portrait, size) for size in ((365, 274), (4000, 3000)))
    yield from measure_masks(small)
    yield from measure_masks(large)
    for pixel_count in (12_000_000, 1_000_000_000):
        yield measure_streaming(large, pixel_count)
    with tempfile.TemporaryDirectory() as directory:
        kinlens.write_picture(photo := Path(directory, "large.jpg"), large)
        commands = {
            "`kinlens skin mask`, 12 megapixels": (
                *("skin", "mask", photo, "-o", f"{directory}/m.png"),
            ),
            "`kinlens skin train`, 78 photos": (
                *("skin", "train", data / "pratheepan", "-o", f"{directory}/model"),
            ),
            "`kinlens people`, 78 photos": ("people", data / "pratheepan/Pratheepan_Dataset"),
        }
        for label, arguments in commands.items():
            result = run_command(KINLENS_EXECUTABLE, *arguments)
            yield Row(label, result.seconds, megabytes=result.megabytes)
