"""The describer for a user's own ONNX network."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kinlens.core.arrays import Floats, Vectors, l2_normalize
from kinlens.detection.alignment import AlignedFace
from kinlens.detection.geometry import resize_image
from kinlens.errors import ModelError
from kinlens.features.base import Describer
from kinlens.inference.external import load_network, resolve_network_source
from kinlens.io.files import PathLike


@dataclass(eq=False)
class OnnxDescriptor(Describer):
    """The embedding of an external network, at unit norm. Create one with `OnnxDescriptor.at`.

    Parameters
    ----------
    source : str
        An absolute path, or the name of a hub model.
    network : str
        Its digest: a scorer and a calibration are valid only for these weights.
    """

    source: str
    network: str
    version: ClassVar[int] = 1

    @classmethod
    def at(cls, source: PathLike) -> Self:
        """Load an external network as a describer.

        Parameters
        ----------
        source : str or path-like
            An ONNX file or its directory. `"sface"` and `"auraface"` are downloaded once.

        Returns
        -------
        OnnxDescriptor

        Raises
        ------
        ModelError
            If the network cannot be loaded, is a detector, or does not output a vector.
        """
        resolved = resolve_network_source(str(source))
        if (network := load_network(resolved)).format != "descriptor":
            raise ModelError(f"{source} is a detector, not a descriptor.")
        describer = cls(resolved, network.digest)
        describer.check_output()
        return describer

    def can_replace(self, stored: Describer) -> bool:
        """Return whether a model's describer names this network."""
        digests = load_network(self.source).stored_digests
        return isinstance(stored, OnnxDescriptor) and stored.network in digests

    def check_output(self) -> None:
        """Fail once, and not for each photo of a batch."""
        if self.length < 2:
            raise ModelError(f"{self.source} gives one number for a face, not a vector.")

    @property
    def key(self) -> str:
        return f"{type(self).__name__} {self.version} {self.network}"

    def describe(self, face: AlignedFace) -> Floats:
        if self.network not in (network := load_network(self.source)).stored_digests:
            raise ModelError(f"{self.source} has changed since the model was fitted to it.")
        side = network.spec.side
        output = np.asarray(
            network(resize_image(face.pixels, side, side)[None], face.embedder.device)[0],
            np.float32,
        )
        vector = output[0, 0] if output.ndim == 3 else output.ravel()  # a transformer's class token
        if not np.isfinite(vector).all():
            raise ModelError(f"{self.source} gives numbers that are not finite.")
        return l2_normalize(vector)

    def fuse(self, vectors: Vectors, weights: Floats) -> Floats:
        return l2_normalize(super().fuse(vectors, weights))
