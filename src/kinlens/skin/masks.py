"""Per-pixel skin scores from the best model that a photo allows, and their display."""

from collections.abc import Sequence

import numpy as np

from kinlens.core.arrays import Booleans, Floats, Photo
from kinlens.detection.context import Networks
from kinlens.detection.extraction import extract_faces
from kinlens.detection.results import Face
from kinlens.io.images import Source, get_source_name
from kinlens.skin.adapted import extract_pixel_features, load_bundled_adaptation
from kinlens.skin.colour import SkinModel

NO_COLOUR_NOTE = "is black-and-white, sepia or of one hue: it has no usable colour to tell skin by."


def find_source_faces(source: Source, pixels: Photo, networks: Networks) -> list[Face]:
    """Return the faces of `source`, already decoded as `pixels`, with its landmark file applied."""
    extraction = extract_faces(pixels, networks, name=get_source_name(source))
    return extraction.apply_landmark_file(source).faces


def compute_adapted_log_ratio(photo: Photo, model: SkinModel, faces: Sequence[Face]) -> Floats:
    if not faces:
        return model.log_ratio(photo)
    features = extract_pixel_features(photo, faces, model)
    return load_bundled_adaptation().predict_log_ratio(features, photo)


def draw_overlay(photo: Photo, mask: Booleans) -> Photo:
    return np.where(mask[..., None], photo, photo // 4)
