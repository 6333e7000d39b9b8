"""Errors of an edit that needs a choice or a confirmation. The album is unchanged after each."""

from kinlens.album.results import PersonMatch
from kinlens.errors import DataError


class AmbiguousPersonError(DataError):
    """A name does not identify one person.

    Parameters
    ----------
    message : str
    parameter : str, optional
    matches : tuple of PersonMatch
        The people whom the name may mean.
    """

    def __init__(
        self, message: str, parameter: str | None = None, matches: tuple[PersonMatch, ...] = ()
    ) -> None:
        super().__init__(message, parameter)
        self.matches = matches


class UnconfirmedMergeError(DataError):
    """An edit would merge two people, and `merge` is False."""


class StaleChangeError(DataError):
    """The change to undo is not the latest one."""
