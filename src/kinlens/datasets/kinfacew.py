"""KinFaceW-I and II (Lu et al. 2014), with their official folds and non-kin pairs."""

from pathlib import Path

from kinlens.datasets.base import FOLD_COUNT, Dataset, Trials, find_root, require_path
from kinlens.errors import DataError

LAYOUT = (
    "images/{father,mother}-{son,dau}/fs_001_{1,2}.jpg and meta_data/{fs,fd,ms,md}_pairs.mat, "
    "whose variable `pairs` has rows of fold, kin, image, image."
)
DIRECTORIES = {"fs": "father-son", "fd": "father-dau", "ms": "mother-son", "md": "mother-dau"}


def read_kinfacew(root: Path, version: str) -> Dataset:
    from scipy.io import loadmat

    root = find_root(root, "meta_data", [f"KinFaceW-{version}"], LAYOUT)
    dataset = Dataset(f"kinfacew-{version.lower()}", crops=True, protocol="the 5 official folds")
    folds: list[list[tuple[list[int], bool, str]]] = [[] for _ in range(FOLD_COUNT)]
    for relation, directory in DIRECTORIES.items():
        path = require_path(root / "meta_data" / f"{relation}_pairs.mat", LAYOUT)
        try:
            rows = [
                (folds[int(fold) - 1], int(kin) > 0, str(parent), str(child))
                for fold, kin, parent, child in loadmat(path, squeeze_me=True)["pairs"]
            ]
        except Exception as error:  # SciPy raises many exception types on a damaged file
            raise DataError(f"{path} is malformed. Expected layout: {LAYOUT}") from error
        for fold, kin, parent, child in rows:
            photos = []
            for name in (child, parent):
                photo = require_path(root / "images" / directory / name, LAYOUT)
                photos.append(dataset.add(photo, name, name.rpartition("_")[0]))
            fold.append((photos, kin, relation))
    dataset.splits = dataset.build_splits([Trials.from_rows(rows) for rows in folds if rows])
    return dataset
