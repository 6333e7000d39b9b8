"""The results of inferring who is in a photo."""

from collections.abc import Callable
from dataclasses import dataclass

from kinlens.album.results import AlbumFace, AlbumPhoto, Group
from kinlens.core.results import Displayable, create_hidden_field


@dataclass(frozen=True, slots=True, kw_only=True)
class Driver:
    """One photographed person's term in a candidate's evidence.

    Attributes
    ----------
    name : str
        The person's name.
    relation : str
        To the candidate, such as "mother". "self" for the candidate's own photos.
    log10_lr : float
        The contribution to the candidate's log10 likelihood ratio.
    group : int
        The group's id.
    relative : str or None
        The person's tree id.
    cover : int or None
        The id of the group's clearest face.
    """

    name: str
    relation: str
    log10_lr: float
    group: int
    relative: str | None
    cover: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    """A person whom a face may show.

    Attributes
    ----------
    name : str
        The person's name.
    relative : str or None
        The tree id, or None for a named person outside the tree.
    group : int or None
        The group's id.
    cover : int or None
        The id of the group's clearest face.
    born : str or None
        The date of birth, as the tree states it.
    died : str or None
        The date of death, as the tree states it.
    probability : float
        The posterior, among all candidates and the outsider.
    log10_lr : float
        The log10 likelihood ratio against an unrelated outsider.
    drivers : tuple of Driver
        The largest terms of `log10_lr`, by descending magnitude.
    ruled_out : str or None
        The reason, if this person is excluded.
    cautions : tuple of str
        What limits the evidence.
    sex_log10_lr : float
        The term of `log10_lr` from the face's apparent sex: above 0 if it fits the tree's.
    age : float or None
        The person's age in years at the middle of the photo's date, if both dates are known.
    age_log10_lr : float
        The term of `log10_lr` from the face's age: above 0 if it fits the person's.
    context_log10_lr : float
        In a joint naming, the log10 factor by which the rest of the photo changes this person's
        odds. It is not a part of `log10_lr`.
    """

    name: str
    relative: str | None
    group: int | None
    cover: int | None
    born: str | None
    died: str | None
    probability: float
    log10_lr: float
    drivers: tuple[Driver, ...]
    ruled_out: str | None = None
    cautions: tuple[str, ...] = ()
    sex_log10_lr: float = 0.0
    age: float | None = None
    age_log10_lr: float = 0.0
    context_log10_lr: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Who(Displayable):
    """The ranking from `Album.who`.

    Attributes
    ----------
    face : AlbumFace or None
        None for a photo that is not in the album.
    date : str or None
        The photo's date.
    candidates : tuple of Candidate
        By descending probability.
    outside : float
        The probability of someone outside the tree.
    others : float
        The probability of all the candidates that are not listed.
    considered : int
        The number of people who are not ruled out.
    ruled_out : tuple of Candidate
        The excluded people whom the face would fit best.
    cautions : tuple of str
        What limits the evidence.
    ruled_out_others : int
        The number of excluded people beyond those in `ruled_out`.
    apparent_sex : str or None
        "M" or "F", if the face's apparent sex changes the evidence for any candidate.
    apparent_age : float or None
        The network's estimate of the face's age, in years.
    age_range : tuple of float or None
        The ages that are weighed: the user's range, or else the estimate's 80% interval.
    is_age_given : bool
        Whether `age_range` is the user's.
    """

    face: AlbumFace | None
    date: str | None
    candidates: tuple[Candidate, ...]
    outside: float
    others: float
    considered: int
    ruled_out: tuple[Candidate, ...]
    cautions: tuple[str, ...]
    ruled_out_others: int = 0
    apparent_sex: str | None = None
    apparent_age: float | None = None
    age_range: tuple[float, float] | None = None
    is_age_given: bool = False
    # Adds the pictures and the tree, for `kinlens.report`.
    build_report: Callable[..., object] | None = create_hidden_field()


@dataclass(frozen=True, slots=True, kw_only=True)
class FaceNaming:
    """One face of a joint naming.

    Attributes
    ----------
    face : AlbumFace
        The face. A confirmed name is taken as given.
    best : Candidate or None
        Its person in the best joint naming. None for an outsider, and if `who` is None.
    who : Who or None
        Its ranking, with marginal probabilities. None for a face with a confirmed name, and for a
        region in which no face was found.
    """

    face: AlbumFace
    best: Candidate | None
    who: Who | None


@dataclass(frozen=True, slots=True, kw_only=True)
class PhotoNaming(Displayable):
    """The joint naming from `Album.identify_faces`.

    Attributes
    ----------
    photo : AlbumPhoto
        The photo.
    faces : tuple of FaceNaming
        Left to right.
    year_range : tuple of int or None
        The 80% interval of the photo's year, if someone with a year of birth is probably in it.
    """

    photo: AlbumPhoto
    faces: tuple[FaceNaming, ...]
    year_range: tuple[int, int] | None
    # Adds the pictures and the tree, for `kinlens.report`.
    build_report: Callable[..., object] | None = create_hidden_field()


@dataclass(frozen=True, slots=True, kw_only=True)
class DatingFace:
    """One named face's evidence about a photo's date.

    Attributes
    ----------
    face : AlbumFace
        The face, with its name.
    born : str or None
        The date of birth, as the tree states it. None if it is inferred from relatives.
    age : float
        The apparent age, in years.
    age_range : tuple of float
        Its 80% interval.
    year_range : tuple of int
        The 80% interval of the photo's year, from this face alone.
    """

    face: AlbumFace
    born: str | None
    age: float
    age_range: tuple[float, float]
    year_range: tuple[int, int]


@dataclass(frozen=True, slots=True, kw_only=True)
class DateEstimate(Displayable):
    """The estimate from `Album.estimate_date`.

    Attributes
    ----------
    photo : AlbumPhoto
        The photo. Its own date is not used.
    year : int or None
        The median. None if no named face has a year of birth.
    year_range : tuple of int or None
        The first and last year of the 80% interval.
    faces : tuple of DatingFace
        The faces that the estimate uses, left to right.
    cautions : tuple of str
        What limits or contradicts the estimate.
    """

    photo: AlbumPhoto
    year: int | None
    year_range: tuple[int, int] | None
    faces: tuple[DatingFace, ...]
    cautions: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class QueuedGroup:
    """An unnamed group, with what its name would settle.

    Attributes
    ----------
    group : Group
        The group.
    score : float
        `photos`, plus a quarter of `companions`, plus half of `similar`.
    photos : int
        The number of its photos. The versions of a photo count as one.
    companions : int
        The number of other unnamed faces in those photos, up to 8 in each.
    similar : int
        The number of faces in similar unnamed groups, up to `photos` in each.
    """

    group: Group
    score: float
    photos: int
    companions: int
    similar: int


@dataclass(frozen=True, slots=True, kw_only=True)
class GroupQueue(Displayable):
    """One page of the queue from `Album.rank_unnamed_groups`.

    Attributes
    ----------
    groups : tuple of QueuedGroup
        By descending score.
    total : int
        The number of unnamed groups.
    """

    groups: tuple[QueuedGroup, ...]
    total: int
