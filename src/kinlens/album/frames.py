"""Converting between a file's frame, in which boxes are stored, and a photo as it is displayed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from kinlens.album.queries.rows import FaceRow, PhotoRow
from kinlens.core.arrays import Floats, Photo, Points
from kinlens.detection.prints import compute_print_transform, cut_print
from kinlens.io.images import read_photo, read_reduced
from kinlens.io.regions import Box, convert_to_stored, convert_to_upright

UNIT_SQUARE = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
ORIENTATIONS = {0: 1, 90: 6, 180: 3, 270: 8}  # the EXIF code of each clockwise rotation
ROTATIONS = {1: 0, 2: 0, 6: 90, 5: 90, 3: 180, 4: 180, 8: 270, 7: 270}  # before any mirroring


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """The part of a file that a photo displays."""

    corners: Points  # in the file's pixels: the displayed top left, top right, and so on
    file_size: tuple[int, int]

    @property
    def size(self) -> tuple[int, int]:
        return compute_print_transform(self.corners)[1]

    def convert_box_from_file(self, box: Box) -> Box:
        """From fractions of the file to displayed pixels."""
        homography, size = compute_print_transform(self.corners)
        converted = _transform_box(np.multiply(box, self.file_size * 2), homography)
        return tuple(converted.clip(0, size * 2).tolist())

    def convert_box_to_file(self, box: Box) -> Box:
        """From displayed pixels to fractions of the file."""
        inverse = np.linalg.inv(compute_print_transform(self.corners)[0])
        converted = _transform_box(np.array(box, float), inverse) / (self.file_size * 2)
        return tuple(converted.clip(0, 1).tolist())

    def convert_points_from_file(self, points: Points) -> Points:
        return project_points(points * self.file_size, compute_print_transform(self.corners)[0])

    def convert_points_to_file(self, points: Points) -> Points:
        inverse = np.linalg.inv(compute_print_transform(self.corners)[0])
        fractions: Points = project_points(points, inverse) / self.file_size
        return fractions

    def cut_pixels(self, pixels: Photo) -> Photo:
        """`pixels` are those of the whole file, at any scale."""
        if np.array_equal(self.corners, UNIT_SQUARE * self.file_size):
            return pixels
        corners = self.corners * pixels.shape[1::-1] / self.file_size
        if cv2.contourArea(corners.astype(np.float32), oriented=True) > 0:
            return cut_print(pixels, corners)
        return np.ascontiguousarray(cut_print(pixels, corners[[1, 0, 3, 2]])[:, ::-1])


def create_frame(
    file_size: tuple[int, int], corners: Points = UNIT_SQUARE, orientation: int = 1
) -> Frame:
    """`corners` are fractions of the file, and `orientation` applies to what they enclose."""
    sources = (convert_to_stored((x, y, x, y), orientation)[:2] for x, y in UNIT_SQUARE.tolist())
    order = [UNIT_SQUARE.tolist().index(list(source)) for source in sources]
    return Frame(corners[order] * file_size, file_size)


def get_frame(row: PhotoRow | FaceRow) -> Frame:
    return create_frame((row.width, row.height), decode_corners(row), row.display_orientation)


def get_pixel_box(row: FaceRow) -> Box:
    """Return the face's box in displayed pixels."""
    if row.corners or row.display_orientation != 1:
        return get_frame(row).convert_box_from_file(row.box)
    return row.x0 * row.width, row.y0 * row.height, row.x1 * row.width, row.y1 * row.height


def read_frame(path: Path, corners: Points, min_side: int | None = None) -> Photo:
    """Read the pixels within `Frame.corners`, with a long side of `min_side` or more if it fits."""
    frame_side = max(compute_print_transform(corners)[1])
    if min_side is None or min_side >= frame_side:
        pixels = read_photo(path)
        return Frame(corners, (pixels.shape[1], pixels.shape[0])).cut_pixels(pixels)
    pixels, size = read_reduced(path, min_side)
    if (required_side := min_side * max(size) // frame_side) > max(pixels.shape[:2]):
        pixels, size = read_reduced(path, required_side)
    return Frame(corners, size).cut_pixels(pixels)


def decode_corners(row: PhotoRow | FaceRow) -> Points:
    return np.array(json.loads(row.corners)) if row.corners else UNIT_SQUARE


def decode_layout(text: str | None) -> list[Points]:
    return [np.array(corners) for corners in json.loads(text or "[]")]


def encode_points(points: Points | Sequence[Points]) -> str:
    return json.dumps(np.round(points, 6).tolist())


def compose_orientations(first: int, second: int) -> int:
    probe = 0.0, 0.125, 0.25, 0.5  # asymmetric, and exact in binary
    expected = convert_to_upright(convert_to_upright(probe, first), second)
    return next(code for code in range(1, 9) if convert_to_upright(probe, code) == expected)


def compute_depth(corners: Points, box: Box) -> float:
    """Return the distance of the box's center from the outline. It is negative outside."""
    center = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    return float(cv2.pointPolygonTest(corners.astype(np.float32), center, measureDist=True))


def compute_overlap(first: Points, second: Points) -> float:
    """Return the intersection over union of two convex quadrilaterals."""
    # OpenCV's tolerances are absolute, so fractions are scaled to about the size of a photo.
    a, b = ((corners * 1000).astype(np.float32) for corners in (first, second))
    shared = float(cv2.intersectConvexConvex(a, b)[0])
    return shared / max(float(cv2.contourArea(a) + cv2.contourArea(b)) - shared, 1e-9)


def get_box_corners(box: Box) -> Points:
    corners: Points = box[:2] + UNIT_SQUARE * np.subtract(box[2:], box[:2])
    return corners


def project_points(points: Points, homography: Floats) -> Points:
    return np.asarray(cv2.perspectiveTransform(points.astype(float)[None], homography)[0], float)


def _transform_box(box: Floats, homography: Floats) -> Floats:
    """Keep the lengths of the sides: a bounding box would grow with each skewed conversion."""
    center, half = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) / 2
    points = project_points(center + np.vstack([[0, 0], np.diag(half)]), homography)
    axes = points[1:] - points[0]
    lengths = np.linalg.norm(axes, axis=1)
    lengths = lengths if abs(axes[0, 0]) >= abs(axes[0, 1]) else lengths[::-1]
    return np.concatenate([points[0] - lengths, points[0] + lengths])
