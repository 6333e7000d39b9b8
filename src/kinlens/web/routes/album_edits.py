"""Routes that change the album."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field

import kinlens
from kinlens.web.responses import Id, RequestModel, to_json
from kinlens.web.routes.photos import PhotoRegistry
from kinlens.web.session import CurrentAlbum, CurrentSession

CONFLICT_MESSAGE = (
    "That would put one person twice in one photo, as only a mirror or a collage can."
)


class NameRequest(RequestModel):
    someone: Id | str  # a number is a group; text, even "7", is a name
    faces: tuple[Id, ...] = ()
    group: Id | None = None
    override: bool = False
    merge: bool = False
    new: bool = False
    cover: Id | None = None  # a face of `group`, which indexing may have merged into another since
    face_count: int | None = None  # the size of `group` that the user has seen


class MergeRequest(RequestModel):
    groups: list[Id]
    override: bool = False


class SplitRequest(RequestModel):
    faces: list[Id]


class RejectRequest(RequestModel):
    face: Id
    someone: Id | str


class LinkRequest(RequestModel):
    group: Id
    relative: str | None
    override: bool = False
    merge: bool = False


class DateRequest(RequestModel):
    photos: Annotated[list[Id], Field(min_length=1)]
    date: str | None


class ForgetRequest(RequestModel):
    group: Id


class UndoRequest(RequestModel):
    change: Id


def create_router(registry: PhotoRegistry) -> APIRouter:
    router = APIRouter(prefix="/album")

    @router.post("/name")
    def name_faces(album: CurrentAlbum, body: NameRequest) -> Response:
        group = None if body.group is None else _find_current_group(album, body.group, body.cover)
        if body.group is not None and not (group and body.face_count in (None, group.faces)):
            message = "These faces have changed meanwhile. Look at them again."
            return to_json({"error": message, "is_stale": True}, 409)
        options = body.model_dump(exclude={"cover", "face_count"})
        options["group"] = group.id if group else None
        return _apply_edit(lambda: album.name(**options))

    @router.post("/merge")
    def merge_groups(album: CurrentAlbum, body: MergeRequest) -> Response:
        return _apply_edit(lambda: album.merge(body.groups, override=body.override))

    @router.post("/link")
    def link_relative(album: CurrentAlbum, body: LinkRequest) -> Response:
        return _apply_edit(
            lambda: album.link(body.group, body.relative, override=body.override, merge=body.merge)
        )

    @router.post("/split")
    def split_faces(album: CurrentAlbum, body: SplitRequest) -> Response:
        return to_json(album.split(body.faces))

    @router.post("/reject")
    def reject_face(album: CurrentAlbum, body: RejectRequest) -> Response:
        return to_json(album.reject(body.face, body.someone))

    @router.post("/date")
    def set_date(album: CurrentAlbum, body: DateRequest) -> Response:
        return to_json(album.date(body.photos, body.date))

    @router.post("/forget")
    def forget_group(session: CurrentSession, body: ForgetRequest) -> Response:
        change = session.album.forget(body.group)
        for job in session.jobs.list_jobs():
            if job.download:  # the file may show this person
                session.jobs.dismiss_job(job.id)
        registry.close_unlisted()
        return to_json(change)

    @router.post("/undo")
    def undo_change(album: CurrentAlbum, body: UndoRequest) -> Response:
        return _apply_edit(lambda: album.undo(body.change))

    return router


def _find_current_group(
    album: kinlens.Album, group_id: int, cover: int | None
) -> kinlens.Group | None:
    """Follow an emptied group to the unnamed one that now holds its `cover` face."""
    if (group := album.group(group_id)).faces:
        return group
    face = None if cover is None else album.face(cover)
    return album.group(face.group) if face and face.group and not face.name else None


def _apply_edit(edit: Callable[[], kinlens.Change]) -> Response:
    try:
        return to_json(edit())
    except kinlens.TwiceInPhotoError:
        return to_json({"error": CONFLICT_MESSAGE, "overridable": True}, 409)
    except kinlens.UnconfirmedMergeError as error:
        cause = str(error).rpartition(". ")[0]  # the last sentence names the parameter
        return to_json({"error": f"{cause}.", "needs_merge": True}, 409)
    except kinlens.AmbiguousPersonError as error:
        return to_json({"error": str(error), "matches": error.matches}, 409)
    except kinlens.StaleChangeError:
        message = "Nothing was undone: the album has changed since, perhaps in another tab."
        return to_json({"error": message, "is_stale": True}, 409)
