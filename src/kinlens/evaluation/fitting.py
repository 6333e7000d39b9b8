"""Fit a scorer, and calibrate it on held-out families."""

from collections.abc import Mapping, Sequence

import numpy as np

from kinlens.core.arrays import Floats
from kinlens.datasets.base import RELATION_GROUPS, Split, Trials
from kinlens.errors import DataError
from kinlens.evaluation.features import FeatureTable
from kinlens.kinship.methods import Method
from kinlens.kinship.model import Model, compute_joint_quality
from kinlens.ml.calibration import Calibration
from kinlens.scorers.base import Scorer

type ScoredTrials = tuple[Trials, Floats]

INNER_FOLDS = 4
FULL_DISCOUNT = 99.0
MIN_FAMILIES = 8  # to calibrate a relation


def fit_scorer(method: Method, table: FeatureTable, trials: Trials) -> Scorer:
    if method.pretrained:
        return method.scorer
    if not method.learns:
        trials = trials[:0]
    elif trials.kin.all() or not trials.kin.any():
        raise DataError(f"{table.dataset.name} has too few usable families to train on.")
    return method.scorer.clone().fit_examples(table.build_examples(trials))


def fit_model(
    method: Method, table: FeatureTable, split: Split, seed: int, scorer: Scorer | None = None
) -> Model:
    """Fit and calibrate a model. A given `scorer` must already be fitted to `split.train`."""
    train = table.select_usable(split.train)
    scorer = scorer or fit_scorer(method, table, train)
    if split.calibration is not None:
        held_out = [(scorer, table.select_usable(split.calibration))]
    elif not method.learns:
        held_out = [(scorer, train)]
    else:
        held_out = [
            (fit_scorer(method, table, inner.train), inner.test)
            for inner in table.dataset.split_by_family(train, INNER_FOLDS, seed)
        ]
    return Model(
        method=method.name,
        describer=method.describer,
        scorer=scorer,
        calibrations=fit_calibrations(table, held_out),
        # Measured only for the bundled model; other methods discount a shared photo fully.
        shared_photo=method.model.shared_photo if method.model else FULL_DISCOUNT,
        detector=table.detector,
        source_detector=method.model.source_detector if method.model else None,
    )


def compute_scores(scorer: Scorer, table: FeatureTable, trials: Trials) -> Floats:
    batches = table.split_batches(trials.photos)
    return np.concatenate(
        [scorer.decision_function(table.get_embeddings(batch)) for batch in batches]
    )


def fit_calibrations(
    table: FeatureTable,
    held_out: Sequence[tuple[Scorer, Trials]],
    support_weights: Mapping[str, float] | None = None,
) -> dict[str, Calibration]:
    """Fit calibrations for all pairs, for each relation with enough families, and for trios."""

    def score_folds(folds: list[tuple[Scorer, Trials]]) -> ScoredTrials:
        scores = [compute_scores(scorer, table, trials) for scorer, trials in folds if len(trials)]
        if not scores:
            raise DataError(f"{table.dataset.name} has no usable families to calibrate on.")
        return sum((trials for _, trials in folds[1:]), folds[0][1]), np.concatenate(scores)

    pairs, scores = score_folds([(scorer, trials.as_pairs()) for scorer, trials in held_out])
    subsets: dict[str, ScoredTrials] = {"any": (pairs, scores)}
    for group, relations in RELATION_GROUPS.items():
        selected = np.isin(pairs.relation, relations) | np.strings.endswith(
            pairs.relation, f" {group}"
        )
        subsets[group] = pairs[selected], scores[selected]
    if held_out[0][1].photos.shape[1] == 3:
        subsets["trio"] = score_folds(list(held_out))
    family, person = table.dataset.family, np.array(table.dataset.persons)
    calibrations = {
        name: Calibration((support_weights or {}).get(name, 1.0)).fit(
            scores,
            trials.kin,
            compute_joint_quality(table.get_quality(trials.photos)),
            # Effective sample sizes: distinct people (positive) and family pairs (negative).
            (
                len(np.unique(person[np.unique(trials.photos[trials.kin])])),
                len(np.unique(np.sort(family[trials.photos[~trials.kin, :2]]), axis=0)),
            ),
        )
        for name, (trials, scores) in subsets.items()
        if len(np.unique(family[trials.photos[trials.kin]])) >= MIN_FAMILIES
        and not trials.kin.all()
    }
    if "any" not in calibrations:
        raise DataError(
            f"{table.dataset.name} needs {MIN_FAMILIES} usable training families or more."
        )
    return calibrations
