"""The public functions of the people tagger and the advisory screen."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

from kinlens.core.arrays import Booleans, Floats
from kinlens.core.parallel import Progress, map_outcomes
from kinlens.core.results import ResultList
from kinlens.detection.backends import Detector
from kinlens.detection.context import get_networks
from kinlens.errors import SettingError
from kinlens.io.files import PathLike
from kinlens.io.images import SUFFIXES, Source, find_photos, get_source_name, read_photo
from kinlens.io.pages import PAGE_SUFFIXES
from kinlens.io.sources import map_sources
from kinlens.io.video import VIDEO_SUFFIXES, is_video, sample_frames
from kinlens.ml.classifier import ClassifierKind
from kinlens.skin.colour import has_usable_colour
from kinlens.skin.evaluation import FOLD_COUNT
from kinlens.skin.masks import NO_COLOUR_NOTE
from kinlens.skin.people import PeopleTagger, load_tagger
from kinlens.skin.results import PeopleTag, Rates, Screened, TrainingResult
from kinlens.skin.screen import Document, Screen, read_document

BRANCHES = ("image", "text")


def people(
    paths: Sequence[Source],
    *,
    model: PeopleTagger | PathLike | None = None,
    skin_only: bool = False,
    classifier: ClassifierKind | None = None,
    every: float = 1.0,
    progress: Progress | None = None,
) -> list[PeopleTag]:
    """Classify whether each photo or video shows a person.

    Parameters
    ----------
    paths : list of path, bytes, ndarray or PIL.Image.Image
        Photos, videos and directories of them.
    model : PeopleTagger or path, optional
        From `train_tagger`. By default, a bundled tagger.
    skin_only : bool
        Use only the skin features of Jones and Rehg (2002), and no face detections.
    classifier : {"network", "tree"}, optional
        By default, the network.
    every : float
        Seconds between the sampled frames of a video.
    progress : callable, optional
        Called with the stage's name, the completed count and the total count.

    Returns
    -------
    list of PeopleTag
        One per file, in order. An unreadable file has an `error`.
    """
    detector = get_networks().detector
    if not every > 0:
        raise SettingError(f"every must be a positive number of seconds, got {every}.", "every")
    tagger = load_tagger(model, skin_only=skin_only, classifier=classifier)

    def tag_source(source: Source) -> PeopleTag:
        name = get_source_name(source)
        if is_video(source):
            return _tag_video(name, tagger, detector, every)
        photo = read_photo(source)
        if not (tagger.faces or has_usable_colour(photo)):
            return PeopleTag(photo=name, note=f"{name} {NO_COLOUR_NOTE}")
        score = tagger.predict_probability(photo, detector)
        return PeopleTag(photo=name, person=score > 0.5, score=round(score, 3))

    def create_error_row(name: str, error: str) -> PeopleTag:
        return PeopleTag(photo=name, error=error)

    suffixes = SUFFIXES | VIDEO_SUFFIXES
    return ResultList(map_sources(tag_source, create_error_row, paths, progress, suffixes))


def _tag_video(path: str, tagger: PeopleTagger, detector: Detector, interval: float) -> PeopleTag:
    times, scores, end = [], [], 0.0
    for start, end, frame in sample_frames(Path(path), interval):  # noqa: B007 - the last is used
        times.append(round(start, 2))
        scores.append(tagger.predict_probability(frame, detector))
    times.append(round(end, 2))  # each frame represents the interval up to the next
    edges = np.flatnonzero(np.diff([False, *(score > 0.5 for score in scores), False]))
    ranges = tuple((times[first], times[last]) for first, last in edges.reshape(-1, 2))
    return PeopleTag(photo=path, person=bool(ranges), score=round(max(scores), 3), ranges=ranges)


def train_screen(
    flagged: PathLike,
    ordinary: PathLike,
    *,
    discount_faces: bool = True,
    progress: Progress | None = None,
) -> TrainingResult[Screen]:
    """Train a screen on two directories of photos and saved pages.

    Parameters
    ----------
    flagged, ordinary : path
        The directories of positive and negative examples.
    discount_faces : bool
        Exclude the skin of heads.
    progress : callable, optional
        Called with the stage's name, the completed count and the total count.

    Returns
    -------
    TrainingResult
        Its `model` is the `Screen`, and its `rates` come from 5-fold cross-validation.

    Raises
    ------
    DataError
        If a directory has fewer than 5 colour photos and fewer than 5 pages.
    """
    read_path = partial(read_document, networks=get_networks(), discount_faces=discount_faces)
    classes, errors = [], []
    for directory in (flagged, ordinary):
        paths = find_photos(Path(directory), SUFFIXES | PAGE_SUFFIXES)
        outcomes = list(map_outcomes(read_path, paths, progress))
        errors += [str(outcome.error) for outcome in outcomes if outcome.error]
        classes.append(_drop_embedded_photos([item.value for item in outcomes if item.value]))
    documents = classes[0] + classes[1]
    labels = np.arange(len(documents)) < len(classes[0])
    model = Screen(discount_faces=discount_faces).fit(documents, labels)
    branch_scores = _cross_validate_screen(model, documents, labels)
    scores = dict(zip(BRANCHES, branch_scores.T, strict=True))
    scores["either"] = np.fmax(*branch_scores.T)
    names = [str(document.path) for document in documents]
    return TrainingResult(
        rates={
            name: Rates.from_scores(column[is_scored], labels[is_scored])
            for name, column in scores.items()
            if (is_scored := ~np.isnan(column)).any()
        },
        misses=tuple(compress(names, labels & (scores["either"] <= 0.5))),
        false_alarms=tuple(compress(names, ~labels & (scores["either"] > 0.5))),
        left_out=tuple(errors),
        model=model,
    )


def _drop_embedded_photos(documents: list[Document]) -> list[Document]:
    """Drop the photos that belong to a page, which would otherwise leak into another fold."""
    embedded = {path for page in documents if page.words is not None for path in page.images}
    return [item for item in documents if item.words is not None or item.images.keys() - embedded]


def _cross_validate_screen(model: Screen, documents: list[Document], labels: Booleans) -> Floats:
    """Return each document's held-out score per branch; NaN where a branch does not apply."""
    scores, folds = np.full((len(documents), 2), np.nan), np.arange(len(documents)) % FOLD_COUNT
    for is_test in (folds == fold for fold in np.unique(folds)):
        fitted = model.clone().fit(list(compress(documents, ~is_test)), labels[~is_test], 1)
        scores[is_test] = list(map(fitted.predict_scores, compress(documents, is_test)))
    scores[:, [model.image_ is None, model.text_ is None]] = np.nan
    return scores


