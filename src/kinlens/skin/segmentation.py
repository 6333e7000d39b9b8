"""The public functions for skin masks, and for training and evaluating skin models."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from kinlens.core.arrays import Booleans, Floats, Photo, sigmoid
from kinlens.core.parallel import Progress, map_outcomes, track_progress
from kinlens.detection.context import get_networks
from kinlens.detection.extraction import extract_faces
from kinlens.errors import DataError, SettingError, check_choice
from kinlens.io.files import PathLike
from kinlens.io.images import SUFFIXES, Source, get_source_name, normalize_source, read_photo
from kinlens.skin import colour, evaluation
from kinlens.skin.colour import DEFAULT_PRIOR, ColourCounts, SkinHistogram, SkinMixture, SkinModel
from kinlens.skin.evaluation import FOLD_COUNT, MAX_BINS, RocAccumulator
from kinlens.skin.masks import NO_COLOUR_NOTE, compute_adapted_log_ratio, find_source_faces
from kinlens.skin.results import SkinEvaluation, SkinMask, TrainingResult
from kinlens.skin.sources import MaskedPhoto, list_masked_photos, read_table_pixels

type SkinModelSource = SkinModel | PathLike | None


def load_skin_model(model: SkinModelSource = None) -> SkinModel:
    """Load a colour model of skin.

    Parameters
    ----------
    model : SkinModel or path, optional
        A model is returned unchanged. By default, the mixtures of Jones and Rehg (2002).

    Returns
    -------
    SkinModel

    Raises
    ------
    ModelError
        If the file is unreadable or holds another kind of model.
    """
    if model is None:
        return colour.load_published_model()
    return model if isinstance(model, SkinModel) else SkinModel.load(model)


def skin_mask(
    photo: Source,
    *,
    model: SkinModelSource = None,
    adapt: bool = True,
    prior: float = DEFAULT_PRIOR,
    miss_cost: float = 1.0,
    alarm_cost: float = 1.0,
    probability: bool = False,
) -> SkinMask:
    """Segment the skin of a photo, at full resolution.

    Parameters
    ----------
    photo : path, bytes, ndarray or PIL.Image.Image
    model : SkinModel or path, optional
        The colour model. By default, the mixtures of Jones and Rehg (2002).
    adapt : bool
        Adapt the model to the photo's faces. A landmark file beside the photo applies.
    prior : float
        The prior probability that a pixel is skin, between 0 and 1.
    miss_cost, alarm_cost : float
        The costs of a false negative and of a false positive; both positive.
    probability : bool
        Also compute each pixel's posterior probability of skin.

    Returns
    -------
    SkinMask
        For a grey or sepia photo, it has a `note` and no mask.
    """
    networks, threshold = get_networks(), colour.compute_log_threshold(prior, miss_cost, alarm_cost)
    photo = normalize_source(photo)
    model, pixels, name = load_skin_model(model), read_photo(photo), get_source_name(photo)
    if not colour.has_usable_colour(pixels):
        note = f"{name} {NO_COLOUR_NOTE}"
        return SkinMask(photo=name, skin_fraction=None, model="none", note=note, pixels=pixels)
    faces, posterior = find_source_faces(photo, pixels, networks) if adapt else [], None
    if faces or probability:
        ratios = compute_adapted_log_ratio(pixels, model, faces)
        mask = ratios >= threshold
        posterior = sigmoid(ratios - colour.compute_log_threshold(prior)) if probability else None
    else:
        mask = model.mask(pixels, threshold)
    return SkinMask(
        photo=name,
        skin_fraction=int(np.count_nonzero(mask)) / mask.size,
        model="face-adapted" if faces else "colour only",
        mask=mask,
        probability=posterior,
        pixels=pixels,
    )


@dataclass(kw_only=True)
class SkinData:
    """Any combination of sources of labelled pixels. They are streamed from disk.

    Parameters
    ----------
    photos, masks : path, optional
        Two files, or two directories whose files pair by stem. In a mask, white is skin.
        Without `masks`, each mask is beside its photo, as ``NAME.mask.png`` or ``NAME.png``.
    no_people : sequence of path
        Photos, or directories of photos, without any skin.
    table : path, optional
        A text file with three channels and a label per row; 1 is skin.
    columns : {"rgb", "bgr"}, optional
        The channel order of a `table` without a header.

    Attributes
    ----------
    left_out : dict
        Its keys are the error messages of the files skipped so far.
    """

    photos: PathLike | None = None
    masks: PathLike | None = None
    no_people: Sequence[PathLike] = ()
    table: PathLike | None = None
    columns: str | None = None
    left_out: dict[str, None] = field(default_factory=dict, init=False)

    @classmethod
    def from_path(cls, data: PathLike | None, **options: Any) -> SkinData:
        """Create the data from a path of either kind.

        Parameters
        ----------
        data : path or None
            A directory or an image becomes `photos`; any other file becomes `table`.
        **options
            The constructor's other parameters.

        Returns
        -------
        SkinData
        """
        if data and Path(data).is_file() and Path(data).suffix.lower() not in SUFFIXES:
            return cls(table=data, **options)
        if data and not Path(data).exists():
            raise DataError(f"{data} does not exist.")
        return cls(photos=data, **options)


def _read_photos(
    data: SkinData, fold_count: int, progress: Progress | None
) -> Iterator[tuple[int, Photo, Booleans]]:
    """Yield each readable photo's fold index, pixels and mask."""
    if not (data.photos or data.no_people or data.table):
        raise SettingError("data must have photos with masks, no_people or a table, got none.")
    photos, masks = (None if path is None else Path(path) for path in (data.photos, data.masks))
    pairs = list_masked_photos(photos, masks, list(map(Path, data.no_people)))
    for index, outcome in enumerate(map_outcomes(MaskedPhoto.read_pixels, pairs, progress)):
        if outcome.error:
            data.left_out[str(outcome.error)] = None
        else:
            yield index % fold_count, *outcome.unwrap()


