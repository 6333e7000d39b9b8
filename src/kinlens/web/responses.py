"""Request validation and response constructors, shared by all routes."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import Query, Response
from pydantic import BaseModel, ConfigDict, Field

import kinlens

Side = Annotated[int, Query(ge=16, le=4096)]
Count = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=10_000)]
Coordinate = Annotated[float, Field(ge=-1e7, le=1e7)]
Id = Annotated[int, Field(ge=0, lt=2**63)]


class RequestModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def to_json(result: Any, status: int = 200) -> Response:
    # ASCII, since a file's name need not be valid Unicode.
    return Response(json.dumps(kinlens.plain(result)), status, media_type="application/json")


def to_jpeg(pixels: Any) -> Response:
    return Response(kinlens.jpeg_bytes(pixels), media_type="image/jpeg")


def to_download(text: str) -> Response:
    return Response(text.encode(errors="backslashreplace"), media_type="application/octet-stream")


def to_file_download(path: Path, write: Callable[[Path], object]) -> Response:
    """Respond with what `write` stores at the temporary `path`, and delete that file."""
    try:
        write(path)
        return Response(path.read_bytes(), media_type="application/octet-stream")
    finally:
        path.unlink(missing_ok=True)
