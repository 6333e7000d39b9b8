"""Recognizing one picture in two files: a photo by its color signature, a face by its crop."""

from collections.abc import Sequence

import cv2
import numpy as np

from kinlens.album.database import Connection
from kinlens.album.queries import photos
from kinlens.album.queries.rows import PhotoRow
from kinlens.core.arrays import Floats, Photo
from kinlens.errors import LimitError, PhotoError
from kinlens.io.images import read_photo

SIGNATURE_SIDE = 8
FREQUENCY_COUNT = 16  # per axis, so a fingerprint has 256 bits
ROTATIONS = 1, 3, 6, 8  # as EXIF orientations
# The largest difference of one cell, in levels and as a fraction of the signature's contrast.
MAX_CELL_DIFFERENCE, MAX_CELL_FRACTION = 8, 0.2
MAX_COARSE_FRACTION = 0.25  # the same for the mean difference from a signature of format 1
MIN_FRAMING_CORRELATION = 0.97  # above it, a retouched photo has kept its framing


def compute_color_signature(photo: Photo) -> bytes:
    """Area averaging makes it independent of the photo's resolution."""
    return cv2.resize(photo, (SIGNATURE_SIDE,) * 2, interpolation=cv2.INTER_AREA).tobytes()


def _decode_signature(signature: bytes, orientation: int = 1) -> Floats:
    """The cells move as a box does in `convert_to_upright`."""
    cells = np.frombuffer(signature, np.uint8).reshape(SIGNATURE_SIDE, SIGNATURE_SIDE, 3)
    cells = cells.transpose(1, 0, 2) if orientation >= 5 else cells
    cells = cells[:, ::-1] if orientation in (2, 3, 6, 7) else cells
    return (cells[::-1] if orientation in (3, 4, 7, 8) else cells).ravel().astype(float)


def summarize_signature(signature: bytes) -> tuple[float, float]:
    """Return its brightness and its spatial contrast, which no rotation changes."""
    cells = _decode_signature(signature).reshape(-1, 3)
    return float(cells.mean()), float(cells.std(0).mean())


def find_near_duplicates(db: Connection, signature: bytes) -> dict[PhotoRow, int]:
    """Return each photo that looks like `signature`, with the rotation from it to `signature`."""
    brightness, contrast = summarize_signature(signature)
    cells, matches = _decode_signature(signature), {}
    for photo in photos.select_by_brightness(db, brightness, contrast):
        differences = np.abs([_decode_signature(photo.look, r) - cells for r in ROTATIONS])
        if photo.contrast is None:
            errors, limit = differences.mean(1), MAX_COARSE_FRACTION * contrast
        else:
            errors, limit = (
                differences.max(1),
                min(MAX_CELL_DIFFERENCE, MAX_CELL_FRACTION * contrast),
            )
        if errors.min() < limit:
            matches[photo] = ROTATIONS[errors.argmin()]
    return matches


def find_orientation(old: bytes, new: bytes) -> int | None:
    """Return the orientation from one signature to another, or None if their framing differs."""
    signatures = [_decode_signature(new), *(_decode_signature(old, o) for o in range(1, 9))]
    dither = np.arange(len(new)) % 2  # a uniform photo would have no variance
    correlations = np.corrcoef(np.add(signatures, dither))[0, 1:]
    correlations[0] += 0.005  # a symmetric photo counts as not turned
    return int(correlations.argmax()) + 1 if correlations.max() > MIN_FRAMING_CORRELATION else None


def compute_fingerprint(crop: bytes) -> bytes | None:
    """Hash an aligned crop. It matches this picture of a face, and not others of that person."""
    try:
        grey = cv2.cvtColor(read_photo(crop), cv2.COLOR_RGB2GRAY)
    except PhotoError, LimitError:
        return None
    reduced = cv2.resize(grey, (2 * FREQUENCY_COUNT,) * 2, interpolation=cv2.INTER_AREA)
    spectrum = cv2.dct(reduced.astype(np.float32))[:FREQUENCY_COUNT, :FREQUENCY_COUNT]
    return np.packbits(spectrum > 0).tobytes()


def compute_distances(fingerprint: bytes, others: Sequence[bytes]) -> Floats:
    """Return the fraction of differing bits, of the crop or of its mirror image."""
    rows = np.frombuffer(b"".join(others), np.uint8).reshape(len(others), len(fingerprint))
    differing = rows ^ np.frombuffer(fingerprint, np.uint8)
    # Mirroring negates the odd horizontal frequencies.
    counts = [np.bitwise_count(differing ^ np.uint8(mask)).sum(1) for mask in (0, 0b01010101)]
    distances: Floats = np.minimum(*counts) / FREQUENCY_COUNT**2
    return distances
