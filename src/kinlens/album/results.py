"""What an album returns. A group is the faces of one person, with or without a name."""

from dataclasses import dataclass

from kinlens.core.results import Displayable

type PersonRef = int | str  # a group's id, a name, or an id of the tree such as "@I12@"

OUTSIDER = "Someone outside the tree"


@dataclass(frozen=True, slots=True, kw_only=True)
class Added(Displayable):
    """The counts from `Album.add`.

    Attributes
    ----------
    added : int
        Files that were searched for faces. Each page of a TIFF or PDF file counts as one.
    unchanged : int
        Files that were indexed already.
    failed : int
        Paths that could not be read.
    faces : int
        Faces found in the added files.
    moved : int
        Files that were moved, renamed or copied, recognized by their content.
    updated : int
        Files whose names or dates were read again.
    missing : int
        Indexed files that no longer exist.
    errors : tuple of str
        One message for each failure.
    warnings : tuple of str
        What was skipped, by name, and metadata that was ignored or looks wrong.
    skipped : int
        Files of a type that is not read, and hidden or trashed photos and directories.
    prints : int
        Prints into which the added files were split.
    """

    added: int
    unchanged: int
    failed: int
    faces: int
    moved: int
    updated: int
    missing: int
    errors: tuple[str, ...]
    warnings: tuple[str, ...]
    skipped: int = 0
    prints: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Group:
    """The faces of one person, with or without a name.

    Attributes
    ----------
    id : int
        The group's id.
    name : str or None
        The person's name.
    relative : str or None
        The person's tree id.
    faces : int
        The number of faces.
    confirmed : int
        The number of confirmed faces. The others are suggestions.
    cover : int or None
        The id of the group's clearest face.
    """

    id: int
    name: str | None
    relative: str | None
    faces: int
    confirmed: int
    cover: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class GroupPage(Displayable):
    """One page of groups.

    Attributes
    ----------
    groups : tuple of Group
        The groups on this page.
    total : int
        The number of items on all pages.
    """

    groups: tuple[Group, ...]
    total: int


@dataclass(frozen=True, slots=True, kw_only=True)
class AlbumFace:
    """A face in an album.

    Attributes
    ----------
    id : int
        The face's id.
    photo : int
        The id of its photo or print.
    path : str or None
        The photo's file, or None if it is missing.
    box : tuple of float
        Left, top, right and bottom, in pixels of the photo or print as `Album.picture` shows it.
    second : float or None
        The time in a video, in seconds.
    quality : float
        From 0 to 1. It is 0 for a named region in which no face was found.
    group : int or None
        The group's id.
    name : str or None
        Its group's name.
    confirmed : bool
        True for a name from the user or from metadata. Otherwise `name` is a suggestion.
    date : str or None
        The photo's date.
    conflict : str or None
        Why the photo's date does not fit this person.
    file_box : tuple of float
        The box in pixels of the file, with only the file's own EXIF orientation applied.
    drawn : bool
        Whether the user drew it.
    """

    id: int
    photo: int
    path: str | None
    box: tuple[float, ...]
    second: float | None
    quality: float
    group: int | None
    name: str | None
    confirmed: bool
    date: str | None
    conflict: str | None
    file_box: tuple[float, ...] = ()
    drawn: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class FacePage(Displayable):
    """One page of faces.

    Attributes
    ----------
    faces : tuple of AlbumFace
        The faces on this page.
    total : int
        The number of items on all pages.
    """

    faces: tuple[AlbumFace, ...]
    total: int


