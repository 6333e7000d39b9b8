"""Results of benchmarks and training."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kinlens.core.arrays import Floats, Integers
from kinlens.core.results import Displayable, create_hidden_field
from kinlens.datasets.base import Dataset, Trials
from kinlens.kinship.model import Model
from kinlens.ml.bootstrap import Difference


@dataclass(frozen=True, slots=True, eq=False)
class Outcomes:
    trials: Trials
    log10_lr: Floats
    scores: Floats  # what the ROC curve ranks
    folds: Integers  # from 1
    dataset: Dataset
    boxes: dict[int, tuple[float, ...]]  # empty if no photo was read

    @property
    def photos(self) -> list[Path]:
        return self.dataset.photos


@dataclass(frozen=True, slots=True, kw_only=True)
class LeakControlled:
    """Metrics on kin trials and on negatives matched to them in colour and lightness."""

    accuracy: float
    auc: float
    colour_only: float  # near 0.5 where the matching worked
    trials: int


@dataclass(frozen=True, slots=True, kw_only=True)
class GroupScore:
    trials: int
    accuracy: float
    cllr: float
    strangers_above_10: float  # the fraction of negatives with a ratio above 10


@dataclass(frozen=True, kw_only=True)
class Run(Displayable):
    dataset: str
    task: str
    method: str
    protocol: str
    faces_found: float | None
    left_out: tuple[str, ...] = ()
    reference: str | None = None


@dataclass(frozen=True, kw_only=True)
class Metrics(Displayable):
    """The verification metrics of a set of scores. Rates are fractions of 1.

    Attributes
    ----------
    trials : int
        The number of test trials.
    accuracy : float
        The accuracy at a likelihood ratio threshold of 1.
    auc, eer : float
        The area under the ROC curve, and the equal error rate.
    cllr, min_cllr : float
        The log likelihood ratio cost, 0 if perfect and 1 if uninformative; and its minimum over
        all monotonic calibrations of the scores.
    tar_at_far : dict of float to float or None
        The true accept rate at false accept rates of at most 0.1, 0.01 and 0.001. None where there
        are too few non-kin trials for one false accept.
    intervals : dict
        95% intervals of "accuracy", "auc" and "cllr", by resampling families.
    differences : dict
        Those three metrics minus the reference method's, each with `estimate`, a 95% `interval`
        and a two-sided `p_value` from a paired family bootstrap. Empty without a reference.
    """

    trials: int
    accuracy: float
    auc: float
    eer: float
    cllr: float
    min_cllr: float
    tar_at_far: dict[float, float | None]
    intervals: dict[str, tuple[float, float]]
    differences: dict[str, Difference]


@dataclass(frozen=True, kw_only=True)
class Evaluation(Metrics, Run):
    """The `Metrics` of one method, pooled over folds, and their breakdown.

    Attributes
    ----------
    dataset, task, method, protocol : str
        What was measured, and on which splits.
    faces_found : float or None
        The fraction of test photos in which the detector found a face; None if none was read.
    left_out : tuple of str
        One error message per unusable photo.
    reference : str or None
        The method that `differences` subtracts: the benchmark's first. None for that one.
    by_relation : dict
        The accuracy for each relation.
    by_group : dict
        Metrics for each subgroup with at least 20 trials of each class.
    colour_only : float or None
        The accuracy of the colour baseline on the same trials; None if no photo was read.
    leak_controlled : LeakControlled or None
        Metrics against colour-matched negatives; None if there are no matches.
    parents : dict or None
        For trios, the accuracy of each parent alone and of their mean.
    findings : dict
        The scorer's diagnostics.
    outcomes : Outcomes or None
        Each trial with its score, log10 ratio and fold. Not included in JSON.
    """

    by_relation: dict[str, float]
    by_group: dict[str, GroupScore]
    colour_only: float | None
    leak_controlled: LeakControlled | None
    parents: dict[str, float] | None = None
    findings: dict[str, Any] = field(default_factory=dict)
    outcomes: Outcomes | None = create_hidden_field()


@dataclass(frozen=True, kw_only=True)
class Retrieval(Run):
    """The retrieval metrics of one method.

    Attributes
    ----------
    dataset, task, method, protocol : str
        What was measured, and on which splits.
    faces_found : float or None
        The fraction of test photos in which the detector found a face; None if none was read.
    left_out : tuple of str
        One error message per unusable photo.
    reference : str or None
        The method that `differences` subtracts: the benchmark's first. None for that one.
    probes : int
        The number of probes with a relative in the gallery.
    gallery : int
        The mean gallery size.
    map : float
        The mean average precision (mAP).
    map_interval : (float, float)
        Its 95% bootstrap interval.
    rank : dict
        For each k, the fraction of probes with a relative in the top k.
    chance_map : float
        The mAP of a random order.
    colour_only : float or None
        The mAP of the colour baseline; None if no photo was read.
    differences : dict
        Under "map", the paired difference from the reference method, as in `Metrics`.
    """

    probes: int
    gallery: int
    map: float
    map_interval: tuple[float, float]
    rank: dict[int, float]
    chance_map: float
    colour_only: float | None
    differences: dict[str, Difference]


@dataclass(frozen=True, slots=True, kw_only=True)
class Trained(Displayable):
    """The result of `train`.

    Attributes
    ----------
    method : str
        The method's name.
    families, kin_trials : int
        The number of usable families, and of positive training trials.
    relations : tuple of str
        The relations that the model is calibrated for.
    left_out : tuple of str
        One error message per unusable photo.
    model : Model
        The fitted model.
    """

    method: str
    families: int
    kin_trials: int
    relations: tuple[str, ...]
    left_out: tuple[str, ...]
    model: Model = field(repr=False, compare=False)
