"""Labelled faces of one size, from directories, a list of files or a MATLAB file."""

import io
import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from kinlens.core.arrays import Integers, Photo, Strings
from kinlens.core.parallel import Progress, map_outcomes
from kinlens.detection.context import Networks, get_networks
from kinlens.detection.extraction import extract_faces
from kinlens.detection.geometry import resize_image
from kinlens.errors import DataError, LimitError, NoFaceError, SettingError
from kinlens.io.files import PathLike, read_bytes, read_text, resolve_listed_path
from kinlens.io.images import SUFFIXES, Source, find_photos, read_photo

type Faces = NDArray[Any]  # (n, height, width) or (n, height, width, 3), from 0 to 255
type Shape = tuple[int, ...]  # of one face
type Split = tuple[FaceSet, FaceSet]  # train and test

DEFAULT_SIDE, MAX_SIDE = 32, 1024
MAX_VALUES = 1_000_000_000
TEST_FRACTION = 0.3


@dataclass(frozen=True, slots=True, eq=False)
class FaceSet:
    """Labelled faces of one shape. An integer array as an index selects a subset.

    Attributes
    ----------
    faces : (n, height, width) or (n, height, width, 3) ndarray
        Values from 0 to 255.
    people : (n,) ndarray of str
    sources : (n,) ndarray of str
        Each face's file as it was listed, or its row in a MATLAB file.
    left_out : tuple of str
        The error message of each skipped file.
    aligned : bool
        Whether the faces were detected in whole photos and aligned.
    """

    faces: Faces
    people: Strings
    sources: Strings
    left_out: tuple[str, ...] = ()
    aligned: bool = False

    def __len__(self) -> int:
        return len(self.faces)

    def __getitem__(self, indices: Integers) -> FaceSet:
        faces, people, sources = self.faces[indices], self.people[indices], self.sources[indices]
        return replace(self, faces=faces, people=people, sources=sources)

    def replace_labels(self, people: Sequence[str]) -> FaceSet:
        """Replace the labels.

        Parameters
        ----------
        people : sequence of str
            One name per face.

        Returns
        -------
        FaceSet
        """
        return replace(self, people=np.array(people))

    def resize_faces(self, shape: Shape) -> FaceSet:
        """Resize the faces, converting between grey and RGB as required.

        Parameters
        ----------
        shape : (height, width) or (height, width, 3)

        Returns
        -------
        FaceSet
        """
        if shape == self.faces.shape[1:]:
            return self
        return replace(self, faces=np.array([resize_to_shape(face, shape) for face in self.faces]))

    def split(self, seed: int = 0) -> Split:
        """Hold out a random 30% of each person's faces. A person's only face is not held out.

        Parameters
        ----------
        seed : int

        Returns
        -------
        train, test : FaceSet
        """
        rng, is_test = np.random.default_rng(seed), np.zeros(len(self), bool)
        order = np.argsort(self.people, kind="stable")
        for indices in np.split(order, np.unique(self.people[order], return_index=True)[1][1:]):
            is_test[rng.permutation(indices)[: round(len(indices) * TEST_FRACTION)]] = True
        return self[np.flatnonzero(~is_test)], self[np.flatnonzero(is_test)]


@dataclass(frozen=True, slots=True)
class _Entry:
    path: Path
    person: str
    source: str  # the path as it was listed


def resize_to_shape(pixels: Photo, shape: Shape) -> Photo:
    if pixels.ndim != len(shape):
        code = cv2.COLOR_RGB2GRAY if pixels.ndim == 3 else cv2.COLOR_GRAY2RGB
        pixels = np.asarray(cv2.cvtColor(pixels, code), np.uint8)
    return resize_image(pixels, shape[1], shape[0])


def read_face(source: Source, shape: Shape, networks: Networks | None = None) -> Photo:
    """Read a cropped face or, with `networks`, detect and align the photo's largest face."""
    if networks is None:
        return resize_to_shape(read_photo(source), shape)
    if not (extraction := extract_faces(source, networks)).faces:
        raise NoFaceError(f"{extraction.name} shows no face to align.")
    largest = max(extraction.faces, key=lambda face: face.size)
    return resize_to_shape(extraction.align_face(largest).inner, shape)


def read_faces(
    data: PathLike,
    size: int | tuple[int, int] | None = None,
    *,
    colour: bool = False,
    aligned: bool = False,
    progress: Progress | None = None,
) -> FaceSet:
    """Read labelled faces and resize them to one shape.

    Parameters
    ----------
    data : path
        A directory with a subdirectory or one photo per person, a text file that lists photos,
        or a MATLAB file with the matrices ``fea`` and ``gnd``.
    size : int or (width, height), optional
        In pixels, from 2 to 1024. By default 32, or the size stored in a MATLAB file.
    colour : bool
        Keep three channels.
    aligned : bool
        Detect and align each photo's largest face. Otherwise each photo is a cropped face.
    progress : callable, optional
        Called with the stage's name, the completed count and the total count.

    Returns
    -------
    FaceSet
        Unreadable photos are reported in `left_out`.

    Raises
    ------
    DataError
        If `data` is malformed or yields no faces.
    """
    path, sides = Path(data), DEFAULT_SIDE if size is None else size
    width, height = (sides, sides) if isinstance(sides, int) else sides
    if not 2 <= min(width, height) <= max(width, height) <= MAX_SIDE:
        raise SettingError(f"size must be 2 to {MAX_SIDE} pixels, got {width}x{height}.", "size")
    shape = (height, width, 3) if colour else (height, width)
    if size is None and path.suffix.lower() == ".mat":
        face_set = _read_matlab_faces(path, shape[:2])
        return face_set.resize_faces(face_set.faces.shape[1:] + shape[2:])
    return read_face_set(path, shape, get_networks() if aligned else None, progress)


