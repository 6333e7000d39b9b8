"""Photos, the trials over them, and splits that keep families apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np

from kinlens.core.arrays import Booleans, Integers, Strings
from kinlens.errors import DataError
from kinlens.ml.splits import assign_group_folds

type Task = Literal["pair", "trio", "rank"]
type Link = tuple[tuple[str, ...], str]  # people, child first, and their relation

FOLD_COUNT = 5
MIN_FAMILIES = 15
RELATION_GROUPS = {
    "parent": ("fs", "fd", "ms", "md", "fc", "mc", "parent"),
    "sibling": ("bb", "ss", "sibs", "sibling"),
    "grandparent": ("gfgs", "gfgd", "gmgs", "gmgd", "grandparent"),
}


@dataclass(frozen=True, slots=True, eq=False)
class Trials:
    photos: Integers  # (n, 2 or 3) indices into the data set's photos, child first
    kin: Booleans
    relation: Strings  # a trio's is "fms", "fmd" or "fmc"

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[Sequence[int], bool, str]], size: int = 2) -> Trials:
        photos, kin, relation = list(zip(*rows, strict=True)) or [(), (), ()]
        indices = np.array(photos, int) if photos else np.empty((0, size), int)
        return cls(indices, np.array(kin, bool), np.array(relation, str))

    def __getitem__(self, index: Any) -> Trials:
        return Trials(self.photos[index], self.kin[index], self.relation[index])

    def __len__(self) -> int:
        return len(self.kin)

    def __add__(self, other: Trials) -> Trials:
        return Trials.concatenate([self, other])

    @classmethod
    def concatenate(cls, parts: Sequence[Trials]) -> Trials:
        return cls(*(np.concatenate([getattr(p, name) for p in parts]) for name in cls.__slots__))

    def as_pairs(self) -> Trials:
        if self.photos.shape[1] == 2:
            return self
        child = np.strings.slice(self.relation, 2, 3)
        father = Trials(self.photos[:, [0, 1]], self.kin, np.strings.add("f", child))
        return father + Trials(self.photos[:, [0, 2]], self.kin, np.strings.add("m", child))


@dataclass(frozen=True, slots=True, eq=False)
class Split:
    train: Trials
    test: Trials
    calibration: Trials | None = None  # without it, calibration comes from folds of `train`


@dataclass(frozen=True, slots=True, eq=False)
class RetrievalTask:
    """A retrieval task that the data set defines: a family's photos are all relevant."""

    probes: Sequence[Integers]
    gallery: Integers


