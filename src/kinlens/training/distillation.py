"""The `distill` stage: `CompactEmbedder` regresses the stored teacher labels, on a CPU."""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

from kinlens.core.arrays import Integers
from kinlens.errors import DataError
from kinlens.training.augment import degrade_faces
from kinlens.training.devices import autocast, embed_faces, to_device, to_pixels
from kinlens.training.losses import ATTRIBUTE_WEIGHT, compute_attribute_loss
from kinlens.training.networks import ATTRIBUTE_DIM, CompactEmbedder, split_blocks
from kinlens.training.packs import load_attributes
from kinlens.training.projections import extract_trait_features, load_projection
from kinlens.training.schedule import backpropagate_loss, make_optimizers, run_schedule
from kinlens.training.teacher_labels import (
    PACK_NAMES,
    TeacherLabels,
    dequantize_map,
    get_pack_rows,
    load_teacher_labels,
)
from kinlens.training.validation import Validation
from kinlens.training.workspace import Workspace, log_message

BATCH_SIZE, CLEAN_FRACTION, LEARNING_RATE = 96, 0.625, 2e-3


def load_student(workspace: Workspace) -> CompactEmbedder:
    """Resume from the checkpoint, or without one start from the trunk of `LegacyEmbedder`."""
    network = CompactEmbedder()
    try:
        return workspace.load_checkpoint(network, "compact")
    except DataError:
        legacy = load_file(workspace.find_checkpoint("legacy.safetensors"))
        state = {key.replace("pool.0.", "neck.0."): value for key, value in legacy.items()}
        network.load_state_dict(state, strict=False)
        return to_device(network, workspace.device)


def sample_batches(rows: Integers, batch_size: int) -> Iterator[Integers]:
    rng = np.random.default_rng()
    while True:
        order = rng.permutation(rows)
        for end in range(batch_size, len(rows) + 1, batch_size):
            yield order[end - batch_size : end]


def train_student(
    network: CompactEmbedder,
    labels: TeacherLabels,
    targets: Tensor,
    attributes: Tensor,
    batches: Iterator[Integers],
    seconds: float,
) -> Iterator[tuple[int, str]]:
    """Train for `seconds`, and yield each step's number and a line for the log."""
    device, optimizers = targets.device, make_optimizers(network.train(), LEARNING_RATE, 0.03)
    for step, progress in run_schedule(optimizers, seconds):
        rows = next(batches)
        faces, expected = torch.tensor(labels.faces[rows], device=device), targets[rows]
        # The teacher's feature maps are valid only for the faces that stay unchanged.
        x, clean_count = to_pixels(faces), int(CLEAN_FRACTION * len(rows))
        x[clean_count:] = degrade_faces(faces[clean_count:])
        # The last image is upside down or sideways, and its target is zero.
        x[-1], expected[-1] = x[-1].flip(1) if step % 2 else x[-1].mT.clone(), 0
        with autocast(device):
            outputs, *hints = (part.float() for part in network(x))
        errors = split_blocks((outputs[:, :-ATTRIBUTE_DIM] - expected).square())
        identity, trait = (error.sum(1).mean() for error in errors)
        maps = (dequantize_map(m[rows[:clean_count]], device) for m in (labels.middle, labels.last))
        hint = sum(
            F.mse_loss(a[:clean_count], to_pixels(b)) for a, b in zip(hints, maps, strict=True)
        )
        attribute = compute_attribute_loss(outputs[:-1], attributes[rows[:-1]])
        loss = identity + trait + 0.25 * (1 - 0.8 * progress) * hint + ATTRIBUTE_WEIGHT * attribute
        backpropagate_loss(loss, network, 2)
        losses = f"identity {identity:.3f} trait {trait:.3f} hint {hint:.3f}"
        yield step, f"{progress:.0%} {losses} attributes {attribute:.3f}"


def distill_embedder(workspace: Workspace, seconds: float) -> None:
    labels, pack_rows = load_teacher_labels(workspace), get_pack_rows(workspace)
    projection, validation = load_projection(workspace, "trait"), Validation(workspace)
    maps = (dequantize_map(part, workspace.device) for part in np.array_split(labels.last, 100))
    traits = torch.cat([projection.project_embeddings(extract_trait_features(m)) for m in maps])
    targets = torch.cat([traits.new_tensor(labels.identity), traits], 1)
    validation_targets, family = targets[pack_rows["fiw_val"]], pack_rows["fiw_train"]
    log_message(
        "teacher: kinship AUC", validation.fuse_scores(*split_blocks(validation_targets))[0]
    )
    # Every face after the validation pack, and half of the families' faces a second time.
    rows = np.r_[family.start : len(targets), family.start : family.stop : 2]
    batches = sample_batches(rows, 16 if workspace.is_rehearsal else BATCH_SIZE)
    network, attributes = load_student(workspace), load_attributes(workspace, PACK_NAMES)
    for step, status in train_student(network, labels, targets, attributes, batches, seconds):
        if step % 200 == 0:
            log_message(f"step {step} {status}")
            workspace.save_checkpoint(network, "compact")
    workspace.save_checkpoint(network.eval(), "compact")
    outputs = embed_faces(network, validation.faces, dtype=torch.float32)
    log_message(validation.format_report(outputs, validation_targets))
