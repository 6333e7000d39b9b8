"""Skin masks that are painted by hand."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from kinlens.core.arrays import Booleans
from kinlens.errors import DataError
from kinlens.io.images import SUFFIXES
from kinlens.io.page_paths import split_page_path
from kinlens.skin.sources import MASK_DIRECTORY_NAMES, MASK_MARKER

type Stroke = tuple[Sequence[tuple[float, float]], float, bool]  # points, diameter, is skin

MASK_SUFFIX = ".mask.png"
SUBPIXEL_BITS = 4


def find_mask_path(photo: Path) -> Path:
    """Return ``a.mask.png``, or ``a.jpg.mask.png`` if training could pair other files by stem."""
    if split_page_path(photo)[1] is not None:
        raise DataError(f"{photo} is one of several pages, and a mask needs a file of one page.")
    by_stem, by_name = photo.with_suffix(MASK_SUFFIX), photo.with_name(photo.name + MASK_SUFFIX)

    def is_conflicting(path: Path) -> bool:
        is_same_stem = MASK_MARKER.sub("", path.stem).casefold() == photo.stem.casefold()
        is_other_image = path.suffix.lower() in SUFFIXES and path not in (photo, by_stem)
        return (is_same_stem and is_other_image) or path.name.casefold() in MASK_DIRECTORY_NAMES

    try:
        is_ambiguous = os.path.lexists(by_name) or any(map(is_conflicting, photo.parent.iterdir()))
    except OSError as error:
        raise DataError(f"{photo.parent} cannot be listed: {error.strerror}.") from error
    return by_name if is_ambiguous else by_stem


def paint_strokes(mask: Booleans, strokes: Sequence[Stroke]) -> Booleans:
    """Return a copy of `mask` with the strokes of a round brush, in order."""
    levels, scale = mask.astype(np.uint8), 2**SUBPIXEL_BITS
    for points, diameter, is_skin in strokes:
        # OpenCV's coordinates are those of pixel centers.
        path = [(round((x - 0.5) * scale), round((y - 0.5) * scale)) for x, y in points]
        thickness = min(max(round(diameter), 1), 2**15 - 1)
        for start, end in pairwise(path[:1] + path):
            cv2.line(levels, start, end, (int(is_skin),), thickness, shift=SUBPIXEL_BITS)
    return levels.view(np.bool_)
