"""The pictures that exports and reports give to other people. Forgotten faces are covered."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from kinlens.album.browsing import build_photo, resolve_photo
from kinlens.album.database import Connection
from kinlens.album.extraction import render_photo
from kinlens.album.frames import get_frame, get_pixel_box
from kinlens.album.metadata_files import get_file_stamp
from kinlens.album.queries import faces, photos
from kinlens.album.queries.rows import FaceRow
from kinlens.core.arrays import Photo
from kinlens.detection.geometry import resize_long_side
from kinlens.errors import PhotoError
from kinlens.io.images import encode_image, read_photo
from kinlens.io.regions import Box

COVER_LEVEL = 128
PORTRAIT_MARGIN = 1.45  # times the face's box, so that the hair and the collar show
MAX_SOURCE_SIDE = 4000

type PictureKey = tuple[int, float | None]  # a photo's id, and the second of a video


@dataclass(frozen=True, slots=True)
class FacePictures:
    """JPEG files of one face. Without its photo's file, only the stored crop is available."""

    portrait: bytes
    photo: bytes | None = None
    position: str = ""  # of the face in `photo`, as CSS
    aspect: float = 1  # of `photo`
    error: str | None = None


def convert_to_display(row: FaceRow) -> FaceRow:
    """Return the face with the size of its print or rotated photo, and a box in fractions of it."""
    width, height = get_frame(row).size
    x0, y0, x1, y1 = np.divide(get_pixel_box(row), (width, height) * 2).tolist()
    row = row._replace(x0=x0, y0=y0, x1=x1, y1=y1, width=width, height=height)
    return row._replace(corners=None, display_orientation=1)


def group_faces_by_picture(rows: Iterable[FaceRow]) -> dict[PictureKey, list[FaceRow]]:
    """Return the faces as they are displayed, from left to right."""
    pictures = defaultdict(list)
    for row in map(convert_to_display, rows):
        pictures[row.photo, row.second].append(row)
    return {key: sorted(pictures[key], key=lambda face: face.x0 + face.x1) for key in pictures}


def find_unchanged_file(db: Connection, photo_id: int) -> Path | None:
    """Return the file that is rendered. The boxes of a changed file may lie on other faces."""
    for key, stamp in photos.select_stamps(db, photo_id).items():
        if get_file_stamp(path := db.database.decode_path(key)) != stamp:
            raise PhotoError(f"{path} is missing or has changed. Add it again.")
        return path
    return None


def read_picture(db: Connection, key: PictureKey, side: int) -> Photo:
    photo_id, second = key
    find_unchanged_file(db, photo_id)
    frame = get_frame(photo := resolve_photo(db, photo_id))
    pixels = read_photo(render_photo(build_photo(db, photo), side, second or 0)).copy()
    for blank in photos.select_blanks(db, photo.file_photo):
        if blank.second == second:
            box = np.divide(frame.convert_box_from_file(blank.box), frame.size * 2).tolist()
            left, top, right, bottom = map(round, scale_box(box, pixels))
            pixels[top:bottom, left:right] = COVER_LEVEL
    return pixels


def scale_box(box: Box, pixels: Photo) -> list[float]:
    return [float(edge) for edge in np.multiply(box, np.tile(pixels.shape[1::-1], 2))]


def encode_portrait(pixels: Photo, box: Box, side: int) -> bytes:
    """The face stays in the center, or a neighbor would be taken for it. Gray fills the rest."""
    low, high = np.reshape(scale_box(box, pixels), (2, 2))
    half = max((high - low).max() * PORTRAIT_MARGIN / 2, 1)
    corner, size = np.round((low + high) / 2 - half).astype(int), round(2 * half)
    square = Image.new("RGB", (size, size), (COVER_LEVEL,) * 3)
    left, top = (min(max(int(corner[i]), 0), pixels.shape[1 - i] - 1) for i in (0, 1))
    region = Image.fromarray(pixels[top : top + size, left : left + size])
    square.paste(region, (left - int(corner[0]), top - int(corner[1])))
    return encode_image(resize_long_side(np.asarray(square), side))


def render_faces(
    db: Connection, rows: list[FaceRow], portrait_side: int, photo_side: int
) -> list[FacePictures]:
    """`rows` are faces of one picture."""
    if not (rows := list(map(convert_to_display, rows))):
        return []
    fraction = min((row.x1 - row.x0) * row.width / max(row.width, row.height) for row in rows)
    side = min(max(photo_side, portrait_side / max(fraction, 1e-3)), MAX_SOURCE_SIDE)
    try:
        pixels = read_picture(db, (rows[0].photo, rows[0].second), round(side))
    except PhotoError as error:
        return [FacePictures(faces.get_crop(db, row.id), error=str(error)) for row in rows]
    return encode_faces(pixels, [row.box for row in rows], portrait_side, photo_side)


def encode_faces(
    pixels: Photo, boxes: list[Box], portrait_side: int, photo_side: int
) -> list[FacePictures]:
    photo = encode_image(resize_long_side(pixels, min(photo_side, max(pixels.shape[:2]))))
    aspect = pixels.shape[1] / pixels.shape[0]
    return [
        FacePictures(
            encode_portrait(pixels, box, portrait_side), photo, format_position(box), aspect
        )
        for box in boxes
    ]


def format_position(box: Box) -> str:
    """Return the CSS that lays an element over `box`."""
    left, top, right, bottom = (min(max(edge, 0), 1) for edge in box)
    return (
        f"left: {left:.2%}; top: {top:.2%}; width: {right - left:.2%}; height: {bottom - top:.2%}"
    )
