"""Finding files, and writing them atomically."""

import io
import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO
from unicodedata import normalize

from kinlens.core.config import BASE_DIRECTORY
from kinlens.errors import DataError, LimitError

type PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Write a temporary file in the same directory, then rename it to `path`.

    An existing file keeps its mode and owner. If this process may not assign that owner, the
    finished content is copied into the existing file instead.
    """
    target = Path(path).resolve()
    temporary_path = target.parent / f".{secrets.token_hex(8)}.part"
    try:
        is_existing = target.is_file()
        opener = partial(os.open, mode=0o600 if is_existing else 0o666)
        with open(temporary_path, "xb", opener=opener) as file:
            is_replaceable = not is_existing or _copy_permissions(target, temporary_path)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if is_replaceable:
            temporary_path.replace(target)
        else:
            _overwrite_file(temporary_path, target)
    except OSError as error:
        raise DataError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _copy_permissions(source: Path, target: Path) -> bool:
    """Copy the owner, mode and access control list. Return False if the owner cannot be set."""
    expected, actual = source.stat(), target.stat()
    if (expected.st_uid, expected.st_gid) != (actual.st_uid, actual.st_gid):
        try:
            os.chown(target, expected.st_uid, expected.st_gid)
        except OSError:
            return False
    with suppress(OSError):  # FAT and some network file systems have no modes
        shutil.copystat(source, target)
        os.utime(target)
    return True


def _overwrite_file(source: Path, target: Path) -> None:
    """Write the bytes past the old end first, so that a full disk leaves the old content whole."""
    with source.open("rb") as reader, target.open("r+b") as writer:
        old_size = reader.seek(writer.seek(0, os.SEEK_END))
        try:
            shutil.copyfileobj(reader, writer)
            writer.flush()
        except OSError:
            os.truncate(target, old_size)
            raise
        reader.seek(writer.seek(0))
        shutil.copyfileobj(reader, writer)
        writer.truncate()
        os.fsync(writer.fileno())


def write_text(path: PathLike, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def resolve_path(path: PathLike) -> Path:
    """Resolve `path` against the client's working directory, also on a Dask worker."""
    return Path(BASE_DIRECTORY.get(), path)


def read_bytes(path: PathLike, max_bytes: int = 500_000_000) -> bytes:
    try:
        if resolve_path(path).stat().st_size > max_bytes:
            raise LimitError(f"{path} is larger than the limit of {max_bytes // 10**6} MB.")
        return resolve_path(path).read_bytes()
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error


def read_text(path: PathLike, max_bytes: int = 500_000_000) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path, max_bytes)), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error


def create_directory(path: PathLike) -> Path:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"The folder {path} cannot be made: {error.strerror}.") from error
    return Path(path)


def find_files(directory: Path, suffixes: Collection[str]) -> list[Path]:
    """Find files with these suffixes, recursively and in any case, except hidden ones."""
    paths = []
    for parent, subdirectories, names in directory.walk():
        subdirectories[:] = [
            name for name in subdirectories if not name.startswith((".", "@eaDir"))
        ]
        paths += [parent / name for name in names if not name.startswith(".")]
    return sorted(path for path in paths if path.suffix.lower() in suffixes)


def resolve_listed_path(text: str, directory: Path) -> Path:
    """Resolve a path from a list file, with either separator, in NFC or NFD."""
    normalized = text.strip().replace("\\", "/")
    if normalized.isascii():
        return directory / normalized
    spellings = [normalized, normalize("NFC", normalized), normalize("NFD", normalized)]
    # A name may end in a page's or a face's number.
    existing = (
        spelling
        for spelling in spellings
        if os.path.lexists(directory / re.sub(r"(#page=\d+)?(#\d+)?$", "", spelling))
    )
    return directory / next(existing, normalized)
