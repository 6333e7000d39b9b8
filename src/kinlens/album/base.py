"""The transactions that every method of `Album` runs in."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kinlens.album import editing
from kinlens.album.database import AlbumDatabase, Connection
from kinlens.album.migration import migrate_album
from kinlens.album.results import Change
from kinlens.detection.context import get_networks


class AlbumBase:
    def __init__(self, database: AlbumDatabase) -> None:
        self._database, self.path = database, database.path

    @contextmanager
    def _read(self, *, migrate: bool = False) -> Iterator[Connection]:
        with self._database.connect(get_networks()) as db:
            if migrate:
                migrate_album(db, None)
            with db.transaction("DEFERRED"):
                yield db

    @contextmanager
    def _write(self, *, migrate: bool = False) -> Iterator[Connection]:
        self._database.check_writable()
        with self._database.connect(get_networks()) as db:
            if migrate:
                migrate_album(db, None)
            yield db

    def _edit(self, edit: Callable[[Connection], editing.EditResult]) -> Change:
        with self._write() as db:
            return editing.apply_edit(db, edit)
