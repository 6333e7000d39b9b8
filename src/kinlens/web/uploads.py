"""Uploads, which are streamed to disk."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import anyio
from fastapi import Query, Request
from starlette.requests import ClientDisconnect

import kinlens

FileName = Annotated[str, Query(min_length=1, max_length=500)]

INVALID_NAME_PATTERN = re.compile(
    r'[<>:"/\\|?*\x00-\x1f]' if os.name == "nt" else r"[/\x00-\x1f\ud800-\udfff]"
)
MAX_NAME_BYTES = 240


def check_file_name(name: str) -> str:
    """Check that `name` is a single path component."""
    if not name.strip(". "):
        raise kinlens.SettingError(f"{name!r} cannot be a file's name.")
    if invalid := INVALID_NAME_PATTERN.search(name):
        raise kinlens.SettingError(f"A file's name cannot have {invalid[0]!r}, got {name!r}.")
    if (size := len(name.encode(errors="replace"))) > MAX_NAME_BYTES:
        raise kinlens.SettingError(f"A file's name can have {MAX_NAME_BYTES} bytes, got {size}.")
    return name


def hide_path(error: kinlens.KinlensError, path: Path, name: str) -> kinlens.KinlensError:
    """Replace a temporary `path` in the error's message with the `name` that the user knows."""
    error.args = (str(error).replace(str(path), name),)
    return error


async def receive_upload[T](request: Request, path: Path, name: str, process: Callable[[], T]) -> T:
    """Write the request body to `path` and call `process`. On failure, delete the file."""
    is_created = False
    try:
        await anyio.Path(path.parent).mkdir(parents=True, exist_ok=True)
        async with await anyio.open_file(path, "xb") as file:
            is_created = True
            async for chunk in request.stream():
                await file.write(chunk)
        return await anyio.to_thread.run_sync(process)
    except (kinlens.KinlensError, OSError, ClientDisconnect) as error:
        if is_created:
            path.unlink(missing_ok=True)
        if isinstance(error, kinlens.KinlensError):
            raise hide_path(error, path, name) from None
        cause = getattr(error, "strerror", "the transfer was interrupted")
        raise kinlens.DataError(f"{name} cannot be uploaded: {cause}.") from error
