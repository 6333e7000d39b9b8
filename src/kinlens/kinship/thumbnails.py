"""Whether two photos are one, apart from resizing, resaving or a change of levels."""

import cv2
import numpy as np

from kinlens.core.arrays import Floats, Photo
from kinlens.detection.geometry import resize_image

THUMBNAIL_SIDE, INTERMEDIATE_SIDE = 32, 256
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114])
MAX_MEAN_SQUARED_ERROR = 0.4  # a correlation of 0.8
MAX_RESIDUAL = 0.6  # standard deviations, in any one cell
TONE_CURVE_DEGREE = 3


def compute_thumbnail(pixels: Photo) -> Floats:
    """Return grey, standardized cell means. `resize_image` alone varies with the photo's size."""
    intermediate = resize_image(pixels, INTERMEDIATE_SIDE, INTERMEDIATE_SIDE)
    cells = cv2.resize(intermediate, (THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    grey: Floats = np.asarray(cells, float) @ LUMA_WEIGHTS
    return ((grey - grey.mean()) / (grey.std() + 1)).astype(np.float16)


def is_same_thumbnail(first: Floats, second: Floats) -> bool:
    """Return whether a tone curve maps one onto the other. Clipping allows only one direction."""
    a, b = first.ravel().astype(float), second.ravel().astype(float)
    if np.square(a - b).mean() > MAX_MEAN_SQUARED_ERROR:
        return False
    return min(_compute_max_residual(a, b), _compute_max_residual(b, a)) <= MAX_RESIDUAL


def _compute_max_residual(source: Floats, target: Floats) -> float:
    powers = np.vander(source, TONE_CURVE_DEGREE + 1)
    return float(np.abs(powers @ np.linalg.lstsq(powers, target)[0] - target).max())
