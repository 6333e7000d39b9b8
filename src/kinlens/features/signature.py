"""What a face crop shows of its source photo: colour cast, tones, noise, blur and compression."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from kinlens.core.arrays import Floats
from kinlens.detection.alignment import AlignedFace
from kinlens.features.base import Describer

TONE_BAND_EDGES = (0.03, 0.15, 0.5, 0.85, 0.97)  # quantiles of lightness
BLUR_SIGMAS = (0.7, 1.4, 2.8)


@dataclass(eq=False)
class SourceSignature(Describer):
    """It uses only the inner face, so that a tight crop gives the same values as a wide one."""

    version: ClassVar[int] = 1

    def describe(self, face: AlignedFace) -> Floats:
        lab = cv2.cvtColor(face.inner.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
        pixels = lab.reshape(-1, 3)
        ordered = pixels[np.argsort(pixels[:, 0], kind="stable")]
        edges = [int(edge * len(ordered)) for edge in TONE_BAND_EDGES]
        tones = [band.mean(0) for band in np.split(ordered, edges)]
        # The lower quartile of a band's magnitude measures noise, and the 95th percentile edges.
        levels = [lab, *(cv2.GaussianBlur(lab, (0, 0), sigma) for sigma in BLUR_SIGMAS)]
        bands = np.abs(np.diff(levels, axis=0))[:, ::2, ::2].reshape(len(BLUR_SIGMAS), -1, 3)
        detail = np.log(np.quantile(bands, (0.25, 0.95), axis=1) + 0.01)
        quadrants = cv2.resize(lab[..., 0], (2, 2), interpolation=cv2.INTER_AREA).ravel()
        lighting = quadrants - quadrants.mean()
        return np.concatenate([np.ravel(tones), detail.ravel(), lighting])
