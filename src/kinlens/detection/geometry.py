"""Affine transforms, resizing and cropping of points and images."""

from collections.abc import Sequence

import cv2
import numpy as np

from kinlens.core.arrays import Floats, Photo, Points, Transform

SIDE = 112
# The eyes, the nose and the mouth's corners in an aligned face (Deng et al. 2019).
TEMPLATE = 0.5 + np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
MIRRORED_ORDER = [1, 0, 2, 4, 3]


def estimate_similarity_transform(source: Points, target: Points) -> Transform:
    """Fit rotation, scale and translation by least squares, without reflection."""
    a, b = source @ [1, 1j], target @ [1, 1j]
    centred = a - a.sum() / len(a)
    factor = np.vdot(centred, b) / max(np.vdot(centred, centred).real, 1e-9) or 1
    translation = (b - factor * a).sum() / len(a)
    return np.array(
        [
            [factor.real, -factor.imag, translation.real],
            [factor.imag, factor.real, translation.imag],
        ]
    )


def transform_points(points: Points, transform: Transform) -> Points:
    result: Points = points @ transform[:, :2].T + transform[:, 2]
    return result


def invert_transform(transform: Transform) -> Transform:
    return np.asarray(cv2.invertAffineTransform(transform.astype(float)), float)


def get_scale(transform: Transform) -> float:
    return float(np.hypot(*transform[:, 0]))


def resize_image[T: np.generic](
    pixels: np.typing.NDArray[T], width: int, height: int
) -> np.typing.NDArray[T]:
    """Resize without aliasing. Halving is OpenCV's fast case; INTER_AREA is far slower."""
    result: np.typing.NDArray[np.generic] = pixels
    while result.shape[1] >= 2 * width and result.shape[0] >= 2 * height:
        result = cv2.resize(result, (result.shape[1] // 2, result.shape[0] // 2))  # type: ignore[arg-type]
    if result.shape[:2] != (height, width):
        result = cv2.resize(result, (width, height))  # type: ignore[arg-type]
    return np.asarray(result, pixels.dtype)


def resize_long_side(photo: Photo, long_side: float) -> Photo:
    scale = long_side / max(photo.shape[:2])
    return resize_image(photo, *(max(1, round(side * scale)) for side in photo.shape[1::-1]))


def warp_image(photo: Photo, transform: Transform, side: int) -> Photo:
    """Warp `photo` into a square of `side` pixels, replicating its border."""
    corners = transform_points(
        np.array([[0.0, 0], [0, side], [side, 0], [side, side]]), invert_transform(transform)
    )
    size = np.array(photo.shape[1::-1])
    low = np.clip(corners.min(0) - 2, 0, size - 1).astype(int)
    high = np.clip(corners.max(0) + 3, low + 1, size).astype(int)
    region, step = photo[low[1] : high[1], low[0] : high[0]], np.ones(2)
    if (scale := get_scale(transform)) < 0.7:  # warpAffine alone would alias
        reduced_size = np.ceil((high - low) * scale * 1.2).astype(int)
        region, step = resize_image(region, *reduced_size), (high - low) / reduced_size
    # OpenCV puts (0, 0) at the first pixel's centre.
    region_transform = np.column_stack(
        [transform[:, :2] * step, transform_points(low + step / 2, transform) - 0.5]
    )
    result = cv2.warpAffine(region, region_transform, (side, side), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(result, np.uint8)


def crop_box(photo: Photo, box: Floats) -> Photo:
    """Crop `box`, clipped to the photo and at least one pixel in size."""
    left, top = np.clip(box[:2].round(), 0, np.subtract(photo.shape[1::-1], 1)).astype(int)
    right, bottom = np.maximum(box[2:].round().astype(int), [left + 1, top + 1])
    return photo[top:bottom, left:right]


def crop_thumbnail(photo: Photo, box: Sequence[float], side: int, margin: float = 1.1) -> Photo:
    """Crop a square thumbnail centred on `box`."""
    low, high = np.reshape(box, (2, 2))
    scale = side / max(margin * (high - low).max(), 1)
    return warp_image(
        photo, np.column_stack([scale * np.eye(2), side / 2 - scale * (low + high) / 2]), side
    )
