"""PASCAL VOC 2007: which photos show a person."""

from pathlib import Path

from kinlens.io.files import read_text


def read_voc_labels(root: Path, part: str) -> dict[Path, bool]:
    """`part` is "train" or "val". Photos whose only people are marked difficult are left out."""
    directory = root / "VOCdevkit/VOC2007"
    lines = read_text(directory / f"ImageSets/Main/person_{part}.txt").splitlines()
    rows = [(name, label) for name, label in map(str.split, lines) if label != "0"]
    return {directory / f"JPEGImages/{name}.jpg": label == "1" for name, label in rows}
