"""The server configuration."""

from dataclasses import dataclass, field
from pathlib import Path

import kinlens


@dataclass(frozen=True, slots=True, kw_only=True)
class ServerConfig:
    faces: Path
    answers: Path
    album: Path | None = None
    photos: Path | None = None
    pairs: Path | None = None
    dataset: str | None = None
    method: kinlens.Method | None = None  # scores the pairs; defaults to `model`
    model: kinlens.Model = field(default_factory=kinlens.load_model)
