"""Model-label faces with YuNet, by voting over its anchors before non-maximum suppression."""

from pathlib import Path

import numpy as np

from kinlens.core.arrays import Floats, Photo, Points
from kinlens.detection.backends import STRIDES
from kinlens.detection.geometry import MIRRORED_ORDER, resize_long_side
from kinlens.inference.session import Network

LABEL_DIM = 14  # a box (4) and five points (10); the points are -1 where they are unknown
MIRRORED_COLUMNS = [2, 1, 0, 3, *(4 + 2 * i + axis for i in MIRRORED_ORDER for axis in (0, 1))]


class Labeller:
    def __init__(self, path: Path) -> None:
        self.session = Network(path).get_session()

    def find_anchors(self, photo: Photo) -> Floats:
        """Return every anchor with a score above 0.35."""
        height, width = photo.shape[:2]
        padded = np.pad(photo[..., ::-1], [(0, -height % 32), (0, -width % 32), (0, 0)])
        inputs, rows = {"input": padded.transpose(2, 0, 1)[None].astype(np.float32)}, []
        names = [f"{kind}_{stride}" for stride in STRIDES for kind in ("cls", "obj", "bbox", "kps")]
        outputs = (output[0] for output in self.session.run(names, inputs))
        for stride in STRIDES:
            face_score, object_score, boxes, points = (next(outputs) for _ in range(4))
            scores = np.sqrt(face_score * object_score).ravel()
            (kept,) = np.nonzero(scores > 0.35)
            cells = np.column_stack(np.divmod(kept, padded.shape[1] // stride)[::-1])
            center, half = cells + boxes[kept, :2], np.exp(boxes[kept, 2:]) / 2
            labels = np.hstack([center - half, center + half, points[kept] + np.tile(cells, 5)])
            rows.append(np.column_stack([labels * stride, scores[kept]]))
        return np.concatenate(rows)

    def find_central_points(self, photo: Photo) -> Points | None:
        """Return the five points of the central face of a close crop, if it shows one."""
        small = resize_long_side(photo, 128)
        margins = 160 - np.array(small.shape[:2])
        padded = np.pad(small, [*((m // 2, m - m // 2) for m in margins), (0, 0)], "edge")
        anchors = self.find_anchors(padded)
        min_score = max(0.45, 0.6 * float(anchors[:, 14].max(initial=0)))
        anchors = anchors[anchors[:, 14] > min_score]
        if not len(anchors):
            return None
        centers, widths = _compute_centers(anchors), anchors[:, 2] - anchors[:, 0]
        best = np.argmin(np.linalg.norm(centers - 80, axis=1) - 0.3 * widths - 20 * anchors[:, 14])
        is_near = np.linalg.norm(centers - centers[best], axis=1) < 0.2 * widths[best]
        points = _average_anchors(anchors[is_near])[4:].reshape(5, 2) - margins[::-1] // 2
        # The teacher expects crops in which these points are taken as OpenCV's pixel centers.
        return np.asarray(points * photo.shape[1::-1] / small.shape[1::-1] + 0.5)

    def label_faces(self, photo: Photo, boxes: Floats | None = None) -> Floats:
        """Return (n, 14) labels, for `boxes` if given, from the photo and its mirror image."""
        mirrored = self.find_anchors(photo[:, ::-1])
        mirrored[:, 0:14:2] = photo.shape[1] - mirrored[:, 0:14:2]
        mirrored[:, :14] = mirrored[:, MIRRORED_COLUMNS]
        anchors = np.concatenate([self.find_anchors(photo), mirrored])

        def vote_on_box(box: Floats) -> Floats:
            distances = np.abs(anchors[:, :4] - box).max(1)
            return _average_anchors(anchors[distances < 0.25 * (box[2:] - box[:2]).mean()])

        if boxes is not None:
            faces = [np.append(box, vote_on_box(box)[4:]) for box in boxes]
            return np.reshape(faces, (-1, LABEL_DIM))
        faces, remaining = [], anchors[anchors[:, 14] > 0.66]
        while len(remaining):
            box = remaining[remaining[:, 14].argmax(), :4]
            faces.append(vote_on_box(box))
            centers = _compute_centers(remaining)
            remaining = remaining[((centers < box[:2]) | (centers > box[2:])).any(1)]
        return np.reshape(faces, (-1, LABEL_DIM))


def _compute_centers(anchors: Floats) -> Points:
    return (anchors[:, :2] + anchors[:, 2:4]) / 2


def _average_anchors(anchors: Floats) -> Floats:
    if not len(anchors):
        return np.full(LABEL_DIM, -1.0)
    return np.asarray(np.average(anchors[:, :14], 0, anchors[:, 14] ** 4))
