"""What a face shares with every face of its ancestry, age and sex, and what remains."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kinlens.core.arrays import Floats, Integers, Vectors, l2_normalize, sigmoid
from kinlens.inference.embedder import IDENTITY, TRAITS, get_attributes
from kinlens.ml.estimator import Estimator

BLOCKS = slice(IDENTITY.start, TRAITS.stop)
AGE_KNOTS = np.linspace(-2, 1.1, 7, dtype=np.float32)  # age locations, from 0 to 72 years
INTERACTION_WEIGHT, RIDGE = 0.5, 5.0


@dataclass(eq=False)
class SubgroupModel(Estimator):
    """A regression of the embedding on soft subgroup memberships. No membership is reported."""

    def fit(self, embeddings: Vectors, ancestry: Integers) -> Self:
        from sklearn.linear_model import LogisticRegression, Ridge

        classifier = LogisticRegression(alpha=0.3, max_iter=300)
        classifier.fit(embeddings[:, BLOCKS], ancestry)
        self.weights_ = classifier.coef_.T.astype(np.float32)
        self.biases_ = classifier.intercept_.astype(np.float32)
        regression = Ridge(RIDGE, fit_intercept=False)
        regression.fit(self._compute_design(embeddings), embeddings[:, BLOCKS])
        self.means_ = np.ascontiguousarray(regression.coef_.T, np.float32)
        self.nuisance_axes_ = np.zeros((BLOCKS.stop, 0), np.float32)
        return self

    def set_nuisance_shifts(self, shifts: Vectors) -> None:
        """Project out these shifts: two strangers' photos may share a framing or a fading."""
        from scipy.linalg import block_diag

        bases = (np.linalg.qr(shifts[:, block].T)[0] for block in (IDENTITY, TRAITS))
        self.nuisance_axes_ = block_diag(*bases).astype(np.float32)

    def compute_memberships(self, embeddings: Vectors) -> Floats:
        odds = np.exp(embeddings[:, BLOCKS] @ self.weights_ + self.biases_)
        memberships: Floats = odds / odds.sum(1, keepdims=True)
        return memberships

    def subtract_means(self, embeddings: Vectors) -> Vectors:
        centered: Vectors = embeddings[:, BLOCKS] - self._compute_design(embeddings) @ self.means_
        return centered

    def compute_residuals(self, embeddings: Vectors) -> tuple[Vectors, Vectors]:
        """Return the identity and trait blocks less their subgroup's mean, at unit norm."""
        residuals = self.subtract_means(embeddings)
        residuals -= residuals @ self.nuisance_axes_ @ self.nuisance_axes_.T
        return l2_normalize(residuals[:, IDENTITY]), l2_normalize(residuals[:, TRAITS])

    def _compute_design(self, embeddings: Vectors) -> Floats:
        age_sex, ancestry = compute_age_sex_basis(embeddings), self.compute_memberships(embeddings)
        interactions = (age_sex[:, :, None] * ancestry[:, None]).reshape(
            len(embeddings), age_sex.shape[1] * ancestry.shape[1]
        )
        return np.hstack([age_sex, ancestry, INTERACTION_WEIGHT * interactions])


def compute_age_sex_basis(embeddings: Vectors) -> Floats:
    """Return soft memberships in the cells of age and sex. Each row sums to 1."""
    location, _, male_logit = get_attributes(embeddings)
    distances = np.abs(location.clip(AGE_KNOTS[0], AGE_KNOTS[-1])[:, None] - AGE_KNOTS)
    ages = np.maximum(0, 1 - distances / (AGE_KNOTS[1] - AGE_KNOTS[0]))
    male = sigmoid(male_logit)[:, None]
    return np.hstack([ages * male, ages * (1 - male)])
