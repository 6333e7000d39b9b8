"""The results of importing a tree, of exporting and of building a report."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from kinlens.album.naming_results import PhotoNaming, Who
from kinlens.core.results import Displayable

if TYPE_CHECKING:
    from kinlens.album.pictures import FacePictures
    from kinlens.album.tree import Family


@dataclass(frozen=True, slots=True, kw_only=True)
class TreeImport(Displayable):
    """The result of `Album.import_tree`.

    Attributes
    ----------
    people : int
        The number of people.
    families : int
        The number of families.
    linked : int
        The number of groups that are linked to the tree.
    warnings : tuple of str
        Faults of the file, lost links and date conflicts.
    id : int or None
        What `Album.undo` takes to revert this import.
    pictures : int
        The number of the tree's pictures that the album has.
    faces : int
        The number of faces that the tree's portraits name.
    """

    people: int
    families: int
    linked: int
    warnings: tuple[str, ...]
    id: int | None = None
    pictures: int = 0
    faces: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Exported(Displayable):
    """The result of `Album.export`.

    Attributes
    ----------
    sidecars : int
        The number of sidecars written. One that is already correct is not rewritten.
    rows : int
        The number of rows in the CSV file.
    errors : tuple of str
        One message for each file that failed.
    copies : int
        The number of tagged copies.
    pictures : int
        The number of pictures in the GEDZIP.
    pages : int
        The number of pages of the HTML album.
    unnamed : int
        The number of faces on the sheet of unnamed people.
    written : tuple of str
        The files and directories that were written, apart from sidecars.
    warnings : tuple of str
        What an export had to omit or to store differently.
    """

    sidecars: int = 0
    rows: int = 0
    errors: tuple[str, ...] = ()
    copies: int = 0
    pictures: int = 0
    pages: int = 0
    unnamed: int = 0
    written: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class WhoReport(Displayable):
    """The result of `Album.build_report`, for `report` and `write_report`.

    Attributes
    ----------
    result : Who or PhotoNaming
        The finding.
    note : str
        The sender's own text.
    """

    result: Who | PhotoNaming
    note: str = ""
    pictures: tuple[FacePictures, ...] = field(default=(), repr=False)  # of each face in question
    families: dict[str, Family] = field(default_factory=dict, repr=False)  # by a candidate's id
    crops: dict[int, bytes] = field(default_factory=dict, repr=False)  # by face id
