"""The `faces` table, and the tables that hold each face's crop, refusals and exported name."""

from kinlens.album.database import Connection
from kinlens.album.queries.rows import FaceRow
from kinlens.errors import DataError
from kinlens.io.regions import Box, compute_face_overlap

IDS = "(SELECT value FROM json_each(?))"  # binds a list of any length for IN
PRESENT = "state IS NOT 'removed'"
IN_PHOTO = "faces.photo IN (SELECT ?1 UNION ALL SELECT id FROM photos WHERE scan = ?1)"
UNDECIDED = "basis IS NULL AND state IS NULL AND id NOT IN (SELECT face FROM refusals)"
COLUMNS = """faces.*, (SELECT min(path) FROM files WHERE files.photo = file_photo) AS path,
    width, height, date, earliest, latest, dated_by, groups.name, relative, born, died, first, last,
    person_id, corners, display_orientation"""
TABLES = """faces LEFT JOIN groups ON groups.id = grp LEFT JOIN relatives ON relatives.id = relative
    JOIN photos ON photos.id = faces.photo"""
FACES = f"SELECT {COLUMNS} FROM {TABLES} AND {PRESENT}"
# For exports: `photo` and the frame are the file's, and the date is the print's. A row takes the
# first column of each name.
FILE_FACES = f"""SELECT file_photo AS photo, NULL AS corners, 1 AS display_orientation, {COLUMNS}
    FROM {TABLES}"""


def get_face(db: Connection, face_id: int) -> FaceRow:
    if not (rows := db.fetch_rows(FaceRow, f"{FACES} WHERE faces.id = ?", face_id)):
        raise DataError(f"The album has no face {face_id}.")
    return rows[0]


def select_all(db: Connection) -> list[FaceRow]:
    """Return every face as one of its file, neither split nor rotated."""
    return db.fetch_rows(FaceRow, f"{FILE_FACES} WHERE {PRESENT} ORDER BY path, second, x0 + x1")


def select_by_photo(db: Connection, photo_id: int, *, with_removed: bool = False) -> list[FaceRow]:
    """The faces of a scan include those of its prints."""
    query = f"SELECT {COLUMNS} FROM {TABLES} WHERE {IN_PHOTO} AND (?2 OR {PRESENT})"
    return db.fetch_rows(FaceRow, f"{query} ORDER BY faces.id", photo_id, with_removed)


def select_by_group(db: Connection, group_id: int, offset: int, limit: int) -> list[FaceRow]:
    query = f"{FACES} WHERE grp = ? ORDER BY basis IS NULL, quality DESC, faces.id LIMIT ? OFFSET ?"
    return db.fetch_rows(FaceRow, query, group_id, limit, offset)


def select_conflicts(db: Connection, step_id: int | None) -> list[FaceRow]:
    """Return the confirmed faces dated outside a lifespan: all, or those that a step changed."""
    changed = """faces.id IN (SELECT id FROM old_faces WHERE step = ?1 UNION SELECT id FROM faces
        WHERE grp IN (SELECT id FROM old_groups WHERE step = ?1)
        OR photo IN (SELECT id FROM old_photos WHERE step = ?1))"""
    query = f"""{FACES} WHERE {changed if step_id else "?1 IS NULL"} AND basis NOT NULL AND
        (latest <= first OR (earliest >= last AND dated_by IS NOT 'camera')) ORDER BY faces.id"""
    return db.fetch_rows(FaceRow, query, step_id)


def select_exportable(db: Connection) -> list[FaceRow]:
    """Return the faces of still photos whose sidecar must gain or lose a name."""
    query = f"""{FILE_FACES} WHERE second IS NULL AND (state = 'removed' OR grp NOT NULL AND
        (basis NOT NULL OR faces.id IN (SELECT face FROM refusals UNION SELECT face FROM exported)))
        ORDER BY faces.id"""
    return [row for row in db.fetch_rows(FaceRow, query) if not _is_redrawn(db, row)]


def _is_redrawn(db: Connection, row: FaceRow) -> bool:
    others = select_by_photo(db, row.photo) if row.state == "removed" else []
    return any(other.basis and compute_face_overlap(row.box, other.box) for other in others)


