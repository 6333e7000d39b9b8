"""PCA before a learned matrix, which would be too large at the full feature length."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kinlens.core.arrays import Floats, Tuples, l2_normalize
from kinlens.ml.estimator import Estimator
from kinlens.ml.pca import compute_principal_axes

MAX_FACES = 3000


@dataclass(eq=False)
class Reduction(Estimator):
    """Principal components of each of `blocks` equal parts, partly whitened, at unit norm."""

    dimensions: int
    whitening: float = 0.5
    blocks: int = 1

    def fit(self, tuples: Tuples) -> Self:
        faces = tuples.reshape(-1, tuples.shape[-1])
        # A face occurs in many tuples; a random projection finds the duplicates cheaply.
        rng = np.random.default_rng(0)
        hashes = (faces @ rng.random(faces.shape[1], "f")).round(4)
        distinct = np.unique(hashes, return_index=True)[1]
        faces = faces[rng.permutation(distinct)[:MAX_FACES]]
        self.mean_ = faces.mean(0)
        parts = np.split(faces - self.mean_, self.blocks, axis=1)
        dimensions = min(self.dimensions, *parts[0].shape)
        self.axes_ = np.zeros((self.blocks, parts[0].shape[1], dimensions), "f")
        for output, part in zip(self.axes_, parts, strict=True):
            axes, variance = _compute_leading_axes(part, output.shape[1])
            output[:, : len(axes)] = axes.T * variance ** (-self.whitening / 2)
        return self

    def __call__(self, tuples: Tuples) -> Floats:
        """Return the projections, shaped (people, blocks, n, dimensions)."""
        rows = (tuples - self.mean_).reshape(-1, self.blocks, self.axes_.shape[1])
        reduced = l2_normalize(rows.transpose(1, 0, 2) @ self.axes_)
        by_person = reduced.reshape(self.blocks, *tuples.shape[:2], -1).transpose(2, 0, 1, 3)
        return np.ascontiguousarray(by_person)


def _compute_leading_axes(centred: Floats, count: int) -> tuple[Floats, Floats]:
    if min(centred.shape) < 4 * count + 200:
        return compute_principal_axes(centred, count)
    from sklearn.utils.extmath import randomized_svd

    _, singular_values, axes = randomized_svd(centred, count, n_iter=2, random_state=0)
    return axes, np.maximum(singular_values**2 / len(centred), 1e-12)
