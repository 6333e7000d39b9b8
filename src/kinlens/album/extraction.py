"""Scanning one file. The result is picklable, so a scan can run in any process."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from kinlens.album import frames
from kinlens.album.fingerprints import compute_color_signature
from kinlens.album.model import get_cluster_threshold
from kinlens.album.results import AlbumPhoto
from kinlens.album.similarity import compute_similarity
from kinlens.core.arrays import Floats, Photo, Points
from kinlens.detection.context import Networks
from kinlens.detection.extraction import Extraction, extract_faces
from kinlens.detection.geometry import SIDE, crop_thumbnail, resize_long_side
from kinlens.detection.multiscale import HIGH_CONFIDENCE_THRESHOLD, THUMBNAIL_SIDE
from kinlens.detection.prints import find_prints
from kinlens.detection.rotation import DECISIVE_MARGIN, estimate_rotation
from kinlens.errors import PhotoError, SettingError
from kinlens.io.images import encode_image, read_photo
from kinlens.io.page_paths import split_page_path
from kinlens.io.regions import Box, match_boxes
from kinlens.io.video import is_video, sample_frames
from kinlens.skin.colour import has_usable_colour
from kinlens.skin.people import load_bundled_tagger

FRAME_INTERVAL = 1.0  # seconds
JPEG_QUALITY = 90
MIN_SCAN_SIDE = 480  # pixels: on a smaller picture, looking for prints would double the time
MAX_FACE_COVERAGE = 0.7  # of a print, as the intersection over union
BOX_MARGIN = 1.8  # the side of the area that is searched around a drawn box, relative to it


@dataclass(frozen=True, slots=True, eq=False)
class TrackPoint:
    second: float
    box: Box
    embedding: Floats


@dataclass(frozen=True, slots=True, eq=False)
class ScannedFace:
    box: Box  # from 0 to 1
    second: float | None
    quality: float
    embedding: Floats
    crop: bytes  # the aligned face as a JPEG: its thumbnail, and the input of a later network
    track: tuple[TrackPoint, ...] = ()  # in a video, the whole track; never stored


@dataclass(frozen=True, slots=True, eq=False)
class ScannedPicture:
    """A whole file or one print. Corners and boxes are fractions of the file."""

    corners: Points
    people: float  # the probability that it shows a person
    has_color: bool
    signature: bytes
    orientation: int | None  # the EXIF code that makes its faces upright
    faces: list[ScannedFace]


@dataclass(frozen=True, slots=True, eq=False)
class ScanResult(ScannedPicture):
    """Its `faces` include those of its `prints`."""

    digest: bytes
    byte_count: int
    width: int
    height: int
    prints: list[ScannedPicture]


def scan_file(path: Path, networks: Networks) -> ScanResult:
    digest, byte_count = hash_file(path)
    prints: list[ScannedPicture] = []
    orientation = None
    if is_video(path):
        extraction, faces, people = _scan_video(path, networks)
    else:
        extraction = extract_faces(path, networks)
        people = _predict_people_probability(extraction)
        if layout := _find_layout(extraction):
            prints = scan_layout(path, layout, networks)
            faces = _merge_faces(extraction, prints)
        else:
            faces, orientation = _embed_faces(extraction, None), _vote_orientation(extraction)
    has_color = has_usable_colour(extraction.pixels)
    signature = compute_color_signature(extraction.pixels)
    picture = frames.UNIT_SQUARE, people, has_color, signature, orientation, faces
    return ScanResult(*picture, digest, byte_count, *extraction.size, prints)


def _find_layout(extraction: Extraction) -> list[Points]:
    """An outline that a face fills is a head before a plain background, and no print."""
    if max(extraction.size) < MIN_SCAN_SIDE:
        return []
    layout = [
        corners / extraction.pixels.shape[1::-1] for corners in find_prints(extraction.pixels)
    ]
    boxes = [frames.get_box_corners(face.box) / extraction.size for face in extraction.faces]
    overlaps = (frames.compute_overlap(corners, box) for corners in layout for box in boxes)
    return [] if any(overlap > MAX_FACE_COVERAGE for overlap in overlaps) else layout


def scan_layout(path: Path, layout: list[Points], networks: Networks) -> list[ScannedPicture]:
    """Search each print on its own, since each has its own rotation. Without any, the file."""
    pixels = read_photo(path)
    return [_scan_print(pixels, c, networks, str(path)) for c in layout or [frames.UNIT_SQUARE]]


def _scan_print(page: Photo, corners: Points, networks: Networks, name: str) -> ScannedPicture:
    size = page.shape[1], page.shape[0]
    pixels = frames.create_frame(size, corners).cut_pixels(page)
    best, margin = estimate_rotation(pixels, networks.detector)
    for degrees in dict.fromkeys([best, 0]):
        rotated = np.ascontiguousarray(np.rot90(pixels, -degrees // 90))
        extraction = extract_faces(rotated, networks, name=name, upright=True)
        if is_upright := bool(extraction.faces) or margin > DECISIVE_MARGIN:
            break
    frame = frames.create_frame(size, corners, orientation := frames.ORIENTATIONS[degrees])
    faces = [
        replace(scanned, box=frame.convert_box_to_file(face.box))
        for face, scanned in zip(extraction.faces, _embed_faces(extraction, None), strict=True)
    ]
    people, has_color = _predict_people_probability(extraction), has_usable_colour(pixels)
    signature = compute_color_signature(rotated)
    return ScannedPicture(
        corners, people, has_color, signature, orientation if is_upright else None, faces
    )


def _merge_faces(page: Extraction, prints: list[ScannedPicture]) -> list[ScannedFace]:
    """Return the faces of the page that are marked or in no print, then those of the prints."""
    kept = []
    for face in page.faces:
        box = tuple((face.box / np.tile(page.size, 2)).tolist())
        if face is page.marked_face or all(
            frames.compute_depth(p.corners, box) < 0 for p in prints
        ):
            kept.append(face)
    faces = _embed_faces(replace(page, faces=kept), None)
    for picture in prints:  # overlapping prints may share a face
        known = match_boxes([face.box for face in picture.faces], [face.box for face in faces])
        faces += [face for index, face in enumerate(picture.faces) if index not in known]
    return faces


def _vote_orientation(extraction: Extraction) -> int | None:
    votes: defaultdict[int, float] = defaultdict(float)
    for face in extraction.faces:
        votes[face.turn] += face.score
    return frames.ORIENTATIONS[max(votes, key=votes.__getitem__)] if votes else None


def scan_box(pixels: Photo, box: Box, networks: Networks) -> tuple[bytes, float, Floats | None]:
    """Return the crop, the quality and the embedding of the face in `box`, in pixels."""
    # In a thumbnail that a face nearly fills, the search accepts a lower score.
    thumbnail = crop_thumbnail(pixels, box, THUMBNAIL_SIDE, BOX_MARGIN)
    extraction = extract_faces(thumbnail, networks)
    half = np.subtract(box[2:], box[:2])
    half = half / half.max() * THUMBNAIL_SIDE / BOX_MARGIN / 2
    drawn = tuple((THUMBNAIL_SIDE / 2 + np.concatenate([-half, half])).tolist())
    for index in match_boxes([drawn], [face.box for face in extraction.faces]).values():
        (face,) = _embed_faces(replace(extraction, faces=[extraction.faces[index]]), None)
        return face.crop, face.quality, face.embedding
    return encode_image(crop_thumbnail(pixels, box, SIDE), quality=JPEG_QUALITY), 0.0, None


def hash_file(path: Path) -> tuple[bytes, int]:
    """Return the digest and the size. Each page after the first has a digest of its own."""
    file_path, page_number = split_page_path(path)
    try:
        if not file_path.is_file() and file_path.exists():
            raise PhotoError(f"{path} is not an ordinary file.")
        status = file_path.stat()
        hash_content = _hash_content if page_number else _hash_content.__wrapped__
        digest = hash_content(file_path, status.st_size, status.st_ctime_ns)
    except OSError as error:
        raise PhotoError(f"{path} cannot be read: {error.strerror}.") from error
    if page_number and page_number > 1:
        digest = hashlib.sha256(digest + str(page_number).encode()).digest()
    return digest, status.st_size


@lru_cache(maxsize=4)
def _hash_content(path: Path, *cache_key: int) -> bytes:
    """The cache keeps a file of many pages from being read once for each."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def read_pixels(photo: AlbumPhoto, min_side: int | None = None) -> Photo:
    """Return a still photo or a print as it is displayed, by default at full size."""
    return frames.read_frame(_get_path(photo), np.array(photo.file_corners), min_side)


