import numpy as np

from kinlens.ml.splits import assign_group_folds


def test_folds_are_balanced_seeded_and_group_disjoint():
    groups = np.repeat(np.arange(10) * 7, 3)
    folds = assign_group_folds(groups, 5, seed=0)
    assert not np.ptp(folds.reshape(10, 3), axis=1).any()
    assert np.bincount(folds).tolist() == [6] * 5
    assert folds.tolist() == assign_group_folds(groups, 5, seed=0).tolist()
    assert folds.tolist() != assign_group_folds(groups, 5, seed=1).tolist()
