"""26 named features of colour, parts, distances and gradients, after Fang et al. (2010).

The original list is not published in full; this one keeps its four groups and all that it names.
"""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from kinlens.core.arrays import Floats, Photo, Points, l2_normalize
from kinlens.detection.alignment import AlignedFace
from kinlens.detection.geometry import crop_box
from kinlens.errors import DataError
from kinlens.features.base import Describer
from kinlens.features.texture import compute_block_histograms, compute_orientations

REGIONS = ("right eye", "left eye", "skin", "mouth", "hair")
PARTS = {"right eye": (24, 12), "left eye": (24, 12), "nose": (24, 24), "mouth": (36, 18)}
DISTANCES = (
    "nose length",
    "eyes to mouth",
    "nose to mouth",
    "mouth width",
    "eye to nose, sideways",
    "nose to mouth, sideways",
    "right cheek length",
    "left cheek length",
    "nose width",
    "chin height",
)
FEATURE_LENGTHS = (
    {f"{region} colour": 3 for region in REGIONS}
    | {f"{region} intensity": 1 for region in REGIONS}
    | {f"{part} part": 32 for part in PARTS}
    | dict.fromkeys(DISTANCES, 1)
    | {"gradient magnitudes": 8, "HOG": 144}
)
LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(eq=False, kw_only=True)
class FangFeatures(Describer):
    """26 named features of colour, facial parts, distances and gradients.

    Parameters
    ----------
    all_points : bool
        Measure nose width and chin height from the ``right_wing``, ``left_wing`` and ``chin``
        landmarks, which every photo's landmark file must then have.

    References
    ----------
    Fang et al. (2010).
    """

    all_points: bool = False
    version: ClassVar[int] = 1

    def describe(self, face: AlignedFace) -> Floats:
        colours = _compute_colours(face)
        grey = np.asarray(cv2.cvtColor(face.pixels, cv2.COLOR_RGB2GRAY), np.uint8)
        features: list[Floats] = [colours.ravel(), colours @ LUMA]
        centres = [*face.points[:3], face.points[3:].mean(0)]
        for size, centre in zip(PARTS.values(), centres, strict=True):
            crop = cv2.getRectSubPix(grey, size, tuple(centre - 0.5), patchType=cv2.CV_32F)
            patch = cv2.resize(crop, (8, 4), interpolation=cv2.INTER_AREA).ravel()
            features.append(l2_normalize(np.asarray(patch - patch.mean(), float)))
        direction, magnitude = compute_orientations(grey)
        counts = np.bincount(np.minimum(magnitude // 24, 7).astype(int).ravel(), minlength=8)
        hog = l2_normalize(compute_block_histograms(direction, 9, 4, magnitude).ravel())
        features += [np.array(self._compute_distances(face)), counts / grey.size, hog]
        return np.concatenate(features, dtype=np.float32)

    def draw_sketch(self, face: AlignedFace) -> Photo:
        image = np.asarray(cv2.resize(face.pixels, None, fx=2, fy=2), np.uint8)
        colours = self.describe(face)[:15].reshape(5, 3)
        for boxes in _get_region_boxes(face):
            for low, high in (2 * np.reshape(box, (2, 2)).astype(int) for box in boxes):
                cv2.rectangle(image, low.tolist(), high.tolist(), (47, 240, 194))
        for point in [*face.points, *face.marks.values()]:
            cv2.circle(image, (2 * point).astype(int).tolist(), 2, (255, 225, 77), -1)
        patches = cv2.resize(colours[None], (len(image), 28), interpolation=cv2.INTER_NEAREST)
        return np.vstack([image, patches.astype(np.uint8)])

    def _compute_distances(self, face: AlignedFace) -> list[float]:
        # As complex numbers, with the right eye at 0 and the left eye at 1.
        right_eye, left_eye = face.points[:2] @ [1, 1j]

        def normalize_point(point: Points) -> complex:
            return complex((point @ [1, 1j] - right_eye) / (left_eye - right_eye or 1))

        _, _, nose, right, left = map(normalize_point, face.points)
        mouth = (right + left) / 2
        nose_width, chin_height = abs(nose - right), abs(nose - left)
        if self.all_points:
            if missing := {"right_wing", "left_wing", "chin"} - face.marks.keys():
                raise DataError(f"all_points needs the landmarks {', '.join(sorted(missing))}.")
            marks = {name: normalize_point(point) for name, point in face.marks.items()}
            nose_width = abs(marks["right_wing"] - marks["left_wing"])
            chin_height = abs(marks["chin"] - mouth)
        return [
            *(nose.imag, mouth.imag, (mouth - nose).imag, abs(left - right)),
            *(nose.real, (mouth - nose).real, abs(right), abs(left - 1)),
            *(nose_width, chin_height),
        ]


def _compute_colours(face: AlignedFace) -> Floats:
    """Return the median RGB of each of `REGIONS`."""
    colours = np.empty((len(REGIONS), 3))
    for index, boxes in enumerate(_get_region_boxes(face)):
        pixels = np.concatenate([crop_box(face.pixels, box).reshape(-1, 3) for box in boxes])
        colours[index] = np.median(pixels, axis=0)
    if face.hair is not None:
        colours[-1] = face.hair
    return colours


def _get_region_boxes(face: AlignedFace) -> list[list[Floats]]:
    def make_boxes(centre: Points, half_size: tuple[float, float]) -> list[Floats]:
        return [np.concatenate([centre - half_size, centre + half_size])]

    hair: Floats = np.array([36.0, 0, 76, 8])
    if "hair_a" in face.marks and "hair_b" in face.marks:
        hair = np.sort([face.marks["hair_a"], face.marks["hair_b"]], axis=0).ravel()
    return [
        make_boxes(face.points[0], (2.5, 2.5)),
        make_boxes(face.points[1], (2.5, 2.5)),
        [np.array([30.0, 66, 42, 78]), np.array([70.0, 66, 82, 78])],
        make_boxes(face.points[3:].mean(0), (8, 4)),
        [hair],
    ]
