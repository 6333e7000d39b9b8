"""Routes that add photos to the album, and that list and cancel its jobs."""

from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

import kinlens
from kinlens.web.responses import Id, RequestModel, to_json
from kinlens.web.routes.album_files import PathRequest, resolve_typed_path
from kinlens.web.session import AlbumSession, CurrentSession
from kinlens.web.uploads import FileName, check_file_name, receive_upload

# Each drop has its own directory, so that equal file names and their sidecars never collide.
BATCH_PATTERN = r"^[0-9][0-9a-z .-]{0,39}[0-9a-z]$"


class BatchRequest(RequestModel):
    batch: Annotated[str, Field(pattern=BATCH_PATTERN)]


def create_router() -> APIRouter:
    router = APIRouter(prefix="/album")

    @router.get("/jobs")
    def list_jobs(session: CurrentSession) -> Response:
        return to_json(session.jobs.list_jobs())

    @router.post("/jobs/{job}/cancel")
    def cancel_job(session: CurrentSession, job: Id) -> Response:
        session.jobs.cancel_job(job)
        return to_json({})

    @router.delete("/jobs/{job}")
    def dismiss_job(session: CurrentSession, job: Id) -> Response:
        session.jobs.dismiss_job(job)
        return to_json({})

    @router.post("/add")
    def add_directory(session: CurrentSession, body: PathRequest) -> Response:
        path = resolve_typed_path(body.path)
        return _submit_indexing(session, [path], path.name or str(path))

    @router.post("/rescan")
    def rescan_directories(session: CurrentSession) -> Response:
        return _submit_indexing(session, [], "the known directories")

    @router.post("/uploads")
    async def upload_file(
        session: CurrentSession,
        request: Request,
        batch: Annotated[str, Query(pattern=BATCH_PATTERN)],
        name: FileName,
    ) -> Response:
        parts = [check_file_name(part) for part in name.split("/")]
        path = session.upload_directory.joinpath(batch, *parts)
        return to_json(await receive_upload(request, path, name, dict))

    @router.post("/uploads/add")
    def add_uploads(session: CurrentSession, body: BatchRequest) -> Response:
        return _submit_indexing(
            session, [session.upload_directory / body.batch], "the copied files"
        )

    return router


def _submit_indexing(session: AlbumSession, paths: list[Path], label: str) -> Response:
    work = partial(kinlens.add_incrementally, session.album, paths)
    return to_json(session.jobs.submit_job("add", label, work))
