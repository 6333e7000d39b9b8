"""Kinship and identity results. Text, JSON and HTML are views of them."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, Final, Literal, cast

from kinlens.core.arrays import Photo
from kinlens.core.results import Displayable, create_hidden_field
from kinlens.detection.results import Face
from kinlens.errors import check_prior
from kinlens.ml.calibration import Population

type Relation = Literal["any", "parent", "sibling", "grandparent"]
type Verdict = Literal[
    "strong support for kinship",
    "moderate support for kinship",
    "weak support for kinship",
    "cannot tell",
    "weak support for no kinship",
    "moderate support for no kinship",
    "strong support for no kinship",
    "probably the same person",
    "strong support for one person",
    "moderate support for one person",
    "weak support for one person",
    "weak support for two people",
    "moderate support for two people",
    "strong support for two people",
]
NOT_DNA = "This weighs resemblance in photos. It is not a DNA test."
SAME_PERSON: Final = "probably the same person"
CANNOT_TELL: Final = "cannot tell"
VERDICT_THRESHOLDS = ((100, "strong"), (10, "moderate"), (2, "weak"))  # by minimum likelihood ratio
RELATION_LABELS = {
    "any": "close relatives",
    "parent": "parent and child",
    "sibling": "siblings",
    "grandparent": "grandparent and grandchild",
    "trio": "two parents and their child",
    "identity": "one person",
}


def get_verdict(
    log10_lr: float, hypotheses: tuple[str, str] = ("kinship", "no kinship")
) -> Verdict:
    for threshold, strength in VERDICT_THRESHOLDS:
        if abs(log10_lr) >= math.log10(threshold):
            hypothesis = hypotheses[0] if log10_lr > 0 else hypotheses[1]
            return cast(Verdict, f"{strength} support for {hypothesis}")
    return CANNOT_TELL


@dataclass(frozen=True, slots=True, kw_only=True)
class UsedFace:
    """A face that contributed to an `Evidence`."""

    photo: str
    face: Face
    quality: float  # from 0 to 1: the weight of the face
    aligned: Photo | None = create_hidden_field()
    sketch: Photo | None = create_hidden_field()  # the describer's visualization, if it has one
    preview: Photo | None = create_hidden_field()  # the downscaled photo
    preview_scale: float = create_hidden_field(1.0)


@dataclass(frozen=True, slots=True, kw_only=True)
class Resemblance:
    log10_lr: float
    verdict: Verdict
    share: float  # this parent's fraction of the resemblance to both


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence(Displayable):
    """The evidence that two people are related: the result of `compare`.

    Attributes
    ----------
    log10_lr : float
        The log10 likelihood ratio. At 1.0, the faces are ten times likelier for relatives than
        for unrelated people.
    verdict : Verdict
        The ratio in words: weak from 2, moderate from 10 and strong from 100, in either direction.
    relation : str
        The relation that was tested.
    log10_lr_among_alike : float or None
        The ratio against in-laws, who have similar ancestry and age. None if the model has no
        such calibration for `relation`.
    same_person : bool
        Whether the faces probably show one person.
    cautions : tuple of str
        Conditions that make the result less reliable.
    people : tuple of tuple of UsedFace
        The faces used for each person, in argument order.
    population : Population or None
        The calibration's reference population. For reports; not in JSON.
    reasons : dict of str to float, or None
        Each feature's contribution, if the method provides it. For reports; not in JSON.
    """

    log10_lr: float
    verdict: Verdict
    relation: str
    log10_lr_among_alike: float | None = None
    same_person: bool = False
    cautions: tuple[str, ...] = ()
    people: tuple[tuple[UsedFace, ...], ...] = field(default=(), compare=False)
    population: Population | None = create_hidden_field()
    reasons: dict[str, float] | None = create_hidden_field()

    @property
    def ratio(self) -> float:
        """The likelihood ratio, ``10 ** log10_lr``."""
        return float(10**self.log10_lr)

    def probability(self, prior: float = 0.5) -> float:
        """Compute the posterior probability of the hypothesis by Bayes' rule.

        Parameters
        ----------
        prior : float
            Its probability without the photos, strictly between 0 and 1.

        Returns
        -------
        float

        Raises
        ------
        SettingError
            If `prior` is out of range.
        """
        odds = self.ratio * check_prior(prior) / (1 - prior)
        return odds / (1 + odds)


@dataclass(frozen=True, slots=True, kw_only=True)
class TrioEvidence(Evidence):
    """The `Evidence` that a couple are a child's parents: the result of `trio`.

    Attributes
    ----------
    resemblance : dict of str to Resemblance
        The `log10_lr`, `verdict` and `share` of each parent, under "father" and "mother".
    takes_after : {"father", "mother", "neither clearly"}
        The parent whom the child resembles more.
    mean_of_pairs_log10_lr : float
        The mean of the two child-parent log10 ratios.
    """

    resemblance: dict[str, Resemblance]
    takes_after: Literal["father", "mother", "neither clearly"]
    mean_of_pairs_log10_lr: float


@dataclass(frozen=True, slots=True, kw_only=True)
class IdentityEvidence(Evidence):
    """The `Evidence` that two faces show one person: the result of `verify`.

    Attributes
    ----------
    log10_lr : float
        The log10 likelihood ratio of one person against two unrelated people.
    log10_lr_against_relative : float
        The same against a parent, child or sibling.
    """

    log10_lr_against_relative: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Ranked(Displayable):
    """One candidate in the result of `rank`.

    Attributes
    ----------
    candidate : str
        The candidate's name.
    log10_lr : float or None
        The log10 likelihood ratio of kinship.
    verdict : Verdict or None
        The ratio in words.
    probability : float or None
        The posterior probability that this candidate, of all those given, is the relative.
    cautions : tuple of str
        Conditions that make the result less reliable.
    error : str or None
        Why the candidate cannot be scored. The numeric fields are then None.
    evidence : Evidence or None
        The full comparison. For reports; not in JSON.
    """

    candidate: str
    log10_lr: float | None = None
    verdict: Verdict | None = None
    probability: float | None = None
    cautions: tuple[str, ...] = ()
    error: str | None = None
    evidence: Evidence | None = create_hidden_field()


@dataclass(frozen=True, slots=True, kw_only=True)
class Similarity(Displayable):
    """An uncalibrated cosine, from `similarities`. It orders faces and is not evidence.

    Attributes
    ----------
    candidate : str
        The other person's name.
    similarity : float or None
        The cosine of the two embeddings, from -1 to 1.
    log10_lr : None
        Always None.
    verdict : str
        Always "not evidence".
    cautions : tuple of str
        Conditions that make the result less reliable.
    error : str or None
        Why the candidate cannot be scored.
    """

    candidate: str
    similarity: float | None = None
    log10_lr: None = None
    verdict: Literal["not evidence"] = "not evidence"
    cautions: tuple[str, ...] = ()
    error: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoredRow:
    cells: dict[str, str]  # the input row
    log10_lr: float | None = None
    verdict: Verdict | None = None
    error: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoredTable(Displayable):
    """The result of `score`: the input table, with a result for each row.

    Attributes
    ----------
    columns : tuple of str
        The names of the input columns. An input `verdict` becomes `input_verdict`, and likewise
        `log10_lr` and `error`.
    rows : tuple of ScoredRow
        Each has the input `cells`, and either `log10_lr` and `verdict`, or an `error`.
    """

    ADDED: ClassVar[tuple[str, ...]] = ("log10_lr", "verdict", "error")

    columns: tuple[str, ...]
    rows: tuple[ScoredRow, ...]

    def records(self) -> list[dict[str, Any]]:
        """Flatten the rows, as for `csv.DictWriter` or `pandas.DataFrame`.

        Returns
        -------
        list of dict
            The input cells of each row, with "log10_lr", "verdict" and "error".
        """
        return [row.cells | {name: getattr(row, name) for name in self.ADDED} for row in self.rows]
