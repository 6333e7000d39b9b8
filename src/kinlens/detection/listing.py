"""The public functions that list a photo's faces."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from kinlens.core.boxes import Box, check_box
from kinlens.core.parallel import Progress, capture_outcome
from kinlens.core.results import ResultList
from kinlens.detection.age import load_age_calibration
from kinlens.detection.context import get_networks
from kinlens.detection.extraction import Extraction, extract_faces
from kinlens.detection.given_boxes import locate_face
from kinlens.detection.results import Face, PhotoFaces
from kinlens.errors import check_type
from kinlens.io.images import Source, normalize_source
from kinlens.io.sources import map_sources


def faces(
    photo: Source, *, age: bool = False, crops: bool = False, boxes: Iterable[Box] | None = None
) -> list[Face]:
    """Find every face of a photo.

    Parameters
    ----------
    photo : path, bytes, binary file object, ndarray or PIL.Image.Image
        One page of a TIFF or PDF file is ``"scan.pdf#page=2"``.
    age : bool
        Also estimate each face's apparent age.
    crops : bool
        Also give each face its `crop`: 112 x 112 RGB pixels, aligned to the ArcFace template.
    boxes : iterable of (left, top, right, bottom), optional
        Boxes from another detector, in pixels of the upright photo. Only their faces are returned.

    Returns
    -------
    list of Face
        From left to right, or in the order of `boxes`.

    Raises
    ------
    NoFaceError
        If one of `boxes` holds no face.
    """
    check_type("boxes", boxes, Iterable | None, "a list of boxes")
    extraction = extract_faces(source := normalize_source(photo), get_networks())
    selected = extraction.faces if boxes is None else []
    for box in () if boxes is None else boxes:
        outcome = capture_outcome(locate_face, extraction, source, check_box("boxes", box))
        extraction, number = outcome.unwrap("boxes")
        selected.append(extraction.select_face(number))
    return ResultList(_complete_faces(extraction, selected, age, crops))


def faces_of_each(
    photos: Iterable[Source],
    *,
    previews: bool = False,
    age: bool = False,
    crops: bool = False,
    progress: Progress | None = None,
) -> list[PhotoFaces]:
    """Find the faces of many photos, in parallel.

    Parameters
    ----------
    photos : iterable of photos or directories, or (n, height, width, 3) ndarray
        Skipped files are named in a warning of the ``kinlens`` logger.
    previews : bool
        Keep a downscaled copy of each photo, for a report.
    age, crops : bool
        As for `faces`.
    progress : callable, optional
        Called with the stage's name, the items done and the items in all.

    Returns
    -------
    list of PhotoFaces
        One for each file or page. A bad file or an unreadable directory has an `error`.
    """

    def create_row(extraction: Extraction) -> PhotoFaces:
        preview, scale = extraction.create_preview() if previews else (None, 1.0)
        found = tuple(_complete_faces(extraction, extraction.faces, age, crops))
        return PhotoFaces(photo=extraction.name, faces=found, preview=preview, preview_scale=scale)

    return ResultList(map_extractions(create_row, photos, progress))


def map_extractions(
    create_row: Callable[[Extraction], PhotoFaces],
    photos: Iterable[Source],
    progress: Progress | None,
) -> Iterator[PhotoFaces]:
    networks = get_networks()
    return map_sources(
        lambda source: create_row(extract_faces(source, networks)),
        lambda name, error: PhotoFaces(photo=name, error=error),
        photos,
        progress,
    )


def _complete_faces(
    extraction: Extraction, found: list[Face], age: bool, crops: bool
) -> list[Face]:
    """Add the optional fields that need an aligned face."""
    if not (found and (age or crops)):
        return found
    aligned = list(map(extraction.align_face, found))
    if crops:
        found = [replace(face, crop=a.pixels) for face, a in zip(found, aligned, strict=True)]
    if not age:
        return found
    embeddings = np.array([face.embedding for face in aligned])
    quantiles = load_age_calibration().predict_quantiles(embeddings).round(1).tolist()
    return [
        replace(face, age=median, age_range=(low, high))
        for face, (low, median, high) in zip(found, quantiles, strict=True)
    ]
