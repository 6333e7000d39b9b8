"""The networks that a public function uses. It reads them once, and passes them down."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from kinlens.core.config import BASE_DIRECTORY, CLUSTER
from kinlens.detection.backends import Detector, load_detector
from kinlens.inference.embedder import Embedder
from kinlens.inference.external import resolve_network_source
from kinlens.inference.session import get_providers
from kinlens.io.files import PathLike

VERSION = 3  # raise it when faces would be found or aligned differently


@dataclass(frozen=True, slots=True)
class Networks:
    detector: Detector = Detector()
    embedder: Embedder = Embedder()

    @property
    def search_key(self) -> str:
        """Changes whenever one photo could give other faces. Caches and albums store it."""
        return f"{self.detector.digest} {self.embedder.digest} {VERSION}"


DEFAULT_NETWORKS = Networks()
NETWORKS = ContextVar("networks", default=DEFAULT_NETWORKS)
get_networks = NETWORKS.get


@contextmanager
def using(
    *,
    detector: PathLike | None = None,
    device: Literal["cpu", "cuda"] | None = None,
    scheduler: str | None = None,
) -> Iterator[None]:
    """Configure every kinlens call that this thread makes inside the block.

    Parameters
    ----------
    detector : path or str, optional
        An ONNX file, its directory, or ``"yunet"``, which is downloaded on first use.
    device : {"cpu", "cuda"}, optional
        Where the networks run.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the photos at the same paths.
    """
    networks = get_networks()
    with ExitStack() as stack:
        if scheduler is not None:
            from kinlens.inference.dask_executor import connect_cluster

            stack.enter_context(CLUSTER.set(stack.enter_context(connect_cluster(scheduler))))
            stack.enter_context(BASE_DIRECTORY.set(str(Path.cwd())))
        if detector is not None:
            source = resolve_network_source(os.fspath(detector))
            networks = replace(networks, detector=load_detector(source, networks.detector.device))
        if device is not None:
            if not CLUSTER.get():  # otherwise only the workers need it
                get_providers(device)
            networks = Networks(
                replace(networks.detector, device=device), replace(networks.embedder, device=device)
            )
        stack.enter_context(NETWORKS.set(networks))
        yield
