"""Finding the earlier versions of a scanned photo, and copying the user's decisions from them.

A version is the same picture in other bytes: tagged, resaved, resized, turned or cropped.
Versions and their faces share an `origin`, and each later edit applies to all of them.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from kinlens.album import fingerprints
from kinlens.album.database import Connection, is_missing
from kinlens.album.extraction import ScannedFace, ScanResult
from kinlens.album.mappings import VersionMapping, estimate_mapping
from kinlens.album.queries import embeddings, faces, photos
from kinlens.album.queries.rows import BlankRow, FaceRow, PhotoRow
from kinlens.album.similarity import match_retouched_faces
from kinlens.core.arrays import Integers, Vectors
from kinlens.io.regions import compute_face_overlap, convert_to_upright, match_greedily

# Fractions of a fingerprint's bits: beside other evidence of one picture, and without any.
MAX_SUPPORTED_DISTANCE, MAX_DISTANCE = 0.25, 0.17


@dataclass(frozen=True, slots=True, eq=False)
class Version:
    photo: PhotoRow
    orientation: int | None  # from it to the scan, or None if the framing differs
    faces: dict[int, FaceRow]  # by the index of the scanned face
    is_replaced: bool  # its file is overwritten or missing
    mapping: VersionMapping  # from it to the scan


@dataclass(eq=False)
class VersionFinder:
    """Holds what one `add` run reads once: the forgotten faces and those with a decision."""

    db: Connection
    _is_missing: dict[int, bool] = field(default_factory=dict)

    @cached_property
    def _blanks(self) -> tuple[list[BlankRow], list[bytes]]:
        rows = photos.select_fingerprinted_blanks(self.db)
        return rows, [row.fingerprint or b"" for row in rows]

    @cached_property
    def _decided(self) -> tuple[Integers, Vectors]:
        return embeddings.select_decided(self.db)

    def find_forgotten(self, face: ScannedFace, photo_ids: set[int]) -> BlankRow | None:
        """The blanks of `photo_ids`, which are likely versions, match at a larger distance."""
        rows, stored = self._blanks
        if not rows or not (fingerprint := fingerprints.compute_fingerprint(face.crop)):
            return None
        distances = fingerprints.compute_distances(fingerprint, stored)
        for index in np.flatnonzero(distances < MAX_SUPPORTED_DISTANCE):
            if distances[index] < MAX_DISTANCE or rows[index].photo in photo_ids:
                return rows[index]
        return None

    def find_versions(
        self, scan: ScanResult, photo: PhotoRow, previous: PhotoRow | None
    ) -> list[Version]:
        """`photo` is the scan's own row, and `previous` the one that its path had."""
        db, previous_id = self.db, previous.id if previous else None
        near = {p.id: r for p, r in fingerprints.find_near_duplicates(db, scan.signature).items()}
        blanks = (self.find_forgotten(face, {previous_id or 0}) for face in scan.faces)
        certain = {blank.photo for blank in blanks if blank}
        certain.update(photos.select_version_ids(db, [photo.id]))
        candidates = [previous_id, *near, *sorted(certain), *self._find_missing(scan)]
        versions: dict[int, Version] = {}
        for photo_id in candidates:  # it grows by the other versions of each match
            old = photos.find_photo(db, photo_id)
            if not old or old.scan or old.id in (photo.id, *versions) or old.video != photo.video:
                continue
            is_previous = old.id == previous_id
            orientation = near.get(old.id)
            if not orientation and (is_previous or old.id in certain):
                orientation = fingerprints.find_orientation(old.look, scan.signature)
            rows = faces.select_by_photo(db, old.id, with_removed=True)
            is_same_video = bool(old.video) and (is_previous or old.id in near)
            matches = _match_faces(db, scan.faces, rows, orientation, is_same_video)
            is_replaced = is_previous or self.has_missing_file(old.id)
            # Without a matching face, the evidence is the signature, which faces may contradict.
            is_near = old.id in near and not (scan.faces and any(row.quality for row in rows))
            is_near &= is_replaced or (old.contrast is not None and not old.video)
            if matches or old.id in certain or is_near or (is_previous and orientation):
                boxes = [(row.box, scan.faces[index].box) for index, row in matches.items()]
                mapping = estimate_mapping(old, photo, orientation, boxes)
                versions[old.id] = Version(old, orientation, matches, is_replaced, mapping)
                siblings = sorted(set(photos.select_version_ids(db, [old.id])) - certain)
                certain.update(siblings)
                candidates.extend(siblings)
        return list(versions.values())

    def _find_missing(self, scan: ScanResult) -> list[int]:
        """Return the photos with a missing file that have a decision on a face like the scan's."""
        if not scan.faces or not len(self._decided[0]):
            return []
        photo_ids, stored = self._decided
        pairs = match_retouched_faces(np.array([face.embedding for face in scan.faces]), stored)
        return list(filter(self.has_missing_file, sorted({int(photo_ids[j]) for _, j in pairs})))

    def has_missing_file(self, photo_id: int) -> bool:
        """The first answer holds for the whole run."""
        if photo_id not in self._is_missing:
            paths = list(map(self.db.database.decode_path, photos.select_paths(self.db, photo_id)))
            self._is_missing[photo_id] = not paths or any(map(is_missing, paths))
        return self._is_missing[photo_id]


