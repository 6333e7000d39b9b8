"""A filtered, sorted and paged list of an album's photos."""

import math
import os
import re
from dataclasses import dataclass
from typing import Literal

from kinlens.album.album import Album
from kinlens.album.browsing import build_photo, check_page, resolve_photo
from kinlens.album.names import compute_search_key
from kinlens.album.queries.photo_listing import ListingRow, select_confirmed_names, select_rows
from kinlens.album.results import AlbumPhoto
from kinlens.errors import check_choice
from kinlens.io.dates import DateRange, parse_date

YEAR_PATTERN = re.compile(r"\d{4}(s|-\d{4})?")


@dataclass(frozen=True, slots=True, kw_only=True)
class PhotoPage:
    """One page of photos.

    Attributes
    ----------
    photos : tuple of AlbumPhoto
        The photos on this page.
    years : tuple of int or None
        For each photo, the year by which it is sorted: the middle of its date's range.
    total : int
        The number of items on all pages.
    """

    photos: tuple[AlbumPhoto, ...]
    years: tuple[int | None, ...]
    total: int


def list_photos(
    album: Album,
    *,
    text: str = "",
    dated: bool | None = None,
    has_people: bool | None = None,
    order: Literal["date", "path", "added"] = "date",
    offset: int = 0,
    limit: int = 60,
) -> PhotoPage:
    """List an album's photos and videos.

    Parameters
    ----------
    album : Album
    text : str
        Words in any order, case and accents. Each must occur in the photo's path, date or
        confirmed names. ``1923``, ``1920s`` and ``1914-1918`` also match an overlapping date.
    dated : bool, optional
        Only the photos with a date, or only those without.
    has_people : bool, optional
        Only the photos with people, or only those without.
    order : {"date", "path", "added"}
        Oldest first with the undated last, by path, or the most recently added first.
    offset, limit : int
        The number of results to skip, and the maximum number to return.

    Returns
    -------
    PhotoPage
    """
    check_choice("order", order, ("date", "path", "added"))
    page = check_page(offset, limit)
    with album._read() as db:
        rows = select_rows(db)
        if text.strip():
            rows = _filter_by_text(rows, select_confirmed_names(db), text)
        rows = [
            row
            for row in {row.id: row for row in reversed(rows)}.values()  # keeps the first path
            if dated in (None, row.date is not None) and has_people in (None, row.people > 0.5)
        ]
        if order == "added":
            rows.sort(key=lambda row: -row.id)
        else:
            rows.sort(key=lambda row: (_compute_path_key(row), row.id))
        if order == "date":
            rows.sort(key=_compute_midpoint)
        midpoints = map(_compute_midpoint, rows[page])
        return PhotoPage(
            photos=tuple(build_photo(db, resolve_photo(db, row.id)) for row in rows[page]),
            years=tuple(int(year) if math.isfinite(year) else None for year in midpoints),
            total=len(rows),
        )


def _filter_by_text(
    rows: list[ListingRow], names: dict[int, list[str]], text: str
) -> list[ListingRow]:
    words = [compute_search_key(word) for word in text.split()]
    ranges = [parse_date(word) if YEAR_PATTERN.fullmatch(word) else None for word in text.split()]
    # The directories above the shared one, such as a home directory, would match every photo.
    absolute_paths = [row.path for row in rows if row.path.startswith(b"/")]
    prefix = os.path.commonpath(absolute_paths).rpartition(b"/")[0] if absolute_paths else b""

    def is_match(row: ListingRow) -> bool:
        path = os.fsdecode(row.path.removeprefix(prefix))
        content = compute_search_key(" ".join([path, row.date or "", *names.get(row.id, ())]))
        pairs = zip(words, ranges, strict=True)
        return all(word in content or _overlaps_range(row, date) for word, date in pairs)

    return list(filter(is_match, rows))


def _overlaps_range(row: ListingRow, date: DateRange | None) -> bool:
    return bool(date and row.date and row.earliest < date.latest and date.earliest < row.latest)


def _compute_midpoint(row: ListingRow) -> float:
    """An open range gives its closed end, and an unknown date gives infinity."""
    bounds = [bound for bound in (row.earliest, row.latest - 1e-6) if math.isfinite(bound)]
    return sum(bounds) / len(bounds) if bounds else math.inf


def _compute_path_key(row: ListingRow) -> tuple[bytes, ...]:
    """Keep each directory together, and sort `scan 2` before `scan 10`."""
    padded = re.sub(rb"\d+", lambda match: match[0].zfill(12), row.path.lower())
    return padded.rpartition(b"/")
