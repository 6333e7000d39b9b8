"""The results of the eigenface functions."""

from dataclasses import dataclass, field

from kinlens.core.arrays import Booleans, Floats, Photo
from kinlens.core.results import Displayable, create_hidden_field


@dataclass(frozen=True, slots=True, kw_only=True)
class Threshold:
    """A decision threshold on a cost, with its error rates.

    Attributes
    ----------
    value : float
        The maximum accepted cost.
    false_positive_rate, false_negative_rate : float
    false_positives, negatives : int
        The number of negative cases that `value` accepts, and of all negative cases.
    false_negatives, positives : int
        The number of positive cases that `value` rejects, and of all positive cases.
    curve : (3, n) ndarray
        Every candidate threshold, and the two rates at each.
    """

    value: float
    false_positive_rate: float
    false_negative_rate: float
    false_positives: int
    negatives: int
    false_negatives: int
    positives: int
    curve: Floats | None = create_hidden_field()


@dataclass(frozen=True, slots=True, kw_only=True)
class FitSummary[Product](Displayable):
    """A trained model or an enrolled user base.

    Attributes
    ----------
    faces, people : int
        The counts in the data.
    size : (width, height)
        Of a face, in pixels.
    components : int
    variance_kept : float
        The fraction of the variance that the eigenfaces explain.
    thresholds : dict of str to Threshold
    left_out : tuple of str
        The error message of each skipped file.
    product : EigenModel or UserBase
    """

    faces: int
    people: int
    size: tuple[int, int]
    components: int
    variance_kept: float
    thresholds: dict[str, Threshold]
    left_out: tuple[str, ...]
    product: Product = field(repr=False, compare=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Projection(Displayable):
    """A face's coefficients and reconstruction.

    Attributes
    ----------
    photo : str
        The photo's name.
    mse : float
        The reconstruction error, in squared grey levels.
    coefficients : tuple of float
    original, reconstruction : ndarray of uint8
        In the model's face shape.
    """

    photo: str
    mse: float
    coefficients: tuple[float, ...]
    original: Photo = create_hidden_field()
    reconstruction: Photo = create_hidden_field()


@dataclass(frozen=True, slots=True, kw_only=True)
class FaceCheck(Displayable):
    """Whether an image is a face.

    Attributes
    ----------
    photo : str
        The photo's name.
    is_face : bool
        Whether `cost` is at most `threshold`.
    mse : float
        The reconstruction error, in squared grey levels.
    cost : float
        `mse` if `max_mse` was given, and otherwise the negated discriminant score.
    threshold : float
    """

    photo: str
    is_face: bool
    mse: float
    cost: float
    threshold: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Verification(Displayable):
    """Whether a face belongs to the claimed user.

    Attributes
    ----------
    photo, name : str
        The photo's name, and the claimed user's.
    accepted : bool
        Whether `mse` is at most `threshold`.
    mse : float
        The distance to the user's nearest enrolled face.
    threshold : float
    """

    photo: str
    name: str
    accepted: bool
    mse: float
    threshold: float


@dataclass(frozen=True, slots=True)
class UserMatch:
    rank: int
    name: str
    mse: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Recognition(Displayable):
    """The users nearest to a face.

    Attributes
    ----------
    photo : str
        The photo's name.
    matches : tuple of UserMatch
        Nearest first, each with a `rank`, a `name` and an `mse`.
    confidence : float or None
        (second MSE - first MSE) / second MSE. None if there is only one user.
    truth : str or None
        The correct name, if given.
    rank_of_truth : int or None
        Its rank, counted from 1.
    """

    photo: str
    matches: tuple[UserMatch, ...]
    confidence: float | None
    truth: str | None = None
    rank_of_truth: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Region:
    """One window of a face search.

    Attributes
    ----------
    box : (left, top, right, bottom)
        In pixels of the photo.
    scale : float
    cost : float
        Lowest is best.
    """

    box: tuple[int, ...]
    scale: float
    cost: float


@dataclass(frozen=True, slots=True, kw_only=True)
class FoundRegions(Displayable):
    """The most face-like regions of a photo.

    Attributes
    ----------
    photo : str
        The photo's name.
    regions : tuple of Region
        Best first, each with a `box`, a `scale` and a `cost`.
    score : {"discriminant", "published"}
    scales : tuple of float
        The scales searched.
    marked : (height, width, 3) ndarray of uint8
        The photo with the regions outlined.
    crops : tuple of ndarray
        The pixels of each region.
    """

    photo: str
    regions: tuple[Region, ...]
    score: str
    scales: tuple[float, ...]
    marked: Photo = create_hidden_field()
    crops: tuple[Photo, ...] = create_hidden_field(())


@dataclass(frozen=True, slots=True, eq=False)
class Tiles:
    images: Photo
    labels: list[str]


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class LabImages:
    """The image stacks of the lab's report."""

    faces: Tiles
    mean: Photo
    eigenfaces: Tiles
    reconstructions: dict[str, Tiles]
    mistakes: dict[int, Tiles]  # by K: each test face, joined to its nearest neighbour
    wrong: dict[int, Booleans]  # by K: for each test face
    test_faces: dict[int, Tiles]  # by K
    rebuilt: dict[str, Tiles]  # a row of originals, then a row for each K
    errors: dict[str, Floats]


@dataclass(frozen=True, slots=True, kw_only=True)
class EigenLab(Displayable):
    """The results of the lab's experiments.

    Attributes
    ----------
    protocol : str
        How the test faces were selected.
    people, training_faces, test_faces : int
    size : (width, height)
        Of a face, in pixels.
    components : int
        The number of eigenfaces, K, in the experiments that do not vary it.
    accuracy_by_k, accuracy_by_size : dict
        Nearest-neighbour accuracy by K and by face size, averaged over the splits.
    accuracy_by_size_and_k : dict of str to dict
        The same for each face size, by K. K stops at the number of eigenfaces of that size.
    fisherfaces_accuracy : float or None
    probes : tuple of Recognition
        In descending order of confidence.
    verification : Threshold or None
    face_or_not : dict of str to Threshold
        For the reconstruction error and for the discriminant.
    mean_mse : dict of str to dict
        The mean reconstruction error, by image group and K.
    notes, left_out : tuple of str
        Limits of the experiments, and the error message of each skipped file.
    exhibits : LabImages
        The images of the report.
    """

    protocol: str
    people: int
    training_faces: int
    test_faces: int
    size: tuple[int, int]
    components: int
    accuracy_by_k: dict[int, float]
    accuracy_by_size: dict[str, float]
    accuracy_by_size_and_k: dict[str, dict[int, float]]
    fisherfaces_accuracy: float | None
    probes: tuple[Recognition, ...]
    verification: Threshold | None
    face_or_not: dict[str, Threshold]
    mean_mse: dict[str, dict[int, float]]
    notes: tuple[str, ...]
    left_out: tuple[str, ...]
    exhibits: LabImages = create_hidden_field()
