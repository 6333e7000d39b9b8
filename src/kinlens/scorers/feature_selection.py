"""Greedy forward selection of features for nearest neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinlens.core.arrays import Booleans, Floats, Integers, Vectors


@dataclass(frozen=True, slots=True)
class Selection:
    alone: list[float]  # each feature's cross-validated accuracy by itself
    order: list[int]
    accuracies: list[float]  # after each step


def _predict_kin(distances: Floats, kin_count: int, neighbours: int) -> Booleans:
    """Return whether kin, the first rows, are the majority of each column's neighbours.

    They are if the m-th nearest kin is nearer than the (k + 1 - m)-th nearest negative. Minima over
    groups of rows bound both cheaply, and only the ambiguous columns are partitioned in full.
    """
    classes = distances[:kin_count], distances[kin_count:]
    ranks = neighbours // 2, (neighbours - 1) // 2

    def select_kth_smallest(rows: Floats, rank: int) -> Floats:
        return np.asarray(np.partition(rows, rank, axis=0)[rank])

    def compute_upper_bound(rows: Floats, rank: int) -> Floats:
        depth = max(1, len(rows) // (8 * rank + 8))
        groups = rows[: len(rows) // depth * depth].reshape(depth, -1, rows.shape[1])
        return select_kth_smallest(groups.min(0), rank)

    radius = np.minimum(*map(compute_upper_bound, classes, ranks, strict=True))
    counts = [(rows <= radius).view(np.uint8).sum(0, np.int32) for rows in classes]
    is_kin, is_other = counts[0] > ranks[0], counts[1] > ranks[1]
    ambiguous = np.flatnonzero(is_kin & is_other)
    columns = (rows[:, ambiguous] for rows in classes)
    is_kin[ambiguous] = np.less(*map(select_kth_smallest, columns, ranks, strict=True))
    return np.asarray(is_kin, bool)


class _FoldDistances:
    """The squared distances from training to test rows, summed over the selected features."""

    def __init__(
        self, features: list[Vectors], kin: Booleans, train: Integers, test: Integers
    ) -> None:
        train = train[np.argsort(~kin[train], kind="stable")]
        self.kin_count, self.labels = int(kin[train].sum()), kin[test]
        # With a row of ones, one product gives the squared distance less the test row's norm.
        self.gallery = [np.c_[-2 * f[train], np.square(f[train]).sum(1)] for f in features]
        self.queries = [np.vstack([f[test].T, np.ones(len(test), "f")]) for f in features]
        self.selected, self.candidate = np.zeros((2, len(train), len(test)), np.float32)

    def add_feature(self, feature: int) -> None:
        self.selected += self.gallery[feature] @ self.queries[feature]

    def compute_accuracy(self, feature: int, neighbours: int) -> float:
        np.matmul(self.gallery[feature], self.queries[feature], out=self.candidate)
        self.candidate += self.selected
        return float(
            np.mean(_predict_kin(self.candidate, self.kin_count, neighbours) == self.labels)
        )


def select_greedily(
    features: Sequence[Vectors],
    kin: Booleans,
    folds: Sequence[tuple[Integers, Integers]],
    *,
    neighbours: int = 11,
    steps: int | None = None,
    least: float = 0.0,
) -> Selection:
    """Select features by greedy forward search for a k-nearest-neighbour classifier.

    Squared distances are additive over features, so each candidate costs one matrix sum.

    Parameters
    ----------
    features : sequence of (n, d_i) ndarray
        One block of columns per feature.
    kin : (n,) ndarray of bool
        The labels.
    folds : sequence of (ndarray, ndarray)
        Training and test indices of each fold.
    neighbours : int
        The k of the classifier.
    steps : int, optional
        The maximum number of features to select; by default all.
    least : float
        Only the best feature and those whose individual accuracy exceeds this are candidates.

    Returns
    -------
    Selection
        ``order`` holds the selected indices, ``accuracies`` the cross-validated accuracy after each
        step, and ``alone`` that of each feature by itself.
    """
    columns = [np.asarray(feature - feature.mean(0), np.float32) for feature in features]
    states = [_FoldDistances(columns, kin, train, test) for train, test in folds]

    def cross_validate(feature: int) -> float:
        return float(np.mean([state.compute_accuracy(feature, neighbours) for state in states]))

    alone = [cross_validate(feature) for feature in range(len(features))]
    pool = {f: score for f, score in enumerate(alone) if score > least or score == max(alone)}
    order, accuracies = [], []
    while pool:
        order.append(best := max(pool, key=pool.__getitem__))
        accuracies.append(pool.pop(best))
        if len(order) == steps:
            break
        for state in states:
            state.add_feature(best)
        pool = {feature: cross_validate(feature) for feature in pool}
    return Selection(alone, order, accuracies)
