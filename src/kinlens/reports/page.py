"""The autoescaping template environment, and images inlined as data URLs."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment
from numpy.typing import NDArray

from kinlens.core.templates import create_environment
from kinlens.io.images import encode_image
from kinlens.reports.formatting import format_percent


@cache
def get_environment() -> Environment:
    environment = create_environment("kinlens.reports")
    environment.filters |= {"data_url": encode_data_url, "percent": format_percent}
    return environment


def render_template(template: str, **values: Any) -> str:
    return get_environment().get_template(f"{template}.html").render(**values)


@dataclass(frozen=True, slots=True, eq=False)
class Section:
    title: str
    text: str = ""
    pictures: dict[str, NDArray[np.uint8]] = field(default_factory=dict)
    table: Sequence[Mapping[str, object]] = ()
    wide: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Sheet:
    """A page of pictures and tables, whose pictures can also be saved one by one."""

    title: str
    sections: list[Section]

    def __str__(self) -> str:
        return render_template("sheet", sheet=self)


def encode_data_url(pixels: NDArray[np.uint8], image_format: str = "JPEG") -> str:
    content = base64.b64encode(encode_image(pixels, image_format)).decode()
    return f"data:image/{image_format.lower()};base64,{content}"
