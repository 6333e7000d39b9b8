"""Storing one scanned file, so that no decision of the user's is lost or changed."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from kinlens.album.browsing import resolve_photo
from kinlens.album.database import Connection
from kinlens.album.extraction import JPEG_QUALITY, ScannedFace, ScannedPicture, ScanResult
from kinlens.album.fingerprints import summarize_signature
from kinlens.album.frames import (
    ORIENTATIONS,
    compose_orientations,
    compute_depth,
    decode_corners,
    encode_points,
)
from kinlens.album.identities import ensure_imported_group
from kinlens.album.layout_versions import inherit_layout
from kinlens.album.layouts import assign_faces, count_quarter_turns, match_prints
from kinlens.album.metadata import PhotoMetadata
from kinlens.album.queries import embeddings, faces, groups, photos, prints
from kinlens.album.queries.rows import BlankRow, FaceRow, PhotoRow
from kinlens.album.tracks import BoxEmbedder, Matches, VideoPosition, match_positions, match_tracks
from kinlens.album.versions import VersionFinder, inherit_decisions
from kinlens.detection.geometry import SIDE, crop_thumbnail
from kinlens.io.images import encode_image, read_photo
from kinlens.io.regions import compute_face_overlap, match_boxes, match_greedily
from kinlens.io.video import is_video


def prepare_box_embedder(db: Connection, path: Path, scan: ScanResult) -> BoxEmbedder:
    """Embed the blanks that the detector missed now: `store_scan` runs under the write lock."""
    embedder = BoxEmbedder(path, db.networks.embedder)
    if is_video(path) and scan.faces:
        key = db.database.encode_path(path)
        for photo in {photos.find_by_digest(db, scan.digest), photos.find_by_path(db, key)}:
            positions = _get_video_positions(photos.select_blanks(db, photo.id) if photo else [])
            located = match_positions(scan.faces, positions)
            embedder.embed_boxes([p for index, p in enumerate(positions) if index not in located])
    return embedder


def store_scan(finder: VersionFinder, path: Path, scan: ScanResult, embedder: BoxEmbedder) -> int:
    """Return the photo's id. Faces that the album knows keep their ids, and so their names."""
    db = finder.db
    if (photo := photos.find_by_digest(db, scan.digest)) and photo.finder == db.networks.search_key:
        return photo.id
    found_prints = encode_points([picture.corners for picture in scan.prints])
    columns = _summarize_picture(scan) | {"face_orientation": scan.orientation}
    columns |= {"finder": db.networks.search_key, "found_prints": found_prints}
    if photo:
        photos.update_photo(db, photo_id := photo.id, columns)
        rows = faces.select_by_photo(db, photo_id, with_removed=True)
        if is_video(path) and rows:
            _update_video_faces(db, photo_id, scan.faces, embedder)
            return photo_id
        face_ids = _match_face_ids(scan.faces, rows)
        unmatched = faces.select_undecided_ids(db, photo_id) - set(face_ids.values())
        faces.delete_faces(db, list(unmatched))
    else:
        columns |= {name: getattr(scan, name) for name in ("digest", "width", "height", "people")}
        columns |= {"bytes": scan.byte_count, "coloured": scan.has_color, "video": is_video(path)}
        photo_id, face_ids = photos.insert_photo(db, columns), {}
    previous = photos.find_by_path(db, db.database.encode_path(path))
    versions = []
    if not previous or previous.id != photo_id:  # not only a new detector
        versions = finder.find_versions(scan, row := resolve_photo(db, photo_id), previous)
        face_ids = inherit_decisions(finder, scan, row, versions, face_ids)
    blanks = photos.select_blanks(db, photo_id)
    if is_video(path):
        matches = _match_video_faces(db, scan.faces, blanks, [], embedder)
        forgotten = {index for index, (is_forgotten, _) in enumerate(matches) if is_forgotten}
    else:
        forgotten = set(_match_by_position(scan.faces, blanks))
    for index, face in enumerate(scan.faces):
        if index in face_ids or index not in forgotten:
            _store_face(db, photo_id, face, face_ids.get(index))
    inherit_layout(db, photo_id, versions)
    _store_summaries(db, photo_id, scan.prints)
    return photo_id


