"""The names and the date that other programs have left in a photo and beside it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from PIL.ExifTags import IFD, Base

from kinlens.album.capture_date import select_capture_date
from kinlens.album.metadata_files import MetadataDirectory, get_described_file, get_file_stamp
from kinlens.core.text import fold_case
from kinlens.errors import FILE_ERRORS
from kinlens.io import picasa, takeout, xmp
from kinlens.io.dates import DateRange
from kinlens.io.files import read_bytes
from kinlens.io.images import open_image
from kinlens.io.regions import (
    Box,
    Region,
    compute_relative_orientation,
    contains_center,
    convert_to_upright,
    match_boxes,
    merge_regions,
)
from kinlens.io.video import is_video

__all__ = ["MetadataDirectory", "PhotoMetadata", "get_file_stamp", "read_header", "read_metadata"]


@dataclass(frozen=True, slots=True)
class PhotoHeader:
    tags: dict[int, object]  # EXIF
    orientation: int
    size: tuple[int, int]  # of the stored pixels
    packet: bytes  # the embedded XMP


@dataclass(slots=True)
class PhotoMetadata:
    orientation: int = 1  # the file's own, which defines the upright frame
    sidecar_orientation: int = 1  # to apply to the upright frame, to display it as its sidecar says
    regions: list[Region] = field(default_factory=list)  # named, in the upright frame
    names: list[str] = field(default_factory=list)  # people listed in a photo without any region
    date: DateRange = field(default_factory=DateRange)
    dated_by: str | None = None
    print_dates: list[xmp.PrintDate] = field(default_factory=list)  # in the upright frame
    has_aspect_mismatch: bool = False  # the regions were drawn on a picture of another shape
    is_incomplete: bool = False  # a file beside it cannot be read, so names may be missing
    warnings: list[str] = field(default_factory=list)

    def locate_regions(self, face_boxes: list[Box]) -> list[Region]:
        """Return `regions`, and the names that fit exactly one of `face_boxes`."""
        if len(self.names) == len(face_boxes) == 1:
            return [Region(self.names[0], face_boxes[0])]
        located = [region for region in self.regions if not region.is_whole_person]
        assigned = set(match_boxes([region.box for region in located], face_boxes).values())
        for region in (region for region in self.regions if region.is_whole_person):
            inside = [i for i, box in enumerate(face_boxes) if contains_center(region.box, box)]
            available = [index for index in inside if index not in assigned]
            if not inside:
                located.append(region)
            elif len(inside) == len(available) == 1:
                assigned.add(inside[0])
                located.append(replace(region, box=face_boxes[inside[0]]))
        return located


def read_header(path: Path) -> PhotoHeader:
    with open_image(path) as image:
        exif = image.getexif()
        tags = dict(exif) | exif.get_ifd(IFD.Exif)
        heif_orientation, packet = image.info.get("original_orientation"), image.info.get("xmp")
        orientation = heif_orientation or tags.get(Base.Orientation)
        orientation = int(orientation or 1) if orientation in range(1, 9) else 1
        width, height = image.size
        is_transposed = orientation >= 5 and (heif_orientation or image.format == "TIFF")
    size = (height, width) if is_transposed else (width, height)  # Pillow reports these upright
    packet = packet.rstrip(b"\0 \r\n") if isinstance(packet, bytes) else b""
    return PhotoHeader(tags, orientation, size, packet)


def read_metadata(path: Path, directory: MetadataDirectory | None) -> PhotoMetadata:
    """The order of precedence is sidecars, the embedded XMP, then Picasa and Google Takeout.

    Without a `directory`, only the photo itself is read.
    """
    if is_video(path):
        return PhotoMetadata()
    header = read_header(path)
    metadata = PhotoMetadata(header.orientation)
    packets = _read_sidecars(path, directory, header, metadata) if directory else []
    if orientation := next((packet.orientation for packet in packets if packet.orientation), None):
        metadata.sidecar_orientation = compute_relative_orientation(header.orientation, orientation)
    if header.packet:
        with _record_errors(metadata, is_retried=False):
            packets.append(xmp.read_xmp(header.packet, f"The XMP of {path}", header.size))
    sources = [regions for p in packets for regions in (p.regions, p.cleared_regions)]
    sources += [_read_picasa_regions(path, directory, metadata)] if directory else []
    regions = merge_regions(sources)
    metadata.regions = [
        replace(r, box=convert_to_upright(r.box, header.orientation)) for r in regions if r.name
    ]
    record = _read_takeout(path, directory, metadata)
    # Beside regions, a name without one is usually the stale keyword of a renamed region.
    if not regions:
        name_lists = [*(packet.names for packet in packets), record.names]
        names = next(filter(None, name_lists), [])
        metadata.names = list({fold_case(name): name for name in names}.values())
    # Lightroom gives the upright size of a rotated photo, and others the stored size.
    aspect = header.size[0] / header.size[1]
    metadata.has_aspect_mismatch = any(
        p.regions and p.aspect and min(abs(p.aspect / s - 1) for s in (aspect, 1 / aspect)) > 0.02
        for p in packets
    )
    if metadata.has_aspect_mismatch:
        metadata.warnings.append(
            f"The face regions of {path} were drawn on a picture of another shape. Check its names."
        )
    metadata.date, metadata.dated_by = select_capture_date(header.tags, packets, record.taken)
    for box, date in next(filter(None, (packet.print_dates for packet in packets)), []):
        metadata.print_dates.append((convert_to_upright(box, header.orientation), date))
    return metadata


@contextmanager
def _record_errors(metadata: PhotoMetadata, is_retried: bool = True) -> Iterator[None]:
    try:
        yield
    except FILE_ERRORS as error:
        metadata.warnings.append(f"{error} Its names were not read.")
        metadata.is_incomplete |= is_retried


def _read_sidecars(
    path: Path, directory: MetadataDirectory, header: PhotoHeader, metadata: PhotoMetadata
) -> list[xmp.Xmp]:
    packets, suffix = [], get_described_file(path).suffix.lower()
    for sidecar in directory.find_sidecars(path):
        with _record_errors(metadata):
            if not (content := read_bytes(sidecar, xmp.MAX_BYTES)):
                continue
            packet = xmp.read_xmp(content, f"The XMP of {sidecar}", header.size)
            owners = directory.list_owners(sidecar)
            if len(owners) <= 1 or packet.extension == suffix:
                packets.append(packet)
            elif not packet.extension and (packet.regions or packet.names or packet.taken):
                metadata.warnings.append(
                    f"{sidecar} may describe {' or '.join(owners)}, so it was not read. "
                    f"Rename it after one of them, such as {owners[0]}.xmp."
                )
    return packets


@lru_cache(maxsize=16)
def _load_contacts(path: Path, stamp: str) -> dict[str, str]:
    return picasa.read_contacts(path)


@lru_cache(maxsize=8)
def _load_picasa(
    ini: Path, contacts_files: tuple[Path, ...], stamp: str
) -> tuple[dict[str, list[Region]], list[str]]:
    """Return the regions by file name, and the errors of `contacts_files`."""
    contacts: dict[str, str] = {}
    errors = []
    for path in reversed(contacts_files):
        try:
            contacts |= _load_contacts(path, get_file_stamp(path))
        except FILE_ERRORS as error:
            errors.append(str(error))
    regions = picasa.read_picasa(ini, contacts)
    return {fold_case(name): regions[name] for name in regions}, errors


def _read_picasa_regions(
    path: Path, directory: MetadataDirectory, metadata: PhotoMetadata
) -> list[Region]:
    regions: list[Region] = []
    if ini := directory.picasa_ini:
        with _record_errors(metadata):
            by_name, errors = _load_picasa(
                ini, (*directory.contacts_files,), directory.picasa_stamp
            )
            regions = by_name.get(fold_case(get_described_file(path).name), [])
            if not all(region.name for region in regions):
                metadata.warnings += errors or [
                    f"{ini} refers to contacts that were not found. Copy Picasa's "
                    f"{picasa.CONTACTS_FILE_NAME} into that directory, or any above it."
                ]
    return [region for region in regions if region.name]


def _read_takeout(
    path: Path, directory: MetadataDirectory | None, metadata: PhotoMetadata
) -> takeout.Takeout:
    if directory and (json_path := directory.find_takeout_file(path)):
        with _record_errors(metadata):
            record = takeout.read_takeout(json_path)
            # Truncated names can collide, and then only the title tells the photos apart.
            is_unique = not directory.is_shared_takeout_file(json_path)
            if record and (is_unique or fold_case(record.title) == fold_case(path.name)):
                return record
    return takeout.Takeout("", [], "")
