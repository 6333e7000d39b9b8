"""ONNX Runtime sessions."""

import hashlib
import mmap
import os
import re
import threading
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from kinlens.core.arrays import Floats
from kinlens.errors import ModelError, SettingError, check_choice

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
# In protobuf's wire format, a TensorProto's `external_data` entry (field 13) with the key
# "location", up to the varint length of its value. `onnx` is not a run-time dependency.
EXTERNAL_LOCATION_PATTERN = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")
EXTERNAL_DATA_TAG_PATTERN = re.compile(rb"\x6a[\x80-\xff]?[\x00-\x7f]\Z")


def add_fourth_channel(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """ONNX Runtime's fast 8-bit convolution needs a multiple of four channels."""
    rows = cv2.cvtColor(pixels.reshape(-1, *pixels.shape[2:]), cv2.COLOR_RGB2RGBA)
    return np.asarray(rows, np.uint8).reshape(*pixels.shape[:3], 4)


def get_providers(device: str) -> list[str]:
    check_choice("device", device, ("cpu", "cuda"))
    if device == "cuda" and CUDA not in onnxruntime.get_available_providers():
        raise SettingError(
            "This ONNX Runtime has no CUDA provider. Install `onnxruntime-gpu` in place of "
            "`onnxruntime`, or use the CPU.",
            "device",
        )
    return [CUDA, CPU] if device == "cuda" else [CPU]


def compute_sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}.") from error


def list_external_weights(path: Path) -> list[Path]:
    """Return the files that hold the tensors of the ONNX file `path`, in order of first use."""
    if not path.stat().st_size:
        return []
    locations: list[bytes] = []
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for match in EXTERNAL_LOCATION_PATTERN.finditer(content):
            if EXTERNAL_DATA_TAG_PATTERN.search(content[max(0, match.start() - 3) : match.start()]):
                length = sum((byte & 0x7F) << 7 * index for index, byte in enumerate(match[1]))
                locations.append(content[match.end() : match.end() + length])
    return [path.parent / os.fsdecode(location) for location in dict.fromkeys(locations)]


class Network:
    """An ONNX file that loads on first use. A call uses one thread; photos run in parallel."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        self._sessions: dict[str, onnxruntime.InferenceSession] = {}

    @cached_property
    def digest(self) -> str:
        """The SHA-256 prefix of the file, chained with that of each external weights file."""
        digest = compute_sha256(self.path)
        for weights_path in list_external_weights(self.path):
            if not weights_path.is_file():
                raise ModelError(f"{self.path} needs the weights file {weights_path}.")
            digest = hashlib.sha256(f"{digest}{compute_sha256(weights_path)}".encode()).hexdigest()
        return digest[:16]

    def get_session(self, device: str = "cpu") -> Any:
        with self._lock:
            if device not in self._sessions:
                self._sessions[device] = self._create_session(get_providers(device))
            return self._sessions[device]

    def _create_session(self, providers: list[str]) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # it would keep a plan for each photo size
        try:
            session = onnxruntime.InferenceSession(
                self.path, options, providers=providers, enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors share no base
            raise ModelError(f"{self.path} cannot be loaded as ONNX: {error}") from error
        if session.get_providers()[0] != providers[0]:
            raise SettingError("ONNX Runtime cannot start CUDA. Check the driver and cuDNN.")
        return session

    def __call__(self, pixels: NDArray[np.uint8], device: str = "cpu") -> list[Floats]:
        """`pixels` is (n, height, width, 3), RGB."""
        return list(self.get_session(device).run(None, {"pixels": add_fourth_channel(pixels)}))
