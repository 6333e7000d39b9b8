"""Routes that correct prints, rotations and faces."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import Field

from kinlens.web.responses import Coordinate, Id, RequestModel, to_json
from kinlens.web.session import CurrentAlbum


class RotateRequest(RequestModel):
    photos: Annotated[list[Id], Field(min_length=1)]
    degrees: Literal[90, -90]


class PrintsRequest(RequestModel):
    photo: Id
    prints: list[list[tuple[Coordinate, Coordinate]]] | None


class DrawRequest(RequestModel):
    photo: Id
    box: tuple[Coordinate, Coordinate, Coordinate, Coordinate]


class RemoveRequest(RequestModel):
    faces: Annotated[list[Id], Field(min_length=1)]


def create_router() -> APIRouter:
    router = APIRouter(prefix="/album")

    @router.post("/rotate")
    def rotate_photos(album: CurrentAlbum, body: RotateRequest) -> Response:
        return to_json(album.rotate(body.photos, body.degrees))

    @router.get("/photos/{photo}/scan")
    def get_scan(album: CurrentAlbum, photo: Id) -> Response:
        """The scan of a print, or else the photo itself, with the corners of each print."""
        scan = album.photo(album.photo(photo).scan or photo)
        return to_json({"scan": scan, "prints": [album.photo(key).corners for key in scan.prints]})

    @router.post("/prints")
    def set_prints(album: CurrentAlbum, body: PrintsRequest) -> Response:
        return to_json(album.set_prints(body.photo, body.prints))

    @router.post("/draw-face")
    def draw_face(album: CurrentAlbum, body: DrawRequest) -> Response:
        return to_json(album.draw_face(body.photo, body.box))

    @router.post("/remove-faces")
    def remove_faces(album: CurrentAlbum, body: RemoveRequest) -> Response:
        return to_json(album.remove_faces(body.faces))

    return router
