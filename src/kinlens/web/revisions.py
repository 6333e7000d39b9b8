"""Digests by which a tab tells whether a file is still the one that it wrote."""

import hashlib
from pathlib import Path


def compute_revision(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # reading or saving reports the cause
        return None
