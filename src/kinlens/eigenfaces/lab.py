"""The experiments of the Washington and Harvey Mudd course projects."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import chain

import numpy as np

from kinlens.core.arrays import Integers
from kinlens.core.parallel import Progress, track_progress
from kinlens.eigenfaces.basis import Eigenfaces, Fisherfaces, convert_to_pixels
from kinlens.eigenfaces.faceset import Faces, FaceSet, Shape, Split, resize_to_shape
from kinlens.eigenfaces.lab_images import build_lab_images
from kinlens.eigenfaces.model import (
    find_discriminant_threshold,
    find_face_threshold,
    sample_non_faces,
)
from kinlens.eigenfaces.recognition import UserBase, find_nearest_indices
from kinlens.eigenfaces.results import EigenLab
from kinlens.errors import DataError

K_VALUES = (*range(1, 11), 15, 20, 25, 30, 40, 60, 100, 200, 400, 1024)
WIDTHS = (3, 5, 8, 10, 15, 20, 25, 32, 48, 64)
MISMATCH_K_VALUES, RECONSTRUCTION_K_VALUES = (10, 100), (5, 20, 100)
DEFAULT_K, MAX_PROBES = 20, 2000


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class LabSettings:
    """The optional parameters of `eigen_lab`; None selects the default."""

    components: int | None
    k_values: Sequence[int] | None
    non_faces: FaceSet | None
    outside_faces: FaceSet | None


def run_lab(
    splits: Iterator[Split],
    split_count: int,
    settings: LabSettings,
    protocol: str,
    progress: Progress | None,
) -> EigenLab:
    """Average the accuracies over `splits`. All other results come from the first split."""
    train, test = first = next(splits)
    if not np.isin(test.people, train.people).any():
        raise DataError(
            "The lab needs two photos or more of some person: a folder for each person, or "
            "probes with the same names.",
            parameter="probes",
        )
    components, requested_k_values = settings.components, settings.k_values or K_VALUES
    space = Eigenfaces(components).fit(train.faces) if components else _fit_space(train, DEFAULT_K)
    k = len(space.axes_)
    full_space = _fit_space(train, max(k, *requested_k_values, *MISMATCH_K_VALUES))
    k_values = _clip_values((*requested_k_values, k), max_k := len(full_space.axes_))
    height, width, *channels = space.shape_
    widths = _clip_values((*WIDTHS, width), width)
    shapes = [(max(2, round(side * height / width)), side, *channels) for side in widths]
    split_accuracies, fisher = [], []
    for split in track_progress(chain([first], splits), split_count, "splits", progress):
        split_accuracies.append([_compute_accuracies(shape, split, k_values) for shape in shapes])
        fisher.append(_compute_fisher_accuracy(*split))
    by_size_and_k, by_size = {}, {}
    for shape, accuracies in zip(shapes, np.mean(split_accuracies, 0).tolist(), strict=True):
        # Every K beyond a face's dimension gives the accuracy of K = dimension.
        counts, name = np.minimum(k_values, np.prod(shape)).tolist(), f"{shape[1]}x{shape[0]}"
        by_size_and_k[name] = dict(zip(counts, accuracies, strict=True))
        by_size[name] = accuracies[k_values.index(min(k, max_k))]

    users = UserBase().fit(space, train.faces, train.people)
    probes = test[np.arange(0, len(test), -(-len(test) // MAX_PROBES))]
    distances = users.compute_distances(space, probes.faces)
    rows = zip(distances, probes.sources, probes.people, strict=True)
    rankings = [users.rank_users(row, str(source), 1, str(truth)) for row, source, truth in rows]
    outside, non_faces = settings.outside_faces, settings.non_faces
    groups = {
        "training faces": train.faces,
        "test faces": test.faces,
        "outside faces": outside.faces if outside else _load_lfw_faces(space.shape_),
        "non-faces": non_faces.faces if non_faces else sample_non_faces(space.shape_),
    }
    errors = [space.errors(groups[name]) for name in ("test faces", "non-faces")]
    counts = _clip_values(settings.k_values or RECONSTRUCTION_K_VALUES, max_k)
    neighbours = _find_neighbours(full_space, first, _clip_values(MISMATCH_K_VALUES, max_k))
    skipped = (subset.left_out for subset in (train, test, outside, non_faces) if subset)
    is_clipped = max_k < max(requested_k_values)
    notes = {
        f"K stops at {max_k}: the training faces give no more eigenfaces.": is_clipped,
        "Fisherfaces need three people, some with several training faces.": None in fisher,
        f"Confidence and verification use {len(probes):,} test faces.": len(probes) < len(test),
    }
    return EigenLab(
        protocol=protocol,
        people=len(users.names_),
        training_faces=len(train),
        test_faces=len(test),
        size=(width, height),
        components=k,
        accuracy_by_k=by_size_and_k[f"{width}x{height}"],
        accuracy_by_size=by_size,
        accuracy_by_size_and_k=by_size_and_k,
        fisherfaces_accuracy=None if None in fisher else float(np.array(fisher).mean()),
        probes=tuple(sorted(rankings, key=lambda ranking: -(ranking.confidence or 0))),
        verification=users.find_threshold(distances, probes.people),
        face_or_not={
            "reconstruction MSE": find_face_threshold(*errors),
            "discriminant": find_discriminant_threshold(
                train.faces, test.faces, groups["non-faces"]
            ),
        },
        mean_mse={
            name: {count: float(full_space.errors(faces, count).mean()) for count in counts}
            for name, faces in groups.items()
        },
        notes=tuple(note for note, applies in notes.items() if applies),
        left_out=tuple(dict.fromkeys(chain.from_iterable(skipped))),
        exhibits=build_lab_images(full_space, first, k, neighbours, groups, counts),
    )


def _clip_values(values: Iterable[int], limit: int) -> list[int]:
    return sorted({min(value, limit) for value in values})


def _load_lfw_faces(shape: Shape) -> Faces:
    """Load the 100 faces of Labeled Faces in the Wild that scikit-image installs."""
    with (files("skimage") / "data" / "lfw_subset.npy").open("rb") as file:
        faces = convert_to_pixels(255 * np.load(file)[:100])
    return np.array([resize_to_shape(face, shape) for face in faces])


def _fit_space(train: FaceSet, max_components: int) -> Eigenfaces:
    return Eigenfaces(min(max_components, len(train), train.faces[0].size)).fit(train.faces)


def _find_neighbours(
    space: Eigenfaces, split: Split, k_values: Sequence[int]
) -> dict[int, Integers]:
    gallery, probes = (space.transform(subset.faces) for subset in split)
    return {k: find_nearest_indices(gallery[:, :k], probes[:, :k]) for k in k_values}


def _compute_accuracies(shape: Shape, split: Split, k_values: Sequence[int]) -> list[float]:
    """Return the accuracy at each K, with the faces resized to `shape`."""
    train, test = (subset.resize_faces(shape) for subset in split)
    space = _fit_space(train, max(k_values))
    counts = [min(k, len(space.axes_)) for k in k_values]
    neighbours = _find_neighbours(space, (train, test), sorted(set(counts)))
    return [float(np.mean(train.people[neighbours[k]] == test.people)) for k in counts]


def _compute_fisher_accuracy(train: FaceSet, test: FaceSet) -> float | None:
    try:
        space = Fisherfaces().fit(train.faces, train.people)
    except DataError:
        return None
    predictions = UserBase().fit(space, train.faces, train.people).predict(space, test.faces)
    return float(np.mean(predictions == test.people))
