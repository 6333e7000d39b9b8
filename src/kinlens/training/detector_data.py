"""The detector's training photos, with model-labelled points."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kinlens.core.arrays import Floats, Integers, Photo
from kinlens.core.parallel import map_parallel
from kinlens.detection.geometry import SIDE
from kinlens.training.labeller import LABEL_DIM, Labeller
from kinlens.training.packs import (
    CANVAS_SIDE,
    MAX_FACES,
    PhotoKind,
    decode_images,
    get_row_limit,
    load_faces,
    tile_images,
)
from kinlens.training.workspace import Workspace

type Canvas = Tensor | list[Photo]  # on a GPU, one tensor of padded photos

PHOTO_WEIGHTS = {PhotoKind.TRUE_BOXES: 2, PhotoKind.UNLABELLED: 0.7, PhotoKind.NO_PERSON: 0.4}
TOTAL_MOSAIC_WEIGHT = 0.7 * 2400
MOSAIC_COLUMNS, MOSAIC_MARGIN = 5, 24


class Sample(NamedTuple):
    photo: Photo
    labels: Floats  # (n, 14)
    weight: float  # the relative probability of drawing it


@dataclass(frozen=True, slots=True, eq=False)
class PhotoSet:
    canvas: Canvas
    labels: Tensor  # (n, MAX_FACES, 14), padded with zeros
    sizes: Tensor  # (n, 2), width then height
    weights: Tensor


def stack_samples(samples: Sequence[Sample], device: torch.device) -> PhotoSet:
    labels = np.zeros((len(samples), MAX_FACES, LABEL_DIM), np.float32)
    for row, sample in zip(labels, samples, strict=True):
        row[: len(sample.labels)] = sample.labels[:MAX_FACES]
    canvas: Canvas = [sample.photo for sample in samples]
    if device.type == "cuda":  # the padded tensor takes 18 GB, so a CPU keeps the list
        shape = (len(samples), CANVAS_SIDE, CANVAS_SIDE, 3)
        canvas = torch.zeros(shape, dtype=torch.uint8, device=device)
        for index, (photo, _, _) in enumerate(samples):
            canvas[index, : photo.shape[0], : photo.shape[1]] = torch.tensor(photo)
    sizes, weights = [s.photo.shape[1::-1] for s in samples], [s.weight for s in samples]
    tensors = (torch.tensor(values, device=device).float() for values in (labels, sizes, weights))
    return PhotoSet(canvas, *tensors)


def make_mosaic(labeller: Labeller, faces: NDArray[np.uint8], seed: int, weight: float) -> Sample:
    """Tile close crops, so that faces which fill their photo, and of every age, are seen."""
    rng, count = np.random.default_rng(seed), MOSAIC_COLUMNS**2
    chosen = faces[rng.integers(len(faces), size=count)]
    trims = rng.integers(0, 22, (count, 2, 2)) // [[1, 3], [1, 1]]  # the chin is trimmed less

    def tile_faces(trims: Integers, mode: Literal["edge", "constant"]) -> Photo:
        tiles = [
            np.pad(
                face[rows[0] : SIDE - rows[1], columns[0] : SIDE - columns[1]],
                [MOSAIC_MARGIN + rows, MOSAIC_MARGIN + columns, (0, 0)],
                mode,
            )
            for face, (rows, columns) in zip(chosen, trims, strict=True)
        ]
        return tile_images(np.array(tiles), MOSAIC_COLUMNS)

    labels = labeller.label_faces(tile_faces(0 * trims, "edge"))
    photo = tile_faces(trims, "edge" if seed % 3 else "constant")
    return Sample(photo, labels, weight * (len(labels) == count))  # a missed face would mislead


def load_photos(workspace: Workspace) -> PhotoSet:
    labeller = Labeller(workspace.find_pack("yunet_n_dynamic.onnx"))
    with np.load(workspace.find_pack("photos.npz")) as pack:
        photos = list(decode_images(pack, slice(get_row_limit(workspace, "photos"))))
        boxes, kinds = np.split(pack["boxes"], pack["box_ends"][:-1]), pack["kind"]
    faces = np.concatenate(
        [
            load_faces(workspace, name)[::3].cpu().numpy().copy()
            for name in ("fiw_train", "utk", "fairface")
        ]
    )
    mosaic_count = (
        4 if workspace.is_rehearsal else 2400 if workspace.device.type == "cuda" else 1000
    )

    def label_photo(index: int) -> Sample:
        photo, kind = photos[index], PhotoKind(kinds[index])
        if kind == PhotoKind.NO_PERSON:
            return Sample(photo, np.zeros((0, LABEL_DIM)), PHOTO_WEIGHTS[kind])
        true_boxes = boxes[index] if kind == PhotoKind.TRUE_BOXES else None
        return Sample(photo, labeller.label_faces(photo, true_boxes), PHOTO_WEIGHTS[kind])

    def label_mosaic(seed: int) -> Sample:
        return make_mosaic(labeller, faces, seed, TOTAL_MOSAIC_WEIGHT / mosaic_count)

    outcomes = [
        *map_parallel(label_photo, range(len(photos))),
        *map_parallel(label_mosaic, range(mosaic_count)),
    ]
    samples = [sample for sample in outcomes if sample.weight]
    return stack_samples(samples, workspace.device)
