"""From the photos of each person to one subject: their fused features, quality and cautions."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from kinlens.core.arrays import Floats
from kinlens.core.boxes import Box, compute_iou
from kinlens.core.parallel import Outcome, Progress, capture_outcome, map_outcomes
from kinlens.detection.context import Networks
from kinlens.detection.extraction import Extraction, extract_faces
from kinlens.detection.given_boxes import locate_face
from kinlens.detection.multiscale import SMALL_FACE_SIDE
from kinlens.detection.results import Face
from kinlens.errors import ModelError, PhotoError
from kinlens.features.base import Describer, compute_fusion_weights
from kinlens.features.embedding import Embedding
from kinlens.features.signature import SourceSignature
from kinlens.inference.embedder import IDENTITY, fuse_embeddings
from kinlens.io.sources import FaceIn, PersonSource, get_person_name, is_collection, resolve_faces
from kinlens.kinship.results import UsedFace
from kinlens.kinship.thumbnails import compute_thumbnail, is_same_thumbnail

type Retention = Literal["features", "faces", "photos"]  # how much is kept for a report

CAUTION_QUALITY = 0.9  # below it, a caution names the face
MAX_ASPECT_ERROR = 0.02  # between a photo and its resized copy


@dataclass(frozen=True, slots=True, eq=False)
class FaceSample:
    """One embedded face: an item of a `Gallery`. It is accepted wherever `compare` takes a photo.

    Attributes
    ----------
    label : str or None
        The label that `Gallery.add` was given.
    photo : str
        The photo's name.
    face : Face
    vector : (384,) ndarray
        The unit identity embedding, as from `describe`.
    """

    used: UsedFace
    features: Floats = field(repr=False)  # from the model's describer
    embedding: Floats = field(repr=False)  # from the current embedder, whatever the model
    signature: Floats = field(repr=False)  # of its source photo
    photo_size: tuple[int, int] = field(repr=False)
    photo_thumbnail: Floats = field(repr=False)  # grey and standardized
    detector_digest: str = field(repr=False)
    embedder_digest: str = field(repr=False)
    cautions: tuple[str, ...]
    label: str | None = None

    @property
    def photo(self) -> str:
        return self.used.photo

    @property
    def face(self) -> Face:
        return self.used.face

    @property
    def vector(self) -> Floats:
        return self.embedding[IDENTITY]

    @property
    def name(self) -> str:
        """The label, or else the photo's name with the face's number."""
        return self.label or f"{self.photo}#{self.face.number}"

    @property
    def relative_box(self) -> Floats:
        return np.divide([self.used.face.box], np.tile(self.photo_size, 2))

    def is_same_photo(self, other: FaceSample) -> bool:
        (width, height), (other_width, other_height) = self.photo_size, other.photo_size
        if abs(width * other_height / (height * other_width) - 1) > MAX_ASPECT_ERROR:
            return False
        return is_same_thumbnail(self.photo_thumbnail, other.photo_thumbnail)

    def is_same_face(self, other: FaceSample) -> bool:
        if not self.is_same_photo(other):
            return False
        return bool(compute_iou(self.relative_box, other.relative_box).item() > 0.5)


@dataclass(frozen=True, slots=True, eq=False)
class Subject:
    name: str
    samples: tuple[FaceSample, ...]
    features: Floats
    embedding: Floats
    quality: float
    cautions: tuple[str, ...]


type Person = PersonSource | FaceSample | Iterable[PersonSource | FaceSample]


@dataclass(frozen=True, slots=True, eq=False)
class ResolvedPerson:
    """A `Person` whose generators and file objects were read, so that it can be used again."""

    name: str
    faces: Outcome[list[FaceIn | FaceSample]]


def resolve_person(person: Person | ResolvedPerson) -> ResolvedPerson:
    if isinstance(person, ResolvedPerson):
        return person
    names: list[str] = []

    def list_faces(source: Any) -> list[FaceIn | FaceSample]:
        if is_collection(source):
            if faces := [face for item in source for face in list_faces(item)]:
                return faces
            source = []
        names.append(source.name if isinstance(source, FaceSample) else get_person_name(source))
        if is_vector(source):
            raise PhotoError(
                f"A person must be a photo, got a vector of {source.size} values, which lacks the "
                "face's quality and source. Store the face in a Gallery, and pass the item."
            )
        return [source] if isinstance(source, FaceSample) else [*resolve_faces(source)]

    faces = capture_outcome(list_faces, person)
    return ResolvedPerson(", ".join(dict.fromkeys(names)), faces)


def is_vector(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind == "f"


def check_embedder(digest: str, networks: Networks, name: str) -> None:
    if digest != networks.embedder.digest:
        raise ModelError(
            f"{name} comes from the embedder {digest[:12]}, but the current one is "
            f"{networks.embedder.digest[:12]}. Embed the photos again."
        )


def load_arguments(
    people: dict[str, Person], describer: Describer, networks: Networks, retention: Retention
) -> list[Subject]:
    """Load the person of each parameter. An error is raised with its parameter's name."""
    outcomes = load_subjects(people.values(), describer, networks, retention)
    return [outcome.unwrap(name) for name, outcome in zip(people, outcomes, strict=True)]


