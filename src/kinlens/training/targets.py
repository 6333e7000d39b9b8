"""The GPU route's training set: real and synthetic faces, with the teachers' targets."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from kinlens.training.augment import synthesize_faces
from kinlens.training.devices import Forward, get_batch_size
from kinlens.training.networks import IDENTITY_DIM, TRAIT_DIM
from kinlens.training.projections import compute_top_axes
from kinlens.training.teacher_data import TeacherData
from kinlens.training.validation import Validation

NEIGHBOR_COUNT = 200


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class TrainingSet:
    """Each count is that of a prefix of `faces`: FIW's, then the real, then those with traits."""

    faces: Tensor
    targets: Tensor
    attributes: Tensor  # of the real faces
    family_count: int
    real_count: int
    trait_count: int
    validation: Validation
    validation_targets: Tensor


def find_pose_neighbors(faces: Tensor, count: int) -> Tensor:
    """Return, for each face, the indexes of the `count` faces with the most similar edges."""
    batches = faces.split(4096)
    small = torch.cat([F.avg_pool2d(batch.float().mean(3)[:, None, 24:], 4) for batch in batches])
    edges = F.normalize((small - F.avg_pool2d(small, 5, 1, 2, count_include_pad=False)).flatten(1))
    return torch.cat(
        [(part @ edges.T).topk(count + 1).indices[:, 1:] for part in edges.split(4096)]
    )


def build_training_set(
    data: TeacherData, embed_traits: Forward, synthetic_count: int
) -> TrainingSet:
    real, traits = data.faces, embed_traits(data.faces)
    sample = torch.cat([traits[: data.family_count].repeat(3, 1), traits[::3]])
    axes = compute_top_axes(sample.T @ sample, TRAIT_DIM)
    axes = F.pad(axes, (0, TRAIT_DIM - axes.shape[1]))
    faces = real.new_empty(len(real) + synthetic_count, *real.shape[1:])
    targets = faces.new_zeros(len(faces), IDENTITY_DIM + TRAIT_DIM, dtype=torch.float16)
    faces[: len(real)], targets[: len(real)] = real, torch.cat([data.identity, traits @ axes], 1)
    # The trait teachers are slow, so they label only a quarter of the synthetic faces.
    trait_count = len(real) + synthetic_count // 4
    neighbors = find_pose_neighbors(real, NEIGHBOR_COUNT)
    probabilities = torch.ones(len(real), device=real.device)
    probabilities[: data.family_count] = 2
    chunk_size = 8 * get_batch_size(real.device)
    for start in range(len(real), len(faces), chunk_size):
        rows = slice(start, min(start + chunk_size, len(faces)))
        first = probabilities.multinomial(rows.stop - start, True)
        second = neighbors[first, torch.randint_like(first, NEIGHBOR_COUNT)]
        faces[rows] = synthesize_faces(real[first], real[second])
        targets[rows, :IDENTITY_DIM] = data.embed_identity(faces[rows])
        if start < trait_count:
            targets[rows, IDENTITY_DIM:] = embed_traits(faces[rows]) @ axes
    validation_traits = embed_traits(data.validation.faces) @ axes
    return TrainingSet(
        faces=faces,
        targets=targets,
        attributes=data.attributes,
        family_count=data.family_count,
        real_count=len(real),
        trait_count=trait_count,
        validation=data.validation,
        validation_targets=torch.cat([data.validation_identity, validation_traits], 1),
    )
