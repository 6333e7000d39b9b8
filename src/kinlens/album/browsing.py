"""From the rows of faces and photos to results."""

import os
from unicodedata import normalize

import numpy as np

from kinlens.album import frames
from kinlens.album.database import Connection, normalize_path
from kinlens.album.identities import explain_date_conflict
from kinlens.album.queries import faces, photos, prints
from kinlens.album.queries.rows import FaceRow, PhotoRow
from kinlens.album.results import AlbumFace, AlbumPhoto
from kinlens.core.arrays import Floats
from kinlens.detection.prints import compute_reading_order
from kinlens.errors import DataError, SettingError
from kinlens.io.files import PathLike

MAX_CONFLICT_WARNINGS = 10


def check_page(offset: int, limit: int) -> slice:
    for name, value, minimum in (("offset", offset, 0), ("limit", limit, 1)):
        if value < minimum:
            raise SettingError(f"{name} must be {minimum} or more, got {value}.", name)
    return slice(offset, offset + limit)


def build_face(db: Connection, row: FaceRow) -> AlbumFace:
    sides = (row.width, row.height) * 2
    return AlbumFace(
        **{key: getattr(row, key) for key in ("id", "photo", "second", "quality", "name", "date")},
        path=None if row.path is None else str(db.database.decode_path(row.path)),
        box=tuple(round(edge, 1) for edge in frames.get_pixel_box(row)),
        group=row.grp,
        confirmed=bool(row.basis),
        conflict=explain_date_conflict(row, row),
        file_box=tuple(round(edge * side, 1) for edge, side in zip(row.box, sides, strict=True)),
        drawn=row.state == "drawn",
    )


def build_photo(db: Connection, row: PhotoRow) -> AlbumPhoto:
    keys, frame = photos.select_paths(db, row.id), frames.get_frame(row)
    corners: Floats = np.zeros((0, 2))
    if row.scan:
        scan_frame = frames.get_frame(resolve_photo(db, row.scan))
        corners = scan_frame.convert_points_from_file(frame.corners / frame.file_size)
    return AlbumPhoto(
        **{name: getattr(row, name) for name in ("id", "date", "people", "scan")},
        path=str(db.database.decode_path(keys[0])) if keys else None,
        width=frame.size[0],
        height=frame.size[1],
        video=bool(row.video),
        faces=_build_photo_faces(db, row),
        rotation=frames.ROTATIONS[row.display_orientation],
        prints=_list_print_ids(db, row),
        corners=tuple(map(tuple, corners.round(1).tolist())),
        file_corners=tuple(map(tuple, frame.corners.round(2).tolist())),
    )


def _build_photo_faces(db: Connection, row: PhotoRow) -> tuple[AlbumFace, ...]:
    built = [
        build_face(
            db, face._replace(corners=row.corners, display_orientation=row.display_orientation)
        )
        for face in faces.select_by_photo(db, row.id)
    ]
    return tuple(sorted(built, key=lambda f: (f.second is not None, f.second, f.box[0] + f.box[2])))


def _list_print_ids(db: Connection, scan: PhotoRow) -> tuple[int, ...]:
    if not (rows := prints.select_prints(db, scan.id)):
        return ()
    frame = frames.get_frame(scan)
    outlines = [frame.convert_points_from_file(frames.decode_corners(row)) for row in rows]
    return tuple(rows[index].id for index in compute_reading_order(outlines))


def find_photo(db: Connection, path: PathLike) -> PhotoRow | None:
    """A file system or a terminal may respell a path in another Unicode normal form."""
    text = os.fsdecode(db.database.encode_path(normalize_path(path)))
    spellings = dict.fromkeys([text, normalize("NFC", text), normalize("NFD", text)])
    matches = (photos.find_by_path(db, os.fsencode(spelling)) for spelling in spellings)
    return next(filter(None, matches), None)


def resolve_photo(db: Connection, source: int | PathLike) -> PhotoRow:
    if isinstance(source, int):
        if not (photo := photos.find_photo(db, source)) or photo.is_hidden:
            raise DataError(f"The album has no photo {source}.")
    elif not (photo := find_photo(db, source)):
        raise DataError(f"{source} is not a photo of the album. `kinlens album add` adds it.")
    return photo


def get_photo_label(db: Connection, face: FaceRow) -> str:
    return db.database.decode_path(face.path).name if face.path else "a missing photo"


def format_conflict_warnings(db: Connection, step_id: int | None = None) -> tuple[str, ...]:
    rows = faces.select_conflicts(db, step_id)
    warnings = [
        f"{row.name} cannot be in {get_photo_label(db, row)}: {explain_date_conflict(row, row)}."
        for row in rows[:MAX_CONFLICT_WARNINGS]
    ]
    if omitted_count := len(rows) - len(warnings):
        warnings.append(f"{omitted_count:,} more: `kinlens album conflicts` lists them.")
    return tuple(warnings)
