"""A user's own directory of families."""

import re
from collections import defaultdict
from itertools import combinations, product
from pathlib import Path

from kinlens.datasets.base import Dataset, Link, Task, require_path
from kinlens.errors import DataError
from kinlens.io.images import find_photos

DIRECTORY_LAYOUT = (
    "FAMILY/ROLE.jpg or FAMILY/ROLE/*.jpg, where ROLE begins with father, mother, son, daughter "
    "or child (son 2, Daughter Ann)."
)
ROLE_PATTERN = re.compile(r"(father|mother|son|daughter|child)(?![a-z])")
TRIALS_PER_LINK = 8


def read_family_directories(root: Path, task: Task, seed: int) -> Dataset:
    dataset = Dataset(str(root), crops=False)
    roles: dict[str, dict[str, str]] = defaultdict(dict)
    for photo in find_photos(require_path(root, DIRECTORY_LAYOUT)):
        parts = photo.relative_to(root).with_suffix("").parts
        if len(parts) < 2 or not (role := ROLE_PATTERN.match(parts[1].casefold())):
            raise DataError(f"{photo} has no role in a family. Expected layout: {DIRECTORY_LAYOUT}")
        is_parent = role[1] in ("father", "mother")
        person = f"{parts[0]}/{role[1] if is_parent else parts[1]}"
        dataset.add(photo, person, parts[0])
        roles[parts[0]][person] = role[1][0]
    links = [link for family in roles.values() for link in _list_links(family, task)]
    trials = dataset.draw_kin_trials(links, TRIALS_PER_LINK, seed, 3 if task == "trio" else 2)
    dataset.set_family_folds(trials, seed)
    return dataset


def _list_links(role: dict[str, str], task: Task) -> list[Link]:
    fathers, mothers, children = ([p for p in role if role[p] in r] for r in ("f", "m", "sdc"))
    if task == "trio":
        return [(trio, f"fm{role[trio[0]]}") for trio in product(children, fathers, mothers)]
    pairs = product(children, fathers + mothers)
    links: list[Link] = [((child, parent), role[parent] + role[child]) for child, parent in pairs]
    return links + [(pair, "sibling") for pair in combinations(children, 2)]