def read_face_set(
    path: Path, shape: Shape, networks: Networks | None, progress: Progress | None = None
) -> FaceSet:
    """Read faces of `shape`. With `networks`, photos are aligned."""
    if path.suffix.lower() == ".mat":
        return _read_matlab_faces(path, shape[:2]).resize_faces(shape)
    entries = list(_list_directory(path) if os.path.isdir(path) else _parse_file_list(path))  # noqa: PTH112
    if len(entries) * math.prod(shape) > MAX_VALUES:
        raise LimitError(f"{path} would take over {MAX_VALUES:,} values. Choose a smaller size.")

    def read_entry(entry: _Entry) -> tuple[Photo, str, str]:
        return read_face(entry.path, shape, networks), entry.person, entry.source

    outcomes = list(map_outcomes(read_entry, entries, progress))
    errors = tuple(str(outcome.error) for outcome in outcomes if outcome.error)
    if not (rows := [outcome.value for outcome in outcomes if outcome.value]):
        raise DataError(f"{path} gives no faces. {errors[0] if errors else 'It lists no photos.'}")
    faces, people, sources = map(np.array, zip(*rows, strict=True))
    return FaceSet(faces, people, sources, errors, aligned=networks is not None)


def _list_directory(root: Path) -> Iterator[_Entry]:
    for path in find_photos(root):
        parts = path.relative_to(root).parts
        yield _Entry(path, parts[0] if len(parts) > 1 else path.stem, str(path))


def _parse_file_list(path: Path) -> Iterator[_Entry]:
    """Parse lines of a path and an optional person. Lines before the first path are skipped."""
    if path.suffix.lower() in SUFFIXES:
        raise DataError(f"{path} is one photo. Give a folder, a list of files or a .mat file.")
    suffixes = "|".join(map(re.escape, SUFFIXES))
    pattern = re.compile(rf'(?i)"?(.*?(?:{suffixes}))"?\s*(?:[;,|\t]\s*("[^"]*|[^;,|\t]*).*)?')
    lines = (line.strip(" ;,|\t") for line in read_text(path, 50_000_000).splitlines())
    body = dropwhile(lambda line: line.startswith("#") or not pattern.fullmatch(line), lines)
    rows = [
        match.groups("") if (match := pattern.fullmatch(line)) else (line, "")
        for line in body
        if line and not line.startswith("#")
    ]
    paths = [resolve_listed_path(name, path.parent) for name, _ in rows]
    if not any(map(os.path.isfile, paths)):  # the course's lists use the working directory
        fallbacks = [resolve_listed_path(name, Path()) for name, _ in rows]
        paths = fallbacks if any(map(os.path.isfile, fallbacks)) else paths
    has_subdirectories = len({photo.parent for photo in paths}) > 1
    for photo, (name, person) in zip(paths, rows, strict=True):
        default_person = photo.parent.name if has_subdirectories else photo.stem
        yield _Entry(photo, person.strip(' "') or default_person, name)


def _read_matlab_arrays(path: Path, *names: str) -> list[NDArray[Any]]:
    from scipy.io import loadmat

    contents = io.BytesIO(read_bytes(path))
    try:
        variables = loadmat(contents, variable_names=names)
    except NotImplementedError as error:
        raise DataError(f"{path} is a v7.3 file. Save it again with `save -v7`.") from error
    except Exception as error:  # loadmat raises many exception types on a corrupt file
        raise DataError(f"{path} is damaged, or is not a MATLAB file.") from error
    for name in names:
        array = variables.get(name)
        is_numeric = isinstance(array, np.ndarray) and array.dtype.kind in "uif"
        if not (is_numeric and array.size and np.isfinite(array).all()):
            raise DataError(f"{path} needs a matrix of finite numbers named `{name}`.")
    return [variables[name] for name in names]


def _read_matlab_faces(path: Path, shape: Shape) -> FaceSet:
    rows, labels = _read_matlab_arrays(path, "fea", "gnd")
    if rows.ndim != 2 or len(rows) != labels.size:
        raise DataError(f"{path} needs one row of `fea` for each of {labels.size} in `gnd`.")
    if rows.shape[1] != math.prod(shape):
        shape = (math.isqrt(rows.shape[1]),) * 2
    if rows.shape[1] != math.prod(shape) or min(shape) < 2:
        raise DataError(f"The faces of {path} have {rows.shape[1]} pixels. Set size.", "size")
    if rows.min() < 0 or not 1 < rows.max() <= 255:
        rows = (rows - float(rows.min())) * (255 / (float(rows.max()) - float(rows.min()) or 1))
    column_major = rows.round().astype(np.uint8).reshape(-1, *shape[::-1])
    people = np.array([f"{label:.15g}" for label in labels.ravel()])
    sources = np.array([f"row {number}" for number in range(1, len(rows) + 1)])
    return FaceSet(np.ascontiguousarray(column_major.transpose(0, 2, 1)), people, sources)


def read_split(faces: FaceSet, path: Path) -> Split:
    """Split `faces` by the 1-based `trainIdx` and `testIdx` of a MATLAB file."""
    train, test = (array.ravel() for array in _read_matlab_arrays(path, "trainIdx", "testIdx"))
    if faces.left_out:
        raise DataError(f"The split in {path} needs every face. {faces.left_out[0]}")
    if not np.isin(np.r_[train, test], np.arange(1, len(faces) + 1)).all():
        raise DataError(f"The indices in {path} must be integers from 1 to {len(faces)}.")
    if len(overlap := np.intersect1d(train, test)):
        raise DataError(f"{path} has face {overlap[0]:g} in both `trainIdx` and `testIdx`.")
    return faces[train.astype(int) - 1], faces[test.astype(int) - 1]
