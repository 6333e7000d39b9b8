"""Multiscale sliding-window search for the best regions that do not overlap."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from kinlens.core.arrays import Floats, Photo
from kinlens.detection.geometry import resize_image, resize_long_side
from kinlens.eigenfaces.basis import Eigenfaces
from kinlens.eigenfaces.discriminant import WINDOW_SIDE, compute_feature_planes
from kinlens.eigenfaces.faceset import Shape, resize_to_shape
from kinlens.eigenfaces.model import EigenModel
from kinlens.eigenfaces.results import Region
from kinlens.eigenfaces.windows import compute_published_costs, compute_window_sums
from kinlens.errors import LimitError, SettingError
from kinlens.skin.colour import load_published_model

type ScaleRange = tuple[float, float, float]  # minimum, maximum and step

MAX_SCALES, MAX_WINDOWS = 1000, 200_000_000
SCALE_RATIO = 1.12  # between consecutive default scales
MIN_FACE_FRACTION = 1 / 32  # of the photo's long side
SKIN_WEIGHT, SKIN_FLOOR, SKIN_THRESHOLD = 8.0, 0.05, -1.0


def list_scales(photo: Photo, shape: Shape, scale_range: ScaleRange | None) -> list[float]:
    """Return the factors that resize `photo` so that a face in it has `shape`."""
    fit_scale = max(shape[0] / photo.shape[0], shape[1] / photo.shape[1])
    if scale_range is None:
        min_face_side = max(WINDOW_SIDE, MIN_FACE_FRACTION * max(photo.shape[:2]))
        ratio = max(fit_scale, math.sqrt(shape[0] * shape[1]) / min_face_side) / fit_scale
        return [fit_scale * SCALE_RATIO**k for k in range(1 + int(math.log(ratio, SCALE_RATIO)))]
    start, stop, step = scale_range
    if not (0 < start <= stop < math.inf and 0 < step < math.inf):
        raise SettingError(f"scales must be a positive (min, max, step), got {scale_range}.")
    if (stop - start) / step >= MAX_SCALES:
        raise LimitError(f"scales={scale_range} gives over {MAX_SCALES:,} values. Raise the step.")
    scales = [start + k * step for k in range(1 + int((stop - start) / step + 1e-6))]
    if scales[-1] < fit_scale:
        raise SettingError(f"At scales below {fit_scale:.3g}, the photo is smaller than the model.")
    return [scale for scale in scales if scale >= fit_scale]


@dataclass(frozen=True, slots=True, eq=False)
class PyramidLevel:
    scale: float
    costs: Floats  # per window, indexed by its top left corner; lowest is best
    window: Shape


def _build_pyramid(
    image: Photo,
    scales: Sequence[float],
    window: Shape,
    compute_costs: Callable[[Photo], Floats],
    zoom: float = 1,
) -> list[PyramidLevel]:
    sizes = [np.multiply(image.shape[:2], scale * zoom).round() for scale in scales]
    if sum(size.prod() for size in sizes) > MAX_WINDOWS:
        raise LimitError(f"scales gives over {MAX_WINDOWS:,} windows. Use smaller or fewer scales.")
    if 2 * max(scales) * zoom < 1:  # downsample a large photo once instead of at every scale
        image = resize_long_side(image, 2 * max(scales) * zoom * max(image.shape[:2]))
    images = (resize_image(image, *np.maximum(size, window).astype(int)[::-1]) for size in sizes)
    levels = zip(scales, map(compute_costs, images), strict=True)
    return [PyramidLevel(scale, costs, window) for scale, costs in levels]


def compute_published_levels(
    photo: Photo, space: Eigenfaces, scales: Sequence[float]
) -> list[PyramidLevel]:
    image = resize_to_shape(photo, photo.shape[:2] + space.shape_[2:])
    return _build_pyramid(image, scales, space.shape_[:2], partial(compute_published_costs, space))


def compute_discriminant_levels(
    photo: Photo, model: EigenModel, scales: Sequence[float], *, use_skin: bool
) -> list[PyramidLevel]:
    window, area = model.likeness_.shape_, math.prod(model.likeness_.shape_)

    def compute_costs(image: Photo) -> Floats:
        planes = compute_feature_planes(resize_to_shape(image, image.shape[:2]))
        scores = model.likeness_.score_windows(planes)
        if use_skin:
            is_skin = load_published_model().mask(image, SKIN_THRESHOLD).astype(np.float32)
            fractions = compute_window_sums(is_skin, *window)[0] / area
            # The penalty is bounded, so that a face under coloured light can still rank first.
            scores += SKIN_WEIGHT * np.log(np.minimum(2 * fractions, 1 - SKIN_FLOOR) + SKIN_FLOOR)
        return -scores

    zoom = math.sqrt(area / math.prod(model.space.shape_[:2]))
    # Small windows are more numerous, so more of them score well by chance.
    return [
        replace(level, costs=level.costs + 2 * math.log(level.scale / scales[0]))
        for level in _build_pyramid(photo, scales, window, compute_costs, zoom)
    ]


def select_regions(levels: Sequence[PyramidLevel], shape: Shape, count: int) -> list[Region]:
    """Repeatedly select the best window and suppress those that overlap it, in place."""
    strides = [np.divide(shape, np.add(level.costs.shape, level.window) - 1) for level in levels]
    regions: list[Region] = []
    while len(regions) < count:
        best = int(np.argmin([level.costs.min() for level in levels]))
        level = levels[best]
        corner = np.unravel_index(level.costs.argmin(), level.costs.shape)
        if not np.isfinite(cost := float(level.costs[corner])):
            break
        low, high = corner * strides[best], np.add(corner, level.window) * strides[best]
        box = np.r_[low[::-1], high[::-1]].round().astype(int)
        regions.append(Region(box=tuple(box.tolist()), scale=round(level.scale, 4), cost=cost))
        for other, stride in zip(levels, strides, strict=True):
            top, left = np.floor(low / stride - other.window + 1 + 1e-6).clip(0).astype(int)
            bottom, right = np.ceil(high / stride - 1e-6).astype(int)
            other.costs[top:bottom, left:right] = np.inf
    return regions


def draw_regions(photo: Photo, regions: Sequence[Region]) -> Photo:
    canvas, thickness = photo.copy(), max(1, max(photo.shape) // 400)
    for left, top, right, bottom in (region.box for region in regions):
        cv2.rectangle(canvas, (left, top), (right - 1, bottom - 1), (0, 255, 0), thickness)
    return canvas
