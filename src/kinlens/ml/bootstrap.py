"""Intervals and paired tests that resample families, whose trials are not independent."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kinlens.core.arrays import Booleans, Floats, Integers
from kinlens.ml.metrics import compute_log_losses, compute_percentile_interval

RESAMPLE_COUNT = 1000
AUC_RESAMPLE_COUNT = 200  # each costs a pass over all trials

type Linearized = tuple[float, Floats]  # a metric, and each trial's first-order term of its error


@dataclass(frozen=True, slots=True, kw_only=True)
class Difference:
    """A metric of one method minus that of a reference method, on the same trials."""

    estimate: float
    interval: tuple[float, float]  # 95%
    p_value: float  # two-sided


def _draw_multiplicities(family_count: int, seed: int) -> Iterator[Integers]:
    rng, probabilities = np.random.default_rng(seed), np.full(family_count, 1 / family_count)
    return (rng.multinomial(family_count, probabilities) for _ in range(RESAMPLE_COUNT))


def _sum_by_group(group: Integers, columns: Floats) -> Floats:
    return np.column_stack([np.bincount(group, column) for column in columns.T])


def bootstrap_family_intervals(
    scores: Floats, log10_lr: Floats, kin: Booleans, family: Integers, seed: int
) -> dict[str, tuple[float, float]]:
    """Return 95% percentile intervals of the accuracy, the AUC of `scores`, and Cllr."""
    index = np.unique(family, return_inverse=True)[1]
    levels = np.unique(scores, return_inverse=True)[1]
    losses = compute_log_losses(log10_lr, kin)
    columns = np.column_stack([(log10_lr > 0) == kin, losses * kin, losses * ~kin, kin, ~kin])
    family_sums, totals, aucs = _sum_by_group(index, columns), [], []
    for number, multiplicity in enumerate(_draw_multiplicities(len(family_sums), seed)):
        totals.append(multiplicity @ family_sums)
        if number < AUC_RESAMPLE_COUNT:
            tp, fp = (np.bincount(levels, multiplicity[index] * mask) for mask in (kin, ~kin))
            aucs.append(tp @ (fp.cumsum() - fp / 2) / (tp.sum() * fp.sum() or np.nan))
    correct, kin_loss, other_loss, kin_count, other_count = np.transpose(totals)
    with np.errstate(invalid="ignore"):  # a resample that lacks a class gives NaN, and is skipped
        cllrs = (kin_loss / kin_count + other_loss / other_count) / 2
    samples = {"accuracy": correct / (kin_count + other_count), "auc": aucs, "cllr": cllrs}
    return {name: compute_percentile_interval(np.array(row)) for name, row in samples.items()}


def linearize_mean(values: Floats | Booleans, mask: Booleans | None = None) -> Linearized:
    weights = np.ones(len(values)) if mask is None else mask.astype(float)
    mean = float(np.average(values, weights=weights))
    return mean, (values.astype(float) - mean) * weights / weights.sum()


def linearize_metrics(scores: Floats, log10_lr: Floats, kin: Booleans) -> dict[str, Linearized]:
    def linearize_balanced_mean(values: Floats) -> Linearized:
        (first, first_terms), (second, second_terms) = (
            linearize_mean(values, mask) for mask in (kin, ~kin)
        )
        return (first + second) / 2, (first_terms + second_terms) / 2

    def compute_fractions_below(mask: Booleans) -> Floats:
        ordered = np.sort(scores[mask])
        counts = np.searchsorted(ordered, scores) + np.searchsorted(ordered, scores, "right")
        return counts / (2 * len(ordered))

    # The placement values of DeLong et al. (1988): their mean in each class is the AUC.
    placements = np.where(kin, compute_fractions_below(~kin), 1 - compute_fractions_below(kin))
    auc, auc_terms = linearize_balanced_mean(placements)
    return {
        "accuracy": linearize_mean((log10_lr > 0) == kin),
        "auc": (auc, 2 * auc_terms),
        "cllr": linearize_balanced_mean(compute_log_losses(log10_lr, kin)),
    }


def bootstrap_differences(
    metrics: Mapping[str, Linearized],
    reference: Mapping[str, Linearized],
    families: Integers,
    seed: int,
) -> dict[str, Difference]:
    """Test each paired difference against its bootstrap standard error.

    `families` is (n, 2): a non-kin trial is correlated with the other trials of both its families.
    """
    from scipy.special import stdtr, stdtrit

    terms = np.column_stack([metrics[name][1] - reference[name][1] for name in metrics])
    first, second = np.sort(np.unique(families, return_inverse=True)[1].reshape(-1, 2)).T
    is_mixed: Booleans = first != second
    members = np.r_[first, second[is_mixed]]
    family_sums = _sum_by_group(members, np.r_[terms, terms[is_mixed]])
    count = len(family_sums)
    draws = [multiplicity @ family_sums for multiplicity in _draw_multiplicities(count, seed)]
    variance = np.var(draws, axis=0)
    # A trial of two families was resampled with both, so its own variance was counted twice
    # (the dyadic estimator of Aronow, Samii and Assenova 2015).
    family_pair = np.unique(first * count + second, return_inverse=True)[1]
    duplicated = np.square(_sum_by_group(family_pair, terms * is_mixed[:, None])).sum(0)
    # The effective number of families is the inverse fraction of dependent pairs of trials.
    family_sizes, pair_sizes = np.bincount(members), np.bincount(family_pair, is_mixed)
    dependent_count = float(np.square(family_sizes).sum() - np.square(pair_sizes).sum())
    freedom = max(1.0, len(terms) ** 2 / dependent_count - 1)
    errors = np.sqrt(np.maximum(variance - duplicated, variance / 2) * (freedom + 1) / freedom)
    differences = {}
    for name, error in zip(metrics, errors.tolist(), strict=True):
        estimate = metrics[name][0] - reference[name][0]
        error = max(error, 1e-12) if count > 1 else np.inf
        margin = float(stdtrit(freedom, 0.975)) * error
        differences[name] = Difference(
            estimate=estimate,
            interval=(estimate - margin, estimate + margin),
            p_value=float(2 * stdtr(freedom, -abs(estimate) / error)),
        )
    return differences
