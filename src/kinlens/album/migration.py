"""Re-embedding an album from its stored crops, after a change of network.

Each batch is a transaction, and a vector's `network` marks its face as done. A last transaction
regroups the suggestions and records the network. No lock is held while the embedder runs.
"""

import logging
from functools import partial

import numpy as np

from kinlens.album.database import Connection
from kinlens.album.grouping import apply_plan, plan_regrouping
from kinlens.album.queries import embeddings, faces, groups, photos
from kinlens.core.arrays import Floats
from kinlens.core.parallel import Progress, map_parallel
from kinlens.detection.alignment import AlignedFace
from kinlens.detection.geometry import SIDE, TEMPLATE
from kinlens.errors import KinlensError, LimitError, ModelError, PhotoError
from kinlens.inference.embedder import Embedder
from kinlens.io.images import read_photo

logger = logging.getLogger(__name__)

BATCH_SIZE = 100
MAX_LOGGED_IDS = 10


def migrate_album(db: Connection, progress: Progress | None) -> None:
    """Start or resume the migration. An up-to-date album costs one query."""
    if embeddings.is_migrated(db):
        return
    pending, undecodable = embeddings.select_outdated_ids(db), []
    message = "Upgrading %s to the current face network (faces to embed: %s). Every name is kept."
    logger.info(message, db.database.name, f"{len(pending):,}")
    for start in range(0, len(pending), BATCH_SIZE):
        if progress:
            progress("upgrading", start, len(pending))
        undecodable += _migrate_batch(db, pending[start : start + BATCH_SIZE])
    if progress and pending:
        progress("upgrading", len(pending), len(pending))
    _finish_migration(db, undecodable, progress)
    if failed := embeddings.select_outdated_ids(db, undecodable):
        logger.warning(
            "Faces of %s whose crop cannot be decoded: %s (ids: %s). They keep their names, and "
            "`kinlens album add` restores them from their photos.",
            db.database.name,
            f"{len(failed):,}",
            ", ".join(map(str, failed[:MAX_LOGGED_IDS])) + ", ..." * (len(failed) > MAX_LOGGED_IDS),
        )


def embed_crop(crop: bytes, embedder: Embedder) -> tuple[Floats, float] | None:
    """Return the embedding and the quality, or None if `crop` cannot be decoded."""
    try:
        pixels = read_photo(crop)
    except PhotoError, LimitError:
        return None
    if pixels.shape != (SIDE, SIDE, 3):
        return None
    face = AlignedFace(pixels, TEMPLATE, embedder=embedder)
    try:
        embedding, quality = face.embedding, face.quality
    except KinlensError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no base
        raise ModelError(f"The embedder failed during the album's upgrade: {error}") from error
    if not (np.isfinite(embedding).all() and embedding.any() and np.isfinite(quality)):
        raise ModelError("The embedder's output during the album's upgrade is 0 or not finite.")
    return embedding, round(quality, 3)


def _migrate_batch(db: Connection, face_ids: list[int]) -> list[int]:
    """Return the faces whose crops cannot be decoded."""
    face_ids = embeddings.select_outdated_ids(db, face_ids)
    crops = [faces.get_crop(db, face_id) for face_id in face_ids]
    outputs = map_parallel(partial(embed_crop, embedder=db.networks.embedder), crops)
    results = dict(zip(face_ids, outputs, strict=True))
    with db.transaction():
        # Another connection may have forgotten, rescanned or migrated a face since it was read.
        for face_id in embeddings.select_outdated_ids(db, face_ids):
            if result := results[face_id]:
                embeddings.replace_embedding(db, face_id, result[0])
                faces.set_quality(db, face_id, result[1])
        # The previous version must not take a partly migrated album for one of its own.
        embeddings.clear_outdated_network(db)
    return [face_id for face_id, result in results.items() if result is None]


def _finish_migration(db: Connection, undecodable: list[int], progress: Progress | None) -> None:
    with db.transaction("DEFERRED"):  # clustering is slow, and must not block other writers
        if embeddings.is_migrated(db):
            return
        version, plan = db.get_data_version(), plan_regrouping(db, progress)
    with db.transaction():
        if embeddings.is_migrated(db):
            return
        if db.get_data_version() != version:
            plan = plan_regrouping(db, None)
        photos.request_rescan(db, undecodable)
        groups.mark_all_stale(db)
        apply_plan(db, plan)
        embeddings.record_network(db)