def load_subjects(
    people: Iterable[Person | ResolvedPerson],
    describer: Describer,
    networks: Networks,
    retention: Retention = "features",
    progress: Progress | None = None,
) -> list[Outcome[Subject]]:
    """Each photo is read once, however many people are cut from it."""
    resolved = list(map(resolve_person, people))
    by_photo: dict[Hashable, list[FaceIn]] = defaultdict(list)
    for face in (face for person in resolved for face in person.faces.value or ()):
        if isinstance(face, FaceIn):
            by_photo[face.photo_key].append(face)
            continue
        check_embedder(face.embedder_digest, networks, face.name)
        if not (isinstance(describer, Embedding) and describer.is_current):
            raise ModelError(
                f"{face.name} is a stored embedding, but this model or descriptor needs the photo."
            )

    def sample_photo(faces: list[FaceIn]) -> dict[int | Box | None, Outcome[FaceSample]]:
        extraction = extract_faces(faces[0].photo, networks)
        return {
            selection: capture_outcome(sample_reference, extraction, face, describer, retention)
            for selection, face in {face.selection: face for face in faces}.items()
        }

    outcomes = map_outcomes(sample_photo, list(by_photo.values()), progress)
    photos = dict(zip(by_photo, outcomes, strict=True))

    def get_sample(face: FaceIn | FaceSample) -> FaceSample:
        if isinstance(face, FaceSample):
            return face
        return photos[face.photo_key].unwrap()[face.selection].unwrap()

    def load_subject(person: ResolvedPerson) -> Subject:
        samples = [capture_outcome(get_sample, face) for face in person.faces.unwrap()]
        return build_subject(person.name, samples, describer)

    return [capture_outcome(load_subject, person) for person in resolved]


def sample_reference(
    extraction: Extraction, reference: FaceIn, describer: Describer, retention: Retention
) -> FaceSample:
    number = reference.number
    if reference.box:
        extraction, number = locate_face(extraction, reference.photo, reference.box)
    return sample_face(extraction, number, describer, retention)


def sample_face(
    extraction: Extraction, number: int | None, describer: Describer, retention: Retention
) -> FaceSample:
    name, face = extraction.name, extraction.select_face(number)
    aligned, label = extraction.align_face(face), FaceIn(name, number).name
    used = UsedFace(
        photo=name,
        face=face,
        quality=round(aligned.quality, 3),
        aligned=None if retention == "features" else aligned.pixels,
    )
    if retention == "photos":
        preview, scale = extraction.create_preview()
        sketch = describer.draw_sketch(aligned)
        used = replace(used, sketch=sketch, preview=preview, preview_scale=scale)
    cautions = []
    if aligned.quality < CAUTION_QUALITY:
        cause = "small" if face.size < SMALL_FACE_SIDE else "blurred, covered or turned away"
        cautions.append(f"The face in {label} is {cause}, so it counts for less.")
    if face.turn:
        cautions.append(f"{label} was turned {face.turn} degrees clockwise to find its face.")
    if number is None and (count := len(extraction.faces)) > 1 and not extraction.marked_face:
        cautions.append(
            f"{name} shows {count} faces. The largest by far, #{face.number}, was used."
        )
    path = Path(name) if describer.is_batched and Path(name).is_file() else None
    return FaceSample(
        used=used,
        features=np.asarray(describer.describe_batch([aligned], [path]))[0],
        embedding=aligned.embedding,
        signature=SourceSignature().describe(aligned),
        photo_size=extraction.size,
        photo_thumbnail=compute_thumbnail(extraction.pixels),
        detector_digest=extraction.networks.detector.digest,
        embedder_digest=extraction.networks.embedder.digest,
        cautions=tuple(cautions),
    )


def build_subject(name: str, outcomes: list[Outcome[FaceSample]], describer: Describer) -> Subject:
    errors = [outcome.error for outcome in outcomes if outcome.error]
    samples: list[FaceSample] = []
    for sample in (outcome.value for outcome in outcomes if outcome.value):
        if not any(map(sample.is_same_face, samples)):  # a photo given twice adds nothing
            samples.append(sample)
    if not samples:
        preface = f"None of the {len(errors)} photos of {name} can be used. " * (len(errors) > 1)
        error = copy(errors[0])
        error.args = (preface + str(error),)
        raise error
    weights = compute_fusion_weights(quality := np.array([s.used.quality for s in samples]))
    left_out = [f"Left out: {str(error).splitlines()[0].rstrip(':')}" for error in errors]
    return Subject(
        name=name,
        samples=tuple(samples),
        features=describer.fuse(np.array([s.features for s in samples]), weights),
        embedding=fuse_embeddings(np.array([s.embedding for s in samples]), weights),
        quality=float(np.average(quality, weights=weights)),
        cautions=(*left_out, *(caution for s in samples for caution in s.cautions)),
    )
