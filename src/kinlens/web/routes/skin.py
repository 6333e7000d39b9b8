"""Routes of the skin brush."""

import os
import threading
from functools import partial
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Response
from pydantic import Field

import kinlens
from kinlens.web.responses import Coordinate, RequestModel, to_file_download, to_json
from kinlens.web.revisions import compute_revision
from kinlens.web.routes.photos import PhotoRegistry

PREVIEW_SIDE = 2400


class StrokesRequest(RequestModel):
    strokes: list[tuple[list[tuple[Coordinate, Coordinate]], Annotated[float, Field(gt=0)], bool]]
    use_saved: bool = True


class SaveRequest(StrokesRequest):
    revision: str | None = None  # of the file that this tab last wrote
    overwrite: bool = False


def create_router(registry: PhotoRegistry) -> APIRouter:
    router, lock = APIRouter(prefix="/skin"), threading.Lock()

    def download_png(pixels: np.typing.NDArray[np.bool_]) -> Response:
        path = registry.create_upload_path().with_suffix(".png")
        return to_file_download(path, partial(kinlens.write_picture, pixels=pixels))

    @router.get("/{key}")
    def get_mask(key: str) -> Response:
        path = registry[key].mask_path
        stored = {"name": path.name, "revision": compute_revision(path)}
        try:
            registry[key].paint_mask([])
        except kinlens.KinlensError as error:
            return to_json(stored | {"problem": str(error)})
        return to_json(stored)

    @router.get("/{key}/preview")
    def get_preview(key: str) -> Response:
        step = 1 + max(registry[key].size) // PREVIEW_SIDE
        response = download_png(registry[key].paint_mask([])[step // 2 :: step, step // 2 :: step])
        response.headers["Content-Type"] = "image/png"
        return response

    @router.post("/{key}/download")
    def download_mask(key: str, body: StrokesRequest) -> Response:
        return download_png(registry[key].paint_mask(body.strokes, use_saved=body.use_saved))

    @router.put("/{key}")
    def save_mask(key: str, body: SaveRequest) -> Response:
        with lock:
            path = registry[key].mask_path
            is_own = body.revision is not None and body.revision == compute_revision(path)
            if os.path.lexists(path) and not (is_own or body.overwrite):
                return to_json({"error": f"{path.name} exists already.", "overridable": True}, 409)
            mask = registry[key].paint_mask(body.strokes, use_saved=body.use_saved)
            kinlens.write_picture(path, mask, [registry[key].path])
            return to_json({"name": path.name, "revision": compute_revision(path)})

    return router
