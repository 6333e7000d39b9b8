"""Record in the manifest which networks are current, and which ones a file was fitted to."""

import json
from collections.abc import Sequence
from pathlib import Path

from kinlens.inference.registry import MANIFEST_PATH, Role, get_current_digest
from kinlens.inference.session import Network
from kinlens.io.files import write_text


def record_weights(directory: Path, pattern: str, roles: Sequence[Role]) -> None:
    """Record the files of `directory` that match `pattern`, as depending on `roles`."""
    if not (manifest_path := directory / MANIFEST_PATH.name).exists():
        return  # a rehearsal writes to the work directory
    manifest = json.loads(manifest_path.read_bytes())
    for path in sorted(directory.glob(pattern)):
        digest = Network(path).digest
        if path.suffix == ".onnx":
            manifest["networks"][path.name] = digest
        else:
            networks = list(map(get_current_digest, roles))
            manifest["fitted"][path.name] = {"digest": digest, "networks": networks}
    write_text(manifest_path, json.dumps(manifest, indent=2) + "\n")
