"""Telling a photo's capture date from the timestamps of scanners, files and unset clocks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from PIL.ExifTags import Base

from kinlens.io.calendars import DAY
from kinlens.io.dates import DateRange, is_possible_photo_date, parse_date
from kinlens.io.xmp import Xmp

MIN_MACHINE_YEAR = 1995  # an earlier date was typed by someone, not stamped by a machine
ZERO_DATES = "1899-12-30", "1904-01-01"  # the epochs of Windows and QuickTime
UNSET_CLOCK_DATES = "1970-01-01", "1980-01-01"  # also typed as a guess at the year
TYPED_TIMES = "", "00:00", "00:00:00", "12:00", "12:00:00"
TIME_ZONE_TOLERANCE = 4.5 * DAY  # one day, plus the three that February lacks in a DateRange


@dataclass(frozen=True, slots=True)
class _Timestamp:
    text: str  # the date alone, in ISO 8601
    time: str
    date: DateRange

    def is_same_day(self, other: _Timestamp) -> bool:
        return abs(self.date.earliest - other.date.earliest) < TIME_ZONE_TOLERANCE


def _parse_timestamps(values: Iterable[object]) -> list[_Timestamp]:
    timestamps = []
    for value in values:
        text = str(value or "").strip("\0 ")
        day = text[:10].replace(":", "-").rstrip("- ").removesuffix("-00").removesuffix("-00")
        # In a form that requires a full date, users enter 1 January when they know only the year.
        iso_date = day.removesuffix("-01-01")
        date = parse_date(iso_date.replace("-", ":"))  # typed, 2003-05 is a range of years
        if date and is_possible_photo_date(date) and day not in ZERO_DATES:
            timestamps.append(_Timestamp(day, text[11:19], replace(date, text=iso_date)))
    return timestamps


def select_capture_date(
    tags: Mapping[int, object], packets: list[Xmp], takeout_time: str
) -> tuple[DateRange, str | None]:
    """Return the date and its source: `note` if typed, `camera` if it may date a reproduction."""
    is_camera = bool(tags.keys() & {Base.ExposureTime, Base.FNumber})
    original = _parse_timestamps([tags.get(Base.DateTimeOriginal)])
    exif_digitised = _parse_timestamps([tags.get(Base.DateTimeDigitized)])
    digitised = exif_digitised or _parse_timestamps(v for p in packets for v in p.digitised)
    stamped = digitised + _parse_timestamps([tags.get(Base.DateTime)])
    if not digitised and (is_camera or tags.keys() & {Base.Make, Base.Model, Base.Software}):
        stamped += original

    def classify_timestamp(timestamp: _Timestamp) -> str | None:
        is_stamped = any(map(timestamp.is_same_day, stamped))
        if timestamp.text in UNSET_CLOCK_DATES:
            is_zero = timestamp.time.startswith("00:00") and timestamp in original
            return None if is_stamped or (is_zero and not stamped) else "note"
        if timestamp.date.earliest < MIN_MACHINE_YEAR:
            return "note"
        is_earlier = any(timestamp.date.earliest < other.date.earliest for other in digitised)
        if len(timestamp.text) < 10 or (is_earlier and not is_stamped):
            return "note"
        if timestamp.text.endswith("-01-01"):  # a clock after a reset, or a typed year
            return "note" if timestamp.time in TYPED_TIMES and not is_stamped else None
        return "camera" if is_camera or (timestamp.time in TYPED_TIMES and not is_stamped) else None

    # Takeout repeats the EXIF date in UTC, unless the user has changed it.
    takeout = [
        timestamp
        for timestamp in _parse_timestamps([takeout_time])
        if not any(map(timestamp.is_same_day, original))
    ]
    sources = [(packet.user_date, _parse_timestamps(packet.taken)) for packet in packets]
    for user_date, timestamps in [*sources, (None, takeout + original + digitised * is_camera)]:
        if user_date:
            return user_date, "note"
        for timestamp in timestamps:
            if source := classify_timestamp(timestamp):
                return timestamp.date, source
    return DateRange(), None
