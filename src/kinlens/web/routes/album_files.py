"""Routes that browse the file system, and that open or create an album."""

import mimetypes
import os
from pathlib import Path

from fastapi import APIRouter, Response

import kinlens
from kinlens.web.responses import RequestModel, to_json
from kinlens.web.session import SessionHolder
from kinlens.web.uploads import check_file_name

ALBUM_SUFFIX = ".kinlens"
MOUNT_DIRECTORIES = ("/Volumes", "/media", "/run/media", "/mnt")


class PathRequest(RequestModel):
    path: str = ""


class CreateRequest(RequestModel):
    directory: str
    name: str


def create_router(holder: SessionHolder) -> APIRouter:
    router = APIRouter()

    # POST, since a query string cannot carry a name that is not valid Unicode.
    @router.post("/directory")
    def list_directory(body: PathRequest) -> Response:
        path = resolve_typed_path(body.path)
        try:
            with os.scandir(path) as iterator:
                entries = [entry for entry in iterator if not entry.name.startswith(".")]
        except OSError as error:
            raise kinlens.DataError(f"{path} cannot be opened: {error.strerror}.") from error
        entries.sort(key=lambda entry: entry.name.casefold())
        directories, albums, photo_count = [], [], 0
        for entry in entries:
            if os.path.isdir(entry):  # noqa: PTH112 - it never raises
                directories.append(_describe_path(Path(entry)))
            elif entry.name.lower().endswith(ALBUM_SUFFIX):
                albums.append(_describe_path(Path(entry)))
            else:
                media_type = mimetypes.guess_file_type(entry.name)[0] or ""
                photo_count += media_type.startswith(("image/", "video/", "application/pdf"))
        listing = {
            "path": str(path),
            "parent": str(path.parent) if path.parent != path else None,
            "directories": directories,
            "albums": albums,
            "photo_count": photo_count,
            "shortcuts": _list_shortcuts(),
        }
        return to_json(listing)

    @router.post("/albums/open")
    def open_album(body: PathRequest) -> Response:
        session = holder.open_album(resolve_typed_path(body.path), create=False)
        return to_json(session.describe_album())

    @router.post("/albums/create")
    def create_album(body: CreateRequest) -> Response:
        name = check_file_name(body.name.strip().removesuffix(ALBUM_SUFFIX))
        if os.path.lexists(path := resolve_typed_path(body.directory) / f"{name}{ALBUM_SUFFIX}"):
            raise kinlens.DataError(f"{path} already exists. Open it, or choose another name.")
        return to_json(holder.open_album(path, create=True).describe_album())

    return router


def resolve_typed_path(text: str) -> Path:
    """Expand `~`, and strip the quotes that a file manager adds to a copied path."""
    try:
        if not os.path.lexists(text):
            text = text.strip().strip("\"'")
        return Path(text).expanduser().resolve()
    except ValueError, RuntimeError, OSError:
        raise kinlens.DataError(f"{text!r} is not a valid path.") from None


def _describe_path(path: Path) -> dict[str, str]:
    return {"name": path.name or str(path), "path": str(path)}


def _list_shortcuts() -> list[dict[str, str]]:
    home = Path.home()
    roots = os.listdrives() if hasattr(os, "listdrives") else MOUNT_DIRECTORIES
    paths = [*(home / name for name in ("Pictures", "Desktop", "Documents")), *map(Path, roots)]
    existing = [_describe_path(path) for path in paths if os.path.isdir(path)]  # noqa: PTH112
    return [{"name": "Home", "path": str(home)}, *existing]
