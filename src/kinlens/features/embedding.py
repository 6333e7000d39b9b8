"""The describer behind the bundled model."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from kinlens.core.arrays import Floats, Vectors, l2_normalize
from kinlens.detection.alignment import AlignedFace
from kinlens.features.base import Describer
from kinlens.inference.embedder import fuse_embeddings
from kinlens.inference.registry import get_current_digest, load_bundled_network


@dataclass(eq=False)
class Embedding(Describer):
    """The embedding of a bundled network.

    Parameters
    ----------
    network : str
        Its digest. The default, the current network, gives 515 values. That of kinlens 0.1.0,
        which stored models may name, gives 256 for the face and its mirror image together.
    """

    network: str = field(default_factory=lambda: get_current_digest("embedder"))
    version: ClassVar[int] = 1

    def __post_init__(self) -> None:
        load_bundled_network(self.network)

    @property
    def is_current(self) -> bool:
        return self.network == get_current_digest("embedder")

    def describe(self, face: AlignedFace) -> Floats:
        if self.is_current:
            return face.embedding
        with_mirror = np.stack([face.pixels, face.pixels[:, ::-1]])
        return l2_normalize(
            load_bundled_network(self.network)(with_mirror, face.embedder.device)[0].sum(0)
        )

    def fuse(self, vectors: Vectors, weights: Floats) -> Floats:
        if self.is_current:
            return fuse_embeddings(vectors, weights)
        return l2_normalize(super().fuse(vectors, weights))
