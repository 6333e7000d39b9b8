"""Faces that are embedded once, then searched, compared and saved."""

import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import batched, repeat
from numbers import Integral
from pathlib import Path
from typing import Any, Self, overload

import numpy as np

from kinlens.core.arrays import Floats, Vectors, l2_normalize
from kinlens.core.boxes import Box
from kinlens.core.parallel import Outcome, Progress, capture_outcome, map_outcomes
from kinlens.core.results import Displayable, ResultList, create_hidden_field
from kinlens.detection.context import Networks, get_networks
from kinlens.detection.extraction import extract_faces
from kinlens.detection.results import PhotoFaces
from kinlens.errors import SettingError, check_type
from kinlens.features.embedding import Embedding
from kinlens.inference.embedder import IDENTITY
from kinlens.io.files import PathLike
from kinlens.io.images import list_pages
from kinlens.io.sources import (
    STREAM_BATCH_SIZE,
    FaceIn,
    get_person_name,
    is_collection,
    resolve_faces,
)
from kinlens.kinship.gallery_store import VECTOR_LENGTH, FaceStore
from kinlens.kinship.subjects import (
    FaceSample,
    Person,
    check_embedder,
    is_vector,
    load_arguments,
    sample_face,
    sample_reference,
)
from kinlens.ml.neighbours import convert_vectors, find_top_products


@dataclass(frozen=True, slots=True, kw_only=True)
class Match(Displayable):
    """One result of `Gallery.search`.

    Attributes
    ----------
    index : int
        The face's index in the gallery.
    label : str or None
    photo : str
        The photo's name.
    number : int
        The face's number in its photo.
    box : (float, float, float, float)
    similarity : float
        The cosine, from -1 to 1. It orders faces; `verify` tells whether they are one person.
    sample : FaceSample
        The stored face, for `verify` or `compare`. Not in JSON.
    """

    index: int
    label: str | None
    photo: str
    number: int
    box: Box
    similarity: float
    sample: FaceSample = create_hidden_field()


@dataclass(frozen=True, slots=True, eq=False)
class _Job:
    name: str
    face: Outcome[FaceIn] | Outcome[FaceSample]
    label: str | None


