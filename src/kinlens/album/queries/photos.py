"""Photos, their files and directories, and blanks: the positions of forgotten faces."""

from collections.abc import Mapping

from kinlens.album.database import Connection
from kinlens.album.queries.faces import IDS, UNDECIDED
from kinlens.album.queries.rows import BlankRow, FileRow, PhotoRow
from kinlens.io.dates import DateRange
from kinlens.io.regions import Box, compute_face_overlap

DECIDED = "(dated_by IS 'user' OR user_prints NOT NULL OR user_orientation NOT NULL)"
MAX_SUMMARY_DIFFERENCE, MAX_COARSE_DIFFERENCE = 2, 6  # of brightness and contrast, in levels


def select_photos(db: Connection, condition: str = "1", *values: object) -> list[PhotoRow]:
    """Only the query modules pass a `condition`."""
    return db.fetch_rows(PhotoRow, f"SELECT * FROM photos WHERE {condition} ORDER BY id", *values)


def find_photo(db: Connection, photo_id: int | None) -> PhotoRow | None:
    return next(iter(select_photos(db, "id = ?", photo_id)), None)


def find_by_digest(db: Connection, digest: bytes) -> PhotoRow | None:
    return next(iter(select_photos(db, "digest = ?", digest)), None)


def find_by_path(db: Connection, key: bytes) -> PhotoRow | None:
    return find_photo(db, db.fetch_value("SELECT photo FROM files WHERE path = ?", key))


def select_by_brightness(db: Connection, brightness: float, contrast: float) -> list[PhotoRow]:
    condition = """brightness BETWEEN ?1 - ?4 AND ?1 + ?4
        AND (contrast IS NULL OR max(abs(brightness - ?1), abs(contrast - ?2)) < ?3)"""
    limits = MAX_SUMMARY_DIFFERENCE, MAX_COARSE_DIFFERENCE
    subquery = f"id IN (SELECT id FROM photos WHERE {condition})"  # it reads only the index
    return select_photos(db, subquery, brightness, contrast, *limits)


def select_version_ids(db: Connection, photo_ids: list[int]) -> list[int]:
    """Return `photo_ids` and their other versions."""
    query = f"SELECT id FROM photos WHERE origin IN (SELECT origin FROM photos WHERE id IN {IDS})"
    return sorted({*photo_ids, *db.fetch_column(query, photo_ids)})


def select_with_prints(db: Connection, photo_ids: list[int]) -> list[int]:
    """Return `photo_ids` and their prints, hidden or not."""
    return [*photo_ids, *db.fetch_column(f"SELECT id FROM photos WHERE scan IN {IDS}", photo_ids)]


def link_version(
    db: Connection, source_id: int, target_id: int, *, replace_date: bool = False
) -> None:
    """Give a photo without versions the origin of another, its date and the date's history."""
    query = "SELECT origin NOT NULL OR (dated_by IS 'user' AND NOT ?) FROM photos WHERE id = ?"
    if db.fetch_value(query, replace_date, target_id):
        return
    db.execute("UPDATE photos SET origin = id WHERE id = ? AND origin IS NULL", source_id)
    query = "UPDATE photos SET origin = (SELECT origin FROM photos WHERE id = ?) WHERE id = ?"
    db.execute(query, source_id, target_id)
    copy_date(db, source_id, target_id)


def copy_date(db: Connection, source_id: int, target_id: int) -> None:
    """Copy its history too, so that an undo reverts both."""
    columns = "date, earliest, latest, dated_by"
    query = f"""REPLACE INTO old_photos (step, id, {columns})
        SELECT step, ?, {columns} FROM old_photos WHERE id = ?"""
    db.execute(query, target_id, source_id)
    query = f"""UPDATE photos SET ({columns}) =
        (SELECT {columns} FROM photos WHERE id = ?) WHERE id = ?"""
    db.execute(query, source_id, target_id)


def select_dated(db: Connection) -> dict[int, PhotoRow]:
    return {photo.id: photo for photo in select_photos(db, "date NOT NULL AND NOT is_hidden")}


def select_people_probabilities(db: Connection) -> dict[int, float]:
    """Return the probability of a person in each photo that has a file."""
    return dict(db.execute("SELECT id, people FROM listed_photos"))


def select_byte_counts(db: Connection) -> list[int]:
    return db.fetch_column("SELECT bytes FROM photos WHERE finder = ?", db.networks.search_key)


def insert_photo(db: Connection, columns: Mapping[str, object]) -> int:
    names, placeholders = ", ".join(columns), ", ".join("?" * len(columns))
    query = f"INSERT INTO photos ({names}) VALUES ({placeholders}) RETURNING id"
    return int(db.fetch_value(query, *columns.values()))


def update_photo(db: Connection, photo_id: int, columns: Mapping[str, object]) -> None:
    names, placeholders = ", ".join(columns), ", ".join("?" * len(columns))
    query = f"UPDATE photos SET ({names}) = ({placeholders}) WHERE id = ?"
    db.execute(query, *columns.values(), photo_id)


def request_rescan(db: Connection, face_ids: list[int]) -> None:
    """An empty search key makes the next `add` scan the photos of these faces again."""
    query = f"""UPDATE photos SET finder = '' WHERE id IN (SELECT file_photo FROM photos
        WHERE id IN (SELECT photo FROM faces WHERE id IN {IDS}))"""
    db.execute(query, face_ids)


