"""Held-out photos with ground-truth boxes, from WIDER's test split."""

from pathlib import Path

import cv2
import numpy as np

from kinlens.core.boxes import compute_areas, compute_iou
from kinlens.datasets.wider import read_wider_boxes

MIN_FACE_SIDE = 32


def write_resized_photos(
    data_directory: Path, output_directory: Path, size: tuple[int, int], count: int
) -> dict[str, np.ndarray]:
    """Write landscape photos of 2 to 12 faces. Noise gives upscaled ones a realistic file size."""
    output_directory.mkdir()
    interpolation = cv2.INTER_AREA if size[0] < 1024 else cv2.INTER_CUBIC
    boxes_by_file = {}
    noise = np.random.default_rng(0).normal(0, 3, (*size[::-1], 1)).astype(np.float32)
    for path, boxes in read_wider_boxes(data_directory / "wider", test=True).items():
        if len(boxes_by_file) == count:
            break
        if 2 <= len(boxes) <= 12 and 640 < len(photo := cv2.imread(str(path))) <= 800:
            pixels = cv2.resize(photo, size, interpolation=interpolation)
            pixels = (pixels + noise * (size[0] > 2000)).clip(0, 255).astype(np.uint8)
            file = str(output_directory / path.name)
            cv2.imwrite(file, pixels, [cv2.IMWRITE_JPEG_QUALITY, 92])
            boxes_by_file[file] = boxes * np.tile(np.divide(size, photo.shape[1::-1]), 2)
    return boxes_by_file


def format_detection_summary(
    true_boxes: list[np.ndarray], predicted_boxes: list, min_side: float = MIN_FACE_SIDE
) -> str:
    """Report recall and false positives at IoU > 0.3, since detectors' box conventions differ."""
    is_detected, false_positive_count = [], 0
    for boxes, predicted in zip(true_boxes, predicted_boxes, strict=True):
        matches = compute_iou(boxes, np.reshape(predicted, (-1, 4))) > 0.3
        is_detected += matches.any(1)[compute_areas(boxes) > min_side**2].tolist()
        false_positive_count += int((~matches.any(0)).sum())
    return f"{np.mean(is_detected):.1%} of faces, {false_positive_count} false"