def screen(
    paths: Sequence[PathLike], model: Screen | PathLike, *, progress: Progress | None = None
) -> list[Screened]:
    """Flag photos and saved pages for human review. Nothing is moved or downloaded.

    Parameters
    ----------
    paths : list of path
        Photos, saved pages and directories of them.
    model : Screen or path
        From `train_screen`.
    progress : callable, optional
        Called with the stage's name, the completed count and the total count.

    Returns
    -------
    list of Screened
        One per file, in order. An unreadable file has an `error`.
    """
    networks, fitted = get_networks(), model if isinstance(model, Screen) else Screen.load(model)

    def screen_source(source: Source) -> Screened:
        path = Path(get_source_name(source))
        document = read_document(path, networks, discount_faces=fitted.discount_faces)
        scores = fitted.predict_scores(document)
        branches = tuple(compress(BRANCHES, ((score or 0) > 0.5 for score in scores)))
        is_scored, note = scores != (None, None), " ".join(document.notes)
        return Screened(
            path=str(path),
            flagged=bool(branches) if is_scored else None,
            by=branches,
            image_score=scores[0],
            text_score=scores[1],
            note=note or (None if is_scored else "The screen was not trained on such files."),
        )

    def create_error_row(name: str, error: str) -> Screened:
        return Screened(path=name, error=error)

    suffixes = SUFFIXES | PAGE_SUFFIXES
    return ResultList(map_sources(screen_source, create_error_row, paths, progress, suffixes))
