"""The JSON file that Google Takeout writes beside each photo."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from kinlens.core.text import fold_case
from kinlens.errors import DataError
from kinlens.io.files import read_bytes
from kinlens.io.regions import normalize_imported_name

MAX_BYTES = 50_000_000
MAX_STEM_LENGTH = 46  # Takeout truncates a longer name, then appends the copy number and `.json`
SUPPLEMENT = ".supplemental-metadata"
COPY_NUMBER = re.compile(r"\(\d+\)$")
EDITED_SUFFIX = re.compile(r"-(edited|bearbeitet|modifié|editado|ha editado|modificato|bewerkt)$")


@dataclass(frozen=True, slots=True)
class Takeout:
    title: str  # the file name at upload
    names: list[str]
    taken: str  # ISO 8601 in UTC, or empty


def compute_json_key(json_name: str) -> str:
    """Return a key that is equal for every truncation of `.supplemental-metadata`."""
    stem, number = _split_copy_number(fold_case(json_name).removesuffix(".json"))
    base, dot, ending = stem.rpartition(".")
    return (base if dot and SUPPLEMENT.startswith(dot + ending) else stem) + "/" + number


def list_json_keys(photo_name: str) -> list[str]:
    """Return the keys of the JSON files that may describe a photo, the most specific first."""
    full_stem, suffix = os.path.splitext(fold_case(photo_name))  # noqa: PTH122 - several times as fast
    keys = []
    # The JSON of `a(1).jpg` is `a.jpg(1).json`, unless the number was in the name at upload.
    for stem, number in dict.fromkeys([(full_stem, ""), _split_copy_number(full_stem)]):
        for base in dict.fromkeys([stem, EDITED_SUFFIX.sub("", stem)]):  # an edit shares the JSON
            name = base + suffix
            truncated = name[:MAX_STEM_LENGTH].removesuffix(".")
            keys += [f"{key}/{number}" for key in (name, truncated, base)]
    return list(dict.fromkeys(keys))


def is_edited_version(photo_name: str) -> bool:
    return bool(EDITED_SUFFIX.search(_split_copy_number(fold_case(Path(photo_name).stem))[0]))


def _split_copy_number(stem: str) -> tuple[str, str]:
    match = COPY_NUMBER.search(stem)
    return (stem[: match.start()], match[0]) if match else (stem, "")


def read_takeout(path: Path) -> Takeout | None:
    """Return None for a JSON file of another program, or of a Google Photos album."""
    content = read_bytes(path, MAX_BYTES)
    if b"photoTakenTime" not in content and b'"people"' not in content:
        return None
    try:
        record = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(record, dict) or not record.keys() & {"photoTakenTime", "title"}:
        return None
    people = record.get("people")
    entries = [p for p in people if isinstance(p, dict)] if isinstance(people, list) else []
    names = [normalize_imported_name(p["name"]) for p in entries if isinstance(p.get("name"), str)]
    return Takeout(str(record.get("title", "")), list(filter(None, names)), _read_time(record))


def _read_time(record: dict[str, object]) -> str:
    match record:
        case {"photoTakenTime": {"timestamp": str() | int() as timestamp}}:
            with suppress(ValueError, OverflowError):
                # Not `fromtimestamp`, which rejects a time before 1970 on Windows.
                time = datetime(1970, 1, 1) + timedelta(seconds=int(timestamp))
                # A typed time is a whole hour in some time zone, and says nothing more.
                is_typed = time.minute == time.second == 0
                return time.isoformat()[: 10 if is_typed else None] if int(timestamp) else ""
    return ""
