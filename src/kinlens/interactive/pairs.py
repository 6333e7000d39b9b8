"""A data set's test pairs, each with its truth and the model's verdict."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from kinlens.core.arrays import Integers, Photo
from kinlens.core.parallel import Progress
from kinlens.detection.geometry import crop_thumbnail
from kinlens.errors import SettingError, check_choice
from kinlens.evaluation.benchmark import MethodSource, bench
from kinlens.evaluation.results import Evaluation
from kinlens.io.files import PathLike
from kinlens.io.images import read_photo
from kinlens.io.sources import resolve_faces
from kinlens.kinship.results import RELATION_LABELS, get_verdict
from kinlens.reports.kinship_text import format_ratio

type Subset = Literal["all", "right", "wrong", "kin", "strangers"]
type Order = Literal["listed", "most alike", "least alike"]

RELATION_NAMES = {
    "fs": "father and son",
    "fd": "father and daughter",
    "fc": "father and child",
    "ms": "mother and son",
    "md": "mother and daughter",
    "mc": "mother and child",
    "bb": "brothers",
    "ss": "sisters",
    "sibs": "brother and sister",
    "gfgs": "grandfather and grandson",
    "gfgd": "grandfather and granddaughter",
    "gmgs": "grandmother and grandson",
    "gmgd": "grandmother and granddaughter",
} | RELATION_LABELS


@dataclass(frozen=True, slots=True, kw_only=True)
class Pair:
    """One test pair of a data set, with its label and the model's verdict.

    Attributes
    ----------
    row : int
        The index in the `PairSet`.
    faces : tuple of int
        The indices for `PairSet.crop_face`, parent first.
    names : tuple of str
        The photos' paths, relative to the data set.
    relation : str
        The claimed relation, such as "father and son".
    kin : bool
        The true label.
    log10_lr : float
        The log10 likelihood ratio.
    ratio : str
        The formatted ratio, such as "12" or "1/3.5".
    verdict : str
        The ratio on the verbal scale.
    right : bool
        Whether a decision at a ratio of 1 is correct.
    """

    row: int
    faces: tuple[int, ...]
    names: tuple[str, ...]
    relation: str
    kin: bool
    log10_lr: float
    ratio: str
    verdict: str
    right: bool


class PairSet:
    """A sequence of `Pair`, each scored by a model that was not trained on it.

    Create one with `open_pairs`.

    Parameters
    ----------
    evaluation : Evaluation
        A result of `bench` for the pair task.
    root : Path
        The data set's directory or file.

    Attributes
    ----------
    evaluation : Evaluation
        The metrics over all pairs.
    """

    def __init__(self, evaluation: Evaluation, root: Path) -> None:
        assert evaluation.outcomes is not None
        self.evaluation, self._outcomes = evaluation, evaluation.outcomes
        self._directory = root if root.is_dir() else root.parent
        self._trials, self._ratios = self._outcomes.trials, self._outcomes.log10_lr

    def __len__(self) -> int:
        return len(self._trials)

    def __getitem__(self, row: int) -> Pair:
        if not 0 <= row < len(self):
            raise SettingError(f"row must be between 0 and {len(self) - 1}, got {row}.", "row")
        faces = tuple(self._trials.photos[row, ::-1].tolist())
        kin, log10_lr = bool(self._trials.kin[row]), float(self._ratios[row])
        paths = [os.path.relpath(self._outcomes.photos[face], self._directory) for face in faces]
        code = str(self._trials.relation[row])
        return Pair(
            row=row,
            faces=faces,
            names=tuple(Path(path).as_posix() for path in paths),
            relation=RELATION_NAMES.get(code, code),
            kin=kin,
            log10_lr=round(log10_lr, 4),
            ratio=format_ratio(log10_lr),
            verdict=get_verdict(log10_lr),
            right=(log10_lr > 0) == kin,
        )

    @property
    def relations(self) -> dict[str, str]:
        """The label of each relation code in the data set."""
        return {code: RELATION_NAMES.get(code, code) for code in self.evaluation.by_relation}

    def select_rows(
        self, subset: Subset = "all", relation: str | None = None, order: Order = "listed"
    ) -> Integers:
        """Filter and sort the pairs.

        Parameters
        ----------
        subset : {"all", "right", "wrong", "kin", "strangers"}, optional
            A filter by the model's correctness or by the true label.
        relation : str, optional
            A key of `relations`. By default, all relations.
        order : {"listed", "most alike", "least alike"}, optional
            The sort order.

        Returns
        -------
        (n,) ndarray of int
            The indices of the pairs.
        """
        kin = self._trials.kin
        is_correct = (self._ratios > 0) == kin
        masks = {
            "all": kin | ~kin,
            "right": is_correct,
            "wrong": ~is_correct,
            "kin": kin,
            "strangers": ~kin,
        }
        signs = {"listed": 0, "most alike": -1, "least alike": 1}
        check_choice("subset", subset, tuple(masks))
        check_choice("order", order, tuple(signs))
        rows = np.flatnonzero(masks[subset] & (not relation or self._trials.relation == relation))
        return rows[np.argsort(signs[order] * self._ratios[rows], kind="stable")]

    def crop_face(self, face: int, side: int) -> Photo:
        """Crop a square thumbnail of one face.

        Parameters
        ----------
        face : int
            An index from `Pair.faces`.
        side : int
            The thumbnail's side, in pixels.

        Returns
        -------
        (side, side, 3) ndarray of uint8
            RGB pixels.
        """
        if face not in self._outcomes.boxes:
            raise SettingError(f"face must be an index from Pair.faces, got {face}.", "face")
        photo = read_photo(resolve_faces(self._outcomes.photos[face])[0].photo)
        box = np.array(self._outcomes.boxes[face])
        if (box[2:] - box[:2]).max() * 1.5 > min(photo.shape[:2]):  # already a face crop
            half, centre = min(photo.shape[:2]) / 2, np.divide(photo.shape[1::-1], 2)
            centre = np.clip((box[:2] + box[2:]) / 2, half, 2 * centre - half)
            return crop_thumbnail(photo, [*(centre - half), *(centre + half)], side, margin=1)
        return crop_thumbnail(photo, box.tolist(), side, margin=1.4)


def open_pairs(
    root: PathLike,
    method: MethodSource = "learned",
    *,
    dataset: str | None = None,
    progress: Progress | None = None,
) -> PairSet:
    """Score the test pairs of any data set that `bench` reads.

    Parameters
    ----------
    root : path-like
        The data set's directory or file.
    method : str, Method or Model, optional
        What scores the pairs, as in `bench`.
    dataset : str, optional
        The data set's name. By default, it is detected from the files.
    progress : callable, optional
        Called as ``progress(stage, done, total)``.

    Returns
    -------
    PairSet
        The pairs with their likelihood ratios.
    """
    (evaluation,) = bench(dataset, root, method, task="pair", progress=progress)
    assert isinstance(evaluation, Evaluation)
    return PairSet(evaluation, Path(root))
