"""The describer contract."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from kinlens.core.arrays import Floats, Photo, Vectors
from kinlens.detection.alignment import AlignedFace
from kinlens.detection.geometry import SIDE, TEMPLATE
from kinlens.errors import ModelError
from kinlens.features.fingerprint import compute_fingerprint, is_built_in
from kinlens.ml.estimator import Estimator


class Describer(Estimator):
    """A stateless feature extractor. A subclass implements `describe` or `describe_batch`.

    Attributes
    ----------
    version : int or None
        Set it to cache the vectors between runs. The cache follows the class's methods, its
        parameters and the files that they name; increment `version` if anything else changes the
        output.
    batch_size : int
        The maximum number of faces in one call of `describe_batch`.
    """

    version: ClassVar[int | None] = None
    batch_size: ClassVar[int] = 64

    def describe(self, face: AlignedFace) -> Floats:
        """Compute the feature vector of a face.

        Parameters
        ----------
        face : AlignedFace

        Returns
        -------
        (d,) ndarray
            The length is the same for every face.
        """
        if not self.is_batched:
            raise ModelError(f"{type(self).__name__} must implement describe or describe_batch.")
        vector: Floats = np.asarray(self.describe_batch([face], [None]))[0]
        return vector

    def describe_batch(self, faces: Sequence[AlignedFace], paths: Sequence[Path | None]) -> Vectors:
        """Compute the feature vectors of several faces.

        `bench` and `train` call an override from the calling thread only, so it may hold a GPU.

        Parameters
        ----------
        faces : sequence of AlignedFace
        paths : sequence of Path or None
            Each face's photo file, or None if it is unknown.

        Returns
        -------
        (n, d) ndarray
        """
        return np.array([self.describe(face) for face in faces])

    @property
    def is_batched(self) -> bool:
        """Whether the class overrides `describe_batch`."""
        return type(self).describe_batch is not Describer.describe_batch

    def fuse(self, vectors: Vectors, weights: Floats) -> Floats:
        """Combine the feature vectors of several photos of one person.

        Parameters
        ----------
        vectors : (n, d) ndarray
        weights : (n,) ndarray
            Positive weights, which need not sum to 1.

        Returns
        -------
        (d,) ndarray
            By default, the weighted mean.
        """
        fused: Floats = np.average(vectors, axis=0, weights=weights)
        return fused

    def draw_sketch(self, face: AlignedFace) -> Photo | None:
        """Visualize the measured regions, for reports.

        Parameters
        ----------
        face : AlignedFace

        Returns
        -------
        (height, width, 3) ndarray of uint8 or None
            An RGB image, or None if the describer has no visualization.
        """
        return None

    @property
    def views(self) -> tuple[Describer, ...]:
        """The component describers: only this one, except in `Views`."""
        return (self,)

    @property
    def key(self) -> str | None:
        """The cache key, or None if the output is not cached."""
        if self.version is None:
            return None
        params = self.get_params() if is_built_in(type(self)) else compute_fingerprint(self)
        return None if params is None else f"{type(self).__name__} {self.version} {params}"

    @property
    def length(self) -> int:
        """The length of a feature vector."""
        return len(self.describe(AlignedFace(np.zeros((SIDE, SIDE, 3), np.uint8), TEMPLATE)))


@dataclass(eq=False)
class Views(Describer):
    """The concatenated feature vectors of several describers.

    Parameters
    ----------
    describers : tuple of Describer
        The views, in column order.
    """

    describers: tuple[Describer, ...]

    def describe(self, face: AlignedFace) -> Floats:
        return np.concatenate([view.describe(face) for view in self.describers])

    def fuse(self, vectors: Vectors, weights: Floats) -> Floats:
        parts = np.split(vectors, np.cumsum(self.lengths)[:-1], axis=1)
        jobs = zip(self.describers, parts, strict=True)
        return np.concatenate([view.fuse(part, weights) for view, part in jobs])

    @property
    def views(self) -> tuple[Describer, ...]:
        return self.describers

    @cached_property
    def lengths(self) -> tuple[int, ...]:
        """The length of each view's feature vector."""
        return tuple(view.length for view in self.describers)


def compute_fusion_weights(quality: Floats) -> Floats:
    """Return the weight of each of one person's faces. None is 0, so that a mean exists."""
    return quality**2 + 1e-6
