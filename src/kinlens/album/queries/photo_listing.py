"""The columns by which photos are filtered and sorted."""

from collections import defaultdict
from typing import NamedTuple

from kinlens.album.database import Connection


class ListingRow(NamedTuple):
    id: int
    path: bytes
    date: str | None
    earliest: float
    latest: float
    people: float


def select_rows(db: Connection) -> list[ListingRow]:
    """Return a row for each file, or for each of its prints. A photo with copies has several."""
    query = """SELECT id, path, date, earliest, latest, people
        FROM listed_photos JOIN files ON file_photo = photo ORDER BY path, id"""
    return db.fetch_rows(ListingRow, query)


def select_confirmed_names(db: Connection) -> dict[int, list[str]]:
    """Return the names in each photo, by photo id."""
    query = """SELECT photo, name FROM faces JOIN groups ON groups.id = grp
        WHERE basis NOT NULL AND name NOT NULL"""
    names = defaultdict(list)
    for photo_id, name in db.execute(query):
        names[photo_id].append(name)
    return names
