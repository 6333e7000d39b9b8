"""The hand-crafted descriptors of the kinship literature, on a grey 64x64 face."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray

from kinlens.core.arrays import Floats, Integers, l2_normalize
from kinlens.detection.alignment import AlignedFace
from kinlens.detection.geometry import resize_image
from kinlens.features.base import Describer
from kinlens.inference.registry import WEIGHTS_DIRECTORY

SIDE = 64
CODE_COUNT = 200


def crop_greyscale(face: AlignedFace, side: int = SIDE) -> NDArray[np.uint8]:
    pixels = np.asarray(cv2.cvtColor(face.inner, cv2.COLOR_RGB2GRAY), np.uint8)
    return resize_image(pixels, side, side)


def compute_block_histograms(
    codes: Integers, bin_count: int, blocks: int, weights: Floats | None = None
) -> Floats:
    """Return each block's histogram of codes, shaped (blocks**2, bin_count)."""
    block_index = np.arange(len(codes)) * blocks // len(codes)
    bins = (block_index[:, None] * blocks + block_index) * bin_count + codes
    weights = None if weights is None else weights.ravel()
    counts = np.bincount(bins.ravel(), weights, blocks**2 * bin_count)
    return counts.reshape(-1, bin_count).astype(np.float32)


def compute_orientations(pixels: NDArray[np.uint8]) -> tuple[Integers, Floats]:
    """Return each pixel's gradient orientation, in 9 unsigned bins, and its magnitude."""
    dx, dy = (cv2.Sobel(pixels, cv2.CV_32F, x, 1 - x) for x in (1, 0))
    return (np.arctan2(dy, dx) / np.pi % 1 * 9).astype(int) % 9, np.hypot(dx, dy)


@dataclass(eq=False)
class Sift(Describer):
    """7x7 patches of 16 pixels, one upright SIFT descriptor each: 6,272 values (Qin 2015)."""

    version: ClassVar[int] = 1

    def describe(self, face: AlignedFace) -> Floats:
        centres = np.arange(8, SIDE, 8) - 0.5
        # OpenCV's descriptor spans six times a keypoint's size.
        points = [cv2.KeyPoint(x, y, 16 / 6, 0) for y in centres for x in centres]
        patches = cv2.SIFT.create(sigma=0.8).compute(crop_greyscale(face), points)[1]
        return l2_normalize(np.sqrt(np.asarray(patches, np.float32))).ravel() / 7


@dataclass(eq=False)
class Lbp(Describer):
    """Uniform local binary patterns in 8x8 blocks: 3,776 values (Ahonen et al. 2006)."""

    version: ClassVar[int] = 1

    def describe(self, face: AlignedFace) -> Floats:
        from skimage.feature import local_binary_pattern

        codes = local_binary_pattern(crop_greyscale(face), 8, 2, "nri_uniform").astype(int)
        return l2_normalize(np.sqrt(compute_block_histograms(codes, 59, 8)).ravel())


@dataclass(eq=False)
class ThreePatchLbp(Describer):
    """Three-patch local binary patterns in 4x4 blocks: 4,096 values (Wolf et al. 2008)."""

    version: ClassVar[int] = 1

    def describe(self, face: AlignedFace) -> Floats:
        pixels = crop_greyscale(face).astype(np.float32)
        padded = np.pad(pixels, 2, "edge")
        ring = [(0, 2), (1, 3), (2, 4), (3, 3), (4, 2), (3, 1), (2, 0), (1, 1)]
        shifted = (padded[y : y + SIDE, x : x + SIDE] for y, x in ring)
        distances = np.array([cv2.blur((patch - pixels) ** 2, (3, 3)) for patch in shifted])
        codes = np.packbits(distances - np.roll(distances, -2, axis=0) > 0.01, axis=0)[0]
        return l2_normalize(np.sqrt(compute_block_histograms(codes, 256, 4)).ravel())


def sample_rings(face: AlignedFace) -> Floats:
    """Return each pixel's 5x5 neighbourhood, band-pass filtered and at unit norm."""
    pixels = crop_greyscale(face).astype(np.float32)
    filtered = cv2.GaussianBlur(pixels, (0, 0), 0.5) - cv2.GaussianBlur(pixels, (0, 0), 3)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(filtered, 2, "edge"), (5, 5))
    return l2_normalize(np.asarray(windows, np.float32).reshape(-1, 25))


@cache
def _load_codebook() -> Floats:
    return np.asarray(np.load(WEIGHTS_DIRECTORY / "codebook.npy"), np.float32)


@dataclass(eq=False)
class LearnedCodes(Describer):
    """LE: learned local codes in a pyramid of 21 blocks, 4,200 values (Cao et al. 2010)."""

    version: ClassVar[int] = 1

    def describe(self, face: AlignedFace) -> Floats:
        codes = (sample_rings(face) @ _load_codebook().T).argmax(1).reshape(SIDE, SIDE)
        levels = [compute_block_histograms(codes, CODE_COUNT, blocks) for blocks in (1, 2, 4)]
        return l2_normalize(np.sqrt(np.concatenate(levels)).ravel())


@dataclass(eq=False)
class Hog(Describer):
    """Histograms of 9 gradient orientations in 16x16 and in 8x8 blocks: 2,880 values."""

    version: ClassVar[int] = 1

    def describe(self, face: AlignedFace) -> Floats:
        direction, magnitude = compute_orientations(crop_greyscale(face))
        histograms = [compute_block_histograms(direction, 9, n, magnitude) for n in (16, 8)]
        cells = [l2_normalize(np.sqrt(histogram)) for histogram in histograms]
        return l2_normalize(np.concatenate([l2_normalize(cell.ravel()) for cell in cells]))


@dataclass(eq=False)
class Pixels(Describer):
    """The greyscale pixels of the face, for eigenfaces.

    Parameters
    ----------
    side : int
        Width and height in pixels. The vector has ``side**2`` values.
    """

    side: int = 32
    version: ClassVar[int] = 1

    def describe(self, face: AlignedFace) -> Floats:
        return crop_greyscale(face, self.side).ravel().astype(np.float32)
