"""The bundled networks, and the manifest that ties thresholds and fitted files to them.

`weights/manifest.json` holds each network's digest, the thresholds that were chosen for a set of
networks, and the digest of each fitted file with the networks that it was fitted to.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, Literal

from kinlens.errors import ModelError
from kinlens.inference.session import Network

type Role = Literal["detector", "embedder"]

WEIGHTS_DIRECTORY = Path(__file__).parents[1] / "weights"
MANIFEST_PATH = WEIGHTS_DIRECTORY / "manifest.json"


@cache
def read_manifest() -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads(MANIFEST_PATH.read_bytes())
    return manifest


def get_current_digest(role: Role) -> str:
    return str(read_manifest()["networks"][f"{role}.onnx"])


def get_threshold(name: str) -> float:
    return float(read_manifest()["thresholds"][name]["value"])


@cache
def load_bundled_network(digest: str) -> Network:
    for file_name, bundled_digest in read_manifest()["networks"].items():
        if bundled_digest == digest:
            return Network(WEIGHTS_DIRECTORY / file_name)
    raise ModelError(
        f"The model was fitted to the network {digest}, which this kinlens does not bundle. "
        "Upgrade kinlens, or train the model again."
    )


def load_current_network(role: Role) -> Network:
    return load_bundled_network(get_current_digest(role))
