"""Keeping a scan's prints, and the print of each face, in line with the scan's layout."""

from itertools import product

import numpy as np

from kinlens.album import frames
from kinlens.album.browsing import resolve_photo
from kinlens.album.database import Connection
from kinlens.album.queries import faces, photos, prints
from kinlens.album.queries.rows import PhotoRow
from kinlens.core.arrays import Points
from kinlens.io.regions import match_greedily

MIN_SAME_PRINT_OVERLAP = 0.5
MIN_PART_OVERLAP = 0.1  # of a new print with the one that it replaces


def apply_layout(db: Connection, scan_id: int) -> None:
    """A print keeps its row, and so its id and its date, while it stays at about one position."""
    scan = resolve_photo(db, scan_id)
    layout = frames.decode_layout(scan.user_prints or scan.found_prints)
    if not (rows := prints.select_prints(db, scan_id, with_hidden=True)) and not layout:
        return
    matches = match_prints(layout, rows)
    # Undoing a split also takes back the date that its prints began with.
    if scan.dated_by != "camera" and all(r.is_hidden and not r.dated_by for r in matches.values()):
        for row in matches.values():
            photos.copy_date(db, scan.id, row.id)
    for row in rows:
        photos.update_photo(db, row.id, {"is_hidden": row not in matches.values()})
    for index, corners in enumerate(layout):
        if match := matches.get(index):
            rolled = np.roll(
                corners, -count_quarter_turns(corners, frames.decode_corners(match)), 0
            )
            photos.update_photo(db, match.id, {"corners": frames.encode_points(rolled)})
        else:
            _insert_print(db, scan, corners, [row for row in rows if not row.is_hidden])
    assign_faces(db, scan_id)


def match_prints(layout: list[Points], rows: list[PhotoRow]) -> dict[int, PhotoRow]:
    """Map each index of `layout` to the print at that position."""
    scores = {}
    for (i, corners), (j, row) in product(enumerate(layout), enumerate(rows)):
        overlap = frames.compute_overlap(corners, frames.decode_corners(row))
        if overlap > MIN_SAME_PRINT_OVERLAP:
            scores[i, j] = overlap
    return {i: rows[j] for i, j in match_greedily(scores).items()}


def count_quarter_turns(corners: Points, stored: Points) -> int:
    """Return the index of the one of `corners` that corresponds to the first of `stored`."""
    return int(np.argmin([np.square(np.roll(corners, -i, 0) - stored).sum() for i in range(4)]))


def assign_faces(db: Connection, scan_id: int) -> None:
    """Each face belongs to the print around its center, or else to the scan."""
    outlines = {row.id: frames.decode_corners(row) for row in prints.select_prints(db, scan_id)}
    for face in faces.select_by_photo(db, scan_id, with_removed=True):
        depths = {key: frames.compute_depth(corners, face.box) for key, corners in outlines.items()}
        depths[scan_id] = 0
        if (photo_id := max(depths, key=depths.__getitem__)) != face.photo:
            prints.move_face(db, face.id, photo_id)


def _insert_print(db: Connection, scan: PhotoRow, corners: Points, shown: list[PhotoRow]) -> None:
    """It starts with the date and the rotation that its part of the scan had."""
    overlaps = {row: frames.compute_overlap(corners, frames.decode_corners(row)) for row in shown}
    overlaps[scan] = MIN_PART_OVERLAP
    source = max(overlaps, key=overlaps.__getitem__)
    print_id = prints.insert_print(db, scan.id, frames.encode_points(corners))
    if source.dated_by != "camera":  # that dates the reproduction
        photos.copy_date(db, source.id, print_id)
    if source.user_orientation:
        orientation = frames.ORIENTATIONS[frames.ROTATIONS[source.user_orientation]]
        photos.update_photo(db, print_id, {"face_orientation": orientation})
