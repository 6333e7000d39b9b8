"""WIDER FACE's validation split, of which every sixth photo is kept for testing."""

from pathlib import Path

import numpy as np

from kinlens.core.arrays import Floats
from kinlens.io.files import read_text


def read_wider_boxes(root: Path, *, test: bool) -> dict[Path, Floats]:
    lines = iter(read_text(root / "wider_face_split/wider_face_val_bbx_gt.txt").splitlines())
    boxes = {}
    for name in lines:
        rows = np.array([next(lines).split()[:4] for _ in range(int(next(lines)))], float)
        rows[:, 2:] += rows[:, :2]  # from width and height to right and bottom
        boxes[root / "WIDER_val/images" / name] = rows
    test_paths = set(sorted(boxes, key=lambda path: path.name)[::6])
    return {path: rows for path, rows in boxes.items() if (path in test_paths) == test}
