import numpy as np
import pytest
from sklearn.base import clone
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier

import kinlens
from kinlens.ml.metrics import Roc
from kinlens.scorers.low_rank import threshold_singular_values
from kinlens.scorers.voting import compute_patch_votes

SCORERS = {
    "head": kinlens.KinshipHead(),
    "cosine": kinlens.Cosine(),
    "eigenfaces": kinlens.FaceSpaceDistance(),
    "fang": kinlens.FeatureNeighbours(lengths={f"feature {n}": 6 for n in range(4)}),
    "sbm": kinlens.Bilinear(patches=4),
    "sbm from zero": kinlens.Bilinear(patches=4, identity=False),
    "abm": kinlens.Bilinear(kind="abm", patches=4, blocks=True),
    "rsbm": kinlens.Bilinear(kind="rsbm", patches=4, blocks=True, selection="voting", keep=3),
    "relative": kinlens.Relative(kinlens.KinshipHead()),
    "mtl": kinlens.MultiTask(),
    "mmtl": kinlens.Fusion((kinlens.MultiTask(), kinlens.MultiTask()), (12, 12)),
    "nrml": kinlens.Nrml(directions=12),
    "mnrml": kinlens.Nrml(lengths=(12, 12), directions=10, q=5.0),
}


def make_trios(count, seed):
    """Children inherit the first 12 of 24 values."""
    faces = np.random.default_rng(seed).normal(size=(count, 3, 24)).astype("f")
    kin = np.arange(count) % 2
    faces[kin == 1, 0, :12] = 0.4 * faces[kin == 1, 0, :12] + 0.65 * faces[kin == 1, 1:, :12].sum(1)
    return faces, kin


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("name", SCORERS)
def test_scorer_learns_is_symmetric_and_round_trips(name, size, tmp_path):
    (X, y), (X_test, y_test) = make_trios(400, 0), make_trios(300, 1)
    scorer = clone(SCORERS[name])
    with pytest.raises(kinlens.ModelError, match="not fitted"):
        scorer.decision_function(X)
    scorer.fit(X[:, :size], y, relation=np.repeat(["fs", "md"], 200))
    assert scorer.score(X_test[:, :size], y_test) > 0.65
    assert Roc.from_scores(scorer.decision_function(X_test), y_test > 0).auc > 0.78
    assert scorer.decision_function(X_test[:, :2]) == pytest.approx(
        scorer.decision_function(X_test[:, [1, 0]]), abs=1e-3
    )
    scorer.save(tmp_path / "scorer")
    assert kinlens.Scorer.load(tmp_path / "scorer").decision_function(X_test) == pytest.approx(
        scorer.decision_function(X_test), abs=1e-4
    )


def test_grid_search_selects_best_params():
    search = GridSearchCV(kinlens.KinshipHead(), {"directions": [1, 12]}, cv=3).fit(
        *make_trios(300, 0)
    )
    assert search.best_params_ == {"directions": 12}


def test_invalid_shape_error_names_expected_shape():
    with pytest.raises(kinlens.SettingError, match=r"\(n, 2 or 3, d\), got \(4, 5\)"):
        kinlens.Cosine().fit(np.ones((4, 5)), [0, 1, 0, 1])


@pytest.mark.parametrize("grouped", [False, True])
def test_voting_selects_inherited_patches(grouped):
    X, y = make_trios(600, 0)
    assert set(np.argsort(compute_patch_votes(X[:, :2], y > 0, 4, grouped=grouped))[2:]) == {0, 1}


def test_trace_norm_step_lowers_singular_values():
    assert threshold_singular_values(np.diag([3.0, 0.5])[None], np.ones(1))[0] == pytest.approx(
        np.diag([2, 0])
    )


@pytest.mark.slow
@pytest.mark.parametrize("neighbours", [4, 11])
def test_greedy_selection_equals_scikit_learn(neighbours):
    rng = np.random.default_rng(0)
    kin, fold = rng.random(200) > 0.5, np.arange(200) % 5
    X = rng.normal(size=(200, 8)) + kin[:, None] * np.linspace(0, 0.9, 8)
    split = PredefinedSplit(fold)
    reference = SequentialFeatureSelector(
        KNeighborsClassifier(neighbours), n_features_to_select=4, cv=split
    ).fit(X, kin)
    selection = kinlens.select_greedily(
        np.hsplit(X, 8), kin, list(split.split()), neighbours=neighbours, steps=4
    )
    assert sorted(selection.order) == reference.get_support(indices=True).tolist()


def test_clone_keeps_fitted_inner_scorer_of_relative():
    inner = kinlens.KinshipHead().fit(*make_trios(200, 0))
    cloned = clone(kinlens.Relative(inner)).fit(*make_trios(200, 1))
    np.testing.assert_array_equal(cloned.scorer_.axes_, inner.axes_)
    assert not clone(cloned).get_fitted_state()


def test_grid_search_does_not_mutate_inner_scorer_of_relative():
    relative = kinlens.Relative(kinlens.KinshipHead())
    search = GridSearchCV(relative, {"scorer__directions": [1, 12]}, cv=2).fit(*make_trios(200, 0))
    assert search.best_params_ == {"scorer__directions": 12}
    assert relative.scorer.directions == 64


def test_clone_keeps_fitted_subgroups_of_bundled_scorer():
    scorer = kinlens.method_named("learned").scorer
    cloned = clone(scorer)
    assert not cloned.get_fitted_state()
    np.testing.assert_array_equal(cloned.subgroups.means_, scorer.subgroups.means_)


def make_single_parent_trios(count, seed):
    """Each related child inherits from one random parent only."""
    rng = np.random.default_rng(seed)
    faces, kin = rng.normal(size=(count, 3, 24)).astype("f"), np.arange(count) % 2
    parents = faces[np.arange(count), rng.integers(1, 3, count)]
    faces[kin == 1, 0] = (0.8 * faces[:, 0] + 0.6 * parents)[kin == 1]
    return faces, kin


def test_rsbm_outperforms_sbm_if_child_inherits_from_one_parent():
    training, (X_test, y_test) = make_single_parent_trios(600, 0), make_single_parent_trios(2000, 1)
    accuracies = {
        kind: kinlens.Bilinear(kind=kind).fit(*training).score(X_test, y_test)
        for kind in ("sbm", "rsbm")
    }
    assert accuracies["rsbm"] > accuracies["sbm"] + 0.03
