"""The photos that the web UI may access, addressed by key and never by path."""

import hashlib
import os
import secrets
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

import kinlens
from kinlens.web.responses import Side, to_jpeg, to_json
from kinlens.web.uploads import FileName, receive_upload

Edge = Annotated[int, Query(ge=0, le=10**9)]


class PhotoRegistry:
    def __init__(self, directory: Path | None, upload_directory: Path) -> None:
        self.upload_directory, self._scans = upload_directory, dict[str, kinlens.Scan]()
        self.keys = [self.add(scan) for scan in kinlens.scans_in(directory)] if directory else []

    def add(self, scan: kinlens.Scan) -> str:
        key = hashlib.sha256(os.fsencode(scan.path)).hexdigest()[:20]
        self._scans.setdefault(key, scan)
        return key

    def close_unlisted(self) -> None:
        """Remove the photos that are neither uploads nor in the directory: the album's."""
        self._scans = {key: self._scans[key] for key in self.keys}

    def __getitem__(self, key: str) -> kinlens.Scan:
        if key not in self._scans:
            raise HTTPException(404, "That photo is no longer open. Add it again.")
        return self._scans[key]

    def create_upload_path(self) -> Path:
        """Return a random path, so that a client's file name never reaches the file system."""
        return self.upload_directory / secrets.token_hex(16)

    def add_upload(self, upload: Path, name: str) -> dict[str, Any]:
        """Describe the first page. `pages` has the keys of all pages."""
        keys = [self.add(page) for page in kinlens.Scan(upload, name).pages]
        description = self.describe_faces(keys[0])
        self.keys += keys
        return description | {"pages": keys}

    def describe_photo(self, key: str) -> dict[str, Any]:
        scan = self[key]
        return {
            "key": key,
            "name": scan.name,
            "dropped": scan.path.parent == self.upload_directory,
            "marked": kinlens.landmarks_path(scan.path).exists(),
            "masked": any(
                os.path.lexists(f"{path}.mask.png")
                for path in (scan.path, scan.path.with_suffix(""))
            ),
        }

    def describe_faces(self, key: str) -> dict[str, Any]:
        scan = self[key]
        faces = [
            kinlens.plain(face)
            | {"guess": kinlens.guess_landmarks(face), "square": kinlens.square_side(face)}
            for face in scan.faces
        ]
        try:
            main_number = scan.face().number  # the only one, or the largest by far
        except kinlens.NoFaceError, kinlens.SeveralFacesError:
            main_number = None
        return self.describe_photo(key) | {"size": scan.size, "faces": faces, "main": main_number}


def create_router(registry: PhotoRegistry) -> APIRouter:
    router = APIRouter()

    @router.get("/photos")
    def list_photos() -> Response:
        return to_json([registry.describe_photo(key) for key in registry.keys])

    @router.post("/photos")
    async def upload_photo(request: Request, name: FileName) -> Response:
        path = registry.create_upload_path()
        photo = await receive_upload(request, path, name, lambda: registry.add_upload(path, name))
        return to_json(photo)

    @router.post("/samples")
    def add_samples() -> Response:
        # Copies, so that no landmark file is ever written into another package's directory.
        photos = [
            registry.add_upload(path.copy(registry.create_upload_path()), name + path.suffix)
            for name, path in kinlens.demo_portraits().items()
        ]
        return to_json(photos)

    @router.get("/photos/{key}")
    def get_photo(key: str) -> Response:
        return to_json(registry.describe_faces(key))

    @router.get("/photos/{key}/picture")
    def get_picture(key: str, side: Side = 1600) -> Response:
        return to_jpeg(registry[key].picture(side))

    @router.get("/photos/{key}/detail")
    def get_detail(key: str, left: Edge, top: Edge, right: Edge, bottom: Edge) -> Response:
        return to_jpeg(registry[key].picture(1600, (left, top, right, bottom)))

    @router.get("/photos/{key}/faces/{number}")
    def get_face(key: str, number: int, side: Side = 160) -> Response:
        return to_jpeg(registry[key].portrait(registry[key].face(number).box, side))

    return router
