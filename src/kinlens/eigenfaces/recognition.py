"""The user base, nearest-neighbour search, and threshold selection."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kinlens.core.arrays import Booleans, Floats, Integers, Strings, Vectors
from kinlens.eigenfaces.basis import Eigenfaces
from kinlens.eigenfaces.faceset import Faces
from kinlens.eigenfaces.results import Recognition, Threshold, UserMatch
from kinlens.errors import DataError, ModelError
from kinlens.ml.estimator import Estimator
from kinlens.ml.metrics import Roc

BLOCK_SIZE = 1 << 18  # distances: a block fits in the CPU cache


def _split_probes(probes: Vectors, gallery_size: int) -> list[Vectors]:
    step = max(32, BLOCK_SIZE // gallery_size)
    return np.split(probes, range(step, len(probes), step))


def find_nearest_indices(gallery: Vectors, probes: Vectors) -> Integers:
    """Return the index of each probe's nearest gallery row."""
    # One matrix product gives p.g - |g|^2 / 2, which is largest for the nearest row.
    weights = np.vstack([gallery.T, np.square(gallery).sum(1) / -2])
    blocks = _split_probes(np.hstack([probes, np.ones_like(probes[:, :1])]), len(gallery))
    return np.concatenate([(block @ weights).argmax(1) for block in blocks])


class UserBase(Estimator):
    """Enrolled faces. The distance to a person is the minimum over that person's faces.

    Attributes
    ----------
    names_ : (people,) ndarray of str
        In sorted order.
    signatures_ : (n, d) ndarray
    person_ : (n,) ndarray
        Each signature's index into `names_`.
    max_mse_ : float or None
        The verification threshold, if `enroll` was given probes.
    """

    max_mse_: float | None = None

    def fit(self, space: Eigenfaces, faces: Faces, people: ArrayLike) -> Self:
        """Enrol faces.

        Parameters
        ----------
        space : Eigenfaces or Fisherfaces
            Already fitted.
        faces : (n, *space.shape_) ndarray
        people : (n,) array_like
            Each face's name.

        Returns
        -------
        self
        """
        self.names_, labels = np.unique(np.asarray(people), return_inverse=True)
        if len(labels) != len(faces) or not len(faces):
            raise DataError(f"Expected a name per face, got {len(labels)} for {len(faces)} faces.")
        order = np.argsort(labels, kind="stable")
        self.person_, self.signatures_ = labels[order], space.compute_signatures(faces)[order]
        self.space_, self.shape_ = space.digest, space.shape_
        return self

    def _compute_probe_signatures(self, space: Eigenfaces, faces: Faces) -> Vectors:
        self.check_fitted()
        if self.space_ != space.digest:
            sizes = ["{1}x{0}".format(*estimator.shape_, 1) for estimator in (self, space)]
            raise ModelError(
                f"The user base was enrolled with another model (of {sizes[0]} faces; this one is "
                f"of {sizes[1]}). Give that model, or enrol again."
            )
        return space.compute_signatures(faces)

    def predict(self, space: Eigenfaces, faces: Faces) -> Strings:
        """Identify each face as its nearest user.

        Parameters
        ----------
        space : Eigenfaces or Fisherfaces
            The space given to `fit`.
        faces : (n, *space.shape_) ndarray

        Returns
        -------
        (n,) ndarray of str
        """
        probes = self._compute_probe_signatures(space, faces)
        names: Strings = self.names_[self.person_[find_nearest_indices(self.signatures_, probes)]]
        return names

    def compute_distances(self, space: Eigenfaces, faces: Faces) -> Floats:
        """Compute the mean squared error between each face's signature and each user's nearest.

        Parameters
        ----------
        space : Eigenfaces or Fisherfaces
            The space given to `fit`.
        faces : (n, *space.shape_) ndarray

        Returns
        -------
        (n, people) ndarray
        """
        from scipy.spatial.distance import cdist

        probes = self._compute_probe_signatures(space, faces)
        gallery = self.signatures_.astype(float)
        starts = np.flatnonzero(np.diff(self.person_, prepend=-1))
        blocks = (cdist(b, gallery, "sqeuclidean") for b in _split_probes(probes, len(gallery)))
        sums: Floats = np.concatenate([np.minimum.reduceat(block, starts, 1) for block in blocks])
        return sums / int(gallery.shape[1])

    def rank_users(self, distances: Floats, photo: str, top: int, truth: str | None) -> Recognition:
        """Rank the users by their distance to one face.

        Parameters
        ----------
        distances : (people,) ndarray
            One row of `compute_distances`.
        photo : str
            The face's name in the result.
        top : int
            The number of matches.
        truth : str or None
            The correct name, whose rank is reported.

        Returns
        -------
        Recognition
        """
        order = np.argsort(distances, kind="stable")
        names, errors = self.names_[order].tolist(), distances[order].tolist()
        matches = (UserMatch(i + 1, str(name), errors[i]) for i, name in enumerate(names[:top]))
        return Recognition(
            photo=photo,
            matches=tuple(matches),
            confidence=(errors[1] - errors[0]) / (errors[1] or 1) if len(errors) > 1 else None,
            truth=truth,
            rank_of_truth=names.index(truth) + 1 if truth in names else None,
        )

    def find_threshold(self, distances: Floats, people: Strings) -> Threshold | None:
        """Select a verification threshold, with every probe claiming to be every user.

        Parameters
        ----------
        distances : (n, people) ndarray
            From `compute_distances`.
        people : (n,) ndarray of str
            Each probe's true name.

        Returns
        -------
        Threshold or None
            None if there is no genuine claim or no impostor claim.
        """
        genuine = (people[:, None] == self.names_).ravel()
        return find_best_threshold(distances.ravel(), genuine) if 0 < genuine.mean() < 1 else None


def find_best_threshold(costs: Floats, is_positive: Booleans) -> Threshold:
    """Return the maximum accepted cost that minimizes FPR ** 2 + FNR ** 2."""
    roc = Roc.from_scores(-costs, is_positive)
    curve = np.array([-roc.thresholds, roc.false_alarm_rate, 1 - roc.detection_rate])[:, 1:]
    thresholds, false_positive_rates, false_negative_rates = curve
    best = int(np.argmin(false_positive_rates**2 + false_negative_rates**2))
    return Threshold(
        # Every value up to the next cost is equivalent here; the midpoint maximizes the margin.
        value=float(thresholds[best : best + 2].mean()),
        false_positive_rate=float(false_positive_rates[best]),
        false_negative_rate=float(false_negative_rates[best]),
        false_positives=int(roc.false_positives[best + 1]),
        negatives=int(roc.false_positives[-1]),
        false_negatives=int(roc.true_positives[-1] - roc.true_positives[best + 1]),
        positives=int(roc.true_positives[-1]),
        curve=curve,
    )
