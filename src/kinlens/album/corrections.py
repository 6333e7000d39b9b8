"""The user's corrections of what `add` found: prints, rotations, missed faces and false ones."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from kinlens.album import frames
from kinlens.album.browsing import resolve_photo
from kinlens.album.database import Connection
from kinlens.album.editing import EditResult, apply_edit, format_count, resolve_faces
from kinlens.album.extraction import scan_box, scan_layout
from kinlens.album.grouping import group_new_faces
from kinlens.album.layout_versions import propagate_layout
from kinlens.album.layouts import apply_layout, assign_faces
from kinlens.album.mappings import map_versions
from kinlens.album.metadata_files import get_file_stamp
from kinlens.album.probes import FaceRef
from kinlens.album.queries import embeddings, faces, groups, photos, prints
from kinlens.album.queries.rows import PhotoRow
from kinlens.album.reconciliation import store_prints
from kinlens.album.results import Change
from kinlens.core.arrays import Floats, Points
from kinlens.detection.prints import order_corners
from kinlens.errors import DataError, PhotoError, SettingError, check_list
from kinlens.io.dates import DateRange
from kinlens.io.files import PathLike
from kinlens.io.regions import Box, compute_face_overlap, match_boxes

type Quadrilateral = Sequence[Sequence[float]]

MAX_PRINTS = 100
MIN_PRINT_SIDE, MIN_FACE_SIDE = 16, 4  # pixels
MAX_OVERHANG = 0.25  # of the scan's size: a skewed print may have a corner outside it
MAX_PRINT_OVERLAP, MAX_FACE_OVERLAP = 0.5, 0.4


def set_prints(
    db: Connection, photo_ref: int | PathLike, quadrilaterals: Sequence[Quadrilateral] | None
) -> Change:
    scan = resolve_photo(db, _resolve_still(db, photo_ref).file_photo)
    layout = frames.decode_layout(scan.found_prints)
    if quadrilaterals is not None:
        layout = _parse_layout(quadrilaterals, frames.get_frame(scan))
    path = _get_current_path(db, scan)
    scanned = scan_layout(path, layout, db.networks)  # slow, so it precedes the transaction
    warnings: list[str] = []

    def edit_layout(db: Connection) -> EditResult:
        previous = prints.select_prints(db, scan.id)
        text = None if quadrilaterals is None else frames.encode_points(layout)
        photos.update_photo(db, scan.id, {"user_prints": text})
        apply_layout(db, scan.id)
        store_prints(db, scan.id, scanned)
        propagate_layout(db, scan.id)
        if layout:
            return f"Split {path.name} into {format_count(len(layout), 'print')}.", None
        warnings.extend(_merge_dates(db, scan.id, previous))
        return f"Made one photo of {path.name}.", None

    change = apply_edit(db, edit_layout)
    group_new_faces(db, None)
    return replace(change, warnings=(*change.warnings, *warnings))


def _merge_dates(db: Connection, scan_id: int, rows: list[PhotoRow]) -> list[str]:
    """The scan takes the one date that the user gave its prints. Return the warnings."""
    dates = {DateRange(r.earliest, r.latest, r.date) for r in rows if r.dated_by == "user"}
    if len(dates) > 1:
        listed = ", ".join(sorted(date.text or "unknown" for date in dates))
        return [f"Its prints have different dates ({listed}), which return if it is split again."]
    for date, photo_id in product(dates, photos.select_version_ids(db, [scan_id])):
        photos.set_date(db, photo_id, date, "user")
    return []


def _parse_layout(quadrilaterals: Sequence[Quadrilateral], frame: frames.Frame) -> list[Points]:
    """Return clockwise corners, as fractions of the file."""
    check_list("prints", quadrilaterals)
    if len(quadrilaterals) > MAX_PRINTS:
        message = f"prints must hold at most {MAX_PRINTS} prints, got {len(quadrilaterals):,}."
        raise SettingError(message, "prints")
    layout: list[Points] = []
    for number, quadrilateral in enumerate(quadrilaterals, 1):
        points = _parse_numbers(quadrilateral, (4, 2), "prints", "4 corners (x, y) for each print")
        corners = frame.convert_points_to_file(points)
        if np.abs(corners - 0.5).max() > 0.5 + MAX_OVERHANG or not _is_inside(corners.mean(0)):
            problem = "is outside the scan of {} by {} pixels".format(*frame.size)
        elif not _is_rectangle_like(ordered := order_corners(corners * frame.file_size)):
            problem = f"must be convex, and {MIN_PRINT_SIDE} pixels or more across"
        elif any(
            frames.compute_overlap(ordered / frame.file_size, other) > MAX_PRINT_OVERLAP
            for other in layout
        ):
            problem = "repeats an earlier print"
        else:
            layout.append(ordered / frame.file_size)
            continue
        raise SettingError(f"Print {number} of prints {problem}, got {points.tolist()}.", "prints")
    return layout


def _is_inside(point: Points) -> bool:
    return bool(np.abs(point - 0.5).max() < 0.5)


def _is_rectangle_like(corners: Points) -> bool:
    contour = corners.astype(np.float32)
    return cv2.isContourConvex(contour) and min(cv2.minAreaRect(contour)[1]) >= MIN_PRINT_SIDE


def _parse_numbers(value: object, shape: tuple[int, ...], parameter: str, form: str) -> Floats:
    try:
        numbers = np.array(value, float)
    except TypeError, ValueError, OverflowError:
        numbers = np.zeros(0)
    if numbers.shape != shape or not np.isfinite(numbers).all():
        raise SettingError(f"{parameter} must hold {form}, got {value!r:.200}.", parameter)
    return numbers


def rotate_photos(db: Connection, photo_refs: Sequence[int | PathLike], degrees: int) -> EditResult:
    check_list("photos", photo_refs)
    if not photo_refs:
        raise SettingError("photos must hold 1 or more photos, got 0.", "photos")
    if not isinstance(degrees, int) or degrees % 90 or not degrees % 360:
        raise SettingError(f"degrees must be 90, 180, 270 or -90, got {degrees!r}.", "degrees")
    rows, turn = [_resolve_still(db, ref) for ref in photo_refs], frames.ORIENTATIONS[degrees % 360]
    # Each edit applies to every version, so two versions of one photo count once.
    rows = list({min(photos.select_version_ids(db, [row.id])): row for row in rows}.values())
    for row in rows:
        orientation = frames.compose_orientations(row.display_orientation, turn)
        photos.update_photo(db, row.id, {"user_orientation": orientation})
    for photo_id in {row.file_photo for row in rows}:
        propagate_layout(db, photo_id)
    direction = {90: "to the right", 180: "by 180 degrees", 270: "to the left"}[degrees % 360]
    return f"Rotated {format_count(len(rows), 'photo')} {direction}.", None


def draw_face(db: Connection, photo_ref: int | PathLike, box: Sequence[float]) -> Change:
    photo = _resolve_still(db, photo_ref)
    frame, path = frames.get_frame(photo), _get_current_path(db, photo)
    edges = _parse_numbers(box, (4,), "box", "left, top, right and bottom")
    clipped = edges.clip(0, frame.size * 2)
    if min(clipped[2:] - clipped[:2]) < MIN_FACE_SIDE:
        raise SettingError(
            f"box must cover {MIN_FACE_SIDE} pixels or more each way of a photo of "
            f"{frame.size[0]} by {frame.size[1]}, got {edges.tolist()}.",
            "box",
        )
    pixel_box, face_ids = tuple(clipped.tolist()), []
    file_box = frame.convert_box_to_file(pixel_box)
    crop, quality, embedding = scan_box(
        frames.read_frame(path, frame.corners), pixel_box, db.networks
    )

    def insert_face(db: Connection) -> EditResult:
        for other in faces.select_by_photo(db, photo.file_photo):
            if compute_face_overlap(file_box, other.box) > MAX_FACE_OVERLAP:
                raise DataError(f"{path.name} already has face {other.id} at that box.", "box")
        face_ids.append(face_id := faces.insert_drawn_face(db, photo.id, file_box, quality))
        faces.replace_crop(db, face_id, crop)
        if embedding is not None:
            embeddings.replace_embedding(db, face_id, embedding)
        assign_faces(db, photo.file_photo)
        _copy_to_versions(db, resolve_photo(db, photo.file_photo), face_id, file_box)
        return f"Drew a face in {path.name}.", None

    change = apply_edit(db, insert_face)
    group_new_faces(db, None)
    group_id = faces.get_face(db, face_ids[0]).grp
    warning = "No face could be aligned in the box. It can be named, but not compared with others."
    return replace(
        change,
        face=face_ids[0],
        group=groups.get_group(db, group_id) if group_id else None,
        warnings=(warning,) * (embedding is None),
    )


def _copy_to_versions(db: Connection, photo: PhotoRow, face_id: int, box: Box) -> None:
    quality = faces.get_face(db, face_id).quality
    for other, mapping in map_versions(db, photo):
        taken = [face.box for face in faces.select_by_photo(db, other.id)]
        if (moved := mapping.convert_box(box)) and not match_boxes([moved], taken):
            faces.upsert_face(db, faces.copy_face(db, face_id), other.id, None, moved, quality)
            assign_faces(db, other.id)


def remove_faces(db: Connection, face_refs: Sequence[FaceRef]) -> EditResult:
    face_ids = list({row.id for row in resolve_faces(db, face_refs)})
    faces.mark_removed(db, faces.select_version_ids(db, face_ids))
    return f"Removed {format_count(len(face_ids))}.", None


def _resolve_still(db: Connection, photo_ref: int | PathLike) -> PhotoRow:
    if (photo := resolve_photo(db, photo_ref)).video:
        raise DataError(f"Photo {photo.id} is a video. This edit requires a still photo.")
    return photo


def _get_current_path(db: Connection, photo: PhotoRow) -> Path:
    """Return a file that still has the indexed content."""
    stamps = photos.select_stamps(db, photo.file_photo)
    for key, stamp in stamps.items():
        if get_file_stamp(path := db.database.decode_path(key)) == stamp:
            return path
    name = next(map(db.database.decode_path, stamps), f"The file of photo {photo.id}")
    raise PhotoError(f"{name} is missing or has changed. Add it again.")
