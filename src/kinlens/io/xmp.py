"""The names, dates and orientation in an XMP packet."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lxml import etree

from kinlens.core.text import fold_case
from kinlens.errors import DataError
from kinlens.io import rdf, xmp_faces
from kinlens.io.calendars import DAY
from kinlens.io.dates import DateRange
from kinlens.io.rdf import IPTC, KINLENS, PHOTOSHOP, RDF, TIFF, Node, get_items, get_property
from kinlens.io.regions import (
    Box,
    Region,
    create_region,
    match_boxes,
    merge_regions,
    normalize_imported_name,
    normalize_name,
)
from kinlens.io.xmp_faces import Size

MAX_BYTES, MAX_PRINTS = 50_000_000, 100
TEMPLATE = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF[1:-1]}"/></x:xmpmeta>'
DATE_CREATED = f"{PHOTOSHOP}DateCreated"
CAPTURE_DATE_TAGS = DATE_CREATED, "{http://ns.adobe.com/exif/1.0/}DateTimeOriginal"
DIGITISED_DATE_TAGS = (
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
    "{http://ns.adobe.com/exif/1.0/}DateTimeDigitized",
)
KEYWORD_TAGS = (
    "{http://www.digikam.org/ns/1.0/}TagsList",
    "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject",
    "{http://ns.microsoft.com/photo/1.0/}LastKeywordXMP",
    "{http://ns.iview-multimedia.com/mediapro/1.0/}CatalogSets",
    "{http://purl.org/dc/elements/1.1/}subject",
)
PEOPLE_KEYWORD = re.compile(r"(?i)(people|persons?|person(en|er|as|e|nes)|pessoas)\s*[/|]")
PERSON_IN_IMAGE, CLEARED_FACES = f"{IPTC}PersonInImage", f"{KINLENS}ClearedFaces"
# `Written` is the value given to DateCreated, and `Replaced` is its earlier value.
DATE_FIELDS = [f"{KINLENS}Date{key}" for key in ("Text", "Bounds", "Written", "Replaced")]
PRINT_DATES = f"{KINLENS}DateBoundsOfPrints"  # each item: x, y, earliest, latest, text
DATE_MARKER, COPY_MARKER = b":DateBounds", b"kinlens:TaggedCopy"  # found without parsing

type PrintDate = tuple[Box, DateRange]  # the box has no area, and lies at the print's center


@dataclass(frozen=True, slots=True)
class Xmp:
    regions: list[Region]  # named, in the stored frame
    cleared_regions: list[Region]  # faces whose name in any other source the user has removed
    names: list[str]  # people listed without a position
    aspect: float | None  # of the picture that the regions were drawn on
    taken: list[str]
    digitised: list[str]
    user_date: DateRange | None  # exported by kinlens
    print_dates: list[PrintDate]  # of a scan's prints that differ from it, in the stored frame
    orientation: int | None
    extension: str  # of the file that a sidecar describes, if it says; in lower case, with a dot


def read_xmp(content: bytes, name: object, size: Size | None = None) -> Xmp:
    """Read a packet. `size` is that of the stored pixels, and `name` appears in errors."""
    root = rdf.parse_xml(content, name)
    root = next(root.iter(f"{RDF}RDF"), root)
    schemas = xmp_faces.find_faces(root, size, name)
    orientation = get_property(root, f"{TIFF}Orientation")
    raw_name = get_property(root, "{http://ns.adobe.com/camera-raw-settings/1.0/}RawFileName")
    extension = get_property(root, f"{PHOTOSHOP}SidecarForExtension") or raw_name.rpartition(".")[2]
    return Xmp(
        regions=merge_regions([[f.region for f in faces if f.region.name] for faces in schemas]),
        cleared_regions=_read_cleared_regions(root),
        names=_read_names(root),
        aspect=xmp_faces.read_aspect_ratio(root),
        taken=[value for key in CAPTURE_DATE_TAGS if (value := get_property(root, key))],
        digitised=[value for key in DIGITISED_DATE_TAGS if (value := get_property(root, key))],
        user_date=_read_user_date(root),
        print_dates=_read_print_dates(root),
        orientation=int(orientation) if re.fullmatch("[1-8]", orientation) else None,
        extension=extension and f".{extension.lower()}",
    )


def _read_cleared_regions(root: Node) -> list[Region]:
    items = get_items(root, CLEARED_FACES)[: xmp_faces.MAX_REGIONS]
    boxes = (rdf.parse_floats(item.split()) for item in items)
    return [region for box in boxes if len(box) == 4 and (region := create_region("", box))]


def _read_names(root: Node) -> list[str]:
    names = get_items(root, PERSON_IN_IMAGE)
    for item in root.iterfind(f"*/{IPTC}PersonInImageWDetails/*/{RDF}li"):
        names.append(rdf.get_value(item, f"{IPTC}PersonName"))
    for item in root.iterfind(xmp_faces.MICROSOFT_ITEMS):  # its rectangle is optional
        names += [rdf.get_value(item, f"{p}PersonDisplayName") for p in xmp_faces.MICROSOFT]
    keywords = [keyword for key in KEYWORD_TAGS for keyword in get_items(root, key)]
    paths = [re.split(r"\s*[/|]\s*", k) for k in keywords if PEOPLE_KEYWORD.match(k)]
    categories = {part for path in paths for part in path[:-1]}  # Family, in People/Family/Ann
    names += [path[-1] for path in paths if path[-1] not in categories]
    return list(dict.fromkeys(filter(None, map(normalize_imported_name, names))))


def _read_user_date(root: Node) -> DateRange | None:
    """Return None if another program has changed DateCreated since the export."""
    text, bounds, written, _ = (get_property(root, key) for key in DATE_FIELDS)
    # Exiv2 and ExifTool keep a partial date as it is, but may append a time to a full one.
    is_current = get_property(root, DATE_CREATED)[:10] == written[:10]
    numbers = rdf.parse_floats(bounds.split())
    if not (is_current and len(numbers) == 2 and numbers[0] < numbers[1]):
        return None
    return DateRange(numbers[0], numbers[1], text[:200] or None)


def _read_print_dates(root: Node) -> list[PrintDate]:
    dates: list[PrintDate] = []
    for fields in (item.split(maxsplit=4) for item in get_items(root, PRINT_DATES)[:MAX_PRINTS]):
        numbers = rdf.parse_floats(fields[:4])
        if len(numbers) == 4 and all(0 <= n <= 1 for n in numbers[:2]) and numbers[2] < numbers[3]:
            text = "".join(fields[4:])[:200] or None
            dates.append((numbers[:2] * 2, DateRange(numbers[2], numbers[3], text)))
    return dates


def create_sidecar(embedded: bytes, orientation: int, *, is_tagged_copy: bool = False) -> bytes:
    """Start a packet from the embedded one, which some programs ignore once a sidecar exists."""
    try:
        root = _parse_packet(embedded, "")
    except DataError:
        root = _parse_packet(TEMPLATE.encode(), "")
    rdf.set_property(root, f"{KINLENS}TaggedCopy", "True" * is_tagged_copy)
    if not is_tagged_copy:
        rdf.remove_property(root, "{http://ns.adobe.com/xmp/note/}HasExtendedXMP")
    if get_property(root, f"{TIFF}Orientation"):  # it may be stale, and would now override EXIF
        rdf.set_property(root, f"{TIFF}Orientation", str(orientation))
    return bytes(etree.tostring(root.getroottree(), encoding="utf-8"))


def update_xmp(
    content: bytes | None,
    regions: list[Region],
    size: Size,
    name: object,
    *,
    date: DateRange | None = None,
    cleared_boxes: Sequence[Box] = (),
    erased_names: Collection[str] = (),
    print_dates: Sequence[PrintDate] | None = None,
) -> bytes | None:
    """Return the packet with `regions` and `date`, or None if it already holds them.

    A region with an empty name is removed, and `date=None` removes an exported date.
    `cleared_boxes` are the faces that other sources must no longer name.
    `erased_names` are removed from the keywords and from the lists of people.
    `print_dates=None` leaves those of the packet.
    """
    root = _parse_packet(content or TEMPLATE.encode(), name)
    before = etree.tostring(root)
    if regions:
        replaced_names = xmp_faces.update_faces(root, regions, size, name)
        listed = get_items(root, PERSON_IN_IMAGE)
        names = [region.name for region in regions if region.name]
        kept = [n for n in listed if n in names or normalize_name(n) not in replaced_names]
        rdf.set_items(root, PERSON_IN_IMAGE, list(dict.fromkeys(kept + names)))
        _update_cleared_boxes(root, regions, list(cleared_boxes))
    if print_dates is not None:
        rdf.set_items(root, PRINT_DATES, [_format_print_date(*item) for item in print_dates])
    if erased_names:
        _erase_names(root, erased_names)
    if date != _read_user_date(root):
        _set_user_date(root, date)
    if etree.tostring(root) == before:
        return None
    return bytes(etree.tostring(root.getroottree(), encoding="utf-8", pretty_print=True))


def _parse_packet(content: bytes, name: object) -> Node:
    if (root := next(rdf.parse_xml(content, name).iter(f"{RDF}RDF"), None)) is None:
        raise DataError(f"{name} is not an XMP sidecar, so it was left as it is.")
    return root


def _format_print_date(box: Box, date: DateRange) -> str:
    bounds = f"{float(date.earliest)!r} {float(date.latest)!r}"
    return normalize_name(f"{box[0]:.4f} {box[1]:.4f} {bounds} {date.text or ''}")


def _erase_names(root: Node, names: Collection[str]) -> None:
    keys = set(map(fold_case, names))
    lists = (*KEYWORD_TAGS, PERSON_IN_IMAGE, f"{IPTC}PersonInImageWDetails")
    items = [item for key in lists for item in root.iterfind(f"*/{key}/*/{RDF}li")]
    for item in [*items, *root.iterfind(xmp_faces.MICROSOFT_ITEMS)]:
        texts = (normalize_name(str(text)) for text in item.xpath(".//text() | .//@*"))
        leaves = (leaf for text in texts for leaf in (text, re.split(r"\s*[/|]\s*", text)[-1]))
        if not keys.isdisjoint(map(fold_case, leaves)):
            next(item.iterancestors()).remove(item)


def _update_cleared_boxes(root: Node, regions: list[Region], new_boxes: list[Box]) -> None:
    boxes = [region.box for region in _read_cleared_regions(root)]
    obsolete = match_boxes(boxes, [region.box for region in regions if region.name] + new_boxes)
    boxes = [box for index, box in enumerate(boxes) if index not in obsolete] + new_boxes
    rdf.set_items(root, CLEARED_FACES, [" ".join(f"{edge:.6f}" for edge in box) for box in boxes])


def _set_user_date(root: Node, date: DateRange | None) -> None:
    has_user_date = _read_user_date(root) is not None
    replaced = get_property(root, DATE_FIELDS[3] if has_user_date else DATE_CREATED)
    written = (_format_date_created(date) if date else "") or replaced
    values = [""] * len(DATE_FIELDS)
    if date:
        bounds = f"{float(date.earliest)!r} {float(date.latest)!r}"
        values = [normalize_name(date.text or ""), bounds, written, replaced]
    for key, value in zip([DATE_CREATED, *DATE_FIELDS], [written, *values], strict=True):
        rdf.set_property(root, key, value)


def _format_date_created(date: DateRange) -> str:
    """XMP has no ranges: return the day, month or year that holds `date`, else its middle year."""
    bounds = (date.earliest, 0), (date.latest, 1)  # `latest` is exclusive
    if not (days := [round(bound / DAY) - end for bound, end in bounds if math.isfinite(bound)]):
        return ""
    first, last = days[0], days[-1]
    year = (first + last) // 2 // 372
    parts = [f"{year:04}", f"{first % 372 // 31 + 1:02}", f"{first % 31 + 1:02}"]
    precision = 1 + (first // 31 == last // 31) + (first == last) if len(days) == 2 else 1
    return "-".join(parts[:precision])
