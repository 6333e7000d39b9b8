"""Each kinship feature at its usual size and at ten times that, as a command from a cold start."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import kinlens
from benchmarks.samples import write_resized_photos
from benchmarks.timing import KINLENS_EXECUTABLE, Row, measure_min_seconds, run_command
from kinlens.core.arrays import l2_normalize

NEAREST_SCRIPT = (
    "import kinlens, numpy; kinlens.nearest(numpy.random.rand(20_000, 256).astype('f'))"
)
DESCRIBE_SCRIPT = "import kinlens, sys; print(sum(1 for _ in kinlens.describe([sys.argv[1]])))"


def measure_command(work: str, *command: object) -> Row:
    result = run_command(*command)
    return Row(work, result.seconds, megabytes=result.megabytes)


def run_benchmarks(data_directory: Path) -> Iterator[Row]:
    vectors = l2_normalize(np.random.default_rng(0).normal(size=(20_000, 256))).astype(np.float32)
    vectors_copy = vectors.copy()  # otherwise NumPy uses the faster symmetric product (syrk)
    seconds, product_seconds = measure_min_seconds(
        lambda: kinlens.nearest(vectors), lambda: vectors @ vectors_copy.T, rounds=3
    )
    memory = run_command(sys.executable, "-c", NEAREST_SCRIPT).megabytes
    yield Row(
        "all pairs of 20,000 faces, top 10 each",
        seconds,
        "one BLAS product",
        product_seconds,
        memory,
    )

    crops = [
        description.photo
        for description in kinlens.describe(
            sorted((data_directory / "fiw/Test/test-faces").iterdir())[:1200]
        )
        if len(description.faces) == 1
    ]
    with tempfile.TemporaryDirectory() as name:
        temp_directory = Path(name)
        for label, size in (("5", (2592, 1944)), ("50", (8160, 6120))):
            (photo,) = write_resized_photos(data_directory, temp_directory / label, size, 1)
            trio = [f"{photo}#1", f"{photo}#2", crops[0]]
            yield measure_command(
                f"`faces`, {label} megapixels", KINLENS_EXECUTABLE, "faces", photo
            )
            yield measure_command(
                f"`compare`, {label} megapixels", KINLENS_EXECUTABLE, "compare", *trio[1:]
            )
            yield measure_command(f"`trio`, {label} megapixels", KINLENS_EXECUTABLE, "trio", *trio)
        for count in (100, 1000):
            yield measure_command(
                f"`rank`, {count:,} crops", KINLENS_EXECUTABLE, "rank", *crops[: count + 1]
            )
            pairs = np.random.default_rng(0).choice(crops[:count], (100 * count, 2))
            (table := temp_directory / "pairs.csv").write_text(
                "\n".join(["a,b", *map(",".join, pairs)])
            )
            work = f"`score`, {len(pairs):,} rows over {count:,} crops"
            yield measure_command(work, KINLENS_EXECUTABLE, "score", table)
        photos = [shutil.copy(crop, temp_directory) for crop in crops]
        for count in (5_000, 50_000):
            (directory := temp_directory / f"many{count}").mkdir()
            for index in range(count):
                (directory / f"{index}.jpg").hardlink_to(photos[index % len(photos)])
            work = f"`describe`, {count:,} crops"
            yield measure_command(work, sys.executable, "-c", DESCRIBE_SCRIPT, directory)
