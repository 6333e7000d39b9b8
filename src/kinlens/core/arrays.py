"""Array type aliases, with their shapes and channel order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Photo = NDArray[np.uint8]  # (height, width, 3), RGB, EXIF orientation applied
type Floats = NDArray[np.floating[Any]]
type Integers = NDArray[np.integer[Any]]
type Booleans = NDArray[np.bool_]
type Strings = NDArray[np.str_]
type Points = Floats  # (n, 2), x then y; (0, 0) is the top left corner of the photo
type Transform = Floats  # (2, 3), an affine map of Points
type Vectors = Floats  # (n, d), one feature vector per row
type Tuples = Floats  # (n, people, d), child first: (child, parent) or (child, father, mother)


def l2_normalize(vectors: Floats) -> Floats:
    """Scale along the last axis to unit norm; zeros stay zeros."""
    normalized: Floats = vectors / np.maximum(
        np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12
    )
    return normalized


def sigmoid(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
