"""The undo history: the `steps` table, and the `old_*` tables with each step's previous values."""

from kinlens.album.database import Connection
from kinlens.album.errors import StaleChangeError
from kinlens.errors import DataError

MAX_STEPS, MAX_TREES = 200, 10
TREE_COLUMNS = {
    "relatives": "id, name, sex, born, died, first, last, key",
    "couples": "family, a, b",
    "descents": "child, family, side, parent, kind",
    "names": "relative, key, search_key, is_inferred",
}
TRACKED_COLUMNS = {  # the table and the columns of each history table
    "old_faces": ("faces", "grp, basis, state"),
    "old_groups": ("groups", "name, key, search_key, relative, past_links, is_auto_linked"),
    "old_photos": ("photos", "date, earliest, latest, dated_by"),
    "old_layouts": ("photos", "user_prints, user_orientation"),
}


def begin_step(db: Connection) -> int:
    """From here on, this connection saves each row before its first update."""
    step_id = int(db.fetch_value("INSERT INTO steps (what) VALUES ('') RETURNING id"))
    for history, (table, columns) in TRACKED_COLUMNS.items():
        db.execute(f"""CREATE TEMP TRIGGER keep_{history} AFTER UPDATE OF {columns} ON {table} BEGIN
            INSERT OR IGNORE INTO {history} (step, id, {columns})
            VALUES ({step_id}, old.id, old.{columns.replace(", ", ", old.")}); END""")
    return step_id


def save_tree(db: Connection, step_id: int) -> None:
    """The history ends where it would hold more than MAX_TREES trees."""
    for table, columns in TREE_COLUMNS.items():
        query = f"INSERT INTO old_{table} SELECT ?, {columns} FROM {table} ORDER BY rowid"
        db.execute(query, step_id)
    db.execute("UPDATE steps SET has_tree = 1 WHERE id = ?", step_id)
    query = "SELECT id FROM steps WHERE has_tree ORDER BY id DESC LIMIT 1 OFFSET ?"
    db.execute(f"DELETE FROM steps WHERE id <= ({query})", MAX_TREES)


def has_tree(db: Connection, step_id: int) -> bool:
    return bool(db.fetch_value("SELECT has_tree FROM steps WHERE id = ?", step_id))


def restore_tree(db: Connection, step_id: int) -> None:
    for table, columns in TREE_COLUMNS.items():
        db.execute(f"DELETE FROM {table}")
        query = f"INSERT INTO {table} ({columns}) SELECT {columns} FROM old_{table} WHERE step = ?"
        db.execute(f"{query} ORDER BY rowid", step_id)


def finish_step(db: Connection, step_id: int, description: str) -> None:
    for history in TRACKED_COLUMNS:
        db.execute(f"DROP TRIGGER keep_{history}")
    db.execute("UPDATE refusals SET step = ? WHERE step IS NULL", step_id)
    db.execute("UPDATE steps SET what = ? WHERE id = ?", description, step_id)
    query = "DELETE FROM steps WHERE id NOT IN (SELECT id FROM steps ORDER BY id DESC LIMIT ?)"
    db.execute(query, MAX_STEPS)


def resolve_last_step(db: Connection, expected_id: int | None) -> int:
    step_id, description = db.execute("SELECT max(id), what FROM steps").fetchone()
    if expected_id is not None and expected_id != step_id:
        if db.fetch_value("SELECT 1 FROM steps WHERE id = ?", expected_id):
            raise StaleChangeError(f"A later change must be undone first: {description}")
        raise StaleChangeError("That change is already undone, or is no longer in the history.")
    if not step_id:
        raise DataError("There is nothing to undo.")
    return int(step_id)


def revert_step(db: Connection, step_id: int) -> str:
    """Return its description."""
    # A name stays on a group that has received imported faces since.
    query = """DELETE FROM old_groups WHERE step = ?1 AND name IS NULL AND id IN (SELECT grp FROM
        faces WHERE basis = 'imported' AND id NOT IN (SELECT id FROM old_faces WHERE step = ?1))"""
    db.execute(query, step_id)
    for history, (table, columns) in TRACKED_COLUMNS.items():
        query = f"""UPDATE {table} SET ({columns}) = (SELECT {columns} FROM {history} AS old
            WHERE step = ?1 AND old.id = {table}.id)
            WHERE id IN (SELECT id FROM {history} WHERE step = ?1)"""
        db.execute(query, step_id)
    db.execute("DELETE FROM refusals WHERE step = ?", step_id)
    return str(db.fetch_value("DELETE FROM steps WHERE id = ? RETURNING what", step_id))


def clear_history(db: Connection) -> None:
    db.execute("DELETE FROM steps")
