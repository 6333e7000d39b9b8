"""Pages of a PDF file, rendered at the resolution of their scans."""

import math
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, BinaryIO

from PIL import Image

# Readers accept text before the signature. Every image format has a NUL byte before its metadata.
SIGNATURE_PATTERN, HEADER_SIZE = re.compile(rb"[^\0]*%PDF-\d"), 1024
DEFAULT_SCALE = 150 / 72  # pixels per point, for a page without a scan
MIN_SCAN_AREA = 0.005  # of the page: a smaller image, such as a logo, does not set the resolution
MAX_PAGE_PIXELS = 100_000_000

# PDFium is not thread-safe, even across documents. Its objects are also closed under this lock.
_pdfium_lock = threading.RLock()


class PdfPageImage(Image.Image):
    """One page. Like a Pillow image file, it is rendered only when its pixels are needed."""

    format = "PDF"

    def __init__(self, file: BinaryIO, page_index: int) -> None:
        super().__init__()
        self._file, self._page_index, self._mode = file, page_index, "RGB"
        with _open_document(file) as document:
            page = document[page_index]
            # The renderer rounds sizes up, so a rounding error must not add a pixel.
            self._scale = _compute_scale(page) * (1 - 1e-5)
            width, height = (math.ceil(side * self._scale) for side in page.get_size())
        self._size = width, height

    def load(self) -> Any:
        if self._im is None:
            with (
                _open_document(self._file) as document,
                closing(document[self._page_index].render(self._scale)) as bitmap,
            ):
                self.im = bitmap.to_pil().convert("RGB").im
        return super().load()


def count_pdf_pages(file: BinaryIO) -> int:
    with _open_document(file) as document:
        return len(document)


@contextmanager
def _open_document(file: BinaryIO) -> Iterator[Any]:
    import pypdfium2

    with _pdfium_lock, closing(pypdfium2.PdfDocument(file)) as document:
        yield document


def _compute_scale(page: Any) -> float:
    """Return the pixels per point of the page's highest-resolution scan."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    page_area, scales = math.prod(page.get_size()), []
    for image in page.get_objects([FPDF_PAGEOBJ_IMAGE]):
        area, page_object = 1.0, image  # an image is a unit square, transformed by its containers
        while page_object is not None:
            matrix = page_object.get_matrix()
            area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
            page_object = page_object.container
        pixel_count = math.prod(image.get_px_size())
        # A stretched fill of a few pixels is no scan.
        if area >= MIN_SCAN_AREA * page_area and pixel_count >= 32 * 32:
            scales.append(math.sqrt(pixel_count / area))
    return min(max(scales, default=DEFAULT_SCALE), math.sqrt(MAX_PAGE_PIXELS / page_area))
