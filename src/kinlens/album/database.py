"""The album's file: connections, transactions, and the encoding of paths and embeddings."""

import json
import logging
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from kinlens.core.arrays import Floats, Vectors
from kinlens.detection.context import Networks
from kinlens.errors import DataError
from kinlens.io.files import PathLike
from kinlens.io.page_paths import split_page_path

logger = logging.getLogger(__name__)

# SQLite's own wait ignores Ctrl+C, so it is short, and `Connection.execute` repeats it.
BUSY_POLL_SECONDS, BUSY_WARNING_SECONDS, BUSY_TIMEOUT_SECONDS = 0.1, 2, 600
CHECKPOINT_ATTEMPTS = 50


class AlbumDatabase:
    """Each use opens its own connection, so any number of threads may share an instance."""

    def __init__(self, path: PathLike, *, create: bool) -> None:
        self.path, self.name = Path(path).resolve(), os.fspath(path)
        self._path_prefix = os.path.join(self.path.parent, "")  # noqa: PTH118
        if not create and not os.path.isfile(self.path):  # noqa: PTH113 - it never raises
            raise DataError(f"There is no album at {path}. `kinlens album add` starts one.")
        if not os.path.isdir(self.path.parent):  # noqa: PTH112
            raise DataError(f"{path} cannot be written: its directory does not exist.")
        self._temporary_directory: TemporaryDirectory[str] | None = None
        self._file = self.path
        is_writable = all(os.access(p, os.W_OK) for p in (self.path, self.path.parent))
        self.is_read_only = os.path.isfile(self.path) and not is_writable  # noqa: PTH113
        if self.is_read_only and os.path.lexists(f"{self.path}-wal"):
            self.use_temporary_copy()  # an immutable connection would ignore the log

    def check_writable(self) -> None:
        if self.is_read_only:
            cure = "Copy it to a writable directory to change it."
            raise DataError(f"The album {self.name} or its directory is read-only. {cure}")

    def use_temporary_copy(self) -> None:
        """Read a private copy of a read-only album from now on, which can be upgraded."""
        if self._temporary_directory:
            return
        self._temporary_directory = TemporaryDirectory(prefix="kinlens-")
        self._file = Path(self._temporary_directory.name, self.path.name)
        try:
            for suffix in ("", "-wal"):
                if os.path.lexists(f"{self.path}{suffix}"):
                    shutil.copyfile(f"{self.path}{suffix}", f"{self._file}{suffix}")
        except OSError as error:
            message = f"The read-only album {self.name} cannot be copied to {self._file}"
            raise DataError(f"{message}: {error.strerror}.") from error

    @contextmanager
    def connect(self, networks: Networks, mode: str = "rw") -> Iterator[Connection]:
        # WAL mode creates files beside the album even to read it, unless it is immutable.
        is_immutable = self.is_read_only and not self._temporary_directory
        uri = f"{self._file.as_uri()}?mode={'ro&immutable=1' if is_immutable else mode}"
        try:
            sqlite = sqlite3.connect(uri, timeout=BUSY_POLL_SECONDS, uri=True, autocommit=True)
            with closing(sqlite):
                db = Connection(sqlite, self, networks)
                db.execute("PRAGMA foreign_keys = ON")
                # Deleted rows are always overwritten: `forget` must leave no older copy behind.
                db.execute("PRAGMA secure_delete = ON")
                yield db
        except sqlite3.DatabaseError as error:
            raise DataError(_format_error(error, self.name)) from error
        except OverflowError, UnicodeEncodeError:
            raise DataError(f"The album {self.name} holds nothing with that id or name.") from None

    def encode_path(self, path: PathLike) -> bytes:
        """Paths below the album's directory are relative, so that the two can move together."""
        return os.fsencode(os.fspath(path).removeprefix(self._path_prefix).replace(os.sep, "/"))

    def decode_path(self, key: bytes) -> Path:
        return self.path.parent / os.fsdecode(key)


