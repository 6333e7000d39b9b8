"""The model that `eigen train` saves: a face space, a face discriminant and two thresholds."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from kinlens.core.arrays import Floats
from kinlens.detection.context import Networks, get_networks
from kinlens.eigenfaces.basis import Eigenfaces
from kinlens.eigenfaces.discriminant import FaceLikeness, load_backgrounds, sample_patches
from kinlens.eigenfaces.faceset import Faces, FaceSet, Shape, read_face, read_face_set
from kinlens.eigenfaces.recognition import UserBase, find_best_threshold
from kinlens.eigenfaces.results import Threshold
from kinlens.errors import DataError
from kinlens.io.files import PathLike
from kinlens.io.images import Source
from kinlens.ml.estimator import Estimator

NON_FACE_COUNT = 300


@dataclass(eq=False, kw_only=True)
class EigenModel(Estimator):
    """A face space with a face discriminant and decision thresholds, from `train_eigenfaces`.

    Parameters
    ----------
    space : Eigenfaces or Fisherfaces
    aligned : bool
        Whether a photo's face is detected and aligned before projection.

    Attributes
    ----------
    likeness_ : Estimator
        The discriminant between faces and non-faces.
    thresholds_ : dict of str to float
        The maximum accepted cost for "face or not" and, if it was learned, for "verification".
    """

    space: Eigenfaces = field(default_factory=Eigenfaces)
    aligned: bool = False

    def fit(self, faces: FaceSet) -> Self:
        """Fit the face space and the discriminant.

        Parameters
        ----------
        faces : FaceSet

        Returns
        -------
        self
        """
        self.space.fit(faces.faces, faces.people)
        self.likeness_ = FaceLikeness().fit(faces.faces, load_backgrounds())
        self.thresholds_: dict[str, float] = {}
        return self

    def calibrate_thresholds(self, faces: FaceSet, seed: int) -> dict[str, Threshold]:
        """Set `thresholds_` on held-out faces, with a copy of the model fitted to the rest.

        Parameters
        ----------
        faces : FaceSet
            The training faces.
        seed : int
            The seed of the 70/30 split.

        Returns
        -------
        dict of str to Threshold
        """
        (train, test), thresholds = faces.split(seed), {}
        if not len(test):  # every person has one face
            order = np.random.default_rng(seed).permutation(len(faces))
            train, test = (faces[indices] for indices in np.split(order, [len(faces) * 7 // 10]))
        elif threshold := self._find_verification_threshold(train, test):
            thresholds["verification"] = threshold
        thresholds["face or not"] = find_discriminant_threshold(
            train.faces, test.faces, sample_non_faces(self.space.shape_)
        )
        self.thresholds_ = {name: threshold.value for name, threshold in thresholds.items()}
        return thresholds

    def _find_verification_threshold(self, train: FaceSet, test: FaceSet) -> Threshold | None:
        space = self.space.clone().set_params(components=min(len(self.space.axes_), len(train)))
        try:
            space.fit(train.faces, train.people)
        except DataError:  # too few faces remain
            return None
        users = UserBase().fit(space, train.faces, train.people)
        return users.find_threshold(users.compute_distances(space, test.faces), test.people)

    def read_face(self, source: Source, networks: Networks) -> Faces:
        """Read one photo in the model's shape.

        Parameters
        ----------
        source : path, bytes, ndarray or PIL.Image.Image
        networks : Networks
            Used if the model is `aligned`.

        Returns
        -------
        (1, *space.shape_) ndarray of uint8
        """
        return read_face(source, self.space.shape_, networks if self.aligned else None)[None]

    def load_faces(self, data: FaceSet | PathLike, networks: Networks | None = None) -> FaceSet:
        """Read or resize labelled faces to the model's shape.

        Parameters
        ----------
        data : FaceSet or path
            A path as for `read_faces`.
        networks : Networks, optional
            Used if the model is `aligned`. By default, those that `using` selects.

        Returns
        -------
        FaceSet
        """
        if isinstance(data, FaceSet):
            return data.resize_faces(self.space.shape_)
        networks = (networks or get_networks()) if self.aligned else None
        return read_face_set(Path(data), self.space.shape_, networks)


def sample_non_faces(shape: Shape) -> Faces:
    """Sample the backgrounds that `find_discriminant_threshold` does not train on."""
    return sample_patches(load_backgrounds()[1::2], shape, NON_FACE_COUNT)


def find_discriminant_threshold(train: Faces, test: Faces, non_faces: Faces) -> Threshold:
    score_faces = FaceLikeness().fit(train, load_backgrounds()[::2]).score_faces
    return find_face_threshold(-score_faces(test), -score_faces(non_faces))


def find_face_threshold(face_costs: Floats, non_face_costs: Floats) -> Threshold:
    costs = np.r_[face_costs, non_face_costs]
    return find_best_threshold(costs, np.arange(len(costs)) < len(face_costs))
