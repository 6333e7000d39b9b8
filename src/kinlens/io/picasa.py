"""The faces that Picasa lists in a directory's `.picasa.ini`, and the names of its contacts."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from kinlens.io.files import read_bytes
from kinlens.io.rdf import parse_xml
from kinlens.io.regions import Region, create_region, normalize_imported_name

INI_NAMES = (".picasa.ini", "picasa.ini")  # in any letter case
CONTACTS_FILE_NAME = "contacts.xml"
CONTACTS_DIRECTORIES = (  # relative to a home directory, or to a copy that the user has made
    ".",
    "contacts",
    "AppData/Local/Google/Picasa2/contacts",
    "Local Settings/Application Data/Google/Picasa2/contacts",
    "Library/Application Support/Google/Picasa3/contacts",
)
UNNAMED_CONTACT_IDS = "", "f" * 16
MAX_BYTES = 50_000_000


def find_contacts_files(directory: Path) -> list[Path]:
    """Search `directory`, its ancestors and the home directory, nearest first."""
    roots = dict.fromkeys([directory, *directory.parents, Path(os.path.expanduser("~"))])  # noqa: PTH111 - never raises
    paths = (root / part / CONTACTS_FILE_NAME for root in roots for part in CONTACTS_DIRECTORIES)
    return [path for path in paths if path.is_file()]


def read_contacts(path: Path) -> dict[str, str]:
    """Return each contact's name by id."""
    root = parse_xml(read_bytes(path, MAX_BYTES), path)
    return {_normalize_id(c.get("id", "")): c.get("name", "") for c in root.iter("contact")}


def read_picasa(ini: Path, contacts: Mapping[str, str] | None = None) -> dict[str, list[Region]]:
    """Return the regions of each file, by its name in lower case, in the stored frame.

    A region's name is empty if neither `ini` nor `contacts` has its contact.
    """
    from bs4.dammit import UnicodeDammit

    # Not configparser: Picasa repeats sections and keys, and leaves broken lines.
    names = dict(contacts or {})
    faces_by_photo: dict[str, str] = {}
    section = ""
    for encoded in read_bytes(ini, MAX_BYTES).splitlines():  # each line has its own encoding
        line = (UnicodeDammit(encoded, ["utf-8", "cp1252"]).unicode_markup or "").strip()
        key, _, value = (part.strip() for part in line.partition("="))
        if line.startswith("[") and line.endswith("]"):
            section = line[1:-1].casefold()
        elif section == "contacts2" and (name := value.split(";")[0]):
            names[_normalize_id(key)] = name
        elif key.lower() == "faces":
            faces_by_photo[section] = value.lower()
    return {photo: _parse_regions(faces, names) for photo, faces in faces_by_photo.items()}


def _normalize_id(contact_id: str) -> str:
    return contact_id.lower().lstrip("0")


def _parse_regions(faces: str, names: dict[str, str]) -> list[Region]:
    regions = []
    for digits, contact in re.findall(r"rect64\(([0-9a-f]{1,16})\)\s*,\s*([0-9a-f]+)", faces):
        box = tuple((int(digits, 16) >> shift & 0xFFFF) / 0xFFFF for shift in (48, 32, 16, 0))
        name = names.get(contact_id := _normalize_id(contact), "")
        if contact_id not in UNNAMED_CONTACT_IDS and (not name or normalize_imported_name(name)):
            regions.append(create_region(name, box))
    return [region for region in regions if region]
