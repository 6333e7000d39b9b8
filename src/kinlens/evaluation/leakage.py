"""Trials in which colour and lightness do not predict kinship."""

import numpy as np

from kinlens.datasets.base import Trials
from kinlens.evaluation.features import FeatureTable

MAX_IMPOSTORS = 400
CALIPER = 0.5  # the largest difference in log chroma or log lightness distance of a match


def match_negatives_by_colour(trials: Trials, colour: FeatureTable, seed: int) -> Trials:
    """Pair each kin trial with a negative of equal colour distance. Drop it if there is none."""
    rng, family = np.random.default_rng(seed), colour.dataset.family
    kin = trials[trials.kin]
    rows, impostors = [], []
    for relation in np.unique(kin.relation):
        indices = np.flatnonzero(kin.relation == relation)
        children = rng.permutation(np.unique(kin.photos[indices, 0]))[:MAX_IMPOSTORS]
        for index in indices:
            child, *parents = kin.photos[index]
            others = children[family[children] != family[child]]
            candidates = colour.get_embeddings(np.r_[child, others])
            deltas = candidates[:, None] - colour.get_embeddings(np.array(parents))
            chroma, lightness = np.linalg.norm(deltas[..., 1:], axis=2), np.abs(deltas[..., 0])
            distances = np.log(np.column_stack([chroma.mean(1) + 0.5, lightness.mean(1) + 4]))
            # Chroma leaks most, so it must match three times as closely.
            mismatch = (np.abs(distances[1:] - distances[0]) * [3, 1]).max(1)
            if len(mismatch) and mismatch.min() < CALIPER:
                rows.append(index)
                impostors.append(others[mismatch.argmin()])
    positives = kin[np.array(rows, int)]
    swapped = np.column_stack([np.array(impostors, int), positives.photos[:, 1:]])
    return positives + Trials(swapped, ~positives.kin, positives.relation)
