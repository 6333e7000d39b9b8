"""Decoding of any source to upright 8-bit RGB, and encoding."""

import io
import logging
import math
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kinlens.core.arrays import Photo
from kinlens.errors import KinlensError, PhotoError, SettingError
from kinlens.io.decoders import FORMATS, check_size, count_pages, decoding_context, open_page
from kinlens.io.files import PathLike, atomic_write, resolve_path
from kinlens.io.page_paths import join_page_path, split_page_path
from kinlens.io.pixels import convert_array, decode_upright
from kinlens.io.walk import Listing, walk_directory

type Source = PathLike | bytes | IO[bytes] | NDArray[Any] | Image.Image

SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "avif bmp gif heic heif jfif jp2 jpe jpeg jpg mpo pbm pdf pgm png pnm ppm psd "  # noqa: SIM905
    "tga tif tiff webp".split()
)
SINGLE_PAGE_SUFFIXES = SUFFIXES - {".pdf", ".tif", ".tiff"}

logger = logging.getLogger("kinlens")


class FileContent(bytes):
    """The content of a file object, which can be decoded again and sent to another process."""

    name = "the image"

    @classmethod
    def from_file(cls, file: Any) -> Self:
        name = _get_file_name(file)
        with decoding_context(name):
            if hasattr(file, "seekable") and file.seekable():
                file.seek(0)
            if not isinstance(file.read(0), bytes):
                raise PhotoError(f'{name} is open in text mode. Open it with mode "rb".')
            content = cls(file.read())
        content.name = name
        return content


def _get_file_name(file: object) -> str:
    name = getattr(file, "name", None)
    return name if isinstance(name, str) else "the image"


