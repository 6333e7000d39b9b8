"""Cornell KinFace and UB KinFace: directories of children and parents, matched by number."""

import re
from pathlib import Path

from kinlens.datasets.base import Dataset, Trials, find_root, require_path
from kinlens.errors import DataError
from kinlens.io.images import find_photos

CORNELL_LAYOUT = "Children/ and Parents/, where a child and its parent have the same number."
UB_LAYOUT = "01/ (children), 02/ (young parents) and 03/ (old parents), each with N.jpg."


def read_cornell(root: Path, seed: int) -> Dataset:
    root = find_root(root, "Children", ["KinshipVerification"], CORNELL_LAYOUT)
    parents = {"parent": root / "Parents"}
    return _read_pairs("cornell", root / "Children", parents, CORNELL_LAYOUT, seed)


def read_ub(root: Path, seed: int) -> Dataset:
    root = find_root(root, "01", ["KinFace_V2"], UB_LAYOUT)
    parents = {"young parent": root / "02", "old parent": root / "03"}
    return _read_pairs("ub", root / "01", parents, UB_LAYOUT, seed)


def _read_pairs(
    name: str, children: Path, parents: dict[str, Path], layout: str, seed: int
) -> Dataset:
    dataset = Dataset(name, crops=True)
    child_photos, rows = _index_photos(children, layout), []
    for relation, directory in parents.items():
        parent_photos = _index_photos(directory, layout)
        if unmatched := sorted(child_photos.keys() ^ parent_photos.keys()):
            photo = (child_photos | parent_photos)[unmatched[0]]
            raise DataError(f"{photo} has no partner of its number. Expected layout: {layout}")
        for number, child in child_photos.items():
            members = (child, f"child {number}"), (parent_photos[number], f"parent {number}")
            photos = [dataset.add(photo, person, str(number)) for photo, person in members]
            rows.append((photos, True, relation))
    dataset.set_family_folds(Trials.from_rows(rows), seed)
    return dataset


def _index_photos(directory: Path, layout: str) -> dict[int, Path]:
    photos: dict[int, Path] = {}
    for photo in find_photos(require_path(directory, layout)):
        digits = re.search(r"\d+", photo.stem)
        if not digits or photos.setdefault(int(digits[0]), photo) != photo:
            raise DataError(f"{photo} has no number of its own. Expected layout: {layout}")
    return photos