def select_undecided_ids(db: Connection, photo_id: int) -> set[int]:
    return set(db.fetch_column(f"SELECT id FROM faces WHERE {IN_PHOTO} AND {UNDECIDED}", photo_id))


def select_decided_ids(db: Connection, photo_id: int) -> set[int]:
    query = f"SELECT id FROM faces WHERE {IN_PHOTO} AND NOT ({UNDECIDED})"
    return set(db.fetch_column(query, photo_id))


def select_version_ids(db: Connection, face_ids: list[int]) -> list[int]:
    """Return `face_ids`, and the same faces in the other versions of their photos."""
    query = f"SELECT id FROM faces WHERE origin IN (SELECT origin FROM faces WHERE id IN {IDS})"
    return sorted({*face_ids, *db.fetch_column(query, face_ids)})


def select_box_pairs(db: Connection, first_id: int, second_id: int) -> list[tuple[Box, Box]]:
    """Return the boxes of each face that two versions of a file share."""
    query = f"SELECT origin, x0, y0, x1, y1 FROM faces WHERE {IN_PHOTO} AND origin NOT NULL"
    first, second = ({r[0]: r[1:] for r in db.execute(query, key)} for key in (first_id, second_id))
    return [(box, second[origin]) for origin, box in first.items() if origin in second]


def copy_face(db: Connection, face_id: int) -> int:
    """Insert a version of the face into the same photo, with its decisions and their history."""
    db.execute("UPDATE faces SET origin = id WHERE id = ? AND origin IS NULL", face_id)
    columns = "photo, second, x0, y0, x1, y1, quality, grp, basis, origin, state"
    query = f"INSERT INTO faces ({columns}) SELECT {columns} FROM faces WHERE id = ? RETURNING id"
    copy_id = int(db.fetch_value(query, face_id))
    for table, key, columns in (
        ("vectors", "face", "network, vector"),
        ("crops", "face", "jpeg"),
        ("refusals", "face", "grp, step"),
        ("exported", "face", "name"),
        ("old_faces", "id", "step, grp, basis, state"),
    ):
        query = f"INSERT INTO {table} ({key}, {columns}) SELECT ?, {columns} FROM {table}"
        db.execute(f"{query} WHERE {key} = ?", copy_id, face_id)
    return copy_id


def select_releasable(db: Connection) -> dict[int, int]:
    """Return the group id of each suggestion that may be regrouped."""
    # A name or a refusal of a group without confirmed faces refers to its suggestions.
    query = """SELECT id, grp FROM faces WHERE basis IS NULL AND grp NOT NULL AND grp NOT IN (
        SELECT id FROM groups WHERE key NOT NULL UNION SELECT grp FROM refusals
        EXCEPT SELECT grp FROM faces WHERE basis NOT NULL)"""
    return dict(db.execute(query))


def has_ungrouped(db: Connection) -> bool:
    return bool(db.fetch_value(f"SELECT id FROM faces WHERE grp IS NULL AND {PRESENT}"))


def find_duplicate(db: Connection, face_ids: list[int], group_id: int) -> int | None:
    """Return a face of a frame that has several confirmed faces of the group, one in `face_ids`."""
    query = f"""SELECT min(id) FROM faces WHERE grp = ? AND basis NOT NULL
        GROUP BY photo, second HAVING count(*) > 1 AND max(id IN {IDS})"""
    return next(iter(db.fetch_column(query, group_id, face_ids)), None)


def upsert_face(
    db: Connection,
    face_id: int | None,
    photo_id: int,
    second: float | None,
    box: Box,
    quality: float,
) -> int:
    query = """INSERT INTO faces (id, photo, second, x0, y0, x1, y1, quality)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE
        SET (photo, second, x0, y0, x1, y1, quality) = (?2, ?3, ?4, ?5, ?6, ?7, ?8) RETURNING id"""
    return int(db.fetch_value(query, face_id, photo_id, second, *box, quality))


