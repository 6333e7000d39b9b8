"""Routes that infer who is in a photo, and when it was taken."""

from fastapi import APIRouter, Response

import kinlens
from kinlens.web.responses import Count, Id, Limit, RequestModel, to_download, to_json
from kinlens.web.session import CurrentAlbum

MAX_CANDIDATES = 20


class ReportRequest(RequestModel):
    note: str = ""


class FaceReportRequest(ReportRequest):
    age: str | None = None


def create_router() -> APIRouter:
    router = APIRouter(prefix="/album")

    @router.get("/faces/{face}/who")
    def identify_face(album: CurrentAlbum, face: Id, age: str | None = None) -> Response:
        record = album.face(face)
        try:
            result = album.who(face, age=age, limit=MAX_CANDIDATES)
        except (kinlens.NoFaceError, kinlens.ModelError) as error:
            # It cannot be ranked, but it can still be seen, dated and named.
            result = kinlens.Who(
                face=record,
                date=record.date,
                candidates=(),
                outside=1,
                others=0,
                considered=0,
                ruled_out=(),
                cautions=(str(error),),
            )
        photo, group = album.photo(record.photo), record.group and album.group(record.group)
        return to_json(kinlens.plain(result) | {"photo": photo, "group": group})

    @router.get("/photos/{photo}/who")
    def identify_faces(album: CurrentAlbum, photo: Id) -> Response:
        return to_json(album.identify_faces(photo))

    @router.post("/faces/{face}/report")
    def download_face_report(album: CurrentAlbum, face: Id, body: FaceReportRequest) -> Response:
        result = album.who(face, age=body.age)
        return to_download(kinlens.report(album.build_report(result, note=body.note)))

    @router.post("/photos/{photo}/report")
    def download_photo_report(album: CurrentAlbum, photo: Id, body: ReportRequest) -> Response:
        result = album.identify_faces(photo)
        return to_download(kinlens.report(album.build_report(result, note=body.note)))

    @router.get("/photos/{photo}/date-estimate")
    def estimate_date(album: CurrentAlbum, photo: Id) -> Response:
        return to_json(album.estimate_date(photo))

    @router.get("/queue")
    def list_queue(album: CurrentAlbum, offset: Count = 0, limit: Limit = 12) -> Response:
        return to_json(album.rank_unnamed_groups(offset=offset, limit=limit))

    return router
