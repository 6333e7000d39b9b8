"""Blood relationships in the tree, up to cousins and great-grandparents."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kinlens.core.arrays import Integers

PARENT, SIBLING, SECOND_DEGREE, THIRD_DEGREE = range(4)
SEX_CODES: dict[str | None, int] = {"M": 1, "F": -1}
# By generations up, then down: the label of a male, a female and an unknown sex.
RELATION_LABELS = {
    (1, 0): ("father", "mother", "parent"),
    (0, 1): ("son", "daughter", "child"),
    (1, 1): ("brother", "sister", "sibling"),
    (2, 0): ("grandfather", "grandmother", "grandparent"),
    (0, 2): ("grandson", "granddaughter", "grandchild"),
    (2, 1): ("uncle", "aunt", "parent's sibling"),
    (1, 2): ("nephew", "niece", "sibling's child"),
    (3, 0): ("great-grandfather", "great-grandmother", "great-grandparent"),
    (0, 3): ("great-grandson", "great-granddaughter", "great-grandchild"),
    (3, 1): ("great-uncle", "great-aunt", "grandparent's sibling"),
    (1, 3): ("great-nephew", "great-niece", "sibling's grandchild"),
    (2, 2): ("cousin", "cousin", "cousin"),
}


@dataclass(frozen=True, slots=True, eq=False)
class KinLinks:
    """Pairs of blood relatives. Each array has one row for each pair."""

    people: Integers  # an index into `people`
    sources: Integers  # an index into `sources`
    degrees: Integers
    paths: Integers  # from the person to the source, as `get_relation_label` takes them


def find_blood_relatives(
    people: Sequence[object], births: Iterable[tuple[str, str]], sources: Sequence[int]
) -> KinLinks:
    """Link `people` to each source within three degrees. `births` are (child, parent) pairs."""
    indexes = {person: index for index, person in enumerate(people)}
    count = itertools.count(len(people))
    links = [[indexes.setdefault(person, next(count)) for person in birth] for birth in births]
    size, upward = next(count), np.unique(np.array(links, int).reshape(-1, 2), axis=0)
    downward = upward[upward[:, 1].argsort(), ::-1]

    def follow_edges(pairs: Integers, edges: Integers) -> Integers:
        """Each (source, person) pair is packed into one integer, to vectorize a generation."""
        source, person = np.divmod(pairs, size)
        first, last = (np.searchsorted(edges[:, 0], person, side) for side in ("left", "right"))
        counts = last - first
        edge_indexes = np.arange(counts.sum()) + np.repeat(last - counts.cumsum(), counts)
        reached: Integers = np.repeat(source, counts) * size + edges[edge_indexes, 1]
        return reached

    ancestors = [np.arange(len(sources)) * size + np.array(sources, int)]
    for _ in range(3):
        ancestors.append(np.unique(follow_edges(ancestors[-1], upward)))
    blocks, direct = [], np.concatenate(ancestors)
    for up, reached in enumerate(ancestors):
        for down in range(min(4, 5 - up)):
            if down:
                reached = follow_edges(reached, downward)
                reached = reached[~np.isin(reached, direct)] if up else reached
            # Once for each common ancestor: a full sibling is reached twice.
            pairs, counts = np.unique(reached, return_counts=True)
            is_full = (counts > 1) & bool(up)
            # Each step halves the fraction of shared genes.
            degree = up + down - is_full
            blocks.append(np.stack(np.broadcast_arrays(pairs, degree, down, up, is_full), 1))
    rows = np.concatenate(blocks)
    rows = rows[rows[:, 1].argsort(kind="stable")]
    rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
    rows = rows[(rows[:, 1] > 0) & (rows[:, 1] <= 3) & (rows[:, 0] % size < len(people))]
    first_degree = np.where(rows[:, 4], SIBLING, PARENT)
    degrees = np.choose(rows[:, 1] - 1, [first_degree, SECOND_DEGREE, THIRD_DEGREE])
    return KinLinks(rows[:, 0] % size, rows[:, 0] // size, degrees, rows[:, 2:])


def get_relation_label(path: Integers, sex: str | None) -> str:
    """A path is generations up, then down, and whether it leads through both of a couple."""
    up, down, is_full = path.tolist()
    label = RELATION_LABELS[up, down][{"M": 0, "F": 1}.get(sex or "", 2)]
    return f"half-{label}" if up and down and not is_full else label