def _count_pixels(
    data: SkinData, bins: int, fold_count: int, progress: Progress | None
) -> list[ColourCounts]:
    """Assign photos and table rows to folds in rotation, and count their colours."""
    folds = [ColourCounts(bins) for _ in range(fold_count)]
    for index, pixels, is_skin in _read_photos(data, fold_count, progress):
        folds[index].add(pixels, is_skin)
    for pixels, is_skin in read_table_pixels(Path(data.table), data.columns) if data.table else ():
        for index, fold in enumerate(folds[: is_skin.size]):
            rows = np.s_[:, index::fold_count]
            fold.add(np.ascontiguousarray(pixels[rows]), is_skin[rows])
    if data.left_out and not any(fold.counts[1].any() for fold in folds):
        raise DataError(next(iter(data.left_out)))
    return folds


def train_skin(
    data: SkinData,
    *,
    kind: Literal["histogram", "mixture"] = "histogram",
    bins: int = 32,
    progress: Progress | None = None,
) -> TrainingResult[SkinModel]:
    """Fit a colour model of skin to labelled pixels.

    Parameters
    ----------
    data : SkinData
    kind : {"histogram", "mixture"}
    bins : {8, 16, 32, 64, 128, 256}
        Bins per channel of the lookup table.
    progress : callable, optional
        Called with the stage's name, the completed count and the total count.

    Returns
    -------
    TrainingResult
        Its `model` is a `SkinHistogram` or a `SkinMixture`.

    Raises
    ------
    DataError
        If the table is malformed or a class has no pixels.
    """
    check_choice("kind", kind, ("histogram", "mixture"))
    (counts,) = _count_pixels(data, bins if kind == "histogram" else MAX_BINS, 1, progress)
    model = SkinHistogram(bins=bins) if kind == "histogram" else SkinMixture(bins=bins)
    return TrainingResult(rates={}, left_out=tuple(data.left_out), model=model.fit(counts))


def evaluate_skin(
    data: SkinData,
    *,
    model: SkinModelSource = None,
    classifiers: bool = True,
    prior: float = DEFAULT_PRIOR,
    progress: Progress | None = None,
) -> SkinEvaluation:
    """Evaluate pretrained models on all pixels, and trainable ones by 5-fold cross-validation.

    Parameters
    ----------
    data : SkinData
    model : SkinModel or path, optional
        The pretrained model. By default, the mixtures of Jones and Rehg (2002).
    classifiers : bool
        Also evaluate eight classifiers of scikit-learn.
    prior : float
        The prior probability that a pixel is skin; it sets the threshold.
    progress : callable, optional
        Called with the stage's name, the completed count and the total count.

    Returns
    -------
    SkinEvaluation

    Raises
    ------
    DataError
        If the table is malformed or a class has no pixels.
    """
    networks, pretrained = get_networks(), load_skin_model(model)
    create_accumulator = partial(RocAccumulator, colour.compute_log_threshold(prior))
    model_rocs = defaultdict[str, RocAccumulator](create_accumulator)
    classifier_rocs = model_rocs.copy()
    folds = _count_pixels(data, MAX_BINS, FOLD_COUNT, progress)
    non_skin_count, skin_count = evaluation.merge_folds(folds).counts.sum(1).tolist()
    pretrained_name = "published mixture" if model is None else "given model"
    models = [{pretrained_name: pretrained} for _ in folds]
    test_folds = [fold for fold in folds if fold.counts.any()]
    if len(test_folds) > 1:
        for test in track_progress(test_folds, len(test_folds), "folds", progress):
            train = evaluation.merge_folds(fold for fold in folds if fold is not test)
            models[folds.index(test)] |= evaluation.fit_skin_models(train)
            tables = evaluation.fit_classifier_tables(train, test) if classifiers else {}
            for name, table in tables.items():
                classifier_rocs[name].add_table(table, test)

    def predict_adapted(photo: Photo) -> Floats:
        return compute_adapted_log_ratio(photo, pretrained, extract_faces(photo, networks).faces)

    if data.table:
        for fold, fold_models in zip(folds, models, strict=True):
            for name, fitted in fold_models.items():
                model_rocs[name].add_table(fitted.ratios_, fold)
    else:
        for index, pixels, is_skin in _read_photos(data, FOLD_COUNT, progress):
            model_rocs["face-adapted"].add_photo(predict_adapted, pixels, is_skin)
            for name, fitted in models[index].items():
                model_rocs[name].add_photo(fitted.log_ratio, pixels, is_skin)
    fold_unit = "row, which flatters every trained model" if data.table else "photo"
    return SkinEvaluation(
        protocol=f"{FOLD_COUNT} folds by {fold_unit}",
        pixels=skin_count + non_skin_count,
        skin_share=skin_count / (skin_count + non_skin_count),
        models=tuple(roc.compute_score(name) for name, roc in model_rocs.items()),
        classifiers=tuple(roc.compute_score(name) for name, roc in classifier_rocs.items()),
        left_out=tuple(data.left_out),
    )
