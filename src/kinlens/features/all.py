"""The public describers."""

from kinlens.features.base import Views
from kinlens.features.colour import MeanColour
from kinlens.features.embedding import Embedding
from kinlens.features.external import OnnxDescriptor
from kinlens.features.fang import FangFeatures
from kinlens.features.texture import Hog, Lbp, LearnedCodes, Pixels, Sift, ThreePatchLbp

__all__ = [
    "Embedding",
    "FangFeatures",
    "Hog",
    "Lbp",
    "LearnedCodes",
    "MeanColour",
    "OnnxDescriptor",
    "Pixels",
    "Sift",
    "ThreePatchLbp",
    "Views",
]
