"""The results of the skin, people and screen functions."""

from dataclasses import dataclass, field

from kinlens.core.arrays import Booleans, Floats, Photo
from kinlens.core.results import Displayable, create_hidden_field
from kinlens.ml.metrics import Confusion, Roc
from kinlens.skin.people import PeopleTagger


@dataclass(frozen=True, slots=True, kw_only=True)
class SkinMask(Displayable):
    """The skin segmentation of one photo.

    Attributes
    ----------
    photo : str
        The photo's name.
    skin_fraction : float or None
        The fraction of pixels that are skin. None if the photo has no usable colour.
    model : {"face-adapted", "colour only", "none"}
    note : str or None
        Why there is no mask.
    mask : (height, width) ndarray of bool, or None
    probability : (height, width) ndarray, or None
        Each pixel's posterior probability of skin, if requested.
    pixels : (height, width, 3) ndarray of uint8
        The decoded photo.
    """

    photo: str
    skin_fraction: float | None
    model: str
    note: str | None = None
    mask: Booleans | None = create_hidden_field()
    probability: Floats | None = create_hidden_field()
    pixels: Photo | None = create_hidden_field()


@dataclass(frozen=True, slots=True, kw_only=True)
class SkinScore:
    """The pixel-level accuracy of one model.

    Attributes
    ----------
    model : str
    auc, eer : float
        The area under the ROC curve, and the equal error rate.
    f1 : float
        At the threshold that the prior implies.
    best_f1 : float
        At the best threshold for the test pixels, so it is optimistic.
    confusion : Confusion
        Pixel counts at the threshold of `f1`.
    milliseconds : float or None
        The mean time per photo.
    detection_by_lightness : dict of str to float
        The mean recall per photo, grouped by the median lightness of its skin.
    roc : Roc
    """

    model: str
    auc: float
    eer: float
    f1: float
    best_f1: float
    confusion: Confusion
    milliseconds: float | None = None
    detection_by_lightness: dict[str, float] = field(default_factory=dict)
    roc: Roc | None = create_hidden_field()


@dataclass(frozen=True, slots=True, kw_only=True)
class SkinEvaluation(Displayable):
    """The accuracy of skin models and classifiers on labelled pixels.

    Attributes
    ----------
    protocol : str
        How the folds were made.
    pixels : int
        The number of labelled pixels.
    skin_share : float
        The fraction of them that are skin.
    models, classifiers : tuple of SkinScore
    left_out : tuple of str
        The error message of each skipped file.
    """

    protocol: str
    pixels: int
    skin_share: float
    models: tuple[SkinScore, ...]
    classifiers: tuple[SkinScore, ...]
    left_out: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class PeopleTag:
    """Whether one photo or video shows a person.

    Attributes
    ----------
    photo : str
        The file's name.
    person : bool or None
        None if there is a `note` or an `error`.
    score : float or None
        The probability of a person at a prior of 0.5. For a video, the maximum over frames.
    ranges : tuple of (float, float), or None
        For a video, the start and end in seconds of each interval that shows a person.
    note, error : str or None
        Why the file was not classified, or could not be read.
    """

    photo: str
    person: bool | None = None
    score: float | None = None
    ranges: tuple[tuple[float, float], ...] | None = None
    note: str | None = None
    error: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Rates:
    """A classifier's rates at a probability of 0.5. `auc` is None if a class has no scores."""

    detection_rate: float
    false_alarm_rate: float
    accuracy: float
    examples: int
    auc: float | None
    confusion: Confusion
    roc: Roc | None = create_hidden_field()

    @classmethod
    def from_scores(cls, probabilities: Floats, labels: Booleans) -> Rates:
        confusion = Confusion.from_predictions(probabilities > 0.5, labels)
        roc = Roc.from_scores(probabilities, labels) if 0 < labels.mean() < 1 else None
        return cls(
            detection_rate=confusion.detection_rate,
            false_alarm_rate=confusion.false_alarm_rate,
            accuracy=confusion.accuracy,
            examples=len(labels),
            auc=roc.auc if roc else None,
            confusion=confusion,
            roc=roc,
        )


@dataclass(frozen=True, slots=True, eq=False)
class TaggerExample:
    name: str
    score: float
    thumbnail: Photo
    overlay: Photo  # the thumbnail, with non-skin pixels dimmed


@dataclass(frozen=True, kw_only=True)
class TaggerEvaluation(Displayable):
    """The accuracy of people taggers on labelled photos.

    Attributes
    ----------
    protocol : str
        Which models scored the photos.
    photos : int
        The number of photos scored.
    majority_rate : float
        The accuracy of always predicting the larger class.
    rates : dict of str to Rates
        By classifier: "network" or "tree".
    left_out : tuple of str
        The error message of each skipped file.
    examples : dict
        The photos of the report, by classifier and outcome.
    """

    protocol: str
    photos: int
    majority_rate: float
    rates: dict[str, Rates]
    left_out: tuple[str, ...]
    examples: dict[str, dict[str, list[TaggerExample]]] = create_hidden_field()


@dataclass(frozen=True, kw_only=True)
class TaggerTraining(TaggerEvaluation):
    """A trained people tagger, with the cross-validated rates of both classifiers.

    Attributes
    ----------
    training_accuracy : dict of str to float
        Each classifier's accuracy on the photos that it was fitted to.
    model : PeopleTagger
    """

    training_accuracy: dict[str, float]
    model: PeopleTagger = field(repr=False, compare=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainingResult[Model](Displayable):
    """A trained skin model or screen.

    Attributes
    ----------
    rates : dict of str to Rates
        For a screen, the cross-validated rates of each branch.
    misses, false_alarms : tuple of str
        For a screen, the files that cross-validation misclassified.
    left_out : tuple of str
        The error message of each skipped file.
    model : SkinModel or Screen
    """

    rates: dict[str, Rates]
    misses: tuple[str, ...] = ()
    false_alarms: tuple[str, ...] = ()
    left_out: tuple[str, ...]
    model: Model = field(repr=False, compare=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Screened:
    """The screen's decision on one photo or saved page.

    Attributes
    ----------
    path : str
    flagged : bool or None
        Whether a branch flags the file for human review. None if no branch applies.
    by : tuple of {"image", "text"}
        The branches that flag it.
    image_score, text_score : float or None
        Each branch's probability; above 0.5 it flags the file.
    note, error : str or None
        What was skipped, or why the file could not be read.
    """

    path: str
    flagged: bool | None = None
    by: tuple[str, ...] = ()
    image_score: float | None = None
    text_score: float | None = None
    note: str | None = None
    error: str | None = None
