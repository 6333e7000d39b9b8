"""Metrics of binary classifiers, from scores and labels; higher means positive."""

from dataclasses import dataclass

import numpy as np

from kinlens.core.arrays import Booleans, Floats, sigmoid
from kinlens.errors import DataError


@dataclass(frozen=True, slots=True, eq=False)
class Roc:
    """Counts of scores at or above each threshold, in descending order of threshold."""

    thresholds: Floats
    true_positives: Floats
    false_positives: Floats

    @classmethod
    def from_scores(cls, scores: Floats, positive: Booleans) -> Roc:
        return cls.from_counts(scores, positive.astype(float), (~positive).astype(float))

    @classmethod
    def from_counts(cls, scores: Floats, positives: Floats, negatives: Floats) -> Roc:
        """Build the curve from a histogram: the count of each class at each score."""
        if not positives.sum() or not negatives.sum():
            raise DataError("A ROC curve needs examples of both classes.")
        levels, index = np.unique(-scores, return_inverse=True)
        tp, fp = (np.bincount(index, column).cumsum() for column in (positives, negatives))
        return cls(np.r_[np.inf, -levels], np.r_[0, tp], np.r_[0, fp])

    @property
    def detection_rate(self) -> Floats:
        rate: Floats = self.true_positives / self.true_positives[-1]
        return rate

    @property
    def false_alarm_rate(self) -> Floats:
        rate: Floats = self.false_positives / self.false_positives[-1]
        return rate

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.detection_rate, self.false_alarm_rate))

    @property
    def equal_error_rate(self) -> float:
        fpr = self.false_alarm_rate
        return float(np.interp(0, fpr - (1 - self.detection_rate), fpr))

    def get_true_accept_rate(self, false_accept_rate: float) -> float | None:
        """Return the best rate of a threshold, or None if the negatives are too few to tell."""
        allowed = false_accept_rate * self.false_positives[-1] + 1e-9
        if allowed < 1:
            return None
        index = np.searchsorted(self.false_positives, allowed, "right") - 1
        return float(self.detection_rate[index])

    @property
    def f1(self) -> Floats:
        tp = self.true_positives
        scores: Floats = 2 * tp / (tp + self.false_positives + tp[-1])
        return scores


@dataclass(frozen=True, slots=True)
class Confusion:
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int

    @classmethod
    def from_predictions(cls, predicted: Booleans, positive: Booleans) -> Confusion:
        tp, fp = np.count_nonzero(predicted & positive), np.count_nonzero(predicted & ~positive)
        fn = np.count_nonzero(positive) - tp
        return cls(int(tp), int(fp), int(fn), int(predicted.size - tp - fp - fn))

    def __add__(self, other: Confusion) -> Confusion:
        return Confusion(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))

    @property
    def detection_rate(self) -> float:
        return self.true_positives / max(1, self.true_positives + self.false_negatives)

    @property
    def false_alarm_rate(self) -> float:
        return self.false_positives / max(1, self.false_positives + self.true_negatives)

    @property
    def accuracy(self) -> float:
        correct = self.true_positives + self.true_negatives
        return correct / (correct + self.false_positives + self.false_negatives)

    @property
    def f1(self) -> float:
        tp = 2 * self.true_positives
        return tp / max(1, tp + self.false_positives + self.false_negatives)


def compute_accuracy(log10_lr: Floats, kin: Booleans) -> float:
    """Return the accuracy at a likelihood ratio threshold of 1."""
    return float(np.mean((log10_lr > 0) == kin))


def compute_log_losses(log10_lr: Floats, kin: Booleans) -> Floats:
    return np.asarray(np.logaddexp2(0, np.where(kin, -log10_lr, log10_lr) * np.log2(10)))


def compute_cllr(log10_lr: Floats, kin: Booleans) -> float:
    """Return Cllr (Brümmer and du Preez 2006): 0 if perfect, 1 if uninformative."""
    losses = compute_log_losses(log10_lr, kin)
    return float(losses[kin].mean() + losses[~kin].mean()) / 2


def compute_min_cllr(roc: Roc) -> float:
    """Return Cllr after the best monotonic calibration, found by pooling adjacent violators."""
    from scipy.optimize import isotonic_regression
    from scipy.special import entr

    kin_mass = np.diff(roc.detection_rate)
    mass = kin_mass + np.diff(roc.false_alarm_rate)
    posterior = isotonic_regression(kin_mass / mass, weights=mass, increasing=False).x.clip(0, 1)
    return float(mass @ (entr(posterior) + entr(1 - posterior)) / (2 * np.log(2)))


def compute_reliability_curve(log10_lr: Floats, kin: Booleans) -> tuple[Floats, Floats]:
    """Return the predicted and the observed fraction of kin at even odds, by decile."""
    probability = sigmoid(log10_lr * np.log(10))
    weights = np.where(kin, 1 / kin.sum(), 1 / (~kin).sum())
    bins = np.array_split(np.argsort(probability), min(10, len(kin)))
    predicted = np.array([np.average(probability[rows], weights=weights[rows]) for rows in bins])
    return predicted, np.array([np.average(kin[rows], weights=weights[rows]) for rows in bins])


def compute_percentile_interval(samples: Floats) -> tuple[float, float]:
    low, high = np.nanpercentile(samples, [2.5, 97.5])
    return float(low), float(high)


def compute_average_precision(ranked_relevance: Booleans) -> float:
    ranks = np.flatnonzero(ranked_relevance) + 1
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))
