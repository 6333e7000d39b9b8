"""Networks for tests of everything but the networks. A face is a bright square on black."""

from dataclasses import dataclass

import cv2
import numpy as np

from kinlens.core.arrays import l2_normalize
from kinlens.detection.context import Networks
from kinlens.detection.geometry import SIDE, TEMPLATE
from kinlens.detection.results import Detections
from kinlens.inference.embedder import IDENTITY, TRAITS

PROJECTION = np.random.default_rng(0).standard_normal((6 * 6 * 3, 515), np.float32)


@dataclass(frozen=True)
class FakeDetector:
    device: str = "cpu"
    digest: str = "fake detector"

    def __call__(self, pixels, min_score):
        mask = (pixels.max(2) > 30).view(np.uint8)
        boxes = cv2.connectedComponentsWithStats(mask)[2][1:, :4].astype(float)
        boxes = boxes[boxes[:, 2:].min(1) >= 12]
        landmarks = boxes[:, None, :2] + TEMPLATE / SIDE * boxes[:, None, 2:]
        boxes[:, 2:] += boxes[:, :2]
        return Detections(boxes, landmarks, np.full(len(boxes), 0.9))


@dataclass(frozen=True)
class FakeEmbedder:
    device: str = "cpu"
    digest: str = "fake embedder"

    def __call__(self, pixels):
        cells = cv2.resize(pixels[8:-8, 8:-8], (6, 6), interpolation=cv2.INTER_AREA).ravel()
        output = (cells - cells.mean(dtype=np.float32)) @ PROJECTION
        blocks = l2_normalize(output[IDENTITY]), l2_normalize(output[TRAITS]), np.zeros(3, "f")
        return np.concatenate(blocks), 0.8


FAKE_NETWORKS = Networks(FakeDetector(), FakeEmbedder())


def draw_fake_face(person):
    """Return 160x160 pixels with a face whose pattern depends only on the integer `person`."""
    pattern = np.random.default_rng(person).integers(70, 256, (7, 7, 3), np.uint8)
    return np.pad(pattern.repeat(16, 0).repeat(16, 1), [(24, 24), (24, 24), (0, 0)])
