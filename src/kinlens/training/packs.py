"""The pack format: WebP files concatenated in an `.npz`, small enough to send to a GPU machine."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from kinlens.core.arrays import Photo, Strings
from kinlens.core.parallel import map_parallel
from kinlens.datasets.fairface import parse_age_range
from kinlens.detection.geometry import SIDE
from kinlens.io.files import atomic_write
from kinlens.io.images import read_photo
from kinlens.training.workspace import Workspace

SHEET_COLUMNS = 32  # a face pack stores square sheets of aligned faces
CANVAS_SIDE, MAX_FACES = 832, 200  # per photo of the photo pack


class PhotoKind(IntEnum):
    TRUE_BOXES = 0
    UNLABELLED = 1
    NO_PERSON = 2


def get_row_limit(workspace: Workspace, name: str) -> int | None:
    """Return how many images of a pack to use: in a rehearsal, enough of FIW to form pairs."""
    if not workspace.is_rehearsal:
        return None
    return 200 if name in ("fiw_val", "fiw_train") else 24


def tile_images(images: NDArray[np.uint8], column_count: int) -> Photo:
    """Arrange `column_count` squared square images in a grid."""
    side = images.shape[1]
    grid = images.reshape(column_count, column_count, side, side, 3).swapaxes(1, 2)
    return grid.reshape(column_count * side, -1, 3)


def encode_webp(photo: Photo, quality: int) -> bytes:
    Image.fromarray(photo).save(file := io.BytesIO(), "WEBP", quality=quality, method=2)
    return file.getvalue()


def write_pack(path: Path, files: Sequence[bytes], **arrays: Any) -> None:
    webp, ends = np.frombuffer(b"".join(files), np.uint8), np.cumsum(list(map(len, files)))
    with atomic_write(path) as file:
        np.savez(file, webp=webp, ends=ends, **arrays)


def decode_images(pack: Mapping[str, Any], rows: slice) -> Iterator[Photo]:
    files = np.split(pack["webp"], pack["ends"][:-1])[rows]
    return map_parallel(lambda file: read_photo(file.tobytes()), files)


def load_faces(workspace: Workspace, name: str) -> Tensor:
    """Return the aligned faces of a pack as (n, 112, 112, 3) uint8, on the device."""
    limit, faces = get_row_limit(workspace, name), []
    with np.load(workspace.find_pack(f"{name}.npz")) as pack:
        sheets = decode_images(pack, slice(1 if limit else None))
        for sheet, count in zip(sheets, pack["counts"], strict=False):
            grid = torch.tensor(sheet, device=workspace.device)
            grid = grid.view(SHEET_COLUMNS, SIDE, SHEET_COLUMNS, SIDE, 3).transpose(1, 2)
            faces.append(grid.flatten(0, 1)[:count][:limit])
    return torch.cat(faces)


def load_labels(workspace: Workspace, name: str, key: str = "identity") -> Strings:
    """Return each face's label, or for `key="name"` its file name (FIW only)."""
    with np.load(workspace.find_pack(f"{name}.npz")) as pack:
        return np.asarray(pack[key][: get_row_limit(workspace, name)], np.str_)


def parse_attributes(label: str) -> tuple[int, int, int]:
    """Return (min age, max age, is male) for a FairFace or UTKFace label, and -1s for others."""
    match = re.fullmatch(r"\?([^|]+)\|(Male|Female|0|1)\|.*", label)
    if not match:
        return -1, -1, -1
    return *parse_age_range(match[1]), match[2] in ("Male", "0")


def load_attributes(workspace: Workspace, names: Sequence[str]) -> Tensor:
    rows = [parse_attributes(label) for name in names for label in load_labels(workspace, name)]
    return torch.tensor(rows, device=workspace.device).float()
