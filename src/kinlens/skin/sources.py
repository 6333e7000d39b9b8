"""Streams of labelled pixels: from photos with masks, photos without people, or a table."""

import gzip
import lzma
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched, chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from kinlens.core.arrays import Booleans, Floats, Photo
from kinlens.errors import DataError, SettingError
from kinlens.io.images import SUFFIXES, find_photos, read_photo

type NumberedLines = Sequence[tuple[int, str]]

ROW_BATCH_SIZE = 200_000
CHANNELS = {"r": 0, "red": 0, "g": 1, "green": 1, "b": 2, "blue": 2}
LABEL_HEADERS = ("skin", "label", "class", "y", "is_skin", "target")
MASK_MARKER = re.compile(r"[._ -]mask$", re.IGNORECASE)  # at the end of a stem
MASK_DIRECTORY_NAMES = {"mask", "masks"}
ALPHA_SUFFIXES = {".png", ".gif", ".webp"}
SEPARATORS = str.maketrans(',;|\t"', "     ")


@dataclass(frozen=True, slots=True)
class MaskedPhoto:
    photo: Path
    mask: Path | None  # None if the photo shows no people
    error: str | None = None  # why the photo could not be paired

    def read_pixels(self) -> tuple[Photo, Booleans]:
        if self.error:
            raise DataError(self.error)
        pixels = read_photo(self.photo)
        if self.mask is None:
            return pixels, np.zeros(pixels.shape[:2], bool)
        levels = _read_mask_levels(self.mask)
        if levels.shape != pixels.shape[:2]:
            sizes = ["{1}x{0}".format(*array.shape) for array in (levels, pixels)]
            raise DataError(
                f"The mask {self.mask} is {sizes[0]}, but its photo {self.photo} is {sizes[1]}."
            )
        is_sibling = self.mask.with_suffix("") == self.photo.with_suffix("")
        if is_sibling and np.abs(pixels.max(2).astype(np.int16) - levels).mean() < 8:
            raise DataError(f"{self.mask} is a copy of the photo {self.photo}, not its mask.")
        return pixels, levels > (0 if levels.max() == 1 else 127)


def _read_mask_levels(path: Path) -> Photo:
    """Return each pixel's brightest channel. Transparent pixels are 0, not white as in a photo."""
    levels: Photo = read_photo(path).max(2)
    if path.suffix.lower() not in ALPHA_SUFFIXES:
        return levels
    with Image.open(path) as image:
        if not image.has_transparency_data:
            return levels
        rgba = np.array(ImageOps.exif_transpose(image).convert("RGBA"))
    is_painted: Booleans = rgba[..., 3] > rgba[..., 3].max() // 2
    painted: NDArray[np.uint8] = rgba[..., :3].max(2) * is_painted
    if is_painted.any() and not is_painted.all() and painted.max() <= 127:
        raise DataError(f"The mask {path} is dark on transparency. Paint the skin in white.")
    return painted


def list_masked_photos(
    photos: Path | None, masks: Path | None, no_people: Sequence[Path] = ()
) -> list[MaskedPhoto]:
    """Pair each photo with its mask: by name in `masks`, or else among the photos."""
    pairs = [MaskedPhoto(path, None) for directory in no_people for path in _list_images(directory)]
    if photos is None:
        return pairs
    if masks is None and (photos / "Ground_Truth").is_dir():
        photos, masks = photos / "Pratheepan_Dataset", photos / "Ground_Truth"
    if masks is not None and photos.is_file() and masks.is_file():
        return [MaskedPhoto(photos, masks), *pairs]
    photo_paths, root = _list_images(photos), photos.parent if photos.is_file() else photos
    if masks is not None and masks.resolve() != root.resolve():
        mask_paths = _list_images(masks)
    else:
        masks = root
        mask_paths = _select_masks(list(root.iterdir()) if photos.is_file() else photo_paths, root)
    if not mask_paths:
        raise SettingError(
            f"masks is required: {photos} has no file such as NAME.mask.png.", "masks"
        )
    resolved_masks = set(map(Path.resolve, mask_paths))
    if not (photo_paths := [path for path in photo_paths if path.resolve() not in resolved_masks]):
        raise DataError(f"{photos} holds only masks, and no photos.")
    return pairs + _pair_by_name(photo_paths, root, mask_paths, masks)


