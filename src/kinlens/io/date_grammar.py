"""The grammar of dates, over the tokens of `date_words`. Every rule must match all of its text."""

import math
import re
from collections.abc import Iterable

from kinlens.io.calendars import MONTH, MONTH_TAGS, Bounds, compute_bounds, convert_bounds
from kinlens.io.date_words import ROMAN_NUMERALS, find_months, normalize_date_text

APPROXIMATION_YEARS = 5.0  # added to both ends of an approximate date
MIN_YEAR = 210  # a smaller number is an age, or a year that lacks digits
MAX_ABBREVIATED_SPAN = 30  # years, for a range such as 1895-05 that crosses a century
MAX_WORD_COUNT = 16
PERIOD_PARTS = {"EARLY": (0, 0.5), "MID": (0.2, 0.8), "LATE": (0.5, 1)}
# The single letters mean "to", "and" or "or" only between two dates.
SEPARATOR = re.compile(
    r" (?:TO|AND|OR|a|au|al|y|e|i|o|и) | ?(?:-+|/|\.{2,}) ?| (?=BEF )|(?<=\d{4}) (?=\d{4})"
)
MONTH_NUMBERS = {tag: number for number, tag in enumerate(MONTH_TAGS["gregorian"].split(), 1)}
EXACT_DATE = re.compile(rf"(\d\d?) ({'|'.join(MONTH_NUMBERS)}) ([12]\d{{3}})")


def parse_bounds(text: str, prefer_century: bool) -> Bounds | None:
    if match := EXACT_DATE.fullmatch(text.lower()):  # most dates of a large tree
        return compute_bounds(int(match[3]), MONTH_NUMBERS[match[2]], int(match[1]))
    words = normalize_date_text(text).split()
    if len(words) > MAX_WORD_COUNT:
        return None
    text = " ".join(word for word in words if word != "ABT")
    text = re.sub(r"\bDECADE (\d{3}0)S?\b", r"\1S", text)
    # `1800s` is a century. `1900s` is usually a decade, but not in `early 1900s`.
    is_century = prefer_century or not PERIOD_PARTS.keys().isdisjoint(words)
    if len(re.findall(r"\dS\b", text)) == 1:
        text = re.sub(r"\b(\d\d)00S" if is_century else r"\b(1[0-8])00S", r"\1XX", text)
    if not (bounds := _parse_open_range(text) or _parse_range(text)):
        return None
    margin = APPROXIMATION_YEARS * ("ABT" in words)
    return bounds[0] - margin, bounds[1] + margin


def _compute_hull(candidates: Iterable[Bounds | None]) -> Bounds | None:
    valid = [bounds for bounds in candidates if bounds]
    return (min(b[0] for b in valid), max(b[1] for b in valid)) if valid else None


def _parse_open_range(text: str) -> Bounds | None:
    """Parse one date, with or without a word that removes one of its bounds."""
    if match := re.fullmatch(r"(?:BEF |TO |- ?|\.\.+ ?)(.+)|(.+) EARLIER", text):
        bounds = _parse_period(match[1] or match[2])
        return bounds and (-math.inf, bounds[1])
    if match := re.fullmatch(r"(?:AFT|FROM) (.+)|(.+?) ?(?:LATER|[-+]|\.\.+)", text):
        bounds = _parse_period(match[1] or match[2])
        return bounds and (bounds[0], math.inf)
    return _parse_period(text)


def _parse_range(text: str) -> Bounds | None:
    if match := re.fullmatch(r"(BEF|AFT) ([^A-Z]+)", text):  # BEF 1648/49
        bounds = _parse_range(match[2])
        return bounds and ((-math.inf, bounds[1]) if match[1] == "BEF" else (bounds[0], math.inf))
    # FROM stays open where a second date is no end: `FROM 1648/49`, `FROM 1900 OR 1901`.
    text = re.sub(r"^BET |^FROM (?!.*( OR |\d{4}/\d+$))", "", text)
    return _compute_hull(
        _parse_pair(text[: match.start()], text[match.end() :], match[0] in (" OR ", "/", " o "))
        for match in SEPARATOR.finditer(text)
    )


def _parse_pair(left: str, right: str, is_alternative: bool) -> Bounds | None:
    last = _parse_open_range(right) or _parse_abbreviated_year(left, right)
    first = _parse_open_range(left)
    if not first and re.fullmatch(r"(\d\d?\.? ?)?[^\W\d]*|EARLY|MID", left):
        # In `17-19 May 1923` and `May-June 1923`, the first date omits the shared fields.
        shared = right.split()[1:] if left[-1:] in "0123456789." else right.split()[-1:]
        first = _parse_period(" ".join([left, *shared])) if " " in right else None
    if not first or not last:
        return None
    if not is_alternative and first[1] == math.inf and first[0] < last[1]:  # AFT 1900 BEF 1910
        return first[0], last[1]
    return _compute_hull([first, last])


