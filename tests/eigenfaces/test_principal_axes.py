import numpy as np
import pytest
from scipy.linalg import circulant

from kinlens.ml import pca

SIZE = 128


@pytest.fixture(autouse=True)
def _use_lanczos_for_small_matrices(monkeypatch):
    monkeypatch.setattr(pca, "MIN_LANCZOS_SIZE", SIZE)


def create_rows(spectrum):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(2 * SIZE, SIZE))
    return {
        "flat": noise,
        "decaying": noise / np.arange(1, SIZE + 1),
        "tiny": noise * 1e-9,
        "rank 3": noise[:, :3] @ rng.normal(size=(3, SIZE)),
        "equal pairs": circulant(np.exp(-np.arange(SIZE) / 5)),
        "equal blocks": np.kron(np.eye(8), noise[:32, :16] / np.arange(1, 17)),
        "identity": np.eye(SIZE),
    }[spectrum]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "spectrum", ["flat", "decaying", "tiny", "rank 3", "equal pairs", "equal blocks", "identity"]
)
def test_lanczos_axes_match_singular_value_decomposition(spectrum, dtype):
    rows = create_rows(spectrum).astype(dtype)
    axes, variances = pca.compute_principal_axes(rows, 12)
    expected = np.linalg.svd(rows, compute_uv=False)[: 3 if spectrum == "rank 3" else 12]
    assert np.sqrt(variances * (len(rows) - 1)) / expected == pytest.approx(1, rel=1e-4)
    assert np.linalg.norm(rows @ axes.T, axis=0) / expected == pytest.approx(1, rel=1e-4)
    assert axes @ axes.T == pytest.approx(np.eye(len(axes)), abs=1e-4)
    assert np.array_equal(axes, pca.compute_principal_axes(rows, 12)[0])


def test_every_copy_of_a_repeated_eigenvalue_is_found():
    block = np.random.default_rng(0).normal(size=(20, 16))
    variances = pca.compute_principal_axes(np.kron(np.eye(48), block), 40)[1]
    assert variances == pytest.approx(variances[0])


def test_unconverged_lanczos_iteration_is_replaced_by_lapack(monkeypatch):
    expected = pca.compute_principal_axes(rows := create_rows("flat"), 12)[0]
    monkeypatch.setattr(pca, "MAX_LANCZOS_RESTARTS", 1)
    assert pca.compute_principal_axes(rows, 12)[0] == pytest.approx(expected, abs=1e-8)
