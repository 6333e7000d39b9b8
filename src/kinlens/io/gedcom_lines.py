"""The records of a GEDCOM 5.5.1 or 7 file or GEDZIP, streamed one at a time.

ged4py's reader is not used: it rejects raw line breaks and ids that real programs write.
"""

import codecs
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import IO

from ged4py.parser import CodecError, guess_codec

from kinlens.errors import DataError, LimitError, SettingError
from kinlens.io.calendars import MONTH_TAGS
from kinlens.io.files import PathLike, resolve_path

MAX_BYTES = 300_000_000
MAX_RECORD_LINES = 1_000_000
GEDZIP_TREE_NAME = "gedcom.ged"
LINE_PATTERN = re.compile(r"\s*(\d\d?)\s+(?:(@[^@]+@)\s*)?(\w+)(?:[ \t](.*))?$", re.ASCII)
POINTER_PATTERN = re.compile(r"\s*(@[^@#\n][^@\n]*@)")
# After free text, a line such as `2 sons died` or `1 MAY 1900` is a raw line break in that text.
TEXT_TAGS = frozenset(["NOTE", "SNOTE", "TEXT", "PAGE", "TITL", "ADDR", "CONT", "CONC", ""])
STRICT_TAG_PATTERN = re.compile(
    rf"(?!(?:{MONTH_TAGS['gregorian'].upper().replace(' ', '|')})$)(?:[A-Z][A-Z0-9]{{2,5}}|NO|_\w+)"
)
RECORD_TAGS = ("HEAD", "TRLR", "INDI", "FAM", "OBJE", "NOTE", "SNOTE", "SOUR", "REPO", "SUBM")
UTF16_SIGNATURES = {
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    b"0\x00": "utf-16-le",
    b"\x000": "utf-16-be",
}
ARCHIVE_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError

codecs.register_error(
    "kinlens.cp1252",
    lambda error: (error.object[error.start : error.end].decode("cp1252", "replace"), error.end),  # type: ignore[union-attr]
)


@dataclass(slots=True)
class Node:
    """A line with its substructures. `value` includes its continuations, and keeps `@@`."""

    tag: str
    value: str = ""
    children: list[Node] = field(default_factory=list)
    id: str = ""

    def find_all(self, *tags: str) -> list[Node]:
        return [child for child in self.children if child.tag in tags]

    def get_text(self, tag: str) -> str:
        """Return the first non-empty text of a substructure with this `tag`."""
        for child in self.children:
            if child.tag == tag and (text := child.text):
                return text
        return ""

    @property
    def text(self) -> str:
        return self.value.strip().replace("@@", "@")

    @property
    def pointer(self) -> str:
        match = POINTER_PATTERN.match(self.value)
        return match[1] if match else ""

    @property
    def is_pointer(self) -> bool:
        return "@" in self.value and self.pointer == self.value.strip()

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(slots=True)
class GedcomSource:
    """An open tree. `read_records` may be called repeatedly."""

    name: str
    stream: IO[bytes]
    archive: zipfile.ZipFile | None
    tree_directory: str  # the directory of the tree inside `archive`, with its slash
    encoding: str | None
    warnings: list[str] = field(default_factory=list)

    def read_records(self) -> Iterator[Node]:
        self.warnings.clear()
        codec, is_confirmed = self._select_codec()
        is_wide = codec.startswith(("utf-16", "utf-32"))
        self.stream.seek(0)
        # Latin-1 keeps the bytes until CONC has rejoined the characters that a program split.
        lines = io.TextIOWrapper(self.stream, codec if is_wide else "latin-1", "replace")
        last_tag = ""
        try:
            for record, non_ascii_nodes in _parse_records(lines, self.name):
                for node in [] if is_wide else non_ascii_nodes:
                    is_strict = not is_confirmed and (record.tag, node.tag) == ("INDI", "NAME")
                    node.value = self._decode_text(node.value, codec, is_strict)
                    node.id = self._decode_text(node.id, codec, False)
                last_tag = record.tag
                yield record
        finally:
            if not self.stream.closed:
                lines.detach()
        if last_tag != "TRLR":
            self._warn_once("has no last line, `0 TRLR`: it may have been cut short.")

    def _warn_once(self, message: str) -> None:
        if (warning := f"{self.name} {message}") not in self.warnings:
            self.warnings.append(warning)

    def _select_codec(self) -> tuple[str, bool]:
        """Return the codec, and whether the content confirms it, so invalid bytes are strays."""
        if self.encoding:
            try:
                b"0000".decode(self.encoding, "replace")
            except (LookupError, ValueError) as error:
                message = f"encoding must name a text codec, got {self.encoding!r}."
                raise SettingError(message, "encoding") from error
            return codecs.lookup(self.encoding).name.removesuffix("-sig"), False
        self.stream.seek(0)
        header = chunk = self.stream.read(2**20)
        if header[:2] in UTF16_SIGNATURES:
            return UTF16_SIGNATURES[header[:2]], True
        valid_count = invalid_count = 0
        while chunk:
            if not chunk.isascii():
                text = re.sub(rb"[\r\n]+\d+ CONC ", b"", chunk).decode(errors="replace")
                invalid_count += (count := text.count("\ufffd"))
                valid_count += len(text) - len(text.encode("ascii", "ignore")) - count
            chunk = self.stream.read(2**20)
        codec = _get_declared_codec(header)
        if valid_count < max(invalid_count, 1):
            return codec, False
        if codec != "utf-8":
            self._warn_once("is UTF-8, though its header says otherwise. It was read as UTF-8.")
        return "utf-8", True

    def _decode_text(self, text: str, codec: str, is_strict: bool) -> str:
        content = text.encode("latin-1")
        try:
            text = content.decode(codec)
        except UnicodeError as error:
            if is_strict:
                raise DataError(
                    f"{self.name} has names that are not valid {codec.replace('gedcom', 'ANSEL')} "
                    "text. Export it as UTF-8, or specify its encoding, such as cp1252.",
                    parameter="encoding",
                ) from error
            text = content.decode(codec, "kinlens.cp1252" if codec == "utf-8" else "replace")
        text = unicodedata.normalize("NFC", text)
        if is_strict and codec == "gedcom" and any(map(unicodedata.combining, text)):
            self._warn_once(
                "has accents that are unusual for ANSEL. "
                "If names look wrong, specify its encoding, such as cp1252."
            )
        return text


