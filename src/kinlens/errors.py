"""Everything that kinlens raises for bad input. Messages name the file and the cause."""

from collections.abc import Sequence
from numbers import Real
from types import UnionType
from typing import Protocol


class KinlensError(Exception):
    """The base of all errors. The command and the web UI show its message without a traceback.

    Parameters
    ----------
    message : str
    parameter : str, optional
        The argument that causes or cures the error. A command appends its flag.
    """

    def __init__(self, message: str, parameter: str | None = None) -> None:
        super().__init__(message)
        self.parameter = parameter


class PhotoError(KinlensError):
    """A photo or video cannot be read."""


class NumberedBox(Protocol):
    """The part of `Face` that this lowest layer can name."""

    @property
    def number(self) -> int: ...

    @property
    def box(self) -> tuple[float, float, float, float]: ...


class FaceError(KinlensError):
    """No single face of a photo can be selected.

    Parameters
    ----------
    message : str
    parameter : str, optional
        The argument that holds the photo, such as "second".
    faces : sequence of Face
        The faces that the photo shows.
    """

    def __init__(
        self, message: str, parameter: str | None = None, faces: Sequence[NumberedBox] = ()
    ) -> None:
        super().__init__(message, parameter)
        self.faces = tuple(faces)


class NoFaceError(FaceError):
    """A photo shows no face, or not the requested one."""


class SeveralFacesError(FaceError):
    """A photo shows several faces of comparable size, and none was selected."""


class DataError(KinlensError):
    """A table, list or data set is missing or malformed."""


class TwiceInPhotoError(DataError):
    """Two faces of one photo would become one person."""


class ModelError(KinlensError):
    """A model or network cannot be read, or cannot answer the question."""


class SettingError(KinlensError, ValueError):
    """An argument is out of its range."""


class LimitError(KinlensError):
    """Input exceeds a stated limit."""


class ClusterError(KinlensError):
    """The cluster cannot be reached, or cannot do the work."""


# What one input of a batch may cause. Any other error ends the batch.
FILE_ERRORS = PhotoError, NoFaceError, SeveralFacesError, DataError, LimitError


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        listed = ", ".join(map(str, choices))
        raise SettingError(f"{name} must be one of {listed}, got {value!r}.", name)


def check_type(name: str, value: object, accepted: type | UnionType, description: str) -> None:
    if not isinstance(value, accepted):
        raise SettingError(f"{name} must be {description}, got {type(value).__name__}.", name)


def check_list(name: str, value: object) -> None:
    check_type(name, value, list | tuple, "a list, even of one")


def check_prior(prior: float, parameter: str = "prior") -> float:
    check_type(parameter, prior, Real, "a number")
    if not 0 < prior < 1:
        raise SettingError(f"{parameter} must be above 0 and below 1, got {prior}.", parameter)
    return prior
