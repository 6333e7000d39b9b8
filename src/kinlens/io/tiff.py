"""The pages of a TIFF file, as opposed to its thumbnails and masks."""

import math
from itertools import count
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import TiffImageFile

from kinlens.errors import PhotoError
from kinlens.io.page_paths import check_page_count, get_page_index

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = range(3)  # values of PhotometricInterpretation
UNSPECIFIED, UNASSOCIATED_ALPHA = 0, 2  # values of ExtraSamples
REDUCED_OR_MASK = 0b101  # bits of NewSubfileType
MAX_THUMBNAIL_SIDE = 256


class TiffPageImage(TiffImageFile):
    """Adds 16-bit grey with an extra sample, which is decoded as the 4 bytes of an RGBA pixel."""

    def _setup(self) -> None:
        tags = self.tag_v2
        photometric = tags.get(Base.PhotometricInterpretation)
        self.is_deep_grey = (
            photometric in {WHITE_IS_ZERO, BLACK_IS_ZERO}
            and tags.get(Base.BitsPerSample) == (16, 16)
            and tags.get(Base.PlanarConfiguration, 1) == 1
        )
        if self.is_deep_grey:
            self._has_alpha = tags.get(Base.ExtraSamples) != (UNSPECIFIED,)
            tags[Base.PhotometricInterpretation], tags[Base.SamplesPerPixel] = RGB, 4
            tags[Base.BitsPerSample], tags[Base.ExtraSamples] = (8,) * 4, (UNASSOCIATED_ALPHA,)
        super()._setup()
        # Pillow inverts WhiteIsZero only up to 8 bits.
        is_deep = self.is_deep_grey or self.mode.startswith(("I", "F"))
        self.needs_inversion = is_deep and photometric == WHITE_IS_ZERO

    def get_grey_samples(self) -> NDArray[np.uint16]:
        file_order = "<" if self.tag_v2.prefix == b"II" else ">"
        samples = np.asarray(self).view(f"{'=' if self.use_load_libtiff else file_order}u2")
        return samples if self._has_alpha else samples[..., 0]


def open_tiff_page(file: BinaryIO, name: str, page_number: int | None) -> Image.Image:
    frames = list_page_frames(file, name)
    image = _open_tiff(file)
    image.seek(frames[get_page_index(name, page_number, len(frames))])
    if not (image.tag_v2.get(Base.NewSubfileType, 0) & 1 and Base.SubIFDs in image.tag_v2):
        return image
    try:  # in TIFF/EP, the first frame is a thumbnail and the picture is its child
        return max(image.get_child_images(), key=lambda child: math.prod(child.size))
    except (OSError, SyntaxError, ValueError) as error:
        raise PhotoError(f"{name} is a camera raw file. Export it as JPEG or TIFF.") from error


def _open_tiff(file: BinaryIO) -> TiffPageImage:
    file.seek(0)
    return TiffPageImage(file)


def list_page_frames(file: BinaryIO, name: str) -> list[int]:
    image = _open_tiff(file)
    sizes: dict[int, tuple[int, int]] = {}
    for frame in count():
        try:
            image.seek(frame)
        except EOFError:
            break
        except OSError, SyntaxError, TypeError, ValueError:
            if image.tell() != frame:  # the chain of frames is broken
                break
        check_page_count(name, frame)
        tags = image.tag_v2
        if Base.ImageWidth in tags and not tags.get(Base.NewSubfileType, 0) & REDUCED_OR_MASK:
            sizes[frame] = tags[Base.ImageWidth], tags[Base.ImageLength]
    largest = max(sizes.values(), key=math.prod, default=(0, 0))
    return [frame for frame, size in sizes.items() if not _is_thumbnail(size, largest)] or [0]


def _is_thumbnail(size: tuple[int, int], full_size: tuple[int, int]) -> bool:
    """Some writers do not flag their thumbnails."""
    scale = max(size) / max(*full_size, 1)
    has_same_aspect = abs(size[0] - size[1] - scale * (full_size[0] - full_size[1])) <= 2
    return has_same_aspect and scale <= 0.5 and max(size) <= MAX_THUMBNAIL_SIDE
