"""The `groups` table."""

import json

from kinlens.album.database import Connection
from kinlens.album.names import compute_name_key, compute_search_key
from kinlens.album.queries.faces import IDS, PRESENT
from kinlens.album.queries.rows import MemberRow, PastLink
from kinlens.album.results import AlbumSummary, Group, GroupPage
from kinlens.errors import DataError

FIELDS = "id", "name", "relative", "faces", "confirmed", "cover"
LINK_COLUMNS = "relative, past_links, is_auto_linked"
UNDECIDED = """SELECT id FROM groups WHERE key IS NULL AND id NOT IN (SELECT grp FROM refusals)
    AND NOT EXISTS (SELECT 1 FROM faces WHERE grp = groups.id AND (basis IS NULL) = 0)"""


def _select_groups(db: Connection, clauses: str, *values: object) -> list[Group]:
    query = f"SELECT id, name, nullif(relative, ''), size, confirmed, cover FROM groups {clauses}"
    return [Group(**dict(zip(FIELDS, row, strict=True))) for row in db.execute(query, *values)]


def get_group(db: Connection, group_id: int) -> Group:
    if not (rows := _select_groups(db, "WHERE id = ?", group_id)):
        raise DataError(f"The album has no group {group_id}.")
    return rows[0]


def select_by_name(db: Connection, name: str) -> list[Group]:
    """The comparison ignores letter case, accents and punctuation."""
    return _select_groups(db, "WHERE search_key = ? ORDER BY id", compute_search_key(name))


def select_by_relative(db: Connection, relative: str | None) -> list[Group]:
    return _select_groups(db, "WHERE relative = ?", relative)


def select_page(
    db: Connection, named: bool | None, text: str, offset: int, limit: int
) -> GroupPage:
    """Each word of `text` must be a part of the name."""
    words = compute_search_key(text).split()
    # These expressions match those of the index `groups_in_order`.
    name_filter = "" if named is None else f"AND (name IS NULL) = {int(not named)}"
    text_filter = """name NOT NULL
        AND NOT EXISTS (SELECT 1 FROM json_each(?) WHERE NOT instr(search_key, value))"""
    where = f"WHERE size {name_filter} AND {text_filter if words else '? NOT NULL'}"
    clauses = f"{where} ORDER BY name IS NULL, size DESC, id LIMIT ? OFFSET ?"
    total = db.fetch_value(f"SELECT count(*) FROM groups {where}", words)
    return GroupPage(groups=(*_select_groups(db, clauses, words, limit, offset),), total=total)


def get_summary(db: Connection) -> AlbumSummary:
    return AlbumSummary(
        photos=db.fetch_value("SELECT count(*) FROM listed_photos"),
        faces=db.fetch_value(f"SELECT count(*) FROM faces WHERE {PRESENT}"),
        groups=db.fetch_value("SELECT count(*) FROM groups WHERE size"),
        named=db.fetch_value("SELECT count(*) FROM groups WHERE key NOT NULL AND size"),
        tree=db.fetch_value("SELECT count(*) FROM relatives"),
        undo=db.fetch_value("SELECT what FROM steps ORDER BY id DESC"),
        undo_id=db.fetch_value("SELECT max(id) FROM steps"),
    )


def select_members(db: Connection, group_id: int | None) -> list[MemberRow]:
    """Return the confirmed faces, then the suggestions, each by quality. `vector` is not read."""
    query = """SELECT id, photo, second, quality, grp, basis, x'' AS vector FROM faces
        WHERE grp = ? ORDER BY basis IS NULL, quality DESC, id"""
    return db.fetch_rows(MemberRow, query, group_id)


def select_member_ids(db: Connection, group_id: int | None, suggested: bool = True) -> list[int]:
    query = "SELECT id FROM faces WHERE grp = ? AND (basis NOT NULL OR ?)"
    return db.fetch_column(query, group_id, suggested)


def select_stale_ids(db: Connection) -> list[int]:
    return db.fetch_column("SELECT id FROM groups WHERE stale")


def select_named_ids(db: Connection) -> set[int]:
    return set(db.fetch_column("SELECT id FROM groups WHERE key NOT NULL"))


def select_undecided_ids(db: Connection) -> set[int]:
    return set(db.fetch_column(UNDECIDED))


def is_undecided(db: Connection, group_id: int | None) -> bool:
    return bool(db.fetch_value(f"{UNDECIDED} AND id = ?", group_id))


def insert_group(db: Connection) -> int:
    return int(db.fetch_value("INSERT INTO groups DEFAULT VALUES RETURNING id"))


