"""Ordering the unnamed groups by how many faces one answer would settle."""

import numpy as np

from kinlens.album.database import Connection
from kinlens.album.model import get_cluster_threshold
from kinlens.album.naming_results import GroupQueue, QueuedGroup
from kinlens.album.queries import embeddings, groups, naming
from kinlens.album.similarity import compute_cluster_vectors
from kinlens.core.arrays import Floats, Integers

# The value of a face that an answer only helps to name, beside 1 for a face that it names.
COMPANION_WEIGHT, SIMILAR_WEIGHT = 0.25, 0.5
MAX_COMPANIONS = 8  # in one photo: a name says little about a crowd
SIMILAR_FRACTION = 0.8  # of the cluster threshold
MAX_COMPARED_GROUPS = 2000  # the largest ones; the comparison is quadratic


def rank_unnamed_groups(db: Connection, page: slice) -> GroupQueue:
    group_ids, covers, photo_ids = (
        np.array(naming.select_unnamed_appearances(db), int).reshape(-1, 3).T
    )
    ids, starts, rows, sizes = np.unique(
        group_ids, return_index=True, return_inverse=True, return_counts=True
    )
    _, columns, face_counts = np.unique(photo_ids, return_inverse=True, return_counts=True)
    companions = np.bincount(rows, np.minimum(face_counts[columns] - 1, MAX_COMPANIONS))
    similar = _count_similar_faces(db, covers[starts], sizes)
    scores = sizes + COMPANION_WEIGHT * companions + SIMILAR_WEIGHT * similar
    entries = (
        QueuedGroup(
            group=groups.get_group(db, int(ids[index])),
            score=float(scores[index]),
            photos=int(sizes[index]),
            companions=int(companions[index]),
            similar=int(similar[index]),
        )
        for index in np.argsort(-scores, kind="stable")[page]
    )
    return GroupQueue(groups=tuple(entries), total=len(ids))


def _count_similar_faces(db: Connection, covers: Integers, sizes: Integers) -> Floats:
    """Count the faces of the other groups that may be the same person or a close relative."""
    largest = np.argsort(-sizes, kind="stable")[:MAX_COMPARED_GROUPS]
    found = {i: embeddings.find_embedding(db, int(covers[i])) for i in largest.tolist()}
    stored = {index: embedding for index, embedding in found.items() if embedding is not None}
    counts, indexes = np.zeros(len(sizes)), list(stored)
    if stored:
        vectors = compute_cluster_vectors(np.array([*stored.values()]))
        is_similar = vectors @ vectors.T > SIMILAR_FRACTION * get_cluster_threshold()
        np.fill_diagonal(is_similar, False)
        # A group's faces count up to the size of this one, or each stray face of a large group
        # would rank beside it.
        capped = np.minimum.outer(sizes[indexes], sizes[indexes])
        counts[indexes] = (is_similar * capped).sum(1)
    return counts
