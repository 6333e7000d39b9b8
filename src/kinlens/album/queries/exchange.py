"""What imports and exports read, and the source text of the tree, which `settings` holds."""

import hashlib
import json
import zlib
from typing import NamedTuple

from kinlens.album.database import Connection
from kinlens.album.queries.faces import FACES
from kinlens.album.queries.rows import FaceRow
from kinlens.io.gedcom_links import ChildLink

SOURCE_PREFIX = "tree_source "


class TreeSource(NamedTuple):
    """The imported GEDCOM text, which has the places, notes and sources that the tables lack."""

    content: bytes
    encoding: str | None
    photo_ids: dict[str, int]  # by the file name that `content` has for the picture


def select_named_faces(db: Connection) -> list[FaceRow]:
    """Return the confirmed faces of named people."""
    query = (
        f"{FACES} WHERE basis NOT NULL AND groups.name NOT NULL ORDER BY path, faces.photo, second"
    )
    return db.fetch_rows(FaceRow, query)


def select_unnamed_covers(db: Connection) -> list[tuple[int, int]]:
    """Return the best face and the size of each unnamed group, by size and then by quality."""
    query = """SELECT cover, size FROM groups JOIN faces ON faces.id = cover
        WHERE size AND name IS NULL ORDER BY size DESC, quality DESC, cover"""
    return list(db.execute(query))


def select_blanked_photo_ids(db: Connection) -> set[int]:
    return set(db.fetch_column("SELECT photo FROM blanks"))


def select_families(db: Connection) -> dict[str, tuple[str | None, ...]]:
    rows = db.execute("SELECT family, a, b FROM couples ORDER BY rowid")
    return {family: (a, b) for family, a, b in rows}


def select_descents(db: Connection) -> list[ChildLink]:
    rows = db.execute("SELECT child, family, side, kind FROM descents ORDER BY rowid")
    return [ChildLink(*row) for row in rows]


def compute_tree_key(db: Connection) -> str:
    """A source is stored under the digest of its tables, so `undo` need not know of it."""
    digest = hashlib.sha256()
    for table in ("relatives", "couples", "descents", "names"):
        cursor = db.execute(f"SELECT * FROM {table} ORDER BY rowid")
        while rows := cursor.fetchmany(10_000):
            digest.update(ascii(rows).encode())
    return SOURCE_PREFIX + digest.hexdigest()


def replace_source(db: Connection, source: TreeSource, previous_key: str) -> None:
    """Keep only this source and that of the previous tree."""
    query = "DELETE FROM settings WHERE key GLOB ? AND key != ?"
    db.execute(query, f"{SOURCE_PREFIX}*", previous_key)
    header = json.dumps([source.encoding, source.photo_ids]).encode()
    value = zlib.compress(header + b"\n" + source.content, 1)
    db.execute("REPLACE INTO settings (key, value) VALUES (?, ?)", compute_tree_key(db), value)


def find_source(db: Connection) -> TreeSource | None:
    if not (
        value := db.fetch_value("SELECT value FROM settings WHERE key = ?", compute_tree_key(db))
    ):
        return None
    header, _, content = zlib.decompress(value).partition(b"\n")
    return TreeSource(content, *json.loads(header))


def is_linkable(db: Connection, group_id: int) -> bool:
    """Return whether the group has no link, and the user has not removed one."""
    return bool(db.fetch_value("SELECT relative IS NULL FROM groups WHERE id = ?", group_id))
