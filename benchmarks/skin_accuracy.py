"""`python -m benchmarks.skin_accuracy DATA [masks|people|screen...]`: figures of docs/skin.md."""

import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import kinlens
from kinlens.datasets.voc import read_voc_labels
from kinlens.skin.sources import list_masked_photos
from kinlens.training.skin import TRAIN_SLICE

PHOTOS_PER_CLASS = 400
MIN_SKIN_FRACTION = 0.3  # of a positive example in the screen's proxy task


def copy_files(paths: Iterable[Path], directory: Path) -> Path:
    directory.mkdir()
    for path in paths:
        shutil.copy(path, directory)
    return directory


def evaluate_masks(data: Path, scratch: Path) -> None:
    pairs = list_masked_photos(data / "pratheepan", None)
    del pairs[TRAIN_SLICE]
    photos = copy_files((pair.photo for pair in pairs), scratch / "photos")
    masks = copy_files((pair.mask for pair in pairs), scratch / "masks")
    print(kinlens.render(kinlens.evaluate_skin(kinlens.SkinData(photos=photos, masks=masks))))


def evaluate_people(data: Path, scratch: Path) -> None:
    rng, truth = np.random.default_rng(0), read_voc_labels(data / "voc2007", "val")
    classes = [[path for path in truth if truth[path] == label] for label in (True, False)]
    directories = [
        copy_files(rng.permutation(members)[:PHOTOS_PER_CLASS], scratch / name)
        for name, members in zip(("with", "without"), classes, strict=True)
    ]
    for skin_only in (False, True):
        result = kinlens.evaluate_tagger(*directories, skin_only=skin_only)
        print(f"skin_only={skin_only}", kinlens.render(result))


def evaluate_screen(data: Path, scratch: Path) -> None:
    """Use a proxy task: among photos without people, flag those with much skin colour."""
    scenes = [
        path for path, label in read_voc_labels(data / "voc2007", "train").items() if not label
    ]
    fractions = {path: kinlens.skin_mask(path, adapt=False).skin_fraction or 0 for path in scenes}
    positives = [path for path in scenes if fractions[path] >= MIN_SKIN_FRACTION]
    negatives = [path for path in scenes if fractions[path] < MIN_SKIN_FRACTION][:200]
    flagged = copy_files(positives, scratch / "flagged")
    ordinary = copy_files(negatives, scratch / "ordinary")
    portraits = {
        "CFP frontal": sorted((data / "cfp/Images/test").glob("*/frontal/*.jpg")),
        "LFW": sorted((data / "lfw/lfw").glob("*/*_0001.jpg")),
    }
    for discount in (False, True):
        fitted = kinlens.train_screen(flagged, ordinary, discount_faces=discount)
        print(f"discount_faces={discount}", fitted.rates["image"])
        for name, paths in portraits.items():
            results = kinlens.screen(paths[:: len(paths) // 200][:200], fitted.model)
            print(f"  {name}: {sum(bool(r.flagged) for r in results)} of {len(results)} flagged")


if __name__ == "__main__":
    evaluations = {"masks": evaluate_masks, "people": evaluate_people, "screen": evaluate_screen}
    for name in sys.argv[2:] or evaluations:
        with tempfile.TemporaryDirectory() as directory:
            evaluations[name](Path(sys.argv[1]), Path(directory))
