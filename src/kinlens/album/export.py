"""Exporting confirmed names and dates: sidecars, tagged copies and a CSV table."""

import os
from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from functools import cache
from pathlib import Path

from kinlens.album.browsing import build_face, resolve_photo
from kinlens.album.database import Connection
from kinlens.album.frames import decode_corners
from kinlens.album.html_export import SHEET_MARKER
from kinlens.album.identities import get_relative
from kinlens.album.metadata import PhotoHeader, read_header, read_metadata
from kinlens.album.metadata_files import MetadataDirectory, get_described_file, get_file_stamp
from kinlens.album.queries import exchange, faces, photos, prints
from kinlens.album.queries.rows import FaceRow, FileRow, PhotoRow
from kinlens.core.parallel import Progress, track_progress
from kinlens.errors import FILE_ERRORS, DataError, SettingError
from kinlens.io import xmp
from kinlens.io.dates import DateRange
from kinlens.io.files import PathLike, atomic_write, create_directory, read_bytes, write_text
from kinlens.io.gedzip import ARCHIVE_COMMENT
from kinlens.io.page_paths import split_page_path
from kinlens.io.regions import NO_TREE_ID, Region, convert_to_stored, match_boxes
from kinlens.io.tables import format_csv
from kinlens.io.video import is_video
from kinlens.io.xmp_containers import embed_xmp

MAX_COPY_BYTES = 2_000_000_000
COLUMNS = (
    *("photo", "second", "face", "left", "top", "right", "bottom"),
    *("group", "name", "suggested", "tree_id", "date"),
)
OUTPUT_FORMATS = {  # the suffixes, and the bytes that identify an export
    "csv": ((".csv",), ",".join(COLUMNS).encode()),
    "gedzip": ((".gdz",), ARCHIVE_COMMENT),
    "unnamed_sheet": ((".html", ".htm"), SHEET_MARKER),
}


def check_outputs(
    files: dict[str, PathLike | None], directories: dict[str, PathLike | None], album_path: Path
) -> None:
    """Check the outputs of `Album.export`, by parameter, before any is written."""
    for parameter, path in directories.items():
        if path is not None and not os.fspath(path):
            raise SettingError(f"{parameter} must be a directory, got an empty path.", parameter)
    for parameter, path in files.items():
        if path is None:
            continue
        suffixes, marker = OUTPUT_FORMATS[parameter]
        if Path(path).suffix.lower() not in suffixes or Path(path).resolve() == album_path:
            message = (
                f"{parameter} must end in {suffixes[0]} and differ from the album, got {path}."
            )
            raise SettingError(message, parameter)
        if not os.path.isdir(Path(path).resolve().parent):  # noqa: PTH112 - it never raises
            raise DataError(f"{path} cannot be written: its directory does not exist.", parameter)
        if os.path.exists(path) and not _is_replaceable(Path(path), marker):  # noqa: PTH110
            message = f"{path} exists and is not an earlier export. Choose another name."
            raise DataError(message, parameter)


