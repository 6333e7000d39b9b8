"""Pillow's decoders, with kinlens's limits and with corrections for files that they misread."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from kinlens.errors import KinlensError, LimitError, PhotoError
from kinlens.io import pdf, tiff
from kinlens.io.page_paths import check_page_count, get_page_index

MAX_PIXELS = 300_000_000
MAX_PNG_TEXT_BYTES = 64_000_000
# Not all that Pillow opens: EPS, for one, would start another program. TGA has no signature.
FORMATS = ["JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000", "PSD", "TGA"]
HEIF_BRANDS = frozenset({b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"})
JPEG_END_MARKER = b"\xff\xd9"

_open_source_name: ContextVar[str] = ContextVar("open_source_name")
_pillow_size_check = Image._decompression_bomb_check
_pillow_decompress = PngImagePlugin._safe_zlib_decompress


def check_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise LimitError(f"{name} has over {MAX_PIXELS // 10**6} megapixels. Scale it down first.")
    if not width * height:
        raise PhotoError(f"{name} has no pixels.")


def _check_pixel_limit(size: tuple[int, int], **options: Any) -> None:
    if (name := _open_source_name.get(None)) is None:
        _pillow_size_check(size, **options)
    elif min(size) > 0:
        check_size(name, *size)


def _decompress_png_text(s: bytes) -> bytes:
    if _open_source_name.get(None) is None:
        return _pillow_decompress(s)
    return zlib.decompressobj().decompress(s, MAX_PNG_TEXT_BYTES)


# Pillow's limits reject a 200-megapixel scan and 1 MB of XMP, and are globals with no per-call
# override. These hooks replace them inside `decoding_context`, and nowhere else.
Image._decompression_bomb_check = _check_pixel_limit
PngImagePlugin._safe_zlib_decompress = _decompress_png_text


@contextmanager
def decoding_context(name: str) -> Iterator[None]:
    """Apply kinlens's limits, and raise any error of the block as a PhotoError about `name`."""
    try:
        with _open_source_name.set(name):
            yield
    except KinlensError:
        raise
    except UnidentifiedImageError as error:
        raise PhotoError(f"{name} is not a photo in a format that kinlens reads.") from error
    except Exception as error:  # decoders raise arbitrary exception types on a damaged file
        cause = getattr(error, "strerror", None) or error
        raise PhotoError(f"{name} cannot be read: {str(cause).rstrip('.')}.") from error


def count_pages(file: BinaryIO, name: str) -> int:
    header = _read_header(file)
    if pdf.SIGNATURE_PATTERN.match(header):
        return check_page_count(name, pdf.count_pdf_pages(file))
    if header.startswith(tuple(TiffImagePlugin.PREFIXES)):
        return len(tiff.list_page_frames(file, name))
    return 1


def open_page(file: BinaryIO, name: str, page_number: int | None) -> Image.Image:
    header = _read_header(file)
    if header.startswith(tuple(TiffImagePlugin.PREFIXES)):
        return tiff.open_tiff_page(file, name, page_number)
    page_index = get_page_index(name, page_number, count_pages(file, name))
    if pdf.SIGNATURE_PATTERN.match(header):
        return pdf.PdfPageImage(file, page_index)
    image = Image.open(file, formats=_select_formats(name, header))
    if image.format == "AVIF":
        _replace_avif_limit(image)
    elif image.format == "PSD":
        _ignore_extra_psd_channels(image, int.from_bytes(header[12:14]))
    return image


def load_pixels(image: Any) -> None:
    """Decode an image. A JPEG may lack its end marker, but not its last rows."""
    if image.format not in {"JPEG", "MPO"} or not image.tile:
        image.load()
        return
    file: io.BufferedIOBase = image.fp
    unused_markers = [JPEG_END_MARKER]
    image.load_read = lambda size: file.read(size) or (unused_markers or [b""]).pop()
    image.load()
    if not unused_markers:
        last_row = np.asarray(image.crop((0, image.height - 1, *image.size)))
        if np.isin(last_row, (127, 128)).all():  # libjpeg fills missing blocks with mid-grey
            raise OSError("the file is truncated")


def _read_header(file: BinaryIO) -> bytes:
    file.seek(0)
    header = file.read(pdf.HEADER_SIZE)
    file.seek(0)
    return header


def _select_formats(name: str, header: bytes) -> list[str]:
    if header[4:8] != b"ftyp" or header[8:12] not in HEIF_BRANDS:
        return FORMATS
    compatible_brands = header[16 : int.from_bytes(header[:4])]
    if b"avif" in compatible_brands or b"avis" in compatible_brands:
        return ["AVIF"]
    try:
        from pillow_heif import register_heif_opener
    except ImportError as error:
        raise PhotoError(f"{name} is a HEIC photo. Install kinlens's `heic` extra.") from error
    register_heif_opener()
    return ["HEIF", "AVIF"]


def _replace_avif_limit(image: Any) -> None:
    """The AVIF plugin passes half of Pillow's global limit straight to its decoder."""
    decode = image._decoder.get_frame
    image._decoder = SimpleNamespace(get_frame=lambda index, _: decode(index, MAX_PIXELS // 2))


def _ignore_extra_psd_channels(image: Any, channel_count: int) -> None:
    """They are saved selections, or the alpha of a composite that is already matted on white."""
    # Run-length data starts after 2 bytes per row of every channel; Pillow counts only its own.
    shift = (channel_count - len(image.tile)) * image.height * 2
    image.tile = [
        tile._replace(offset=tile.offset + shift * (tile.codec_name == "packbits"))
        for tile in image.tile
    ]
    if image.mode == "RGBA":
        image._mode, image.tile = "RGB", image.tile[:3]
