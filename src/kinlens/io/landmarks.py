"""Hand-marked points of one face: `photo.jpg.landmarks.txt`, with lines `name x y`.

In the file, (0, 0) is the centre of the top left pixel; in memory it is that pixel's corner.
"""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from kinlens.core.arrays import Points
from kinlens.errors import DataError
from kinlens.io.files import PathLike, read_text, write_text

type Landmarks = Mapping[str, Sequence[float] | Points]

MAX_BYTES = 10**6
REQUIRED_POINTS = ("right_eye", "left_eye", "nose", "right_mouth", "left_mouth")
POINT_NAMES = (*REQUIRED_POINTS, "right_wing", "left_wing", "chin", "hair_a", "hair_b")
DECIMAL = r"[-+]?\d+(?:[.,]\d+)?"
LINE_PATTERN = re.compile(
    rf"([a-z][a-z_ -]*?)(?:\s*([;\t|,])\s*|\s+)({DECIMAL})(?:\s*\2\s*|\s+)({DECIMAL})[\s,;|]*"
)


def landmarks_path(photo: PathLike) -> Path:
    """Get the path of a photo's landmark file, which need not exist.

    Parameters
    ----------
    photo : path-like
        The photo's file.

    Returns
    -------
    Path
        `photo` with ``.landmarks.txt`` appended.
    """
    return Path(f"{Path(photo)}.landmarks.txt")


def read_landmarks(path: PathLike) -> dict[str, Points]:
    """Read a landmark file.

    Parameters
    ----------
    path : path-like
        A UTF-8 file of ``name x y`` lines.

    Returns
    -------
    dict of str to (2,) ndarray
        The x and y of each named point, in pixels from the top left corner of the photo.

    Raises
    ------
    DataError
        If the file is unreadable or malformed, or lacks a required point.
    LimitError
        If it is larger than 1 MB.
    """
    return parse_landmarks(read_text(path, MAX_BYTES), str(path))


def parse_landmarks(text: str, name: str) -> dict[str, Points]:
    """Parse the content of a landmark file.

    Parameters
    ----------
    text : str
        Lines of ``name x y``, where (0, 0) is the centre of the top left pixel.
    name : str
        The source's name in error messages.

    Returns
    -------
    dict of str to (2,) ndarray
        The x and y of each named point, in pixels from the top left corner of the photo.

    Raises
    ------
    DataError
        If a line is malformed, a point is repeated or missing, or both eyes coincide.
    """
    marks: dict[str, Points] = {}
    for number, raw_line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        line = raw_line.casefold().replace('"', "").strip()
        match = LINE_PATTERN.fullmatch(line) if len(line) < 200 else None
        label = re.sub("[ -]", "_", match[1]) if match else ""
        is_comment = line.strip(",;| \t")[:1] in ("", "#")
        if match and label in POINT_NAMES:
            if label in marks:
                raise DataError(f"{name}, line {number}: `{label}` is marked twice.")
            if match[2] == "," and line.rstrip(", ").count(",") > 2:
                raise DataError(f"{name}, line {number}: commas both separate and mark decimals.")
            marks[label] = np.array([float(x.replace(",", ".")) for x in match.group(3, 4)]) + 0.5
        elif match or line.startswith(POINT_NAMES) or (marks and not is_comment):
            raise DataError(
                f"{name}, line {number}: expected `name x y` with a name among "
                f"{', '.join(POINT_NAMES)}, got `{raw_line.strip()[:60]}`."
            )
    if missing := [label for label in REQUIRED_POINTS if label not in marks]:
        raise DataError(f"{name} lacks the points {', '.join(missing)}.")
    if math.dist(marks["right_eye"], marks["left_eye"]) < 1:
        raise DataError(f"{name} marks both eyes at the same position.")
    return marks


def landmarks_text(marks: Landmarks, name: str = "The set of marks") -> str:
    """Format landmarks as the content of a landmark file.

    Parameters
    ----------
    marks : mapping of str to (2,) array-like
        The x and y of each named point, in pixels from the top left corner of the photo.
    name : str, optional
        The landmarks' name in error messages.

    Returns
    -------
    str
        One ``name x y`` line for each point.

    Raises
    ------
    DataError
        If `parse_landmarks` would reject the result.
    """
    if unknown := marks.keys() - set(POINT_NAMES):
        raise DataError(f"{name} has the unknown point name `{min(unknown):.60}`.")
    text = "".join(
        f"{label} {marks[label][0] - 0.5:.3f} {marks[label][1] - 0.5:.3f}\n"
        for label in POINT_NAMES
        if label in marks
    )
    parse_landmarks(text, name)
    return text


def write_landmarks(path: PathLike, marks: Landmarks) -> None:
    """Write a landmark file atomically, replacing any existing one.

    Parameters
    ----------
    path : path-like
        The output file; see `landmarks_path`.
    marks : mapping of str to (2,) array-like
        The x and y of each named point, in pixels from the top left corner of the photo.

    Raises
    ------
    DataError
        If `marks` is invalid, or the file cannot be written.
    """
    write_text(path, landmarks_text(marks, str(path)))
