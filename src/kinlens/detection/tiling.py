"""Detection at the pixels' own scale, in tiles."""

from collections.abc import Callable

import cv2
import numpy as np

from kinlens.core.arrays import Photo
from kinlens.core.boxes import compute_intersections
from kinlens.detection.results import Detections

TILE_SIDE, TILE_OVERLAP = 1536, 192
MAX_CONTAINMENT = 0.4  # of the smaller box's area


def detect_tiled(
    photo: Photo, detector: Callable[[Photo, float], Detections], min_score: float, border: int = 0
) -> Detections:
    """Detect faces of about 12 to 300 pixels. Tiles bound the memory."""
    height, width = photo.shape[:2]
    parts = []
    for top in range(0, max(1, height - TILE_OVERLAP), TILE_SIDE - TILE_OVERLAP):
        for left in range(0, max(1, width - TILE_OVERLAP), TILE_SIDE - TILE_OVERLAP):
            tile = photo[top : top + TILE_SIDE, left : left + TILE_SIDE]
            bottom, right = (border + -(side + 2 * border) % 32 for side in tile.shape[:2])
            padded = cv2.copyMakeBorder(tile, border, bottom, border, right, cv2.BORDER_REPLICATE)
            cells = detector(np.asarray(padded, np.uint8), min_score)
            cells.boxes[:] += [left - border, top - border] * 2
            cells.landmarks[:] += [left - border, top - border]
            parts.append(non_max_suppression(cells))
    return parts[0] if len(parts) == 1 else non_max_suppression(*parts)


def non_max_suppression(*parts: Detections) -> Detections:
    """Keep the best of each cluster, best first. A box mostly inside a better one is dropped."""
    detections = Detections.concatenate(parts)
    boxes, areas = detections.boxes, detections.areas
    kept, remaining = [], np.argsort(-detections.scores, kind="stable")
    while len(remaining):
        kept.append(best := remaining[0])
        rest = remaining[1:]
        intersections = compute_intersections(boxes[best, None], boxes[rest])[0]
        remaining = rest[intersections < MAX_CONTAINMENT * np.minimum(areas[best], areas[rest])]
    return detections[np.array(kept, int)]
