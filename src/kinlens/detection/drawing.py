"""A photo with its faces drawn and numbered."""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from kinlens.core.arrays import Photo
from kinlens.detection.context import get_networks
from kinlens.detection.extraction import extract_faces
from kinlens.detection.results import Face
from kinlens.errors import check_type
from kinlens.io.images import Source, normalize_source, read_photo

BOX_COLOUR = "#2ff0c2"


def draw_faces(photo: Source, faces: Iterable[Face] | None = None) -> Photo:
    """Draw each face's box and number on a copy of a photo.

    Parameters
    ----------
    photo : path, bytes, binary file object, ndarray or PIL.Image.Image
    faces : iterable of Face, optional
        By default, every face that `faces` finds.

    Returns
    -------
    (height, width, 3) ndarray of uint8
        The upright photo at full size, in RGB. `write_picture` saves it.
    """
    source = normalize_source(photo)
    faces = extract_faces(source, get_networks()).faces if faces is None else faces
    check_type("faces", faces, Iterable, "a list of Face")
    canvas = ImageDraw.Draw(image := Image.fromarray(read_photo(source)).copy())
    for face in faces:
        check_type("faces", face, Face, "a list of Face")
        canvas.rectangle(face.box, outline=BOX_COLOUR, width=max(1, round(face.size / 50)))
        size = max(10, round(face.size / 4), min(round(face.size), image.height // 30))
        # Below the box, so that the number covers no part of the face.
        position = face.box[0], min(face.box[3], image.height - 1.2 * size)
        font, outline_width = ImageFont.load_default(size), max(1, size // 12)
        canvas.text(
            position,
            str(face.number),
            "white",
            font,
            stroke_width=outline_width,
            stroke_fill="black",
        )
    return np.array(image)
