"""Weighs family resemblance in photos, offline, as calibrated evidence. It is not a DNA test."""

import os

import lazy_loader

# ONNX Runtime reports to Microsoft as soon as it loads, unless this is set first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# The public names are those of __init__.pyi. Each loads on first use, so `--help` is instant.
_load_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version(__name__)
    return _load_name(name)
