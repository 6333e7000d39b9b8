"""Resolving a reference to a face, in the album or outside it."""

import os
from dataclasses import dataclass
from operator import mul

from kinlens.album.browsing import find_photo, resolve_photo
from kinlens.album.database import Connection
from kinlens.album.fingerprints import compute_color_signature, find_near_duplicates
from kinlens.album.queries import embeddings, faces, photos
from kinlens.album.queries.rows import BlankRow, FaceRow
from kinlens.album.similarity import match_retouched_faces
from kinlens.core.arrays import Floats
from kinlens.detection.results import Face
from kinlens.detection.selection import select_face
from kinlens.errors import DataError, NoFaceError
from kinlens.features.embedding import Embedding
from kinlens.io.files import PathLike
from kinlens.io.images import Source, read_reduced
from kinlens.io.page_paths import split_page_path
from kinlens.io.sources import PersonSource, resolve_faces
from kinlens.kinship.subjects import load_subjects

type FaceRef = int | PathLike  # a face's id, or a photo of the album such as "reunion.jpg#2"

SIGNATURE_DECODE_SIDE = 1024


@dataclass(frozen=True, slots=True, eq=False)
class Probe:
    embedding: Floats
    quality: float
    face: FaceRow | None  # None outside the album
    photo_ids: frozenset[int] = (
        frozenset()
    )  # the album's versions and near-duplicates of its photos


def find_face(db: Connection, source: int | PersonSource) -> FaceRow | None:
    """Return None if `source` is neither an id nor a photo of the album."""
    if isinstance(source, int):
        return faces.get_face(db, source)
    if not isinstance(source, str | os.PathLike) or os.path.isdir(source):  # noqa: PTH112
        return None
    (reference,) = resolve_faces(source)
    if not (photo := find_photo(db, path := str(reference.photo))):
        return None
    # A forgotten face keeps its number, so that the numbers of the others do not change.
    rows: list[FaceRow | BlankRow] = [*faces.select_by_photo(db, photo.id)]
    rows += photos.select_blanks(db, photo.id)
    rows.sort(key=lambda row: (row.second is not None, row.second, row.x0 + row.x1))
    sides = (photo.width, photo.height) * 2
    choices = [
        Face(number=number, box=tuple(map(mul, row.box, sides, strict=True)), points=(), score=1)
        for number, row in enumerate(rows, 1)
    ]
    if reference.number is None:
        choices = [
            c for c, row in zip(choices, rows, strict=True) if isinstance(row, FaceRow)
        ] or choices
    number = select_face(choices, reference.number, path).number
    if isinstance(row := rows[number - 1], BlankRow):
        raise NoFaceError(f"Face {number} of {path} was forgotten.")
    return row


def resolve_face(db: Connection, source: FaceRef) -> FaceRow:
    if not (face := find_face(db, source)):
        raise DataError(f"{source} is not a photo of the album. `kinlens album add` adds it.")
    return face


def load_probe(db: Connection, source: int | PersonSource) -> Probe:
    if not (face := find_face(db, source)):
        assert not isinstance(source, int)
        references = resolve_faces(source)  # once, since it consumes a generator
        subject = load_subjects([references], Embedding(), db.networks)[0].unwrap()
        photo_ids = {i for reference in references for i in _find_copies(db, reference.photo)}
        face = _match_face(db, subject.embedding, photo_ids) if len(references) == 1 else None
        if not face:
            return Probe(subject.embedding, subject.quality, None, frozenset(photo_ids))
    if (embedding := embeddings.find_embedding(db, face.id)) is not None:
        return Probe(embedding, face.quality, face, find_related_photo_ids(db, face.photo))
    if face.quality:
        cure = "`kinlens album add` restores it from its photo."
        raise DataError(f"Face {face.id} has no embedding: its crop cannot be decoded. {cure}")
    raise NoFaceError(f"Face {face.id} is a named region in which no face was found.")


def find_related_photo_ids(db: Connection, photo_id: int) -> frozenset[int]:
    """Return the photo, its near-duplicates and their versions."""
    duplicates = find_near_duplicates(db, resolve_photo(db, photo_id).look)
    photo_ids = {photo_id, *(photo.id for photo in duplicates if not photo.video)}
    return frozenset(photos.select_version_ids(db, [*photo_ids]))


def _find_copies(db: Connection, source: Source) -> list[int]:
    """Return the album's photos that show the same picture as `source`."""
    if isinstance(source, str | os.PathLike) and not split_page_path(source)[0].is_file():
        return []  # a pipe cannot be read twice
    signature = compute_color_signature(read_reduced(source, SIGNATURE_DECODE_SIDE)[0])
    return photos.select_version_ids(db, [row.id for row in find_near_duplicates(db, signature)])


def _match_face(db: Connection, embedding: Floats, photo_ids: set[int]) -> FaceRow | None:
    cosines: dict[FaceRow, float] = {}
    for row in (row for photo in sorted(photo_ids) for row in faces.select_by_photo(db, photo)):
        if (stored := embeddings.find_embedding(db, row.id)) is not None:
            for cosine in match_retouched_faces(embedding[None], stored[None]).values():
                cosines[row] = cosine
    return max(cosines, key=cosines.__getitem__, default=None)
