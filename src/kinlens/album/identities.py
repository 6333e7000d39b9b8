"""Resolving a person by id or by name, and checking their lifespan against a photo's date."""

import math
from dataclasses import dataclass, replace

from kinlens.album.database import Connection
from kinlens.album.errors import AmbiguousPersonError
from kinlens.album.names import compute_name_key
from kinlens.album.queries import faces, groups, relatives
from kinlens.album.queries.rows import FaceRow, PastLink, PersonRow, PhotoRow
from kinlens.album.results import Group, PersonMatch, PersonRef
from kinlens.errors import DataError, SettingError
from kinlens.io.regions import NO_TREE_ID, Region, normalize_name

MAX_NAME_LENGTH = 300
MAX_LISTED_MATCHES = 20
INFANCY_YEARS = 3  # until then, the children of one family look much the same
EXACT, UNACCENTED, INFERRED = range(3)  # how a name matches, best first


@dataclass(frozen=True, slots=True)
class Identity:
    """A person: a group, a person of the tree, both, or only a new name."""

    name: str | None
    relative: str | None = None
    group: Group | None = None
    rank: int = EXACT


def list_identities(db: Connection, name: str) -> list[Identity]:
    """Return everyone who has this name, best match first."""
    key, matches = compute_name_key(name), []
    for group in groups.select_by_name(db, name):
        rank = EXACT if compute_name_key(group.name or "") == key else UNACCENTED
        matches.append(Identity(group.name, group.relative, group, rank))
    for row in relatives.select_by_name(db, name):
        rank = INFERRED if row.is_inferred else EXACT if row.key == key else UNACCENTED
        matches.append(get_tree_identity(db, row.relative, rank))
    unique: dict[object, Identity] = {}
    for match in sorted(matches, key=lambda match: match.rank):
        unique.setdefault(match.relative or match.group, match)
    return list(unique.values())


def get_tree_identity(db: Connection, tree_id: str, rank: int = EXACT) -> Identity:
    person = get_relative(db, tree_id)
    group = next(iter(groups.select_by_relative(db, tree_id)), None)
    return Identity(person.name, tree_id, group, rank)


def get_relative(db: Connection, tree_id: str) -> PersonRow:
    if not (people := relatives.select_matching(db, None, tree_id)):
        raise DataError(f"The tree has nobody with the id {tree_id}.")
    return people[0]


def is_tree_id(text: str) -> bool:
    return text.strip().startswith("@") and text.strip().endswith("@")


def _list_matches(db: Connection, someone: PersonRef) -> list[Identity]:
    if isinstance(someone, int):
        group = groups.get_group(db, someone)
        return [Identity(group.name, group.relative, group)]
    if is_tree_id(someone):
        return [get_tree_identity(db, someone.strip())]
    return list_identities(db, someone)


def _select_match(
    db: Connection, someone: PersonRef, matches: list[Identity], parameter: str | None = None
) -> Identity:
    """A name that the tree does not state is never applied without a choice."""
    best = [match for match in matches if match.rank == matches[0].rank]
    if len(best) == 1 and best[0].rank != INFERRED:
        return best[0]
    choices = tuple(_describe_match(db, match) for match in matches)
    listed = "; ".join(f"{c.someone} for {c.label}" for c in choices[:MAX_LISTED_MATCHES])
    problem = f"{len(best):,} people are named {someone}"
    problem = f"{someone} may be a married name" if best[0].rank == INFERRED else problem
    alternative = " For another person of that name, use `new`." * bool(parameter)
    message = f"{problem}. Choose one by id: {listed}.{alternative}"
    raise AmbiguousPersonError(message, parameter, choices)


def _describe_match(db: Connection, match: Identity) -> PersonMatch:
    if match.relative:
        label = format_relative(get_relative(db, match.relative))
        return PersonMatch(someone=match.relative, name=str(match.name), label=label)
    assert match.group
    label = f"{match.name} (not in the tree, faces: {match.group.faces:,})"
    return PersonMatch(someone=match.group.id, name=str(match.name), label=label)


def format_relative(person: PersonRow) -> str:
    dates = [f"{event} {date}" for event in ("born", "died") if (date := getattr(person, event))]
    return f"{person.name} ({', '.join(dates)})" if dates else person.name


def resolve_group(db: Connection, someone: PersonRef) -> Group:
    """Only people with a group are considered, and those with faces take precedence."""
    matches = [match for match in _list_matches(db, someone) if match.group]
    if not matches:
        raise DataError(f"Nobody in the album's photos is named {someone}.")
    matches = [match for match in matches if match.group and match.group.faces] or matches
    group = _select_match(db, someone, matches).group
    assert group
    return group


