"""`Gallery.search` among 100,000 faces, against the one BLAS product that it cannot avoid."""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import kinlens
from benchmarks.timing import Row, measure_min_seconds
from kinlens import Gallery
from kinlens.core.arrays import l2_normalize

FACE_COUNT = 100_000


def measure_cpu_seconds(*functions: Callable[[], object], rounds: int = 30) -> list[float]:
    """Return each function's median CPU time on one thread, from interleaved calls."""
    seconds = np.empty((rounds, len(functions)))
    with threadpool_limits(1):
        for index in np.ndindex(seconds.shape):
            start = time.thread_time()
            functions[index[1]]()
            seconds[index] = time.thread_time() - start
    return np.median(seconds, axis=0).tolist()


def run_benchmarks(data: Path) -> Iterator[Row]:
    (seed := Gallery()).add(kinlens.demo_portraits()["Grace Hopper"])
    face, gallery = seed[0], Gallery()
    vectors = l2_normalize(np.random.default_rng(0).standard_normal((FACE_COUNT, 384), np.float32))
    gallery.add(replace(face, embedding=np.r_[vector, face.embedding[384:]]) for vector in vectors)
    query = gallery[123]
    assert gallery.search(query)[0].index == 123
    *searches, product = measure_cpu_seconds(
        lambda: gallery.search(query),
        lambda: gallery.search(query.vector),
        lambda: vectors @ vectors[123],
    )
    for kind, seconds in zip(("a stored face", "a vector"), searches, strict=True):
        work = f"`Gallery.search` of {kind} among {FACE_COUNT:,}"
        yield Row(work, seconds, "one BLAS product", product, note="CPU time on one thread")
    with tempfile.TemporaryDirectory() as directory:
        gallery.save(path := Path(directory, "faces.npz"))
        (seconds,) = measure_min_seconds(lambda: Gallery.load(path), rounds=2)
        yield Row("`Gallery.load`", seconds, note=f"a file of {path.stat().st_size / 1e6:.0f} MB")
