"""One pass of a detector network: every cell whose score exceeds a threshold."""

import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from kinlens.core.arrays import Photo, sigmoid
from kinlens.detection.results import Detections
from kinlens.errors import ModelError
from kinlens.inference.external import load_network
from kinlens.inference.registry import load_current_network
from kinlens.inference.session import Network

STRIDES = (8, 16, 32)


@dataclass(frozen=True, slots=True)
class Detector:
    """A network with the bundled detector's three maps. It holds no session, so it pickles."""

    source: str | None = None  # an external network, in place of the bundled one
    device: str = "cpu"

    @property
    def network(self) -> Network:
        return load_network(self.source) if self.source else load_current_network("detector")

    @property
    def digest(self) -> str:
        return self.network.digest

    def __call__(self, pixels: Photo, min_score: float) -> Detections:
        """The sides of `pixels` must be multiples of 32."""
        maps, parts = self.network(pixels[None], self.device), []
        if [level.shape[:2] for level in maps] != [(1, 15)] * len(STRIDES):
            raise ModelError(f"{self.network.path} does not give three maps of 15 channels.")
        for stride, level in zip(STRIDES, maps, strict=True):
            rows, columns = np.nonzero(level[0, 0] > np.log(min_score / (1 - min_score)))
            if not len(rows):
                continue
            cells, origins = level[0, :, rows, columns], np.column_stack([columns, rows]) + 0.5
            centers, halves = origins + cells[:, 1:3], np.exp(np.minimum(cells[:, 3:5], 5)) / 2
            boxes = np.hstack([centers - halves, centers + halves])
            landmarks = cells[:, 5:].reshape(-1, 5, 2) + origins[:, None]
            parts.append(Detections(boxes * stride, landmarks * stride, sigmoid(cells[:, 0])))
        return Detections.concatenate(parts)


@dataclass(frozen=True, slots=True)
class YuNet(Detector):
    """Wu, Peng and Yu (2023), on OpenCV: ONNX Runtime would hold the published file to one size."""

    def __call__(self, pixels: Photo, min_score: float) -> Detections:
        return run_yunet(self.network.path, pixels, min_score)


@cache
def _get_thread_state(path: Path) -> threading.local:
    # OpenCV warns of its own default settings for each network that it loads.
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    return threading.local()


def run_yunet(path: Path, pixels: Photo, min_score: float) -> Detections:
    try:
        if not hasattr(state := _get_thread_state(path), "network"):
            weights, config = np.fromfile(path, np.uint8), np.empty(0, np.uint8)
            state.network = cv2.FaceDetectorYN.create("onnx", weights, config, (32, 32))
        state.network.setInputSize(pixels.shape[1::-1])
        state.network.setScoreThreshold(min_score)
        rows = state.network.detect(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1]
    except cv2.error as error:
        raise ModelError(f"{path} does not run as YuNet: {error.err}") from error
    if rows is None:
        return Detections()
    rows[:, 2:4] += rows[:, :2]
    boxes, landmarks, scores = np.split(rows.astype(float), [4, 14], axis=1)
    return Detections(boxes, landmarks.reshape(-1, 5, 2), scores[:, 0])


def load_detector(source: str, device: str) -> Detector:
    if (kind := load_network(source).format) == "descriptor":
        raise ModelError(f'{source} is no detector: its "format" is not "yunet" or "kinlens".')
    return (YuNet if kind == "yunet" else Detector)(source, device)
