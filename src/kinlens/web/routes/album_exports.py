"""Routes that export from the album."""

from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

import kinlens
from kinlens.web.jobs import Progress
from kinlens.web.responses import Id, RequestModel, to_file_download, to_json
from kinlens.web.routes.album_files import resolve_typed_path
from kinlens.web.routes.photos import PhotoRegistry
from kinlens.web.session import CurrentAlbum, CurrentSession
from kinlens.web.uploads import hide_path

# What follows the album's name in the output's name, by parameter of `Album.export`.
FILE_SUFFIXES = {"gedzip": ".gdz", "unnamed_sheet": " unnamed faces.html"}
DIRECTORY_SUFFIXES = {"html": " site", "tagged_copies": " tagged copies"}


class ExportRequest(RequestModel):
    format: Literal["xmp", "gedzip", "unnamed_sheet", "html", "tagged_copies"]
    directory: str | None = None  # the parent of an output directory


def create_router(registry: PhotoRegistry) -> APIRouter:
    router = APIRouter(prefix="/album")

    @router.post("/export")
    def start_export(session: CurrentSession, body: ExportRequest) -> Response:
        stem, download = session.album.path.stem, None
        output: Any = True
        if suffix := FILE_SUFFIXES.get(body.format):
            (directory := registry.create_upload_path()).mkdir()
            output = download = directory / f"{stem}{suffix}"
        elif suffix := DIRECTORY_SUFFIXES.get(body.format):
            parent = body.directory or str(session.album.path.parent)
            output = resolve_typed_path(parent) / f"{stem}{suffix}"
        options: dict[str, Any] = {body.format: output}

        def export_album(progress: Progress) -> kinlens.Exported:
            try:
                return session.album.export(**options, progress=progress)
            except kinlens.KinlensError as error:
                raise (hide_path(error, download, download.name) if download else error) from None

        return to_json(session.jobs.submit_job("export", body.format, export_album, download))

    @router.get("/jobs/{job}/download")
    def download_export(session: CurrentSession, job: Id) -> Response:
        paths = {item.id: item.download for item in session.jobs.list_jobs()}
        if not (path := paths.get(job)) or not Path(path).is_file():
            raise HTTPException(404, "That export is no longer available. Export again.")
        return FileResponse(path, media_type="application/octet-stream")

    @router.post("/export/csv")
    def export_table(album: CurrentAlbum) -> Response:
        path = registry.create_upload_path().with_suffix(".csv")
        return to_file_download(path, lambda path: album.export(csv=path))

    return router
