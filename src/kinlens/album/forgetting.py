"""Erasing a person from the album, and reporting what stays."""

import numpy as np

from kinlens.album.browsing import resolve_photo
from kinlens.album.database import Connection, decode_embeddings
from kinlens.album.fingerprints import compute_fingerprint
from kinlens.album.grouping import MAX_TEMPLATE_FACES, refresh_stale_groups
from kinlens.album.identities import resolve_group
from kinlens.album.model import get_cluster_threshold
from kinlens.album.queries import embeddings, faces, groups, photos, steps
from kinlens.album.queries.rows import BlankRow, FaceRow
from kinlens.album.results import Change, Group, PersonRef
from kinlens.album.similarity import compute_similarity
from kinlens.core.arrays import Vectors

MAX_SIMILAR_GROUPS = 10
SIMILARITY_FACTOR = 0.8  # of the cluster threshold: one person's groups are just below it
BATCH_SIZE = 10_000
OPEN_ELSEWHERE_WARNING = "Another program has the album open. The last traces go when it closes it."


def forget_group(db: Connection, someone: PersonRef) -> Change:
    """Erase the confirmed faces. A group without a name or a confirmed face is erased whole."""
    with db.transaction():
        refresh_stale_groups(db)
        group = resolve_group(db, someone)
        erased_ids = groups.select_member_ids(db, group.id, not (group.name or group.confirmed))
        stored = (embeddings.find_embedding(db, face) for face in erased_ids[:MAX_TEMPLATE_FACES])
        probes = np.array([embedding for embedding in stored if embedding is not None])
        erased = [faces.get_face(db, key) for key in faces.select_version_ids(db, erased_ids)]
        _erase_faces(db, erased + faces.select_removed(db))  # a removed face may be theirs too
        remaining_ids = []
        if suggested_ids := groups.select_member_ids(db, group.id):
            remaining_ids.append(groups.insert_group(db))
            faces.set_group(db, suggested_ids, remaining_ids[0])
        groups.delete_group(db, group.id)
        steps.clear_history(db)  # it holds the name
        refresh_stale_groups(db)
        remaining_ids += [other.id for other in groups.select_by_name(db, group.name or "")]
        remaining_ids += _find_similar_groups(db, probes) if len(probes) else []
        candidates = (groups.get_group(db, group_id) for group_id in dict.fromkeys(remaining_ids))
        remaining = tuple(other for other in candidates if other.faces)
    warnings = _list_warnings(group, len(suggested_ids), remaining)
    warnings += [] if db.purge_deleted_rows() else [OPEN_ELSEWHERE_WARNING]
    count = f"{len(erased_ids):,} face{'s' * (len(erased_ids) != 1)}"
    what = f"Forgot {group.name or 'an unnamed person'}: {count}."
    return Change(what=what, warnings=tuple(warnings), remaining=remaining)


def _erase_faces(db: Connection, rows: list[FaceRow]) -> None:
    for face in rows:
        photo_id = resolve_photo(db, face.photo).file_photo
        fingerprint = compute_fingerprint(faces.get_crop(db, face.id)) if face.quality else None
        photos.insert_blank(db, BlankRow.from_box(photo_id, face.second, face.box, fingerprint))
    faces.delete_faces(db, [row.id for row in rows])


def _find_similar_groups(db: Connection, probes: Vectors) -> list[int]:
    scores: dict[int, float] = {}
    for rows in embeddings.iterate_embedded_faces(db, BATCH_SIZE):
        vectors = decode_embeddings([row.vector for row in rows])
        similarity = compute_similarity(vectors, probes, np.array([r.quality for r in rows])).mean(
            0
        )
        for index in np.flatnonzero(similarity > SIMILARITY_FACTOR * get_cluster_threshold()):
            if group_id := rows[index].grp:
                scores[group_id] = max(scores.get(group_id, 0), float(similarity[index]))
    return sorted(scores, key=lambda group_id: -scores[group_id])[:MAX_SIMILAR_GROUPS]


def _list_warnings(group: Group, suggested_count: int, remaining: tuple[Group, ...]) -> list[str]:
    warnings = []
    if suggested_count:
        warnings.append(
            f"Faces that were only suggested stay, without a name: {suggested_count:,}."
        )
    if remaining:
        warnings.append(f"Groups that stay and may show the same person: {len(remaining):,}.")
    tree_note = " Their entry in the tree stays too, as a candidate without photos."
    unchanged = "The photos, and any names in them, in sidecars or in exported tables, stay."
    return [*warnings, unchanged + tree_note * bool(group.relative)]
