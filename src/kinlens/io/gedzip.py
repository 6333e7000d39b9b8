"""Writing a GEDZIP: a GEDCOM 7 tree in a zip archive with its pictures."""

import hashlib
import re
import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from kinlens.errors import DataError, LimitError, SettingError
from kinlens.io.dates import DateRange
from kinlens.io.files import PathLike, atomic_write, read_bytes, resolve_path
from kinlens.io.gedcom import Gedcom, get_record_id, is_version_7
from kinlens.io.gedcom_lines import GEDZIP_TREE_NAME, GedcomSource, Node, open_gedcom
from kinlens.io.gedcom_links import PARENT_TAGS
from kinlens.io.gedcom_media import (
    MAX_MEDIA_BYTES,
    NAME_TAG,
    PERSON_ID_TAG,
    URL_PATTERN,
    Crop,
    Media,
    clean_file_name,
    decode_file_reference,
    guess_media_type,
    read_member,
    read_portrait,
)
from kinlens.io.gedcom_upgrade import encode_file_reference, upgrade_record
from kinlens.io.gedcom_writing import (
    create_child_link,
    create_date_node,
    create_media_link,
    create_person_record,
    create_text_node,
    format_lines,
)
from kinlens.io.regions import compute_face_overlap

MIN_FACE_OVERLAP = 0.4  # intersection over union
VALID_ID_PATTERN = re.compile(r"@(?!VOID@)[A-Z0-9_]+@")
ARCHIVE_COMMENT = b"Exported by kinlens"
DATE_DEFINITION = "_DATE https://gedcom.io/terms/v7/DATE"


@dataclass(frozen=True, slots=True)
class GedzipExport:
    renamed_ids: dict[str, str]  # the new id of each record whose own is invalid in GEDCOM 7
    warnings: list[str]


def write_gedzip(
    path: PathLike,
    tree: Gedcom,
    original: PathLike | bytes | None = None,
    encoding: str | None = None,
    original_files: Mapping[str, str] | None = None,
) -> GedzipExport:
    """Write `tree` and its pictures as a GEDZIP that `read_gedcom` reads back.

    Parameters
    ----------
    path : path
        The archive to write.
    tree : Gedcom
        Each `Media.file` is the path of a picture, which is copied unchanged. A picture that
        cannot be read is omitted, with a warning.
    original : path or bytes, optional
        The GEDCOM file or GEDZIP that `tree` was read from. All of its records are kept, and
        `tree` adds only its pictures and the people and families that `original` lacks.
        A picture that `original` already contains keeps its record, and gets the new date and
        crops. Files that `original` links to are copied only from inside a GEDZIP.
    encoding : str, optional
        Overrides the encoding that `original` declares.
    original_files : mapping of str to str, optional
        The path to copy for each `Media.file` of `original` that `original` does not contain.

    Returns
    -------
    GedzipExport
    """
    inputs = [media.file for media in tree.media]
    inputs += [] if original is None or isinstance(original, bytes) else [str(original)]
    if Path(path).resolve() in {resolve_path(file).resolve() for file in inputs}:
        raise SettingError(f"path={str(path)!r} is an input, and would be overwritten.", "path")
    _check_references(tree)
    with ExitStack() as stack:
        source = None if original is None else stack.enter_context(open_gedcom(original, encoding))
        archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(atomic_write(path)), "w"))
        # A zip archive takes one member at a time, and pictures are added during the records.
        text_file = stack.enter_context(tempfile.TemporaryFile(dir=Path(path).resolve().parent))
        writer = _GedzipWriter(archive, tree, source, original_files or {})
        archive.comment = ARCHIVE_COMMENT
        text_file.write("\ufeff".encode())
        for record in writer.create_records():
            text_file.write("".join(format_lines(record)).encode())
        text_file.seek(0)
        archive.compression = zipfile.ZIP_DEFLATED
        with archive.open(GEDZIP_TREE_NAME, "w") as member:
            shutil.copyfileobj(text_file, member)
    return GedzipExport(writer.renamed_ids, writer.warnings)


