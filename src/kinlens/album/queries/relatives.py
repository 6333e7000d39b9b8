"""The tree: the `relatives`, `names`, `couples` and `descents` tables."""

from collections.abc import Iterable

from kinlens.album.database import Connection
from kinlens.album.names import compute_name_key, compute_search_key
from kinlens.album.queries.rows import NameRow, PersonRow
from kinlens.album.results import ParentLink
from kinlens.io.gedcom import Gedcom

PEOPLE = """SELECT relatives.id AS relative, relatives.name, relatives.key, sex, born, died, first,
    last, groups.id AS grp, cover, portrait, stale FROM relatives"""
WITH_GROUP = "JOIN groups ON groups.relative = relatives.id"


def select_people(db: Connection) -> list[PersonRow]:
    """Return the whole tree, with the groups that have faces."""
    return db.fetch_rows(PersonRow, f"{PEOPLE} LEFT {WITH_GROUP} AND size ORDER BY relatives.rowid")


def select_candidates(db: Connection) -> list[PersonRow]:
    """Return the whole tree under the names of its groups, then the named groups outside it."""
    query = f"""{PEOPLE.replace("relatives.name", "coalesce(groups.name, relatives.name) AS name")}
        LEFT {WITH_GROUP} UNION ALL
        SELECT NULL, name, key, NULL, NULL, NULL, NULL, NULL, id, cover, portrait, stale
        FROM groups WHERE key NOT NULL AND coalesce(relative, '') = '' AND (size OR stale)"""
    return db.fetch_rows(PersonRow, query)


def select_linked(db: Connection, group_id: int | None = None) -> dict[int | None, PersonRow]:
    """Return the person of each linked group, or of one, by group id."""
    query = f"{PEOPLE} {WITH_GROUP} WHERE {'groups.id = ?' if group_id else '? IS NULL'}"
    return {row.grp: row for row in db.fetch_rows(PersonRow, query, group_id)}


def select_matching(db: Connection, key: str | None, tree_id: str | None = None) -> list[PersonRow]:
    """Return the people with this name key or this id. Their groups are not read."""
    query = f"{PEOPLE} LEFT JOIN groups ON 0 WHERE relatives.key = ? OR relatives.id = ?"
    return db.fetch_rows(PersonRow, query, key, tree_id)


def select_by_name(db: Connection, name: str) -> list[NameRow]:
    """The comparison ignores letter case, accents and punctuation."""
    query = "SELECT * FROM names WHERE search_key = ? ORDER BY rowid"
    return db.fetch_rows(NameRow, query, compute_search_key(name))


def select_birth_links(db: Connection) -> list[tuple[str, str]]:
    """Return each (child, parent). An unknown parent gets a placeholder, which joins siblings."""
    query = "SELECT child, coalesce(parent, family || side) FROM descents WHERE kind = 'birth'"
    return list(db.execute(query))


def select_parent_links(db: Connection) -> list[tuple[str, ParentLink]]:
    rows = db.execute("SELECT child, parent, family, kind FROM descents")
    return [(child, ParentLink(parent=p, family=f, kind=kind)) for child, p, f, kind in rows]


def select_couples(db: Connection) -> list[tuple[str, str]]:
    return list(db.execute("SELECT a, b FROM couples WHERE a NOT NULL AND b NOT NULL"))


def replace_tree(db: Connection, gedcom: Gedcom, people: Iterable[dict[str, object]]) -> None:
    """Each of `people` maps the columns of `relatives` to their values."""
    for table in ("relatives", "couples", "descents", "names"):
        db.execute(f"DELETE FROM {table}")
    query = """INSERT INTO relatives (id, name, sex, born, died, first, last, key)
        VALUES (:id, :name, :sex, :born, :died, :first, :last, :key)"""
    db.sqlite.executemany(query, people)
    couples = gedcom.couples
    query = "INSERT INTO couples (family, a, b) VALUES (?, ?, ?)"
    db.sqlite.executemany(query, [(family, *couple) for family, couple in couples.items()])
    db.sqlite.executemany(
        "INSERT INTO descents (child, family, side, parent, kind) VALUES (?, ?, ?, ?, ?)",
        [(d.child, d.family, d.side, couples[d.family][d.side], d.kind) for d in gedcom.descents],
    )


def insert_names(db: Connection, names: Iterable[tuple[str, str, bool]]) -> None:
    """Each of `names` is a tree id, a name, and whether that name is inferred."""
    db.sqlite.executemany(
        "INSERT INTO names (relative, key, search_key, is_inferred) VALUES (?, ?, ?, ?)",
        ((key, compute_name_key(n), compute_search_key(n), flag) for key, n, flag in names),
    )


def count_linked(db: Connection) -> int:
    return int(db.fetch_value("SELECT count(*) FROM groups WHERE relative != '' AND size"))
