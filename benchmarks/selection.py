"""Fang's greedy selection beside scikit-learn's, with the same neighbours and folds."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier

import kinlens
from benchmarks.timing import Row, measure_min_seconds

FEATURE_COUNT, STEP_COUNT = 26, 8


def run_benchmarks(data_directory: Path) -> Iterator[Row]:
    yield from map(measure_selection, (300, 1066, 2000))  # the pairs of Cornell, KinFaceW-I and II


def measure_selection(pair_count: int) -> Row:
    kin, split = np.arange(pair_count) % 2 == 0, PredefinedSplit(np.arange(pair_count) % 5)
    X = np.random.default_rng(pair_count).normal(size=(pair_count, FEATURE_COUNT))
    X += kin[:, None] * np.linspace(0, 0.6, FEATURE_COUNT)
    reference = SequentialFeatureSelector(
        KNeighborsClassifier(11), n_features_to_select=STEP_COUNT, cv=split
    )

    def select_features() -> list[int]:
        columns = np.hsplit(X, FEATURE_COUNT)
        return kinlens.select_greedily(columns, kin, list(split.split()), steps=STEP_COUNT).order

    times = measure_min_seconds(select_features, lambda: reference.fit(X, kin), rounds=2)
    is_equal = sorted(select_features()) == reference.get_support(indices=True).tolist()
    work = f"{STEP_COUNT} of {FEATURE_COUNT} features, {pair_count:,} pairs"
    note = "the same features" if is_equal else "other features"
    return Row(work, times[0], "SequentialFeatureSelector", times[1], note=note)
