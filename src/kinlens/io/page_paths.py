"""The path of one page of a TIFF or PDF file: ``scan.pdf#page=2``."""

import os
import re
from pathlib import Path

from kinlens.errors import LimitError, PhotoError
from kinlens.io.files import PathLike, resolve_path

MAX_PAGES = 10_000
PAGE_PATTERN = re.compile(r"(.+)#page=(\d{1,9})", re.DOTALL)


def split_page_path(path: PathLike) -> tuple[Path, int | None]:
    """Return the file and the 1-based page number, if any. An existing path is never split."""
    match = PAGE_PATTERN.fullmatch(os.fspath(path))
    if match and not os.path.lexists(resolve_path(path)):
        return Path(match[1]), int(match[2])
    return Path(path), None


def join_page_path(path: PathLike, page_number: int | None) -> Path:
    return Path(path if page_number is None else f"{os.fspath(path)}#page={page_number}")


def check_page_count(name: str, page_count: int) -> int:
    if page_count > MAX_PAGES:
        raise LimitError(f"{name} has over {MAX_PAGES:,} pages. Split it.")
    return page_count


def get_page_index(name: str, page_number: int | None, page_count: int) -> int:
    """Return the 0-based index of `page_number`. Only a file of one page needs no number."""
    if page_number is None and page_count == 1:
        return 0
    if page_number is not None and 1 <= page_number <= page_count:
        return page_number - 1
    if page_count <= 1:
        raise PhotoError(f"{name} has {'only 1 page' if page_count else 'no pages'}.")
    raise PhotoError(
        f"{name} has {page_count} pages. "
        f"Choose one, from {name}#page=1 to {name}#page={page_count}."
    )
