"""The public functions that train and evaluate a people tagger on the caller's photos."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinlens.core.arrays import Booleans, Floats
from kinlens.core.parallel import Progress, map_outcomes
from kinlens.detection.context import get_networks
from kinlens.detection.geometry import resize_long_side
from kinlens.errors import DataError, PhotoError, check_choice
from kinlens.io.files import PathLike
from kinlens.io.images import find_photos, read_photo
from kinlens.ml.classifier import CLASSIFIER_KINDS, ClassifierKind, SmallClassifier
from kinlens.skin.colour import compute_log_threshold, has_usable_colour, load_published_model
from kinlens.skin.evaluation import FOLD_COUNT
from kinlens.skin.masks import NO_COLOUR_NOTE, draw_overlay
from kinlens.skin.people import PeopleTagger, extract_people_features, load_tagger
from kinlens.skin.results import Rates, TaggerEvaluation, TaggerExample, TaggerTraining

EXAMPLES_PER_OUTCOME, THUMBNAIL_SIDE = 6, 160


@dataclass(frozen=True, slots=True, eq=False)
class LabelledFeatures:
    paths: list[Path]
    rows: Floats
    labels: Booleans
    errors: tuple[str, ...]


def train_tagger(
    with_people: PathLike,
    without_people: PathLike,
    *,
    skin_only: bool = False,
    classifier: ClassifierKind = "network",
    progress: Progress | None = None,
) -> TaggerTraining:
    """Train a people tagger, and compare the network with the tree by 5-fold cross-validation.

    Parameters
    ----------
    with_people, without_people : path
        The directories of positive and negative photos.
    skin_only : bool
        Use only the skin features of Jones and Rehg (2002), and no face detections.
    classifier : {"network", "tree"}
        The classifier of the returned model.
    progress : callable, optional
        Called with the stage's name, the completed count and the total count.

    Returns
    -------
    TaggerTraining
        Its `model` is fitted to all photos, and `people` accepts it.

    Raises
    ------
    DataError
        If a directory has fewer than 5 usable photos, or a photo is in both.
    """
    check_choice("classifier", classifier, CLASSIFIER_KINDS)
    data = _read_features(with_people, without_people, FOLD_COUNT, progress, faces=not skin_only)
    fitted = {kind: SmallClassifier(kind).fit(data.rows, data.labels) for kind in CLASSIFIER_KINDS}
    scores: dict[str, Floats] = {kind: _cross_validate(kind, data) for kind in CLASSIFIER_KINDS}
    return TaggerTraining(
        **vars(_evaluate_scores(scores, data, f"{FOLD_COUNT} folds by photo")),
        training_accuracy={
            kind: Rates.from_scores(model.predict_probabilities(data.rows), data.labels).accuracy
            for kind, model in fitted.items()
        },
        model=PeopleTagger(classifier=fitted[classifier], faces=not skin_only),
    )


def evaluate_tagger(
    with_people: PathLike,
    without_people: PathLike,
    *,
    model: PeopleTagger | PathLike | None = None,
    skin_only: bool = False,
    progress: Progress | None = None,
) -> TaggerEvaluation:
    """Evaluate people taggers on labelled test photos.

    Parameters
    ----------
    with_people, without_people : path
        The directories of positive and negative photos.
    model : PeopleTagger or path, optional
        From `train_tagger`. By default, the bundled network and the bundled tree.
    skin_only : bool
        Select the bundled taggers that use no face detections.
    progress : callable, optional
        Called with the stage's name, the completed count and the total count.

    Returns
    -------
    TaggerEvaluation

    Raises
    ------
    DataError
        If a directory has no usable photo, or a photo is in both.
    """
    kinds = CLASSIFIER_KINDS if model is None else (None,)
    taggers = [load_tagger(model, skin_only=skin_only, classifier=kind) for kind in kinds]
    data = _read_features(with_people, without_people, 1, progress, faces=taggers[0].faces)
    scores: dict[str, Floats] = {
        tagger.classifier.kind: tagger.classifier.predict_probabilities(data.rows)
        for tagger in taggers
    }
    return _evaluate_scores(scores, data, "the bundled models" if model is None else "given model")


def _read_features(
    with_people: PathLike,
    without_people: PathLike,
    min_photo_count: int,
    progress: Progress | None,
    *,
    faces: bool,
) -> LabelledFeatures:
    detector, directories = get_networks().detector, (with_people, without_people)
    positives, negatives = (find_photos(Path(directory)) for directory in directories)
    if overlap := set(map(Path.resolve, positives)) & set(map(Path.resolve, negatives)):
        raise DataError(f"{min(overlap)} is in both {with_people} and {without_people}.")

    def read_row(path: Path) -> tuple[Path, Floats]:
        photo = read_photo(path)
        if not (faces or has_usable_colour(photo)):
            raise PhotoError(f"{path} {NO_COLOUR_NOTE}")
        return path, extract_people_features(photo, detector, faces=faces)

    classes, errors = [], []
    for directory, paths in zip(directories, (positives, negatives), strict=True):
        outcomes = list(map_outcomes(read_row, paths, progress))
        class_errors = [str(outcome.error) for outcome in outcomes if outcome.error]
        classes.append(dict(outcome.value for outcome in outcomes if outcome.value))
        if (count := len(classes[-1])) < min_photo_count:
            message = f"{directory} needs {min_photo_count} or more usable photos, got {count}."
            raise DataError(" ".join([message, *class_errors[:1]]))
        errors += class_errors
    rows = classes[0] | classes[1]
    labels = np.arange(len(rows)) < len(classes[0])
    return LabelledFeatures(list(rows), np.array(list(rows.values())), labels, tuple(errors))


def _cross_validate(kind: ClassifierKind, data: LabelledFeatures) -> Floats:
    """Return each row's held-out probability. Rows are sorted by class, so folds are stratified."""
    scores, folds = np.empty(len(data.rows)), np.arange(len(data.rows)) % FOLD_COUNT
    for fold in range(FOLD_COUNT):
        is_test: Booleans = folds == fold
        fitted = SmallClassifier(kind).fit(data.rows[~is_test], data.labels[~is_test])
        scores[is_test] = fitted.predict_probabilities(data.rows[is_test])
    return scores


