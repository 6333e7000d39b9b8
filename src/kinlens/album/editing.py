"""The user's edits. Each is one transaction, and one step for `undo`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from kinlens.album import identities, linking
from kinlens.album.browsing import format_conflict_warnings, get_photo_label, resolve_photo
from kinlens.album.database import Connection
from kinlens.album.errors import UnconfirmedMergeError
from kinlens.album.grouping import refresh_stale_groups
from kinlens.album.identities import resolve_group, set_identity
from kinlens.album.layouts import apply_layout
from kinlens.album.probes import FaceRef, resolve_face
from kinlens.album.queries import faces, groups, photos, prints, steps
from kinlens.album.queries.rows import FaceRow
from kinlens.album.results import Change, Group, PersonRef
from kinlens.errors import DataError, SettingError, TwiceInPhotoError, check_list
from kinlens.io.dates import format_date_range, parse_photo_date
from kinlens.io.files import PathLike

type EditResult = tuple[str, int | None]  # a description, and the id of the resulting group


def apply_edit(db: Connection, edit: Callable[[Connection], EditResult]) -> Change:
    with db.transaction():
        refresh_stale_groups(db)
        step_id = steps.begin_step(db)
        description, group_id = edit(db)
        refresh_stale_groups(db)
        steps.finish_step(db, step_id, description)
        group = groups.get_group(db, group_id) if group_id else None
        warnings = format_conflict_warnings(db, step_id)
        return Change(what=description, group=group, warnings=warnings, id=step_id)


def undo_edit(db: Connection, change_id: int | None) -> Change:
    with db.transaction():
        step_id = steps.resolve_last_step(db, change_id)
        if has_tree := steps.has_tree(db, step_id):
            linking.detach_links(db)  # `add` may have linked groups that the step does not hold
            steps.restore_tree(db, step_id)
        scan_ids = prints.select_changed_ids(db, step_id)
        description = steps.revert_step(db, step_id)
        faces.delete_undone(db)
        for scan_id in scan_ids:
            apply_layout(db, scan_id)
        if has_tree:
            linking.restore_links(db)
        refresh_stale_groups(db)
    return Change(what=f"Undone: {description}")


def name_faces(
    db: Connection, someone: PersonRef, face_refs: Sequence[FaceRef], override: bool, is_new: bool
) -> EditResult:
    rows = resolve_faces(db, face_refs)
    group_id = identities.ensure_group(db, identities.resolve_identity(db, someone, is_new))
    # Naming one face suggests the rest of its undecided group. Naming several separates them.
    is_undecided = len(rows) == 1 and groups.is_undecided(db, rows[0].grp)
    _confirm_faces(db, [row.id for row in rows], group_id, override)
    if is_undecided:
        faces.set_group(db, groups.select_member_ids(db, rows[0].grp), group_id)
    return f"Named {format_count(len(rows))} {_get_label(db, group_id)}.", group_id


def name_group(
    db: Connection, someone: PersonRef, group_id: int, override: bool, merge: bool, is_new: bool
) -> EditResult:
    """Naming a group confirms its faces. Renaming a person leaves their suggestions open."""
    group = resolve_group(db, group_id)
    is_name = isinstance(someone, str) and not identities.is_tree_id(someone)
    if is_name and _is_own_name(db, group, str(someone)):
        is_new = True  # another spelling of the same person, whoever else has that name
    identity = identities.resolve_identity(db, someone, is_new)
    if is_name and group.name and not identity.group:
        identity = replace(identity, name=identities.check_name(str(someone)))
    if identity.group and identity.group.id != group_id:
        if group.name and not merge:
            _check_no_merge(group, identity.group)
        return merge_groups(db, [identity.group.id, group_id], override, keep_first=True)
    face_ids = groups.select_member_ids(db, group_id, group.name is None or someone == group_id)
    _confirm_faces(db, face_ids, group_id, override=True)
    if isinstance(someone, str) and identity.name:
        groups.set_name(db, group_id, identity.name)
        if identity.relative or not group.name:
            groups.set_relative(db, group_id, identity.relative)
    if group.name and group.name != identity.name:
        return f"Renamed {group.name} to {identity.name}.", group_id
    return f"Named {format_count(len(face_ids))} {_get_label(db, group_id)}.", group_id


def _is_own_name(db: Connection, group: Group, name: str) -> bool:
    matches = identities.list_identities(db, name)
    return any(match.group == group and match.rank == matches[0].rank for match in matches)


def _check_no_merge(group: Group, other: Group) -> None:
    if other.faces:
        raise UnconfirmedMergeError(
            f"{other.name} already has {format_count(other.faces)}, so this would merge them "
            f"with the {format_count(group.faces)} of {group.name or 'this group'}. "
            "If they are one person, use `merge`.",
            "merge",
        )


def merge_groups(
    db: Connection, group_refs: Sequence[PersonRef], override: bool, keep_first: bool = False
) -> EditResult:
    """The target is the first group with a name, unless `keep_first`."""
    check_list("groups", group_refs)
    parts = list(dict.fromkeys(resolve_group(db, someone) for someone in group_refs))
    if len(parts) < 2:
        raise SettingError(f"groups must hold 2 or more different groups, got {len(parts)}.")
    if len(relatives := {part.relative for part in parts if part.relative}) > 1:
        people = (identities.get_relative(db, relative) for relative in sorted(relatives))
        labels = " and ".join(map(identities.format_relative, people))
        raise DataError(f"{labels} are different people of the tree. Unlink one of them first.")
    first_named = next((part for part in parts if part.name), parts[0])
    target = parts[0] if keep_first else first_named
    rejected_count = _exclude_rejected(db, parts, target)
    for part in parts:
        face_ids = groups.select_member_ids(db, part.id, suggested=not part.name)
        _confirm_faces(db, face_ids, target.id, override or part is target)
    groups.merge_links(db, [part.id for part in parts], target.id)
    for source in (part for part in parts if part is not target):
        faces.set_group(db, groups.select_member_ids(db, source.id), target.id)
        for face_id in faces.select_refused_faces(db, source.id):
            faces.insert_refusal(db, face_id, target.id)
        set_identity(db, source.id, None, None)
    if first_named.name != target.name:
        groups.set_name(db, target.id, first_named.name)
    note = f" Left out {format_count(rejected_count)} that you rejected." * bool(rejected_count)
    return f"Merged {len(parts)} groups into {_get_label(db, target.id)}.{note}", target.id


def _exclude_rejected(db: Connection, parts: list[Group], target: Group) -> int:
    """Move out the suggestions that were rejected for any of `parts`, and return their count."""
    refused = {face_id for part in parts for face_id in faces.select_refused_faces(db, part.id)}
    members = [face for part in parts for face in groups.select_members(db, part.id)]
    excluded = {face.id for face in members if face.id in refused and not face.basis}
    if excluded and excluded >= {face.id for face in members if face.grp != target.id}:
        message = f"You said that this is not {_get_label(db, target.id)}."
        raise DataError(f"{message} To reverse that, name the face itself and not its group.")
    if excluded:
        faces.set_group(db, sorted(excluded), groups.insert_group(db))
    return len(excluded)


def split_faces(db: Connection, face_refs: Sequence[FaceRef]) -> EditResult:
    rows, group_id = resolve_faces(db, face_refs), groups.insert_group(db)
    for row in rows:
        for face_id in faces.select_version_ids(db, [row.id]):
            faces.insert_refusal(db, face_id, row.grp)
    _confirm_faces(db, [row.id for row in rows], group_id, override=True)
    return f"Moved {format_count(len(rows))} to a new group.", group_id


def reject_face(db: Connection, face_ref: FaceRef, someone: PersonRef | None) -> EditResult:
    face = resolve_face(db, face_ref)
    if (rejected_id := face.grp if someone is None else _ensure_known_group(db, someone)) is None:
        raise DataError(f"Face {face.id} is in no group yet. Say whom it does not show.")
    versions = [faces.get_face(db, face_id) for face_id in faces.select_version_ids(db, [face.id])]
    for version in versions:
        faces.insert_refusal(db, version.id, rejected_id)
    if member_ids := [version.id for version in versions if version.grp == rejected_id]:
        faces.assign_group(db, member_ids, groups.insert_group(db), None)
    group_id = faces.get_face(db, face.id).grp
    return (
        f"The face in {get_photo_label(db, face)} is not {_get_label(db, rejected_id)}.",
        group_id,
    )


def _ensure_known_group(db: Connection, someone: PersonRef) -> int:
    identity = identities.resolve_identity(db, someone)
    if not identity.group and not identity.relative:
        raise DataError(f"The tree has nobody named {someone}.")
    return identities.ensure_group(db, identity)


def link_group(
    db: Connection, someone: PersonRef, text: str | None, override: bool, merge: bool
) -> EditResult:
    group = resolve_group(db, someone)
    if text is None:
        groups.set_relative(db, group.id, "")
        return f"Unlinked {_get_label(db, group.id)} from the tree.", group.id
    identity = identities.resolve_relative(db, text)
    relative, other = str(identity.relative), identity.group if identity.group != group else None
    if other and not merge:
        _check_no_merge(group, other)
    if not group.name:
        return name_group(db, relative, group.id, override, merge, is_new=False)
    groups.set_relative(db, group.id, relative)
    note = f" {merge_groups(db, [group.id, other.id], override)[0]}" if other else ""
    label = identities.format_relative(identities.get_relative(db, relative))
    return f"Linked {group.name} to {label} in the tree.{note}", group.id


def set_dates(db: Connection, photo_refs: Sequence[int | PathLike], text: str | None) -> EditResult:
    check_list("photos", photo_refs)
    date = parse_photo_date(text or "")
    photo_ids = [resolve_photo(db, photo_ref).id for photo_ref in photo_refs]
    photo_ids = photos.select_version_ids(db, photo_ids)
    for photo_id in photos.select_version_ids(db, photos.select_with_prints(db, photo_ids)):
        photos.set_date(db, photo_id, date, "user")
    bounds = format_date_range(date)
    reading = bounds if date.text in (None, bounds) else f"{date.text}, read as {bounds}"
    return f"Dated {format_count(len(photo_refs), 'photo')} {reading}.", None


def resolve_faces(db: Connection, face_refs: Sequence[FaceRef]) -> list[FaceRow]:
    check_list("faces", face_refs)
    if not face_refs:
        raise SettingError("faces must hold 1 or more faces, got 0.")
    return [resolve_face(db, face_ref) for face_ref in face_refs]


def _confirm_faces(db: Connection, face_ids: list[int], group_id: int, override: bool) -> None:
    faces.assign_group(db, faces.select_version_ids(db, face_ids), group_id, "user")
    if not override and (duplicate := faces.find_duplicate(db, face_ids, group_id)):
        photo = get_photo_label(db, faces.get_face(db, duplicate))
        message = f"Two of these faces are in one photo, {photo}, so they are two people."
        raise TwiceInPhotoError(f"{message} For a mirror or a collage, use `override`.", "override")


def _get_label(db: Connection, group_id: int) -> str:
    return groups.get_group(db, group_id).name or "an unnamed person"


def format_count(count: int, noun: str = "face") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
