"""The album that the web UI has open."""

import secrets
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request

import kinlens
from kinlens.web.jobs import JobQueue


class AlbumSession:
    def __init__(self, album: kinlens.Album) -> None:
        self.album, self.jobs, self.key = album, JobQueue(), secrets.token_hex(8)
        self.upload_directory = album.path.with_name(f"{album.path.stem} photos")

    def describe_album(self) -> dict[str, object]:
        path = self.album.path
        return {
            "key": self.key,
            "name": path.stem,
            "path": str(path),
            "directory": str(path.parent),
            "uploads": str(self.upload_directory),
        }


class SessionHolder:
    """Holds the current session, which all tabs share."""

    def __init__(self) -> None:
        self.session: AlbumSession | None = None

    def open_album(self, path: Path, *, create: bool) -> AlbumSession:
        if self.session and self.session.album.path == path.resolve():
            return self.session
        if self.session and any(job.is_active for job in self.session.jobs.list_jobs()):
            name = self.session.album.path.stem
            raise HTTPException(409, f"The album {name} is busy. Wait for it, or cancel its job.")
        session = AlbumSession(kinlens.open_album(path, create=create))
        self.close()
        self.session = session
        return session

    def close(self) -> None:
        if self.session:
            self.session.jobs.close()


class AlbumReplacedError(Exception):
    """A tab sent the key of an album that is no longer open, in which the ids differ."""


async def get_session(request: Request, album_key: str | None = None) -> AlbumSession:
    holder: SessionHolder = request.app.state.session_holder
    if (session := holder.session) is None:
        raise HTTPException(404, "No album is open.")
    if album_key not in (None, session.key):
        raise AlbumReplacedError
    return session


CurrentSession = Annotated[AlbumSession, Depends(get_session)]


async def get_album(session: CurrentSession) -> kinlens.Album:
    return session.album


CurrentAlbum = Annotated[kinlens.Album, Depends(get_album)]
