"""Photos whose faces are cached, for programs in which a user clicks and asks again."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from kinlens.core.arrays import Booleans, Photo
from kinlens.core.parallel import Outcome
from kinlens.detection.context import Networks, get_networks
from kinlens.detection.extraction import Extraction, extract_faces
from kinlens.detection.geometry import crop_box, crop_thumbnail, resize_long_side
from kinlens.detection.results import Face
from kinlens.detection.selection import select_face
from kinlens.errors import KinlensError, PhotoError, SettingError
from kinlens.features.base import Describer
from kinlens.interactive.skin_masks import MASK_SUFFIX, Stroke, find_mask_path, paint_strokes
from kinlens.io.files import PathLike
from kinlens.io.images import find_photos, list_pages, read_photo
from kinlens.io.page_paths import split_page_path
from kinlens.kinship.evidence import compute_identity_evidence, compute_trio_evidence, explain_pair
from kinlens.kinship.results import Evidence, Relation
from kinlens.kinship.subjects import Subject, build_subject, sample_face
from kinlens.kinship.verification import ModelSource, load_model
from kinlens.skin.sources import MaskedPhoto

type Version = tuple[int, int]  # a file's modification time and size

CACHE_SIZE = 3  # decoded photos: enough for a trio


class Scan:
    """A photo file that is decoded and searched on first use, and again only if it changes.

    Parameters
    ----------
    path : path
    name : str, optional
        Replaces the path in every message.
    """

    def __init__(self, path: PathLike, name: str | None = None) -> None:
        self.path, self.name = Path(path), name or str(path)
        self._networks, self._lock = get_networks(), threading.RLock()
        self._faces: dict[Version, list[Face]] = {}

    @property
    def pixels(self) -> Photo:
        """The upright photo at full size."""
        extraction = self._extract_faces()
        is_full_size = extraction.pixels.shape[1::-1] == extraction.size
        return extraction.pixels if is_full_size else self._load_cached(_decode_version)

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height, in pixels."""
        return self._extract_faces().size

    @property
    def faces(self) -> list[Face]:
        """The faces as the detector finds them, from left to right."""
        if (version := self._get_version()) not in (cached := self._faces):
            cached = self._faces = {version: self._extract_faces().faces}
        return cached[version]

    @property
    def pages(self) -> list[Scan]:
        """One scan for each page of a PDF or TIFF file, and otherwise only this one."""
        if len(paths := list_pages(self.path)) == 1:
            return [self]
        return [Scan(path, str(path).replace(str(self.path), self.name)) for path in paths]

    @property
    def mask_path(self) -> Path:
        """The skin mask's file beside the photo, as `train_skin` pairs it. It need not exist."""
        return self._load_cached(lambda path, _: find_mask_path(path))

    def paint_mask(self, strokes: Sequence[Stroke], *, use_saved: bool = True) -> Booleans:
        """Paint a skin mask at the photo's size. Nothing is written.

        Parameters
        ----------
        strokes : sequence of (points, diameter, is_skin)
            The paths of a round brush, in pixels. One whose `is_skin` is false erases.
        use_saved : bool
            Whether to start from the file at `mask_path`, if it exists.

        Returns
        -------
        (height, width) ndarray of bool
        """
        if use_saved and (path := self.mask_path).exists():
            return paint_strokes(MaskedPhoto(self.path, path).read_pixels()[1], strokes)
        return paint_strokes(np.zeros(self.size[::-1], np.bool_), strokes)

    def face(self, number: int | None = None) -> Face:
        """Return the face with this `number`; by default, the only one or the largest by far."""
        return select_face(self.faces, number, self.name)

    def picture(self, side: int, box: Sequence[float] | None = None) -> Photo:
        """Return the photo, or a `box` of it, downscaled to a long side of at most `side`."""
        part = self.pixels if box is None else crop_box(self.pixels, np.array(box))
        return resize_long_side(part, min(side, max(part.shape[:2])))

    def portrait(self, box: Sequence[float], side: int, margin: float = 1.4) -> Photo:
        """Return an upright square of `side` pixels that spans `margin` times the `box`."""
        quarter_turns = self.faces[0].turn // 90 if self.faces else 0
        return np.rot90(crop_thumbnail(self.pixels, box, side, margin), -quarter_turns)

    def _load_subject(self, number: int, describer: Describer) -> Subject:
        self.face(number)  # raises for a number that the photo lacks
        extraction = replace(self._extract_faces().apply_landmark_file(self.path), name=self.name)
        selected = number if len(extraction.faces) > 1 else None
        sample = sample_face(extraction, selected, describer, "faces")
        name = self.name + f"#{number}" * bool(selected)
        return build_subject(name, [Outcome(sample)], describer)

    def _extract_faces(self) -> Extraction:
        return self._load_cached(lambda *key: _extract_version(*key, self._networks))

    def _load_cached[T](self, load: Callable[[Path, Version], T]) -> T:
        with self._lock:
            try:
                return load(self.path, self._get_version())
            except KinlensError as error:
                raise type(error)(str(error).replace(str(self.path), self.name)) from None

    def _get_version(self) -> Version:
        try:
            status = split_page_path(self.path)[0].stat()
        except OSError as error:
            raise PhotoError(f"{self.name} cannot be read: {error.strerror}.") from error
        return status.st_mtime_ns, status.st_size


@lru_cache(CACHE_SIZE)
def _decode_version(path: Path, version: Version) -> Photo:
    return read_photo(path)


@lru_cache(CACHE_SIZE)
def _extract_version(path: Path, version: Version, networks: Networks) -> Extraction:
    # The landmark editor starts from the detector's points, and must open a damaged file's photo.
    return extract_faces(path, networks, use_landmark_file=False)


def scans_in(folder: PathLike) -> list[Scan]:
    """List the photos under a directory, without their skin masks. None is read yet.

    Parameters
    ----------
    folder : path

    Returns
    -------
    list of Scan
        Each is named by its path relative to `folder`.
    """
    paths = (path for path in find_photos(Path(folder)) if not path.name.endswith(MASK_SUFFIX))
    return [Scan(path, path.relative_to(folder).as_posix()) for path in paths]


def weigh_faces(
    faces: Sequence[tuple[Scan, int]],
    *,
    relation: Relation = "any",
    model: ModelSource = None,
    identity: bool = False,
) -> Evidence:
    """Give the answer of `compare`, `verify` or `trio` for faces of scans.

    Parameters
    ----------
    faces : list of (Scan, int)
        Two faces by number, or three: the father, the mother and the child.
    relation : {"any", "parent", "sibling", "grandparent"}
    model : path or Model, optional
    identity : bool
        Weigh whether two faces show one person.

    Returns
    -------
    Evidence
    """
    model = load_model(model)
    match [scan._load_subject(number, model.describer) for scan, number in faces]:
        case [_, _] as pair if identity:
            return compute_identity_evidence(pair)
        case [_, _] as pair:
            return explain_pair(pair, model, relation)
        case [father, mother, child] if not identity:
            return compute_trio_evidence([(child, father, mother)], model)[0]
    expected = "2 entries" if identity else "2 or 3 entries"
    raise SettingError(f"faces must have {expected}, got {len(faces)}.", "faces")
