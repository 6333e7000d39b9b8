"""The folds that all methods of a benchmark share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinlens.core.arrays import Booleans, Integers
from kinlens.datasets.base import Dataset, Split, Trials
from kinlens.errors import DataError
from kinlens.evaluation.features import FeatureTable
from kinlens.evaluation.leakage import match_negatives_by_colour

MIN_TRAINING_LIMIT = 400  # trials, so that a small `limit` leaves enough families to calibrate on


@dataclass(frozen=True, slots=True, eq=False)
class Fold:
    number: int  # of the data set's split, from 1
    split: Split
    matched: Trials  # the leak-controlled test


def build_folds(
    dataset: Dataset,
    tables: Sequence[FeatureTable],
    colour: FeatureTable | None,
    seed: int,
    per_relation: bool,
    train_pairs: int | None,
) -> list[Fold]:
    """Keep the test trials that every table covers, so that the methods can be paired."""
    folds = []
    for number, split in enumerate(dataset.splits, 1):
        for table in tables:
            split = replace(split, test=table.select_usable(split.test))
        relations = np.unique(split.test.relation)
        for part in [_select_relation(split, r) for r in relations] if per_relation else [split]:
            if train_pairs is not None and len(part.train):
                part = replace(
                    part, train=_subsample_trials(dataset, part.train, train_pairs, seed)
                )
            if len(test := part.test):
                matched = match_negatives_by_colour(test, colour, seed) if colour else test[:0]
                folds.append(Fold(number, part, matched))
    if len({kin for fold in folds for kin in fold.split.test.kin.tolist()}) < 2:
        cause = next((f" {error}" for table in tables for error in table.errors), "")
        raise DataError(f"{dataset.name} needs usable test pairs of both classes.{cause}")
    return folds


def _select_relation(split: Split, relation: str) -> Split:
    def select_trials(trials: Trials) -> Trials:
        return trials[trials.relation == relation]

    calibration = None if split.calibration is None else select_trials(split.calibration)
    return Split(select_trials(split.train), select_trials(split.test), calibration)


def _subsample_trials(dataset: Dataset, trials: Trials, count: int, seed: int) -> Trials:
    """Keep `count` positives of each relation, and draw negatives for them."""
    kin = trials[trials.kin]
    rows = [
        np.random.default_rng(seed).permutation(np.flatnonzero(kin.relation == relation))[:count]
        for relation in np.unique(kin.relation)
    ]
    return dataset.add_negative_trials(kin[np.concatenate(rows)], seed)


def limit_trials(dataset: Dataset, limit: int, seed: int) -> None:
    """Keep a sample of `limit` test trials or probes, and bound the training trials likewise."""
    rng = np.random.default_rng(seed)
    priority = rng.permutation(len(dataset.photos))  # shared, so that the folds reuse photos

    def sample_rows(trials: Trials, count: int) -> Booleans:
        order = np.argsort(priority[trials.photos[:, 1]], kind="stable")
        positives, negatives = order[trials.kin[order]], order[~trials.kin[order]]
        share = min(max(1, round(count * len(positives) / max(1, len(trials)))), count - 1)
        rows: Integers = np.r_[positives[:share], negatives[: count - share]]
        return np.isin(np.arange(len(trials)), rows) | (len(trials) <= count)

    def sample_training(trials: Trials) -> Trials:
        return trials[sample_rows(trials, max(limit, MIN_TRAINING_LIMIT))]

    tests = [split.test for split in dataset.splits]
    is_kept = sample_rows(Trials.concatenate(tests), limit)
    masks = np.split(is_kept, np.cumsum([len(test) for test in tests])[:-1])
    dataset.splits = [
        Split(
            sample_training(split.train),
            split.test[mask],
            None if split.calibration is None else sample_training(split.calibration),
        )
        for split, mask in zip(dataset.splits, masks, strict=True)
    ]
    if task := dataset.retrieval:
        indices = rng.permutation(len(task.probes))[:limit].tolist()
        dataset.retrieval = replace(task, probes=[task.probes[index] for index in indices])
    dataset.protocol += f"; a sample of at most {limit:,}"