def _get_path(photo: AlbumPhoto) -> Path:
    if photo.path is None:
        raise PhotoError(f"The file of photo {photo.id} is gone. Add its new directory to find it.")
    return Path(photo.path)


def render_photo(photo: AlbumPhoto, side: int, second: float) -> bytes:
    if side < 1:
        raise SettingError(f"side must be 1 pixel or more, got {side}.", "side")
    if photo.video:
        for _, end, pixels in sample_frames(_get_path(photo), FRAME_INTERVAL):  # noqa: B007
            if end > second + 1e-3:
                break
    else:
        pixels = read_pixels(photo, side)
    pixels = resize_long_side(pixels, min(side, max(pixels.shape[:2])))
    return encode_image(pixels, quality=JPEG_QUALITY)


def _embed_faces(extraction: Extraction, second: float | None) -> list[ScannedFace]:
    size, faces = np.tile(extraction.size, 2), []
    for face in extraction.faces:
        aligned, box = extraction.align_face(face), tuple((face.box / size).tolist())
        crop = encode_image(aligned.pixels, quality=JPEG_QUALITY)
        faces.append(ScannedFace(box, second, round(aligned.quality, 3), aligned.embedding, crop))
    return faces


def _predict_people_probability(extraction: Extraction) -> float:
    if any(face.score > HIGH_CONFIDENCE_THRESHOLD for face in extraction.faces):
        return 1.0
    tagger = load_bundled_tagger(faces=True, kind="network")
    return round(tagger.predict_probability(extraction.pixels, extraction.networks.detector), 3)


def _scan_video(path: Path, networks: Networks) -> tuple[Extraction, list[ScannedFace], float]:
    """Track faces across sampled frames, and keep the highest-quality one of each track."""
    best: list[ScannedFace] = []
    tracks: defaultdict[int, list[TrackPoint]] = defaultdict(list)
    first, people = None, 0.0
    for second, _, frame in sample_frames(path, FRAME_INTERVAL):
        extraction = extract_faces(frame, networks, name=str(path), upright=True)
        first = first or extraction
        people = people if people == 1 else max(people, _predict_people_probability(extraction))
        assigned: list[int] = []
        for face in _embed_faces(extraction, round(second, 3)):
            embeddings = np.array([f.embedding for f in (*best, face)])
            similarity = compute_similarity(embeddings, embeddings[-1:])[0]
            similarity[assigned], similarity[-1] = -1, get_cluster_threshold()
            assigned.append(index := int(similarity.argmax()))
            tracks[index].append(TrackPoint(round(second, 3), face.box, face.embedding))
            if index == len(best) or face.quality > best[index].quality:
                best[index : index + 1] = [face]
    assert first  # `sample_frames` raises for a video without any
    faces = [replace(face, track=tuple(tracks[index])) for index, face in enumerate(best)]
    return first, faces, people
