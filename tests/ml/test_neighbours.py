import numpy as np
import pytest

import kinlens
from kinlens.ml.neighbours import find_neighbours

VECTORS = np.random.default_rng(0).normal(size=(100, 8)).astype(np.float32)


@pytest.mark.parametrize("count", [1, np.int64(7), 99])
def test_nearest_matches_full_sort(count):
    products = VECTORS @ VECTORS.T
    np.fill_diagonal(products, -np.inf)
    indices, scores = kinlens.nearest(VECTORS, count)
    np.testing.assert_array_equal(indices, np.argsort(-products)[:, :count])
    np.testing.assert_allclose(scores, np.take_along_axis(products, indices, 1), atol=1e-5)


@pytest.mark.parametrize("count", [1, 7, 100])
def test_nearest_searches_a_gallery(count):
    products = VECTORS[:5] @ VECTORS.T
    indices, scores = kinlens.nearest(VECTORS[:5], VECTORS, count)
    np.testing.assert_array_equal(indices, np.argsort(-products)[:, :count])
    np.testing.assert_allclose(scores, np.take_along_axis(products, indices, 1), atol=1e-5)
    np.testing.assert_array_equal(kinlens.nearest(VECTORS[2], iter(VECTORS), count)[0], indices[2])


@pytest.mark.parametrize(("size", "expected"), [(1, 1), (3, 3), (100, 10)])
def test_default_count_is_limited_by_the_gallery(size, expected):
    assert kinlens.nearest(VECTORS, VECTORS[:size])[0].shape == (100, expected)


def test_nearest_rejects_vectors_of_another_length():
    with pytest.raises(kinlens.SettingError, match="8 values each, as gallery has, got 3"):
        kinlens.nearest(np.ones(3), VECTORS)


@pytest.mark.parametrize(("count", "received"), [(0, "0"), (100, "100"), (2.5, "2.5")])
def test_nearest_rejects_invalid_count(count, received):
    with pytest.raises(
        kinlens.SettingError, match=f"count must be between 1 and 99, got {received}"
    ):
        kinlens.nearest(VECTORS, count)


@pytest.mark.parametrize("vectors", [np.ones(5), np.full((5, 2), np.nan)])
def test_nearest_rejects_invalid_vectors(vectors):
    with pytest.raises(kinlens.SettingError, match=r"vectors must be finite and shaped \(n, d\)"):
        kinlens.nearest(vectors, 1)


def test_find_neighbours_excludes_self_only_within_one_array():
    points = np.array([[0.0], [1], [5]])
    assert find_neighbours(points, points, 1).ravel().tolist() == [1, 0, 1]
    assert find_neighbours(points.copy(), points, 1).ravel().tolist() == [0, 1, 2]
