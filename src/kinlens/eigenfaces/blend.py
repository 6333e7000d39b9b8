"""Laplacian pyramid blending (Burt and Adelson 1983)."""

from typing import Any

import cv2
import numpy as np

from kinlens.core.arrays import Photo
from kinlens.detection.geometry import resize_image
from kinlens.eigenfaces.basis import convert_to_pixels
from kinlens.errors import SettingError

type Square = tuple[int, int, int]  # left, top and side


def crop_square(photo: Photo, square: Square, name: str) -> Photo:
    (left, top, side), (height, width) = square, photo.shape[:2]
    if side < 1 or not (0 <= left <= width - side and 0 <= top <= height - side):
        raise SettingError(f"The square {square} must lie in {name}, which is {width}x{height}.")
    return photo[top : top + side, left : left + side]


def blend_images(target: Photo, source: Photo, levels: int | None) -> Photo:
    """Blend the central disc of `source` onto the square `target`."""
    side, max_levels = len(target), len(target).bit_length()
    if not 1 <= (levels := max(1, max_levels - 2) if levels is None else levels) <= max_levels:
        raise SettingError(f"levels must be between 1 and {max_levels}, got {levels}.", "levels")
    radii = np.hypot(*(np.indices((side, side)) - (side - 1) / 2))[..., None] / (side / 2)
    # A pyramid is linear, so masking the difference is equivalent to blending the two images.
    difference = resize_image(source, side, side).astype(np.float32) - target
    masked = _mask_pyramid(difference, np.repeat(radii < 0.7, 3, 2).astype(np.float32), levels)
    # The coarse levels extend beyond the mask; the taper prevents a seam at the square's edge.
    return convert_to_pixels(target + masked * np.clip((1 - radii) / 0.3, 0, 1))


def _mask_pyramid(image: Any, mask: Any, levels: int) -> Any:
    if levels == 1:
        return image * mask
    coarse, size = cv2.pyrDown(image), image.shape[1::-1]
    masked = _mask_pyramid(coarse, cv2.pyrDown(mask), levels - 1)
    return (image - cv2.pyrUp(coarse, dstsize=size)) * mask + cv2.pyrUp(masked, dstsize=size)
