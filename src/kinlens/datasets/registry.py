"""Data sets by name."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from kinlens.datasets.base import Dataset, Split, Task, Trials
from kinlens.datasets.custom import read_family_directories
from kinlens.datasets.fiw import read_fiw
from kinlens.datasets.kinfacew import read_kinfacew
from kinlens.datasets.paired_directories import read_cornell, read_ub
from kinlens.datasets.table import read_csv
from kinlens.datasets.tskinface import read_tskinface
from kinlens.errors import DataError, check_choice
from kinlens.io.tables import TableSource

READERS: dict[str, Callable[[Path, Task, int], Dataset]] = {
    "fiw": read_fiw,
    "kinfacew-i": lambda root, task, seed: read_kinfacew(root, "I"),
    "kinfacew-ii": lambda root, task, seed: read_kinfacew(root, "II"),
    "tskinface": lambda root, task, seed: read_tskinface(root, seed),
    "cornell": lambda root, task, seed: read_cornell(root, seed),
    "ub": lambda root, task, seed: read_ub(root, seed),
    "folder": read_family_directories,
    "csv": lambda root, task, seed: read_csv(root, seed),
}


def read_dataset(
    name: str | None, root: TableSource, task: Task | None, seed: int
) -> tuple[Dataset, Task]:
    """Read a data set. `name` defaults to the detected layout, and `task` to the data set's own."""
    if isinstance(root, str | os.PathLike):
        if not (path := Path(root)).exists():
            raise DataError(f"{path} does not exist.")
        dataset = READERS[_resolve_name(name, path)](path, task or "pair", seed)
        dataset.root = path if path.is_dir() else path.parent
    else:
        check_choice("dataset", name or "csv", ("csv",))
        dataset = read_csv(root, seed)
    has_trios = dataset.splits[0].test.photos.shape[1] == 3
    if task == "trio" and not has_trios:
        raise DataError(f"{dataset.name} has no trios of father, mother and child.")
    if has_trios and task in ("pair", "rank"):
        dataset.splits = [Split(s.train.as_pairs(), s.test.as_pairs()) for s in dataset.splits]
    if dataset.training_split is None:
        trials = Trials.concatenate([split.test for split in dataset.splits])
        dataset.training_split = Split(trials, trials[:0])
    return dataset, task or ("trio" if has_trios else "pair")


def _resolve_name(name: str | None, root: Path) -> str:
    if name is None:
        markers = {"Track1": "fiw", "meta_data": "kinfacew", "TSKinFace_cropped": "tskinface"}
        markers |= {"FMSD": "tskinface", "Parents": "cornell", "KinFace_V2": "ub"}
        detected = (layout for marker, layout in markers.items() if (root / marker).is_dir())
        name = "csv" if root.is_file() else next(detected, "folder")
    name = name.lower()
    if match := re.fullmatch(r"kinfacew(i|1|ii|2)", re.sub("[-_]", "", name)):
        return "kinfacew-i" if match[1] in ("i", "1") else "kinfacew-ii"
    if name == "kinfacew":
        if not (root / "meta_data").exists():
            raise DataError(f"{root} has no meta_data. Pass KinFaceW-I or KinFaceW-II.")
        return "kinfacew-ii" if (root / "images/father-son/fs_250_1.jpg").exists() else "kinfacew-i"
    check_choice("dataset", name, tuple(READERS))
    return name
