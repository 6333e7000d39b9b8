"""Sums and correlations over all windows of an image, and the published window cost."""

from itertools import product

import cv2
import numpy as np

from kinlens.core.arrays import Floats, Photo
from kinlens.eigenfaces.basis import Eigenfaces

TILE_SIDE = 384  # in windows; it bounds the memory


def compute_window_sums(planes: Floats, height: int, width: int) -> tuple[Floats, Floats]:
    """Return each window's sum and sum of squares over all channels, from integral images."""

    def sum_boxes(integral: Floats) -> Floats:
        rows = integral[height:] - integral[:-height]
        sums = rows[:, width:] - rows[:, :-width]
        return sums.sum(2) if sums.ndim == 3 else sums

    linear, squared = cv2.integral2(planes, sdepth=cv2.CV_64F, sqdepth=cv2.CV_64F)
    return sum_boxes(np.asarray(linear, float)), sum_boxes(np.asarray(squared, float))


def _correlate_filters(planes: Floats, filters: Floats) -> Floats:
    """Return each window's dot product with each filter, shaped (filters, rows, columns)."""
    from scipy import fft

    planes = np.moveaxis(np.atleast_3d(planes), 2, 0)
    filters = np.moveaxis(filters.reshape(*filters.shape[:3], -1), 3, 0)[..., ::-1]
    (height, width), (row_count, column_count) = filters.shape[2:], planes.shape[1:]
    length = fft.next_fast_len(column_count, real=True)
    # Only rows are transformed: along columns, a short matrix product is faster than a second FFT.
    spectra = np.moveaxis(fft.rfft(planes, length), 2, 0)
    stacks = np.lib.stride_tricks.sliding_window_view(spectra, row_count - height + 1, axis=2)
    stacks = np.ascontiguousarray(stacks).reshape(len(spectra), -1, row_count - height + 1)
    kernels = fft.rfft(filters, length).transpose(3, 1, 0, 2)
    products = np.ascontiguousarray(kernels).reshape(len(spectra), filters.shape[1], -1) @ stacks
    output: Floats = fft.irfft(products, length, axis=0, overwrite_x=True)[width - 1 : column_count]
    return output.transpose(1, 2, 0)


def compute_published_costs(space: Eigenfaces, image: Photo) -> Floats:
    """Return each window's MSE times its distance from the mean face, over its variance."""
    height, width = space.shape_[:2]
    baseline = np.float32(round(space.mean_.mean()))  # subtracting it reduces float32 rounding
    planes, mean = image - baseline, space.mean_ - baseline
    filters = np.vstack([mean, space.axes_]).reshape(-1, *space.shape_)
    offsets = (space.axes_ @ mean)[:, None, None]
    # A flat window keeps an infinite cost.
    costs = np.full((len(planes) - height + 1, planes.shape[1] - width + 1), np.inf, np.float32)
    for top, left in product(*(range(0, side, TILE_SIDE) for side in costs.shape)):
        tile = planes[top : top + TILE_SIDE + height - 1, left : left + TILE_SIDE + width - 1]
        sums, squares = compute_window_sums(tile, height, width)
        products = _correlate_filters(tile, filters)
        coefficients = products[1:]
        coefficients -= offsets
        norms = np.maximum(squares.astype(np.float32) - 2 * products[0] + mean @ mean, 0)  # squared
        errors = np.maximum(norms - np.einsum("kyx,kyx->yx", coefficients, coefficients), 0)
        scatter = (squares - sums * sums / len(mean)).astype(np.float32)
        output = costs[top : top + TILE_SIDE, left : left + TILE_SIDE]
        np.divide(errors * np.sqrt(norms), scatter, output, where=scatter > 0.25)
    return costs