@dataclass(frozen=True, slots=True, kw_only=True)
class AlbumPhoto(Displayable):
    """A photo, a print or a video in an album.

    Attributes
    ----------
    id : int
        The photo's id.
    path : str or None
        Its file, or None if it is missing.
    width : int
        In pixels, upright.
    height : int
        In pixels, upright.
    video : bool
        Whether it is a video.
    date : str or None
        The photo's date.
    people : float
        The probability that it shows a person.
    faces : tuple of AlbumFace
        By time, then left to right. A scan has those of its prints, with boxes in its own pixels.
    rotation : int
        The clockwise rotation in degrees with which it is displayed: 0, 90, 180 or 270.
    prints : tuple of int
        The ids of the prints into which this scan is split, in reading order.
    scan : int or None
        For a print, the id of its scan.
    corners : tuple of (x, y)
        For a print, its top left, top right, bottom right and bottom left corner, in pixels of
        the scan as `Album.picture` shows it. Otherwise empty.
    file_corners : tuple of (x, y)
        The same corners of any photo, in the pixels of `AlbumFace.file_box`.
    """

    id: int
    path: str | None
    width: int
    height: int
    video: bool
    date: str | None
    people: float
    faces: tuple[AlbumFace, ...]
    rotation: int = 0
    prints: tuple[int, ...] = ()
    scan: int | None = None
    corners: tuple[tuple[float, ...], ...] = ()
    file_corners: tuple[tuple[float, ...], ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class AlbumSummary(Displayable):
    """The size of an album.

    Attributes
    ----------
    photos : int
        The number of distinct photos, prints and videos.
    faces : int
        The number of faces.
    groups : int
        The number of groups.
    named : int
        The number of groups with a name.
    tree : int
        The number of people in the tree.
    undo : str or None
        The change that `Album.undo` would revert.
    undo_id : int or None
        That change's id.
    """

    photos: int
    faces: int
    groups: int
    named: int
    tree: int
    undo: str | None
    undo_id: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Change(Displayable):
    """The result of an edit.

    Attributes
    ----------
    what : str
        A description of the change.
    group : Group or None
        The group that now holds the faces.
    warnings : tuple of str
        Such as names that conflict with a photo's date.
    id : int or None
        What `Album.undo` takes to revert this change. None if it cannot be undone.
    remaining : tuple of Group
        After `Album.forget`, the groups that stay and may show the same person.
    face : int or None
        After `Album.draw_face`, the new face's id.
    """

    what: str
    group: Group | None = None
    warnings: tuple[str, ...] = ()
    id: int | None = None
    remaining: tuple[Group, ...] = ()
    face: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class PersonMatch:
    """One of the people whom a name may mean.

    Attributes
    ----------
    someone : int or str
        The tree id or the group's id, which identifies this person in any call.
    name : str
        The person's name.
    label : str
        The name, with the dates or the face count that distinguish it.
    """

    someone: PersonRef
    name: str
    label: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ParentLink:
    """The link from a person of the tree to one parent.

    Attributes
    ----------
    parent : str or None
        The parent's tree id, or None if the family does not name this parent.
    family : str
        The family's id. Children of one family are siblings.
    kind : str
        Such as "birth" or "adopted". Only "birth" carries resemblance.
    """

    parent: str | None
    family: str
    kind: str


@dataclass(frozen=True, slots=True, kw_only=True)
class TreePerson:
    """A person of the tree.

    Attributes
    ----------
    id : str
        The tree id, such as ``"@I12@"``.
    name : str
        The person's name.
    sex : str or None
        "M" or "F", where known.
    born : str or None
        The date of birth, as the tree states it.
    died : str or None
        The date of death, as the tree states it.
    parents : tuple of ParentLink
        The links to their parents.
    partners : tuple of str
        The tree ids of their partners.
    group : int or None
        The group's id.
    cover : int or None
        The id of the group's clearest face.
    """

    id: str
    name: str
    sex: str | None
    born: str | None
    died: str | None
    parents: tuple[ParentLink, ...]
    partners: tuple[str, ...]
    group: int | None
    cover: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Tree:
    """An imported family tree.

    Attributes
    ----------
    people : tuple of TreePerson
        In order of birth, then those without a date of birth in the order of the GEDCOM file.
    """

    people: tuple[TreePerson, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """A photo that a search found.

    Attributes
    ----------
    photo : int
        The photo's id.
    path : str
        Its file.
    date : str or None
        The photo's date.
    people : float
        The probability that it shows a person.
    names : tuple of str
        Its confirmed names.
    face : int or None
        The id of the face that matched.
    confirmed : bool or None
        In a search by person, whether their face is confirmed.
    score : float or None
        A similarity of about 0 to 1 for `like`, a log10 ratio for `resembling`.
    """

    photo: int
    path: str
    date: str | None
    people: float
    names: tuple[str, ...]
    face: int | None
    confirmed: bool | None
    score: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Hits(Displayable):
    """One page of search results.

    Attributes
    ----------
    hits : tuple of Hit
        The photos on this page.
    total : int
        The number of items on all pages.
    """

    hits: tuple[Hit, ...]
    total: int
