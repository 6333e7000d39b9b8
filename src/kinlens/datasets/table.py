"""A user's own table of pairs or trios. Each of its test rows is tested exactly once."""

import os
from dataclasses import replace

import numpy as np

from kinlens.core.arrays import Integers, Strings
from kinlens.datasets.base import FOLD_COUNT, MIN_FAMILIES, Dataset, Split, Trials
from kinlens.errors import DataError
from kinlens.io.files import resolve_listed_path
from kinlens.io.tables import Row, TableSource, read_table

PHOTO_COLUMNS = ("child", "father", "mother"), ("child", "parent"), ("b", "a")
LABEL_VALUES = dict.fromkeys(["1", "1.0", "yes", "y", "true", "kin"], True) | dict.fromkeys(
    ["0", "0.0", "-1", "no", "n", "false", "non-kin"], False
)
MIN_NEGATIVE_RATIO = 0.25  # training negatives per positive, below which more are drawn
DRAWN_NOTE = "; strangers drawn, since every test row is kin"


def get_table_name(source: TableSource) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the table"


def read_csv(source: TableSource, seed: int) -> Dataset:
    table, path = read_table(source, *PHOTO_COLUMNS), get_table_name(source)
    dataset, rows = Dataset(path, crops=False, root=table.directory), []
    for row in table.rows:
        if row.problem:
            raise DataError(row.problem)
        kin = _parse_label(row, path)
        photos = [resolve_listed_path(row.cells[column], dataset.root) for column in table.layout]
        indices = [
            dataset.add(photo, str(photo), row.cells[column])
            for photo, column in zip(photos, table.layout, strict=True)
        ]
        # The leading space sorts a given family name before any photo's.
        if kin and (family := row.cells.get("family")):
            for index in indices:
                if not dataset.families[index].startswith(" "):
                    dataset.families[index] = f" {family}"
        relation = row.cells.get("relation", "").casefold()
        if len(photos) == 3:
            relation = relation if relation in ("fms", "fmd") else "fmc"
        rows.append((indices, kin, relation or ("parent" if "parent" in table.layout else "any")))
    trials = Trials.from_rows(rows, len(table.layout))
    if not trials.kin.any():
        raise DataError(f"{path} has no row with `kin` 1.")
    dataset.merge_families(trials)
    if column := next((name for name in ("split", "fold") if name in table.headings), None):
        labels = np.array([row.cells[column].casefold() for row in table.rows])
        _apply_split(dataset, trials, labels, column, seed)
    elif (count := dataset.count_families(trials)) < MIN_FAMILIES:
        reason = f"needs {MIN_FAMILIES} families or more to train on, got {count}"
        _set_test_only(dataset, trials, reason, seed)
    elif trials.kin.all():
        dataset.set_family_folds(trials, seed)
    else:
        fold = _assign_row_folds(dataset, trials, seed)
        dataset.splits = dataset.build_splits([trials[fold == k] for k in np.unique(fold)])
        dataset.protocol = (
            f"the table's rows in {len(dataset.splits)} folds (seed {seed}), each tested by a "
            "model that saw none of its families"
        )
    dataset.splits = [_supplement_negatives(dataset, split, seed) for split in dataset.splits]
    if dataset.training_split:
        dataset.training_split = _supplement_negatives(dataset, dataset.training_split, seed)
    return dataset


def _parse_label(row: Row, path: str) -> bool:
    if (text := row.cells.get("kin", "1")).casefold() not in LABEL_VALUES:
        raise DataError(f"{path}, line {row.line}: `kin` must be 1 or 0, got `{text}`.")
    return LABEL_VALUES[text.casefold()]


def _assign_row_folds(dataset: Dataset, trials: Trials, seed: int) -> Integers:
    """Assign the families to five groups, and each row to one of the ten pairs of groups.

    A non-kin row may join any two families. A fold that spans only two groups leaves the other
    three to train on, however densely the rows join them.
    """
    families = dataset.family[trials.photos[:, :2]]
    order = np.random.default_rng(seed).permutation(families.max() + 1)
    has_kin = np.isin(order, families[trials.kin])
    rank = np.argsort(np.r_[order[has_kin], order[~has_kin]])  # spreads kin families evenly
    child_rank, parent_rank = rank[families].T
    group, other = parent_rank % FOLD_COUNT, child_rank % FOLD_COUNT
    partner = (group + 1 + parent_rank // FOLD_COUNT % 2) % FOLD_COUNT
    other = np.where(other == group, partner, other)
    fold: Integers = np.minimum(group, other) * FOLD_COUNT + np.maximum(group, other)
    return fold


def _supplement_negatives(dataset: Dataset, split: Split, seed: int) -> Split:
    negatives = split.train[~split.train.kin]
    if len(negatives) >= MIN_NEGATIVE_RATIO * split.train.kin.sum():
        return split
    return replace(split, train=dataset.add_negative_trials(split.train, seed) + negatives)


def _set_test_only(dataset: Dataset, trials: Trials, reason: str, seed: int) -> None:
    test = dataset.add_negative_trials(trials, seed) if trials.kin.all() else trials
    dataset.splits = [Split(trials[:0], test)]
    dataset.protocol = "the table's rows, for testing only" + DRAWN_NOTE * bool(trials.kin.all())
    dataset.training_error = f"{dataset.name} {reason}."


def _apply_split(dataset: Dataset, trials: Trials, labels: Strings, column: str, seed: int) -> None:
    split_by_family: dict[str, str] = {}
    for photos, label in zip(trials.photos, labels, strict=True):
        for family in (dataset.families[photo] for photo in photos):
            if (first := split_by_family.setdefault(family, label)) != label:
                raise DataError(
                    f"{dataset.name}: the family {family.strip()} is in both {column} `{first}` "
                    f"and {column} `{label}`. Keep each family on one side, in non-kin rows too."
                )
    parts = {label: trials[labels == label] for label in np.unique(labels).tolist()}
    if parts.keys() == {"test"}:
        _set_test_only(dataset, trials, "has no `train` rows to train on", seed)
        return
    train = parts.pop("train") if parts.keys() == {"train", "test"} else None
    if train is None and (column == "split" or len(parts) < 2 or "" in parts):
        expected = "`test`, or `train` and `test`" if column == "split" else "two or more labels"
        raise DataError(f"{dataset.name}: `{column}` must hold {expected}, got {sorted(parts)}.")
    tests = [parts[label] for label in sorted(parts, key=lambda label: (len(label), label))]
    dataset.protocol = f"the table's own `{column}` column"
    if all(test.kin.all() for test in tests):
        tests = [dataset.add_negative_trials(test, seed) for test in tests]
        dataset.protocol += DRAWN_NOTE
    if train is None:
        dataset.splits = dataset.build_splits(tests)
    else:
        dataset.splits = [Split(train, tests[0])]
        dataset.training_split = Split(train, trials[:0])
