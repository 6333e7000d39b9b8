"""The `label` and `traits` stages: the CPU route's targets, computed once and stored."""

from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.lib.format import open_memmap
from numpy.typing import NDArray
from torch import Tensor

from kinlens.core.parallel import map_parallel
from kinlens.detection.geometry import SIDE
from kinlens.io.files import atomic_write
from kinlens.training.devices import get_fast_dtype, to_device, to_pixels
from kinlens.training.espdl import EspdlNetwork
from kinlens.training.networks import IDENTITY_DIM, TRAIT_DIM
from kinlens.training.packs import load_faces, load_labels
from kinlens.training.pairs import TrainingPairs
from kinlens.training.projections import (
    PROJECTIONS_FILE,
    extract_trait_features,
    fit_kinship_projection,
    load_projection,
)
from kinlens.training.workspace import Workspace, log_message, require_file

PACK_NAMES = ("fiw_val", "fiw_train", "cfp", "celeba", "utk", "fairface")
MAP_SCALE = 24  # int8 steps per unit of a feature map
BATCH_SIZE = 8
LAYOUTS = {
    "faces": ("u1", (SIDE, SIDE, 3)),
    "middle": ("i1", (14, 14, 64)),
    "last": ("i1", (7, 7, 128)),
    "identity": ("f4", (IDENTITY_DIM,)),
}


class TeacherLabels(NamedTuple):
    """One row for each face of `PACK_NAMES`, in order."""

    faces: NDArray[np.uint8]
    middle: NDArray[np.int8]
    last: NDArray[np.int8]
    identity: NDArray[np.float32]


def get_pack_rows(workspace: Workspace) -> dict[str, slice]:
    ends = np.cumsum([len(load_labels(workspace, name)) for name in PACK_NAMES]).tolist()
    return dict(zip(PACK_NAMES, starmap(slice, pairwise([0, *ends])), strict=True))


def dequantize_map(values: NDArray[np.int8], device: torch.device) -> Tensor:
    return torch.tensor(values, device=device) / MAP_SCALE


def load_teacher_labels(workspace: Workspace) -> TeacherLabels:
    paths = (require_file(workspace.work_directory / f"{name}.npy", "label") for name in LAYOUTS)
    return TeacherLabels(*(np.load(path, "r") for path in paths))


def label_faces(workspace: Workspace) -> None:
    """Store each face, the teacher's identity embedding, and its two reduced feature maps."""
    device, pack_rows = workspace.device, get_pack_rows(workspace)
    teacher = to_device(EspdlNetwork(workspace.find_pack("mbf.espdl")), device)
    teacher.to(get_fast_dtype(device))
    projections = {
        name: load_projection(workspace, name) for name in ("identity", "middle", "last")
    }
    count = pack_rows[PACK_NAMES[-1]].stop
    # Renamed at the end, so that an interrupted run leaves no rows of zeros to train on.
    paths = {name: workspace.work_directory / f"{name}.part" for name in LAYOUTS}
    arrays = {
        name: open_memmap(paths[name], "w+", dtype, (count, *shape))
        for name, (dtype, shape) in LAYOUTS.items()
    }

    @torch.inference_mode()
    def label_batch(start: int) -> None:
        rows = slice(start, start + BATCH_SIZE)
        pixels = to_pixels(torch.tensor(arrays["faces"][rows], device=device))
        embeddings, *maps = teacher.forward_maps(pixels)
        identity = projections["identity"].project_embeddings(F.normalize(embeddings.float()))
        arrays["identity"][rows] = identity.cpu().numpy()
        for name, values in zip(("middle", "last"), maps, strict=True):
            values = (projections[name].project_map(values) * MAP_SCALE).round().clamp(-127, 127)
            arrays[name][rows] = values.cpu().numpy()

    for name, rows in pack_rows.items():
        arrays["faces"][rows] = load_faces(workspace, name).cpu().numpy()
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)  # the batches run in parallel instead
    try:
        list(map_parallel(label_batch, range(0, count, BATCH_SIZE)))
    finally:
        torch.set_num_threads(thread_count)
    for name, path in paths.items():
        arrays.pop(name).flush()
        path.replace(path.with_suffix(".npy"))
    log_message(f"labelled {count} faces")


def fit_traits(workspace: Workspace) -> None:
    """Fit the trait projection on FIW's training families. The student must then be retrained."""
    last = load_teacher_labels(workspace).last[get_pack_rows(workspace)["fiw_train"]]
    features = extract_trait_features(dequantize_map(last, workspace.device))
    pairs = TrainingPairs(workspace)
    weights = np.bincount(pairs.indexes.ravel(), pairs.weights.repeat(2) / 2, len(features))
    mean = features.new_tensor(weights) @ features
    matrix = fit_kinship_projection(F.normalize(features - mean), pairs, 1, TRAIT_DIM).matrix
    with np.load(workspace.find_checkpoint(PROJECTIONS_FILE)) as stored:
        arrays: dict[str, Any] = dict(stored)
    arrays["trait_offset"] = mean.half().cpu().numpy()
    arrays["trait_matrix"] = matrix.flip(1).half().cpu().numpy()
    with atomic_write(workspace.work_directory / PROJECTIONS_FILE) as file:
        np.savez_compressed(file, **arrays)
