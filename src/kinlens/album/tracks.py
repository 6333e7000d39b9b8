"""Matching the tracks of a rescanned video to its stored faces and blanks.

A stored row holds one (second, box). Another detector may prefer another frame of that person,
miss the face at that second, or split the track, so position alone does not identify them.
"""

from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np

from kinlens.album.extraction import FRAME_INTERVAL, ScannedFace, TrackPoint
from kinlens.album.model import get_cluster_threshold
from kinlens.album.similarity import compute_similarity
from kinlens.core.arrays import Floats, Photo, Vectors
from kinlens.detection.alignment import align_face
from kinlens.inference.embedder import Embedder
from kinlens.io.regions import Box, compute_face_overlap, match_greedily
from kinlens.io.video import sample_frames

type Matches = dict[int, int]
type VideoPosition = tuple[float, Box]  # (second, box)

# Typical landmarks as fractions of the detector's box, for a box that has none.
BOX_POINTS = np.array([[0.28, 0.41], [0.73, 0.41], [0.51, 0.61], [0.3, 0.74], [0.7, 0.74]])
# The embedder is sensitive to misalignment, so each box is embedded at these offsets.
BOX_OFFSETS = np.array(list(product((0, -0.07, 0.07), repeat=2)))
# The fraction of the threshold that suffices for overlapping boxes in consecutive samples. It is
# above 0 because a cut can put another person at the same position.
CONTINUITY_FACTOR = 0.8
MAX_REFERENCES = 200  # points of one track: it bounds the size of the similarity matrix


@dataclass(slots=True)
class BoxEmbedder:
    """Embeds boxes of a video's frames. The embeddings are cached in memory and never stored."""

    path: Path
    embedder: Embedder
    _cache: dict[VideoPosition, list[Floats]] = field(default_factory=dict)

    def embed_boxes(self, positions: Sequence[VideoPosition]) -> list[list[Floats]]:
        """The embeddings of each position: none if the video has no frame there."""
        missing = {position for position in positions if position not in self._cache}
        for second, _, frame in sample_frames(self.path, FRAME_INTERVAL) if missing else ():
            for position in [p for p in missing if _is_simultaneous(p[0], second)]:
                self._cache[position] = _embed_box(frame, position[1], self.embedder)
                missing.remove(position)
            if not missing:
                break
        self._cache |= {position: [] for position in missing}
        return [self._cache[position] for position in positions]


def _embed_box(frame: Photo, box: Box, embedder: Embedder) -> list[Floats]:
    corners = np.reshape(box, (2, 2)) * frame.shape[1::-1]
    variants = corners[0] + (BOX_POINTS + BOX_OFFSETS[:, None]) * (corners[1] - corners[0])
    return [align_face(frame, points, embedder).embedding for points in variants]


def _is_simultaneous(first: float, second: float) -> bool:
    return abs(first - second) < FRAME_INTERVAL / 2


def match_positions(tracks: Sequence[ScannedFace], positions: Sequence[VideoPosition]) -> Matches:
    """Map each index of `positions` to the index of the track that has a point there."""
    points = [(index, point) for index, face in enumerate(tracks) for point in face.track]
    overlaps = {
        (i, j): compute_face_overlap(box, point.box)
        for i, (second, box) in enumerate(positions)
        for j, (_, point) in enumerate(points)
        if _is_simultaneous(second, point.second)
    }
    return {i: points[j][0] for i, j in match_greedily(overlaps).items()}


def match_tracks(
    tracks: Sequence[ScannedFace],
    positions: Sequence[VideoPosition],
    embeddings: Sequence[Floats | None],
    embedder: BoxEmbedder,
) -> list[list[int]]:
    """For each track, the indices of the `positions` that show its person, the best match first.

    `embeddings` holds the stored embedding of each position, where it has one.
    """
    located = match_positions(tracks, positions)
    matches = [[i for i in located if located[i] == index] for index in range(len(tracks))]
    if all(matches):
        return matches
    missed = [i for i, embedding in enumerate(embeddings) if embedding is None and i not in located]
    embedded = dict(zip(missed, embedder.embed_boxes([positions[i] for i in missed]), strict=True))
    references: dict[int, Sequence[TrackPoint]] = {}
    for i, position in enumerate(positions):
        if i in located:
            references[i] = tracks[located[i]].track
        elif (embedding := embeddings[i]) is not None:
            references[i] = [TrackPoint(*position, embedding)]
        elif embedded[i]:
            references[i] = [TrackPoint(*position, variant) for variant in embedded[i]]
    for index, face in enumerate(tracks):
        if not matches[index]:
            scores = {i: _score_identity(face.track, r) for i, r in references.items()}
            matches[index] = sorted((i for i in scores if scores[i] > 0), key=lambda i: -scores[i])
    return matches


def _score_identity(track: Sequence[TrackPoint], reference: Sequence[TrackPoint]) -> float:
    """The similarity in excess of the threshold: above 0 if both show one person."""
    pairs = _list_neighbours(track, reference)
    disjoint = [(a.second, b.second) for a, b in pairs if not compute_face_overlap(a.box, b.box)]
    if any(_is_simultaneous(*seconds) for seconds in disjoint):
        return -np.inf  # two faces in one frame
    is_continuous = len(disjoint) < len(pairs)
    similarity = compute_similarity(_sample_embeddings(track), _sample_embeddings(reference)).max()
    return float(similarity - get_cluster_threshold() * (CONTINUITY_FACTOR if is_continuous else 1))


def _list_neighbours(
    first: Iterable[TrackPoint], second: Sequence[TrackPoint]
) -> list[tuple[TrackPoint, TrackPoint]]:
    """The pairs of points in the same sample or in consecutive ones. `second` is sorted."""
    times, gap = [point.second for point in second], 1.5 * FRAME_INTERVAL
    spans = ((a, bisect(times, a.second - gap), bisect(times, a.second + gap)) for a in first)
    return [(a, b) for a, start, stop in spans for b in second[start:stop]]


def _sample_embeddings(points: Sequence[TrackPoint]) -> Vectors:
    return np.array([point.embedding for point in points[:: 1 + len(points) // MAX_REFERENCES]])
