"""Principal components, from whichever of the two product matrices is smaller."""

from functools import partial
from typing import Literal

import numpy as np

from kinlens.core.arrays import Floats, Vectors

type Route = Literal["auto", "direct", "gram"]

MIN_LANCZOS_SIZE, MAX_LANCZOS_RESTARTS = 700, 30  # a smaller matrix is faster by LAPACK


def _run_lanczos(matrix: Floats, count: int) -> tuple[Floats, Floats] | None:
    """Return the leading eigenpairs without the cubic tridiagonalization, or None on failure."""
    from scipy.linalg import get_blas_funcs
    from scipy.sparse.linalg import ArpackError, LinearOperator, aslinearoperator, eigsh

    if not 0 < (trace := float(matrix.trace())) < np.inf:
        return None
    # Scaling by the trace keeps ARPACK's absolute tolerance independent of the units.
    multiply = partial(get_blas_funcs("symv", (matrix,)), 1 / trace, matrix.T)
    operator = LinearOperator(matrix.shape, multiply, dtype=matrix.dtype)
    solve = partial(eigsh, which="LA", maxiter=MAX_LANCZOS_RESTARTS)
    try:
        values, vectors = solve(operator, count, rng=0)
        # One start vector can miss copies of a repeated eigenvalue, so search the remainder.
        remainder = operator - aslinearoperator(vectors * values) @ aslinearoperator(vectors.T)
        (next_value,), _ = solve(remainder, 1, tol=1e-3, rng=1)
    except ArpackError:
        return None
    return (values * trace, vectors) if next_value < values[0] else None


def _compute_leading_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """Return at least `count` leading eigenvalues, in ascending order, and their eigenvectors."""
    from scipy.linalg import eigh

    size = len(matrix)
    if size >= max(MIN_LANCZOS_SIZE, 10 * count) and (eigenpairs := _run_lanczos(matrix, count)):
        return eigenpairs
    if count < size / 5:
        values, vectors = eigh(matrix, subset_by_index=(size - count, size - 1), check_finite=False)
    else:
        values, vectors = np.linalg.eigh(matrix)
    return values, vectors


def compute_principal_axes(
    centred: Vectors, count: int, route: Route = "auto"
) -> tuple[Floats, Floats]:
    """Return the leading axes as rows, and their variances. Zero-variance axes are omitted."""
    use_gram = route == "gram" or (route == "auto" and len(centred) < centred.shape[1])
    product = centred @ centred.T if use_gram else centred.T @ centred
    values, vectors = _compute_leading_eigenpairs(product, count)
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    is_nonzero = values > values[0] * np.finfo(centred.dtype).eps * 10
    values, axes = values[is_nonzero], np.ascontiguousarray(vectors[:, is_nonzero].T)
    if use_gram:
        axes = axes @ centred / np.sqrt(values)[:, None]
    # An axis and its negative are the same axis; fix the sign, so that both routes agree.
    axes *= np.sign(np.take_along_axis(axes, np.abs(axes).argmax(1)[:, None], 1))
    return axes, values / max(1, len(centred) - 1)
