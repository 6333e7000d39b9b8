import numpy as np
import pytest

from kinlens.ml.bootstrap import (
    bootstrap_differences,
    bootstrap_family_intervals,
    linearize_metrics,
)
from kinlens.ml.metrics import Roc, compute_cllr, compute_min_cllr


def test_roc_and_cllr_match_worked_examples():
    kin = np.array([True, True, False, False])
    roc = Roc.from_scores(np.array([3.0, 1, 1, 0]), kin)
    assert (roc.auc, roc.equal_error_rate, roc.f1.max()) == (0.875, 0.25, 0.8)
    assert compute_cllr(np.zeros(4), kin) == 1
    assert compute_cllr(np.log10([3, 3, 1 / 3, 1 / 3]), kin) == pytest.approx(np.log2(4 / 3))


def test_intervals_widen_when_the_pairs_share_families():
    ratios, kin = (
        np.repeat(np.random.default_rng(0).normal(0.3, 1, 20), 50),
        np.arange(1000) % 50 > 5,
    )
    by_pair, by_family = (
        np.ptp(bootstrap_family_intervals(ratios, ratios, kin, np.arange(1000) // n, 0)["accuracy"])
        for n in (1, 50)
    )
    assert by_family > 3 * by_pair


def test_min_cllr_matches_isotonic_calibration_and_theory():
    kin = np.arange(20_000) % 4 == 0
    log_lr = np.random.default_rng(0).normal(np.where(kin, 1, -1), 2**0.5)  # calibrated
    min_cllr = compute_min_cllr(Roc.from_scores(np.exp(log_lr), kin))
    assert 0 < compute_cllr(log_lr / np.log(10), kin) - min_cllr < 0.005
    scores, labels = np.array([3.0, 1, 1, 0]), np.array([True, True, False, False])
    assert compute_min_cllr(Roc.from_scores(scores, labels)) == pytest.approx(0.5)
    assert compute_min_cllr(Roc.from_scores(-scores, labels)) == pytest.approx(1)


def test_true_accept_rate_never_exceeds_the_false_accept_rate():
    scores = np.r_[np.arange(100), 89, 89.5, 98.5, 200]
    roc = Roc.from_scores(scores, np.arange(104) >= 100)
    assert [roc.get_true_accept_rate(rate) for rate in (0.1, 0.01, 0.001)] == [0.75, 0.5, None]


def compute_rejection_rates(run_count, family_count, gain=0.0):
    """Simulate two methods whose errors are correlated within the families of both sides."""
    rng, p_values = np.random.default_rng(0), []
    for run in range(run_count):
        parent = np.arange(family_count).repeat(2 * rng.integers(2, 12, family_count))
        kin = np.arange(len(parent)) % 2 == 0
        child = np.where(kin, parent, (parent + rng.integers(1, family_count, len(kin))))
        families = np.column_stack([parent, child % family_count])
        shared = np.where(kin, 0.7, -0.7) + rng.normal(0, 0.5, len(kin))
        methods = []
        for offset in (gain, 0):
            effects = rng.normal(0, 0.4, (family_count, 2))  # by class
            scores = shared + effects[families, kin[:, None].astype(int)].sum(1)
            scores += offset * kin + rng.normal(0, 0.4, len(kin))
            methods.append(linearize_metrics(scores, scores / 2, kin))
        differences = bootstrap_differences(*methods, families, run)
        p_values.append([difference.p_value for difference in differences.values()])
    return np.mean(np.array(p_values) < 0.05, axis=0)


@pytest.mark.slow
def test_paired_test_rejects_a_true_null_at_its_nominal_rate():
    assert compute_rejection_rates(500, 80) == pytest.approx([0.05] * 3, abs=0.02)


def test_paired_test_detects_a_better_method():
    assert compute_rejection_rates(5, 80, gain=1.5).min() == 1
