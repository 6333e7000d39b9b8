"""From a score to a likelihood ratio, bounded by what held-out families can support."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from kinlens.core.arrays import Booleans, Floats
from kinlens.ml.estimator import Estimator
from kinlens.ml.logistic import fit_balanced_logistic

BIN_COUNT = 30


@dataclass(eq=False)
class Calibration(Estimator):
    """log10 LR = quality x (slope x score + offset), clipped to two empirical bounds."""

    support_weight: float = 1.0  # scales the log ratios above 0

    def fit(
        self, scores: Floats, kin: Booleans, quality: Floats, sample_sizes: tuple[int, int]
    ) -> Self:
        """`sample_sizes` counts the independent cases among the positives and the negatives."""
        centre = float(scores.mean())
        design = np.column_stack([quality * (scores - centre), quality])
        (slope, offset), _ = fit_balanced_logistic(design, kin, intercept=False)
        self.slope_ = max(0.0, float(slope)) / math.log(10)  # an inverted score is ignored
        self.offset_ = (float(offset) / math.log(10) - self.slope_ * centre) * bool(slope > 0)
        ratios = quality * self.predict_unbounded(scores)
        self.highest_ = _compute_upper_bound(ratios[kin], ratios[~kin], sample_sizes[1])
        self.lowest_ = -_compute_upper_bound(-ratios[~kin], -ratios[kin], sample_sizes[0])
        self.edges_ = np.linspace(min(self.lowest_, -0.5), max(self.highest_, 0.5), BIN_COUNT + 1)
        bounded = self.clip_to_bounds(ratios)
        histograms = [np.histogram(bounded[m], self.edges_)[0] / m.sum() for m in (kin, ~kin)]
        self.shares_ = np.array(histograms)
        return self

    def predict_unbounded(self, scores: Floats) -> Floats:
        ratios: Floats = self.slope_ * scores.astype(float) + self.offset_
        return np.where(ratios > 0, self.support_weight * ratios, ratios)

    def clip_to_bounds(self, log10_lr: Floats) -> Floats:
        return np.clip(log10_lr, self.lowest_, self.highest_)

    @property
    def population(self) -> Population:
        return Population(edges=self.edges_, kin=self.shares_[0], strangers=self.shares_[1])


def _compute_upper_bound(positives: Floats, negatives: Floats, sample_size: int) -> float:
    """Return the highest log10 ratio that the data would support with one more false positive."""
    # A ratio of at least R must be at least R times as frequent among positives as among negatives.
    thresholds = np.arange(0, 6, 0.01)
    true_rate, false_rate = (
        1 - np.searchsorted(np.sort(values), thresholds) / len(values)
        for values in (positives, negatives)
    )
    is_supported = true_rate >= 10**thresholds * (false_rate + 1 / sample_size)
    return float(thresholds[is_supported].max(initial=0))


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Population:
    """Histograms of the calibration set's log10 ratios, for kin and for unrelated people."""

    edges: Floats  # log10 ratios
    kin: Floats  # the fraction in each bin
    strangers: Floats

    def compute_tail_fractions(self, log10_lr: float) -> dict[str, float]:
        """Return the fraction of each class at or above `log10_lr`."""
        return {
            name: 1 - float(np.interp(log10_lr - 1e-3, self.edges, np.r_[0, mass.cumsum()]))
            for name, mass in (("kin", self.kin), ("strangers", self.strangers))
        }


def compute_posteriors(log10_lrs: Floats, priors: Floats, outsider_prior: float) -> Floats:
    """Return each candidate's probability. The remainder of 1 is the outsider's."""
    odds: Floats = priors * 10.0**log10_lrs
    return odds / float(odds.sum() + outsider_prior)
