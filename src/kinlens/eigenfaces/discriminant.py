"""An illumination-invariant score of how face-like a window is.

The score is Fisher's discriminant between faces and non-faces, on contrast-normalized detail and
gradients. Unlike the reconstruction error, it does not favour flat regions.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import cycle, islice, product
from typing import Self

import cv2
import numpy as np

from kinlens.core.arrays import Floats, Photo, Vectors
from kinlens.detection.geometry import resize_long_side
from kinlens.eigenfaces.faceset import Faces, resize_to_shape
from kinlens.io.images import read_photo
from kinlens.ml.estimator import Estimator

WINDOW_SIDE = 24  # independent of the model's face size
INTERIOR = np.s_[1:-1, 1:-1]  # gradients at the border of a crop are artefacts
SAMPLE_COUNT, SHRINKAGE = 2000, 0.25
SHADING_SIGMA, CONTRAST_SIGMA, NOISE_FLOOR = 1.2, 2.0, 8.0  # pixels, pixels, grey levels
# scikit-image's photos without people. Calibration trains on half and tests on the other half.
BACKGROUND_FILES = (
    *("motorcycle_left.png", "coffee.png", "chelsea.png", "rocket.jpg", "gravel.png"),
    *("brick.png", "page.png", "coins.png", "ihc.png", "moon.png"),
)


@cache
def load_backgrounds() -> tuple[Photo, ...]:
    directory = files("skimage") / "data"
    return tuple(read_photo((directory / name).read_bytes()) for name in BACKGROUND_FILES)


def sample_patches(photos: Sequence[Photo], shape: tuple[int, ...], count: int) -> Faces:
    """Crop regions of random size and position, with a fixed seed."""
    rng, patches = np.random.default_rng(0), []
    thumbnails = [resize_long_side(photo, min(400, max(photo.shape))) for photo in photos]
    for photo in islice(cycle(thumbnails), count):
        bounds = np.array(photo.shape[:2])
        size = np.ceil(np.multiply(shape[:2], (bounds / shape[:2]).min() / 10 ** rng.random()))
        top, left = rng.integers(0, np.maximum(bounds - size, 0) + 1)
        patches.append(photo[top : top + int(size[0]), left : left + int(size[1])])
    return np.array([resize_to_shape(patch, shape) for patch in patches])


def compute_feature_planes(grey: Photo) -> Floats:
    """Return the high-pass detail and both gradient magnitudes, divided by the local contrast."""
    plane = grey.astype(np.float32)
    dx, dy = (np.abs(cv2.Sobel(plane, -1, order, 1 - order, ksize=1)) for order in (1, 0))
    energy = np.asarray(cv2.GaussianBlur(dx**2 + dy**2, (0, 0), CONTRAST_SIGMA), np.float32)
    gain = 1 / np.sqrt(energy + NOISE_FLOOR**2)
    detail = plane - cv2.GaussianBlur(plane, (0, 0), SHADING_SIGMA)
    return np.asarray(cv2.merge([2.5 * detail * gain, dx * gain, dy * gain]), np.float32)


class FaceLikeness(Estimator):
    def fit(self, faces: Faces, backgrounds: Sequence[Photo]) -> Self:
        sides = np.multiply(faces.shape[1:3], WINDOW_SIDE / np.sqrt(np.prod(faces.shape[1:3])))
        self.shape_ = max(5, round(sides[0])), max(5, round(sides[1]))
        positives = self._extract_features(self._augment_faces(faces))
        rng, pyramid, negatives = np.random.default_rng(0), [], []
        for photo, side in product(backgrounds, (70, 100, 140, 200, 280, 400)):
            shape = np.maximum(resize_long_side(photo, side).shape[:2], self.shape_)
            pyramid.append(compute_feature_planes(resize_to_shape(photo, tuple(shape))))
            corners = rng.integers(0, shape - self.shape_ + 1, (40, 2))
            negatives += [self._crop_window(pyramid[-1], *corner) for corner in corners]
        self._fit_discriminant(positives, np.array(negatives))
        # A search encounters the most face-like of a million windows, so train on those too.
        negatives += [row for planes in pyramid for row in self._mine_hard_negatives(planes)]
        self._fit_discriminant(positives, np.array(negatives))
        return self

    def _fit_discriminant(self, positives: Vectors, negatives: Vectors) -> None:
        from scipy.linalg import solve

        face_mean, other_mean, size = positives.mean(0), negatives.mean(0), positives.shape[1]
        centred = positives - face_mean, negatives - other_mean
        scatter = sum(rows.T @ rows / (2 * len(rows)) for rows in centred)
        scatter += np.eye(size, dtype=np.float32) * SHRINKAGE * np.trace(scatter) / size
        weights = solve(scatter, face_mean - other_mean, assume_a="pos")
        self.filter_ = np.zeros((*self.shape_, 3), np.float32)
        self.filter_[INTERIOR] = weights.reshape(self.filter_[INTERIOR].shape)
        self.bias_ = -float(weights @ (face_mean + other_mean)) / 2

    def _augment_faces(self, faces: Faces) -> Faces:
        """Mirror, shift, scale and rotate by as much as a search window may be misaligned."""
        rng, (height, width), augmented = np.random.default_rng(0), self.shape_, []
        sample = rng.permutation(faces)[:SAMPLE_COUNT]
        resized = [resize_to_shape(face, (2 * height, 2 * width)) for face in sample]
        for face in islice(cycle(resized), SAMPLE_COUNT):
            rotation, scale = rng.normal(0, 5), rng.uniform(0.95, 1.12)
            matrix = cv2.getRotationMatrix2D((width - 0.5, height - 0.5), rotation, scale)
            matrix = matrix + np.outer(rng.uniform(-1, 1, 2), [0, 0, 1])
            warped = cv2.warpAffine(face, matrix, face.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
            augmented.append(warped[:, :: rng.choice([-1, 1])])
        return np.array(augmented)

    def _extract_features(self, faces: Faces) -> Vectors:
        windows = (resize_to_shape(face, self.shape_) for face in faces)
        return np.array([compute_feature_planes(window)[INTERIOR].ravel() for window in windows])

    def _crop_window(self, planes: Floats, top: int, left: int) -> Floats:
        return planes[top : top + self.shape_[0], left : left + self.shape_[1]][INTERIOR].ravel()

    def _mine_hard_negatives(self, planes: Floats) -> list[Floats]:
        scores = self.score_windows(planes)
        peaks = np.argwhere(scores == cv2.dilate(scores, np.ones((5, 5), np.uint8)))
        best = np.argsort(-scores[*peaks.T])[: max(planes.shape) // 5]
        return [self._crop_window(planes, *corner) for corner in peaks[best]]

    def score_windows(self, planes: Floats) -> Floats:
        scores = cv2.matchTemplate(planes, self.filter_, cv2.TM_CCORR)
        return np.asarray(scores + self.bias_, np.float32)

    def score_faces(self, faces: Faces) -> Floats:
        """Return log likelihood ratios, assuming that both classes are Gaussian."""
        scores: Floats = self._extract_features(faces) @ self.filter_[INTERIOR].ravel() + self.bias_
        return scores
