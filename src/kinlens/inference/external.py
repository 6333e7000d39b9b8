"""External networks: an ONNX file with a specification of its input, or a named hub model."""

import hashlib
import json
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinlens.core.arrays import Floats
from kinlens.errors import ModelError
from kinlens.inference.session import Network, compute_sha256
from kinlens.io.files import read_text

EXAMPLE = '{"side": 112, "channels": "RGB", "mean": 127.5, "std": 127.5}'
MAX_SIDE = 2048


@dataclass(frozen=True, slots=True, kw_only=True)
class InputSpec:
    """The network takes (pixels - mean) / std, as float32 shaped (n, 3, side, side)."""

    format: str = "descriptor"  # or a detector's: "yunet" or "kinlens"
    side: int = 112
    channels: str = "RGB"
    mean: float | list[float] = 0
    std: float | list[float] = 1
    output: str | None = None  # the first, unless named

    def __post_init__(self) -> None:
        if self.format.lower() not in ("descriptor", "yunet", "kinlens"):
            raise ValueError(f"`format` must be descriptor, yunet or kinlens, got {self.format!r}")
        if self.channels.upper() not in ("RGB", "BGR"):
            raise ValueError(f"`channels` must be RGB or BGR, got {self.channels!r}")
        if not isinstance(self.side, int) or not 8 <= self.side <= MAX_SIDE:
            raise ValueError(f"`side` must be an integer from 8 to {MAX_SIDE}, got {self.side!r}")
        mean, std = (np.asarray(values, float) for values in (self.mean, self.std))
        if {mean.shape, std.shape} - {(), (3,)} or not (np.isfinite(mean).all() and std.min() > 0):
            raise ValueError(
                f"`mean` and `std` must be 1 or 3 numbers, with `std` above 0, got {mean}, {std}"
            )


@dataclass(frozen=True, slots=True)
class HubModel:
    repository: str
    file: str
    sha256: str
    spec: InputSpec
    revision: str | None = None


HUB = {
    "yunet": HubModel(
        "opencv/face_detection_yunet",
        "face_detection_yunet_2023mar.onnx",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
        InputSpec(format="yunet"),
    ),
    "sface": HubModel(
        "opencv/face_recognition_sface",
        "face_recognition_sface_2021dec.onnx",
        "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
        InputSpec(),
    ),
    # The repository's other files are not free to use, so only this one is fetched.
    "auraface": HubModel(
        "fal/AuraFace-v1",
        "glintr100.onnx",
        "a7933ea5330113b01c9b60351d8f4c33003f145d8470ac5f0e52ee2effe25c60",
        InputSpec(mean=127.5, std=127.5),
        "af6d057c9b0ec4071d4c49c80e3539258798b609",
    ),
}


class ExternalNetwork(Network):
    def __init__(self, path: Path, spec: InputSpec) -> None:
        super().__init__(path)
        self.spec, self.format = spec, spec.format.lower()

    @cached_property
    def digest(self) -> str:
        """It covers the input specification, which changes the output too."""
        return self._hash_with_spec(Network(self.path).digest)

    @cached_property
    def stored_digests(self) -> tuple[str, str]:
        """How a model file may name it: format 1's digest omits external weights files."""
        return self.digest, self._hash_with_spec(compute_sha256(self.path)[:16])

    def _hash_with_spec(self, file_digest: str) -> str:
        spec = self.spec
        numbers = [np.resize(v, 3).astype(float).tolist() for v in (spec.mean, spec.std)]
        identity = [file_digest, spec.side, spec.channels.upper(), spec.output]
        return hashlib.sha256(json.dumps(identity + numbers).encode()).hexdigest()[:16]

    def __call__(self, pixels: NDArray[np.uint8], device: str = "cpu") -> list[Floats]:
        spec, session = self.spec, self.get_session(device)
        ordered = pixels if spec.channels.upper() == "RGB" else pixels[..., ::-1]
        scaled = (ordered - np.asarray(spec.mean, "f")) / np.asarray(spec.std, "f")
        feed = {session.get_inputs()[0].name: np.ascontiguousarray(scaled.transpose(0, 3, 1, 2))}
        try:
            outputs: list[Floats] = session.run(spec.output and [spec.output], feed)
        except Exception as error:  # ONNX Runtime's errors share no base
            cause = " ".join(str(error).split())
            raise ModelError(f"{self.path} does not fit its description: {cause}") from error
        return outputs


def resolve_network_source(source: str) -> str:
    """Return a hub name or an absolute path. Only here is a hub model ever downloaded."""
    if (name := source.lower()) in HUB and not Path(source).exists():
        _resolve_hub_file(name, download=True)
        return name
    return str(Path(source).absolute())


@cache
def load_network(source: str) -> ExternalNetwork:
    if source in HUB:
        return ExternalNetwork(_resolve_hub_file(source, download=False), HUB[source].spec)
    path = Path(source)
    files = [f for f in path.iterdir() if f.suffix.lower() == ".onnx"] if path.is_dir() else [path]
    if len(files) != 1 or not files[0].is_file():
        raise ModelError(
            f"{source} is not an ONNX file, a directory with just one, or one of: {', '.join(HUB)}."
        )
    return ExternalNetwork(files[0], _read_input_spec(files[0].with_suffix(".json")))


def _read_input_spec(path: Path) -> InputSpec:
    if not path.is_file():
        raise ModelError(f"{path} is missing. It describes the network's input, like {EXAMPLE}")
    try:
        values: dict[str, Any] = json.loads(read_text(path, 100_000))
        known = [field.name for field in fields(InputSpec)]
        if unknown := [key for key in values if key.lower() not in known]:
            raise ValueError(f"`{unknown[0]}` is not among {', '.join(known)}")
        return InputSpec(**{key.lower(): value for key, value in values.items()})
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise ModelError(f"{path} is not a description like {EXAMPLE}: {error}.") from error


def _resolve_hub_file(name: str, *, download: bool) -> Path:
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
    except ImportError as error:
        raise ModelError(f"`{name}` is a hub model. Install kinlens's `hub` extra.") from error
    model = HUB[name]

    # Not `local_files_only`: with that, the client still calls the hub.
    path = try_to_load_from_cache(model.repository, model.file, revision=model.revision)
    if isinstance(path, str) and compute_sha256(Path(path)) == model.sha256:
        return Path(path)
    if not download:
        raise ModelError(
            f"No valid copy of `{name}` is cached. Pass that name to download it.",
            "detector" if model.spec.format == "yunet" else "descriptor",
        )
    try:
        path = hf_hub_download(
            model.repository, model.file, revision=model.revision, force_download=True
        )
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise ModelError(
            f"`{name}` cannot be downloaded from {model.repository} ({type(error).__name__}). "
            f"Fetch {model.file} another way and pass its directory."
        ) from error
    if compute_sha256(Path(path)) != model.sha256:
        raise ModelError(f"{path} is not the published `{name}`: its SHA-256 differs.")
    return Path(path)
