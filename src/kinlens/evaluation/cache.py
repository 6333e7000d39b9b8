"""A cache of feature vectors between runs, keyed by photo content and describer."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs

from kinlens.core.arrays import Floats

logger = logging.getLogger(__name__)


@dataclass
class VectorCache:
    database: sqlite3.Connection | None  # None if the cache is disabled or has failed

    def get(self, key: str) -> Floats | None:
        row = self._execute_query("SELECT vector FROM vectors WHERE key = ?", key)
        return None if row is None else np.frombuffer(row[0], np.float32)

    def put(self, key: str, vector: Floats) -> None:
        self._execute_query("REPLACE INTO vectors VALUES (?, ?)", key, vector.astype("f").tobytes())

    def _execute_query(self, statement: str, *params: object) -> tuple[bytes] | None:
        if self.database:
            try:
                row: tuple[bytes] | None = self.database.execute(statement, params).fetchone()
                return row
            except sqlite3.Error as error:
                logger.warning("Continuing without the cache: %s", error)
                self.database = None
        return None


@contextmanager
def open_vector_cache(enabled: bool) -> Iterator[VectorCache]:
    """Open the cache. A full disk or a damaged file only disables it."""
    directory = Path(os.environ.get("KINLENS_CACHE") or platformdirs.user_cache_dir("kinlens"))
    database = None
    try:
        if enabled:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            database = sqlite3.connect(directory / "vectors.sqlite", autocommit=True)
            database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB)"
            )
    except (OSError, sqlite3.Error) as error:
        logger.warning("Continuing without the cache in %s: %s", directory, error)
    with closing(database) if database else nullcontext():
        yield VectorCache(database)
