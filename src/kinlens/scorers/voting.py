"""Selection of the discriminative patches of a face (Qin, Tan and Chen 2015)."""

import numpy as np

from kinlens.core.arrays import Booleans, Floats, Tuples, sigmoid
from kinlens.scorers.low_rank import minimize_fista


def compute_patch_votes(
    pairs: Tuples, kin: Booleans, patches: int, *, grouped: bool, sparsity: float = 0.15
) -> Floats:
    """Fit a sparse logistic model to |parent - child|, and let its weights vote for their patches.

    In spatial voting single dimensions compete freely. With `grouped`, a group lasso keeps or
    drops whole patches. `sparsity` is a fraction of the penalty at which no weight would remain.
    """
    rows = np.abs(pairs[:, 1] - pairs[:, 0])
    rows -= rows.mean(0)
    rows /= rows.std(0) + 1e-6
    direction = np.ones(rows.shape[1], np.float32)
    for _ in range(5):
        direction = rows @ (direction / (np.linalg.norm(direction) + 1e-9)) @ rows
    rate = 3 / (float(np.linalg.norm(direction)) + 1e-9)

    def compute_gradient(weights: Floats) -> Floats:
        gradient: Floats = (sigmoid(rows @ weights) - kin).astype(np.float32) @ rows
        return gradient

    def compute_norms(weights: Floats) -> Floats:
        by_patch = np.linalg.norm(weights.reshape(patches, -1), axis=1)
        return np.repeat(by_patch, len(weights) // patches) if grouped else np.abs(weights)

    def take_step(weights: Floats) -> Floats:
        updated = weights - rate * compute_gradient(weights)
        thresholded: Floats = updated * np.maximum(
            1 - rate * penalty / (compute_norms(updated) + 1e-12), 0
        )
        return thresholded

    penalty = sparsity * float(compute_norms(compute_gradient(0 * direction)).max())
    return np.abs(minimize_fista(0 * direction, take_step, 40)).reshape(patches, -1).sum(1)