def set_name(db: Connection, group_id: int, name: str | None) -> None:
    keys = (compute_name_key(name), compute_search_key(name)) if name else (None, None)
    query = "UPDATE groups SET (name, key, search_key) = (?, ?, ?) WHERE id = ?"
    db.execute(query, name, *keys, group_id)


def set_relative(db: Connection, group_id: int | None, relative: str | None) -> None:
    """An empty `relative` records that the link was removed, so that no import restores it."""
    query = f"UPDATE groups SET ({LINK_COLUMNS}) = (?, NULL, NULL) WHERE id = ?"
    db.execute(query, relative, group_id)


def merge_links(db: Connection, group_ids: list[int], target_id: int) -> None:
    """The target takes a current link of any group, or else a past one, or else keeps its own."""
    query = f"""UPDATE groups SET ({LINK_COLUMNS}) = (SELECT {LINK_COLUMNS} FROM groups
        WHERE id IN {IDS} ORDER BY past_links IS NULL AND coalesce(relative, '') = '',
        is_auto_linked IS 1, coalesce(relative, '') = '', id != ?2) WHERE id = ?2"""
    db.execute(query, group_ids, target_id)


def detach_link(db: Connection, group_id: int | None, link: PastLink) -> None:
    stored = db.fetch_value("SELECT past_links FROM groups WHERE id = ?", group_id)
    links = list(dict.fromkeys([*_decode_links(stored or "[]"), link]))
    query = "UPDATE groups SET relative = NULL, past_links = ? WHERE id = ?"
    db.execute(query, links, group_id)


def restore_link(
    db: Connection, group_id: int, relative: str | None, is_auto_linked: bool = False
) -> None:
    query = (
        "UPDATE groups SET relative = ?, is_auto_linked = iif(?, 1, is_auto_linked) WHERE id = ?"
    )
    db.execute(query, relative, is_auto_linked, group_id)


def select_past_links(db: Connection) -> dict[int, list[PastLink]]:
    """Return the past links of each group that has no link, oldest first."""
    query = """SELECT id, past_links FROM groups WHERE relative IS NULL AND past_links NOT NULL
        ORDER BY is_auto_linked IS 1, id"""
    return {group_id: _decode_links(links) for group_id, links in db.execute(query)}


def _decode_links(text: str) -> list[PastLink]:
    return list(map(PastLink._make, json.loads(text)))


def select_linked_ids(db: Connection) -> list[str]:
    """Return the tree id of each linked group."""
    return db.fetch_column("SELECT relative FROM groups WHERE relative != ''")


def select_linkable(db: Connection) -> list[Group]:
    """Return the named groups that the user has never linked or unlinked."""
    return _select_groups(
        db, "WHERE key NOT NULL AND relative IS NULL AND (past_links IS NULL OR is_auto_linked)"
    )


def find_by_person_id(db: Connection, person_id: str) -> Group | None:
    return next(iter(_select_groups(db, "WHERE person_id = ?", person_id)), None)


def has_person_id(db: Connection, group_id: int) -> bool:
    return bool(db.fetch_value("SELECT person_id FROM groups WHERE id = ?", group_id))


def set_person_id(db: Connection, group_id: int, person_id: str) -> None:
    db.execute("UPDATE groups SET person_id = ? WHERE id = ?", person_id, group_id)


def assign_person_ids(db: Connection) -> None:
    """Give each named group a random id that it keeps, for the sidecars."""
    db.execute("""UPDATE groups SET person_id = lower(hex(randomblob(16)))
        WHERE key NOT NULL AND person_id IS NULL""")


def is_forgotten(db: Connection, person_id: str | None) -> bool:
    return bool(db.fetch_value("SELECT 1 FROM forgotten_people WHERE person_id = ?", person_id))


def set_derived_columns(
    db: Connection, group_id: int, members: list[MemberRow], template: bytes | None
) -> None:
    query = """UPDATE groups SET (size, confirmed, cover, portrait, stale) = (?, ?, ?, ?, 0)
        WHERE id = ?"""
    confirmed_count = sum(bool(face.basis) for face in members)
    cover = members[0].id if members else None
    db.execute(query, len(members), confirmed_count, cover, template, group_id)


def mark_all_stale(db: Connection) -> None:
    db.execute("UPDATE groups SET stale = 1")


def delete_group(db: Connection, group_id: int) -> None:
    """It must have no faces. Its person id is kept, so that no sidecar brings the name back."""
    query = "INSERT OR IGNORE INTO forgotten_people SELECT person_id FROM groups WHERE id = ?"
    db.execute(query, group_id)
    db.execute("DELETE FROM groups WHERE id = ?", group_id)
