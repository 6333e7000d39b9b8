"""The trait teachers of the GPU route, and their weighted ensemble."""

import traceback
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kinlens.errors import ModelError
from kinlens.training import dino
from kinlens.training.augment import degrade_faces
from kinlens.training.devices import Forward, autocast, compile_on_gpu, embed_faces, get_batch_size
from kinlens.training.losses import compute_pair_loss
from kinlens.training.networks import LegacyEmbedder
from kinlens.training.projections import (
    Projection,
    extract_trait_features,
    fit_kinship_projection,
    load_projection,
)
from kinlens.training.schedule import backpropagate_loss, run_schedule
from kinlens.training.teacher_data import TeacherData
from kinlens.training.workspace import log_message

ALL_COLUMNS = slice(None)


@dataclass(frozen=True, slots=True, eq=False)
class TraitTeacher:
    name: str
    network: Forward
    columns: slice
    projection: Projection
    validation_traits: Tensor

    def embed_traits(self, faces: Tensor) -> Tensor:
        outputs = embed_faces(self.network, faces)[:, self.columns]
        return self.projection.project_embeddings(F.normalize(outputs))


def fit_teacher(data: TeacherData, name: str, network: Forward, *choices: slice) -> TraitTeacher:
    """Choose the output columns and the projection that validate best with the identity block."""
    training = embed_faces(network, data.faces[: data.family_count])
    validating, candidates = embed_faces(network, data.validation.faces), []
    shrinkages = (1,) if data.workspace.is_rehearsal else (0.4, 1.2, 4)
    for columns in choices or (ALL_COLUMNS,):
        x, y = F.normalize(training[:, columns]), F.normalize(validating[:, columns])
        projections = [fit_kinship_projection(x, data.pairs, s, 112) for s in shrinkages]
        if x.shape[1] <= 256:
            projections.insert(0, Projection(x.mean(0), torch.eye(x.shape[1], device=x.device)))
        candidates += [
            TraitTeacher(name, network, columns, p, p.project_embeddings(y)) for p in projections
        ]
    aucs = [data.evaluate_traits(candidate.validation_traits) for candidate in candidates]
    log_message(f"{name}: fused AUC {max(aucs)}, the best of {aucs}")
    return candidates[np.argmax(aucs)]


def train_on_identity(data: TeacherData, network: dino.DinoTeacher, seconds: float) -> None:
    """Train one head with a contrastive loss, and another to match the identity teacher."""
    labels, device = data.labels, data.workspace.device
    counts, order = torch.bincount(labels), labels.argsort()
    count, start = counts[labels], (counts.cumsum(0) - counts)[labels]
    probabilities, rank = count.float() ** -0.4 * (count > 1), order.argsort() - start
    augment, batch_size = compile_on_gpu(degrade_faces, device), get_batch_size(device)
    pair_count, optimizer = batch_size * 3 // 8, network.train().make_optimizer(1.2e-4, 2e-3)
    for step, progress in run_schedule([optimizer], seconds, warmup=0.06):
        first = probabilities.multinomial(pair_count, True)
        offset = 1 + (torch.rand(pair_count, device=device) * (count[first] - 1)).long()
        second = order[start[first] + (rank[first] + offset) % count[first]]
        shape = (batch_size - 2 * pair_count,)
        unlabelled = torch.randint(len(labels), len(data.faces), shape, device=device)
        rows = torch.cat([first, second, unlabelled])
        x = augment(data.faces[rows])
        with autocast(device):
            outputs = network(x).float()
        z = F.normalize(outputs[: 2 * pair_count, dino.IDENTITY_HEAD])
        pair_loss = compute_pair_loss(z @ z.T / 0.1)
        cosine = F.cosine_similarity(outputs[:, dino.DISTILLATION_HEAD], data.identity[rows]).mean()
        backpropagate_loss(pair_loss + 4 * (1 - cosine), network, 3)
        if step % 250 == 0:
            log_message(f"dino step {step} {progress:.0%} pair {pair_loss:.3f} cosine {cosine:.3f}")
    network.eval()


