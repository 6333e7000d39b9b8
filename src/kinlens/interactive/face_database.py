"""Square face crops, stored in one directory per person for the eigenfaces lab."""

import math
import re
import threading
from contextlib import suppress
from pathlib import Path

from kinlens.core.text import fold_case
from kinlens.detection.results import Face
from kinlens.errors import DataError, SettingError
from kinlens.interactive.photo_cache import Scan
from kinlens.io.files import PathLike, create_directory, find_files
from kinlens.io.images import write_picture

SIDE = 128
MIN_SIDE = 8
MAX_NAME_BYTES = 200
FILE_NAME_PATTERN = re.compile(r"square-(\d{1,9})\.png")
# Directory names that some operating system rejects, or that `find_files` skips.
INVALID_NAME_PATTERN = re.compile(
    r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]|^\.|^@eaDir|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)',
    re.IGNORECASE,
)


def square_side(face: Face) -> float:
    """Compute the side of a square that, centred on the nose, spans from brows to chin.

    Parameters
    ----------
    face : Face
        A detected face.

    Returns
    -------
    float
        The side, in pixels of the photo.
    """
    right_eye, left_eye, _, right_mouth, left_mouth = face.points
    # Eyes to mouth hardly changes as a head turns, while eye to eye does.
    return 1.15 * (math.dist(right_eye, right_mouth) + math.dist(left_eye, left_mouth))


class FaceDatabase:
    """A directory of face crops, ``FOLDER/PERSON/square-0001.png``, that `read_faces` reads.

    Other files in it are neither listed nor modified.

    Parameters
    ----------
    folder : path-like
        The root directory, which the first `add` creates.

    Attributes
    ----------
    directory : Path
        The root directory.
    """

    def __init__(self, folder: PathLike) -> None:
        self.directory, self._lock = Path(folder), threading.Lock()

    def list_squares(self) -> dict[str, list[Path]]:
        """List the stored crops.

        Returns
        -------
        dict of str to list of Path
            The sorted files of each person.
        """
        people: dict[str, list[Path]] = {}
        for path in find_files(self.directory, [".png"]):
            if path.parent.parent == self.directory and FILE_NAME_PATTERN.fullmatch(path.name):
                people.setdefault(path.parent.name, []).append(path)
        return people

    def add(self, person: str, scan: Scan, nose: tuple[float, float], side: float) -> Path:
        """Crop a square from a photo, and store it at 128 x 128 pixels.

        Parameters
        ----------
        person : str
            The person's name, matched case-insensitively with the existing directories.
        scan : Scan
            The photo.
        nose : (float, float)
            The x and y of the square's centre, in pixels.
        side : float
            The square's side, in pixels of the photo; at least 8.

        Returns
        -------
        Path
            The new file.

        Raises
        ------
        SettingError
            If `person` is not a valid directory name, or the square is too small or out of bounds.
        """
        name, (x, y), (width, height) = _normalize_directory_name(person), nose, scan.size
        if not side >= MIN_SIDE:
            raise SettingError(f"A square's side must be at least {MIN_SIDE}, got {side}.", "side")
        if not all(distance + 0.5 >= side / 2 for distance in (x, y, width - x, height - y)):
            raise SettingError(f"That square reaches outside {scan.name}. Make it smaller.")
        box = (x - side / 2, y - side / 2, x + side / 2, y + side / 2)
        square = scan.portrait(box, SIDE, margin=1)
        with self._lock:
            # Case-insensitive on every system, as directory names are on Windows and macOS.
            directories = [
                path for path in create_directory(self.directory).iterdir() if path.is_dir()
            ]
            matching = (path for path in directories if fold_case(path.name) == fold_case(name))
            directory = create_directory(next(matching, self.directory / name))
            matches = [
                FILE_NAME_PATTERN.fullmatch(path.name.lower()) for path in directory.iterdir()
            ]
            number = 1 + max((int(match[1]) for match in matches if match), default=0)
            write_picture(path := directory / f"square-{number:04}.png", square)
        return path

    def get_path(self, person: str, name: str) -> Path:
        """Get the path of a stored crop.

        Parameters
        ----------
        person : str
            The directory name of the person.
        name : str
            The file name, such as ``square-0001.png``.

        Returns
        -------
        Path
            The existing file.

        Raises
        ------
        DataError
            If there is no such crop.
        """
        path = self.directory / person / name
        is_valid = person and not INVALID_NAME_PATTERN.search(person)
        if not (is_valid and FILE_NAME_PATTERN.fullmatch(name) and path.is_file()):
            raise DataError(f"{self.directory} holds no square {name} of {person}.")
        return path

    def remove(self, person: str, name: str) -> None:
        """Delete a stored crop, and the person's directory if it becomes empty.

        Parameters
        ----------
        person : str
            The directory name of the person.
        name : str
            The file name, such as ``square-0001.png``.

        Raises
        ------
        DataError
            If there is no such crop, or it cannot be deleted.
        """
        with self._lock:
            path = self.get_path(person, name)
            try:
                path.unlink()
            except OSError as error:
                raise DataError(f"{path} cannot be removed: {error.strerror}.") from error
            with suppress(OSError):  # the person has other squares
                path.parent.rmdir()


def _normalize_directory_name(person: str) -> str:
    name = " ".join(person.split()).rstrip(". ")  # Windows drops the dot of "Jr."
    if not name:
        raise SettingError("Give the person's name first.")
    if invalid := INVALID_NAME_PATTERN.search(name):
        raise SettingError(f"The name becomes a folder's name, which cannot have {invalid[0]!r}.")
    if (size := len(name.encode())) > MAX_NAME_BYTES:
        raise SettingError(f"The name must have at most {MAX_NAME_BYTES} bytes, got {size}.")
    return name
