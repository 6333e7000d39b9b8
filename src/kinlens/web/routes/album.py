"""Routes that show the album."""

import base64
import math
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response

import kinlens
from kinlens.web.responses import Count, Id, Limit, to_json
from kinlens.web.routes.photos import PhotoRegistry
from kinlens.web.session import CurrentAlbum


def create_router(registry: PhotoRegistry) -> APIRouter:
    router = APIRouter(prefix="/album")

    def attach_thumbnail(album: kinlens.Album, item: object, face: int | None) -> dict[str, Any]:
        """Inline the thumbnail: one request per tile would dominate the load time."""
        jpeg = face and base64.b64encode(album.thumbnail(face)).decode()
        return {**kinlens.plain(item), "thumbnail": jpeg and f"data:image/jpeg;base64,{jpeg}"}

    @router.get("")
    def get_summary(album: CurrentAlbum) -> Response:
        return to_json(album.summary())

    @router.get("/conflicts")
    def list_conflicts(album: CurrentAlbum) -> Response:
        return to_json(album.conflicts())

    @router.get("/groups")
    def list_groups(
        album: CurrentAlbum, named: bool, text: str = "", offset: Count = 0, limit: Limit = 24
    ) -> Response:
        page = album.groups(named=named, text=text, offset=offset, limit=limit)
        return to_json(
            {
                "groups": [attach_thumbnail(album, g, g.cover) for g in page.groups],
                "total": page.total,
            }
        )

    @router.get("/groups/{group}")
    def get_group(album: CurrentAlbum, group: Id) -> Response:
        return to_json(album.group(group))

    @router.get("/groups/{group}/faces")
    def list_faces(
        album: CurrentAlbum, group: Id, offset: Count = 0, limit: Limit = 48
    ) -> Response:
        page = album.faces(group, offset=offset, limit=limit)
        return to_json({"faces": [attach_thumbnail(album, face, face.id) for face in page.faces]})

    @router.get("/faces/{face}/thumbnail")
    def get_thumbnail(album: CurrentAlbum, face: Id) -> Response:
        return Response(album.thumbnail(face), media_type="image/jpeg")

    @router.get("/faces/{face}/photo")
    def get_photo(album: CurrentAlbum, face: Id) -> Response:
        record = album.face(face)
        return Response(album.picture(record.photo, second=record.second), media_type="image/jpeg")

    @router.post("/faces/{face}/open")
    def open_face(album: CurrentAlbum, face: Id) -> Response:
        if (record := album.face(face)).path is None:
            raise kinlens.PhotoError("This photo's file is gone. Add its new directory.")
        key = registry.add(kinlens.Scan(record.path, Path(record.path).name))
        max_distance = math.dist(record.file_box[:2], record.file_box[2:]) / 2
        by_distance = {
            math.dist(detection.box, record.file_box): detection.number
            for detection in registry[key].faces
        }
        number = (
            by_distance[min(by_distance)]
            if by_distance and min(by_distance) < max_distance
            else None
        )
        return to_json({"photo": registry.describe_faces(key), "number": number})

    return router