def store_prints(db: Connection, scan_id: int, pictures: list[ScannedPicture]) -> None:
    """Store the result of `scan_layout`. Faces are only added, so none loses a decision."""
    _store_summaries(db, scan_id, pictures)
    for picture in pictures:
        known = [*faces.select_by_photo(db, scan_id, with_removed=True)]
        matches = _match_by_position(picture.faces, [*known, *photos.select_blanks(db, scan_id)])
        for index, face in enumerate(picture.faces):
            if index not in matches:
                _store_face(db, scan_id, face, None)
            elif matches[index] < len(known) and face.quality > known[matches[index]].quality:
                row = known[matches[index]]  # it was found sideways, or only as a region
                _store_face(db, row.photo, replace(face, box=row.box), row.id)
    assign_faces(db, scan_id)


def _summarize_picture(picture: ScannedPicture) -> dict[str, object]:
    brightness, contrast = summarize_signature(picture.signature)
    return {"look": picture.signature, "brightness": brightness, "contrast": contrast}


def _store_summaries(db: Connection, scan_id: int, pictures: list[ScannedPicture]) -> None:
    layout = [picture.corners for picture in pictures]
    for index, row in match_prints(layout, prints.select_prints(db, scan_id)).items():
        picture = pictures[index]
        columns = _summarize_picture(picture)
        columns |= {"people": picture.people, "coloured": picture.has_color}
        if picture.orientation:
            turn = ORIENTATIONS[90 * count_quarter_turns(picture.corners, decode_corners(row))]
            columns["face_orientation"] = compose_orientations(turn, picture.orientation)
        photos.update_photo(db, row.id, columns)


def _get_video_positions(rows: Sequence[FaceRow | BlankRow]) -> list[VideoPosition]:
    return [(row.second, row.box) for row in rows if row.second is not None]


def _match_video_faces(
    db: Connection,
    tracks: list[ScannedFace],
    blanks: list[BlankRow],
    rows: list[FaceRow],
    embedder: BoxEmbedder,
) -> list[tuple[bool, list[FaceRow]]]:
    """For each track, return whether it matches a blank, and the `rows` that it matches."""
    rows = [row for row in rows if row.second is not None]  # not a sidecar's region
    positions = _get_video_positions([*rows, *blanks])
    stored = [embeddings.find_embedding(db, row.id) for row in rows]
    stored += [None] * (len(positions) - len(rows))
    return [
        (any(i >= len(rows) for i in indexes), [rows[i] for i in indexes if i < len(rows)])
        for indexes in match_tracks(tracks, positions, stored, embedder)
    ]


def _update_video_faces(
    db: Connection, photo_id: int, tracks: list[ScannedFace], embedder: BoxEmbedder
) -> None:
    """A face with a decision keeps its frame, since a new track may join two people."""
    stored = faces.select_by_photo(db, photo_id, with_removed=True)
    undecided = faces.select_undecided_ids(db, photo_id)
    unembedded = {row.id for row in stored if embeddings.find_embedding(db, row.id) is None}
    matches = _match_video_faces(db, tracks, photos.select_blanks(db, photo_id), stored, embedder)
    retained: set[int] = set()
    for track, (is_forgotten, rows) in zip(tracks, matches, strict=True):
        if is_forgotten:
            retained.update(row.id for row in rows)
        elif decided := [row for row in rows if row.id not in undecided]:
            if same_frame := _match_face_ids([track], decided):
                _store_face(db, photo_id, track, same_frame[0])
            elif decided[0].id in unembedded:
                _store_face(db, photo_id, track, decided[0].id)
        else:
            unused = (row.id for row in rows if row.id not in retained)
            retained.add(_store_face(db, photo_id, track, next(unused, None)))
    faces.delete_faces(db, list(undecided - retained))


def _match_by_position(scanned: list[ScannedFace], rows: Sequence[FaceRow | BlankRow]) -> Matches:
    pairs = product(enumerate(scanned), enumerate(rows))
    boxes = {(i, j): (a.box, b.box) for (i, a), (j, b) in pairs if a.second == b.second}
    return match_greedily({pair: compute_face_overlap(*boxes[pair]) for pair in boxes})


