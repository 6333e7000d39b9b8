"""Classification of whether a photo shows a person, from skin features and face detections."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from kinlens.core.arrays import Floats, Photo
from kinlens.detection.backends import Detector
from kinlens.detection.geometry import crop_box, resize_long_side
from kinlens.detection.tiling import detect_tiled, non_max_suppression
from kinlens.errors import SettingError, check_choice
from kinlens.inference.registry import WEIGHTS_DIRECTORY
from kinlens.io.files import PathLike
from kinlens.ml.classifier import CLASSIFIER_KINDS, ClassifierKind, SmallClassifier
from kinlens.ml.estimator import Estimator
from kinlens.skin.colour import load_published_model
from kinlens.skin.regions import extract_skin_features

MIN_SCORE = 0.1  # low, because tiny or averted heads still give weak detections


def _extract_detection_features(photo: Photo, detector: Detector) -> Floats:
    levels = []
    for side in (1024, 512, 192):
        scaled = resize_long_side(photo, min(side, 3 * max(photo.shape)))
        levels.append(detect_tiled(scaled, detector, MIN_SCORE, border=16 * (side < 256)))
        levels[-1].boxes[:] *= len(photo) / len(scaled)
    max_scores = [max(level.max_score, MIN_SCORE) for level in levels]
    detections = non_max_suppression(*levels)
    scores = detections.scores[:8]
    top_scores = np.pad(scores[:3], (0, 3), constant_values=MIN_SCORE)[:3]
    crops = (resize_long_side(crop_box(photo, box), 16) for box in detections.boxes[:8])
    fractions = [np.mean(load_published_model().log_ratio(crop) > 0) for crop in crops]
    size = np.sqrt(detections.areas[0] / photo[..., 0].size) if len(detections) else 0
    skin_scores = (scores * fractions).max(initial=0), scores @ fractions
    return np.array([*max_scores, *top_scores, np.log1p(len(detections)), size, *skin_scores])


def extract_people_features(photo: Photo, detector: Detector, *, faces: bool) -> Floats:
    detection_features = _extract_detection_features(photo, detector) if faces else np.empty(0)
    return np.concatenate([extract_skin_features(photo), detection_features])


@dataclass(eq=False, kw_only=True)
class PeopleTagger(Estimator):
    classifier: SmallClassifier
    faces: bool = True

    def predict_probability(self, photo: Photo, detector: Detector) -> float:
        features = extract_people_features(photo, detector, faces=self.faces)
        return float(self.classifier.predict_probabilities(features[None])[0])


@cache
def load_bundled_tagger(*, faces: bool, kind: str) -> PeopleTagger:
    return PeopleTagger.load(WEIGHTS_DIRECTORY / get_tagger_file_name(faces=faces, kind=kind))


def load_tagger(
    model: PeopleTagger | PathLike | None, *, skin_only: bool, classifier: ClassifierKind | None
) -> PeopleTagger:
    """Load `model`, or else the bundled tagger that `skin_only` and `classifier` select."""
    if classifier is not None:
        check_choice("classifier", classifier, CLASSIFIER_KINDS)
    if model is None:
        return load_bundled_tagger(faces=not skin_only, kind=classifier or "network")
    tagger = model if isinstance(model, PeopleTagger) else PeopleTagger.load(model)
    if skin_only and tagger.faces:
        raise SettingError("skin_only is set, but model uses face detections.", "skin_only")
    if classifier not in (None, kind := tagger.classifier.kind):
        raise SettingError(f"classifier is {classifier!r}, but model is a {kind}.", "classifier")
    return tagger


def get_tagger_file_name(*, faces: bool, kind: str) -> str:
    return f"people-{'faces' if faces else 'skin'}-{kind}.npz"
