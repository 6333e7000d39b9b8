"""The rows that queries return. Fields are named after their columns in schema.sql."""

from collections.abc import Iterable
from typing import NamedTuple

from kinlens.io.regions import Box


class PhotoRow(NamedTuple):
    id: int
    width: int
    height: int
    orientation: int
    video: int
    people: float
    coloured: int
    finder: str  # the search key of the networks that scanned it
    date: str | None
    earliest: float
    latest: float
    dated_by: str | None
    look: bytes  # its color signature
    contrast: float | None  # None for the coarser signature of format 1
    scan: int | None  # for a print, the photo of its file, whose `width` and `height` it has
    file_photo: int  # `scan`, or else `id`
    corners: str | None
    is_hidden: int
    found_prints: str | None
    user_prints: str | None
    user_orientation: int | None
    face_orientation: int | None
    display_orientation: int


class FileRow(NamedTuple):
    path: bytes
    photo: int
    stamp: str
    notes: str | None  # the stamp of its metadata files
    finder: str


class FaceRow(NamedTuple):
    """A face, joined with its photo, its group and that group's person in the tree."""

    id: int
    photo: int
    second: float | None
    x0: float
    y0: float
    x1: float
    y1: float
    quality: float
    grp: int | None
    basis: str | None
    path: bytes | None
    width: int
    height: int
    date: str | None
    earliest: float
    latest: float
    dated_by: str | None
    name: str | None
    relative: str | None
    born: str | None
    died: str | None
    first: float | None
    last: float
    person_id: str | None  # set by `groups.assign_person_ids`
    state: str | None
    corners: str | None  # of its print. `box`, `width` and `height` are those of the file.
    display_orientation: int

    @property
    def box(self) -> Box:
        return self.x0, self.y0, self.x1, self.y1


class MemberRow(NamedTuple):
    """The few columns of a face that a pass over the whole album reads."""

    id: int
    photo: int
    second: float | None
    quality: float
    grp: int | None
    basis: str | None
    vector: bytes  # empty without an embedding of the current network


class PersonRow(NamedTuple):
    """A person of the tree, a named group, or both."""

    relative: str | None
    name: str
    key: str
    sex: str | None
    born: str | None
    died: str | None
    first: float | None  # None outside the tree, and then `last` must not be read
    last: float
    grp: int | None
    cover: int | None
    portrait: bytes | None  # the encoded template
    stale: int | None


class NameRow(NamedTuple):
    """One name of a person of the tree."""

    relative: str
    key: str
    is_inferred: int  # from a husband's surname, and not stated by the tree


class PastLink(NamedTuple):
    """The person of an earlier tree to whom a group was linked."""

    relative: str
    key: str
    born: str | None
    first: float | None  # None for a link from a sidecar


class BlankRow(NamedTuple):
    """Where a forgotten face was."""

    photo: int
    second: float | None
    x0: float
    y0: float
    x1: float
    y1: float
    fingerprint: bytes | None

    @classmethod
    def from_box(
        cls, photo: int, second: float | None, box: Iterable[float], fingerprint: bytes | None
    ) -> BlankRow:
        x0, y0, x1, y1 = box
        return cls(photo, second, x0, y0, x1, y1, fingerprint)

    @property
    def box(self) -> Box:
        return self.x0, self.y0, self.x1, self.y1