def _parse_abbreviated_year(left: str, right: str) -> Bounds | None:
    """Parse the end of `1914-18`, `1648/9` or `1920s-30s`."""
    start, end = re.search(r"(\d{4})S?$", left), re.fullmatch(r"'?(\d\d?)(S?)", right)
    if not start or not end:
        return None
    span = (int(end[1]) - int(start[1])) % 10 ** len(end[1])
    year = int(start[1]) + span
    if span > MAX_ABBREVIATED_SPAN and year // 100 != int(start[1]) // 100:
        return None
    return _parse_period(f"{year}{end[2]}")


def _parse_period(text: str) -> Bounds | None:
    """Parse a century, decade, season or calendar date."""
    word, _, rest = text.partition(" ")
    if word in PERIOD_PARTS:
        bounds = _parse_period(rest)
        # `late 1900s` may be either 1909 or 1999.
        if not bounds or bounds[1] - bounds[0] < 10 or (rest == "19XX" and word != "EARLY"):
            return bounds
        start, end = (bounds[0] + (bounds[1] - bounds[0]) * part for part in PERIOD_PARTS[word])
        return start, end
    if match := re.fullmatch(r"(SEASON|WINTER|q[1-4]) (\d{4})", text):
        year = int(match[2])
        if word.startswith("q"):  # a quarter of registration, which follows the event
            return year + (3 * int(word[1]) - 5) * MONTH, year + 3 * int(word[1]) * MONTH
        # Seasons depend on the hemisphere, and a winter spans two years.
        return (year, year + 1) if word == "SEASON" else (year - MONTH, year + 1 + 3 * MONTH)
    if match := re.fullmatch(r"([12]\d\d0)S", text):
        return int(match[1]), int(match[1]) + 10
    if match := re.fullmatch(r"(1\d|2[01])\.? CENTURY", text):
        return (int(match[1]) - 1) * 100, int(match[1]) * 100 + 1
    if "X" in text:
        bounds_pair = [_parse_calendar_date(text.replace("X", digit)) for digit in "09"]
        return _compute_hull(bounds_pair) if all(bounds_pair) else None
    bounds = _parse_calendar_date(text)
    if bounds and (match := re.fullmatch(r"(\d\d(\d\d))[-/](\d\d?)", text)):
        year, suffix = int(match[1]), int(match[3])
        # `1911-12` is either a month or two years, and so is `1648/9`.
        span = suffix - year % 10 ** len(match[3])
        if span > 0 or (year + 1) % 10 ** len(match[3]) == suffix:
            return year, year + max(span, 1) + 1
    return bounds


def _parse_calendar_date(text: str) -> Bounds | None:
    match = re.fullmatch(r"(?:CAL:(\w+) )?(.+?)( BC)?", text)
    if not match or not re.fullmatch(r"\w[\w ./:-]*(?<![-/])", match[2]):
        return None
    fields = re.findall(r"[0-9]+|[^\W0-9]+", match[2])
    calendar_name = match[1] or _infer_calendar(fields)
    if calendar_name == "french_republican" and fields[-1] in (numerals := ROMAN_NUMERALS.split()):
        fields[-1] = str(numerals.index(fields[-1]) + 1)
    is_year_first = len(fields[0]) == 4 and fields[0].isdecimal()
    year_text = fields.pop(0 if is_year_first else -1)
    if not year_text.isdecimal() or len(year_text) > 4:
        return None
    year = 1 - int(year_text) if match[3] else int(year_text)
    candidates = _list_months_and_days(fields, calendar_name, is_year_first)
    if calendar_name != "gregorian" and not (match[3] and calendar_name == "julian"):
        return _compute_hull(convert_bounds(calendar_name, year, *pair) for pair in candidates)
    if year < MIN_YEAR and not match[3]:
        return None
    return _compute_hull(compute_bounds(year, *pair) for pair in candidates)


def _infer_calendar(fields: list[str]) -> str:
    """Infer the calendar from a month's name, since programs omit the calendar's own tag."""
    words = [field for field in fields if field.isalpha()]
    names = (name for word in words for name in MONTH_TAGS if word in MONTH_TAGS[name].split())
    default = (
        "french_republican" if words and find_months(words[0], "french_republican") else "gregorian"
    )
    return next(names, default)


def _list_months_and_days(
    fields: list[str], calendar_name: str, is_year_first: bool
) -> list[tuple[int, int]]:
    """List each (month, day) that the fields beside the year can mean. 0 is unknown."""
    numbers = [int(field) for field in fields if field.isdecimal() and len(field) <= 2]
    words = [field for field in fields if field.isalpha()]
    if len(numbers) + len(words) != len(fields):
        return []
    match words, numbers:
        case [], []:
            return [(0, 0)]
        case [word], [] | [_]:
            return [(month, sum(numbers)) for month in find_months(word, calendar_name)]
        case [], [month] if month <= 12:
            return [(month, 0)]
        case [], [first, second] if is_year_first:
            return [(first, second)]
        case [], [first, second]:  # 01/02/1923 may be in either order
            return [(first, second), (second, first)]
    return []
