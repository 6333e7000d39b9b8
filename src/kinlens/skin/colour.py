"""Colour models of skin. Every model is a lookup table of log likelihood ratios over RGB bins."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from kinlens.core.arrays import Booleans, Floats, Integers, Photo
from kinlens.detection.geometry import resize_long_side
from kinlens.errors import DataError, SettingError, check_choice, check_prior
from kinlens.ml.estimator import Estimator
from kinlens.skin import published_mixtures

BIN_COUNTS = (8, 16, 32, 64, 128, 256)
STRIP_PIXELS = 1 << 17  # a strip and its bin indices fit in the CPU cache
DEFAULT_PRIOR = 0.25


def compute_bin_indices(pixels: Photo, bins: int) -> Integers:
    """Return each pixel's index in a flattened (bins, bins, bins) table over R, G and B."""
    if bins == 32:  # 5 bits per channel is a pixel format that OpenCV packs in one pass
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR555)).view(np.uint16)[..., 0]
    red, green, blue = cv2.split(pixels >> (9 - bins.bit_length()))
    indices: Integers = (red.astype(np.int32) * bins + green) * bins + blue
    return indices


def get_bin_centres(bins: int) -> Floats:
    """Return the RGB centre of each bin, shaped (bins ** 3, 3)."""
    return (np.indices((bins,) * 3, np.float32).reshape(3, -1).T + 0.5) * (256 / bins) - 0.5


