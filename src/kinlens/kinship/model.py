"""The kinship model, which maps aligned faces to likelihood ratios."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from kinlens.core.arrays import Floats, Tuples
from kinlens.errors import ModelError
from kinlens.features.base import Describer
from kinlens.inference.registry import WEIGHTS_DIRECTORY
from kinlens.kinship.results import RELATION_LABELS
from kinlens.kinship.source import SourceDetector
from kinlens.ml.calibration import Calibration
from kinlens.ml.estimator import Estimator
from kinlens.scorers.base import Scorer

MIN_SUPPORT_FRACTION = 0.25  # of a log ratio, that a measured discount leaves


@dataclass(eq=False, kw_only=True)
class Model(Estimator):
    """A describer, a fitted scorer and its calibrations.

    Get one from `load_model` or `train`, and pass it as `model` to `compare`, `trio` or `rank`.

    Parameters
    ----------
    method : str
        The name of the method that was trained.
    describer : Describer
        Maps an aligned face to a feature vector.
    scorer : Scorer
        Maps a pair or trio of feature vectors to a raw score.
    calibrations : dict of str to Calibration
        Maps from scores to log10 likelihood ratios, by relation, and under "trio".
    among_alike : dict of str to Calibration
        The same, with in-laws as the alternative hypothesis.
    shared_photo : float
        The log10 ratio that unrelated people gain from appearing in one photo.
    detector : str or None
        The digest of the detector that aligned the training faces. None in format 1 files.
    source_detector : SourceDetector or None
        Recognizes separate files as crops of one photo. Only the bundled model has one.
    """

    method: str
    describer: Describer
    scorer: Scorer
    calibrations: dict[str, Calibration]
    among_alike: dict[str, Calibration] = field(default_factory=dict)
    shared_photo: float = 0.0
    detector: str | None = None
    source_detector: SourceDetector | None = None

    def get_calibration(self, relation: str) -> Calibration:
        """Return the calibration of `relation`, or raise `ModelError` if there is none."""
        if relation not in self.calibrations:
            available = ", ".join(name for name in self.calibrations if name != "trio")
            label = RELATION_LABELS.get(relation, f"`{relation}`")
            raise ModelError(
                f"The model is not calibrated for {label}. Its relations: {available}."
            )
        return self.calibrations[relation]

    @property
    def parent_relation(self) -> str:
        """The calibration key for a child and one parent: "parent" if present, else "any"."""
        return "parent" if "parent" in self.calibrations else "any"

    def predict_log10_lr(
        self,
        tuples: Tuples,
        quality: Floats,
        relation: str = "any",
        links: Floats | None = None,
        *,
        among_alike: bool = False,
    ) -> Floats:
        """Predict the log10 likelihood ratio of each pair or trio.

        Parameters
        ----------
        tuples : ndarray of shape (n, people, d)
            Feature vectors, child first. `people` is 2 or 3.
        quality : ndarray of shape (n, people)
            Face qualities, from 0 to 1.
        relation : str
            The calibration to use for pairs.
        links : ndarray of shape (n, people - 1), optional
            The probability that the child was cropped from the same photo as each parent.
        among_alike : bool
            Use in-laws as the alternative hypothesis.

        Returns
        -------
        ndarray of shape (n,)
        """
        links = np.zeros_like(quality[:, 1:]) if links is None else links
        if tuples.shape[1] == 3:
            if "trio" not in self.calibrations:
                return self.predict_parent_log10_lrs(tuples, quality, links).mean(1)
            relation = "trio"
        calibration = self.among_alike[relation] if among_alike else self.get_calibration(relation)
        ratios = calibration.predict_unbounded(self.scorer.decision_function(tuples))
        # A shared photo discounts a positive ratio, but never makes it negative.
        max_discount = ratios * (1 - MIN_SUPPORT_FRACTION if self.source_detector else 1)
        ratios = ratios - np.clip(max_discount, 0, self.shared_photo * links.sum(1))
        # Clip before weighting, or a low-quality face with an outlier score reaches the bound.
        return compute_joint_quality(quality) * calibration.clip_to_bounds(ratios)

    def predict_links(self, signatures: Tuples) -> Floats:
        """Return `links` for `predict_log10_lr`, from the faces' source signatures."""
        if self.source_detector is None:
            return np.zeros((len(signatures), signatures.shape[1] - 1))
        pairs = (signatures[:, [0, parent]] for parent in range(1, signatures.shape[1]))
        return np.column_stack(list(map(self.source_detector.predict_probabilities, pairs)))

    def predict_parent_log10_lrs(self, trios: Tuples, quality: Floats, links: Floats) -> Floats:
        """Return the child-father and child-mother log10 ratios, of shape (n, 2)."""
        return np.column_stack(
            [
                self.predict_log10_lr(
                    trios[:, [0, p]], quality[:, [0, p]], self.parent_relation, links[:, [p - 1]]
                )
                for p in (1, 2)
            ]
        )

    def compute_father_lead(self, trios: Tuples, quality: Floats) -> Floats:
        """Return the child-father minus the child-mother log10 ratio, of shape (n,).

        The ratios are not clipped, because two ratios at the bound would tie.
        """
        father, mother = (self.scorer.decision_function(trios[:, [0, p]]) for p in (1, 2))
        slope = self.get_calibration(self.parent_relation).slope_
        lead: Floats = slope * (father - mother) * quality[:, 0] * quality[:, 1:].min(1)
        return lead


def compute_joint_quality(quality: Floats) -> Floats:
    """Return the child's quality times the mean quality of the parents."""
    joint: Floats = quality[:, 0] * quality[:, 1:].mean(1)
    return joint


@cache
def load_bundled_model() -> Model:
    return Model.load(WEIGHTS_DIRECTORY / "kinship.npz")
