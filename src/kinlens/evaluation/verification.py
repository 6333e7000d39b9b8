"""Summarize the predictions of a benchmark on pairs or trios."""

from collections.abc import Mapping

import numpy as np

from kinlens.core.arrays import Floats
from kinlens.datasets.base import Dataset, Trials
from kinlens.evaluation.features import FeatureTable
from kinlens.evaluation.folds import Fold
from kinlens.evaluation.predictions import Predictions, concatenate_tests, cross_validate
from kinlens.evaluation.results import Evaluation, LeakControlled, Outcomes
from kinlens.evaluation.scores import compute_metrics
from kinlens.evaluation.subgroups import score_subgroups
from kinlens.kinship.methods import method_named
from kinlens.ml.metrics import Roc, compute_accuracy


def evaluate_verification(
    predictions: Mapping[str, Predictions],
    dataset: Dataset,
    folds: list[Fold],
    colour: FeatureTable | None,
    errors: tuple[str, ...],
    seed: int,
) -> list[Evaluation]:
    """Evaluate each method, and test its difference from the first. `colour` needs photos."""
    test, matched = concatenate_tests(folds), Trials.concatenate([fold.matched for fold in folds])
    numbers = np.concatenate([np.full(len(fold.split.test), fold.number) for fold in folds])
    families = dataset.family[test.photos[:, [1, 0]]]
    masks = {str(name): test.relation == name for name in np.unique(test.relation)}
    baseline, boxes = None, {}
    if colour:
        baseline = cross_validate(method_named("colour-only"), colour, folds, seed, None)
        boxes = {photo: colour.get_box(photo) for photo in np.unique(test.photos).tolist()}
    first_name, first = next(iter(predictions.items()))

    def evaluate_method(name: str, own: Predictions) -> Evaluation:
        reference, ratios = None if own is first else (first.scores, first.test), own.test
        return Evaluation(
            dataset=dataset.name,
            task="trio" if test.photos.shape[1] == 3 else "pair",
            method=name,
            protocol=dataset.protocol + own.protocol_note,
            faces_found=colour.compute_detection_rate(test.photos) if colour else None,
            left_out=errors,
            reference=None if own is first else first_name,
            **compute_metrics((own.scores, ratios), test.kin, families, reference, seed),
            by_relation={key: compute_accuracy(ratios[m], test.kin[m]) for key, m in masks.items()},
            by_group=score_subgroups(test, ratios, colour),
            colour_only=compute_accuracy(baseline.test, test.kin) if baseline else None,
            leak_controlled=_score_matched_trials(matched, own.matched, baseline),
            parents=_score_parents(own.by_parent, test) if len(own.by_parent) else None,
            findings=own.findings,
            outcomes=Outcomes(test, ratios, own.scores, numbers, dataset, boxes),
        )

    return [evaluate_method(name, own) for name, own in predictions.items()]


def _score_matched_trials(
    matched: Trials, ratios: Floats, baseline: Predictions | None
) -> LeakControlled | None:
    if not len(ratios) or baseline is None:
        return None
    return LeakControlled(
        accuracy=compute_accuracy(ratios, matched.kin),
        auc=Roc.from_scores(ratios, matched.kin).auc,
        colour_only=compute_accuracy(baseline.matched, matched.kin),
        trials=len(matched),
    )


def _score_parents(ratios: Floats, test: Trials) -> dict[str, float]:
    return {
        "father_alone": compute_accuracy(ratios[:, 0], test.kin),
        "mother_alone": compute_accuracy(ratios[:, 1], test.kin),
        "mean_of_pairs": compute_accuracy(ratios.mean(1), test.kin),
    }
