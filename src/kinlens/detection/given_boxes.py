"""The face inside a box from another detector, with the landmarks that alignment needs."""

from dataclasses import replace

import numpy as np

from kinlens.core.boxes import Box, compute_iou
from kinlens.detection.extraction import Extraction
from kinlens.detection.geometry import crop_thumbnail
from kinlens.detection.multiscale import find_faces
from kinlens.detection.results import Face
from kinlens.errors import NoFaceError
from kinlens.io.images import Source, read_photo

MIN_IOU = 0.3  # detectors frame one face differently
MIN_SEARCH_IOU = 0.15
SEARCH_SIDE, SEARCH_MARGIN = 192, 1.5


def locate_face(extraction: Extraction, source: Source, box: Box) -> tuple[Extraction, int]:
    """Return the number of the face in `box`, and an extraction that holds it.

    A face that the search of the whole photo missed is searched for again, enlarged and with a
    lower threshold, and gets the next number.
    """
    if face := _match_box(extraction.faces, box, MIN_IOU):
        return extraction, face.number
    if extraction.pixels.shape[1::-1] != extraction.size:
        extraction = replace(extraction, pixels=read_photo(source))
    low, high = np.reshape(box, (2, 2))
    found: list[Face] = []
    if (high > 0).all() and (low < extraction.size).all():
        crop = crop_thumbnail(extraction.pixels, box, SEARCH_SIDE, SEARCH_MARGIN)
        scale = max(SEARCH_MARGIN * (high - low).max(), 1) / SEARCH_SIDE
        origin = (low + high - scale * SEARCH_SIDE) / 2
        for face in find_faces(crop, extraction.networks, extraction.name, upright=False):
            corners = (np.reshape(face.box, (2, 2)) * scale + origin).clip(0, extraction.size)
            points = tuple(map(tuple, (np.array(face.points) * scale + origin).round(2).tolist()))
            found.append(replace(face, box=tuple(corners.ravel().round(1).tolist()), points=points))
    if not (face := _match_box(found, box, MIN_SEARCH_IOU)):
        width, height = extraction.size
        raise NoFaceError(
            f"No face was found in the box {list(map(round, box))} of {extraction.name}, which has "
            f"{width}x{height} pixels. A box is (left, top, right, bottom) in the upright photo.",
            faces=extraction.faces,
        )
    if known := _match_box(extraction.faces, face.box, MIN_IOU):
        return extraction, known.number
    face = replace(face, number=len(extraction.faces) + 1)
    return replace(extraction, faces=[*extraction.faces, face]), face.number


def _match_box(faces: list[Face], box: Box, min_iou: float) -> Face | None:
    overlaps = compute_iou(np.array([box]), np.reshape([face.box for face in faces], (-1, 4)))[0]
    return faces[int(overlaps.argmax())] if overlaps.max(initial=0) >= min_iou else None
