"""Face space: the mean face and the leading eigenfaces."""

import hashlib
import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from kinlens.core.arrays import Booleans, Floats, Photo, Vectors, l2_normalize
from kinlens.eigenfaces.faceset import Faces
from kinlens.errors import DataError, LimitError, ModelError, SettingError, check_choice
from kinlens.ml.estimator import Estimator
from kinlens.ml.pca import Route, compute_principal_axes

MAX_MATRIX_SIDE = 16_384  # of the matrix that is eigendecomposed
BLOCK_VALUES = 1 << 18


@dataclass(eq=False)
class Eigenfaces(Estimator):
    """Principal component analysis of face images.

    Parameters
    ----------
    components : int, optional
        The number of eigenfaces, K. By default 40, or as many as the faces allow.
    route : {"auto", "direct", "gram"}
        Decompose the covariance matrix of the pixels, the Gram matrix of the faces, or the smaller.

    Attributes
    ----------
    shape_ : tuple of int
        The shape of one face: (height, width) or (height, width, 3).
    mean_ : (d,) ndarray
    axes_ : (K, d) ndarray
        The eigenfaces, flattened and of unit length.
    variances_ : (K,) ndarray
    variance_kept_ : float
        The fraction of the total variance that the eigenfaces explain.

    References
    ----------
    Turk and Pentland (1991), "Eigenfaces for recognition".
    """

    DEFAULT_COMPONENTS: ClassVar[int] = 40

    components: int | None = None
    route: Route = "auto"

    def fit(self, faces: Faces, people: ArrayLike | None = None) -> Self:
        """Compute the mean face and the eigenfaces.

        Parameters
        ----------
        faces : (n, height, width) or (n, height, width, 3) ndarray
            Values from 0 to 255.
        people : (n,) array_like, optional
            Ignored.

        Returns
        -------
        self
        """
        rows = _flatten_faces(faces)
        count = self._resolve_component_count(*rows.shape)
        self.shape_, self.mean_ = np.shape(faces)[1:], rows.mean(0)
        rows -= self.mean_
        total_variance = float(np.vdot(rows, rows)) / (len(rows) - 1)
        if not 0 < total_variance < math.inf:
            raise DataError("The faces are all identical, or hold values that are not finite.")
        self.axes_, self.variances_ = compute_principal_axes(rows, count, self.route)
        self.variance_kept_ = min(1.0, float(self.variances_.sum()) / total_variance)
        return self

    def _resolve_component_count(self, face_count: int, dimension: int) -> int:
        check_choice("route", self.route, ("auto", "direct", "gram"))
        if face_count < 2:
            raise DataError(f"Eigenfaces need at least 2 faces, got {face_count}.")
        rank, min_side = min(face_count - 1, dimension), min(face_count, dimension)
        if self.components is not None and not 1 <= self.components <= min_side:
            raise SettingError(
                f"components must be between 1 and {rank:,} for {face_count:,} faces of "
                f"{dimension:,} values, got {self.components}.",
                parameter="components",
            )
        side = {"direct": dimension, "gram": face_count, "auto": min_side}[self.route]
        if side > MAX_MATRIX_SIDE:
            raise LimitError(
                f"route={self.route!r} needs a matrix of {side:,} rows; the limit is "
                f"{MAX_MATRIX_SIDE:,}. Use another route, or smaller faces."
            )
        return min(self.components or self.DEFAULT_COMPONENTS, rank)

    def _centre_faces(self, faces: Faces) -> Vectors:
        self.check_fitted()
        if (shape := np.shape(faces)[1:]) != self.shape_:
            raise ModelError(f"faces must be a stack of arrays shaped {self.shape_}, got {shape}.")
        rows = _flatten_faces(faces)
        rows -= self.mean_
        return rows

    def transform(self, faces: Faces) -> Vectors:
        """Project faces onto the eigenfaces.

        Parameters
        ----------
        faces : (n, *shape_) ndarray

        Returns
        -------
        (n, K) ndarray
            The coefficients.
        """
        # Converting one block at a time keeps the float copy in the CPU cache.
        step = max(64, BLOCK_VALUES // math.prod(np.shape(faces)[1:]))
        blocks = (faces[start : start + step] for start in range(0, max(1, len(faces)), step))
        return np.concatenate([self._centre_faces(block) @ self.axes_.T for block in blocks])

    def inverse_transform(self, coefficients: Vectors) -> Floats:
        """Reconstruct faces from their leading coefficients.

        Parameters
        ----------
        coefficients : (n, k) ndarray
            With k at most K.

        Returns
        -------
        (n, *shape_) ndarray
            Not clipped to the range 0 to 255.
        """
        rows: Floats = self.mean_ + coefficients @ self.axes_[: coefficients.shape[1]]
        return rows.reshape(-1, *self.shape_)

    def errors(self, faces: Faces, components: int | None = None) -> Floats:
        """Compute the mean squared error of each face's reconstruction.

        Parameters
        ----------
        faces : (n, *shape_) ndarray
        components : int, optional
            The number of leading eigenfaces to use. By default, all.

        Returns
        -------
        (n,) ndarray
            In squared grey levels.
        """
        rows, axes = self._centre_faces(faces), self.axes_[:components]
        errors: Floats = np.square(rows - rows @ axes.T @ axes).mean(1)
        return errors

    def compute_signatures(self, faces: Faces) -> Vectors:
        """Compute the vectors that recognition compares: here, the coefficients.

        Parameters
        ----------
        faces : (n, *shape_) ndarray

        Returns
        -------
        (n, K) ndarray
        """
        return self.transform(faces)

    def get_mean_face(self) -> Photo:
        """Render the mean face.

        Returns
        -------
        ndarray of uint8, shaped `shape_`
        """
        return convert_to_pixels(self.mean_.reshape(self.shape_))

    def pictures(self) -> Photo:
        """Render the eigenfaces, each rescaled to the range 0 to 255.

        Returns
        -------
        (K, *shape_) ndarray of uint8
        """
        offsets = self.axes_ - self.axes_.min(1, keepdims=True)
        gains = 255 / np.ptp(self.axes_, 1, keepdims=True).clip(1e-9)
        return convert_to_pixels(offsets * gains).reshape(-1, *self.shape_)

    @property
    def digest(self) -> str:
        """A hash of the fitted arrays, which prevents comparing signatures of different spaces."""
        state = self.get_fitted_state().values()
        contents = b"".join(value.tobytes() for value in state if isinstance(value, np.ndarray))
        return hashlib.sha256(contents).hexdigest()[:16]


@dataclass(eq=False)
class Fisherfaces(Eigenfaces):
    """Linear discriminant analysis within face space.

    The within-class scatter has Ledoit-Wolf shrinkage, and faces are compared by angle.

    Parameters
    ----------
    components : int, optional
        The number of eigenfaces, K. By default 150, or as many as the faces allow.
    route : {"auto", "direct", "gram"}
        As for `Eigenfaces`.

    Attributes
    ----------
    directions_ : (K, m) ndarray
        The discriminant directions; m is less than the number of people.

    References
    ----------
    Belhumeur, Hespanha and Kriegman (1997), "Eigenfaces vs. Fisherfaces".
    """

    DEFAULT_COMPONENTS: ClassVar[int] = 150

    def fit(self, faces: Faces, people: ArrayLike | None = None) -> Self:
        """Compute the eigenfaces and the discriminant directions.

        Parameters
        ----------
        faces : (n, height, width) or (n, height, width, 3) ndarray
            Values from 0 to 255.
        people : (n,) array_like
            Each face's label. At least 3 people are required, one with several faces.

        Returns
        -------
        self
        """
        from scipy.linalg import eigh
        from sklearn.covariance import ledoit_wolf

        _, labels, counts = np.unique(np.asarray(people), return_inverse=True, return_counts=True)
        if labels.size != len(faces) or len(counts) < 3 or counts.max() < 2:
            raise DataError("Fisherfaces need three people or more, some with several faces.")
        points = super().fit(faces).transform(faces).astype(float)
        means = np.zeros((len(counts), points.shape[1]))
        np.add.at(means, labels, points / counts[labels, None])
        is_repeated: Booleans = (counts > 1)[labels]
        residuals: Floats = points - means[labels]
        within = ledoit_wolf(residuals[is_repeated], assume_centered=True)[0]
        within += np.eye(len(within)) * self.variances_[0] * 1e-4  # duplicates make it singular
        directions = eigh(means.T @ (means * counts[:, None]), within)[1]
        self.directions_ = directions[:, ::-1][:, : len(counts) - 1].astype(np.float32)
        return self

    def compute_signatures(self, faces: Faces) -> Vectors:
        """Project faces onto the discriminant directions.

        Parameters
        ----------
        faces : (n, *shape_) ndarray

        Returns
        -------
        (n, m) ndarray
            Of length sqrt(m), so that the MSE of two signatures is 2 - 2 cos for any m.
        """
        points = self.transform(faces) @ self.directions_
        return l2_normalize(points) * math.sqrt(points.shape[1])


def convert_to_pixels(values: Floats) -> Photo:
    return values.round().clip(0, 255).astype(np.uint8)


def _flatten_faces(faces: Faces) -> Vectors:
    return np.array(faces, np.float32).reshape(len(faces), math.prod(np.shape(faces)[1:]))
