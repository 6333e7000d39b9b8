"""Areas and overlaps of boxes, whose rows begin with left, top, right and bottom."""

from typing import Any

import numpy as np

from kinlens.core.arrays import Floats
from kinlens.errors import SettingError

type Box = tuple[float, float, float, float]  # left, top, right, bottom

MAX_COORDINATE = 1e7


def check_box(parameter: str, value: Any) -> Box:
    """Return a caller's box as four floats."""
    message = (
        f"{parameter} must be (left, top, right, bottom) in pixels, with left < right and "
        f"top < bottom, got {value!r}."
    )
    try:
        edges = np.asarray(value, float).reshape(4)
    except (TypeError, ValueError) as error:
        raise SettingError(message, parameter) from error
    left, top, right, bottom = edges.tolist()
    if not (np.abs(edges).max() < MAX_COORDINATE and left < right and top < bottom):
        raise SettingError(message, parameter)
    return left, top, right, bottom


def compute_areas(boxes: Floats) -> Floats:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def compute_intersections(first: Floats, second: Floats) -> Floats:
    """Return the pairwise intersection areas, of shape (len(first), len(second))."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    high = np.minimum(first[:, None, 2:4], second[:, 2:4])
    intersections: Floats = np.maximum(high - low, 0).prod(-1)
    return intersections


def compute_iou(first: Floats, second: Floats) -> Floats:
    """Return the pairwise intersection over union."""
    intersections = compute_intersections(first, second)
    return intersections / np.maximum(
        compute_areas(first)[:, None] + compute_areas(second) - intersections, 1e-9
    )
