"""Linear maps from the teachers' outputs to the spaces of the student's targets."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from kinlens.training.pairs import TrainingPairs
from kinlens.training.workspace import Workspace

PROJECTIONS_FILE = "projections.npz"  # fixed, so that a resumed run sees the same targets


class Projection(NamedTuple):
    offset: Tensor
    matrix: Tensor

    def project_embeddings(self, embeddings: Tensor) -> Tensor:
        return F.normalize((embeddings.float() - self.offset) @ self.matrix)

    def project_map(self, feature_map: Tensor) -> Tensor:
        """Reduce the channels of a feature map. Its stored offset applies after the matrix."""
        return feature_map.float() @ self.matrix + self.offset


def load_projection(workspace: Workspace, name: str) -> Projection:
    with np.load(workspace.find_checkpoint(PROJECTIONS_FILE)) as stored:
        arrays = (stored[f"{name}_{field}"] for field in Projection._fields)
        return Projection(*(torch.tensor(a, device=workspace.device).float() for a in arrays))


def compute_top_axes(covariance: Tensor, count: int) -> Tensor:
    axes: Tensor = torch.linalg.eigh(covariance)[1]
    return axes[:, -count:].flip(1)


def extract_trait_features(last_map: Tensor) -> Tensor:
    """Return the face's part of an (n, 7, 7, channels) map, summed with its mirror image.

    The identity teacher's final layer discards most heritable traits; this map still holds them.
    """
    return (last_map + last_map.flip(2))[:, 1:, 1:4].flatten(1)


def fit_kinship_projection(
    embeddings: Tensor, pairs: TrainingPairs, shrinkage: float, dimension: int
) -> Projection:
    """Fit the directions in which relatives agree, each scaled by its correlation."""
    weights = torch.tensor(pairs.weights, device=embeddings.device)
    a, b = (embeddings.double()[indexes] for indexes in pairs.indexes.T)
    mean = weights @ (a + b) / 2
    a, b = a - mean, b - mean
    total, shared = ((a.T * weights) @ a + (b.T * weights) @ b) / 2, (a.T * weights) @ b
    total += shrinkage * total.diag().mean() * torch.eye(len(total), device=total.device)
    whitening = torch.linalg.inv(torch.linalg.cholesky(total)).T
    correlations, axes = torch.linalg.eigh(whitening.T @ (shared + shared.T) @ whitening / 2)
    matrix = whitening @ axes * correlations.clamp(min=0)
    return Projection(mean.float(), matrix[:, -dimension:].float())
