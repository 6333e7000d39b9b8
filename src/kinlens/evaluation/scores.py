"""The verification metrics as a function of scores."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kinlens.core.arrays import Booleans, Floats, Integers
from kinlens.datasets.base import FOLD_COUNT
from kinlens.errors import SettingError
from kinlens.evaluation.results import Metrics
from kinlens.ml.bootstrap import (
    bootstrap_differences,
    bootstrap_family_intervals,
    linearize_metrics,
)
from kinlens.ml.logistic import fit_balanced_logistic
from kinlens.ml.metrics import Roc, compute_accuracy, compute_cllr, compute_min_cllr
from kinlens.ml.splits import assign_group_folds

type Scored = tuple[Floats, Floats]  # the scores that rank the trials, and their log10 ratios

FALSE_ACCEPT_RATES = (0.1, 0.01, 0.001)


def evaluate_scores(
    scores: ArrayLike,
    kin: ArrayLike,
    families: ArrayLike | None = None,
    *,
    calibrated: bool = False,
    reference: ArrayLike | None = None,
    seed: int = 0,
) -> Metrics:
    """Compute the metrics of `bench` from scores and labels.

    Parameters
    ----------
    scores : (n,) array_like
        Higher means more likely kin.
    kin : (n,) array_like
        Labels: 1 for kin, and 0 or -1 for unrelated.
    families : (n,) or (n, 2) array_like, optional
        Each trial's family, or the parent's and the child's. Folds and intervals keep a family's
        trials together. By default the trials are independent.
    calibrated : bool
        Whether the scores are log10 likelihood ratios. If not, the accuracy and Cllr come from a
        logistic calibration that is cross-validated over the families.
    reference : (n,) array_like, optional
        Another method's scores for the same trials, for a paired test.
    seed : int
        The seed for folds and resampling.

    Returns
    -------
    Metrics

    Raises
    ------
    SettingError
        If a shape is wrong, a score is not finite, or `kin` lacks a class.
    """
    labels = np.asarray(kin)
    if labels.ndim != 1 or set(labels.tolist()) not in ({0, 1}, {-1, 1}):
        raise SettingError("kin must be shaped (n,), with both 1 and 0 and nothing else.", "kin")
    is_kin: Booleans = labels == 1
    names = np.arange(len(labels)) if families is None else np.asarray(families, str)
    if names.shape not in ((len(labels),), (len(labels), 2)):
        message = f"families must be shaped ({len(labels)},) or ({len(labels)}, 2)"
        raise SettingError(f"{message}, got {names.shape}.", "families")
    family = np.unique(names, return_inverse=True)[1].reshape(len(labels), -1)[:, [0, -1]]

    def prepare_scores(values: ArrayLike, parameter: str) -> Scored:
        array = _check_scores(values, len(labels), parameter)
        if calibrated:
            return array, array
        return array, calibrate_across_folds(array, is_kin, family[:, 0], seed)

    other = None if reference is None else prepare_scores(reference, "reference")
    scored = prepare_scores(scores, "scores")
    return Metrics(**compute_metrics(scored, is_kin, family, other, seed))


def _check_scores(values: ArrayLike, count: int, parameter: str) -> Floats:
    try:
        scores = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise SettingError(f"{parameter} must hold numbers: {error}.", parameter) from error
    if scores.shape != (count,):
        raise SettingError(f"{parameter} must be shaped ({count},), got {scores.shape}.", parameter)
    if len(invalid := np.flatnonzero(~np.isfinite(scores))):
        received = f"{scores[invalid[0]]} at index {invalid[0]}"
        raise SettingError(f"{parameter} must be finite, got {received}.", parameter)
    return scores


def compute_metrics(
    scored: Scored, kin: Booleans, families: Integers, reference: Scored | None, seed: int
) -> dict[str, Any]:
    """Return the fields of `Metrics`. `families` holds the parent's and then the child's."""
    scores, log10_lr = scored
    roc, differences = Roc.from_scores(scores, kin), {}
    if reference is not None:
        own, other = (linearize_metrics(*item, kin) for item in (scored, reference))
        differences = bootstrap_differences(own, other, families, seed)
    return {
        "trials": len(kin),
        "accuracy": compute_accuracy(log10_lr, kin),
        "auc": roc.auc,
        "eer": roc.equal_error_rate,
        "cllr": compute_cllr(log10_lr, kin),
        "min_cllr": compute_min_cllr(roc),
        "tar_at_far": {rate: roc.get_true_accept_rate(rate) for rate in FALSE_ACCEPT_RATES},
        "intervals": bootstrap_family_intervals(scores, log10_lr, kin, families[:, 0], seed),
        "differences": differences,
    }


def calibrate_scores(scores: Floats, known_scores: Floats, known_kin: Booleans) -> Floats:
    """Return log10 ratios by logistic regression, or 0 where the known scores support none."""
    if known_kin.all() or not known_kin.any():
        return np.zeros(len(scores))
    centre, scale = known_scores.mean(), known_scores.std() or 1.0
    (slope,), offset = fit_balanced_logistic(((known_scores - centre) / scale)[:, None], known_kin)
    ratios: Floats = (slope * (scores - centre) / scale + offset) / math.log(10)
    return ratios if slope > 0 else np.zeros(len(scores))


def calibrate_across_folds(
    scores: Floats, kin: Booleans, family: Integers, seed: int, known_count: int | None = None
) -> Floats:
    """Calibrate each family's scores on the other folds of the first `known_count` trials."""
    fold, ratios = assign_group_folds(family, FOLD_COUNT, seed), np.zeros(len(scores))
    for index in np.unique(fold):
        is_held_out: Booleans = fold == index
        known = np.flatnonzero(~is_held_out[:known_count])
        ratios[is_held_out] = calibrate_scores(scores[is_held_out], scores[known], kin[known])
    return ratios
