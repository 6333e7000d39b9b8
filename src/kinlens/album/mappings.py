"""Converting positions from one version of a file to another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinlens.album import frames
from kinlens.album.database import Connection
from kinlens.album.fingerprints import find_orientation
from kinlens.album.queries import faces, photos
from kinlens.album.queries.rows import PhotoRow
from kinlens.core.arrays import Points, Transform
from kinlens.detection.geometry import estimate_similarity_transform, transform_points
from kinlens.detection.prints import order_corners
from kinlens.io.regions import Box, convert_to_upright

MAX_OFFSET = 0.99  # of a corner from the file's center, within which `cut_print` accepts it


@dataclass(frozen=True, slots=True, eq=False)
class VersionMapping:
    """Positions are fractions of each file. One that the target does not show becomes None."""

    transform: Transform | None  # None if nothing relates the two
    orientation: int
    size: tuple[int, int]  # of the target

    def convert_corners(self, corners: Points) -> Points | None:
        if self.transform is None:
            return None
        offsets = transform_points(corners, self.transform) - 0.5
        is_inside = np.abs(offsets.mean(0)).max() < 0.5
        return offsets.clip(-MAX_OFFSET, MAX_OFFSET) + 0.5 if is_inside else None

    def convert_box(self, box: Box) -> Box | None:
        if (corners := self.convert_corners(frames.get_box_corners(box))) is None:
            return None
        return tuple(np.concatenate([corners.min(0), corners.max(0)]).clip(0, 1).tolist())

    def sort_corners(self, corners: Points) -> Points:
        ordered: Points = order_corners(corners * self.size) / self.size
        return ordered

    def convert_layout(self, text: str | None) -> str | None:
        if not (layout := frames.decode_layout(text)):
            return text
        converted = [
            self.sort_corners(c) for c in map(self.convert_corners, layout) if c is not None
        ]
        return frames.encode_points(converted) if converted else None


def estimate_mapping(
    source: PhotoRow, target: PhotoRow, orientation: int | None, boxes: Sequence[tuple[Box, Box]]
) -> VersionMapping:
    """After a crop there is no `orientation`, and only the faces' pairs of `boxes` relate them."""
    size, source_size = (target.width, target.height), (source.width, source.height)
    if orientation:
        points = np.array(
            [convert_to_upright(p * 2, orientation)[:2] for p in ((1, 0), (0, 1), (0, 0))], float
        )
        transform = np.column_stack([*(points[:2] - points[2]), points[2]])
        return VersionMapping(transform, orientation, size)
    if not boxes:
        return VersionMapping(None, 1, size)
    pairs = np.reshape(boxes, (-1, 2, 2, 2)) * np.reshape([source_size, size], (2, 1, 2))
    transform = estimate_similarity_transform(
        *(pairs.mean(2).swapaxes(0, 1) if len(pairs) > 1 else pairs[0])
    )
    turns = round(float(np.arctan2(transform[1, 0], transform[0, 0])) / (np.pi / 2))
    transform = transform * [*source_size, 1] / np.reshape(size, (2, 1))
    return VersionMapping(transform, frames.ORIENTATIONS[90 * turns % 360], size)


def map_versions(db: Connection, photo: PhotoRow) -> list[tuple[PhotoRow, VersionMapping]]:
    """Return each other stored version of a file, with the mapping to it."""
    mappings = []
    for other_id in photos.select_version_ids(db, [photo.id]):
        if other_id != photo.id and (other := photos.find_photo(db, other_id)):
            boxes = faces.select_box_pairs(db, photo.id, other_id)
            orientation = find_orientation(photo.look, other.look)
            mappings.append((other, estimate_mapping(photo, other, orientation, boxes)))
    return mappings