@dataclass(frozen=True, slots=True)
class Connection:
    """An open album, with the networks of the public call that opened it."""

    sqlite: sqlite3.Connection
    database: AlbumDatabase
    networks: Networks

    @property
    def embedder_digest(self) -> str:
        """Embeddings are comparable only within one network, so every query filters by this."""
        return self.networks.embedder.digest

    def execute(self, query: str, *values: object) -> sqlite3.Cursor:
        """A list is bound as a JSON array, for `json_each`. It waits for another's lock."""
        parameters = [json.dumps(value) if isinstance(value, list) else value for value in values]
        start, has_warned = time.monotonic(), False
        while True:
            try:
                return self.sqlite.execute(query, parameters)
            except sqlite3.OperationalError as error:
                elapsed = time.monotonic() - start
                if _get_error_code(error) != sqlite3.SQLITE_BUSY or elapsed > BUSY_TIMEOUT_SECONDS:
                    raise
            if elapsed > BUSY_WARNING_SECONDS and not has_warned:
                has_warned = True
                message = "Waiting for another program that has locked %s. Ctrl+C cancels."
                logger.warning(message, self.database.name)
            time.sleep(0.01)  # some statements fail at once, without SQLite's wait

    def fetch_value(self, query: str, *values: object) -> Any:
        row = self.execute(query, *values).fetchone()
        return row and row[0]

    def fetch_column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.execute(query, *values)]

    def fetch_rows[R: NamedTuple](self, row_type: type[R], query: str, *values: object) -> list[R]:
        """Each field of `row_type` takes the first result column of its name."""
        cursor = self.execute(query, *values)
        names = [column[0] for column in cursor.description]
        get_fields = itemgetter(*map(names.index, row_type._fields))
        return list(map(row_type._make, map(get_fields, cursor)))

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        self.execute(f"BEGIN {mode}")
        try:
            yield
            self.execute("COMMIT")
        finally:
            if self.sqlite.in_transaction:
                self.execute("ROLLBACK")

    def get_data_version(self) -> int:
        """It changes when another connection commits."""
        return int(self.fetch_value("PRAGMA data_version"))

    def relax_durability(self) -> None:
        """A power cut may then lose the last transactions, but cannot corrupt the file."""
        self.execute("PRAGMA synchronous = NORMAL")

    def purge_deleted_rows(self) -> bool:
        """Return False if another connection keeps the write-ahead log from being truncated."""
        self.execute("VACUUM")  # pages may keep copies of rows from before they were moved
        query = "PRAGMA wal_checkpoint(TRUNCATE)"
        return any(not self.fetch_value(query) for _ in range(CHECKPOINT_ATTEMPTS))


def is_missing(path: Path) -> bool:
    """A file that cannot be reached, as in an unreadable directory, is not missing."""
    try:
        split_page_path(path)[0].lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def normalize_path(path: PathLike) -> Path:
    """Resolve linked directories only: a link to a file keeps its name, and so its sidecar."""
    if os.path.isdir(path):  # noqa: PTH112 - it never raises, whatever the name
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(Path(path).parent), Path(path).name)


def encode_embedding(embedding: Floats) -> bytes:
    return embedding.astype("<f2").tobytes()


def decode_embeddings(blobs: list[bytes]) -> Vectors:
    width = len(blobs[0]) // 2 if blobs else 0
    return np.frombuffer(b"".join(blobs), "<f2").reshape(len(blobs), width).astype(np.float32)


def _get_error_code(error: sqlite3.DatabaseError) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _format_error(error: sqlite3.DatabaseError, name: str) -> str:
    if (code := _get_error_code(error)) == sqlite3.SQLITE_BUSY:
        return f"The album {name} is locked by another program. Close that program and try again."
    if code == sqlite3.SQLITE_NOTADB:
        return f"{name} is not a kinlens album."
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        cure = "What it held is safe: free some space and run the command again."
        return f"{name} cannot be written ({error}). {cure}"
    return f"The album {name} cannot be used: {error}."
