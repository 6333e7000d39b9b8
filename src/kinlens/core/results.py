"""What all results share: the conversion to JSON types, and display in a notebook."""

import math
from dataclasses import field, fields, is_dataclass
from importlib import import_module
from typing import Any


class Displayable:
    """A result that Jupyter shows as HTML."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        # By name, because reports are a higher layer and only a notebook needs their imports.
        return str(import_module("kinlens.reports.notebook").render_fragment(self))


class ResultList[T](Displayable, list[T]):
    """A list of results that Jupyter shows as HTML."""


def create_hidden_field(default: Any = None) -> Any:
    """Create a field for reports only, excluded from JSON, `repr` and equality."""
    return field(default=default, repr=False, compare=False)


def plain(value: Any) -> Any:
    """Convert a result to the types that `json.dumps` accepts.

    Parameters
    ----------
    value : object
        A result, an array, or a list, tuple or dict of them.

    Returns
    -------
    dict, list, str, number, bool or None
        Non-finite numbers become None. Fields for reports only, such as images, are omitted.
    """
    if is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in fields(value) if f.repr}
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