def _is_replaceable(path: Path, marker: bytes) -> bool:
    """An export has `marker` near its start or at its end. An empty file holds nothing to lose."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(512)
                file.seek(max(file.seek(0, os.SEEK_END) - len(marker), 0))
                return not start or marker in start or file.read() == marker
    return False


def write_csv(db: Connection, path: PathLike) -> int:
    """Write a row for each face. A suggestion never appears in the `name` column."""
    records = []
    for row in faces.select_all(db):
        face = build_face(db, row)
        tree_id = (row.relative or "").strip("@")  # a spreadsheet reads a leading @ as a formula
        names = (face.name, None, tree_id) if face.confirmed else (None, face.name, None)
        cells = (face.path, face.second, face.id, *face.box, face.group, *names, face.date)
        records.append(dict(zip(COLUMNS, cells, strict=True)))
    write_text(path, "\ufeff" + format_csv(COLUMNS, records))  # the BOM tells Excel the encoding
    return len(records)


def list_export_paths(db: Connection) -> list[Path]:
    return list(_select_sidecar_files(db, _group_faces_by_photo(db)))


def write_sidecars(db: Connection, progress: Progress | None) -> tuple[int, list[str]]:
    """Return the number of sidecars written, and the errors."""
    faces_by_photo = _group_faces_by_photo(db)
    files = _select_sidecar_files(db, faces_by_photo)
    get_directory, written_paths, errors = cache(MetadataDirectory), [], []
    try:
        for path, file in track_progress(files.items(), len(files), "sidecars", progress):
            if get_file_stamp(path) != file.stamp:
                continue  # missing or damaged, as indexing has reported
            rows = faces_by_photo.get(file.photo, [])
            try:
                if _write_sidecar(db, path, get_directory(path.parent), file.photo, rows):
                    written_paths.append(path)
            except FILE_ERRORS as error:
                errors.append(str(error))
                continue
            with db.transaction():
                for row in rows:
                    faces.set_exported_name(db, row.id, _get_name(row))
    finally:  # `progress` cancels by raising
        _record_sidecar_stamps(db, {path: files[path] for path in written_paths})
    return len(written_paths), errors


def _record_sidecar_stamps(db: Connection, files: dict[Path, FileRow]) -> None:
    """The album must not import its own export: a date that the user undoes would come back."""
    get_directory = cache(MetadataDirectory)
    with db.transaction():
        current = {file.path: file for file in photos.select_files(db)}
        for path, file in files.items():
            if file.notes is not None and current.get(file.path) == file:
                stamp = get_directory(path.parent).get_stamp(path)
                photos.replace_file(db, file.path, file.photo, file.stamp, stamp)


def write_tagged_copies(
    db: Connection, output_directory: PathLike, progress: Progress | None
) -> tuple[int, list[str], list[str]]:
    """Copy each photo with a confirmed name or a user's date, with those embedded as XMP.

    Return the number of files written, the errors and the warnings. The copies keep their paths
    relative to the common directory of the album's files. Only an earlier copy is overwritten.
    """
    faces_by_photo = _group_faces_by_photo(db)
    photo_ids = {key for key, rows in faces_by_photo.items() if any(map(_get_name, rows))}
    photo_ids |= {
        row.file_photo for row in photos.select_dated(db).values() if row.dated_by == "user"
    }
    files = _select_still_files(db)
    destination = create_directory(output_directory)
    relative_paths = _compute_relative_paths([split_page_path(path)[0] for path in files])
    pages_by_file: defaultdict[Path, list[Path]] = defaultdict(list)
    for path, file in sorted(files.items()):
        source = split_page_path(path)[0]
        # An earlier copy may hold a name that has since been rejected or forgotten.
        copy = destination / relative_paths[source]
        sidecar = copy.with_name(f"{get_described_file(path).name}.xmp")
        if file.photo in photo_ids or (
            copy != source and any(map(_is_tagged_copy, (sidecar, copy)))
        ):
            pages_by_file[source].append(path)
    originals = {os.path.realpath(path) for path in relative_paths}
    written_count, errors, warnings = 0, [], []
    for source in track_progress(pages_by_file, len(pages_by_file), "copies", progress):
        target = destination / relative_paths[source]
        try:
            if os.path.realpath(target) in originals:
                raise DataError(f"{target} is one of the album's photos. Choose another directory.")
            packets = {}
            for page in pages_by_file[source]:
                if get_file_stamp(page) != files[page].stamp:
                    raise DataError(f"{source} is missing or has changed. Add it again.")
                photo = resolve_photo(db, files[page].photo)
                rows = faces_by_photo.get(photo.id, [])
                packets[get_described_file(page)] = _build_copy_packet(db, page, photo, rows)
            warnings += _write_copy(source, target, packets)
            written_count += 1
        except FILE_ERRORS as error:
            errors.append(str(error))
    return written_count, errors, warnings


def _is_tagged_copy(path: Path) -> bool:
    with suppress(*FILE_ERRORS):
        return xmp.COPY_MARKER in read_bytes(path, MAX_COPY_BYTES)
    return False


def _group_faces_by_photo(db: Connection) -> dict[int, list[FaceRow]]:
    faces_by_photo = defaultdict(list)
    for face in faces.select_exportable(db):
        faces_by_photo[face.photo].append(face)
    return faces_by_photo


def _select_still_files(db: Connection) -> dict[Path, FileRow]:
    rows = sorted(photos.select_files(db), key=lambda row: row.photo)
    files = {db.database.decode_path(row.path): row for row in rows}
    return {path: row for path, row in files.items() if not is_video(path)}


def _select_sidecar_files(
    db: Connection, faces_by_photo: dict[int, list[FaceRow]]
) -> dict[Path, FileRow]:
    """Return the files whose sidecar may have to gain or lose a name or a date."""
    photo_ids = {row.file_photo for row in photos.select_photos(db) if row.dated_by == "user"}
    photo_ids.update(faces_by_photo, exchange.select_blanked_photo_ids(db))
    get_directory = cache(MetadataDirectory)
    return {
        path: file
        for path, file in _select_still_files(db).items()
        if file.photo in photo_ids
        or (
            any(map(_has_exported_date, get_directory(path.parent).find_sidecars(path)))
            and get_file_stamp(path) == file.stamp
        )
    }


def _has_exported_date(sidecar: Path) -> bool:
    with suppress(*FILE_ERRORS):  # indexing reports an unreadable sidecar
        return xmp.DATE_MARKER in read_bytes(sidecar, xmp.MAX_BYTES)
    return False


def _get_name(face: FaceRow) -> str:
    """An empty name removes a refused or an undone name from the sidecar."""
    return face.name if face.basis and face.name else ""


def _build_region(db: Connection, face: FaceRow, orientation: int) -> Region:
    box = convert_to_stored(face.box, orientation)
    if not (name := _get_name(face)):
        return Region("", box)
    if not face.relative:
        return Region(name, box, face.person_id, NO_TREE_ID if face.relative == "" else None)
    tree_name = get_relative(db, face.relative).name
    return Region(
        name, box, face.person_id, face.relative, tree_name=None if tree_name == name else tree_name
    )


def _get_date(photo: PhotoRow) -> DateRange:
    return DateRange(photo.earliest, photo.latest, photo.date)


def _list_print_dates(
    db: Connection, scan: PhotoRow, imported: Container[DateRange] | None
) -> list[xmp.PrintDate] | None:
    """Return the user's dates and the `imported` ones. None stands for every imported date."""
    if not (rows := prints.select_prints(db, scan.id, with_hidden=True)):
        return None
    return [
        (convert_to_stored((*decode_corners(row).mean(0).tolist(),) * 2, scan.orientation), date)
        for row in rows
        if not row.is_hidden and (date := _get_date(row)) != _get_date(scan)
        if row.dated_by == "user"
        or (row.dated_by == "note" and (imported is None or date in imported))
    ]


