"""A skin model adapted to one photo: its faces give the skin colour and the body positions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import cv2
import numpy as np

from kinlens.core.arrays import Booleans, Floats, Photo, sigmoid
from kinlens.detection import geometry
from kinlens.detection.results import Face
from kinlens.inference.registry import WEIGHTS_DIRECTORY
from kinlens.ml.estimator import Estimator
from kinlens.ml.logistic import fit_balanced_logistic
from kinlens.skin import colour

type LinearModel = tuple[Floats, float]  # weights and bias

WORKING_SIDE = 400
MAX_FACES = 12
SKIN_PATCHES = np.s_[60:82, 32:80], np.s_[32:42, 42:70]  # of an aligned face: cheeks, forehead


@dataclass(frozen=True, slots=True, eq=False)
class PixelFeatures:
    tables: Floats  # (features, 32, 32, 32), indexed by colour
    maps: Floats  # (features, height, width), indexed by position in `thumbnail`
    thumbnail: Photo

    def build_matrix(self) -> Floats:
        """Return one row per pixel of `thumbnail`."""
        colour_maps = [colour.apply_lookup_table(table, self.thumbnail) for table in self.tables]
        planes: Floats = np.concatenate([colour_maps, self.maps])
        return planes.reshape(len(planes), -1).T

    def apply_weights(self, weights: Floats, bias: float, photo: Photo) -> Floats:
        """Return the weighted sum at the size of `photo`. The colour tables merge into one."""
        table_weights, map_weights = np.split(weights.astype(np.float32), [len(self.tables)])
        context = np.tensordot(map_weights, self.maps, 1).astype(np.float32) + np.float32(bias)
        table = np.tensordot(table_weights, self.tables, 1)
        ratios: Floats = colour.apply_lookup_table(table, photo)
        ratios += cv2.resize(context, photo.shape[1::-1])
        return ratios


def _compute_tones(colours: Floats | Photo) -> Floats:
    """Return two log channel ratios, which are invariant to shading, and the log brightness."""
    red, green, blue = np.log(colours + 12.0).T
    return np.column_stack([red - green, green - blue, (red + green + blue) / 3]).astype(np.float32)


@cache
def _get_bin_tones() -> Floats:
    return _compute_tones(colour.get_bin_centres(32))


def _sample_face_tones(photo: Photo, face: Face) -> Floats:
    transform = geometry.estimate_similarity_transform(np.array(face.points), geometry.TEMPLATE)
    aligned = geometry.warp_image(photo, transform, geometry.SIDE)
    return _compute_tones(np.concatenate([aligned[patch].reshape(-1, 3) for patch in SKIN_PATCHES]))


def _compute_bin_similarity(tones: Floats) -> Floats:
    """Return each bin's similarity to a face's tones. Heavy tails allow for limbs and shadow."""
    median = np.median(tones, axis=0)
    distances = np.linalg.norm((tones - median) / [0.05, 0.05, 0.4], axis=1)
    inliers = tones[distances <= np.percentile(distances, 85)]
    precision = np.linalg.inv(np.cov(inliers.T) + np.diag([0.035, 0.04, 0.3]) ** 2)
    offsets = _get_bin_tones() - median
    similarity: Floats = -np.log1p(((offsets @ precision) * offsets).sum(1) / 4)
    return similarity


def _blur_plane(plane: Any, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(plane.astype(np.float32), (0, 0), sigma), np.float32)


def extract_pixel_features(
    photo: Photo, faces: Sequence[Face], model: colour.SkinModel
) -> PixelFeatures:
    thumbnail = geometry.resize_long_side(photo, min(WORKING_SIDE, max(photo.shape)))
    scale, faces = len(thumbnail) / len(photo), sorted(faces, key=lambda face: -face.size)
    y, x = np.ogrid[: thumbnail.shape[0], : thumbnail.shape[1]]
    head, body = np.zeros((2, *thumbnail.shape[:2]), np.float32)
    for face in faces:
        low, high = np.reshape(face.box, (2, 2)) * scale
        (centre_x, centre_y), (width, height) = (low + high) / 2, np.maximum(high - low, 1)
        dx, dy = (x - centre_x) / width, (y - centre_y) / height
        head = np.maximum(head, np.clip(2.5 - 8 * (dx**2 + dy**2), 0, 1))
        falloff = np.exp(-((dx / (0.6 + 0.5 * np.clip(dy, 0, 3))) ** 2) / 2)
        body = np.maximum(body, np.clip(dy * 3 - 0.3, 0, 1) * falloff)

    tones = [_sample_face_tones(photo, face) for face in faces[:MAX_FACES]]
    similarity = np.max(list(map(_compute_bin_similarity, tones)), axis=0)
    medians = np.median(tones, axis=1)
    # The sign matters: shadowed skin and hair deviate from a cheek in different directions.
    above = (_get_bin_tones() - medians.max(0)).clip(0, [0.3, 0.3, 1]).T
    below = (medians.min(0) - _get_bin_tones()).clip(0, [0.3, 0.3, 1.5]).T
    counts = _count_colours(thumbnail, 1 - np.maximum(head, body))
    background = np.log1p(counts / (counts.sum() + 1) * 1000)
    flat_tables = [model.ratios_.ravel().clip(-6, 4), similarity, background, *above, *below]
    tables = np.array(flat_tables, np.float32).reshape(-1, 32, 32, 32)

    planes = [colour.apply_lookup_table(table, thumbnail) for table in tables[:3]]
    grey = np.log(np.asarray(cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY), np.float32) + 20)
    sigma = float(np.clip(faces[0].size * scale / 25, 1, 4))
    texture = np.log(_blur_plane(np.abs(grey - _blur_plane(grey, 1)), sigma) + 0.005)
    blurred = [*(_blur_plane(plane, sigma) for plane in planes), _blur_plane(planes[1], 4 * sigma)]
    return PixelFeatures(tables, np.array([head, body, texture * (1 - head), *blurred]), thumbnail)


def _count_colours(photo: Photo, weights: Floats) -> Any:
    return np.bincount(colour.compute_bin_indices(photo, 32).ravel(), weights.ravel(), 32**3)


def _smooth_histogram(counts: Floats) -> Floats:
    offsets, counts = np.subtract.outer(np.arange(32), np.arange(32)), counts.reshape(32, 32, 32)
    for _ in range(3):
        counts = np.tensordot(counts, np.exp(-(offsets**2) / 0.72) / 1.5, (0, 0))
    return counts


def _fit_stage(examples: Sequence[PixelFeatures], masks: Sequence[Booleans]) -> LinearModel:
    rows = np.concatenate([features.build_matrix()[::11] for features in examples])
    is_skin = np.concatenate([mask.ravel()[::11] for mask in masks])
    return fit_balanced_logistic(rows, is_skin, ridge=len(rows) / 2000)


@dataclass(eq=False)
class FaceAdapted(Estimator):
    """Two stages of logistic regression. The second also gets the colours of the first's mask."""

    def fit(self, examples: Sequence[PixelFeatures], masks: Sequence[Booleans]) -> Self:
        self.first_ = _fit_stage(examples, masks)
        self.second_ = _fit_stage(list(map(self._add_histogram_feature, examples)), masks)
        return self

    def _add_histogram_feature(self, features: PixelFeatures) -> PixelFeatures:
        """Append the log ratio of each colour's counts inside and outside the first mask."""
        ratios = features.apply_weights(*self.first_, features.thumbnail)
        probabilities = sigmoid(ratios - colour.compute_log_threshold())
        skin = _smooth_histogram(_count_colours(features.thumbnail, probabilities))
        non_skin = _smooth_histogram(_count_colours(features.thumbnail, 1 - probabilities))
        table = np.log((skin + 0.3) / (non_skin + 1)).astype(np.float32)
        return replace(features, tables=np.concatenate([features.tables, table[None]]))

    def predict_log_ratio(self, features: PixelFeatures, photo: Photo) -> Floats:
        ratios = self._add_histogram_feature(features).apply_weights(*self.second_, photo)
        return np.asarray(cv2.medianBlur(ratios, 5), np.float32)


@cache
def load_bundled_adaptation() -> FaceAdapted:
    return FaceAdapted.load(WEIGHTS_DIRECTORY / "skin.npz")