@contextmanager
def open_gedcom(tree: PathLike | bytes, encoding: str | None = None) -> Iterator[GedcomSource]:
    """Open a GEDCOM file or a GEDZIP, from its path or its content."""
    name = "The original tree" if isinstance(tree, bytes) else str(tree)
    try:
        with ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(
                io.BytesIO(tree) if isinstance(tree, bytes) else resolve_path(tree).open("rb")
            )
            archive, directory = None, ""
            if stream.read(4) == b"PK\x03\x04":
                archive = stack.enter_context(zipfile.ZipFile(stream))
                member = _find_tree_member(archive, name)
                directory = "".join(member.filename.rpartition("/")[:2])
                size, stream = member.file_size, stack.enter_context(archive.open(member))
            else:
                size = stream.seek(0, io.SEEK_END)
            if size > MAX_BYTES:
                raise LimitError(f"{name} is larger than the limit of {MAX_BYTES // 10**6} MB.")
            yield GedcomSource(name, stream, archive, directory, encoding)
    except ARCHIVE_ERRORS as error:
        raise DataError(f"{name} is a damaged or unsupported zip archive: {error}") from error
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{name} cannot be read: {cause}.") from error


def _find_tree_member(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    """Return `gedcom.ged`, or the only tree of an ordinary zip archive."""
    members = [
        member
        for member in archive.infolist()
        if member.filename.lower().endswith(".ged") and not member.filename.startswith("__MACOSX/")
    ]
    members = [member for member in members if member.filename == GEDZIP_TREE_NAME] or members
    if len(members) != 1:
        raise DataError(f"{name} must contain one .ged file, but contains {len(members)}.")
    if members[0].flag_bits & 1:
        raise DataError(f"{name} is encrypted. Extract it with its password first.")
    return members[0]


def _get_declared_codec(header: bytes) -> str:
    # Version 7 has no CHAR line, and is always UTF-8.
    declared = re.search(rb"1\s+CHAR\s+[^\r\n]+", header[:100_000], re.IGNORECASE)
    if not declared or header.startswith(codecs.BOM_UTF8):
        return "utf-8"
    try:
        codec = guess_codec(io.BytesIO(declared[0].upper()), warn=False)[0]
        return codec if b"0 HEAD".decode(codec) == "0 HEAD" else "utf-8"
    except CodecError, LookupError, OSError, ValueError:
        return "utf-8"


def _parse_records(lines: IO[str], name: str) -> Iterator[tuple[Node, list[Node]]]:
    """Yield each record, with those of its nodes that have non-ASCII text."""
    for _ in range(100):  # some exports start with a banner
        if head := re.search(r"0\s+(HEAD)\s*$", lines.readline(1000), re.IGNORECASE):
            break
    else:
        raise DataError(f"{name} is not a GEDCOM file: it has no `0 HEAD` line.")
    is_upper_case = head[1] == "HEAD"
    stack = [(0, Node("HEAD"))]
    continuations: dict[int, tuple[Node, list[str]]] = {}
    non_ascii_nodes: dict[int, Node] = {}
    previous_tag, line_count = "HEAD", 0

    def finish_record() -> tuple[Node, list[Node]]:
        for node, parts in continuations.values():
            node.value += "".join(parts)
        return stack[0][1], list(non_ascii_nodes.values())

    for line in lines:
        level, xref, tag, value = 0, "", "", ""
        if match := LINE_PATTERN.match(line):
            level_text, xref, tag, value = match.groups("")
            level = int(level_text)
            is_text = not (level or xref or tag.upper() in RECORD_TAGS or tag.startswith("_"))
            if previous_tag in TEXT_TAGS and not xref:
                is_text |= not STRICT_TAG_PATTERN.fullmatch(tag if is_upper_case else tag.upper())
            tag = "" if is_text else tag.upper()
        elif not line.strip(" \t\n\x00\x1a"):
            continue
        if tag and level == 0:
            yield finish_record()
            node = Node(tag, value, [], xref)
            stack, continuations, non_ascii_nodes, line_count = [(0, node)], {}, {}, 0
        elif tag and tag != "CONC" and tag != "CONT":
            while stack[-1][0] >= level:
                stack.pop()
            node = Node(tag, value, [], xref)
            stack[-1][1].children.append(node)
            stack.append((level, node))
        else:
            parents = (node for depth, node in reversed(stack) if 0 < depth < level)
            node = next(parents, stack[-1][1]) if tag else stack[-1][1]
            part = value if tag == "CONC" else "\n" + (value if tag else line.rstrip("\n"))
            continuations.setdefault(id(node), (node, []))[1].append(part)
        if not line.isascii():
            non_ascii_nodes[id(node)] = node
        previous_tag = tag
        if (line_count := line_count + 1) > MAX_RECORD_LINES:
            raise LimitError(f"{name} has a record of more than {MAX_RECORD_LINES:,} lines.")
    yield finish_record()
