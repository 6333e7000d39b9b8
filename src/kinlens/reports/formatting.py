"""Formatting of tables and numbers, shared by all reports."""

from collections.abc import Iterable, Mapping, Sequence


def format_table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in cells)


def format_records(records: Sequence[Mapping[str, object]]) -> str:
    return format_table([*map(list, records[:1]), *(list(record.values()) for record in records)])


def format_percent(fraction: float | None, digits: int = 1) -> str:
    return "-" if fraction is None else f"{fraction:.{digits}%}"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def join_text(*parts: str | None, skipped: Iterable[object] = (), separator: str = "\n") -> str:
    """Join the non-empty parts, then one line for each skipped input."""
    return separator.join([*filter(None, parts), *(f"Left out: {error}" for error in skipped)])
