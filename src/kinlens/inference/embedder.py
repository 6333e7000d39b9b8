"""The current embedder, and the layout of its embedding."""

from dataclasses import dataclass

import numpy as np

from kinlens.core.arrays import Floats, Photo, l2_normalize
from kinlens.inference.registry import get_current_digest, load_current_network

# The identity and trait blocks regress unit vectors by squared error, so their norms fall as the
# image says less. The attributes are the location and the log scale of log((age + 3) / 25), which
# is logistic, and the logit of male.
IDENTITY, TRAITS, ATTRIBUTES = slice(0, 384), slice(384, 512), slice(512, 515)
# An embedding holds the attributes scaled down, so that a generic scorer ignores them.
ATTRIBUTE_SCALE = 1 / 1024


@dataclass(frozen=True, slots=True)
class Embedder:
    """The current bundled embedder. It holds no session, so it pickles."""

    device: str = "cpu"

    @property
    def digest(self) -> str:
        return get_current_digest("embedder")

    def __call__(self, pixels: Photo) -> tuple[Floats, float]:
        """Return an aligned face's embedding, and the norm that its identity block had."""
        output = load_current_network("embedder")(pixels[None], self.device)[0][0]
        blocks = (
            l2_normalize(output[IDENTITY]),
            output[TRAITS],
            output[ATTRIBUTES] * ATTRIBUTE_SCALE,
        )
        return np.concatenate(blocks), float(np.linalg.norm(output[IDENTITY]))


def get_attributes(embeddings: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the age location, the age log scale and the logit of male."""
    location, log_scale, male_logit = np.moveaxis(embeddings[..., ATTRIBUTES], -1, 0)
    return location / ATTRIBUTE_SCALE, log_scale / ATTRIBUTE_SCALE, male_logit / ATTRIBUTE_SCALE


def fuse_embeddings(embeddings: Floats, weights: Floats) -> Floats:
    """Average one person's embeddings. Each block regains its norm, which averaging lowers."""
    fused: Floats = np.average(embeddings, axis=0, weights=weights)
    for block in (IDENTITY, TRAITS):
        norm = np.average(np.linalg.norm(embeddings[:, block], axis=1), weights=weights)
        fused[block] = l2_normalize(fused[block]) * norm
    return fused
