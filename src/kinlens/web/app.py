"""The ASGI application of the web UI."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

import kinlens
from kinlens.web.config import ServerConfig
from kinlens.web.middleware import MAX_UPLOAD_BYTES, SecurityMiddleware
from kinlens.web.responses import to_json
from kinlens.web.routes import (
    album,
    album_corrections,
    album_edits,
    album_exports,
    album_files,
    album_jobs,
    album_naming,
    album_photos,
    album_tree,
    compare,
    face_database,
    landmarks,
    pairs,
    photos,
    skin,
)
from kinlens.web.session import AlbumReplacedError, SessionHolder

STATIC_DIRECTORY = Path(__file__).parent / "static"


def create_app(
    config: ServerConfig, holder: SessionHolder, upload_directory: Path, token: str
) -> ASGIApp:
    app = FastAPI(
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys(
            (kinlens.KinlensError, RequestValidationError, HTTPException, AlbumReplacedError),
            _handle_error,
        ),
    )
    app.state.session_holder = holder
    registry = photos.PhotoRegistry(config.photos, upload_directory)

    @app.get("/api/setup")
    def get_setup() -> Response:
        setup = {
            "album": holder.session and holder.session.describe_album(),
            "pairs": config.pairs is not None,
            "relations": [name for name in config.model.calibrations if name != "trio"],
            "most_upload_bytes": MAX_UPLOAD_BYTES,
        }
        return to_json(setup)

    routers = [
        photos.create_router(registry),
        compare.create_router(registry, config.model),
        landmarks.create_router(registry),
        skin.create_router(registry),
        face_database.create_router(registry, kinlens.FaceDatabase(config.faces)),
        album_files.create_router(holder),
        album.create_router(registry),
        album_corrections.create_router(),
        album_edits.create_router(registry),
        album_exports.create_router(registry),
        album_jobs.create_router(),
        album_naming.create_router(),
        album_photos.create_router(registry),
        album_tree.create_router(registry),
    ]
    if config.pairs:
        routers.append(pairs.create_router(config, config.pairs))
    for router in routers:
        app.include_router(router, prefix="/api")
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain
    app.mount("/", StaticFiles(directory=STATIC_DIRECTORY, html=True))
    return SecurityMiddleware(app, token)


async def _handle_error(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return to_json({"error": error.detail}, error.status_code)
        case AlbumReplacedError():
            message = "Another tab has opened another album, which this tab now shows too."
            return to_json({"error": message, "is_album_replaced": True}, 409)
        case RequestValidationError():
            first = error.errors()[0]
            return to_json({"error": f"{first['loc'][-1]}: {first['msg']}."}, 422)
    return to_json({"error": str(error), "parameter": getattr(error, "parameter", None)}, 400)
