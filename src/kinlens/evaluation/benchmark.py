"""Benchmark and train kinship methods."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np

from kinlens.core.arrays import Integers
from kinlens.core.parallel import Progress
from kinlens.core.results import ResultList
from kinlens.datasets.base import Dataset, Split, Task
from kinlens.datasets.registry import read_dataset
from kinlens.detection.context import get_networks
from kinlens.errors import SettingError
from kinlens.evaluation.features import FeatureTable, extract_features
from kinlens.evaluation.fitting import fit_model
from kinlens.evaluation.folds import build_folds, limit_trials
from kinlens.evaluation.methods import MethodSource as MethodSource
from kinlens.evaluation.methods import accepts_any_embedding, create_unique_name, resolve_methods
from kinlens.evaluation.precomputed import read_embeddings, read_scores
from kinlens.evaluation.predictions import cross_validate, predict_given_scores
from kinlens.evaluation.results import Evaluation, Retrieval, Trained
from kinlens.evaluation.retrieval import evaluate_retrieval
from kinlens.evaluation.verification import evaluate_verification
from kinlens.features.colour import MeanColour
from kinlens.features.signature import SourceSignature
from kinlens.io.files import PathLike
from kinlens.io.tables import TableSource
from kinlens.kinship.methods import Method

type Methods = MethodSource | Sequence[MethodSource] | None
type Files = PathLike | Sequence[PathLike]
type Tables = TableSource | Sequence[TableSource]


class BenchOptions(TypedDict, total=False):
    descriptor: PathLike | None
    embeddings: Files
    scores: Tables
    settings: Mapping[str, Any] | None
    per_relation: bool
    train_pairs: int | None
    limit: int | None
    seed: int
    cache: bool
    progress: Progress | None


@overload
def bench(
    dataset: str | None,
    root: TableSource,
    methods: Methods = None,
    *,
    task: Literal["pair", "trio"] | None = None,
    **options: Unpack[BenchOptions],
) -> list[Evaluation]: ...


@overload
def bench(
    dataset: str | None,
    root: TableSource,
    methods: Methods = None,
    *,
    task: Literal["rank"],
    **options: Unpack[BenchOptions],
) -> list[Retrieval]: ...


def bench(
    dataset: str | None,
    root: TableSource,
    methods: Methods = None,
    *,
    descriptor: PathLike | None = None,
    embeddings: Files = (),
    scores: Tables = (),
    task: Task | None = None,
    settings: Mapping[str, Any] | None = None,
    per_relation: bool = False,
    train_pairs: int | None = None,
    limit: int | None = None,
    seed: int = 0,
    cache: bool = True,
    progress: Progress | None = None,
) -> list[Evaluation] | list[Retrieval]:
    """Evaluate methods on the same splits of a data set, with colour alone as a baseline.

    Parameters
    ----------
    dataset : str or None
        "fiw", "kinfacew-i", "kinfacew-ii", "tskinface", "cornell", "ub", "folder" or "csv". None
        detects the layout.
    root : path-like or DataFrame
        The data set's directory, or its table.
    methods : str, Method, Model, Describer, scorer or a sequence of these, optional
        A describer alone is scored by cosine. A scorer alone, which may be a function or a
        scikit-learn classifier, scores the embedding. By default "learned"; "head" with
        `descriptor`, "cosine" with `embeddings`, and none with `scores`.
    descriptor : str or path-like, optional
        An ONNX network that replaces the bundled embedding, for "head" and "cosine".
    embeddings : path-like or a sequence of these, optional
        ``.npz`` files with the arrays ``paths``, relative to `root`, and ``embeddings``. Each
        replaces the bundled embedding for "head", "cosine" and lone scorers. Photos are read only
        if another method needs them.
    scores : path-like, DataFrame or a sequence of these, optional
        Tables with the photo columns of a pair or trio table, and ``score`` or ``log10_lr``
        for every test trial. Each is one method, or several if it has a ``method`` column.
    task : {"pair", "trio", "rank"}, optional
        By default the data set's own.
    settings : mapping, optional
        Scorer parameters by name.
    per_relation : bool
        Fit one model per relation, and test it on that relation only.
    train_pairs : int, optional
        The maximum number of positive training pairs per relation.
    limit : int, optional
        Test only a random sample of this many trials, and train on at most as many, or 400.
    seed : int
        The seed for folds and sampling.
    cache : bool
        Reuse feature vectors between runs.
    progress : callable, optional
        Receives progress updates.

    Returns
    -------
    list of Evaluation or list of Retrieval
        One result per method, each compared with the first; `Retrieval` for the task "rank".

    Raises
    ------
    DataError
        If the data set is missing, malformed or too small.
    SettingError
        If a name or a setting is invalid.
    """
    for name, value, minimum in (("train_pairs", train_pairs, 1), ("limit", limit, 2)):
        if value is not None and value < minimum:
            raise SettingError(f"{name} must be at least {minimum}, got {value}.", name)
    embedding_files: list[PathLike] = _ensure_list(embeddings)
    score_tables: list[TableSource] = _ensure_list(scores)
    if methods is None:
        default = "cosine" if embedding_files else "learned" if descriptor is None else "head"
        methods = [] if score_tables and default == "learned" else default
    selected = resolve_methods(_ensure_list(methods), settings or {}, descriptor)
    if not selected and not score_tables:
        raise SettingError("methods must not be empty.")
    if embedding_files and not any(map(accepts_any_embedding, selected)):
        message = "embeddings needs the method `head` or `cosine`, or a scorer, and no descriptor."
        raise SettingError(message, "embeddings")
    if score_tables and task == "rank":
        raise SettingError("scores needs the task `pair` or `trio`, got `rank`.", "scores")
    data, task = read_dataset(dataset, root, task, seed)
    if limit is not None:
        limit_trials(data, limit, seed)
    if any(method.learns for method in selected):
        data.check_trainable()
    given = [item for table in score_tables for item in read_scores(table, data)]
    colour, jobs = _describe_photos(data, selected, embedding_files, cache, progress)
    tables = [table for _, table in jobs.values()]
    errors = tuple(dict.fromkeys(error for table in tables for error in table.errors))
    if task == "rank":
        return ResultList(evaluate_retrieval(jobs, data, colour, errors, seed, progress))
    data.protocol += "; one model a relation" * per_relation
    data.protocol += "" if train_pairs is None else f"; {train_pairs} training pairs a relation"
    folds = build_folds(data, tables, colour, seed, per_relation, train_pairs)
    predictions = {name: cross_validate(*job, folds, seed, progress) for name, job in jobs.items()}
    for item in given:
        name = create_unique_name(item.name, predictions)
        predictions[name] = predict_given_scores(item, data, folds, seed)
    return ResultList(evaluate_verification(predictions, data, folds, colour, errors, seed))


def _ensure_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] * (value is not None)


def _describe_photos(
    data: Dataset,
    methods: list[Method],
    embedding_files: list[PathLike],
    cache: bool,
    progress: Progress | None,
) -> tuple[FeatureTable | None, dict[str, tuple[Method, FeatureTable]]]:
    """Return the colour baseline's table if photos are read, and each method's, by its label."""
    test_photos = _list_test_photos(data, data.splits)
    photos = _list_photos(data, data.splits, with_training=any(m.learns for m in methods))
    stored = [(path, read_embeddings(path, data, photos, test_photos)) for path in embedding_files]
    readers = [method for method in methods if not (stored and accepts_any_embedding(method))]
    colour, extracted = None, {}
    if readers:
        is_pretrained = all(m.get_pretrained_model(data.seen_in_calibration) for m in readers)
        needs_signatures = any(m.model and m.model.source_detector for m in readers)
        colour, *tables = extract_features(
            data,
            photos,
            [MeanColour(), *(method.describer for method in readers)]
            + [SourceSignature()] * needs_signatures,
            networks=get_networks(),
            subset=test_photos if is_pretrained else None,
            cache=cache,
            progress=progress,
        )
        signatures = tables.pop() if needs_signatures else None
        tables = [replace(table, signatures=signatures) for table in tables]
        extracted = dict(zip(readers, tables, strict=True))
    jobs: dict[str, tuple[Method, FeatureTable]] = {}
    for method in methods:
        if method in extracted:
            jobs[create_unique_name(method.name, jobs)] = method, extracted[method]
            continue
        for path, table in stored:
            source = f" ({Path(path).stem})" if readers or len(stored) > 1 else ""
            jobs[create_unique_name(method.name + source, jobs)] = method, table
    return colour, jobs


def train(
    data: TableSource,
    method: MethodSource = "head",
    *,
    descriptor: PathLike | None = None,
    dataset: str | None = None,
    task: Task | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    cache: bool = True,
    progress: Progress | None = None,
) -> Trained:
    """Fit and calibrate a method on a data set.

    Parameters
    ----------
    data : path-like or DataFrame
        The data set's directory, or its table.
    method : str, Method, Model, Describer or scorer
        As in `bench`. For "learned" or a `Model`, only the calibration is fitted again.
    descriptor : str or path-like, optional
        An ONNX network that replaces the bundled embedding, for "head" and "cosine".
    dataset : str, optional
        "fiw", "kinfacew-i", "kinfacew-ii", "tskinface", "cornell", "ub", "folder" or "csv". None
        detects the layout.
    task : {"pair", "trio"}, optional
        By default the data set's own.
    settings : mapping, optional
        Scorer parameters by name.
    seed : int
        The seed for folds and sampling.
    cache : bool
        Reuse feature vectors between runs.
    progress : callable, optional
        Receives progress updates.

    Returns
    -------
    Trained
        The model, and a summary of the data used.

    Raises
    ------
    DataError
        If the data set is missing, malformed or too small.
    SettingError
        If a name or a setting is invalid.
    """
    (selected,) = resolve_methods([method], settings or {}, descriptor)
    source, _ = read_dataset(dataset, data, task, seed)
    source.check_trainable()
    assert source.training_split is not None
    photos = _list_photos(source, [source.training_split], with_training=selected.learns)
    (table,) = extract_features(
        source,
        photos,
        [selected.describer],
        networks=get_networks(),
        cache=cache,
        progress=progress,
    )
    model = fit_model(selected, table, source.training_split, seed)
    used = table.select_usable(source.training_split.train)
    return Trained(
        method=model.method,
        families=len(np.unique(source.family[photos[table.row[photos] >= 0]])),
        kin_trials=int(used.kin.sum()),
        relations=tuple(model.calibrations),
        left_out=tuple(table.errors),
        model=model,
    )


def _list_test_photos(data: Dataset, splits: Sequence[Split]) -> Integers:
    retrieved = [*data.retrieval.probes, data.retrieval.gallery] if data.retrieval else []
    return np.concatenate([*(split.test.photos.ravel() for split in splits), *retrieved])


def _list_photos(data: Dataset, splits: Sequence[Split], *, with_training: bool) -> Integers:
    used = [split.calibration for split in splits if split.calibration is not None]
    used += [split.train for split in splits if with_training or split.calibration is None]
    photos = [trials.photos.ravel() for trials in used]
    return np.unique(np.concatenate([_list_test_photos(data, splits), *photos]))