def set_metadata(
    db: Connection, photo_id: int, orientation: int, sidecar_orientation: int, has_people: bool
) -> None:
    query = """UPDATE photos SET orientation = ?2, sidecar_orientation = nullif(?3, 1),
        people = iif(?4 AND scan IS NULL, 1, people) WHERE id = ?1 OR scan = ?1"""
    db.execute(query, photo_id, orientation, sidecar_orientation, has_people)


def mark_people(db: Connection, photo_id: int) -> None:
    db.execute("UPDATE photos SET people = 1 WHERE id = ?", photo_id)


def set_date(db: Connection, photo_id: int, date: DateRange, source: str | None) -> None:
    """Only the user replaces a date of the user's."""
    query = """UPDATE photos SET date = ?1, earliest = ?2, latest = ?3, dated_by = ?4
        WHERE id = ?5 AND (?4 = 'user' OR dated_by IS NOT 'user')"""
    db.execute(query, date.text, date.earliest, date.latest, source, photo_id)


def delete_orphans(db: Connection) -> None:
    """Of a photo without files, keep only the decisions that no version with a file holds."""
    orphans = "(SELECT id FROM photos WHERE file_photo NOT IN (SELECT photo FROM files))"
    db.execute(f"""DELETE FROM faces WHERE photo IN {orphans} AND ({UNDECIDED} OR EXISTS (
        SELECT 1 FROM faces AS other WHERE origin = faces.origin AND grp IS faces.grp
        AND basis IS faces.basis AND state IS faces.state AND photo NOT IN {orphans}))""")
    db.execute(f"UPDATE photos SET finder = '' WHERE id IN {orphans} AND finder != ''")
    # A version keeps its row, by whose digest a restored backup rejoins the others.
    db.execute(f"""DELETE FROM photos WHERE scan IS NULL AND id IN {orphans} AND id NOT IN (
        SELECT file_photo FROM photos WHERE id IN {orphans} AND ({DECIDED} OR origin NOT NULL
        OR id IN (SELECT id FROM old_photos) OR id IN (SELECT id FROM old_layouts)
        OR id IN (SELECT photo FROM faces) OR id IN (SELECT photo FROM blanks)))""")


def select_files(db: Connection) -> list[FileRow]:
    return db.fetch_rows(FileRow, "SELECT files.*, finder FROM files JOIN photos ON id = photo")


def select_paths(db: Connection, photo_id: int) -> list[bytes]:
    return list(select_stamps(db, photo_id))


def select_stamps(db: Connection, photo_id: int) -> dict[bytes, str]:
    """Return the stamp of each file of a photo, or of a print's scan, by path."""
    query = """SELECT path, stamp FROM files
        WHERE photo = (SELECT file_photo FROM photos WHERE id = ?) ORDER BY path"""
    return dict(db.execute(query, photo_id))


def replace_file(db: Connection, key: bytes, photo_id: int, stamp: str, notes: str | None) -> None:
    query = "REPLACE INTO files (path, photo, stamp, notes) VALUES (?, ?, ?, ?)"
    db.execute(query, key, photo_id, stamp, notes)


def delete_files(db: Connection, keys: list[bytes]) -> None:
    db.sqlite.executemany("DELETE FROM files WHERE path = ?", zip(keys))


def select_directories(db: Connection) -> dict[bytes, bool]:
    """Return whether each directory was searched recursively."""
    rows = db.execute("SELECT path, is_recursive FROM directories ORDER BY path")
    return {key: bool(is_recursive) for key, is_recursive in rows}


def insert_directory(db: Connection, key: bytes) -> None:
    db.execute("REPLACE INTO directories (path, is_recursive) VALUES (?, 1)", key)


def delete_directory(db: Connection, key: bytes) -> None:
    """Do nothing while any indexed file is below it."""
    query = """DELETE FROM directories WHERE path = ?
        AND NOT EXISTS (SELECT 1 FROM files WHERE path > ? AND path < ?)"""
    db.execute(query, key, key + b"/", key + b"0")  # "0" follows "/"


def select_blanks(db: Connection, photo_id: int) -> list[BlankRow]:
    """Blanks belong to a file, so a print has those of its whole scan."""
    query = "SELECT * FROM blanks WHERE photo = (SELECT file_photo FROM photos WHERE id = ?)"
    return db.fetch_rows(BlankRow, f"{query} ORDER BY rowid", photo_id)


def select_fingerprinted_blanks(db: Connection) -> list[BlankRow]:
    return db.fetch_rows(BlankRow, "SELECT * FROM blanks WHERE fingerprint NOT NULL ORDER BY rowid")


def insert_blank(db: Connection, blank: BlankRow) -> None:
    """Do nothing if the photo has a blank at that position."""
    others = (other for other in select_blanks(db, blank.photo) if other.second == blank.second)
    if not any(compute_face_overlap(blank.box, other.box) > 0.5 for other in others):
        columns = ", ".join(BlankRow._fields)
        db.execute(f"INSERT INTO blanks ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", *blank)


def select_stale_boxes(db: Connection, photo_id: int) -> list[Box]:
    return list(db.execute("SELECT x0, y0, x1, y1 FROM stale_boxes WHERE photo = ?", photo_id))


def insert_stale_boxes(db: Connection, photo_id: int, boxes: list[Box]) -> None:
    query = "INSERT OR IGNORE INTO stale_boxes (photo, x0, y0, x1, y1) VALUES (?, ?, ?, ?, ?)"
    db.sqlite.executemany(query, [(photo_id, *box) for box in boxes])
