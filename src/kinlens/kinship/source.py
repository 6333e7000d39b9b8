"""Whether two face crops were cut from one photo, judged from the crops alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kinlens.core.arrays import Booleans, Floats, Tuples, Vectors
from kinlens.ml.classifier import SmallClassifier
from kinlens.ml.estimator import Estimator

PRIOR_ODDS = 0.25  # that two separate files of one family are crops of one photo


@dataclass(eq=False)
class SourceDetector(Estimator):
    """A classifier of pairs of `SourceSignature` vectors."""

    def fit(self, pairs: Tuples, is_shared: Booleans) -> Self:
        from scipy.linalg import eigh

        differences: Vectors = pairs[:, 0] - pairs[:, 1]
        within, between = (np.cov(differences[mask].T) for mask in (is_shared, ~is_shared))
        self.axes_: Floats = eigh(between, within + 1e-3 * np.eye(len(within)))[1]
        self.classifier_ = SmallClassifier().fit(self._compute_features(pairs), is_shared)
        return self

    def predict_probabilities(self, pairs: Tuples, prior_weight: Floats | float = 1.0) -> Floats:
        """`prior_weight` scales the prior odds, for a pair that is one of many."""
        balanced = self.classifier_.predict_probabilities(self._compute_features(pairs))
        weighted: Floats = balanced * PRIOR_ODDS * prior_weight
        return weighted / (weighted + 1 - balanced)

    def _compute_features(self, pairs: Tuples) -> Vectors:
        difference = pairs[:, 0] - pairs[:, 1]
        distances = np.sqrt(np.abs(np.hstack([difference, difference @ self.axes_])))
        return np.hstack([distances, pairs.mean(1)])  # the mean tells that both are grey
