"""The rows of `photos` that are prints, and the columns that say how a file is split and turned."""

from kinlens.album.database import Connection
from kinlens.album.queries.photos import select_photos
from kinlens.album.queries.rows import PhotoRow

type Layout = tuple[str | None, int | None]  # `user_prints` and `user_orientation`


def select_prints(db: Connection, scan_id: int, *, with_hidden: bool = False) -> list[PhotoRow]:
    return select_photos(db, "scan = ? AND (? OR NOT is_hidden)", scan_id, with_hidden)


def insert_print(db: Connection, scan_id: int, corners: str) -> int:
    """It has its scan's summary until its own pixels are read."""
    columns = "width, height, orientation, video, people, coloured, look, sidecar_orientation"
    query = f"""INSERT INTO photos (digest, bytes, finder, scan, corners, {columns})
        SELECT randomblob(32), 0, '', id, ?, {columns} FROM photos WHERE id = ? RETURNING id"""
    return int(db.fetch_value(query, corners, scan_id))


def move_face(db: Connection, face_id: int, photo_id: int) -> None:
    db.execute("UPDATE faces SET photo = ? WHERE id = ?", photo_id, face_id)


def select_changed_ids(db: Connection, step_id: int) -> list[int]:
    """Return the files' photos whose layout a step changed."""
    query = "SELECT DISTINCT file_photo FROM old_layouts JOIN photos USING (id) WHERE step = ?"
    return db.fetch_column(query, step_id)


def select_history(db: Connection, photo_id: int) -> dict[int, Layout]:
    """Return the layout before each step that changed it."""
    query = "SELECT step, user_prints, user_orientation FROM old_layouts WHERE id = ?"
    return {step: (layout, code) for step, layout, code in db.execute(query, photo_id)}


def insert_history(db: Connection, photo_id: int, step_id: int, layout: Layout) -> None:
    db.execute("INSERT OR IGNORE INTO old_layouts VALUES (?, ?, ?, ?)", step_id, photo_id, *layout)
