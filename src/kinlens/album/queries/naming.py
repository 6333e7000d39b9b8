"""The households of the tree, and the faces that have no name."""

from kinlens.album.database import Connection


def select_household_members(db: Connection) -> list[tuple[str, str, int]]:
    """Return each (family, tree id, whether a parent). Adopted and foster children are members."""
    query = """SELECT family, a, 1 FROM couples WHERE a NOT NULL
        UNION SELECT family, b, 1 FROM couples WHERE b NOT NULL
        UNION SELECT family, child, 0 FROM descents ORDER BY 1, 2"""
    return list(db.execute(query))


def select_unnamed_appearances(db: Connection) -> list[tuple[int, int, int]]:
    """Return each (group id, cover's face id, photo). The versions of a photo count as one."""
    query = """SELECT DISTINCT grp, cover, coalesce(photos.origin, photos.id) FROM faces
        JOIN groups ON groups.id = grp JOIN photos ON photos.id = photo
        WHERE key IS NULL AND cover NOT NULL ORDER BY 1, 3"""
    return list(db.execute(query))
