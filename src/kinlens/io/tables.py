"""Tolerant CSV reading, and CSV writing that escapes formulas."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, Protocol

from kinlens.errors import DataError, LimitError
from kinlens.io.files import PathLike, read_bytes


class DataFrame(Protocol):
    """A pandas or polars DataFrame."""

    @property
    def columns(self) -> Any: ...


type TableSource = PathLike | IO[str] | IO[bytes] | DataFrame
type Lines = Iterator[tuple[int, list[str]]]  # line number and cells

MAX_ROWS = 2_000_000
SEPARATORS = ",;\t|"
HEADER_SEARCH_ROWS = 50
NUMBER_PATTERN = re.compile(r"[-+]?\d+([.,]\d+)?(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]  # under the column's name in lower case
    problem: str | None


@dataclass(frozen=True, slots=True)
class Table:
    layout: tuple[str, ...]  # which of the accepted sets of columns it has
    headings: dict[str, str]  # each column's name in lower case -> as it was typed
    rows: list[Row]
    directory: Path  # the base of its relative paths: the file's directory, or the current one


def read_table(source: TableSource, *layouts: tuple[str, ...]) -> Table:
    """Find the header that has one layout's columns, with any separator, below any title."""
    path, text = _read_source(source)
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS + 1:
        raise LimitError(f"{path} has over {MAX_ROWS:,} rows. Split it.")
    syntax_error = None
    for separator in SEPARATORS:
        rows = _parse_rows(text, separator, path)
        try:
            for _, header in islice(rows, HEADER_SEARCH_ROWS):
                names = [cell.casefold() for cell in header]
                if layout := next(
                    (columns for columns in layouts if set(columns) <= set(names)), None
                ):
                    break
            else:
                continue
        except DataError as error:
            syntax_error = syntax_error or error
            continue
        return _build_table(path, layout, header, rows)
    expected = " or ".join(f"`{','.join(layout)}`" for layout in layouts)
    raise syntax_error or DataError(f"{path} has no header row with the columns {expected}.")


def _read_source(source: Any) -> tuple[str, str]:
    """Return the name and the CSV text of a `TableSource`."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source), _decode_text(read_bytes(source))
    name = source.name if isinstance(getattr(source, "name", None), str) else "the table"
    try:
        # Looked up on the type, since pandas exposes each column as an attribute.
        if hasattr(type(source), "to_csv"):
            return name, source.to_csv(index=False)
        if hasattr(type(source), "write_csv"):
            return name, source.write_csv()
        if hasattr(source, "read"):
            content = source.read()
            text = _decode_text(content) if isinstance(content, bytes) else content
            return name, text.removeprefix("\N{BYTE ORDER MARK}")
    except Exception as error:  # the libraries' errors share no base
        raise DataError(f"{name} cannot be read: {str(error).rstrip('.')}.") from error
    raise DataError(
        f"A table must be a path, a file object or a DataFrame, got {type(source).__name__}."
    )


def _decode_text(content: bytes) -> str:
    """Decode by the byte order mark, or else as UTF-8, or else as Excel's cp1252."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def _parse_rows(text: str, separator: str, path: str) -> Lines:
    # The added line makes an unclosed quote span several lines, even in the last row.
    lines = [*io.StringIO(text, newline=None), "\n"]
    create_reader = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader, start = create_reader(lines), 0
    try:
        for cells in reader:
            if reader.line_num > start + 1:  # only here is a stray quote harmful
                next(create_reader(lines[start : reader.line_num], strict=True))
            if any(stripped := [cell.strip() for cell in cells]):
                yield start + 1, stripped
            start = reader.line_num
    except csv.Error as error:
        raise DataError(f"{path}, line {start + 1}: a quote is not closed ({error}).") from error


def _build_table(path: str, layout: tuple[str, ...], header: list[str], rows: Lines) -> Table:
    while not header[-1]:
        header.pop()
    header = [heading or f"column {number}" for number, heading in enumerate(header, 1)]
    names = [heading.casefold() for heading in header]
    if len(set(names)) < len(names):
        duplicate = next(name for name in names if names.count(name) > 1)
        raise DataError(f"{path} has two columns named `{duplicate}`.")
    body: list[Row] = []
    for line, cells in rows:
        if [cell.casefold() for cell in cells[: len(names)]] == names:
            continue  # a repeated header, from concatenated files
        cells_by_name = dict(zip(names, cells + [""] * len(names), strict=False))
        if broken := [name for name in layout if "\n" in cells_by_name[name]]:
            raise DataError(f"{path}, line {line}: a quote is not closed in `{broken[0]}`.")
        problem = None
        if any(cells[len(names) :]):
            problem = f"{path}, line {line}: more cells than the header has columns."
        elif empty := [name for name in layout if not cells_by_name[name]]:
            problem = f"{path}, line {line}: `{empty[0]}` is empty."
        body.append(Row(line, cells_by_name, problem))
    return Table(layout, dict(zip(names, header, strict=True)), body, Path(path).parent)


def format_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(_escape_formula, columns))
    writer.writerows([_escape_formula(row.get(column)) for column in columns] for row in rows)
    return buffer.getvalue()


def _escape_formula(value: object) -> object:
    """A spreadsheet runs text that starts like a formula; an apostrophe keeps it text."""
    if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")):
        return value if NUMBER_PATTERN.fullmatch(value) else f"'{value}"
    return value