def _match_faces(
    db: Connection,
    scanned: list[ScannedFace],
    rows: list[FaceRow],
    orientation: int | None,
    is_same_video: bool,
) -> dict[int, FaceRow]:
    """A match needs two of three: the embedding, the fingerprint and the position."""
    if not scanned or not rows:
        return {}
    new = np.array([face.embedding for face in scanned])
    new_prints = [fingerprints.compute_fingerprint(face.crop) or b"" for face in scanned]
    scores = {}
    for j, row in enumerate(rows):
        embedding = embeddings.find_embedding(db, row.id)
        cosines = {} if embedding is None else match_retouched_faces(new, embedding[None])
        old_print = fingerprints.compute_fingerprint(faces.get_crop(db, row.id))
        distances = fingerprints.compute_distances(old_print, new_prints) if old_print else None
        box = convert_to_upright(row.box, orientation) if orientation else None
        for i, face in enumerate(scanned):
            overlap = (
                compute_face_overlap(face.box, box) if box and face.second == row.second else 0
            )
            distance = 1.0 if distances is None else float(distances[i])
            cosine = float(cosines.get((i, 0), 0))
            votes = bool(cosine) + bool(overlap) + (distance < MAX_SUPPORTED_DISTANCE)
            if votes >= 2 or (cosine and is_same_video) or (overlap and embedding is None):
                scores[i, j] = cosine + overlap + 1 - distance
    return {i: rows[j] for i, j in match_greedily(scores).items()}


def inherit_decisions(
    finder: VersionFinder,
    scan: ScanResult,
    photo: PhotoRow,
    versions: list[Version],
    face_ids: dict[int, int],
) -> dict[int, int]:
    """Copy dates, blanks and faces to `photo`, and return the face id of each scanned index.

    `face_ids` holds those that `photo` already has. They are kept.
    """
    db, inherited = finder.db, dict(face_ids)
    for version in sorted(versions, key=lambda version: version.photo.dated_by != "user")[:1]:
        photos.link_version(db, version.photo.id, photo.id)
    decided = set[int]().union(*(faces.select_decided_ids(db, v.photo.id) for v in versions))
    for is_decided, version in product((True, False), versions):
        for index, row in version.faces.items():
            if index not in inherited and (row.id in decided) == is_decided:
                inherited[index] = _copy_face(db, row, version)
    for version in versions:
        _copy_positions(db, scan, photo, version, decided)
    photo_ids = {version.photo.id for version in versions}
    for index, face in enumerate(scan.faces):
        if index not in inherited and (blank := finder.find_forgotten(face, photo_ids)):
            photos.insert_blank(
                db, BlankRow.from_box(photo.id, face.second, face.box, blank.fingerprint)
            )
    return inherited


def _copy_face(db: Connection, row: FaceRow, version: Version) -> int:
    """Return the id for the new version: the original id, if that version is replaced."""
    copy_id = faces.copy_face(db, row.id)
    return row.id if version.is_replaced else copy_id


def _copy_positions(
    db: Connection, scan: ScanResult, photo: PhotoRow, version: Version, decided: set[int]
) -> None:
    """Copy the blanks and the undetected named regions, and record the boxes that have moved."""
    old_id, orientation = version.photo.id, version.orientation
    blanks = photos.select_blanks(db, old_id)
    new_boxes = {row.id: scan.faces[index].box for index, row in version.faces.items()}
    rows = [
        row for row in faces.select_by_photo(db, old_id, with_removed=True) if row.id in decided
    ]
    if orientation:
        for blank in blanks:
            box = convert_to_upright(blank.box, orientation)
            photos.insert_blank(
                db, BlankRow.from_box(photo.id, blank.second, box, blank.fingerprint)
            )
    for row in (
        row for row in rows if row.id not in new_boxes and (orientation or row.state == "drawn")
    ):
        moved = version.mapping.convert_box(row.box)
        others = faces.select_by_photo(db, photo.id, with_removed=True)
        taken = [face.box for face in scan.faces] + [face.box for face in others]
        if moved and not any(compute_face_overlap(moved, box) for box in taken):
            face_id = _copy_face(db, row, version)
            faces.upsert_face(db, face_id, photo.id, row.second, moved, row.quality)
    stale = photos.select_stale_boxes(db, old_id)
    if orientation != 1:
        stale += [blank.box for blank in blanks]
        stale += [
            row.box
            for row in rows
            if not (row.id in new_boxes and compute_face_overlap(row.box, new_boxes[row.id]))
        ]
    photos.insert_stale_boxes(db, photo.id, stale)
