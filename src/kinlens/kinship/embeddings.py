"""The public functions that give faces as unit embeddings, and their cosines."""

import os
from collections.abc import Iterable, Iterator

from kinlens.core.parallel import Progress
from kinlens.core.results import ResultList
from kinlens.detection.context import get_networks
from kinlens.detection.extraction import Extraction
from kinlens.detection.listing import map_extractions
from kinlens.detection.results import PhotoFaces
from kinlens.errors import check_type
from kinlens.features.base import Describer
from kinlens.features.embedding import Embedding
from kinlens.features.external import OnnxDescriptor
from kinlens.inference.embedder import IDENTITY
from kinlens.io.files import PathLike
from kinlens.io.images import Source
from kinlens.io.sources import check_collection
from kinlens.kinship.results import Similarity
from kinlens.kinship.subjects import Person, load_arguments, load_subjects, resolve_person


def describe(
    photos: Iterable[Source],
    *,
    descriptor: PathLike | None = None,
    progress: Progress | None = None,
) -> Iterator[PhotoFaces]:
    """Embed the faces of many photos, in parallel and with bounded memory.

    Parameters
    ----------
    photos : iterable of photos or directories, or (n, height, width, 3) ndarray
    descriptor : path, optional
        An external network. By default, the identity block of the bundled embedder is used.
    progress : callable, optional
        Called with the stage's name, the items done and the items in all.

    Yields
    ------
    PhotoFaces
        With `vectors` of unit norm, or with an `error` for a bad file.
    """
    describer, block = _load_describer(descriptor)

    def create_row(extraction: Extraction) -> PhotoFaces:
        aligned = map(extraction.align_face, extraction.faces)
        vectors = tuple(describer.describe(face)[block].copy() for face in aligned)
        return PhotoFaces(photo=extraction.name, faces=tuple(extraction.faces), vectors=vectors)

    return map_extractions(create_row, photos, progress)


def similarities(
    person: Person,
    others: Iterable[Person],
    *,
    descriptor: PathLike | None = None,
    progress: Progress | None = None,
) -> list[Similarity]:
    """Compute the cosine between one person and each other one. It is not evidence.

    Parameters
    ----------
    person : person
        As for `compare`.
    others : iterable of person
    descriptor : path, optional
        An external network. By default, the identity block of the bundled embedder is used.
    progress : callable, optional
        Called with the stage's name, the items done and the items in all.

    Returns
    -------
    list of Similarity
        In the order of `others`.
    """
    resolved = list(map(resolve_person, check_collection("others", others)))
    (describer, block), networks = _load_describer(descriptor), get_networks()
    (probe,) = load_arguments({"person": person}, describer, networks, "features")
    outcomes = load_subjects(resolved, describer, networks, progress=progress)
    return ResultList(
        Similarity(
            candidate=other.name,
            similarity=round(float(probe.features[block] @ other.features[block]), 4),
            cautions=probe.cautions + other.cautions,
        )
        if (other := outcome.value)
        else Similarity(candidate=source.name, error=str(outcome.error))
        for source, outcome in zip(resolved, outcomes, strict=True)
    )


def _load_describer(descriptor: PathLike | None) -> tuple[Describer, slice]:
    """Return the describer, and the block of its output that has unit norm."""
    if descriptor is None:
        return Embedding(), IDENTITY
    check_type("descriptor", descriptor, str | os.PathLike, "a path")
    return OnnxDescriptor.at(descriptor), slice(None)
