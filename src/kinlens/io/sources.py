"""How a caller names a person: a photo, a directory, a list of photos, or one face of a photo."""

import os
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import batched, chain
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from kinlens.core.boxes import Box, check_box
from kinlens.core.parallel import Outcome, Progress, capture_outcome, map_outcomes
from kinlens.errors import PhotoError, SettingError, check_type
from kinlens.io.images import (
    SUFFIXES,
    Source,
    find_photos,
    get_source_name,
    list_directory,
    list_pages,
    list_photos,
    normalize_source,
)

STREAM_BATCH_SIZE = 64  # photos of an iterator that are held in memory at once


@dataclass(frozen=True, slots=True, eq=False)
class FaceIn:
    """One face of a photo. The string ``"reunion.jpg#2"`` is short for this.

    Parameters
    ----------
    photo : path, bytes, binary file object, ndarray or PIL.Image.Image
    number : int, optional
        The face, counted from 1, left to right. By default, the only one or the largest by far.
    box : (left, top, right, bottom), optional
        In place of `number`: the face's box from another detector, in pixels of the upright photo.
    """

    photo: Source
    number: int | None = None
    box: Box | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "photo", normalize_source(self.photo))
        check_type("number", self.number, Integral | None, "an integer; a box goes in `box=`")
        if self.box is not None:
            if self.number is not None:
                raise SettingError("number and box are mutually exclusive.", "box")
            object.__setattr__(self, "box", check_box("box", self.box))

    @property
    def selection(self) -> int | Box | None:
        """The box or the number, whichever was given."""
        return self.box or self.number

    @property
    def name(self) -> str:
        """The photo's name, with the face's number or box."""
        if self.box:
            return f"{get_source_name(self.photo)} at {list(map(round, self.box))}"
        return get_source_name(self.photo) + ("" if self.number is None else f"#{self.number}")

    @property
    def photo_key(self) -> Hashable:
        """A key that all faces of one photo share."""
        is_path = isinstance(self.photo, str | os.PathLike)
        return get_source_name(self.photo) if is_path else id(self.photo)


type PersonSource = Source | FaceIn | Iterable[Source | FaceIn]


def is_collection(value: object) -> bool:
    """Return whether `value` is an iterable of photos, such as a generator or a 4-D array."""
    if isinstance(value, np.ndarray):
        return value.ndim == 4 or (value.ndim == 1 and value.dtype.kind in "OUT")
    is_single = isinstance(value, str | bytes | bytearray | memoryview | Mapping)
    return isinstance(value, Iterable) and not (is_single or hasattr(value, "read"))


def check_collection[T](name: str, value: Iterable[T]) -> Iterable[T]:
    """Return `value`, unless it is a single photo or no iterable. `name` is its parameter."""
    if not is_collection(value):
        raise SettingError(
            f"{name} must be a list, even of one, a generator or an (n, height, width, 3) array, "
            f"got {type(value).__name__}.",
            name,
        )
    return value


def get_person_name(person: Any) -> str:
    if isinstance(person, FaceIn):
        return person.name
    if not is_collection(person):
        return get_source_name(person)
    if isinstance(person, Iterator):  # naming its items would consume it
        return "the photos"
    return ", ".join(map(get_person_name, person)) or "an empty list"


def resolve_faces(person: Any) -> list[FaceIn]:
    """Return the faces of a `PersonSource`. An iterator is consumed."""
    if isinstance(person, FaceIn):
        return [person]
    if isinstance(person, str | os.PathLike):
        return _resolve_path(os.fspath(person))
    if not is_collection(person):
        return [FaceIn(person)]
    if faces := [face for item in person for face in resolve_faces(item)]:
        return faces
    raise PhotoError("A person must have at least one photo, got an empty list.")


def _resolve_path(path: str) -> list[FaceIn]:
    if not path:
        raise PhotoError("The path of a photo is empty.")
    if os.path.isdir(path):  # noqa: PTH112 - it never raises, whatever the name
        return [FaceIn(str(photo)) for photo in find_photos(Path(path))]
    numbered = re.fullmatch(r"(.+)#(\d{1,9})", path, re.DOTALL)
    if numbered and not os.path.lexists(path):
        return [FaceIn(numbered[1], int(numbered[2]))]
    return [FaceIn(path)]


def _list_jobs(source: Source, suffixes: Collection[str]) -> list[tuple[str, Outcome[Source]]]:
    """Return the name and the photo of each page, or the error of each unreadable directory."""
    name = get_source_name(source)
    if not isinstance(source, str | os.PathLike):
        return [(name, capture_outcome(normalize_source, source))]
    if not os.path.isdir(source):  # noqa: PTH112 - it never raises
        pages = list_pages(Path(source))
        if len(pages) == 1:
            return [(name, Outcome(source))]
        return [(str(page), Outcome(page)) for page in pages]
    listing = list_directory(Path(source), suffixes)
    photos = capture_outcome(list_photos, listing)
    if photos.error:
        return [(name, Outcome(error=photos.error))]
    jobs: list[tuple[str, Outcome[Source]]] = [
        (str(page), Outcome(page)) for page in photos.unwrap()
    ]
    errors = listing.unreadable.items()
    return jobs + [(str(path), Outcome(error=PhotoError(message))) for path, message in errors]


def map_sources[R](
    work: Callable[[Source], R],
    create_error_row: Callable[[str, str], R],
    sources: Iterable[Source],
    progress: Progress | None,
    suffixes: Collection[str] = SUFFIXES,
) -> Iterator[R]:
    """Run `work` on each file of `sources`. A failure gives `create_error_row(name, message)`."""
    jobs = (
        job
        for source in check_collection("photos", sources)
        for job in _list_jobs(source, suffixes)
    )

    def run_batch(batch: Sequence[tuple[str, Outcome[Source]]]) -> Iterator[R]:
        outcomes = map_outcomes(lambda job: work(job[1].unwrap()), batch, progress)
        for (name, _), outcome in zip(batch, outcomes, strict=True):
            yield create_error_row(name, str(outcome.error)) if outcome.error else outcome.unwrap()

    if isinstance(sources, Iterator) and not progress:  # progress needs the total count
        return chain.from_iterable(map(run_batch, batched(jobs, STREAM_BATCH_SIZE, strict=False)))
    return run_batch(list(jobs))
