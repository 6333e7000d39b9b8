"""Embeddings and scores that another pipeline computed. No photo is read."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np

from kinlens.core.arrays import Floats, Integers, Vectors
from kinlens.datasets.base import Dataset, Trials
from kinlens.datasets.table import PHOTO_COLUMNS, get_table_name
from kinlens.errors import DataError, LimitError
from kinlens.evaluation.features import FeatureTable
from kinlens.io.files import PathLike
from kinlens.io.tables import Row, TableSource, read_table

MAX_EMBEDDING_BYTES = 8_000_000_000
ARCHIVE_LAYOUT = "an .npz archive with `paths`, n strings, and `embeddings`, shaped (n, d)"
SCORE_COLUMNS = "score", "log10_lr"


def match_photos(dataset: Dataset, names: Sequence[str]) -> list[int]:
    """Return each name's photo index, or -1.

    Names are absolute, or relative to the root or to a directory that the archive nests in it.
    """

    def normalize_path(directory: PathLike, name: PathLike) -> str:
        return normalize("NFC", os.path.abspath(Path(directory, name)))  # noqa: PTH100 - lexical

    indices = {normalize_path("", photo): index for index, photo in enumerate(dataset.photos)}
    nested = [path for path in dataset.photos[0].parents[::-1] if dataset.root in path.parents]
    portable = [name.strip().replace("\\", "/") for name in names]
    matches = (
        [indices.get(normalize_path(directory, name), -1) for name in portable]
        for directory in (dataset.root, *nested)
    )
    return min(matches, key=lambda match: match.count(-1))


def read_embeddings(
    path: PathLike, dataset: Dataset, photos: Integers, test_photos: Integers
) -> FeatureTable:
    """Read the vectors of `photos`. A file may cover `test_photos` only."""
    names, vectors = _read_archive(path)
    row = np.full(len(dataset.photos), -1)
    for index, photo in enumerate(match_photos(dataset, names)):
        if photo < 0:
            continue
        if row[photo] >= 0 and not np.array_equal(vectors[row[photo]], vectors[index], True):
            raise DataError(f"{path} has two different embeddings for {names[index]}.")
        row[photo] = index
    if row[test_photos].max() < 0:
        raise DataError(
            f"{path} has no test photo of {dataset.name}. `paths` must be relative to its root, "
            f"as in {dataset.get_photo_name(test_photos[0])}, got {names[0]}."
        )
    if row[np.setdiff1d(photos, test_photos)].max(initial=-1) < 0:
        photos = np.unique(test_photos)
    is_finite, errors = np.isfinite(vectors).all(1), []
    for photo in photos:
        if row[photo] < 0 or not is_finite[row[photo]]:
            problem = "no embedding" if row[photo] < 0 else "a non-finite embedding"
            errors.append(f"{path} has {problem} for {dataset.get_photo_name(photo)}.")
            row[photo] = -1
    ones, zeros = np.ones(len(vectors)), np.zeros((len(vectors), 4))
    return FeatureTable(dataset, "", row, ones, zeros[:, 0], zeros, vectors, errors)


def _read_archive(path: PathLike) -> tuple[list[str], Vectors]:
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            if sum(entry.file_size for entry in arrays.zip.infolist()) > MAX_EMBEDDING_BYTES:
                raise LimitError(f"{path} unpacks to over {MAX_EMBEDDING_BYTES // 10**9} GB.")
            if not {"paths", "embeddings"} <= set(arrays):
                raise DataError(f"{path} must be {ARCHIVE_LAYOUT}, got the arrays {list(arrays)}.")
            names, vectors = arrays["paths"], arrays["embeddings"].astype(np.float32, copy=False)
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror or error}.") from error
    except DataError, LimitError, MemoryError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy each raise their own types
        advice = "Arrays of Python objects are not read: save `numpy.array(paths, str)`"
        raise DataError(f"{path} is not {ARCHIVE_LAYOUT}. {advice}.") from error
    has_strings = names.dtype.kind in "SU"
    if not has_strings or vectors.ndim != 2 or not vectors.size or names.shape != vectors.shape[:1]:
        received = f"`paths` of {names.dtype} {names.shape} and `embeddings` {vectors.shape}"
        raise DataError(f"{path} must be {ARCHIVE_LAYOUT}, got {received}.")
    return [os.fsdecode(name) for name in names.tolist()], vectors


@dataclass(frozen=True, slots=True, eq=False)
class GivenScores:
    """One method's rows of a score table."""

    name: str
    path: PathLike
    is_calibrated: bool  # the table has log10 ratios
    values: dict[tuple[int, ...], tuple[float, float]]  # score and log10 ratio, by photo indices

    def get_values(self, trials: Trials) -> Floats:
        """Return (n, 2) values, NaN for a trial without a row. A pair may be in either order."""
        missing = math.nan, math.nan
        keys: Iterable[tuple[int, ...]] = map(tuple, trials.photos.tolist())
        rows = [self.values.get(key) or self.values.get(key[::-1], missing) for key in keys]
        return np.reshape(rows, (-1, 2))

    def require_values(self, trials: Trials, dataset: Dataset) -> Floats:
        values = self.get_values(trials)
        if len(missing := np.flatnonzero(np.isnan(values[:, 0]))):
            names = ", ".join(map(dataset.get_photo_name, np.roll(trials.photos[missing[0]], -1)))
            raise DataError(
                f"{self.path} has no `{self.name}` score for {len(missing):,} of the "
                f"{len(trials):,} test trials, such as ({names}). Paths must be relative to the "
                "data set's root. Any method's trials file lists the trials to score."
            )
        return values


def read_scores(source: TableSource, dataset: Dataset) -> list[GivenScores]:
    """Read a score table. Its optional `method` column separates several methods."""
    table, path = read_table(source, *PHOTO_COLUMNS), get_table_name(source)
    if not (columns := [name for name in SCORE_COLUMNS if name in table.headings]):
        raise DataError(f"{path} has no column `score` or `log10_lr`.")
    if not table.rows:
        raise DataError(f"{path} has no rows.")
    names = list({row.cells[column] for row in table.rows for column in table.layout})
    # `format_csv` writes an apostrophe before a name that starts like a formula.
    unescaped = [re.sub(r"^'(?=[-=+@])", "", name) for name in names]
    indices = dict(zip(names, match_photos(dataset, unescaped), strict=True))
    methods: dict[str, dict[tuple[int, ...], tuple[float, float]]] = defaultdict(dict)
    for row in table.rows:
        if row.problem:
            raise DataError(row.problem)
        values = methods[row.cells.get("method") or Path(path).stem]
        key = tuple(indices[row.cells[column]] for column in table.layout)
        value = _parse_number(row, columns[0], path), _parse_number(row, columns[-1], path)
        if -1 not in key and values.setdefault(key, value) != value:
            raise DataError(f"{path}, line {row.line}: an earlier row gives another score.")
    return [GivenScores(name, path, "log10_lr" in columns, rows) for name, rows in methods.items()]


def _parse_number(row: Row, column: str, path: PathLike) -> float:
    try:
        number = float(row.cells[column].replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        problem = f"`{column}` must be a finite number, got `{row.cells[column]}`"
        raise DataError(f"{path}, line {row.line}: {problem}.")
    return number
