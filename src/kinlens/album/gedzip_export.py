"""The album as a GEDZIP: the tree, the named people, and their pictures with face regions."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from kinlens.album.browsing import build_photo, resolve_photo
from kinlens.album.database import Connection
from kinlens.album.frames import get_frame
from kinlens.album.identities import explain_date_conflict
from kinlens.album.metadata import read_header
from kinlens.album.pictures import (
    PictureKey,
    find_unchanged_file,
    group_faces_by_picture,
    read_picture,
)
from kinlens.album.queries import exchange, photos, relatives
from kinlens.album.queries.rows import FaceRow, PhotoRow
from kinlens.core.parallel import Progress, track_progress
from kinlens.errors import FILE_ERRORS, DataError
from kinlens.io.dates import DateRange, parse_date
from kinlens.io.files import PathLike, atomic_write
from kinlens.io.gedcom import BAPTISM_PREFIX, Gedcom, Individual
from kinlens.io.gedcom_media import Crop, Media, Portrait
from kinlens.io.gedzip import write_gedzip
from kinlens.io.images import encode_image
from kinlens.io.xmp import read_xmp

COPIED_SUFFIXES = ".jpg", ".jpeg", ".png"  # every genealogy program shows these
JPEG_QUALITY = 95
NO_SOURCE_WARNING = (
    "The album has only the names, dates and families of its tree. "
    "To export its places, notes and sources too, import the tree again."
)


def export_gedzip(
    db: Connection, path: PathLike, progress: Progress | None
) -> tuple[int, list[str], list[str]]:
    """Return the number of pictures, the errors and the warnings."""
    rows, people, source = exchange.select_named_faces(db), _load_people(db), None
    if people:
        source = exchange.find_source(db)
    warnings = [NO_SOURCE_WARNING] * bool(people and not source)
    portraits = _identify_groups(rows, people)
    if not people:
        raise DataError(f"{path} was not written: the album has no tree and no named face.")
    source_photo_ids = source.photo_ids if source else {}
    faces_by_key = group_faces_by_picture(rows)
    linked_ids, listed_ids = {*source_photo_ids.values()}, photos.select_people_probabilities(db)
    for photo in photos.select_photos(db):
        is_dated = photo.date and photo.dated_by != "camera" and photo.id in listed_ids
        if not photo.video and (is_dated or photo.id in linked_ids):
            faces_by_key.setdefault((photo.id, None), [])
    media, errors = {}, []
    with TemporaryDirectory(prefix="kinlens-") as temporary_directory:
        for index, key in enumerate(
            track_progress(faces_by_key, len(faces_by_key), "pictures", progress)
        ):
            photo = resolve_photo(db, key[0])
            try:
                file = _prepare_picture(db, photo, key, Path(temporary_directory, str(index)))
            except FILE_ERRORS as error:
                errors.append(str(error))
            else:
                media[key] = _build_media(file, photo, faces_by_key[key], portraits)
        families, descents = exchange.select_families(db), exchange.select_descents(db)
        tree = Gedcom([*people.values()], families, descents, media=[*media.values()])
        files = {
            name: media[k, None].file for name, k in source_photo_ids.items() if (k, None) in media
        }
        content, encoding = source[:2] if source else (None, None)
        warnings += write_gedzip(path, tree, content, encoding, original_files=files).warnings
    return len(media), errors, warnings


def _load_people(db: Connection) -> dict[str, Individual]:
    return {
        (key := str(row.relative)): Individual(
            key, row.name, row.sex, _parse_tree_date(row.born), _parse_tree_date(row.died)
        )
        for row in relatives.select_people(db)
    }


def _parse_tree_date(text: str | None) -> DateRange:
    date = parse_date((text or "").removeprefix(BAPTISM_PREFIX), prefer_century=True)
    return DateRange(date.earliest, date.latest, text) if date else DateRange()


def _identify_groups(
    rows: list[FaceRow], people: dict[str, Individual]
) -> dict[int | None, Portrait]:
    """Return each group's link without a crop. Add the people outside the tree to `people`."""
    portraits = {}
    for group_id, row in {row.grp: row for row in rows}.items():
        name, person_id = str(row.name), row.person_id or uuid4().hex
        if (key := row.relative or "") not in people:
            key = f"@P{uuid4().hex.upper()}@"
            people[key] = Individual(key, name, None, DateRange(), DateRange(), is_outsider=True)
        portraits[group_id] = Portrait(key, None, name * (name != people[key].name), person_id)
    return portraits


def _prepare_picture(db: Connection, photo: PhotoRow, key: PictureKey, directory: Path) -> Path:
    """Return the photo's own file if it can be shared as it is, or else an upright JPEG."""
    path = find_unchanged_file(db, photo.id)
    if path and not photos.select_blanks(db, photo.id) and _is_shareable(path, photo):
        return path
    pixels = read_picture(db, key, max(get_frame(photo).size))
    directory.mkdir()
    assert path  # `read_picture` raises without a file
    stem = path.name.replace("#", " ") if "#" in path.suffix else path.stem
    if photo.scan:
        stem += (
            f" print {build_photo(db, resolve_photo(db, photo.scan)).prints.index(photo.id) + 1}"
        )
    with atomic_write(target := directory / f"{stem}.jpg") as output:
        output.write(encode_image(pixels, quality=JPEG_QUALITY))
    return target


def _is_shareable(path: Path, photo: PhotoRow) -> bool:
    """CROP has no orientation, and a file's own names or date may be ones the user has removed."""
    if path.suffix.lower() not in COPIED_SUFFIXES or (photo.dated_by == "user" and not photo.date):
        return False
    header = read_header(path)
    if photo.scan or header.orientation != 1 or photo.display_orientation != 1:
        return False
    try:
        packet = header.packet and read_xmp(header.packet, path, header.size)
    except DataError:
        return False
    return not (packet and (packet.regions or packet.names))


def _build_media(
    file: Path, photo: PhotoRow, rows: list[FaceRow], portraits: dict[int | None, Portrait]
) -> Media:
    links = (replace(portraits[row.grp], crop=_compute_crop(row)) for row in rows)
    date = DateRange(photo.earliest, photo.latest, photo.date)
    # GEDCOM has no weak dates. A camera's date that rules a person out is that of a reproduction.
    firm = photo._replace(dated_by="note")
    if photo.dated_by == "camera" and any(explain_date_conflict(row, firm) for row in rows):
        date = DateRange()
    return Media(str(file), tuple(links), date)


def _compute_crop(row: FaceRow) -> Crop:
    sides = (row.width, row.height) * 2
    left, top, right, bottom = (
        round(min(max(edge, 0), 1) * side) for edge, side in zip(row.box, sides, strict=True)
    )
    return Crop(left, top, max(right - left, 1), max(bottom - top, 1))
