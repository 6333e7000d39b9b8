"""Families in the Wild, in the splits of the RFIW 2020 and 2021 challenges."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinlens.datasets.base import (
    FOLD_COUNT,
    RELATION_GROUPS,
    Dataset,
    Link,
    RetrievalTask,
    Split,
    Task,
    Trials,
    find_root,
    require_path,
)
from kinlens.errors import DataError
from kinlens.io.files import read_text, resolve_listed_path
from kinlens.io.images import find_photos
from kinlens.io.tables import read_table

LAYOUT = (
    "Train/train-faces/F0001/MID1/*.jpg, Train/train-pairs.csv, Validation/val-faces/F0007/MID1/"
    "*.jpg, Test/test-faces/face0.jpg, Track1/test.txt and val_choose.txt (index path path "
    "relation kin), Track2/val.txt (father mother child FMS|FMD kin)."
)
TRIALS_PER_LINK = 12


class Fiw:
    def __init__(self, root: Path, seed: int = 0) -> None:
        self.root, self.seed = find_root(root, "Track1", ["fiw", "FIW"], LAYOUT), seed
        self.dataset = Dataset("fiw", crops=True)
        for directory in ("Train/train-faces", "Validation/val-faces"):
            for photo in sorted(require_path(self.root / directory, LAYOUT).glob("F*/MID*/*.jpg")):
                family, member, name = photo.parts[-3:]
                self.dataset.add(photo, f"{family}/{member}", family, name.split("_")[0])

    def draw_training_trials(self, size: int, max_trials: int) -> Trials:
        path = require_path(self.root / "Train/train-pairs.csv", LAYOUT)
        table = read_table(path, ("p1", "p2", "ptype"))
        links: list[Link] = [((r.cells["p2"], r.cells["p1"]), r.cells["ptype"]) for r in table.rows]
        if size == 3:
            parents: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
            for (child, parent), relation in links:
                parents[child][relation].append(parent)
            links = [
                ((child, father, mother), f"fm{sex}")
                for child, by_relation in parents.items()
                for sex in "sd"
                for father in by_relation[f"f{sex}"][:1]
                for mother in by_relation[f"m{sex}"][:1]
            ]
        return self._draw_trials(links, max_trials, size)

    def draw_validation_trials(self, size: int) -> Trials:
        """Draw trials of the listed relatives from all their photos, and negatives."""
        return self._draw_trials(self._read_links(size), TRIALS_PER_LINK, size)

    def draw_in_law_trials(self) -> Trials:
        """Draw negatives of similar ancestry: a parent with the partner, and the partner's kin."""
        couples = {people[1:] for people, _ in self._read_links(3)}
        kin_of: dict[str, set[str]] = defaultdict(set)  # parents and siblings
        for (younger, elder), relation in self._read_links(2):
            kin_of[younger].add(elder)
            if relation in RELATION_GROUPS["sibling"]:
                kin_of[elder].add(younger)
        links: list[Link] = [
            ((person, other), "spouses" if other == partner else "in-laws")
            for couple in sorted(couples)
            for person, partner in (couple, couple[::-1])
            for other in sorted(kin_of[partner] - kin_of[person] - {person} | {partner})
        ]
        trials = self.dataset.draw_kin_trials(links, TRIALS_PER_LINK, self.seed)
        return replace(trials, kin=~trials.kin)

    def _read_links(self, size: int) -> list[Link]:
        kin = (listed := self.read_validation_trials(size))[listed.kin]
        links = {
            (tuple(self.dataset.persons[photo] for photo in photos), str(relation))
            for photos, relation in zip(kin.photos, kin.relation, strict=True)
        }
        return sorted(links)

    def read_validation_trials(self, size: int) -> Trials:
        return self._read_trials("Track1/val_choose.txt" if size == 2 else "Track2/val.txt", size)

    def read_test_pairs(self) -> Trials:
        trials = self._read_trials("Track1/test.txt", 2)
        self.dataset.merge_families(trials)  # the test faces are anonymous
        return trials

    def read_retrieval_task(self) -> RetrievalTask | None:
        if not (labels := self.root / "Track3/families.csv").exists():
            return None
        probes, gallery = [], []
        for row in read_table(labels, ("path", "family")).rows:
            path = require_path(resolve_listed_path(row.cells["path"], labels.parent), LAYOUT)
            family = f"Track3 {row.cells['family']}"
            if path.is_dir():
                photos = [self.dataset.add(photo, str(path), family) for photo in find_photos(path)]
                probes.append(np.array(photos))
            else:
                gallery.append(self.dataset.add(path, str(path), family))
        if not probes or not gallery:
            raise DataError(f"{labels} must list probe directories and gallery photos.")
        return RetrievalTask(probes, np.array(gallery))

    def _draw_trials(self, links: list[Link], max_trials: int, size: int) -> Trials:
        positives = self.dataset.draw_kin_trials(links, max_trials, self.seed, size)
        return self.dataset.add_negative_trials(positives, self.seed)

    def _read_trials(self, list_name: str, size: int) -> Trials:
        path, rows = require_path(self.root / list_name, LAYOUT), []
        indices: dict[str, int] = {}
        for number, line in enumerate(read_text(path).splitlines(), 1):
            if not (fields := line.split()):
                continue
            if len(fields) != 5 or fields[4] not in ("0", "1"):
                raise DataError(f"{path}, line {number} is malformed. Expected layout: {LAYOUT}")
            names = [fields[2], fields[1]] if size == 2 else [fields[2], fields[0], fields[1]]
            for name in names:
                if name not in indices:
                    photo = require_path(resolve_listed_path(name, self.root), LAYOUT)
                    indices[name] = self.dataset.add(photo, name, name)
            rows.append(([indices[name] for name in names], fields[4] == "1", fields[3].lower()))
        return Trials.from_rows(rows, size)


def read_fiw(root: Path, task: Task, seed: int) -> Dataset:
    fiw = Fiw(root, seed)
    dataset, size = fiw.dataset, 3 if task == "trio" else 2
    train = fiw.draw_training_trials(size, 1 if size == 2 else 3)
    validation = fiw.draw_validation_trials(size)
    dataset.training_split = Split(train, train[:0], validation)
    if task == "pair":
        dataset.splits = [Split(train, fiw.read_test_pairs(), validation)]
        dataset.protocol = "RFIW track 1 test pairs; calibrated on validation families"
    elif task == "trio":
        trios = fiw.read_validation_trials(3)
        fold = dataset.assign_folds(trios, FOLD_COUNT, seed)
        for part in (trios[fold == k] for k in range(FOLD_COUNT)):
            others = dataset.exclude_families(validation, part[part.kin])
            dataset.splits.append(Split(train, part, others))
        dataset.seen_in_calibration = True
        dataset.protocol = (
            f"RFIW track 2 validation trios in {FOLD_COUNT} folds; each calibrated on the "
            "validation families of the other folds' parents"
        )
    else:
        dataset.retrieval = fiw.read_retrieval_task()
        dataset.splits = [Split(train, validation)]
        dataset.protocol = "RFIW track 3" if dataset.retrieval else "validation families"
    return dataset
