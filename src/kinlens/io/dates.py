"""Dates as people and GEDCOM files write them. Each is a range, which ambiguity widens."""

import calendar
import datetime
import math
from dataclasses import dataclass
from functools import lru_cache

from kinlens.errors import SettingError
from kinlens.io.calendars import DAY, convert_to_years
from kinlens.io.date_grammar import parse_bounds

MAX_TEXT_LENGTH = 200
FIRST_PHOTO_YEAR = 1826
# calendar.month_name depends on the locale.
MONTH_NAMES = [month.name.title() for month in calendar.Month]


@dataclass(frozen=True, slots=True)
class DateRange:
    """An interval in years: all of 1923 is 1923.0 to 1924.0. An open end is infinite."""

    earliest: float = -math.inf
    latest: float = math.inf
    text: str | None = None

    def has_same_bounds(self, other: DateRange) -> bool:
        pairs = (self.earliest, other.earliest), (self.latest, other.latest)
        return all(math.isclose(first, second, abs_tol=DAY / 2) for first, second in pairs)


@lru_cache(maxsize=2**16)  # the people of a large tree share their dates
def parse_date(text: str, *, prefer_century: bool = False) -> DateRange | None:
    """Parse `1923-05-17`, `17 May 1923`, `1920s`, `189?`, `vor 1930` or any GEDCOM date.

    Parameters
    ----------
    text : str
    prefer_century : bool
        Read `1900s` and `2000s` as centuries, not as decades.

    Returns
    -------
    DateRange or None
        None unless all of `text` is understood.
    """
    text = text.strip()
    bounds = parse_bounds(text, prefer_century) if len(text) <= MAX_TEXT_LENGTH else None
    return DateRange(*bounds, text) if bounds else None


def parse_photo_date(text: str, parameter: str = "date") -> DateRange:
    """Parse a typed photo date. `unknown` and empty text give the unbounded range.

    Raises
    ------
    SettingError
        If `text` is not a date, or its whole range is before 1826 or in the future.
    """
    if text.strip().lower() in ("", "unknown"):
        return DateRange()
    if not (date := parse_date(text)):
        message = f"{parameter}={text!r} is not a date such as 1923-05-17, 1920s or about 1900."
        raise SettingError(message, parameter)
    if not is_possible_photo_date(date):
        message = (
            f"{parameter}={text!r} was read as {format_date_range(date)}, "
            f"but a photo's date must be between {FIRST_PHOTO_YEAR} and today."
        )
        raise SettingError(message, parameter)
    return date


def is_possible_photo_date(date: DateRange) -> bool:
    """Check that `date` overlaps the period from the first photograph to today."""
    return date.latest > FIRST_PHOTO_YEAR and not is_future_date(date)


def is_future_date(date: DateRange) -> bool:
    limit = datetime.date.today() + datetime.timedelta(days=1)  # allows for time zones
    return date.earliest > convert_to_years(limit.year, limit.month, limit.day)


def format_date_range(date: DateRange) -> str:
    """Format the bounds of `date`: `17 May 1923`, `1920 to 1939`, `1930 or earlier`, `unknown`."""
    first, last = format_bounds(date)
    if first and last:
        return first if first == last else f"{first} to {last}"
    return f"{first} or later" if first else f"{last} or earlier" if last else "unknown"


def format_bounds(date: DateRange) -> tuple[str, str]:
    """Format the first and last year, month or day of `date`. An open end is empty."""
    days = [
        round(bound / DAY) if math.isfinite(bound) else None
        for bound in (date.earliest, date.latest)
    ]
    omitted_count = sum(all((day or 0) % length == 0 for day in days) for length in (31, 372))

    def format_day(day_number: int) -> str:
        year, month = day_number // 372, day_number % 372 // 31
        day = min(day_number % 31 + 1, calendar.monthrange(year, month + 1)[1])
        fields = [str(day), MONTH_NAMES[month], str(year) if year > 0 else f"{1 - year} BCE"]
        return " ".join(fields[omitted_count:])

    start, end = days
    return "" if start is None else format_day(start), "" if end is None else format_day(end - 1)