def _pair_by_name(
    photos: list[Path], photo_root: Path, masks: list[Path], mask_root: Path
) -> list[MaskedPhoto]:
    """Match by name. Where a name repeats, the subdirectories must match too."""

    def get_subdirectory(path: Path, root: Path) -> list[str]:
        names = map(str.casefold, path.relative_to(root).parts[:-1])
        return [name for name in names if name not in MASK_DIRECTORY_NAMES]

    masks_by_name, stem_counts = defaultdict(list), Counter(p.stem.casefold() for p in photos)
    for mask in masks:
        for name in {mask.stem, MASK_MARKER.sub("", mask.stem)}:
            masks_by_name[name.casefold()].append(mask)
    pairs = []
    for photo in photos:
        matches = masks_by_name[photo.name.casefold()] or masks_by_name[photo.stem.casefold()]
        if len(matches) > 1 or stem_counts[photo.stem.casefold()] > 1:
            subdirectory = get_subdirectory(photo, photo_root)
            matches = [m for m in matches if get_subdirectory(m, mask_root) == subdirectory]
        if len(matches) == 1:
            pairs.append(MaskedPhoto(photo, matches[0]))
        else:
            error = (
                f"{photo} needs exactly one mask of its name in {mask_root}, got {len(matches)}."
            )
            pairs.append(MaskedPhoto(photo, None, error))
    return pairs


def _select_masks(paths: list[Path], root: Path) -> list[Path]:
    """Select NAME.mask.png and its variants, PNGs named after a photo, and files in masks/."""
    images = [path for path in paths if path.suffix.lower() in SUFFIXES]
    suffixes_by_name = defaultdict(set)
    for path in images:
        for name in (path.name, path.stem):
            suffixes_by_name[path.parent, name.casefold()].add(path.suffix.lower())

    def is_mask(path: Path) -> bool:
        stem, directories = path.stem.casefold(), path.relative_to(root).parts[:-1]
        if MASK_DIRECTORY_NAMES & set(map(str.casefold, directories)):
            return True
        name, marker_count = MASK_MARKER.subn("", stem)
        if marker_count and (path.parent, name) in suffixes_by_name:
            return True
        return path.suffix.lower() == ".png" and suffixes_by_name[path.parent, stem] != {".png"}

    return list(filter(is_mask, images))


def _list_images(path: Path) -> list[Path]:
    return [path] if path.is_file() else find_photos(path)


def read_table_pixels(path: Path, columns: str | None = None) -> Iterator[tuple[Photo, Booleans]]:
    """Yield batches of rows. A row has three channels and a label: 1 is skin; 0, 2, -1 are not."""
    opener: Any = {".xz": lzma.open, ".gz": gzip.open}.get(path.suffix.lower(), open)
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            lines = enumerate(file, 1)
            order, first_lines = _parse_header(path, list(islice(lines, 50)), columns)
            for batch in batched(chain(first_lines, lines), ROW_BATCH_SIZE, strict=False):
                if len(rows := _parse_rows(path, batch, order)):
                    yield np.ascontiguousarray(rows[None, :, :3], np.uint8), rows[None, :, 3] == 1
    except (OSError, EOFError, lzma.LZMAError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", None) or "it is truncated or not UTF-8 text"
        raise DataError(f"{path} cannot be read: {cause}.") from error


def _parse_header(
    path: Path, lines: NumberedLines, columns: str | None
) -> tuple[list[int], NumberedLines]:
    """Return the column indices of R, G, B and the label, and the lines after the header."""
    for line_number, line in lines:
        fields = list(enumerate(line.translate(SEPARATORS).casefold().split()))
        channels = {CHANNELS[name]: index for index, name in fields if name in CHANNELS}
        labels = [index for index, name in fields if name in LABEL_HEADERS]
        labels = labels or [index for index, name in fields if name not in CHANNELS]
        if len(channels) == 3 and len(labels) == 1:
            return [channels[0], channels[1], channels[2], labels[0]], lines[line_number:]
    if columns is None or sorted(columns.lower()) != ["b", "g", "r"]:
        raise DataError(
            f"{path} has no header such as `R,G,B,skin`, so the order of its channels is unknown. "
            "Add one, or set columns to rgb or bgr.",
            parameter="columns",
        )
    start = next((number - 1 for number, line in lines if re.match(r'[\s"]*\d+\W+\d', line)), 0)
    return [*map(columns.lower().index, "rgb"), 3], lines[start:]


def _parse_rows(path: Path, lines: NumberedLines, order: list[int]) -> Floats:
    text = "".join(line for _, line in lines).translate(SEPARATORS)
    if not text.strip():
        return np.empty((0, 4))
    with suppress(ValueError):
        rows: Floats = np.loadtxt(text.splitlines(), ndmin=2, usecols=order, comments=None)
        colours, labels = rows[:, :3], rows[:, 3]
        if (colours == colours.clip(0, 255).round()).all() and np.isin(labels, (-1, 0, 1, 2)).all():
            return rows
    if middle := len(lines) // 2:  # bisect to find the invalid line
        halves = lines[:middle], lines[middle:]
        return np.concatenate([_parse_rows(path, half, order) for half in halves])
    raise DataError(
        f"{path}, line {lines[0][0]}: expected three integers from 0 to 255 and a label "
        f"(1 for skin; 0 or 2 for non-skin), got `{lines[0][1].strip()[:60]}`."
    )
