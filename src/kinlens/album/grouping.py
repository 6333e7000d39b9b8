"""Assigning new faces to groups, and refreshing the columns that derive from each group."""

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import batched

import numpy as np

from kinlens.album.clustering import Cluster, merge_clusters
from kinlens.album.database import Connection, decode_embeddings, encode_embedding
from kinlens.album.identities import explain_date_conflict, is_infant
from kinlens.album.model import compute_template, get_cluster_threshold
from kinlens.album.queries import embeddings, faces, groups, relatives
from kinlens.album.queries.photos import find_photo, select_dated
from kinlens.album.queries.rows import MemberRow, PersonRow, PhotoRow
from kinlens.album.similarity import CLUSTER_VECTOR_LENGTH, compute_cluster_vectors
from kinlens.core.arrays import Vectors
from kinlens.core.parallel import Progress

MAX_TEMPLATE_FACES = 200
VECTOR_BATCH_SIZE = 2000

type Plan = list[tuple[int | None, list[int]]]  # a group, or None for a new one, and its new faces


def group_new_faces(db: Connection, progress: Progress | None) -> None:
    """One transaction writes the result, so that an interrupted run ends as any other does."""
    with db.transaction("DEFERRED"):  # clustering is slow, and must not block other writers
        version, plan = db.get_data_version(), _plan_moves(db, progress)
    with db.transaction():
        apply_plan(db, plan if db.get_data_version() == version else _plan_moves(db, progress))


def plan_regrouping(db: Connection, progress: Progress | None) -> Plan:
    """Cluster the suggestions again, as if they were new faces. It writes nothing."""
    # A cluster keeps the id of its previous group, which an open page or an undo step may hold.
    released, reusable = faces.select_releasable(db), groups.select_undecided_ids(db)
    plan: Plan = []
    for group_id, face_ids in sorted(_plan_moves(db, progress, released), key=lambda m: -len(m[1])):
        previous = Counter(released[face] for face in face_ids if released.get(face) in reusable)
        target = group_id or max(previous, key=previous.__getitem__, default=None)
        reusable -= {target}
        plan.append((target, face_ids))
    return plan


def apply_plan(db: Connection, plan: Plan) -> None:
    for group_id, face_ids in plan:
        faces.set_group(db, face_ids, group_id or groups.insert_group(db))
    refresh_stale_groups(db)


def _plan_moves(db: Connection, progress: Progress | None, released: Collection[int] = ()) -> Plan:
    """The faces in `released` count as new, whatever their group."""
    stale = set(groups.select_stale_ids(db))
    if not stale and not released and not faces.has_ungrouped(db):
        return []
    members: dict[int, list[MemberRow]] = defaultdict(list)  # a new face's key is its negated id
    for row in embeddings.select_all_faces(db):
        members[row.grp if row.grp and row.id not in released else -row.id].append(row)
    if not any(row.vector for rows in members.values() for row in rows):
        return [(None, [-key]) for key in members if key < 0]
    refused = defaultdict(set)
    for face_id, refused_id in faces.select_refusals(db):
        refused[face_id].add(refused_id)
    anchors = groups.select_named_ids(db).union(*refused.values())
    keys, means = list(members), _compute_mean_vectors(list(members.values()))
    clusters = [
        Cluster(
            sum(bool(row.vector) for row in rows),
            {(row.photo, row.second) for row in rows},
            key if key in anchors or any(row.basis for row in rows) else None,
            {anchor for row in rows for anchor in refused.get(row.id, ())},
        )
        for key, rows in members.items()
    ]
    people, dated = relatives.select_linked(db), select_dated(db)

    def is_allowed(anchor: int, cluster: Cluster) -> bool:
        rows = (dated.get(photo_id) for photo_id, _ in cluster.frames)
        return anchor not in people or all(_can_suggest(people[anchor], row) for row in rows)

    changed = np.flatnonzero([bool(released) or key < 0 or key in stale for key in keys])
    roots = merge_clusters(clusters, means, changed, get_cluster_threshold(), is_allowed, progress)
    merged = defaultdict(list)
    for key, root in zip(keys, roots, strict=True):
        merged[keys[root]].append(key)
    plan = []
    for root, parts in merged.items():
        group_id = root if root > 0 else next((key for key in parts if key > 0), None)
        if face_ids := [row.id for key in parts if key != group_id for row in members[key]]:
            plan.append((group_id, face_ids))
    return plan


def _compute_mean_vectors(members: list[list[MemberRow]]) -> Vectors:
    """A group without an embedding gets zeros."""
    embedded = [(index, row) for index, rows in enumerate(members) for row in rows if row.vector]
    sums = np.zeros((len(members), CLUSTER_VECTOR_LENGTH), np.float32)
    for batch in batched(embedded, VECTOR_BATCH_SIZE, strict=False):
        indexes, rows = zip(*batch, strict=True)
        quality = np.array([row.quality for row in rows])
        vectors = compute_cluster_vectors(decode_embeddings([row.vector for row in rows]), quality)
        present, starts = np.unique(indexes, return_index=True)
        sums[present] += np.add.reduceat(vectors, starts)
    sums /= np.bincount([index for index, _ in embedded], minlength=len(members)).clip(1)[:, None]
    return sums


def _can_suggest(person: PersonRow, photo: PhotoRow | None) -> bool:
    return not photo or not (explain_date_conflict(person, photo) or is_infant(person, photo))


def refresh_stale_groups(db: Connection) -> None:
    """Withdraw the suggestions that a change has made impossible, and recount."""
    while group_ids := groups.select_stale_ids(db):
        for group_id in group_ids:
            _refresh_group(db, group_id)


def _refresh_group(db: Connection, group_id: int) -> None:
    person = relatives.select_linked(db, group_id).get(group_id)
    refused = set(faces.select_refused_faces(db, group_id))
    retained, frames, misdated = [], set(), []
    for face in groups.select_members(db, group_id):
        frame = face.photo, face.second
        if not face.basis and (frame in frames or face.id in refused):
            faces.set_group(db, [face.id], groups.insert_group(db))
        elif not face.basis and person and not _can_suggest(person, find_photo(db, face.photo)):
            misdated.append(face.id)
        else:
            retained.append(face)
        frames.add(frame)
    if misdated:
        faces.set_group(db, misdated, groups.insert_group(db))
    template = encode_group_template(db, group_id) if retained and retained[0].basis else None
    groups.set_derived_columns(db, group_id, retained, template)


def encode_group_template(
    db: Connection, group_id: int | None, excluded_photo_ids: Collection[int] = ()
) -> bytes | None:
    """Return None if the group has no confirmed face with an embedding."""
    excluded = list(excluded_photo_ids)
    rows, quality = embeddings.select_confirmed(db, group_id, excluded, MAX_TEMPLATE_FACES)
    return encode_embedding(compute_template(rows, quality).to_array()) if len(rows) else None
