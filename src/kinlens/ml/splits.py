"""Cross-validation folds that keep each group, such as a family, on one side."""

import numpy as np

from kinlens.core.arrays import Integers


def assign_group_folds(groups: Integers, fold_count: int, seed: int) -> Integers:
    """Return each row's fold index. The rows of one group share a fold."""
    labels, group_index = np.unique(groups, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(labels)) % fold_count)[group_index]
