"""Conversion of images and arrays of any mode and bit depth to upright 8-bit RGB."""

import io
import sys
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base

from kinlens.core.arrays import Floats, Photo
from kinlens.errors import PhotoError
from kinlens.io.decoders import check_size, load_pixels
from kinlens.io.tiff import TiffPageImage

TRANSPOSE_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
OPPOSITE_BYTE_ORDER = {"L": "B", "B": "L", "N": "B" if sys.byteorder == "little" else "L"}
MIN_TONE_DIFFERENCE = 25  # from sRGB at mid-grey: gamma 1.8 differs by 18, and linear light by 60


def decode_upright(image: Image.Image) -> Photo:
    """Decode `image`, and apply its EXIF orientation to a copy."""
    byte_swapped_tiles = _swap_tile_byte_order(image)
    file = getattr(image, "fp", None)
    load_pixels(image)
    profile = image.info.get("icc_profile")
    curve = _get_tone_curve(profile) if isinstance(profile, bytes) else None
    if isinstance(image, TiffPageImage) and image.is_deep_grey:
        pixels = convert_array(image.get_grey_samples(), curve)
    elif image.mode.startswith(("I", "F")):  # Pillow's conversion would clip these at 255
        pixels = convert_array(np.asarray(image), curve)
    elif byte_swapped_tiles and (curve is not None or np.asarray(image)[..., :3].max() < 128):
        samples = np.asarray(image, np.uint16) << 8
        samples |= _decode_tiles(image, file, byte_swapped_tiles)
        pixels = convert_array(samples, curve)
    else:
        pixels = np.asarray(_convert_to_rgb(image))
        pixels = pixels if curve is None else convert_array(pixels, curve)
    if isinstance(image, TiffPageImage) and image.needs_inversion:
        pixels = 255 - pixels
    # Not `ImageOps.exif_transpose`: it re-encodes the EXIF, which fails on any mistyped tag.
    method = None
    with suppress(Exception):  # damaged EXIF leaves the stored orientation
        method = TRANSPOSE_BY_ORIENTATION.get(image.getexif().get(Base.Orientation, 1))
    return pixels if method is None else np.asarray(Image.fromarray(pixels).transpose(method))


def _swap_tile_byte_order(image: Any) -> list[Any]:
    """Pillow keeps the high byte of 16-bit RGB. Return tiles that decode the low byte, if any."""
    tiles = []
    for tile in getattr(image, "tile", []) if image.format in {"PNG", "TIFF"} else []:
        raw_mode, *options = [tile.args] if isinstance(tile.args, str) else tile.args
        if raw_mode[:-1] not in {"RGB;16", "RGBX;16", "RGBA;16", "R;16", "G;16", "B;16", "A;16"}:
            return []
        swapped = raw_mode[:-1] + OPPOSITE_BYTE_ORDER[raw_mode[-1]]
        tiles.append(tile._replace(args=(swapped, *options) if options else swapped))
    return tiles


def _decode_tiles(image: Any, file: Any, tiles: list[Any]) -> NDArray[np.uint8]:
    file.seek(0)
    reopened = type(image)(file)
    reopened.seek(image.tell())
    reopened.tile = tiles
    return np.asarray(reopened)


@lru_cache(maxsize=16)
def _get_tone_curve(profile: bytes) -> Floats | None:
    """Return the sRGB level of each of 256 grey levels, if `profile` is far from sRGB."""
    if profile[16:20] not in {b"RGB ", b"GRAY"}:
        return None
    ramp = Image.linear_gradient("L").crop((0, 0, 1, 256))
    converted = _apply_profile(ramp if profile[16:20] == b"GRAY" else ramp.convert("RGB"), profile)
    curve = np.asarray(converted.convert("L"), np.float32).ravel()
    return curve if abs(curve[128] - 128) >= MIN_TONE_DIFFERENCE else None


def _apply_profile(image: Image.Image, profile: bytes) -> Image.Image:
    from PIL import ImageCms

    # The optimizer's lookup table is too coarse for the shadows of a linear profile.
    flags = ImageCms.Flags.NONE if image.mode == "CMYK" else ImageCms.Flags.NOOPTIMIZE
    with suppress(ImageCms.PyCMSError):  # a damaged profile leaves the plain conversion
        srgb = ImageCms.createProfile("sRGB")
        converted = ImageCms.profileToProfile(
            image, io.BytesIO(profile), srgb, outputMode="RGB", flags=flags
        )
        return converted or image
    return image


def _convert_to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        image = _apply_profile(image, profile)
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def convert_array(array: NDArray[Any], tone_curve: Floats | None = None) -> Photo:
    channels = 1 if array.ndim == 2 else array.shape[2] if array.ndim == 3 else 0
    if not 1 <= channels <= 4 or array.dtype.kind not in "buif":
        raise PhotoError(
            "An image array must be numeric, of shape (height, width) or (height, width, 1 to 4), "
            f"got {array.dtype} of shape {array.shape}."
        )
    check_size("the array", array.shape[1], array.shape[0])
    if channels in {2, 4}:  # alpha has its own range, and no tone curve
        color = _convert_to_uint8(array[..., :-1], tone_curve)
        pixels = np.dstack([color, _convert_to_uint8(array[..., -1], None)])
    else:
        pixels = np.ascontiguousarray(_convert_to_uint8(array, tone_curve))
    if channels == 1:
        pixels = pixels.reshape(array.shape[:2])
    return pixels if channels == 3 else np.asarray(_convert_to_rgb(Image.fromarray(pixels)))


def _convert_to_uint8(array: NDArray[Any], tone_curve: Floats | None) -> NDArray[np.uint8]:
    if array.dtype == np.uint8 and tone_curve is None:
        return array
    if array.dtype.kind == "u" and array.itemsize <= 2:  # a lookup table needs no float copy
        table = _scale_levels(np.arange(int(array.max()) + 1), tone_curve)
        levels: NDArray[np.uint8] = table[array]
        return levels
    return _scale_levels(array, tone_curve)


def _scale_levels(array: NDArray[Any], tone_curve: Floats | None) -> NDArray[np.uint8]:
    scaled = np.nan_to_num(array.astype(np.float32), copy=False, posinf=0, neginf=0)
    peak = float(scaled.max())
    # Scanners often fill only 10 to 15 of the 16 bits, so white is the top of the bits in use.
    is_normalized = array.dtype.kind in "bf" and peak < 2
    scaled *= 255 / (1 if is_normalized else 2 ** max(8, int(peak).bit_length()) - 1)
    if tone_curve is not None:
        scaled[...] = np.interp(scaled, np.arange(256), tone_curve)
    return scaled.round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)
