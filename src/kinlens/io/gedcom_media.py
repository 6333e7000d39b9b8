"""The pictures of a tree: OBJE records and links, and the files that they name."""

import mimetypes
import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from kinlens.errors import DataError, LimitError
from kinlens.io.dates import DateRange
from kinlens.io.files import PathLike, read_bytes, resolve_listed_path, resolve_path
from kinlens.io.gedcom_lines import GedcomSource, Node, open_gedcom

MAX_MEDIA_BYTES = 500_000_000
CROP_TAGS = ("LEFT", "TOP", "WIDTH", "HEIGHT")
NAME_TAG, PERSON_ID_TAG = "_KINLENS_NAME", "_KINLENS_ID"
URL_PATTERN = re.compile(r"(?:https?|ftp)://", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Crop:
    """A rectangle in pixels. A `width` or `height` of None extends to the picture's edge."""

    left: int = 0
    top: int = 0
    width: int | None = None
    height: int | None = None


@dataclass(frozen=True, slots=True)
class Portrait:
    """A person's link to a picture. Without a `crop`, it may show a group or a document."""

    person: str  # the id of an Individual
    crop: Crop | None = None
    # Extensions that an album writes.
    name: str = ""  # the album's name for the person, if it differs from the tree's
    person_id: str = ""  # as in sidecars


@dataclass(frozen=True, slots=True)
class Media:
    """A picture, with the people who link to it."""

    file: str  # a path with `/` separators and no percent escapes, or a URL
    portraits: tuple[Portrait, ...] = ()
    date: DateRange = DateRange()
    title: str = ""
    key: str = field(default="", compare=False)  # its record's id, or `file` for an inline OBJE


def clean_file_name(file: str) -> str:
    """Return the last part of `file`, without the characters that a file system refuses."""
    return re.sub(r'[\x00-\x1f\\:*?"<>|\ud800-\udfff]|^\.*$', "_", PurePosixPath(file).name)


def guess_media_type(file: str, form: str = "") -> str:
    """Return the media type from a FORM value of either version, or from the suffix of `file`."""
    if "/" in form:
        return form.lower()
    types = (mimetypes.guess_file_type(name)[0] for name in (f"file.{form}", file))
    return next(filter(None, types), "application/octet-stream")


def decode_file_reference(reference: str, is_version_7: bool) -> str:
    if URL_PATTERN.match(reference):
        return reference
    if is_version_7 or reference.startswith("file:"):
        reference = unquote(re.sub(r"^file:(//(localhost)?(?=/))?(/(?=\w:))?", "", reference))
    return reference.replace("\\", "/")


def find_picture(record: Node) -> Node | None:
    """Return the first FILE of an OBJE that is a picture, to which a CROP applies."""
    for file in record.find_all("FILE"):
        form = file.get_text("FORM") or record.get_text("FORM")  # version 5.5 has it beside FILE
        if file.text and guess_media_type(file.text, form).startswith("image/"):
            return file
    return None


def read_portrait(person: str, link: Node) -> Portrait | None:
    """Return None for a malformed CROP, since the whole picture may show other people."""
    if not (crops := link.find_all("CROP")):
        return Portrait(person)
    texts = [crops[0].get_text(tag) for tag in CROP_TAGS]
    if not all(re.fullmatch(r"[0-9]{0,9}", text) for text in texts):
        return None
    left, top, width, height = (int(text) if text else None for text in texts)
    if 0 in (width, height):
        return None
    crop = Crop(left or 0, top or 0, width, height)
    return Portrait(person, crop, link.get_text(NAME_TAG), link.get_text(PERSON_ID_TAG))


def read_media(tree_path: PathLike, file: str) -> bytes:
    """Read a picture from inside a GEDZIP, or from the disk for a plain GEDCOM file.

    Parameters
    ----------
    tree_path : path
        The file that was given to `read_gedcom`.
    file : str
        A `Media.file`. A path from another computer is searched for beside `tree_path`.

    Raises
    ------
    DataError
        If the picture is missing, or `file` is a URL. Nothing is downloaded.
    """
    if URL_PATTERN.match(file):
        raise DataError(f"{tree_path} links to {file}, and kinlens downloads no pictures.")
    with open_gedcom(tree_path) as source:
        if source.archive:
            if (content := read_member(source, file)) is not None:
                return content
        elif path := find_media_file(tree_path, file):
            return read_bytes(path, MAX_MEDIA_BYTES)
    raise DataError(f"{tree_path} links to {file}, which was not found.")


def find_media_file(tree_path: PathLike, file: str) -> Path | None:
    """Find a picture that a plain GEDCOM file names."""
    if file.startswith("//") or URL_PATTERN.match(file):  # Windows would connect to that host
        return None
    directory = resolve_path(tree_path).parent
    paths = (resolve_listed_path(candidate, directory) for candidate in _list_path_suffixes(file))
    return next(filter(os.path.isfile, paths), None)


def read_member(source: GedcomSource, file: str) -> bytes | None:
    """Read the archive member that `file` names, or return None if there is none."""
    for candidate in _list_path_suffixes(file) if source.archive else []:
        assert source.archive
        if member := source.archive.NameToInfo.get(source.tree_directory + candidate):
            if member.file_size > MAX_MEDIA_BYTES:
                limit = f"the limit of {MAX_MEDIA_BYTES // 10**6} MB"
                raise LimitError(f"{file} in {source.name} is larger than {limit}.")
            if member.flag_bits & 1:
                raise DataError(f"{file} in {source.name} is encrypted.")
            return source.archive.read(member)
    return None


def _list_path_suffixes(file: str) -> list[str]:
    """An absolute path may be another computer's, so its trailing parts are candidates too."""
    parts = PurePosixPath(file).parts
    if not re.match(r"/|\w:", file):
        return ["/".join(parts)]
    return [file, *("/".join(parts[index:]) for index in range(1, len(parts)))]
