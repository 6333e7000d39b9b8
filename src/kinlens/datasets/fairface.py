"""FairFace (Kärkkäinen and Joo 2021): face crops labelled with ancestry, age range and sex."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from kinlens.core.arrays import Booleans, Floats, Integers, Strings
from kinlens.datasets.base import Dataset
from kinlens.io.tables import read_table

MAX_AGE = 95
# A spreadsheet has turned two of the ranges into dates in some copies of the labels.
AGE_SPELLINGS = {"03-Sep": "3-9", "Oct-19": "10-19", "more than 70": f"70-{MAX_AGE - 1}"}


@dataclass(frozen=True, slots=True, eq=False)
class FairFace:
    dataset: Dataset
    ancestry: Strings
    age_range: Floats  # (n, 2) in years; the end is exclusive
    sex: Strings

    def draw_matched_pairs(self, photos: Integers, round_count: int = 10) -> Integers:
        """Return (n, 2) pairs of `photos` that share an ancestry, an age range and a sex."""
        labels = np.column_stack([self.ancestry, self.age_range[:, 0].astype(str), self.sex])
        cell: Integers = np.unique(labels, axis=0, return_inverse=True)[1]
        rng, rounds = np.random.default_rng(0), []
        for _ in range(round_count):
            shuffled = rng.permutation(photos)
            ordered = shuffled[np.argsort(cell[shuffled], kind="stable")]
            rounds.append(np.column_stack([ordered[:-1], ordered[1:]]))
        pairs: Integers = np.concatenate(rounds)
        cells: Integers = cell[pairs]
        is_matched: Booleans = cells[:, 0] == cells[:, 1]
        return pairs[is_matched]


def parse_age_range(label: str) -> tuple[int, int]:
    """Return the first age of `20-29` or `23`, and the exclusive end."""
    ages = re.findall(r"\d+", AGE_SPELLINGS.get(label, label))
    return int(ages[0]), int(ages[-1]) + 1


def read_fairface(root: Path, split: Literal["train", "val"]) -> FairFace:
    table = read_table(root / f"fairface_label_{split}.csv", ("file", "age", "gender", "race"))
    dataset, rows = Dataset("fairface", crops=True), [row.cells for row in table.rows]
    for row in rows:
        dataset.add(root / row["file"], row["file"], row["file"])
    return FairFace(
        dataset,
        np.array([row["race"] for row in rows]),
        np.array([parse_age_range(row["age"]) for row in rows], float),
        np.array([row["gender"] for row in rows]),
    )
