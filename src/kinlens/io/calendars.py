"""Converting a year, month or day of any supported calendar to bounds in Gregorian years."""

import calendar
from importlib import import_module

type Bounds = tuple[float, float]

DAY, MONTH = 1 / 372, 1 / 12  # in years, with 31-day months: only the order of dates matters
# GEDCOM's month tags, numbered as in convertdate. The last two calendars are webtrees extensions.
MONTH_TAGS = {
    "gregorian": "jan feb mar apr may jun jul aug sep oct nov dec",
    "hebrew": "nsn iyr svn tmz aav ell tsh csh ksl tvt shv adr ads",
    "french_republican": "vend brum frim nivo pluv vent germ flor prai mess ther fruc comp",
    "islamic": "muhar safar rabia rabit jumaa jumat rajab shaab ramad shaww dhuaq dhuah",
    "persian": "farva ordib khord tir morda shahr mehr aban azar dey bahma esfan",
}
# A year outside these ranges is abbreviated, or belongs to another calendar.
YEAR_RANGES = {
    "julian": range(210, 3000),
    "hebrew": range(4000, 6000),
    "french_republican": range(1, 100),
    "islamic": range(1000, 1600),
    "persian": range(1000, 1600),
}
ISLAMIC_MARGIN_DAYS = 2  # observed months differ from the tabular calendar


def convert_to_years(year: int, month: int, day: int) -> float:
    return year + (month - 1) * MONTH + (day - 1) * DAY


def compute_bounds(year: int, month: int = 0, day: int = 0) -> Bounds | None:
    """Return None if the Gregorian date does not exist. A `month` or `day` of 0 is unknown."""
    if not month:
        return (year, year + 1) if day <= 31 else None
    if month > 12 or day > calendar.monthrange(year, month)[1]:
        return None
    start = convert_to_years(year, month, day or 1)
    return start, start + (DAY if day else MONTH)


def convert_bounds(calendar_name: str, year: int, month: int, day: int) -> Bounds | None:
    """Like `compute_bounds`, for a date in one of the calendars of `YEAR_RANGES`."""
    if year not in YEAR_RANGES[calendar_name] or day > 31:
        return None
    module = import_module(f"convertdate.{calendar_name}")
    is_hebrew = calendar_name == "hebrew"
    if is_hebrew and month == 13 and not module.leap(year):
        month = 12  # a common year has one Adar
    try:
        if month:
            first = module.to_jd(year, month, day or 1)
            last = first if day else first + 30
        else:
            first, end = (module.to_jd(y, 7 if is_hebrew else 1, 1) for y in (year, year + 1))
            last = end - 1
    except ValueError:
        return None
    margin = ISLAMIC_MARGIN_DAYS * (calendar_name == "islamic")
    from_julian_day = import_module("convertdate.gregorian").from_jd
    earliest, latest = (
        convert_to_years(*from_julian_day(number)) for number in (first - margin, last + margin)
    )
    return earliest, latest + DAY