def _locate_forgotten(
    db: Connection,
    path: Path,
    directory: MetadataDirectory | None,
    photo: PhotoRow,
    rows: list[FaceRow],
) -> tuple[list[Region], set[str]]:
    """Return an empty region for each forgotten face that a file still names, and those names."""
    if not (blanks := [blank.box for blank in photos.select_blanks(db, photo.id)]):
        return [], set()
    boxes = blanks + [face.box for face in faces.select_by_photo(db, photo.id)]
    # A sidecar may hide a name that the photo's own XMP has.
    sources = (read_metadata(path, source) for source in {directory, None})
    located = [region for metadata in sources for region in metadata.locate_regions(boxes)]
    found = [(match_boxes([region.box], boxes).get(0), region.name) for region in located]
    found_blanks = [(i, name) for i, name in found if i is not None and i < len(blanks)]
    indexes = sorted({index for index, _ in found_blanks})
    regions = [Region("", convert_to_stored(blanks[i], photo.orientation)) for i in indexes]
    return regions, {name for _, name in found_blanks} - set(map(_get_name, rows))


def _write_sidecar(
    db: Connection, path: Path, directory: MetadataDirectory, photo_id: int, rows: list[FaceRow]
) -> bool:
    photo, header = resolve_photo(db, photo_id), read_header(path)
    existing = [s for s in directory.find_sidecars(path) if len(directory.list_owners(s)) <= 1]
    target = existing[0] if existing else Path(f"{get_described_file(path)}.xmp")
    content = read_bytes(target, xmp.MAX_BYTES) if existing else b""
    regions = [_build_region(db, row, photo.orientation) for row in rows]
    date = _get_date(photo) if photo.dated_by == "user" else None
    content = content or xmp.create_sidecar(header.packet, header.orientation)
    packet = xmp.read_xmp(content, target)
    if photo.dated_by == "note" and packet.user_date == _get_date(photo):
        date = _get_date(photo)  # imported from another album's export
    # A removed name may also be in the photo, in Picasa's file or in a keyword.
    cleared_boxes = []
    if nameless := [row.box for row in rows if not _get_name(row)]:
        located = read_metadata(path, directory).locate_regions(nameless)
        matches = match_boxes(nameless, [region.box for region in located])
        cleared_boxes = [convert_to_stored(nameless[index], photo.orientation) for index in matches]
    blanks, erased_names = _locate_forgotten(db, path, directory, photo, rows)
    cleared_boxes += [blank.box for blank in blanks]
    updated = xmp.update_xmp(
        content,
        regions + blanks,
        header.size,
        target,
        date=date,
        cleared_boxes=cleared_boxes,
        erased_names=erased_names,
        print_dates=_list_print_dates(db, photo, [date for _, date in packet.print_dates]),
    )
    if updated is not None:
        _write_bytes(target, updated)
    return updated is not None


