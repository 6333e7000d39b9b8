"""Finding photos by person, by similarity to a photo and by family resemblance."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from kinlens.album.browsing import build_photo, find_photo, resolve_photo
from kinlens.album.database import Connection, decode_embeddings
from kinlens.album.fingerprints import compute_color_signature
from kinlens.album.identities import resolve_group
from kinlens.album.probes import load_probe
from kinlens.album.queries import embeddings, groups, photos
from kinlens.album.queries.rows import MemberRow
from kinlens.album.results import Hit, Hits, PersonRef
from kinlens.album.similarity import compute_similarity
from kinlens.core.arrays import Floats, Vectors, l2_normalize
from kinlens.detection.extraction import extract_faces
from kinlens.errors import NoFaceError, SettingError, SeveralFacesError
from kinlens.io.images import read_photo
from kinlens.io.sources import PersonSource, resolve_faces
from kinlens.kinship.identity import load_identity_model
from kinlens.kinship.model import load_bundled_model

type Scores = dict[int, tuple[float, int | None]]  # by photo id: its best score, and that face's id
type Scorer = Callable[[Vectors, Floats, Sequence[MemberRow]], Floats]

BATCH_SIZE = 10_000


def search_photos(
    db: Connection,
    person: PersonRef | Sequence[PersonRef] | None,
    has_people: bool | None,
    like: int | PersonSource | None,
    resembling: int | PersonSource | None,
    page: slice,
) -> Hits:
    if like is not None and resembling is not None:
        raise SettingError("like and resembling are mutually exclusive, got both.")
    people = photos.select_people_probabilities(db)
    photo_ids = [photo for photo in people if has_people in (None, people[photo] > 0.5)]
    members: dict[int, MemberRow] = {}
    for someone in [] if person is None else [person] if isinstance(person, int | str) else person:
        rows = groups.select_members(db, resolve_group(db, someone).id)
        best = {row.photo: row for row in sorted(rows, key=lambda row: bool(row.basis))}
        photo_ids = [photo for photo in photo_ids if photo in best]
        # A photo is confirmed only if each person in it is.
        members = best | {p: row for p, row in members.items() if p in best and best[p].basis}
    if (source := resembling if like is None else like) is None:
        scores: Scores = {}
        photo_ids.sort(key=lambda p: (p in members and not members[p].basis, -people[p], p))
    else:
        scores = (_score_resemblance if like is None else _score_similarity)(db, source)
        photo_ids = sorted(scores.keys() & photo_ids, key=lambda photo: (-scores[photo][0], photo))

    def build_hit(photo_id: int) -> Hit:
        photo, member = build_photo(db, resolve_photo(db, photo_id)), members.get(photo_id)
        score, face_id = scores.get(photo_id, (None, member.id if member else None))
        return Hit(
            photo=photo_id,
            path=str(photo.path),
            date=photo.date,
            people=photo.people,
            names=tuple({face.name: None for face in photo.faces if face.name and face.confirmed}),
            face=face_id,
            confirmed=bool(member.basis) if member else None,
            score=None if score is None else round(score, 3),
        )

    return Hits(hits=tuple(map(build_hit, photo_ids[page])), total=len(photo_ids))


def _find_best_faces(db: Connection, scorer: Scorer) -> Scores:
    best: Scores = {}
    for rows in embeddings.iterate_embedded_faces(db, BATCH_SIZE):
        quality = np.array([row.quality for row in rows])
        scores = scorer(decode_embeddings([row.vector for row in rows]), quality, rows)
        for row, score in zip(rows, scores.tolist(), strict=True):
            if score > best.get(row.photo, (-np.inf,))[0]:
                best[row.photo] = score, row.id
    return best


def _score_similarity(db: Connection, source: int | PersonSource) -> Scores:
    """Match the people of `source`, or else its colors."""
    if not isinstance(source, int | str | os.PathLike):
        source = resolve_faces(source)  # once, since it consumes a generator
    if len(probes := np.array(_load_query_embeddings(db, source))):
        return _find_best_faces(db, lambda x, q, _: compute_similarity(x, probes, q).max(0))
    assert not isinstance(source, int)
    signature = compute_color_signature(read_photo(resolve_faces(source)[0].photo))
    rows = photos.select_photos(db)
    pixels = np.frombuffer(b"".join([signature, *(row.look for row in rows)]), np.uint8)
    vectors: Vectors = pixels.reshape(-1, len(signature)).astype(np.float32)
    vectors = l2_normalize(vectors - vectors.mean(1, keepdims=True))
    scores = (vectors[1:] @ vectors[0]).tolist()
    return {row.id: (score, None) for row, score in zip(rows, scores, strict=True)}


def _load_query_embeddings(db: Connection, source: int | PersonSource) -> list[Floats]:
    """Return the embedding of the selected face or, where the choice is ambiguous, of each."""
    if isinstance(source, int) or (references := resolve_faces(source))[0].selection is not None:
        return [load_probe(db, source).embedding]
    if len(references) > 1 or (isinstance(source, str | os.PathLike) and find_photo(db, source)):
        try:
            with suppress(SeveralFacesError):
                return [load_probe(db, source).embedding]
        except NoFaceError:
            return []
    extraction = extract_faces(references[0].photo, db.networks)
    with suppress(NoFaceError, SeveralFacesError):
        return [extraction.align_face(extraction.select_face()).embedding]
    return [extraction.align_face(face).embedding for face in extraction.faces]


def _score_resemblance(db: Connection, source: int | PersonSource) -> Scores:
    """Score other people as relatives. The probe's own person and photo are excluded."""
    probe, model = load_probe(db, source), load_bundled_model()
    group_id = probe.face.grp if probe.face else None

    def score_batch(vectors: Vectors, quality: Floats, rows: Sequence[MemberRow]) -> Floats:
        pairs = np.stack([np.broadcast_to(probe.embedding, vectors.shape), vectors], 1)
        qualities = np.column_stack([np.full(len(quality), probe.quality), quality])
        similarity = compute_similarity(vectors, probe.embedding[None], quality)[0]
        is_same = load_identity_model().is_same_person(pairs, qualities)
        if group_id:  # a face that is confirmed in another group is another person
            is_same &= np.array([not row.basis for row in rows])
            is_same |= np.array([row.grp == group_id for row in rows])
        # Similarity orders the faces whose ratios tie at the bound.
        scores: Floats = model.predict_log10_lr(pairs, qualities) + 1e-4 * similarity
        scores[is_same | np.array([row.photo in probe.photo_ids for row in rows])] = -np.inf
        return scores

    return _find_best_faces(db, score_batch)
