"""Scorers based on a fixed similarity or distance."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kinlens.core.arrays import Floats, Tuples, l2_normalize
from kinlens.ml.pca import compute_principal_axes
from kinlens.scorers.base import Examples, Scorer


def compute_cosines(pairs: Tuples) -> Floats:
    scores: Floats = np.einsum("nd,nd->n", *l2_normalize(pairs).transpose(1, 0, 2))
    return scores


@dataclass(eq=False, kw_only=True)
class Cosine(Scorer):
    """Cosine similarity.

    Parameters
    ----------
    centred : bool
        Subtract the training mean first.
    """

    centred: bool = False

    @property
    def is_fixed(self) -> bool:
        return not self.centred

    def learn(self, examples: Examples) -> None:
        tuples = examples.tuples
        self.mean_ = tuples.mean((0, 1)) if self.centred else np.zeros(tuples.shape[2], np.float32)

    def score_pairs(self, pairs: Tuples) -> Floats:
        return compute_cosines(pairs - self.mean_)


@dataclass(eq=False, kw_only=True)
class ChromaDistance(Scorer):
    """Negative log distance in CIE a and b between `MeanColour` features.

    It ignores facial structure, so it measures the leakage from faces cropped from one photo.
    """

    learns: ClassVar[bool] = False

    def learn(self, examples: Examples) -> None:
        """Do nothing: this scorer has no fitted state."""

    def score_pairs(self, pairs: Tuples) -> Floats:
        deltas = (pairs[:, 0] - pairs[:, 1]).reshape(len(pairs), -1, 3)[..., 1:]
        scores: Floats = -np.log(np.linalg.norm(deltas, axis=2).mean(1) + 2)
        return scores


@dataclass(eq=False, kw_only=True)
class FaceSpaceDistance(Scorer):
    """Negative log distance between projections onto the leading eigenfaces.

    Parameters
    ----------
    components : int
        The number of eigenfaces.
    """

    components: int = 40

    def learn(self, examples: Examples) -> None:
        faces = examples.tuples[examples.kin].reshape(-1, examples.tuples.shape[2])
        self.eigenfaces_ = compute_principal_axes(faces - faces.mean(0), self.components)[0]

    def score_pairs(self, pairs: Tuples) -> Floats:
        deltas = (pairs[:, 0] - pairs[:, 1]) @ self.eigenfaces_.T
        scores: Floats = -np.log1p(np.linalg.norm(deltas, axis=1))
        return scores