def _list_strips(photo: Photo) -> list[slice]:
    row_count = max(1, STRIP_PIXELS // photo.shape[1])
    return [slice(top, top + row_count) for top in range(0, len(photo), row_count)]


def apply_lookup_table[T: np.generic](table: NDArray[T], photo: Photo) -> NDArray[T]:
    output = np.empty(photo.shape[:2], table.dtype)
    # cv2.LUT requires 65,536 entries for 16-bit indices.
    entries: Any = np.tile(table.ravel(), 2) if len(table) == 32 else table.ravel()
    for rows in _list_strips(photo):
        indices: Any = compute_bin_indices(photo[rows], len(table))
        strip: Any = output[rows]
        if len(table) == 32:
            cv2.LUT(indices, entries, strip)
        else:
            entries.take(indices, out=strip)
    return output


def compute_log_threshold(
    prior: float = DEFAULT_PRIOR, miss_cost: float = 1, alarm_cost: float = 1
) -> float:
    """Return the log likelihood ratio threshold that minimizes the expected cost."""
    for name, cost in (("miss_cost", miss_cost), ("alarm_cost", alarm_cost)):
        if not 0 < cost < math.inf:
            raise SettingError(f"{name} must be positive and finite, got {cost}.", name)
    return math.log(alarm_cost * (1 - check_prior(prior)) / (miss_cost * prior))


def pool_counts[T: np.number](tables: NDArray[T], bins: int) -> NDArray[T]:
    """Sum a stack of tables into `bins` per channel. One axis at a time is much faster."""
    for axis in (1, 2, 3):
        tables = tables.reshape(*tables.shape[:axis], bins, -1, *tables.shape[axis + 1 :])
        tables = tables.sum(axis + 1)
    return tables


class ColourCounts:
    """RGB histograms of non-skin and skin pixels. Memory is independent of the pixel count.

    Parameters
    ----------
    bins : {8, 16, 32, 64, 128, 256}
        Bins per channel.

    Attributes
    ----------
    counts : (2, bins ** 3) ndarray
        Pixel counts: non-skin, then skin.
    """

    def __init__(self, bins: int = 32) -> None:
        check_choice("bins", bins, BIN_COUNTS)
        self.bins, self.counts = bins, np.zeros((2, bins**3), np.int64)

    def add(self, pixels: Photo, is_skin: Booleans) -> None:
        """Count the pixels of one photo.

        Parameters
        ----------
        pixels : (height, width, 3) ndarray of uint8
        is_skin : (height, width) ndarray of bool
        """
        for rows in _list_strips(pixels):
            indices = compute_bin_indices(pixels[rows], self.bins) + is_skin[rows] * self.bins**3
            np.add.at(self.counts.reshape(-1), indices.ravel(), 1)

    def pool_bins(self, bins: int) -> Integers:
        """Sum the counts into larger bins.

        Parameters
        ----------
        bins : int
            Bins per channel; it must divide `self.bins`.

        Returns
        -------
        (2, bins ** 3) ndarray
        """
        return pool_counts(self.counts.reshape(2, *[self.bins] * 3), bins).reshape(2, -1)

    def check_classes(self) -> Self:
        """Check that both classes have pixels.

        Returns
        -------
        self

        Raises
        ------
        DataError
            If a class is empty.
        """
        for name, counts in zip(("non-skin", "skin"), self.counts, strict=True):
            if not counts.any():
                raise DataError(f"The data holds no {name} pixels. Both classes need examples.")
        return self

    def sample_colours(self, is_skin: bool, count: int) -> Floats:
        """Draw colours from the histogram of one class, with a fixed seed.

        Parameters
        ----------
        is_skin : bool
            The class.
        count : int

        Returns
        -------
        (count, 3) ndarray
            RGB values, uniform within each bin.
        """
        rng, counts = np.random.default_rng(0), self.counts[int(is_skin)]
        occupied = np.flatnonzero(counts)
        indices = rng.choice(occupied, count, p=counts[occupied] / counts.sum())
        corners = np.column_stack(np.unravel_index(indices, (self.bins,) * 3))
        return (corners + rng.random((count, 3))) * (256 / self.bins) - 0.5


class SkinModel(Estimator):
    """The base of the colour models of skin.

    Attributes
    ----------
    densities_ : (2, bins, bins, bins) ndarray
        ln P(colour | non-skin), then ln P(colour | skin), indexed by R, G and B.
    ratios_ : (bins, bins, bins) ndarray
        The log likelihood ratio of skin to non-skin.

    References
    ----------
    Jones and Rehg (2002), "Statistical color models with application to skin detection".
    """

    densities_: Floats
    ratios_: Floats

    def _set_densities(self, log_densities: Floats, bins: int) -> Self:
        self.densities_ = log_densities.reshape(2, bins, bins, bins).astype(np.float32)
        self.ratios_ = self.densities_[1] - self.densities_[0]
        return self

    def log_ratio(self, photo: Photo) -> Floats:
        """Compute ln(P(colour | skin) / P(colour | non-skin)) for each pixel.

        Parameters
        ----------
        photo : (height, width, 3) ndarray of uint8

        Returns
        -------
        (height, width) ndarray of float32
        """
        return apply_lookup_table(self.ratios_, photo)

    def mask(self, photo: Photo, threshold: float) -> Booleans:
        """Classify each pixel by its colour.

        Parameters
        ----------
        photo : (height, width, 3) ndarray of uint8
        threshold : float
            The minimum log likelihood ratio of a skin pixel.

        Returns
        -------
        (height, width) ndarray of bool
        """
        return apply_lookup_table((self.ratios_ >= threshold).view(np.uint8), photo).view(bool)


@dataclass(eq=False, kw_only=True)
class SkinHistogram(SkinModel):
    """A skin model with one normalized histogram per class.

    Parameters
    ----------
    bins : int
        Bins per channel: a power of 2, at most that of the counts to fit.
    """

    bins: int = 32

    def fit(self, pixels: ColourCounts) -> Self:
        """Normalize the counts of each class.

        Parameters
        ----------
        pixels : ColourCounts

        Returns
        -------
        self
        """
        counts = pixels.check_classes().pool_bins(self.bins)
        # The floor is lower for skin, so that an unobserved colour is non-skin.
        floor = np.array([[1], [0.1]]) / counts.sum(1).max()
        return self._set_densities(np.log(counts / counts.sum(1, keepdims=True) + floor), self.bins)


@dataclass(eq=False, kw_only=True)
class SkinMixture(SkinModel):
    """A skin model with one diagonal Gaussian mixture per class.

    Parameters
    ----------
    components : int
        Gaussians per class.
    bins : int
        Bins per channel of the lookup table.
    """

    components: int = 16
    bins: int = 32

    def fit(self, pixels: ColourCounts) -> Self:
        """Fit each mixture to 30,000 colours sampled from its class.

        Parameters
        ----------
        pixels : ColourCounts

        Returns
        -------
        self
        """
        from sklearn.mixture import GaussianMixture

        mixtures = []
        for is_skin in (False, True):
            gmm = GaussianMixture(self.components, covariance_type="diag", tol=3e-3, random_state=0)
            gmm.fit(pixels.check_classes().sample_colours(is_skin, 30_000))
            mixtures.append(np.column_stack([gmm.means_, gmm.covariances_, gmm.weights_]))
        return self.set_mixtures(*mixtures)

    def set_mixtures(self, non_skin: Floats, skin: Floats) -> Self:
        """Tabulate two fitted mixtures.

        Parameters
        ----------
        non_skin, skin : (components, 7) ndarray
            Per component: the RGB mean, the RGB variances and the weight.

        Returns
        -------
        self
        """
        colours = get_bin_centres(self.bins)
        densities = [compute_mixture_log_density(colours, mixture) for mixture in (non_skin, skin)]
        return self._set_densities(np.array(densities) + 3 * math.log(256 / self.bins), self.bins)


def compute_mixture_log_density(colours: Floats, mixture: Floats) -> Floats:
    total = np.full(len(colours), -np.inf)
    for mean, variance, weight in zip(mixture[:, :3], mixture[:, 3:6], mixture[:, 6], strict=True):
        log_peak = np.log(weight) - np.log(2 * np.pi * variance).sum() / 2
        total = np.logaddexp(total, log_peak - (colours - mean) ** 2 @ (0.5 / variance))
    return total


@cache
def load_published_model() -> SkinMixture:
    return SkinMixture().set_mixtures(published_mixtures.NON_SKIN, published_mixtures.SKIN)


def has_usable_colour(photo: Photo) -> bool:
    """Return False for a grey or toned print, whose chroma is a smooth function of brightness."""
    step = max(1, round(math.sqrt(photo.shape[0] * photo.shape[1] / 100_000)))
    sample = np.ascontiguousarray(photo[::step, ::step])
    # Downsampling averages out the tint that JPEG's chroma subsampling adds to edges.
    sample = resize_long_side(sample, min(90, max(sample.shape)))
    red, green, blue = sample.reshape(-1, 3).T.astype(float)
    brightness = (red + green + blue) / 3
    chroma = np.column_stack([red - green, (red + green) / 2 - blue])
    if np.percentile(np.abs(chroma), 99.5) < 6:
        return False
    if len(np.unique(brightness.round())) < 24:
        return True  # a graphic with flat colours, not a print
    powers = np.vander(brightness / 255, 5)
    tint = powers @ np.linalg.lstsq(powers, chroma)[0]
    saturation = np.linalg.norm(tint.mean(0))
    has_one_hue = (tint @ tint.mean(0)).min() > -5 * saturation
    residual = np.percentile(np.linalg.norm(chroma - tint, axis=1), 98)
    return not (has_one_hue and residual < 8 + saturation / 5)  # JPEG error grows with saturation
