"""A method's scores and likelihood ratios for the test trials of all folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kinlens.core.arrays import Floats, Integers
from kinlens.core.parallel import Progress, track_progress
from kinlens.datasets.base import Dataset, Split, Trials
from kinlens.evaluation.features import FeatureTable
from kinlens.evaluation.fitting import compute_scores, fit_model, fit_scorer
from kinlens.evaluation.folds import Fold
from kinlens.evaluation.precomputed import GivenScores
from kinlens.evaluation.scores import calibrate_across_folds, calibrate_scores
from kinlens.kinship.methods import Method
from kinlens.kinship.model import Model, compute_joint_quality
from kinlens.scorers.base import Findings, Scorer

CROSS_CALIBRATION_NOTE = "; calibrated across folds of the test families"


@dataclass(frozen=True, slots=True, eq=False)
class Predictions:
    """Arrays are in fold order. All but `scores` hold log10 ratios."""

    scores: Floats  # what ranks the test trials, comparable across folds
    test: Floats
    matched: Floats = field(default_factory=lambda: np.empty(0))
    by_parent: Floats = field(default_factory=lambda: np.empty((0, 2)))
    findings: Findings = field(default_factory=dict)
    protocol_note: str = ""


def concatenate_tests(folds: Sequence[Fold]) -> Trials:
    return Trials.concatenate([fold.split.test for fold in folds])


def _get_calibration_trials(split: Split) -> Trials:
    return split.train if split.calibration is None else split.calibration


def cross_validate(
    method: Method, table: FeatureTable, folds: list[Fold], seed: int, progress: Progress | None
) -> Predictions:
    if not (method.learns or method.pretrained) and not any(
        len(table.select_usable(_get_calibration_trials(fold.split))) for fold in folds
    ):
        return _calibrate_on_tests(method, table, folds, seed)
    scores, test, matched = [], [], []
    parents: list[Floats] = [np.empty((0, 2))]
    scorers: dict[int, Scorer] = {}  # folds may share their training trials
    for fold in track_progress(folds, len(folds), f"{method.name} folds", progress):
        split = fold.split
        model = method.get_pretrained_model(table.dataset.seen_in_calibration)
        if model is None:
            model = fit_model(method, table, split, seed, scorers.get(id(split.train)))
            scorers[id(split.train)] = model.scorer
        test.append(_predict_ratios(model, table, split.test))
        scores.append(test[-1] if method.pretrained else _rank_trials(model, table, split.test))
        matched.append(_predict_ratios(model, table, fold.matched))
        if split.test.photos.shape[1] == 3:
            for batch in table.split_batches(split.test.photos):
                trios, quality = table.get_embeddings(batch), table.get_quality(batch)
                links = _predict_links(model, table, batch)
                parents.append(model.predict_parent_log10_lrs(trios, quality, links))
    findings: Findings = {}
    if any(by_fold := [scorer.get_findings() for scorer in scorers.values()]):
        examples = table.build_examples(concatenate_tests(folds))
        findings = method.scorer.summarise_findings(by_fold, examples)
    return Predictions(
        np.hstack(scores), np.hstack(test), np.hstack(matched), np.vstack(parents), findings
    )


def _predict_ratios(model: Model, table: FeatureTable, trials: Trials) -> Floats:
    batches = table.split_batches(trials.photos) if len(trials) else []
    ratios = [
        model.predict_log10_lr(
            table.get_embeddings(batch),
            table.get_quality(batch),
            links=_predict_links(model, table, batch),
        )
        for batch in batches
    ]
    return np.concatenate([np.empty(0), *ratios])


def _predict_links(model: Model, table: FeatureTable, photos: Integers) -> Floats:
    if table.signatures is None:
        return np.zeros(photos[:, 1:].shape)
    return model.predict_links(table.signatures.get_embeddings(photos))


def _rank_trials(model: Model, table: FeatureTable, trials: Trials) -> Floats:
    """Return unbounded scores: a ratio's bounds would tie the tails of the ROC curve."""
    scores = compute_scores(model.scorer, table, trials)
    if model.scorer.is_fixed:
        return scores
    is_trio = trials.photos.shape[1] == 3 and "trio" in model.calibrations
    ratios = model.get_calibration("trio" if is_trio else "any").predict_unbounded(scores)
    return compute_joint_quality(table.get_quality(trials.photos)) * ratios


def _calibrate_on_tests(
    method: Method, table: FeatureTable, folds: list[Fold], seed: int
) -> Predictions:
    test = concatenate_tests(folds)
    trials = Trials.concatenate([test, *(fold.matched for fold in folds)])
    scores = compute_scores(fit_scorer(method, table, test[:0]), table, trials)
    family = table.dataset.family[trials.photos[:, 1]]
    ratios = calibrate_across_folds(scores, trials.kin, family, seed, count := len(test))
    return Predictions(
        scores[:count], ratios[:count], ratios[count:], protocol_note=CROSS_CALIBRATION_NOTE
    )


def predict_given_scores(
    given: GivenScores, dataset: Dataset, folds: list[Fold], seed: int
) -> Predictions:
    """Calibrate on each fold's training trials if they have scores, and else across folds."""
    test = concatenate_tests(folds)
    scores, log10_lr = given.require_values(test, dataset).T
    if given.is_calibrated:
        return Predictions(scores, log10_lr)
    ratios = []
    for fold in folds:
        known = _get_calibration_trials(fold.split)
        known_scores = given.get_values(known)[:, 0]
        has_score = ~np.isnan(known_scores)
        if len(np.unique(known.kin[has_score])) < 2:
            family = dataset.family[test.photos[:, 1]]
            log10_lr = calibrate_across_folds(scores, test.kin, family, seed)
            return Predictions(scores, log10_lr, protocol_note=CROSS_CALIBRATION_NOTE)
        fold_scores = given.get_values(fold.split.test)[:, 0]
        ratios.append(calibrate_scores(fold_scores, known_scores[has_score], known.kin[has_score]))
    return Predictions(scores, np.hstack(ratios))
