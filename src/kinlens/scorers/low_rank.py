"""Logistic bilinear scores under a trace norm, by accelerated proximal gradient steps."""

from collections.abc import Callable

import numpy as np

from kinlens.core.arrays import Booleans, Floats, sigmoid


def score_bilinear(left: Floats, matrices: Floats, right: Floats) -> Floats:
    """x' W c for (blocks, n, d) rows and one matrix a block: (blocks, n)."""
    scores: Floats = np.einsum("bnd,bnd->bn", left @ matrices, right)
    return scores


def threshold_singular_values(matrices: Floats, amount: Floats, symmetric: bool = False) -> Floats:
    """The proximal step of the trace norm: lower each singular value, down to 0."""
    u, values, vt = np.linalg.svd(matrices, full_matrices=False, hermitian=symmetric)
    result: Floats = (u * np.maximum(values - amount[:, None], 0)[:, None]) @ vt
    return result


def minimize_fista(start: Floats, step: Callable[[Floats], Floats], step_count: int) -> Floats:
    """FISTA (Beck and Teboulle 2009): apply `step` at extrapolated points."""
    current = extrapolated = start
    for index in range(step_count):
        previous, current = current, step(extrapolated)
        extrapolated = current + index / (index + 3) * (current - previous)
    return current


def compute_loss_gradient(left: Floats, right: Floats, scores: Floats, kin: Booleans) -> Floats:
    """Return the gradient in W of the summed logistic loss, with the scores centred."""
    errors = sigmoid(scores - scores.mean(1, keepdims=True)) - kin
    errors -= errors.mean(1, keepdims=True)
    gradient: Floats = (left * errors[..., None].astype(left.dtype)).mT @ right
    return gradient


def estimate_step_size(left: Floats, right: Floats) -> Floats:
    """Return each block's step size from the loss's curvature, by power iteration."""
    start = np.eye(left.shape[2], right.shape[2], dtype="f") + 0.01
    matrices = np.broadcast_to(start, (len(left), *start.shape))
    norm = np.ones(len(left))
    for _ in range(6):
        scores = score_bilinear(left, matrices, right)
        matrices = (left * (scores - scores.mean(1, keepdims=True))[..., None]).mT @ right
        norm = np.linalg.norm(matrices, axis=(1, 2)) + 1e-9
        matrices = matrices / norm[:, None, None]
    return (3 / norm).astype(np.float32)


def fit_identity_prior(left: Floats, right: Floats, kin: Booleans) -> Floats:
    """The multiple of the identity that fits best, by linear discriminant analysis."""
    eye = np.tile(np.eye(right.shape[2], dtype=np.float32), (left.shape[2] // right.shape[2], 1))
    scores = score_bilinear(left, eye[None], right)
    within = (scores[:, kin].var(1) + scores[:, ~kin].var(1)) / 2 + 1e-9
    scale = (scores[:, kin].mean(1) - scores[:, ~kin].mean(1)) / within
    prior: Floats = scale[:, None, None] * eye
    return prior


def fit_low_rank(
    left: Floats, right: Floats, kin: Booleans, penalty: float, identity: bool
) -> Floats:
    """Fit one matrix per block. `Bilinear` documents `penalty` and `identity`."""
    prior = fit_identity_prior(left, right, kin) * identity
    rate = estimate_step_size(left, right)

    def compute_gradient(matrices: Floats) -> Floats:
        return compute_loss_gradient(
            left, right, score_bilinear(left, prior + matrices, right), kin
        )

    def take_step(matrices: Floats) -> Floats:
        updated = matrices - rate[:, None, None] * compute_gradient(matrices)
        return threshold_singular_values(updated, rate * weight)

    weight = penalty * np.linalg.norm(compute_gradient(0 * prior), 2, axis=(1, 2))
    return prior + minimize_fista(0 * prior, take_step, 12)