def _evaluate_scores(
    scores: dict[str, Floats], data: LabelledFeatures, protocol: str
) -> TaggerEvaluation:
    positive_fraction = float(data.labels.mean())
    return TaggerEvaluation(
        protocol=protocol,
        photos=len(data.paths),
        majority_rate=max(positive_fraction, 1 - positive_fraction),
        rates={kind: Rates.from_scores(column, data.labels) for kind, column in scores.items()},
        left_out=data.errors,
        examples={kind: _select_examples(column, data) for kind, column in scores.items()},
    )


def _select_examples(scores: Floats, data: LabelledFeatures) -> dict[str, list[TaggerExample]]:
    """Return the most confident photos of each cell of the confusion matrix."""

    def read_example(index: int) -> TaggerExample:
        thumbnail = resize_long_side(read_photo(data.paths[index]), THUMBNAIL_SIDE)
        mask = load_published_model().mask(thumbnail, compute_log_threshold())
        overlay = draw_overlay(thumbnail, mask)
        return TaggerExample(data.paths[index].name, float(scores[index]), thumbnail, overlay)

    is_tagged: Booleans = scores > 0.5
    outcomes: dict[str, Booleans] = {
        "people detected": is_tagged & data.labels,
        "people missed": ~is_tagged & data.labels,
        "false alarms": is_tagged & ~data.labels,
        "correct rejections": ~is_tagged & ~data.labels,
    }
    order = np.argsort(-np.abs(scores - 0.5), kind="stable")
    return {
        name: list(map(read_example, order[is_member[order]][:EXAMPLES_PER_OUTCOME]))
        for name, is_member in outcomes.items()
    }