def fine_tune_on_kinship(
    data: TeacherData,
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    columns: slice,
    *,
    identity_scale: float,
    trait_scale: float,
) -> None:
    """Learn what the identity cosine leaves unexplained; keep the state that validates best."""
    device, step_count = data.workspace.device, 1 if data.workspace.is_rehearsal else 200
    peaks = [(group, group["lr"]) for group in optimizer.param_groups]
    augment, best_auc, best_state = compile_on_gpu(degrade_faces, device), 0.0, {}
    for step in range(1, step_count + 1):
        for group, peak in peaks:
            group["lr"] = peak * min(step / 10, 1.05 - step / step_count)
        rows = torch.tensor(data.pairs.sample_pairs(get_batch_size(device) // 2), device=device)
        x, identity = augment(data.faces[rows]), data.identity[rows]
        with autocast(device):
            outputs = network.train()(x)
        z = F.normalize(outputs.float()[:, columns])
        loss = compute_pair_loss(identity_scale * identity @ identity.T + trait_scale * z @ z.T)
        backpropagate_loss(loss, network, 3)
        optimizer.step()
        optimizer.zero_grad()
        if step % max(1, step_count // 5) == 0:
            traits = embed_faces(network.eval(), data.validation.faces)[:, columns]
            auc = data.evaluate_traits(F.normalize(traits))
            log_message(f"kinship step {step} loss {loss:.3f} fused AUC {auc}")
            if auc > best_auc:
                best_auc, best_state = auc, deepcopy(network.state_dict())
    network.load_state_dict(best_state)
    network.eval()


def fit_frozen_teachers(data: TeacherData) -> Iterator[TraitTeacher]:
    last, trait = (load_projection(data.workspace, name) for name in ("last", "trait"))

    def extract_features(pixels: Tensor) -> Tensor:
        last_map = last.project_map(data.network.forward_maps(pixels)[2])
        return extract_trait_features(last_map) - trait.offset

    yield fit_teacher(data, "feature map", extract_features)
    yield fit_teacher(data, "legacy", data.workspace.load_checkpoint(LegacyEmbedder(), "legacy"))


def train_dino_teachers(data: TeacherData, seconds: float) -> Iterator[TraitTeacher]:
    workspace = data.workspace
    path, depth = workspace.find_pack("vit.npz"), 1 if workspace.is_rehearsal else dino.DEPTH
    network = dino.DinoTeacher(dino.load_dino_weights(path), depth).to(workspace.device)
    tuned = deepcopy(network)  # before compiling: a copy would call the original's blocks
    if workspace.device.type == "cuda":
        for block in (*network.blocks, *tuned.blocks):
            block.compile(dynamic=False)
    train_on_identity(data, network, seconds)
    yield fit_teacher(
        data, "dino", network, dino.IDENTITY_HEAD, dino.DISTILLATION_HEAD, ALL_COLUMNS
    )
    tuned.load_state_dict(network.state_dict())
    optimizer, head = tuned.make_optimizer(2e-5, 1e-3), dino.KINSHIP_HEAD
    fine_tune_on_kinship(data, tuned, optimizer, head, identity_scale=10, trait_scale=7)
    yield fit_teacher(data, "dino kinship", tuned, head, dino.IDENTITY_HEAD, ALL_COLUMNS)


def train_mobile_teacher(data: TeacherData) -> Iterator[TraitTeacher]:
    network = deepcopy(data.network)
    # Batch normalization is folded into the weights, so their magnitudes differ by layer.
    groups = [
        {"params": [p], "lr": 1.5e-3 * max(p.detach().square().mean().sqrt().item(), 0.02)}
        for p in network.parameters()
    ]
    optimizer = torch.optim.Adam(groups, betas=(0.9, 0.98))
    fine_tune_on_kinship(data, network, optimizer, ALL_COLUMNS, identity_scale=4, trait_scale=9)
    yield fit_teacher(data, "mobile kinship", network)


def train_teachers(data: TeacherData, dino_seconds: float) -> Forward:
    """Return a function from uint8 faces to the weighted traits of the useful teachers."""
    teachers: list[TraitTeacher] = []
    for source in (
        fit_frozen_teachers(data),
        train_dino_teachers(data, dino_seconds),
        train_mobile_teacher(data),
    ):
        try:
            teachers.extend(source)
        except Exception:  # one failed teacher must not end a time-limited run
            if data.workspace.is_rehearsal:
                raise
            traceback.print_exc()
        torch.cuda.empty_cache()
    if not teachers:
        raise ModelError("Every trait teacher failed. The tracebacks above give the causes.")
    while True:
        blocks = (teacher.validation_traits for teacher in teachers)
        auc, weights = data.validation.fuse_scores(data.validation_identity, *blocks)
        log_message("fusion", [teacher.name for teacher in teachers], auc, weights)
        weights = weights[1:]
        if len(teachers) == 1 or weights.min() > 0.1 * weights.sum():
            break
        del teachers[weights.argmin()]
    scales = np.sqrt(np.abs(weights) / np.abs(weights).sum()).tolist()
    return lambda faces: torch.cat(
        [scale * t.embed_traits(faces) for scale, t in zip(scales, teachers, strict=True)], 1
    )
