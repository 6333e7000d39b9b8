"""The labelled image tiles of the lab's report."""

from collections.abc import Sequence

import numpy as np

from kinlens.core.arrays import Booleans, Integers
from kinlens.eigenfaces.basis import Eigenfaces, convert_to_pixels
from kinlens.eigenfaces.faceset import Faces, FaceSet, Split
from kinlens.eigenfaces.results import LabImages, Tiles

MAX_FACES, MAX_RECONSTRUCTIONS, MAX_MISMATCHES, SAMPLE_SIZE = 400, 100, 60, 12


def build_lab_images(
    space: Eigenfaces,
    split: Split,
    k: int,
    neighbours: dict[int, Integers],
    groups: dict[str, Faces],
    k_values: Sequence[int],
) -> LabImages:
    """Build the tiles. `neighbours` has each test face's nearest training index, by K."""
    train, test = split
    is_wrong: dict[int, Booleans] = {}
    test_faces, mismatches = {}, {}
    for count, indices in neighbours.items():
        predictions = train.people[indices]
        is_wrong[count] = predictions != test.people
        labels = [
            f"{truth}\nas {name}" for truth, name in zip(test.people, predictions, strict=True)
        ]
        test_faces[count] = _create_tiles(test.faces[:MAX_FACES], labels[:MAX_FACES])
        rows = np.flatnonzero(is_wrong[count])[:MAX_MISMATCHES]
        pairs = np.concatenate([test.faces[rows], train.faces[indices[rows]]], axis=2)
        mismatches[count] = _create_tiles(pairs, [labels[row] for row in rows])
    people = np.r_[train.people, test.people]
    order = np.argsort(people, kind="stable")[:MAX_FACES]
    fractions = space.variances_[:100] / space.variances_.sum() * space.variance_kept_
    return LabImages(
        faces=_create_tiles(
            np.concatenate([train.faces, test.faces])[order], [str(name) for name in people[order]]
        ),
        mean=space.get_mean_face(),
        eigenfaces=Tiles(
            space.pictures()[:100],
            [f"{rank}: {fraction:.1%}" for rank, fraction in enumerate(fractions, 1)],
        ),
        reconstructions={
            "Training": _reconstruct_subset(space, train, k),
            "Test": _reconstruct_subset(space, test, k),
        },
        mistakes=mismatches,
        wrong=is_wrong,
        test_faces=test_faces,
        rebuilt={
            name: _reconstruct_sample(space, faces, k_values) for name, faces in groups.items()
        },
        errors={name: space.errors(faces, k) for name, faces in groups.items()},
    )


def _create_tiles(faces: Faces, labels: list[str]) -> Tiles:
    return Tiles(convert_to_pixels(faces), labels)


def _reconstruct_faces(space: Eigenfaces, faces: Faces, k: int, titles: Sequence[str]) -> Tiles:
    """Reconstruct `faces` from `k` eigenfaces, and label each with its title and its error."""
    errors = zip(titles, space.errors(faces, k), strict=True)
    labels = [f"{title}\nMSE {error:,.0f}" for title, error in errors]
    return _create_tiles(space.inverse_transform(space.transform(faces)[:, :k]), labels)


def _reconstruct_subset(space: Eigenfaces, subset: FaceSet, k: int) -> Tiles:
    rows = np.s_[:MAX_RECONSTRUCTIONS]
    return _reconstruct_faces(space, subset.faces[rows], k, subset.people[rows].tolist())


def _reconstruct_sample(space: Eigenfaces, faces: Faces, k_values: Sequence[int]) -> Tiles:
    sample = faces[np.random.default_rng(0).permutation(len(faces))[:SAMPLE_SIZE]]
    rows = [_create_tiles(sample, ["original"] * len(sample))]
    rows += [_reconstruct_faces(space, sample, k, [f"K = {k}"] * len(sample)) for k in k_values]
    labels = [label for row in rows for label in row.labels]
    return Tiles(np.concatenate([row.images for row in rows]), labels)