def _compute_relative_paths(paths: list[Path]) -> dict[Path, Path]:
    """Paths on several Windows drives have no common directory, so each keeps its drive letter."""
    if len({path.drive for path in paths}) != 1:
        return {p: Path(*filter(str.isalnum, p.drive[:1]), *p.parts[1:]) for p in paths}
    root = os.path.commonpath([path.parent for path in paths])
    return {path: path.relative_to(root) for path in paths}


def _build_copy_packet(
    db: Connection, path: Path, photo: PhotoRow, rows: list[FaceRow]
) -> tuple[bytes, PhotoHeader]:
    header = read_header(path)
    packet = xmp.create_sidecar(header.packet, header.orientation, is_tagged_copy=True)
    regions = [_build_region(db, row, photo.orientation) for row in rows]
    date = _get_date(photo) if photo.dated_by in ("user", "note") else None
    blanks, names = _locate_forgotten(db, path, None, photo, rows)
    updated = xmp.update_xmp(
        packet,
        regions + blanks,
        header.size,
        path,
        date=date,
        erased_names=names,
        print_dates=_list_print_dates(db, photo, None),
    )
    return updated or packet, header


def _write_copy(
    source: Path, target: Path, packets: dict[Path, tuple[bytes, PhotoHeader]]
) -> list[str]:
    """Write the copy, and a sidecar for each of `packets` that it cannot hold. Return warnings."""
    content, outputs = read_bytes(source, MAX_COPY_BYTES), {}
    outputs[target] = content
    for page, (packet, header) in packets.items():
        if page == source and (tagged := embed_xmp(content, packet, header.size, source)):
            outputs[target] = tagged
        else:
            outputs[target.with_name(f"{page.name}.xmp")] = packet
    for path in filter(os.path.lexists, outputs):
        existing = read_bytes(path, MAX_COPY_BYTES)
        if xmp.COPY_MARKER not in existing and existing != outputs[path]:
            raise DataError(f"{path} exists and is not a tagged copy, so it was left as it is.")
    create_directory(target.parent)
    for path, output in outputs.items():
        _write_bytes(path, output)
    sidecars = [path for path in outputs if path != target]
    return [f"The names could not be embedded in {target}. They are in {s.name}." for s in sidecars]


def _write_bytes(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)
