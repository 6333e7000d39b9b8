"""Routes of the face database."""

from fastapi import APIRouter, Response

import kinlens
from kinlens.web.responses import RequestModel, to_jpeg, to_json
from kinlens.web.routes.photos import PhotoRegistry


class SquareRequest(RequestModel):
    person: str
    photo: str
    nose: tuple[float, float]
    side: float


def create_router(registry: PhotoRegistry, database: kinlens.FaceDatabase) -> APIRouter:
    router = APIRouter(prefix="/squares")

    @router.get("")
    def list_squares() -> Response:
        people = [
            {"person": person, "squares": [path.name for path in paths]}
            for person, paths in database.list_squares().items()
        ]
        return to_json({"folder": str(database.directory.absolute()), "people": people})

    @router.post("")
    def add_square(square: SquareRequest) -> Response:
        path = database.add(square.person, registry[square.photo], square.nose, square.side)
        return to_json({"person": path.parent.name, "name": path.name})

    @router.get("/one")
    def get_square(person: str, name: str) -> Response:
        return to_jpeg(kinlens.read_photo(database.get_path(person, name)))

    @router.delete("/one")
    def remove_square(person: str, name: str) -> Response:
        database.remove(person, name)
        return to_json({})

    return router
