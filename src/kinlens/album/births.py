"""Each person's year of birth: as the tree states it, or inferred from their relatives."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from kinlens.core.arrays import Booleans, Floats
from kinlens.io.dates import DateRange

# In years. A household's date is the mean of its children's births.
GENERATION_GAP, MEMBER_DEVIATION = 30.0, 4.5
MIN_DEVIATION, MAX_STATED_RANGE = 0.3, 60


class Membership(NamedTuple):
    household: int
    person: int
    is_parent: bool


@dataclass(frozen=True, slots=True, eq=False)
class Births:
    """Each array has one element for each person."""

    years: Floats  # NaN without a date and without relatives
    deviations: Floats
    deaths: Floats  # infinite if unknown
    is_dated: Booleans
    is_relative: Booleans  # no relative has a date, so only differences of `years` have a meaning

    def select(self, indexes: list[int]) -> Births:
        return Births(*(getattr(self, field.name)[indexes] for field in fields(self)))


def estimate_births(
    born: Sequence[DateRange], deaths: Sequence[float], memberships: Sequence[Membership]
) -> Births:
    edges: dict[int, list[tuple[int, float]]] = defaultdict(list)  # a node, and the years since it
    for household, person, is_parent in memberships:
        edges[person].append((~household, -GENERATION_GAP * is_parent))
        edges[~household].append((person, GENERATION_GAP * is_parent))
    estimates = {  # the mean and the variance
        person: (date.earliest + width / 2, max(width**2 / 12, MIN_DEVIATION**2))
        for person, date in enumerate(born)
        if (width := date.latest - date.earliest) <= MAX_STATED_RANGE
    }

    def propagate_estimates(frontier: set[int]) -> None:
        """Breadth-first: each node averages its estimated neighbours, by their precision."""
        while frontier := {o for node in frontier for o, _ in edges[node] if o not in estimates}:
            layer = {}
            for node in frontier:
                terms = [
                    (estimates[other][0] + gap, 1 / (estimates[other][1] + MEMBER_DEVIATION**2))
                    for other, gap in edges[node]
                    if other in estimates
                ]
                precision = sum(weight for _, weight in terms)
                year = sum(mean * weight for mean, weight in terms) / precision
                bounds = born[node] if node >= 0 else DateRange()
                layer[node] = min(max(year, bounds.earliest), bounds.latest), 1 / precision
            estimates.update(layer)

    propagate_estimates(set(estimates))
    is_dated = np.array([person in estimates for person in range(len(born))], bool)
    born = [DateRange()] * len(born)  # one stated bound does not apply to a relative year
    for household, _, _ in memberships:
        if ~household not in estimates:
            estimates[~household] = 0, 0
            propagate_estimates({~household})
    rows = [estimates.get(person, (math.nan, 1)) for person in range(len(born))]
    years, variances = np.array(rows, float).reshape(-1, 2).T
    is_relative = np.isfinite(years) & ~is_dated
    # The error that accumulates along a lineage is common to close relatives, and cancels.
    deviations = np.where(is_relative, MEMBER_DEVIATION, np.sqrt(variances))
    return Births(years, deviations, np.where(is_dated, deaths, math.inf), is_dated, is_relative)
