"""The `vectors` table, and the setting that records which network the album derives from."""

from collections.abc import Iterator
from itertools import batched

import numpy as np

from kinlens.album.database import Connection, decode_embeddings, encode_embedding
from kinlens.album.queries.faces import IDS, PRESENT, UNDECIDED
from kinlens.album.queries.photos import DECIDED
from kinlens.album.queries.rows import MemberRow
from kinlens.core.arrays import Floats, Integers, Vectors

CURRENT_VECTORS = "vectors ON face = faces.id AND network = ?"
MEMBERS = "SELECT id, photo, second, quality, grp, basis, ifnull(vector, x'') AS vector FROM faces"


def find_embedding(db: Connection, face_id: int) -> Floats | None:
    query = "SELECT vector FROM vectors WHERE face = ? AND network = ?"
    blob = db.fetch_value(query, face_id, db.embedder_digest)
    return decode_embeddings([blob])[0] if blob else None


def replace_embedding(db: Connection, face_id: int, embedding: Floats) -> None:
    query = "REPLACE INTO vectors (face, network, vector) VALUES (?, ?, ?)"
    db.execute(query, face_id, db.embedder_digest, encode_embedding(embedding))


def select_all_faces(db: Connection) -> list[MemberRow]:
    query = f"{MEMBERS} LEFT JOIN {CURRENT_VECTORS} WHERE {PRESENT} ORDER BY id"
    return db.fetch_rows(MemberRow, query, db.embedder_digest)


def iterate_embedded_faces(db: Connection, batch_size: int) -> Iterator[tuple[MemberRow, ...]]:
    cursor = db.execute(f"{MEMBERS} JOIN {CURRENT_VECTORS} WHERE {PRESENT}", db.embedder_digest)
    return batched(map(MemberRow._make, cursor), batch_size, strict=False)


def select_confirmed(
    db: Connection, group_id: int | None, excluded_photo_ids: list[int], limit: int
) -> tuple[Vectors, Floats]:
    """Return the embeddings and quality of a group's clearest confirmed faces, one per origin."""
    query = f"""SELECT vector, quality FROM faces JOIN {CURRENT_VECTORS}
        WHERE grp = ? AND (basis IS NULL) = 0 AND photo NOT IN {IDS}
        GROUP BY coalesce(origin, id) ORDER BY max(quality) DESC LIMIT ?"""
    rows = list(db.execute(query, db.embedder_digest, group_id, excluded_photo_ids, limit))
    return decode_embeddings([row[0] for row in rows]), np.array([row[1] for row in rows])


def select_decided(db: Connection) -> tuple[Integers, Vectors]:
    """Return the file's photo id and the embedding of each face with any decision about it."""
    query = f"""SELECT (SELECT file_photo FROM photos WHERE photos.id = photo), vector
        FROM faces JOIN {CURRENT_VECTORS} WHERE NOT ({UNDECIDED})
        OR photo IN (SELECT id FROM photos WHERE {DECIDED}
        OR scan IN (SELECT id FROM photos WHERE user_prints NOT NULL))"""
    rows = list(db.execute(query, db.embedder_digest))
    return np.array([row[0] for row in rows], int), decode_embeddings([row[1] for row in rows])


def select_outdated_ids(db: Connection, face_ids: list[int] | None = None) -> list[int]:
    """Return the faces, of all or of `face_ids`, that lack an embedding of the current network."""
    # Quality 0 without a vector is a named region in which no face was detected.
    query = f"""SELECT id FROM faces LEFT JOIN vectors ON face = id
        WHERE coalesce(network != ?, quality > 0)
        AND {"? IS NULL" if face_ids is None else f"id IN {IDS}"} ORDER BY id"""
    return db.fetch_column(query, db.embedder_digest, face_ids)


def is_migrated(db: Connection) -> bool:
    """Whether embeddings, templates and suggestions all derive from the current network."""
    digest = db.fetch_value("SELECT value FROM settings WHERE key = 'network'")
    if digest is None:
        return not db.fetch_value("SELECT id FROM faces LIMIT 1")
    return bool(digest == db.embedder_digest)


def record_network(db: Connection) -> None:
    """Write nothing, and so take no lock, if the current network is already recorded."""
    query = "SELECT 1 FROM settings WHERE key = 'network' AND value = ?"
    if not db.fetch_value(query, db.embedder_digest):
        db.execute("REPLACE INTO settings (key, value) VALUES ('network', ?)", db.embedder_digest)


def clear_outdated_network(db: Connection) -> None:
    query = "UPDATE settings SET value = '' WHERE key = 'network' AND value != ?"
    db.execute(query, db.embedder_digest)
