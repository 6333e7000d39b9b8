"""The kinship head: a Gaussian likelihood ratio along the directions that relatives share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kinlens.core.arrays import Floats, Tuples
from kinlens.errors import SettingError
from kinlens.scorers.base import Examples, Scorer

KERNEL_DIMS, BANDWIDTH = 4, 0.7  # of the Gaussian kernel that finds similar families
MAX_FAMILIES = 1000
FACE_BATCH_SIZE = 256  # keeps the faces x families matrix in the CPU cache


@dataclass(eq=False, kw_only=True)
class KinshipHead(Scorer):
    """A two-covariance Gaussian model: an embedding is a family term plus an individual term.

    Scores are natural log likelihood ratios.

    Parameters
    ----------
    directions : int
        The number of directions kept, by descending correlation between relatives.
    shrinkage : float
        The multiple of the mean variance added to the covariance's diagonal.
    alike : float
        The prior fraction of unrelated people who are of similar ancestry, in [0, 1).
    """

    directions: int = 64
    shrinkage: float = 1.0
    alike: float = 0.9
    learns_from_trios: ClassVar[bool] = True

    def learn(self, examples: Examples) -> None:
        from scipy.linalg import eigh

        if self.alike >= 1:
            raise SettingError(f"alike must be less than 1, got {self.alike}.")
        kin = examples[examples.kin]
        pairs = kin.as_pairs()
        _, family, size = np.unique(pairs.family, return_inverse=True, return_counts=True)
        weight = size[family] ** -0.5  # so that large families do not dominate
        weight /= weight.sum()
        self.mean_ = weight @ pairs.tuples.mean(1)
        a, b = (pairs.tuples - self.mean_).transpose(1, 0, 2)
        total = ((a.T * weight) @ a + (b.T * weight) @ b) / 2
        total += (self.shrinkage * np.diag(total).mean() + 1e-12) * np.eye(len(total))
        shared = (a.T * weight) @ b
        correlation, axes = eigh((shared + shared.T) / 2, total)
        self.axes_ = axes[:, ::-1][:, : self.directions].astype(np.float32)
        self.correlation_ = correlation[::-1][: self.directions].clip(0, 0.95)
        sums = np.zeros((len(size), self.axes_.shape[1]), np.float32)
        np.add.at(sums, family, self._project_features(pairs.tuples).mean(1))
        self.families_ = (sums / size[:, None].astype(np.float32))[:MAX_FAMILIES]
        self.between_spouses_ = np.zeros_like(self.correlation_)
        if kin.tuples.shape[1] == 3:  # spouses correlate too, and a trio must not count that twice
            products = self._project_features(kin.tuples[:, 1:]).prod(1)
            self.between_spouses_ = products.mean(0).clip(0, self.correlation_)

    def _project_features(self, vectors: Floats) -> Floats:
        rows = (vectors - self.mean_.astype(np.float32)).reshape(-1, vectors.shape[-1])
        projected: Floats = (rows @ self.axes_).reshape(*vectors.shape[:-1], -1)
        return projected

    def score_pairs(self, pairs: Tuples) -> Floats:
        return self._mix_llrs(self._project_features(pairs), self._compute_pair_llr)

    def score_trios(self, trios: Tuples) -> Floats:
        return self._mix_llrs(self._project_features(trios), self._compute_trio_llr)

    def _compute_pair_llr(self, projected: Tuples) -> Floats:
        a, b = projected.transpose(1, 0, 2)
        rho = self.correlation_
        variance = 1 - rho**2
        ratios: Floats = (a * b) @ (rho / variance) - (a * a + b * b) @ (rho**2 / variance / 2)
        return ratios - float(np.log(variance).sum()) / 2

    def _compute_trio_llr(self, projected: Tuples) -> Floats:
        child, father, mother = projected.transpose(1, 0, 2)
        slope = self.correlation_ / (1 + self.between_spouses_)
        variance = np.maximum(1 - 2 * self.correlation_ * slope, 0.05)
        residual = child - slope * (father + mother)
        ratios: Floats = (child**2 - residual**2 / variance - np.log(variance)).sum(1) / 2
        return ratios

    def _mix_llrs(self, projected: Tuples, llr: Callable[[Tuples], Floats]) -> Floats:
        """Return the log ratio against a mixture of random and ancestry-matched negatives."""
        # With random negatives alone, any two people of an ancestry that is rare in training
        # would score as related.
        if not self.alike:
            return llr(projected)
        local_means = self._compute_local_means(projected)
        offset = (local_means[:, :1] + local_means[:, 1:].mean(1, keepdims=True)) / 2
        unmatched = np.log(1 - self.alike) - llr(projected)
        mixed: Floats = np.logaddexp(unmatched, np.log(self.alike) - llr(projected - offset))
        return -mixed

    def _compute_local_means(self, projected: Floats) -> Floats:
        """Return each face's kernel-weighted mean of the training families."""
        faces = projected.reshape(-1, projected.shape[-1])[:, :KERNEL_DIMS] / BANDWIDTH**2
        centres = self.families_[:, :KERNEL_DIMS]
        half_norms = (centres**2).sum(1) / (2 * BANDWIDTH**2)

        def average_families(batch: Floats) -> Floats:
            logits = batch @ centres.T - half_norms
            weights = np.exp(np.maximum(logits - logits.max(1, keepdims=True), -50))
            means: Floats = weights @ self.families_ / weights.sum(1, keepdims=True)
            return means

        batches = np.array_split(faces, len(faces) // FACE_BATCH_SIZE + 1)
        return np.concatenate(list(map(average_families, batches))).reshape(projected.shape)
