"""Neighbourhood repulsed metric learning, in one view or several (Lu et al. 2014)."""

from dataclasses import dataclass

import numpy as np

from kinlens.core.arrays import Floats, Tuples, Vectors
from kinlens.ml.neighbours import find_neighbours
from kinlens.scorers.base import Examples, Scorer
from kinlens.scorers.distance import compute_cosines
from kinlens.scorers.fusion import split_views
from kinlens.scorers.reduction import Reduction

ITERATION_COUNT = 3
MAX_PAIRS = 4000


@dataclass(eq=False, kw_only=True)
class Nrml(Scorer):
    """Neighbourhood repulsed metric learning, in one view or several.

    The projection reduces the distance of kin pairs and increases that to the nearest impostors.

    Parameters
    ----------
    lengths : tuple of int
        The length of each view; empty for a single view. All views share one projection.
    dimensions : int
        The number of principal components per view.
    directions : int
        The output dimension of the projection.
    whitening : float
        The exponent of PCA whitening, from 0 (none) to 1 (full).
    neighbours : int
        The number of impostors per face.
    q : float
        The exponent of the view weight update. The weights stay equal unless it exceeds 1.

    References
    ----------
    Lu et al. (2014).
    """

    lengths: tuple[int, ...] = ()
    dimensions: int = 300
    directions: int = 200
    whitening: float = 0.35
    neighbours: int = 5
    q: float = 0.0

    def learn(self, examples: Examples) -> None:
        kin = examples.tuples[examples.kin]
        kin = kin[np.random.default_rng(0).permutation(len(kin))[:MAX_PAIRS]]
        views = split_views(kin, self.lengths)
        self.reductions_ = [Reduction(self.dimensions, self.whitening).fit(view) for view in views]
        views = self._reduce_views(kin)
        self.weights_ = np.full(len(views), 1 / len(views))
        self.projection_ = np.eye(views[0].shape[2], dtype=np.float32)
        for _ in range(ITERATION_COUNT):
            scatters = np.array([self._compute_scatter(*view) for view in views])
            joint = np.tensordot(self.weights_ ** (self.q or 1), scatters, 1)
            self.projection_ = np.linalg.eigh(joint)[1][:, -self.directions :].astype(np.float32)
            if self.q > 1:
                gains = np.trace(self.projection_.T @ scatters @ self.projection_, axis1=1, axis2=2)
                weights = np.maximum(gains, 1e-9) ** (-1 / (self.q - 1))
                self.weights_ = weights / weights.sum()

    def score_pairs(self, pairs: Tuples) -> Floats:
        views = [(view @ self.projection_).transpose(1, 0, 2) for view in self._reduce_views(pairs)]
        scores: Floats = self.weights_ @ np.array([compute_cosines(view) for view in views])
        return scores

    def _reduce_views(self, pairs: Tuples) -> list[Floats]:
        jobs = zip(self.reductions_, split_views(pairs, self.lengths), strict=True)
        views = [reduce(view)[:, 0] for reduce, view in jobs]
        return [view[..., : min(v.shape[2] for v in views)] for view in views]

    def _compute_scatter(self, children: Vectors, parents: Vectors) -> Floats:
        def compute_moments(differences: Floats) -> Floats:
            rows = differences.reshape(-1, differences.shape[-1])
            return rows.T @ rows / len(rows)

        def find_impostors(faces: Vectors) -> Floats:
            projected, count = faces @ self.projection_, min(self.neighbours, len(faces) - 1)
            return faces[find_neighbours(projected, projected, count)]

        impostors = compute_moments(parents[:, None] - find_impostors(children))
        impostors += compute_moments(find_impostors(parents) - children[:, None])
        return impostors - compute_moments(parents - children)
