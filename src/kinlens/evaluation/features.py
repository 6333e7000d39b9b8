"""A data set's photos as feature vectors."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import batched, chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kinlens.core.arrays import Floats, Integers, Tuples, Vectors
from kinlens.core.boxes import compute_areas
from kinlens.core.parallel import Outcome, Progress, capture_outcome, map_outcomes
from kinlens.datasets.base import Dataset, Trials
from kinlens.detection.alignment import AlignedFace
from kinlens.detection.context import DEFAULT_NETWORKS, Networks
from kinlens.detection.extraction import extract_faces
from kinlens.errors import DataError, ModelError
from kinlens.evaluation.cache import VectorCache, open_vector_cache
from kinlens.features.base import Describer
from kinlens.io.landmarks import landmarks_path
from kinlens.io.page_paths import split_page_path
from kinlens.io.sources import FaceIn, resolve_faces
from kinlens.scorers.base import Examples

METADATA_LENGTH = 6  # a cached row holds the quality, the detector's score and the box first
UNCACHED = "uncached "  # the prefix of the key of a view that has no cache key


@dataclass(eq=False)
class FeatureTable:
    """One describer's output for a data set. Only the requested photos have rows."""

    dataset: Dataset
    detector: str  # its digest
    row: Integers  # each photo's row, or -1
    quality: Floats
    detection_scores: Floats  # 0 where a crop's face was assumed
    boxes: Floats
    vectors: Vectors
    errors: list[str]
    signatures: FeatureTable | None = None  # for a model with a source detector

    def select_usable(self, trials: Trials) -> Trials:
        return trials[(self.row[trials.photos] >= 0).all(1)]

    def get_embeddings(self, photos: Integers) -> Tuples:
        return self.vectors[self.row[photos]]

    def get_quality(self, photos: Integers) -> Floats:
        return self.quality[self.row[photos]]

    def compute_detection_rate(self, photos: Integers) -> float:
        return float(np.mean(self.detection_scores[self.row[np.unique(photos)]] > 0))

    def get_face_sizes(self, photos: Integers) -> Floats:
        return np.sqrt(compute_areas(self.boxes[self.row[photos]]))

    def get_box(self, photo: int) -> tuple[float, ...]:
        return tuple(self.boxes[self.row[photo]].tolist())

    def build_examples(self, trials: Trials) -> Examples:
        family = self.dataset.family[trials.photos[:, 1]]
        return Examples(self.get_embeddings(trials.photos), trials.kin, trials.relation, family)

    def split_batches(self, photos: Integers) -> list[Integers]:
        """Return batches that are small enough to hold as tuples."""
        size = max(1, 20_000_000 // (self.vectors.shape[1] * photos.shape[1]))
        return [photos[start : start + size] for start in range(0, max(1, len(photos)), size)]


def extract_features(
    dataset: Dataset,
    photos: Integers,
    describers: Sequence[Describer],
    *,
    networks: Networks = DEFAULT_NETWORKS,
    subset: Integers | None = None,
    cache: bool = True,
    progress: Progress | None = None,
) -> list[FeatureTable]:
    """Read and search each photo once for all `describers`. The later ones need only `subset`."""
    photos, is_crop = np.unique(photos), dataset.crops
    view_keys = [list(map(_get_view_key, describer.views)) for describer in describers]
    views = dict(zip(chain(*view_keys), chain(*(d.views for d in describers)), strict=True))
    # Workers receive no batched describer: it may hold a device, and need not be serializable.
    unbatched = {key: view for key, view in views.items() if not view.is_batched}
    in_subset = np.isin(photos, photos if subset is None else subset)
    records = [_Record(resolve_faces(dataset.photos[photo])[0]) for photo in photos]

    def describe_face(job: tuple[FaceIn, list[str]]) -> Described:
        source, keys = job
        extraction = extract_faces(source.photo, networks, upright=is_crop)
        face = (
            extraction.select_central_face() if is_crop else extraction.select_face(source.number)
        )
        aligned = extraction.align_face(face)
        vectors = {key: unbatched[key].describe(aligned) for key in keys if key in unbatched}
        metadata = np.array([aligned.quality, face.score, *face.box])
        return Described(metadata, vectors, aligned if len(vectors) < len(keys) else None)

    with open_vector_cache(cache) as stored:
        for record, needs_all in zip(records, in_subset, strict=True):
            prefix = (
                f"{_hash_content(record.face)} {networks.search_key} {is_crop}" if cache else ""
            )
            for key in views if needs_all else dict.fromkeys(view_keys[0]):
                if not key.startswith(UNCACHED):
                    # A batched describer sees the path, so its output may depend on it.
                    suffix = "" if key in unbatched else f" {record.path.absolute()!r}"
                    record.cache_keys[key] = f"{prefix} {key}{suffix}"
                if (
                    key in record.cache_keys
                    and (row := stored.get(record.cache_keys[key])) is not None
                ):
                    record.rows[key] = row
                else:
                    record.missing.append(key)
        pending = [record for record in records if record.missing]
        outcomes = map_outcomes(describe_face, [(r.face, r.missing) for r in pending], progress)
        sizes = [view.batch_size for view in views.values() if view.is_batched]
        jobs = zip(pending, outcomes, strict=True)
        for batch in batched(jobs, min(sizes, default=1), strict=False):
            _complete_records(batch, views, stored)
    errors = [record.error for record in records if record.error]

    def build_table(describer: Describer, keys: list[str]) -> FeatureTable:
        indices = [i for i, r in enumerate(records) if not r.error and r.rows.keys() >= set(keys)]
        if not indices:
            raise DataError(f"No photo of {dataset.name} can be used. {' '.join(errors[:1])}")
        if any(len({len(records[index].rows[key]) for index in indices}) > 1 for key in keys):
            raise ModelError(f"{type(describer).__name__} gives vectors of different lengths.")
        row = np.full(len(dataset.photos), -1)
        row[photos[indices]] = np.arange(len(indices))
        blocks = [np.array([records[index].rows[key] for index in indices]) for key in keys]
        metadata = blocks[0][:, :METADATA_LENGTH].copy()
        vectors = np.hstack([block[:, METADATA_LENGTH:] for block in blocks])
        columns = metadata[:, 0], metadata[:, 1], metadata[:, 2:], vectors
        return FeatureTable(dataset, networks.detector.digest, row, *columns, errors)

    return list(map(build_table, describers, view_keys, strict=True))


class Described(NamedTuple):
    metadata: Floats
    vectors: dict[str, Floats]  # by view key
    aligned: AlignedFace | None  # only if a batched describer needs it


@dataclass(eq=False)
class _Record:
    """One photo's rows, by view key."""

    face: FaceIn
    rows: dict[str, Floats] = field(default_factory=dict)
    cache_keys: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    error: str = ""

    @property
    def path(self) -> Path:
        return Path(str(self.face.photo))


def _complete_records(
    batch: Sequence[tuple[_Record, Outcome[Described]]],
    views: dict[str, Describer],
    stored: VectorCache,
) -> None:
    """Run the batched describers on the workers' faces, then validate and cache all vectors."""
    for record, outcome in batch:
        record.error = str(outcome.error or "")
    usable = [(record, outcome.unwrap()) for record, outcome in batch if not outcome.error]
    for key, view in views.items():
        jobs = [(record, described) for record, described in usable if key in record.missing]
        if view.is_batched:
            inputs = [(item.aligned, record.path) for record, item in jobs if item.aligned]
            outcomes = _describe_batch(view, inputs) if inputs else []
        else:
            outcomes = [Outcome(described.vectors[key]) for _, described in jobs]
        for (record, described), result in zip(jobs, outcomes, strict=True):
            if result.error:
                record.error = f"{record.face.name}: {result.error}"
                continue
            vector, name = np.asarray(result.value, np.float32), type(view).__name__
            if vector.ndim != 1 or not vector.size:
                raise ModelError(f"{name} must give a (d,) vector per face, got {vector.shape}.")
            if not np.isfinite(vector).all():
                record.error = f"{name} gives a non-finite vector for {record.face.name}."
                continue
            record.rows[key] = np.concatenate([described.metadata, vector], dtype="f")
            if key in record.cache_keys:
                stored.put(record.cache_keys[key], record.rows[key])


def _describe_batch(
    view: Describer, inputs: Sequence[tuple[AlignedFace, Path]]
) -> list[Outcome[Floats]]:
    """Retry a failed batch face by face, so that one bad file fails alone."""
    faces, paths = [face for face, _ in inputs], [path for _, path in inputs]
    if (outcome := capture_outcome(view.describe_batch, faces, paths)).error:
        if len(inputs) == 1:
            return [Outcome(error=outcome.error)]
        return [_describe_batch(view, [item])[0] for item in inputs]
    if len(vectors := outcome.unwrap()) != len(inputs):
        name = f"{type(view).__name__}.describe_batch"
        raise ModelError(f"{name} must return {len(inputs)} vectors, got {len(vectors)}.")
    return [Outcome(vector) for vector in vectors]


def _get_view_key(view: Describer) -> str:
    return view.key or f"{UNCACHED}{id(view)}"


def _hash_content(face: FaceIn) -> str:
    file, page_number = split_page_path(str(face.photo))
    digest = hashlib.sha256(f"{face.number} {page_number}".encode())
    for path in (file, landmarks_path(str(face.photo))):
        try:
            digest.update(path.read_bytes())
        except OSError:
            digest.update(b"absent")  # reading the photo reports why
    return digest.hexdigest()[:32]
