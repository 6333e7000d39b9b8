"""Colour features."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from kinlens.core.arrays import Floats
from kinlens.detection.alignment import AlignedFace
from kinlens.detection.geometry import resize_image
from kinlens.features.base import Describer


@dataclass(eq=False)
class MeanColour(Describer):
    """The mean CIE L, a and b in each cell of a grid over the face.

    Parameters
    ----------
    cells : int
        Cells per side. The vector has ``3 * cells**2`` values.
    """

    cells: int = 1
    version: ClassVar[int] = 1

    def describe(self, face: AlignedFace) -> Floats:
        rgb = resize_image(face.inner, 42, 42).astype(np.float32) / 255
        lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
        means = cv2.resize(lab, (self.cells, self.cells), interpolation=cv2.INTER_AREA)
        return np.asarray(means, np.float32).ravel()
