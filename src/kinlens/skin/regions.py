"""Jones and Rehg's photo-level skin features."""

from collections.abc import Sequence

import cv2
import numpy as np

from kinlens.core.arrays import Floats, Photo, sigmoid
from kinlens.detection.geometry import resize_long_side
from kinlens.detection.results import Face
from kinlens.skin.colour import apply_lookup_table, compute_log_threshold, load_published_model

WORKING_SIDE = 256
NOVEL_LOG_DENSITY = -16.0  # a colour below this in both classes is novel
HEAD_MARGINS = np.array([-1.0, -0.7, 1.0, 1.3])  # in face sizes: hair, ears, neck and collar


def extract_skin_features(photo: Photo, excluded_faces: Sequence[Face] = ()) -> Floats:
    """Return skin fraction, mean probability, largest region, region count, novelty and size."""
    thumbnail = resize_long_side(photo, min(WORKING_SIDE, max(photo.shape)))
    model = load_published_model()
    log_odds = model.log_ratio(thumbnail) - compute_log_threshold()
    for face in excluded_faces:
        head_box = (np.array(face.box) + HEAD_MARGINS * face.size) * len(thumbnail) / len(photo)
        left, top, right, bottom = head_box.clip(0).round().astype(int)
        log_odds[top:bottom, left:right] = -1
    is_skin, is_novel = log_odds >= 0, model.densities_.max(0) < NOVEL_LOG_DENSITY
    statistics = cv2.connectedComponentsWithStats(is_skin.view(np.uint8), connectivity=8)[2]
    areas = statistics[1:, cv2.CC_STAT_AREA]
    features = [
        np.sqrt(is_skin.mean()),
        sigmoid(log_odds[is_skin]).mean() if is_skin.any() else 0,
        np.sqrt(areas.max(initial=0) / is_skin.size),
        np.log1p(np.count_nonzero(areas >= 4)),
        apply_lookup_table(is_novel.view(np.uint8), thumbnail).mean(),
        # Capped, because camera resolutions are far outside the range of the training photos.
        *np.log(np.multiply(photo.shape[:2], min(1, 500 / max(photo.shape)))),
    ]
    return np.array(features)