def resolve_relative(db: Connection, text: str) -> Identity:
    """Return the person of the tree with this id or name."""
    if not (matches := [match for match in _list_matches(db, text) if match.relative]):
        raise DataError(f"The tree has nobody named {text}.")
    return _select_match(db, text, matches)


def resolve_identity(db: Connection, someone: PersonRef, is_new: bool | None = None) -> Identity:
    """An unknown name is a new person. `is_new` is None if the caller has no such parameter."""
    if not is_new and (matches := _list_matches(db, someone)):
        return _select_match(db, someone, matches, None if is_new is None else "new")
    if isinstance(someone, int) or is_tree_id(someone):
        raise SettingError(f"new requires a name, got the id {someone}.", "new")
    # An empty link keeps a later tree import from linking a new person to their namesake.
    is_namesake = is_new and any(match.relative for match in list_identities(db, someone))
    return Identity(check_name(someone), "" if is_namesake else None)


def check_name(text: str) -> str:
    if not 0 < (length := len(name := normalize_name(text))) <= MAX_NAME_LENGTH:
        raise SettingError(f"A name must have 1 to {MAX_NAME_LENGTH} characters, got {length}.")
    return name


def set_identity(db: Connection, group_id: int, name: str | None, relative: str | None) -> None:
    groups.set_name(db, group_id, name)
    groups.set_relative(db, group_id, relative)


def ensure_group(db: Connection, identity: Identity) -> int:
    if identity.group:
        return identity.group.id
    # The undo history tracks updates only, so the name is not part of the insert.
    group_id = groups.insert_group(db)
    if identity.name:
        set_identity(db, group_id, identity.name, identity.relative)
    return group_id


def ensure_imported_group(db: Connection, region: Region, face_id: int) -> int | None:
    """Return the group for a region's name, or None if the user has refused it."""
    name, face = region.name[:MAX_NAME_LENGTH], faces.get_face(db, face_id)
    matches = [match for match in list_identities(db, name) if match.rank != INFERRED]
    if region.tree_name:
        aliases = list_identities(db, region.tree_name)
        matches += [replace(m, name=name) for m in aliases if m.relative == region.tree_id]
        matches = list({match.relative or match.group: match for match in matches}.values())
    owner = groups.find_by_person_id(db, region.person_id) if region.person_id else None
    # Another program may have renamed the region and kept its id, so the name must fit too.
    is_named_so = owner and any(match.group == owner for match in matches)
    if owner and owner.name and (is_named_so or faces.has_exported_name(db, owner.id, name)):
        matches = [Identity(owner.name, owner.relative, owner)]
    if (is_unlinked := region.tree_id == NO_TREE_ID) and not owner:
        matches = [match for match in matches if not match.relative]
    new_id = None if owner else region.person_id
    if new_id:  # a namesake with another id is another person
        matches = [m for m in matches if not (m.group and groups.has_person_id(db, m.group.id))]
    matches = [m for m in matches if m.relative and m.relative == region.tree_id] or matches
    matches = [match for match in matches if match.rank == matches[0].rank]
    group_ids = [match.group.id for match in matches if match.group]
    if set(group_ids) & set(faces.select_refused_groups(db, face_id)):
        return None
    if face.basis and face.grp in group_ids:
        matches = [match for match in matches if match.group and match.group.id == face.grp]
    if len(matches) > 1:  # the file does not say which of them it means
        matches = [match for match in matches if not match.relative]
    group_id = ensure_group(
        db, matches[0] if matches else Identity(name, "" if is_unlinked else None)
    )
    if new_id:
        groups.set_person_id(db, group_id, new_id)
    if region.tree_id and not matches and not is_unlinked:  # the tree may be imported later
        link = PastLink(region.tree_id, compute_name_key(region.tree_name or name), None, None)
        groups.detach_link(db, group_id, link)
        groups.restore_link(db, group_id, None, is_auto_linked=True)
    return group_id


def explain_date_conflict(person: PersonRow | FaceRow, photo: PhotoRow | FaceRow) -> str | None:
    """A camera's date is no conflict after a death: the photo may reproduce an old print."""
    if person.first is None:
        return None
    if photo.latest <= person.first:
        born = f"born {person.born}" if person.born else "not yet born, by the family's dates"
        return f"{born}, and the photo is from {photo.date}"
    if photo.earliest >= person.last and photo.dated_by != "camera":
        died = f"died {person.died}" if person.died else "no longer alive, by the tree's dates"
        return f"{died}, and the photo is from {photo.date}"
    return None


def is_infant(person: PersonRow, photo: PhotoRow | FaceRow) -> bool:
    max_age = math.inf if person.first is None else photo.latest - person.first
    return math.isfinite(max_age) and max_age <= INFANCY_YEARS + 1