def _check_references(tree: Gedcom) -> None:
    people = {person.id for person in tree.people}
    if len(people | tree.couples.keys()) < len(tree.people) + len(tree.couples):
        raise SettingError("tree has two people or families with the same id.", "tree")
    referenced = {portrait.person for media in tree.media for portrait in media.portraits}
    referenced.update(person for couple in tree.couples.values() for person in couple if person)
    referenced.update(link.child for link in tree.descents)
    families = {link.family for link in tree.descents}
    if missing := (referenced - people) | (families - tree.couples.keys()):
        raise SettingError(f"tree refers to the id {min(missing)}, but does not list it.", "tree")


class _GedzipWriter:
    def __init__(
        self,
        archive: zipfile.ZipFile,
        tree: Gedcom,
        source: GedcomSource | None,
        original_files: Mapping[str, str],
    ) -> None:
        self.original_files = original_files
        self.archive, self.tree, self.source = archive, tree, source
        self.warnings: list[str] = []
        self.original_tags: dict[str, str] = {}  # by record id
        self.original_media: dict[bytes, str] = {}  # record ids by the digest of their file
        self.members: dict[str, str] = {}  # member names by the file that the original names
        self.missing_files: set[str] = set()
        self.is_version_7 = True
        if source:
            self._index_original(source)
        tags = {person.id: "INDI" for person in tree.people} | dict.fromkeys(tree.couples, "FAM")
        for key, tag in tags.items():
            if self.original_tags.get(key, tag) != tag:
                raise SettingError(f"original uses the id {key} for another record.", "original")
        used_ids = self.original_tags | tags
        self.free_ids = (key for number in count(1) if (key := f"@K{number}@") not in used_ids)
        self.renamed_ids = {
            key: next(self.free_ids) for key in used_ids if not VALID_ID_PATTERN.fullmatch(key)
        }
        self.additions: dict[str, list[Node]] = defaultdict(list)  # new lines, by record id
        self.replacements: dict[str, list[Media]] = defaultdict(list)  # by original OBJE id

    def create_records(self) -> Iterator[Node]:
        new_records = [*self._create_families(), *self._create_media()]
        for record in self._read_original():
            if record.tag == "HEAD":
                _complete_header(record)
            self._update_media(record)
            yield self._finish_record(record)
        for person in self.tree.people:
            if person.id not in self.original_tags:
                record = create_person_record(person)
                record.id = person.id
                yield self._finish_record(record)
        yield from map(self._finish_record, new_records)
        yield Node("TRLR")
        if self.missing_files:
            self.warnings.append(
                f"Files that the original tree links to, and that are not in the archive: "
                f"{len(self.missing_files):,} (such as {min(self.missing_files)})."
            )

    def _finish_record(self, record: Node) -> Node:
        record.children += self.additions.pop(record.id, [])
        record.id = self.renamed_ids.get(record.id, record.id)
        for node in record.walk() if self.renamed_ids else ():
            if node.is_pointer:
                node.value = self.renamed_ids.get(node.pointer, node.pointer)
        return record

    def _index_original(self, source: GedcomSource) -> None:
        """Collect the ids, and copy the files that the original archive contains."""
        for index, record in enumerate(source.read_records()):
            if record.tag == "HEAD":
                self.is_version_7 = is_version_7(record)
                continue
            if record.id or record.tag in ("INDI", "FAM"):
                self.original_tags[get_record_id(record, index)] = record.tag
            for node in _list_file_nodes(record):
                file = decode_file_reference(node.text, self.is_version_7)
                if file in self.members or URL_PATTERN.match(file):
                    continue
                path = self.original_files.get(file)
                content = read_bytes(path, MAX_MEDIA_BYTES) if path else read_member(source, file)
                if content is None:
                    self.missing_files.add(file)
                    continue
                digest = hashlib.sha256(content).digest()
                self.members[file] = self._add_member(
                    Path(path).name if path else file, content, digest
                )
                if record.tag == "OBJE" and record.id:
                    self.original_media.setdefault(digest, record.id)

    def _read_original(self) -> Iterator[Node]:
        if not self.source:
            yield Node("HEAD", "", [Node("SOUR", "KINLENS")])
            return
        for index, record in enumerate(self.source.read_records()):
            if record.tag == "TRLR" or (record.tag == "HEAD" and index):
                continue
            if record.tag in ("INDI", "FAM"):
                record.id = get_record_id(record, index)
            records = [record]
            if not self.is_version_7:
                records = upgrade_record(record, self.free_ids.__next__)
            for node in (node for record in records for node in _list_file_nodes(record)):
                if member := self.members.get(file := decode_file_reference(node.text, True)):
                    node.value = encode_file_reference(member)
                    for form in node.find_all("FORM") if file in self.original_files else ():
                        form.value = guess_media_type(member)
            yield from records

    def _add_member(self, file: str, content: bytes, digest: bytes) -> str:
        """The digest separates files of the same name, and no name can leave `media/`."""
        member = f"media/{digest.hex()[:16]}/{clean_file_name(file)}"
        if member not in self.archive.NameToInfo:
            self.archive.writestr(member, content)
        return member

    def _create_families(self) -> Iterator[Node]:
        children: dict[str, dict[str, dict[int, str]]] = defaultdict(lambda: defaultdict(dict))
        for link in self.tree.descents:
            if link.family not in self.original_tags:
                children[link.family][link.child][link.side] = link.kind
        for key, couple in self.tree.couples.items():
            if key in self.original_tags:
                continue
            record = Node("FAM", "", [], key)
            for tag, partner in zip(PARENT_TAGS, couple, strict=True):
                if partner:
                    record.children.append(Node(tag, partner))
                    self.additions[partner].append(Node("FAMS", key))
            for child, kinds in children.pop(key, {}).items():
                record.children.append(Node("CHIL", child))
                self.additions[child].append(create_child_link(key, kinds))
            # The standard forbids a record with no content.
            record.children = record.children or [Node("HUSB", "@VOID@")]
            yield record

    def _create_media(self) -> Iterator[Node]:
        for media in self.tree.media:
            try:
                content = read_bytes(media.file, MAX_MEDIA_BYTES)
            except (DataError, LimitError) as error:
                self.warnings.append(str(error))
                continue
            digest = hashlib.sha256(content).digest()
            if key := self.original_media.get(digest):
                self.replacements[key].append(media)
            else:
                key = next(self.free_ids)
                member = self._add_member(Path(media.file).name, content, digest)
                details = [Node("FORM", guess_media_type(member))]
                details += [create_text_node("TITL", media.title)] * bool(media.title)
                file = Node("FILE", encode_file_reference(member), details)
                yield Node("OBJE", "", [file, *_create_date_nodes(media)], key)
            for portrait in media.portraits:
                self.additions[portrait.person].append(create_media_link(key, portrait))

    def _update_media(self, record: Node) -> None:
        """Replace the date and the crops of a picture that the original contains too."""
        for media in self.replacements.get(record.id, ()):
            if dates := _create_date_nodes(media):
                record.children = [c for c in record.children if c.tag != "_DATE"] + dates
        for link in record.find_all("OBJE") if record.tag == "INDI" else ():
            pictures = self.replacements.get(link.pointer, ())
            portraits = [portrait for media in pictures for portrait in media.portraits]
            old = read_portrait(record.id, link)
            additions = self.additions[record.id]
            if new_link := next((n for n in additions if n.value == link.pointer), None):
                additions.remove(new_link)
                kept = [c for c in link.children if c.tag not in ("CROP", NAME_TAG, PERSON_ID_TAG)]
                link.children = new_link.children + kept
            elif old and any(_is_same_face(old.crop, new.crop) for new in portraits):
                record.children.remove(link)  # the face has since been given another name


def _list_file_nodes(record: Node) -> list[Node]:
    files = [f for node in record.walk() if node.tag == "OBJE" for f in node.find_all("FILE")]
    return [node for file in files for node in (file, *file.find_all("TRAN")) if node.text]


def _create_date_nodes(media: Media) -> list[Node]:
    return [] if media.date == DateRange() else [create_date_node("_DATE", media.date)]


def _is_same_face(first: Crop | None, second: Crop | None) -> bool:
    boxes = [
        (crop.left, crop.top, crop.left + crop.width, crop.top + crop.height)
        for crop in (first, second)
        if crop and crop.width and crop.height
    ]
    return len(boxes) == 2 and compute_face_overlap(*boxes) > MIN_FACE_OVERLAP


def _complete_header(header: Node) -> None:
    if not header.find_all("GEDC"):
        header.children.insert(0, Node("GEDC", "", [Node("VERS", "7.0")]))
    if not header.find_all("SCHMA"):
        header.children.append(Node("SCHMA"))
    schema = header.find_all("SCHMA")[0]
    if not any(node.text.startswith("_DATE ") for node in schema.children):
        schema.children.append(Node("TAG", DATE_DEFINITION))
