"""Pairs of FIW's faces. Two faces of one photo share its lighting, so they never form a pair."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from kinlens.core.arrays import Integers
from kinlens.io.tables import read_table
from kinlens.training.packs import load_labels
from kinlens.training.workspace import Workspace


def list_face_pairs(
    workspace: Workspace, pack_name: str, links: Sequence[tuple[str, str]], limit: int
) -> Integers:
    """Return (face, face, link) indexes: up to `limit` rows for each link of two identities."""
    photos = [name[:6] for name in load_labels(workspace, pack_name, "name")]
    rng, indexes, rows = np.random.default_rng(0), defaultdict(list), []
    for index, identity in enumerate(load_labels(workspace, pack_name)):
        indexes[identity].append(index)
    for link_index, (first, second) in enumerate(links):
        pairs = [
            (a, b, link_index)
            for a in indexes[first][:20]
            for b in indexes[second][:20]
            if photos[a] != photos[b]
        ]
        rows += [pairs[index] for index in rng.permutation(len(pairs))[:limit]]
    return np.array(rows)


class TrainingPairs:
    """Relatives of the training families, without grandparents, as indexes into `fiw_train`."""

    def __init__(self, workspace: Workspace) -> None:
        table = read_table(workspace.find_pack("train-pairs.csv"), ("p1", "p2", "ptype"))
        cells = (row.cells for row in table.rows)
        links = [(row["p1"], row["p2"]) for row in cells if not row["ptype"].startswith("g")]
        rows = list_face_pairs(workspace, "fiw_train", links, 40)
        families = np.array([int(first[1:5]) for first, _ in links])[rows[:, 2]]
        # A link or a family with many photos must not dominate.
        weights = np.bincount(rows[:, 2])[rows[:, 2]] ** -0.5
        weights /= np.bincount(families, weights)[families] ** 0.5
        self.indexes, self.weights = rows[:, :2], weights / weights.sum()
        self._order = np.argsort(families, kind="stable")
        _, self._starts, self._counts = np.unique(
            families[self._order], return_index=True, return_counts=True
        )
        family_weights = np.add.reduceat(self.weights[self._order], self._starts) ** 0.5
        self._probabilities = family_weights / family_weights.sum()
        self._rng = np.random.default_rng(0)

    def sample_pairs(self, count: int) -> Integers:
        """Draw a pair from each of `count` families: all first faces, then all second faces."""
        family_count = len(self._starts)
        chosen = self._rng.choice(family_count, count, count > family_count, self._probabilities)
        rows = self._order[self._starts[chosen] + self._rng.integers(self._counts[chosen])]
        return np.asarray(self.indexes[rows].T.ravel())
