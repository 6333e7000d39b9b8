"""The similarity by which faces are clustered, as a dot product of one vector for each face."""

import numpy as np

from kinlens.core.arrays import Floats, Vectors, l2_normalize
from kinlens.inference.embedder import IDENTITY, TRAITS, get_attributes
from kinlens.inference.registry import get_threshold
from kinlens.kinship.model import load_bundled_model
from kinlens.scorers.mixture import SubgroupMixture

TRAIT_WEIGHT, SEX_WEIGHT = 0.3, 0.35  # beside the identity block's 1
CLUSTER_VECTOR_LENGTH = TRAITS.stop + 1


def compute_cluster_vectors(embeddings: Vectors, quality: Floats | None = None) -> Vectors:
    """Subtract each subgroup's mean, or children and rare ancestries would cluster together.

    Poor faces all look alike too, so a low `quality` shortens the vector.
    """
    scorer = load_bundled_model().scorer
    assert isinstance(scorer, SubgroupMixture)
    identity, traits = scorer.subgroups.compute_residuals(embeddings)
    sex = np.tanh(get_attributes(embeddings)[2] / 2)
    vectors = l2_normalize(np.column_stack([identity, TRAIT_WEIGHT * traits, SEX_WEIGHT * sex]))
    return vectors if quality is None else vectors * quality[:, None].astype(np.float32) ** 0.25


def compute_similarity(gallery: Vectors, probes: Vectors, quality: Floats | None = None) -> Floats:
    """Shape (len(probes), len(gallery)). `quality` is that of `gallery`."""
    return np.asarray(compute_cluster_vectors(probes) @ compute_cluster_vectors(gallery, quality).T)


def match_retouched_faces(new: Vectors, old: Vectors) -> dict[tuple[int, int], float]:
    """The cosine of each (new, old) index pair that is one face in two versions of a photo."""
    cosines = new[:, IDENTITY] @ old[:, IDENTITY].T
    matches = np.argwhere(cosines > get_threshold("retouched_cosine")).tolist()
    return {(i, j): cosines[i, j] for i, j in matches}
