"""Routes that list, search and show the album's photos."""

import os
from functools import lru_cache
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel

import kinlens
from kinlens.web.responses import Count, Id, Limit, Side, to_json
from kinlens.web.routes.photos import PhotoRegistry
from kinlens.web.session import CurrentAlbum

THUMBNAIL_SIDE = 400
THUMBNAIL_CACHE_SIZE = 2000  # about 25 kB each


class PhotoFilter(BaseModel):
    text: Annotated[str, Query(max_length=500)] = ""
    dated: bool | None = None
    has_people: bool | None = None
    order: Literal["date", "path", "added"] = "date"


def create_router(registry: PhotoRegistry) -> APIRouter:
    router = APIRouter(prefix="/album")

    @lru_cache(THUMBNAIL_CACHE_SIZE)
    def render_thumbnail(album: kinlens.Album, photo: int, version: object) -> bytes:
        return album.picture(photo, side=THUMBNAIL_SIDE)

    @router.get("/photos")
    def list_photos(
        album: CurrentAlbum,
        filters: Annotated[PhotoFilter, Depends()],
        offset: Count = 0,
        limit: Limit = 60,
    ) -> Response:
        page = kinlens.list_photos(album, **dict(filters), offset=offset, limit=limit)
        pairs = zip(page.photos, page.years, strict=True)
        photos = [_describe_photo(photo) | {"year": year} for photo, year in pairs]
        return to_json({"photos": photos, "total": page.total})

    @router.get("/search")
    def search_photos(
        album: CurrentAlbum,
        kind: Literal["person", "like", "resembling", "upload"],
        source: str,
        offset: Count = 0,
        limit: Limit = 60,
    ) -> Response:
        """`source` is a group id for "person", a photo key for "upload", and else a face id."""
        query: dict[str, Any]
        if kind == "upload":
            query = {"like": registry[source].path}
        elif source.isdecimal() and len(source) < 19:
            query = {kind: int(source)}
        else:
            raise kinlens.SettingError(f"source must be an id, got {source!r}.", "source")
        page = album.search(**query, offset=offset, limit=limit)
        photos = [_describe_photo(album.photo(hit.photo)) | {"face": hit.face} for hit in page.hits]
        return to_json({"photos": photos, "total": page.total})

    @router.get("/photos/{photo}")
    def get_photo(album: CurrentAlbum, photo: Id) -> Response:
        return to_json(album.photo(photo))

    @router.get("/photos/{photo}/picture")
    def get_picture(album: CurrentAlbum, photo: Id, side: Side = 1600) -> Response:
        return Response(album.picture(photo, side=side), media_type="image/jpeg")

    @router.get("/photos/{photo}/thumbnail")
    def get_thumbnail(album: CurrentAlbum, photo: Id) -> Response:
        path = (record := album.photo(photo)).path or ""
        modification_time = os.path.getmtime(path) if os.path.exists(path) else 0  # noqa: PTH110, PTH204
        version = modification_time, record.file_corners
        return Response(render_thumbnail(album, photo, version), media_type="image/jpeg")

    @router.get("/date-range")
    def get_date_range(text: str = "") -> Response:
        try:
            return to_json({"range": kinlens.format_date_range(kinlens.parse_photo_date(text))})
        except kinlens.SettingError as error:  # routine while the user is still typing
            return to_json({"problem": str(error).removeprefix("date=")})

    return router


def _describe_photo(photo: kinlens.AlbumPhoto) -> dict[str, Any]:
    names = dict.fromkeys(face.name for face in photo.faces if face.name and face.confirmed)
    fields = ("id", "path", "width", "height", "video", "date")
    return {field: getattr(photo, field) for field in fields} | {"names": list(names)}
