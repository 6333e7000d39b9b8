"""Grids of image tiles, each with an optional label below it."""

import math
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from kinlens.core.arrays import Booleans, Photo

GAP, FONT_SIZE, LINE_HEIGHT = 2, 10, 13  # pixels
MARK_COLOUR = (225, 30, 30)
MAX_LABEL_LENGTH = 60  # characters per line; no tile is wide enough for more


@cache
def _load_font() -> ImageFont.FreeTypeFont:
    """Load Matplotlib's font: Pillow's default has no accented, Greek or Cyrillic letters."""
    path = files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    return ImageFont.truetype(str(path), FONT_SIZE)


def _truncate_line(line: str, width: int) -> str:
    """Elide the middle, since names and file names often differ only at one end."""
    text, length = line, min(len(line), MAX_LABEL_LENGTH)
    while length and _load_font().getlength(text) > width:
        length -= 1
        text = f"{line[: length // 2]}…{line[len(line) - (length + 1) // 2 :]}"
    return text


def draw_montage(
    tiles: Sequence[Photo] | Photo,
    columns: int,
    width: int,
    labels: Sequence[str] = (),
    is_marked: Booleans | None = None,
) -> Photo:
    """Arrange tiles in cells `width` pixels wide. Upscaling is by integer factors, unsmoothed."""
    images = [_scale_tile(tile, width) for tile in tiles]
    label_lines = [label.splitlines() for label in labels]
    tile_height, columns = max(image.height for image in images), min(columns, len(images))
    row_step = tile_height + LINE_HEIGHT * max(map(len, label_lines), default=0) + GAP
    size = columns * (width + GAP) + GAP, math.ceil(len(images) / columns) * row_step + GAP
    canvas = ImageDraw.Draw(montage := Image.new("RGB", size, "white"))
    for index, image in enumerate(images):
        centre = GAP + index % columns * (width + GAP) + width // 2
        left, top = centre - image.width // 2, GAP + index // columns * row_step
        montage.paste(image, (left, top))
        if is_marked is not None and is_marked[index]:
            box = left, top, left + image.width - 1, top + image.height - 1
            canvas.rectangle(box, outline=MARK_COLOUR, width=2)
        for line_index, line in enumerate(label_lines[index] if labels else ()):
            position = centre, top + tile_height + line_index * LINE_HEIGHT
            canvas.text(position, _truncate_line(line, width), "black", _load_font(), anchor="ma")
    return np.array(montage)


def _scale_tile(tile: Photo, width: int) -> Image.Image:
    if (scale := width // tile.shape[1]) >= 1:
        return Image.fromarray(tile.repeat(scale, 0).repeat(scale, 1))
    size = width, max(1, len(tile) * width // tile.shape[1])
    return Image.fromarray(tile).resize(size, Image.Resampling.BOX)
