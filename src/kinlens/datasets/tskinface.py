"""TSKinFace (Qin, Tan and Chen 2015), in the folds of its ReadMe."""

from pathlib import Path

from kinlens.datasets.base import FOLD_COUNT, Dataset, Trials, find_root, require_path
from kinlens.errors import DataError

LAYOUT = "TSKinFace_cropped/{FMS,FMD,FMSD}/FMS-1-{F,M,S,D}.jpg, numbered from 1."


def read_tskinface(root: Path, seed: int) -> Dataset:
    subdirectories = ["TSKinFace_cropped", "TSKinFace_Data/TSKinFace_cropped"]
    root = find_root(root, "FMSD", subdirectories, LAYOUT)
    protocol = f"the 5 official folds; strangers drawn inside each (seed {seed})"
    dataset = Dataset("tskinface", crops=True, protocol=protocol)
    folds: list[list[tuple[list[int], bool, str]]] = [[] for _ in range(FOLD_COUNT)]
    for child in "SD":
        # Families with a son and a daughter are numbered after the others.
        families = _list_families(root, f"FM{child}") + _list_families(root, "FMSD")
        for index, family in enumerate(families):
            directory = root / family.split("-")[0]
            paths = [directory / f"{family}-{role}.jpg" for role in (child, "F", "M")]
            photos = [dataset.add(require_path(path, LAYOUT), path.stem, family) for path in paths]
            fold = min(index // max(1, len(families) // FOLD_COUNT), FOLD_COUNT - 1)
            folds[fold].append((photos, True, f"fm{child.lower()}"))
    positives = [Trials.from_rows(rows, 3) for rows in folds]
    parts = [dataset.add_negative_trials(trials, seed + k) for k, trials in enumerate(positives)]
    dataset.splits = dataset.build_splits(parts)
    return dataset


def _list_families(root: Path, kind: str) -> list[str]:
    paths = require_path(root / kind, LAYOUT).glob(f"{kind}-*-*.jpg")
    numbers = [path.name.split("-")[1] for path in paths]
    if not (valid := [int(number) for number in numbers if number.isdecimal()]):
        raise DataError(f"{root / kind} holds no faces. Expected layout: {LAYOUT}")
    return [f"{kind}-{number}" for number in range(1, min(max(valid), len(valid)) + 1)]
