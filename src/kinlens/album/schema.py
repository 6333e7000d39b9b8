"""Creating an album's tables, and upgrading those of an earlier format. Each is one transaction."""

import posixpath
from pathlib import Path

from kinlens.album.database import Connection
from kinlens.album.names import compute_search_key
from kinlens.errors import DataError

APPLICATION_ID = 0x4B494E4C  # "KINL"
SCRIPTS = "schema.sql", "schema_2.sql"  # script n leads from version n to version n + 1


def check_schema(db: Connection) -> bool:
    """Return whether the album has the current format. An empty file does not."""
    # SQLite takes any one-byte file for an empty database.
    is_page_aligned = db.database.path.stat().st_size % 512 == 0
    if not db.fetch_value("SELECT count(*) FROM sqlite_schema") and is_page_aligned:
        return False
    if db.fetch_value("PRAGMA application_id") != APPLICATION_ID:
        raise DataError(f"{db.database.name} is not a kinlens album.")
    if (version := db.fetch_value("PRAGMA user_version")) > len(SCRIPTS):
        raise DataError(f"{db.database.name} is from a later kinlens. Upgrade to open it.")
    return bool(version == len(SCRIPTS))


def ensure_schema(db: Connection) -> None:
    if check_schema(db):
        return
    db.execute("PRAGMA journal_mode = WAL")
    db.sqlite.create_function("compute_search_key", 1, compute_search_key)
    db.sqlite.create_function("compute_brightness", 1, lambda look: sum(look) / len(look))
    db.sqlite.create_function("get_directory", 1, posixpath.dirname)
    with db.transaction():
        for name in SCRIPTS[db.fetch_value("PRAGMA user_version") :]:
            db.sqlite.executescript(Path(__file__).with_name(name).read_text("utf-8"))
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {len(SCRIPTS)}")
