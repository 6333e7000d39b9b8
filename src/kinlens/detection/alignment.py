"""Alignment of a face to the template, and its quality."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kinlens.core.arrays import Floats, Photo, Points
from kinlens.detection.geometry import (
    SIDE,
    TEMPLATE,
    crop_box,
    estimate_similarity_transform,
    transform_points,
    warp_image,
)
from kinlens.inference.embedder import Embedder
from kinlens.inference.registry import get_threshold

# The norms between which the quality rises from 0 to 1. They keep validation pairs calibrated
# when their faces are downscaled or blurred.
QUALITY_NORMS = get_threshold("zero_quality_norm"), get_threshold("full_quality_norm")


@dataclass(frozen=True, eq=False)
class AlignedFace:
    """A face on the ArcFace template: the input of every `Describer`.

    Attributes
    ----------
    pixels : (112, 112, 3) ndarray
        RGB, uint8.
    points : (5, 2) ndarray
        The eyes, the nose and the mouth corners, in these pixels.
    marks : dict of str to (2,) ndarray
        The points of a landmark file, in these pixels.
    hair : (3,) ndarray or None
        The median colour of the marked hair rectangle, which often lies outside the crop.
    embedder : Embedder
        The network behind `embedding` and `quality`. It runs once, on first use.
    """

    pixels: Photo
    points: Points
    marks: dict[str, Points] = field(default_factory=dict)
    hair: Floats | None = None
    embedder: Embedder = Embedder()

    @property
    def inner(self) -> Photo:
        """The pixels from the brows to the chin, as the classic data sets frame a face."""
        return self.pixels[24:108, 14:98]

    @property
    def embedding(self) -> Floats:
        """The embedder's 515 values."""
        return self._embedder_output[0]

    @property
    def quality(self) -> float:
        """The fraction of a log ratio that this face supports: 0 for a rotated or false one."""
        return float(np.interp(self._embedder_output[1], QUALITY_NORMS, (0, 1)))

    @cached_property
    def _embedder_output(self) -> tuple[Floats, float]:
        return self.embedder(self.pixels)


def align_face(
    photo: Photo, points: Points, embedder: Embedder, marks: dict[str, Points] | None = None
) -> AlignedFace:
    transform, marks, hair = estimate_similarity_transform(points, TEMPLATE), marks or {}, None
    if "hair_a" in marks and "hair_b" in marks:
        corners = np.sort([marks["hair_a"], marks["hair_b"]], axis=0).ravel()
        hair = np.median(crop_box(photo, corners).reshape(-1, 3), axis=0)
    marks = {name: transform_points(point, transform) for name, point in marks.items()}
    pixels = warp_image(photo, transform, SIDE)
    return AlignedFace(pixels, transform_points(points, transform), marks, hair, embedder)
