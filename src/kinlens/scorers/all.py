"""The public scorers."""

from kinlens.scorers.bilinear import Bilinear, Relative
from kinlens.scorers.distance import ChromaDistance, Cosine, FaceSpaceDistance
from kinlens.scorers.fusion import Fusion
from kinlens.scorers.gaussian import KinshipHead
from kinlens.scorers.knn import FeatureNeighbours
from kinlens.scorers.multitask import MultiTask
from kinlens.scorers.nrml import Nrml

__all__ = [
    "Bilinear",
    "ChromaDistance",
    "Cosine",
    "FaceSpaceDistance",
    "FeatureNeighbours",
    "Fusion",
    "KinshipHead",
    "MultiTask",
    "Nrml",
    "Relative",
]