@dataclass(eq=False)
class Dataset:
    name: str
    crops: bool  # each photo is a crop of one upright face
    protocol: str = ""
    splits: list[Split] = field(default_factory=list)
    retrieval: RetrievalTask | None = None
    training_split: Split | None = None  # what `train` uses: never a fixed test split
    seen_in_calibration: bool = False  # the bundled calibration has seen the test families
    root: Path = Path()  # the directory that listed names are relative to
    training_error: str = ""  # for a test-only data set, why nothing can be trained on it
    photos: list[Path] = field(default_factory=list)
    persons: list[str] = field(default_factory=list)
    families: list[str] = field(default_factory=list)
    shots: list[str] = field(default_factory=list)  # the source photo of each crop
    _photo_indices: dict[Path, int] = field(default_factory=dict)
    _photos_by_person: dict[str, list[int]] = field(default_factory=dict)

    def add(self, photo: Path, person: str, family: str, shot: str = "") -> int:
        if photo not in self._photo_indices:
            self._photo_indices[photo] = len(self.photos)
            self._photos_by_person.setdefault(person, []).append(len(self.photos))
            self.photos.append(photo)
            self.persons.append(person)
            self.families.append(family)
            self.shots.append(shot or str(photo))
        return self._photo_indices[photo]

    def get_photos(self, person: str) -> list[int]:
        return self._photos_by_person.get(person, [])

    def get_photo_name(self, photo: int | np.integer[Any]) -> str:
        path = self.photos[photo]
        return (path.relative_to(self.root) if self.root in path.parents else path).as_posix()

    @property
    def family(self) -> Integers:
        return np.unique(self.families, return_inverse=True)[1]

    def merge_families(self, trials: Trials) -> None:
        """Merge the families that kin trials connect, under the first of their names."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        names, family = np.unique(self.families, return_inverse=True)
        links = family[trials[trials.kin].as_pairs().photos]
        graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(len(names),) * 2)
        component = connected_components(graph, directed=False)[1]
        first = np.unique(component, return_index=True)[1]
        self.families = names[first[component[family]]].tolist()

    def draw_kin_trials(
        self, links: Iterable[Link], limit: int, seed: int, size: int = 2
    ) -> Trials:
        """Draw up to `limit` trials per link. The child never shares a source photo."""
        rng, rows = np.random.default_rng(seed), []
        for people, relation in links:
            choices = [rng.permutation(self.get_photos(p))[:limit].tolist() for p in people]
            valid = [
                photos
                for photos in product(*choices)
                if self.shots[photos[0]] not in [self.shots[other] for other in photos[1:]]
            ]
            rows += [(valid[i], True, relation) for i in rng.permutation(len(valid))[:limit]]
        return Trials.from_rows(rows, size)

    def add_negative_trials(self, trials: Trials, seed: int) -> Trials:
        """Return the kin trials, and each again with another family's child of that relation."""
        rng, family = np.random.default_rng(seed), self.family
        kin = trials[trials.kin]
        child_family, source = family[kin.photos[:, 0]], np.arange(len(kin))
        for relation in np.unique(kin.relation):
            rows = rng.permutation(np.flatnonzero(kin.relation == relation))
            source[rows] = np.roll(rows, 1)
            for attempt in range(40):
                conflicts = rows[child_family[source[rows]] == child_family[rows]]
                source[conflicts] = rng.choice(rows if attempt < 20 else len(kin), len(conflicts))
        photos = np.column_stack([kin.photos[source, 0], kin.photos[:, 1:]])
        return kin + Trials(photos, ~kin.kin, kin.relation)[child_family[source] != child_family]

    def exclude_families(self, trials: Trials, others: Trials) -> Trials:
        family = self.family
        return trials[~np.isin(family[trials.photos], family[others.photos]).any(1)]

    def assign_folds(self, trials: Trials, count: int, seed: int) -> Integers:
        """Return each trial's fold, by the family of its parent side."""
        return assign_group_folds(self.family[trials.photos[:, 1]], count, seed)

    def split_by_family(self, trials: Trials, count: int, seed: int) -> list[Split]:
        """Split into folds. Negatives are drawn inside each, so that no face is on both sides."""
        kin = trials[trials.kin]
        fold = self.assign_folds(kin, count, seed)
        parts = [self.add_negative_trials(kin[fold == k], seed + k) for k in range(count)]
        return self.build_splits(parts)

    def build_splits(self, parts: list[Trials]) -> list[Split]:
        """Test on each part in turn; train on the rest, less the families of that part."""
        trials = Trials.concatenate(parts)
        return [Split(self.exclude_families(trials, part), part) for part in parts]

    def count_families(self, trials: Trials) -> int:
        return len(np.unique(self.family[trials.photos[trials.kin, 1]]))

    def set_family_folds(self, trials: Trials, seed: int) -> None:
        """Set the protocol of a data set that has no official folds."""
        if (count := self.count_families(trials)) < MIN_FAMILIES:
            raise DataError(f"{self.name} needs {MIN_FAMILIES} families or more, got {count}.")
        self.splits = self.split_by_family(trials, FOLD_COUNT, seed)
        scheme = f"{FOLD_COUNT} family-disjoint folds (seed {seed})"
        self.protocol = f"{scheme}; strangers drawn inside each fold"

    def check_trainable(self) -> None:
        if self.training_error:
            raise DataError(self.training_error)


def require_path(path: Path, layout: str) -> Path:
    if not path.exists():
        raise DataError(f"{path} is missing. Expected layout: {layout}")
    return path


def find_root(root: Path, marker: str, subdirectories: Sequence[str], layout: str) -> Path:
    """Return the directory that holds `marker`. Archives may nest it once or twice."""
    nested = [root / name for name in subdirectories]
    candidates = [root, *nested, *(root / name / name for name in subdirectories)]
    directory = next((path for path in candidates if (path / marker).exists()), root)
    require_path(directory / marker, layout)
    return directory