def get_source_name(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return "the array" if isinstance(source, np.ndarray) else _get_file_name(source)


def normalize_source(source: object) -> PathLike | bytes | NDArray[Any] | Image.Image:
    """Read a file object once, and reject any type that is not a photo."""
    if isinstance(source, str | os.PathLike | bytes | np.ndarray | Image.Image):
        return source
    if isinstance(source, bytearray | memoryview):
        return bytes(source)
    if hasattr(source, "read"):
        return FileContent.from_file(source)
    raise PhotoError(
        "A photo must be a path, bytes, a binary file object, an array or a Pillow image, "
        f"got {type(source).__name__}."
    )


def list_directory(directory: Path, suffixes: Collection[str] = SUFFIXES) -> Listing:
    """Walk `directory` for the files with `suffixes` and the photos without an extension."""
    return walk_directory(directory, suffixes, _has_photo_content)


def list_photos(listing: Listing) -> list[Path]:
    """Return each page of each file, and log what was skipped. An empty result is an error."""
    for warning in listing.format_warnings():
        logger.warning(warning)
    if not listing.files:
        causes = listing.unreadable.values() or [f"{listing.directory} holds no photos."]
        raise PhotoError(" ".join(causes))
    return [page for path in listing.files for page in list_pages(path)]


def find_photos(directory: Path, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """Return each photo and page under `directory`, and log everything else as a warning."""
    photos = list_photos(listing := list_directory(directory, suffixes))
    for message in listing.unreadable.values():
        logger.warning(message)
    return photos


def list_pages(path: Path) -> list[Path]:
    """Return a `#page=` path for each page of a multi-page file, and otherwise `[path]`.

    It never raises: the error of an unreadable file is raised when that file is opened.
    """
    page_count = 1
    if path.suffix.lower() not in SINGLE_PAGE_SUFFIXES:
        with suppress(KinlensError):
            page_count = _count_pages(path)
    pages = [join_page_path(path, number) for number in range(1, page_count + 1)]
    return pages if page_count > 1 else [path]


def _count_pages(path: Path) -> int:
    if not os.path.isfile(resolve_path(path)):  # noqa: PTH113 - opening a pipe would consume it
        return 1
    with _open_file(path, name := str(path)) as file:
        return count_pages(file, name)


def _has_photo_content(path: Path) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113 - it never raises
        return False
    try:
        with open_image(join_page_path(path, 1)) as image:
            return image.format != "TGA"  # it has no signature
    except KinlensError:
        return False


def read_photo(source: Source) -> Photo:
    """Read a photo as upright 8-bit RGB.

    Parameters
    ----------
    source : path-like, bytes, binary file object, PIL.Image.Image or ndarray
        A file, its encoded content, or pixels of shape (height, width) or (height, width, 1 to 4).
        One page of a TIFF or PDF file is ``"scan.pdf#page=2"``.
        Floats from 0 to 1 and integers of over 8 bits are rescaled.

    Returns
    -------
    (height, width, 3) ndarray of uint8
        The pixels, with the EXIF orientation applied and transparency composited on white.

    Raises
    ------
    PhotoError
        If the source cannot be read or decoded, or has several pages and names none.
    LimitError
        If it has over 300 megapixels.
    """
    if isinstance(source, np.ndarray):
        return convert_array(source)
    with open_image(source) as image:
        return decode_upright(image)


def read_reduced(source: Source, min_side: int) -> tuple[Photo, tuple[int, int]]:
    """Decode with a long side of at least `min_side`; also return the full width and height."""
    if isinstance(source, np.ndarray):
        return (photo := convert_array(source)), (photo.shape[1], photo.shape[0])
    with open_image(source) as image:
        width, height = image.size
        if (scale := min_side / max(width, height)) <= 0.5:  # only JPEG supports `draft`
            image.draft(None, (math.ceil(width * scale), math.ceil(height * scale)))
        draft_size, photo = image.size, decode_upright(image)
    if draft_size == (width, height):
        return photo, (photo.shape[1], photo.shape[0])
    return photo, (width, height) if photo.shape[1::-1] == draft_size else (height, width)


@contextmanager
def open_image(source: Source) -> Iterator[Image.Image]:
    """Open an image without decoding it. Errors in the block are raised with the file name."""
    name, source = get_source_name(source), normalize_source(source)
    if isinstance(source, np.ndarray):
        yield Image.fromarray(convert_array(source))
    elif isinstance(source, Image.Image):
        with decoding_context(name):
            check_size(name, *source.size)
            source.load()  # so that `draft` cannot reduce the caller's image
            yield source
    else:
        file, page = (source, None) if isinstance(source, bytes) else split_page_path(source)
        with _open_file(file, name) as stream:
            image = open_page(stream, name if page is None else str(file), page)
            check_size(name, *image.size)
            yield image


@contextmanager
def _open_file(source: Path | bytes, name: str) -> Iterator[BinaryIO]:
    with (
        decoding_context(name),
        io.BytesIO(source)
        if isinstance(source, bytes)
        else resolve_path(source).open("rb") as file,
    ):
        yield file if file.seekable() else io.BytesIO(file.read())


def write_picture(path: PathLike, pixels: NDArray[Any], inputs: Iterable[PathLike] = ()) -> None:
    """Write an image file atomically.

    Parameters
    ----------
    path : path-like
        The output file. Its extension selects the format.
    pixels : (height, width) or (height, width, 3) ndarray
        A boolean mask, or grey or RGB pixels of uint8.
    inputs : iterable of path-like, optional
        Files that must not be overwritten.

    Raises
    ------
    SettingError
        If `path` is one of `inputs`, or its extension is not a writable format.
    DataError
        If the file cannot be written.
    """
    originals = filter(os.path.exists, (split_page_path(source)[0] for source in inputs))
    if Path(path).exists() and any(map(Path(path).samefile, originals)):
        raise SettingError(f"{path} is one of the originals. Choose another name for the output.")
    image_format = Image.registered_extensions().get(Path(path).suffix.lower())
    if image_format not in FORMATS or image_format not in Image.SAVE:
        raise SettingError(f"{path} needs an image extension, such as .png, .jpg or .tga.")
    with atomic_write(path) as file:
        Image.fromarray(pixels * np.uint8(255) if pixels.dtype == bool else pixels).save(
            file, image_format
        )


def encode_image(pixels: NDArray[np.uint8], image_format: str = "JPEG", quality: int = 85) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, image_format, quality=quality)
    return file.getvalue()