def _match_face_ids(scanned: list[ScannedFace], rows: list[FaceRow]) -> Matches:
    """Map each index of `scanned` to the id of the stored face at its position."""
    return {i: rows[j].id for i, j in _match_by_position(scanned, rows).items()}


def _store_face(db: Connection, photo_id: int, face: ScannedFace, face_id: int | None) -> int:
    face_id = faces.upsert_face(db, face_id, photo_id, face.second, face.box, face.quality)
    faces.replace_crop(db, face_id, face.crop)
    embeddings.replace_embedding(db, face_id, face.embedding)
    return face_id


def store_metadata(db: Connection, photo: PhotoRow, path: Path, metadata: PhotoMetadata) -> None:
    """Imported names and dates never replace the user's own."""
    orientations = metadata.orientation, metadata.sidecar_orientation
    has_people = bool(metadata.regions or metadata.names)
    photos.set_metadata(db, photo.id, *orientations, has_people=has_people)
    print_rows = prints.select_prints(db, photo.id, with_hidden=True)
    # A camera's date on a monochrome photo is that of the reproduction of an old print.
    if metadata.dated_by and (photo.coloured or metadata.dated_by != "camera"):
        photos.set_date(db, photo.id, metadata.date, metadata.dated_by)
    for row in print_rows if metadata.dated_by == "note" else ():  # a camera dates no print
        photos.set_date(db, row.id, metadata.date, metadata.dated_by)
    _store_print_dates(db, photo, path, metadata)
    if has_people:
        _store_names(db, photo, path, metadata)
        assign_faces(db, photo.id)
        for photo_id in {face.photo for face in faces.select_by_photo(db, photo.id) if face.basis}:
            photos.mark_people(db, photo_id)


def _store_print_dates(
    db: Connection, photo: PhotoRow, path: Path, metadata: PhotoMetadata
) -> None:
    """A date that fits no print adds a warning to `metadata`, and each `add` tries it again."""
    unmatched = list(metadata.print_dates)
    for row in prints.select_prints(db, photo.id) if unmatched else ():
        inside = [item for item in unmatched if compute_depth(decode_corners(row), item[0]) > 0]
        if len(inside) == 1:
            photos.set_date(db, row.id, inside[0][1], "note")
            unmatched.remove(inside[0])
    if unmatched:
        listed = ", ".join(date.text or "unknown" for _, date in unmatched)
        metadata.is_incomplete = True
        metadata.warnings.append(
            f"{path} has dates ({listed}) for prints into which it is not split. "
            "Correct its prints, and add it again."
        )


def _store_names(db: Connection, photo: PhotoRow, path: Path, metadata: PhotoMetadata) -> None:
    stored, pixels = faces.select_by_photo(db, photo.id, with_removed=True), None
    rows = [row for row in stored if row.state != "removed"]
    removed_boxes = [row.box for row in stored if row.state == "removed"]
    boxes = [row.box for row in rows] + [blank.box for blank in photos.select_blanks(db, photo.id)]
    regions = metadata.locate_regions(boxes)
    matches = match_boxes([region.box for region in regions], boxes)
    stale_boxes = photos.select_stale_boxes(db, photo.id)
    for index, region in enumerate(regions):
        is_stale = any(compute_face_overlap(region.box, box) for box in stale_boxes)
        if is_stale or groups.is_forgotten(db, region.person_id):
            continue
        if index in matches:
            if matches[index] >= len(rows) or rows[matches[index]].basis == "user":
                continue
            if faces.is_exported_name(db, face_id := rows[matches[index]].id, region.name):
                continue
        elif metadata.has_aspect_mismatch or match_boxes([region.box], removed_boxes):
            continue
        else:  # the name is kept, although no face was detected there
            pixels = read_photo(path) if pixels is None else pixels
            box = (region.box * np.tile(pixels.shape[1::-1], 2)).tolist()
            crop = crop_thumbnail(pixels, box, SIDE)
            face_id = faces.upsert_face(db, None, photo.id, None, region.box, 0.0)
            faces.replace_crop(db, face_id, encode_image(crop, quality=JPEG_QUALITY))
        if group_id := ensure_imported_group(db, region, face_id):
            faces.assign_imported_group(db, faces.select_version_ids(db, [face_id]), group_id)