class Gallery:
    """Embedded faces, in the order of their addition. It holds no photo.

    ``gallery[3]`` is one `FaceSample`, and ``gallery["Ann"]`` is the list of those with that
    label. `compare`, `verify`, `trio` and `rank` accept either in place of photos, and give the
    same ratio.
    """

    def __init__(self) -> None:
        self._store, self._lock = FaceStore(get_networks().embedder.digest), threading.Lock()

    def __len__(self) -> int:
        return len(self._store.texts)

    def __iter__(self) -> Iterator[FaceSample]:
        return map(self._store.get_sample, range(len(self)))

    def __repr__(self) -> str:
        return f"<Gallery of {len(self):,} face{'s' * (len(self) != 1)}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Vectors:
        return np.array(self.vectors, dtype, copy=copy)

    @overload
    def __getitem__(self, key: int) -> FaceSample: ...

    @overload
    def __getitem__(self, key: str | slice) -> list[FaceSample]: ...

    def __getitem__(self, key: int | str | slice) -> FaceSample | list[FaceSample]:
        check_type("key", key, Integral | str | slice, "an index, a slice or a label")
        if isinstance(key, slice):
            return list(map(self._store.get_sample, range(len(self))[key]))
        if not isinstance(key, str):
            if not -len(self) <= key < len(self):
                raise IndexError(f"The gallery has {len(self):,} faces, got the index {key}.")
            return self._store.get_sample(key % len(self))
        if not (indices := [index for index, label in enumerate(self.labels) if label == key]):
            raise KeyError(key)
        return list(map(self._store.get_sample, indices))

    @property
    def labels(self) -> list[str | None]:
        """Each face's label, or None."""
        return [texts[0] for texts in self._store.texts]

    @property
    def vectors(self) -> Vectors:
        """The unit identity embeddings, of shape (n, 384). They are read-only."""
        with self._lock:
            vectors = self._store.vectors[: len(self)]
        vectors.flags.writeable = False
        return vectors

    def add(
        self,
        photos: Person,
        labels: str | Iterable[str] | None = None,
        *,
        progress: Progress | None = None,
    ) -> list[PhotoFaces]:
        """Embed faces, in parallel, and append them.

        Parameters
        ----------
        photos : photo, directory, FaceIn, FaceSample, or an iterable of these
            Without a label, every face of a photo is added.
        labels : str or iterable of str, optional
            One label for all, or one for each item of `photos`. A labelled photo must show one
            face, or name one, as for `compare`.
        progress : callable, optional
            Called with the stage's name, the items done and the items in all.

        Returns
        -------
        list of PhotoFaces
            For each photo, the `faces` that were added, or its `error`.
        """
        networks, rows = get_networks(), ResultList[PhotoFaces]()
        check_embedder(self._store.embedder_digest, networks, "The gallery")
        jobs = (job for item in _zip_labels(photos, labels) for job in _list_jobs(*item, networks))
        samples: list[FaceSample] = []  # appended last, so that an exception adds nothing
        # Progress needs the total count. Without it, a generator's photos are released in turn.
        for batch in [tuple(jobs)] if progress else batched(jobs, STREAM_BATCH_SIZE, strict=False):
            for job, outcome in zip(batch, _embed_jobs(batch, networks, progress), strict=True):
                samples += (added := outcome.value or [])
                error = str(outcome.error) if outcome.error else None
                faces = tuple(sample.face for sample in added)
                rows.append(PhotoFaces(photo=job.name, faces=faces, error=error))
        with self._lock:
            for sample in samples:
                self._store.append_sample(sample)
        return rows

    def search(self, query: Person | Floats, count: int = 5) -> list[Match]:
        """Find the most similar faces, exactly.

        Parameters
        ----------
        query : person or (384,) ndarray
            As for `compare`, or a vector from `describe`.
        count : int
            The maximum number of matches.

        Returns
        -------
        list of Match
            Most similar first. There is no threshold, so the first may show another person.

        Raises
        ------
        PhotoError, NoFaceError, SeveralFacesError
            If `query` has no usable photo.
        """
        if not isinstance(count, Integral) or count < 1:
            raise SettingError(f"count must be an integer of 1 or more, got {count!r}.", "count")
        vector, vectors, matches = self._embed_query(query), self.vectors, ResultList[Match]()
        if not len(vectors):
            return matches
        indices, cosines = find_top_products(vector[None], vectors, min(count, len(vectors)))
        for index, cosine in zip(indices[0].tolist(), cosines[0].tolist(), strict=True):
            sample = self._store.get_sample(index)
            matches.append(
                Match(
                    index=index,
                    label=sample.label,
                    photo=sample.photo,
                    number=sample.face.number,
                    box=sample.face.box,
                    similarity=round(cosine, 4),
                    sample=sample,
                )
            )
        return matches

    def save(self, path: PathLike) -> None:
        """Write the gallery atomically, as an ``.npz`` archive with the embedder's digest.

        Parameters
        ----------
        path : path-like
            A new file, or an existing gallery.

        Raises
        ------
        SettingError
            If `path` holds another kind of file.
        """
        check_type("path", path, str | os.PathLike, "a path")
        self._store.save(path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a gallery that `save` wrote.

        Parameters
        ----------
        path : path-like

        Returns
        -------
        Gallery

        Raises
        ------
        DataError
            If the file is missing, damaged or no gallery.
        ModelError
            If another embedder computed it.
        """
        check_type("path", path, str | os.PathLike, "a path")
        gallery = cls()
        gallery._store = FaceStore.load(path)
        check_embedder(gallery._store.embedder_digest, get_networks(), str(path))
        return gallery

    def _embed_query(self, query: Person | Floats) -> Floats:
        networks = get_networks()
        check_embedder(self._store.embedder_digest, networks, "The gallery")
        if not is_vector(query):
            (subject,) = load_arguments({"query": query}, Embedding(), networks, "features")
            return subject.embedding[IDENTITY].astype(np.float32)
        if len(vector := convert_vectors("query", query, (1,))) != VECTOR_LENGTH:
            message = f"query must have {VECTOR_LENGTH} values, got {len(vector)}."
            raise SettingError(message, "query")
        return l2_normalize(vector)


def _zip_labels(photos: Any, labels: Any) -> Iterator[tuple[Any, str | None]]:
    check_type("labels", labels, Iterable | None, "a string or a list of strings")
    items = iter(photos if is_collection(photos) else [photos])
    if labels is None or isinstance(labels, str):
        yield from zip(items, repeat(labels))
        return
    listed, count = list(labels), 0
    for label in listed:
        check_type("labels", label, str, "strings")
    for count, item in enumerate(items, 1):
        if count <= len(listed):
            yield item, str(listed[count - 1])
    if count != len(listed):
        message = f"labels must have one label for each of {count:,} photos, got {len(listed):,}."
        raise SettingError(message, "labels")


def _list_jobs(source: Any, label: str | None, networks: Networks) -> list[_Job]:
    if is_collection(source):
        return [job for item in source for job in _list_jobs(item, label, networks)]
    if isinstance(source, FaceSample):
        check_embedder(source.embedder_digest, networks, source.name)
        return [_Job(source.photo, Outcome(source), source.label if label is None else label)]
    if (resolved := capture_outcome(resolve_faces, source)).error:
        return [_Job(get_person_name(source), Outcome[FaceIn](error=resolved.error), label)]
    if len(faces := resolved.unwrap()) == 1 and isinstance(path := faces[0].photo, str):
        pages = list_pages(Path(path))
        if len(pages) > 1 and faces[0].selection is None:
            faces = list(map(FaceIn, pages))
    return [_Job(face.name, Outcome(face), label) for face in faces]


def _embed_jobs(
    jobs: tuple[_Job, ...], networks: Networks, progress: Progress | None
) -> Iterator[Outcome[list[FaceSample]]]:
    describer = Embedding()

    def embed_job(job: _Job) -> list[FaceSample]:
        if isinstance(face := job.face.unwrap(), FaceSample):
            return [replace(face, label=job.label)]
        extraction = extract_faces(face.photo, networks)
        if job.label is None and face.selection is None:
            numbers = [found.number for found in extraction.faces]
            return [sample_face(extraction, number, describer, "features") for number in numbers]
        return [replace(sample_reference(extraction, face, describer, "features"), label=job.label)]

    return map_outcomes(embed_job, jobs, progress)
