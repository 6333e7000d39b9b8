"""Average-linkage clustering of faces, under rules about who cannot be one person."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from kinlens.core.arrays import Integers, Vectors
from kinlens.core.parallel import Progress, track_progress

MAX_NEIGHBOURS = 12
MAX_BLOCK_SIZE = 8_000_000  # similarities in memory at once


@dataclass(slots=True, eq=False)
class Cluster:
    size: int
    frames: set[tuple[int, float | None]]  # no two faces of one frame are one person
    anchor: int | None = None  # a group that the user has edited; no two of these merge
    refused: set[int] = field(default_factory=set)  # anchors


def merge_clusters(
    clusters: list[Cluster],
    means: Vectors,
    changed: Integers,
    threshold: float,
    is_allowed: Callable[[int, Cluster], bool] = lambda anchor, cluster: True,
    progress: Progress | None = None,
) -> list[int]:
    """Return each cluster's root. Only merges that involve a `changed` one are considered.

    The mean similarity of two clusters is the dot product of their mean vectors. It never exceeds
    that of their closest parts, so a heap of close pairs, rechecked when popped, is enough.
    """
    means, parent = means.copy(), list(range(len(clusters)))

    def find_root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    def get_priority(index: int) -> tuple[bool, int, int]:
        return clusters[index].anchor is None, -clusters[index].size, index

    def can_merge(target: Cluster, source: Cluster) -> bool:
        if not source.frames.isdisjoint(target.frames):
            return False
        if (anchor := target.anchor) is None:
            return True
        return source.anchor is None and anchor not in source.refused and is_allowed(anchor, source)

    queue = sorted(_find_close_pairs(means, changed, threshold, progress))
    while queue:
        queued_cost, *pair = heapq.heappop(queue)
        a, b = sorted(map(find_root, map(int, pair)), key=get_priority)
        if a == b or (similarity := float(means[a] @ means[b])) < threshold:
            continue
        target, source = clusters[a], clusters[b]
        if similarity < -queued_cost - 1e-4:
            heapq.heappush(queue, (-similarity, a, b))
        elif can_merge(target, source):
            parent[b] = a
            target.size += source.size
            means[a] += (means[b] - means[a]) * (source.size / target.size)
            target.frames |= source.frames
            target.refused |= source.refused
    return [find_root(index) for index in range(len(clusters))]


def _find_close_pairs(
    means: Vectors, changed: Integers, threshold: float, progress: Progress | None
) -> Iterator[tuple[float, int, int]]:
    """Compare each changed cluster with the unchanged ones and the changed ones before it."""
    order = np.concatenate([np.setdiff1d(np.arange(len(means)), changed), changed])
    ordered, step = means[order], max(64, MAX_BLOCK_SIZE // len(means))
    starts = range(len(means) - len(changed), len(means), step)
    for start in track_progress(starts, len(starts), "grouping", progress):
        similarities = ordered[start : start + step] @ ordered[: start + step].T
        for index, row in enumerate(similarities, start):
            close = np.flatnonzero(row[:index] >= threshold)
            if len(close) > MAX_NEIGHBOURS:
                close = close[np.argpartition(-row[close], MAX_NEIGHBOURS)[:MAX_NEIGHBOURS]]
            for other in close:
                yield -float(row[other]), int(order[other]), int(order[index])
