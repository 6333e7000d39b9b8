"""Apparent age: the embedder's estimate, with a calibrated interval."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from kinlens.core.arrays import Floats, Vectors
from kinlens.inference.embedder import get_attributes
from kinlens.inference.registry import WEIGHTS_DIRECTORY
from kinlens.ml.estimator import Estimator

KNOTS = np.linspace(-2, 1.2, 7)  # of the network's age location
QUANTILE_LOGITS = np.array([-math.log(9), 0, math.log(9)])  # 10%, 50% and 90%


def encode_age(years: Floats) -> Floats:
    return np.log((years + 3) / 25)


@dataclass(eq=False)
class AgeCalibration(Estimator):
    """The encoded age is logistic. Its location and log scale are piecewise linear in the
    network's location, and the log scale also follows the network's.
    """

    def fit(self, embeddings: Vectors, age_ranges: Floats) -> Self:
        """Maximize the likelihood of ages that are spread evenly over `age_ranges`, (n, 2)."""
        from scipy.optimize import minimize

        ages = encode_age(np.linspace(age_ranges[:, 0], age_ranges[:, 1], 9, axis=1)[:, 1::2])

        def compute_loss(parameters: Floats) -> float:
            self.parameters_ = parameters
            location, scale = self._predict_distribution(embeddings)
            errors = (ages - location) / scale
            return float(np.mean(np.log(scale) + 2 * np.logaddexp(errors / 2, -errors / 2)))

        initial = np.r_[KNOTS, np.full(len(KNOTS), -1.0), 0.5]
        self.parameters_ = minimize(compute_loss, initial, method="BFGS").x
        return self

    def predict_quantiles(self, embeddings: Vectors) -> Floats:
        """Return (n, 3): the 10th, 50th and 90th percentiles of the age, in years."""
        location, scale = self._predict_distribution(embeddings)
        years: Floats = np.maximum(25 * np.exp(location + scale * QUANTILE_LOGITS) - 3, 0)
        return years

    def _predict_distribution(self, embeddings: Vectors) -> tuple[Floats, Floats]:
        location, log_scale, _ = get_attributes(embeddings[:, None].astype(float))
        locations, log_scales = self.parameters_[:-1].reshape(2, -1)
        log_scale = np.interp(location, KNOTS, log_scales) + self.parameters_[-1] * log_scale
        return np.interp(location, KNOTS, locations), np.exp(log_scale)


@cache
def load_age_calibration() -> AgeCalibration:
    return AgeCalibration.load(WEIGHTS_DIRECTORY / "age.npz")
