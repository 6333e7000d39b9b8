"""`python -m benchmarks.safeguards DATA [PART...]`: how often misleading input gets support."""

import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import kinlens
from benchmarks.samples import MIN_FACE_SIDE
from kinlens.core.boxes import compute_areas
from kinlens.core.parallel import map_parallel
from kinlens.datasets.registry import read_dataset
from kinlens.datasets.wider import read_wider_boxes
from kinlens.detection.context import DEFAULT_NETWORKS
from kinlens.detection.extraction import extract_faces
from kinlens.kinship.results import SAME_PERSON

PHOTO_COUNT = 200


def score_pairs(pairs: Sequence[Sequence[Path]]) -> list:
    with TemporaryDirectory() as directory:
        table = Path(directory, "pairs.csv")
        table.write_text("a,b\n" + "".join(f"{a.resolve()},{b.resolve()}\n" for a, b in pairs))
        return [row for row in kinlens.score(table).rows if not row.error]


def evaluate_crops(data_directory: Path) -> None:
    """Each TSKinFace couple was cut from one photo; neighbouring couples share an ancestry."""
    paths = (data_directory / "tskinface/TSKinFace_cropped").glob("*/*-F.jpg")
    fathers = sorted(paths, key=lambda path: (path.parent, int(path.name.split("-")[1])))
    mothers = [path.with_name(path.name.replace("-F.", "-M.")) for path in fathers]
    for name, offset in (("spouses", 0), ("father n, mother n+1", 1)):
        rows = score_pairs(list(zip(fathers, mothers[offset:], strict=False)))
        rate = np.mean([row.log10_lr >= np.log10(2) for row in rows])
        print(f"TSKinFace, {name}: {rate:.1%} of {len(rows)} get a ratio of 2 or more")


def evaluate_same_person(data_directory: Path) -> None:
    for name, directory, task in (("fiw", "fiw", "rank"), ("kinfacew-i", "kinfacew", "pair")):
        dataset, _ = read_dataset(name, data_directory / directory, task, 0)
        pairs = [
            [dataset.photos[photo] for photo in photos]
            for trials in (split.test for split in dataset.splits)
            for photos in trials.photos[
                trials.kin & np.isin(trials.relation, ["fs", "fd", "ms", "md"])
            ]
        ]
        rows = score_pairs(pairs)
        rate = np.mean([row.verdict == SAME_PERSON for row in rows])
        print(f"{name}: {rate:.2%} of {len(rows)} parent-child pairs are taken for one person")


def check_rotation(job: tuple[Path, int]) -> tuple[bool, int]:
    """Return whether the photo is turned upright, and how many inverted faces count as evidence."""
    path, turns = job
    extraction = extract_faces(np.rot90(kinlens.read_photo(path), turns), DEFAULT_NETWORKS)
    errors = [(face.turn - 90 * turns) % 360 for face in extraction.faces]
    inverted = [face for face, error in zip(extraction.faces, errors, strict=True) if error == 180]
    scored_count = sum(extraction.align_face(face).quality > 0 for face in inverted)
    return bool(errors) and not any(errors), scored_count


def list_group_photos(data_directory: Path, test: bool) -> list[Path]:
    photos = read_wider_boxes(data_directory / "wider", test=test)
    counts = {p: np.sum(compute_areas(boxes) > MIN_FACE_SIDE**2) for p, boxes in photos.items()}
    return [path for path, count in counts.items() if count >= 2]


def evaluate_rotation(data_directory: Path) -> None:
    portraits = sorted((data_directory / "lfw/lfw").glob("*/*_0001.jpg"))
    for name, paths in (
        ("group photos", list_group_photos(data_directory, True)),
        ("portraits", portraits),
    ):
        paths = np.random.default_rng(0).permutation(paths)[:PHOTO_COUNT]
        jobs = [(path, turns) for path in paths for turns in range(4)]
        results = np.reshape(list(map_parallel(check_rotation, jobs)), (-1, 4, 2))
        print(
            f"{len(paths)} {name}: {results[..., 0].mean():.1%} are turned right (by turn: "
            f"{results[..., 0].mean(0).round(3)}); {results[..., 1].sum()} inverted faces count"
        )


if __name__ == "__main__":
    root, *parts = sys.argv[1:] or sys.exit(__doc__)
    for part in (evaluate_crops, evaluate_same_person, evaluate_rotation):
        if part.__name__.removeprefix("evaluate_") in parts or not parts:
            part(Path(root))
