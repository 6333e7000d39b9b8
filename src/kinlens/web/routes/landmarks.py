"""Routes of Landmarks."""

import threading

from fastapi import APIRouter, Response

import kinlens
from kinlens.web.responses import Coordinate, RequestModel, to_json
from kinlens.web.revisions import compute_revision
from kinlens.web.routes.photos import PhotoRegistry

type Marks = dict[str, tuple[Coordinate, Coordinate]]


class LandmarksRequest(RequestModel):
    marks: Marks
    own: Marks | None = None  # what this tab last saved for the photo
    revision: str | None = None  # of the file that this tab last read or wrote
    overwrite: bool = False


class ImportRequest(RequestModel):
    name: str
    text: str


def create_router(registry: PhotoRegistry) -> APIRouter:
    router, lock = APIRouter(prefix="/landmarks"), threading.Lock()

    @router.post("/import")
    def import_landmarks(body: ImportRequest) -> Response:
        return to_json(kinlens.parse_landmarks(body.text, body.name))

    @router.get("/{key}")
    def get_landmarks(key: str) -> Response:
        path = kinlens.landmarks_path(registry[key].path)
        with lock:
            stored = {"marks": None, "revision": compute_revision(path)}
            try:
                return to_json(
                    stored | {"marks": kinlens.read_landmarks(path) if path.exists() else None}
                )
            except kinlens.KinlensError as error:
                return to_json(stored | {"problem": str(error)})

    @router.put("/{key}")
    def save_landmarks(key: str, body: LandmarksRequest) -> Response:
        path = kinlens.landmarks_path(photo := registry[key].path)
        with lock:
            if not body.overwrite and compute_revision(path) not in (None, body.revision):
                message = "Another tab or program has changed this photo's marks."
                return to_json({"error": message, "overridable": True}, 409)
            backup = kinlens.save_landmarks(photo, body.marks, own=body.own)
            return to_json({"backup": backup and backup.name, "revision": compute_revision(path)})

    return router
