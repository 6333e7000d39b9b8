"""The one path from a photo to its aligned faces: read, detect, apply landmarks, align."""

import os
from dataclasses import dataclass, replace

import numpy as np

from kinlens.core.arrays import Photo, Points
from kinlens.detection.alignment import AlignedFace, align_face
from kinlens.detection.context import Networks
from kinlens.detection.geometry import (
    SIDE,
    TEMPLATE,
    estimate_similarity_transform,
    invert_transform,
    resize_long_side,
    transform_points,
)
from kinlens.detection.multiscale import DECODE_SIDE, find_faces, get_max_search_side
from kinlens.detection.results import Face
from kinlens.detection.selection import select_central_face, select_face
from kinlens.io.files import resolve_path
from kinlens.io.images import Source, get_source_name, normalize_source, read_photo, read_reduced
from kinlens.io.landmarks import REQUIRED_POINTS, landmarks_path, read_landmarks

MIN_REDUCED_FACE_SIDE = 48  # pixels: a smaller face is cut from the full photo
PREVIEW_SIDE = 720
TEMPLATE_CORNERS = np.array([[16, 8], [96, 8], [16, SIDE], [96, SIDE]], float)  # of a typical box


@dataclass(frozen=True, slots=True, eq=False)
class Extraction:
    """A photo with its faces. Faces and landmarks are in pixels of the full-size photo."""

    name: str
    pixels: Photo  # upright, and perhaps reduced
    size: tuple[int, int]  # the full width and height
    faces: list[Face]
    networks: Networks
    landmarks: dict[str, Points] | None = None  # from a landmark file
    marked_face: Face | None = None  # the one of `faces` that they belong to

    def select_face(self, number: int | None = None) -> Face:
        if number is None and self.marked_face:
            return self.marked_face
        return select_face(self.faces, number, self.name)

    def select_central_face(self) -> Face:
        return self.marked_face or select_central_face(self.faces, self.size)

    def align_face(self, face: Face) -> AlignedFace:
        scale = np.divide(self.pixels.shape[1::-1], self.size)
        landmarks = (self.landmarks or {}) if face is self.marked_face else {}
        marks = {name: point * scale for name, point in landmarks.items()}
        return align_face(self.pixels, face.points * scale, self.networks.embedder, marks)

    def create_preview(self) -> tuple[Photo, float]:
        """Return a small copy for reports, and its scale."""
        preview = create_preview(self.pixels)
        return preview, preview.shape[1] / self.size[0]

    def apply_landmark_file(self, source: Source) -> Extraction:
        """Its points replace those of the face around the marked nose, or else add a face."""
        is_path = isinstance(source, str | os.PathLike)
        if (
            not is_path
            or not resolve_path(path := landmarks_path(get_source_name(source))).is_file()
        ):
            return self
        landmarks = read_landmarks(path)
        points = np.array([landmarks[name] for name in REQUIRED_POINTS])
        transform = invert_transform(estimate_similarity_transform(points, TEMPLATE))
        corners = transform_points(TEMPLATE_CORNERS, transform)
        box = np.concatenate([corners.min(0), corners.max(0)]).round(1).tolist()
        added = Face(number=len(self.faces) + 1, box=tuple(box), points=(), score=1.0)
        nose = landmarks["nose"]
        around = (f for f in self.faces if np.all((nose >= f.box[:2]) & (nose <= f.box[2:])))
        face = replace(next(around, added), points=tuple(map(tuple, points.tolist())))
        faces = [*self.faces[: face.number - 1], face, *self.faces[face.number :]]
        return replace(self, faces=faces, landmarks=landmarks, marked_face=face)


def extract_faces(
    source: Source,
    networks: Networks,
    *,
    name: str | None = None,
    upright: bool = False,
    use_landmark_file: bool = True,
) -> Extraction:
    """Find a photo's faces. A large JPEG is decoded at a reduced size where its faces allow."""
    source = normalize_source(source)  # a file object can be read only once
    name = name or get_source_name(source)
    pixels, size = read_reduced(source, DECODE_SIDE)
    faces = find_faces(pixels, networks, name, upright)
    if (side := max(pixels.shape[:2])) < max(size):
        too_small = any(face.size < MIN_REDUCED_FACE_SIDE for face in faces)
        if too_small or (not faces and side < get_max_search_side(max(size))):
            faces = find_faces(pixels := read_photo(source), networks, name, upright)
        else:
            faces = [_scale_face(face, np.divide(size, pixels.shape[1::-1])) for face in faces]
    extraction = Extraction(name, pixels, size, faces, networks)
    return extraction.apply_landmark_file(source) if use_landmark_file else extraction


def align_crop(source: Source, networks: Networks) -> AlignedFace:
    """Return the face that a data set's crop was cut around."""
    extraction = extract_faces(source, networks, upright=True)
    return extraction.align_face(extraction.select_central_face())


def create_preview(photo: Photo) -> Photo:
    return resize_long_side(photo, min(PREVIEW_SIDE, max(photo.shape[:2])))


def _scale_face(face: Face, scale: Points) -> Face:
    box, points = (face.box * np.tile(scale, 2)).round(1), (face.points * scale).round(2)
    return replace(face, box=tuple(box.tolist()), points=tuple(map(tuple, points.tolist())))
