"""Limit the support that strangers get in a population which the subgroup model has not seen.

People of one region or one photo collection share more than their subgroup's mean. UTKFace's
ancestry groups stand for such populations.
"""

from pathlib import Path

import numpy as np

from kinlens.core.arrays import Vectors
from kinlens.datasets.base import Dataset
from kinlens.evaluation.features import extract_features
from kinlens.features.embedding import Embedding
from kinlens.kinship.model import Model

POPULATION_SIZE, TUPLE_COUNT = 400, 10_000
MAX_RATE_ABOVE_10 = 0.015  # of any one population's strangers


def embed_populations(data_directory: Path) -> list[Vectors]:
    dataset, rng, populations = Dataset("utkface", crops=True), np.random.default_rng(0), []
    for ancestry in range(4):
        paths = sorted(data_directory.glob(f"utkface/*_?_{ancestry}_*.jpg"))
        chosen = (paths[index] for index in rng.permutation(len(paths))[:POPULATION_SIZE])
        populations.append(np.array([dataset.add(path, path.name, path.name) for path in chosen]))
    (faces,) = extract_features(dataset, np.concatenate(populations), [Embedding()])
    return list(map(faces.get_embeddings, populations))


def compute_support_weight(model: Model, relation: str, populations: list[Vectors]) -> float:
    """Return the largest weight, up to 1, that keeps every population within the rate."""
    rng, size, quantiles = np.random.default_rng(0), 3 if relation == "trio" else 2, [1.0]
    for embeddings in populations:
        tuples = [rng.choice(embeddings, size, replace=False) for _ in range(TUPLE_COUNT)]
        ratios = model.calibrations[relation].predict_unbounded(
            model.scorer.decision_function(tuples)
        )
        quantiles.append(float(np.quantile(ratios, 1 - MAX_RATE_ABOVE_10)))
    return round(1 / max(quantiles), 3)
