"""Detected faces: as arrays inside the search, and as results outside it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kinlens.core.arrays import Floats, Photo
from kinlens.core.boxes import Box, compute_areas
from kinlens.core.results import Displayable, create_hidden_field


@dataclass(frozen=True, slots=True, eq=False)
class Detections:
    boxes: Floats = field(default_factory=lambda: np.empty((0, 4)))  # left, top, right, bottom
    landmarks: Floats = field(default_factory=lambda: np.empty((0, 5, 2)))
    scores: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def concatenate(cls, parts: Iterable[Detections]) -> Detections:
        columns = zip(*((p.boxes, p.landmarks, p.scores) for p in (cls(), *parts)), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, indexes: Any) -> Detections:
        return Detections(self.boxes[indexes], self.landmarks[indexes], self.scores[indexes])

    @property
    def areas(self) -> Floats:
        return compute_areas(self.boxes)

    @property
    def max_score(self) -> float:
        return float(self.scores.max(initial=0))


@dataclass(frozen=True, slots=True, kw_only=True)
class Face(Displayable):
    """A detected face. Coordinates are in pixels of the upright, full-size photo.

    Attributes
    ----------
    number : int
        From 1, left to right.
    box : (float, float, float, float)
        Left, top, right and bottom.
    points : tuple of (x, y)
        The subject's right and left eye, the nose, and the right and left mouth corner.
    score : float
        The detector's confidence, from 0 to 1.
    turn : int
        The clockwise rotation in degrees that made the photo upright.
    age : float or None
        The apparent age in years, where it was requested.
    age_range : (float, float) or None
        Its 80% interval.
    crop : (112, 112, 3) ndarray or None
        The aligned face in RGB, where it was requested. Not in JSON.
    """

    number: int
    box: Box
    points: tuple[tuple[float, ...], ...]
    score: float
    turn: int = 0
    age: float | None = None
    age_range: tuple[float, float] | None = None
    crop: Photo | None = create_hidden_field()

    @property
    def size(self) -> float:
        """The geometric mean of the box's width and height, in pixels."""
        left, top, right, bottom = self.box
        return math.sqrt((right - left) * (bottom - top))


@dataclass(frozen=True, slots=True, kw_only=True)
class PhotoFaces(Displayable):
    """The faces of one photo of a batch.

    Attributes
    ----------
    photo : str
        The photo's name.
    faces : tuple of Face
    error : str or None
        Why the photo cannot be used.
    vectors : tuple of ndarray
        From `describe`: a unit embedding for each face.
    preview : ndarray or None
        A downscaled copy for reports, at `preview_scale` times the photo's size.
    """

    photo: str
    faces: tuple[Face, ...] = ()
    error: str | None = None
    vectors: tuple[Floats, ...] = create_hidden_field(())
    preview: Photo | None = create_hidden_field()
    preview_scale: float = create_hidden_field(1.0)
