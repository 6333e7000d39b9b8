"""Mark a face's landmarks by hand, starting from the detector's guess."""

from itertools import count
from pathlib import Path

import numpy as np

from kinlens.core.arrays import Points
from kinlens.detection.results import Face
from kinlens.io.files import PathLike, atomic_write, read_bytes, write_text
from kinlens.io.landmarks import (
    MAX_BYTES,
    REQUIRED_POINTS,
    Landmarks,
    landmarks_path,
    landmarks_text,
)


def guess_landmarks(face: Face) -> dict[str, Points]:
    """Get a detected face's five points, under their names in a landmark file.

    Parameters
    ----------
    face : Face
        A detected face.

    Returns
    -------
    dict of str to (2,) ndarray
        The x and y of the eyes, the nose and the mouth corners, in pixels.
    """
    return dict(zip(REQUIRED_POINTS, np.array(face.points), strict=True))


def save_landmarks(
    photo: PathLike, marks: Landmarks, *, own: Landmarks | None = None
) -> Path | None:
    """Write a photo's landmark file, and back up any different existing one.

    Parameters
    ----------
    photo : path-like
        The photo's file.
    marks : mapping of str to (2,) array-like
        The x and y of each named point, in pixels.
    own : mapping of str to (2,) array-like, optional
        The landmarks that the caller last saved. A file with exactly these needs no backup.

    Returns
    -------
    Path or None
        The backup file, if one was written.

    Raises
    ------
    DataError
        If `marks` is invalid, or a file cannot be written.
    """
    path, backup = landmarks_path(photo), None
    texts = [landmarks_text(points, str(path)) for points in (marks, own or marks)]
    if path.exists() and (previous := read_bytes(path, MAX_BYTES)) not in map(str.encode, texts):
        backup = next(file for n in count(1) if not (file := Path(f"{path}.{n}.bak")).exists())
        with atomic_write(backup) as output:
            output.write(previous)
    write_text(path, texts[0])
    return backup
