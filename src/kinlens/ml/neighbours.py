"""Exact nearest-neighbour search."""

import math
from collections.abc import Iterator
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from kinlens.core.arrays import Floats, Integers, Vectors
from kinlens.errors import SettingError

DEFAULT_COUNT = 10
MAX_BLOCK_CELLS = 8_000_000


def nearest(
    vectors: ArrayLike, gallery: ArrayLike | None = None, count: int | None = None
) -> tuple[Integers, Floats]:
    """Find each vector's nearest neighbours by dot product, exactly and in bounded memory.

    Parameters
    ----------
    vectors : (n, d) array_like
        Finite values. For unit vectors, the dot product is the cosine similarity. With a
        `gallery`, one vector of shape (d,) gives results of shape (count,).
    gallery : (m, d) array_like or Gallery, optional
        The vectors to search. By default, the other rows of `vectors`. An integer in this
        position is `count`.
    count : int, optional
        The number of neighbours. By default 10, or all if there are fewer.

    Returns
    -------
    indices : (n, count) ndarray of int
        Row indices, most similar first.
    scores : (n, count) ndarray of float32
        The corresponding dot products.

    Raises
    ------
    SettingError
        If an array is not a finite matrix, or `count` is not an integer in range.
    """
    if count is None and np.isscalar(gallery):
        gallery, count = None, cast(int, gallery)
    queries = convert_vectors("vectors", vectors, (2,) if gallery is None else (1, 2))
    rows = queries if gallery is None else convert_vectors("gallery", gallery, (2,))
    if (length := queries.shape[-1]) != rows.shape[1]:
        message = f"vectors must have {rows.shape[1]} values each, as gallery has, got {length}."
        raise SettingError(message, "vectors")
    max_count = len(rows) - (gallery is None)
    count = min(DEFAULT_COUNT, max_count) if count is None else count
    if not isinstance(count, int | np.integer) or not 1 <= count <= max_count:
        received = str(count) if np.isscalar(count) else type(count).__name__
        raise SettingError(f"count must be between 1 and {max_count}, got {received}.", "count")
    indices, scores = find_top_products(
        np.atleast_2d(queries), rows, count, exclude_self=gallery is None
    )
    return (indices[0], scores[0]) if queries.ndim == 1 else (indices, scores)


def convert_vectors(name: str, value: object, dimensions: tuple[int, ...]) -> Vectors:
    """Return the argument `name` as finite float32 values, with one of the `dimensions`."""
    expected = f"{name} must be finite and shaped {'(d,)' if dimensions == (1,) else '(n, d)'}"
    try:
        array = np.asarray(list(value) if isinstance(value, Iterator) else value, np.float32)
    except (TypeError, ValueError) as error:
        raise SettingError(f"{expected}, got {type(value).__name__}.", name) from error
    if array.ndim not in dimensions or not np.isfinite(array).all():
        raise SettingError(f"{expected}, got shape {array.shape}.", name)
    return array


def find_top_products(
    queries: Vectors, rows: Vectors, count: int, *, exclude_self: bool = False
) -> tuple[Integers, Floats]:
    """Return each query's `count` largest dot products with `rows`: their indices and values."""
    # Columns are interleaved into groups. The top `count` lie in the groups with the highest
    # maxima, and a maximum costs far less than a partition.
    depth = max(1, round(math.sqrt(len(rows) / count)))
    groups = max(count + 1, math.ceil(len(rows) / depth))
    batch_size = max(128, MAX_BLOCK_CELLS // len(rows))
    buffer = np.full((min(batch_size, len(queries)), depth * groups), -np.inf, np.float32)
    indices, scores = np.empty((len(queries), count), int), np.empty((len(queries), count), "f")
    for start in range(0, len(queries), batch_size):
        batch = slice(start, start + batch_size)
        block = buffer[: len(queries[batch])]
        np.matmul(queries[batch], rows.T, out=block[:, : len(rows)])
        if exclude_self:
            np.fill_diagonal(block[:, start:], -np.inf)
        top_groups = block.reshape(-1, depth, groups).max(1).argpartition(-count)[:, -count:]
        columns = (top_groups[:, None] + groups * np.arange(depth)[:, None]).reshape(len(block), -1)
        values = np.take_along_axis(block, columns, 1)
        top = np.argsort(values)[:, : -count - 1 : -1]
        indices[batch], scores[batch] = (np.take_along_axis(a, top, 1) for a in (columns, values))
    return indices, scores


def find_neighbours(queries: Vectors, gallery: Vectors, count: int) -> Integers:
    """Return each query's Euclidean neighbours, unordered. No row is its own neighbour."""
    # A query's own squared norm is omitted: it does not change the order.
    distances = queries @ (-2 * gallery).T
    distances += np.einsum("nd,nd->n", gallery, gallery)
    if queries is gallery:
        np.fill_diagonal(distances, np.inf)
    return np.argpartition(distances, count - 1, axis=1)[:, :count]