def insert_drawn_face(db: Connection, photo_id: int, box: Box, quality: float) -> int:
    """The history tracks updates only, so it gets the state that an undo must leave."""
    query = """INSERT INTO faces (photo, x0, y0, x1, y1, quality, state)
        VALUES (?, ?, ?, ?, ?, ?, 'undone') RETURNING id"""
    face_id = int(db.fetch_value(query, photo_id, *box, quality))
    db.execute("UPDATE faces SET state = 'drawn' WHERE id = ?", face_id)
    return face_id


def delete_undone(db: Connection) -> None:
    """A face whose name is in a sidecar stays as a removed one, or the name would come back."""
    db.execute("""UPDATE faces SET state = 'removed'
        WHERE state = 'undone' AND id IN (SELECT face FROM exported)""")
    db.execute("DELETE FROM faces WHERE state = 'undone'")


def mark_removed(db: Connection, face_ids: list[int]) -> None:
    query = f"UPDATE faces SET (state, grp, basis) = ('removed', NULL, NULL) WHERE id IN {IDS}"
    db.execute(query, face_ids)


def select_removed(db: Connection) -> list[FaceRow]:
    return db.fetch_rows(FaceRow, f"{FILE_FACES} WHERE state = 'removed'")


def set_quality(db: Connection, face_id: int, quality: float) -> None:
    db.execute("UPDATE faces SET quality = ? WHERE id = ?", quality, face_id)


def set_group(db: Connection, face_ids: list[int], group_id: int) -> None:
    """Each face stays confirmed or suggested."""
    db.execute(f"UPDATE faces SET grp = ? WHERE id IN {IDS}", group_id, face_ids)


def assign_group(db: Connection, face_ids: list[int], group_id: int, basis: str | None) -> None:
    db.execute(f"UPDATE faces SET grp = ?, basis = ? WHERE id IN {IDS}", group_id, basis, face_ids)


def assign_imported_group(db: Connection, face_ids: list[int], group_id: int) -> None:
    query = (
        f"UPDATE faces SET grp = ?, basis = 'imported' WHERE id IN {IDS} AND basis IS NOT 'user'"
    )
    db.execute(query, group_id, face_ids)


def delete_faces(db: Connection, face_ids: list[int]) -> None:
    db.execute(f"DELETE FROM faces WHERE id IN {IDS}", face_ids)


def get_crop(db: Connection, face_id: int) -> bytes:
    return db.fetch_value("SELECT jpeg FROM crops WHERE face = ?", face_id) or b""


def replace_crop(db: Connection, face_id: int, jpeg: bytes) -> None:
    db.execute("REPLACE INTO crops (face, jpeg) VALUES (?, ?)", face_id, jpeg)


def select_refusals(db: Connection) -> list[tuple[int, int]]:
    """Return every (face id, group id) that the user has rejected."""
    return list(db.execute("SELECT face, grp FROM refusals"))


def select_refused_groups(db: Connection, face_id: int) -> list[int]:
    return db.fetch_column("SELECT grp FROM refusals WHERE face = ?", face_id)


def select_refused_faces(db: Connection, group_id: int) -> list[int]:
    return db.fetch_column("SELECT face FROM refusals WHERE grp = ?", group_id)


def insert_refusal(db: Connection, face_id: int, group_id: int | None) -> None:
    """Without a group, the row violates NOT NULL and is ignored."""
    db.execute("INSERT OR IGNORE INTO refusals (face, grp) VALUES (?, ?)", face_id, group_id)


def is_exported_name(db: Connection, face_id: int, name: str) -> bool:
    return bool(db.fetch_value("SELECT 1 FROM exported WHERE face = ? AND name = ?", face_id, name))


def has_exported_name(db: Connection, group_id: int, name: str) -> bool:
    query = "SELECT 1 FROM faces JOIN exported ON face = id WHERE grp = ? AND name = ?"
    return bool(db.fetch_value(query, group_id, name))


def set_exported_name(db: Connection, face_id: int, name: str) -> None:
    """Only a name of the user's is recorded."""
    db.execute("DELETE FROM exported WHERE face = ?", face_id)
    query = "INSERT INTO exported (face, name) SELECT id, ? FROM faces WHERE id = ? AND basis = ?"
    db.execute(query, name, face_id, "user")
