"""`python -m benchmarks.ablations DATA [fang|mnrml|rsbm...]`: the ablations of docs/methods.md.

The "test-tuned" figures use test labels, as published protocols do. They select no default.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import kinlens
from kinlens.core.arrays import Booleans, Floats, Integers, Photo, Strings
from kinlens.datasets.base import Trials
from kinlens.datasets.registry import read_dataset
from kinlens.detection.geometry import TEMPLATE
from kinlens.evaluation.features import FeatureTable, extract_features
from kinlens.evaluation.fitting import compute_scores, fit_scorer
from kinlens.evaluation.folds import build_folds
from kinlens.evaluation.scores import calibrate_scores
from kinlens.ml.metrics import Roc, compute_accuracy

SEED = 0


class UnalignedCrop(kinlens.AlignedFace):
    """A data set's crop as distributed. It is valid for describers that read only `inner`."""

    @property
    def inner(self) -> Photo:
        return self.pixels


@dataclass(frozen=True)
class ScoredTrials:
    trials: Trials
    scores: Floats
    fold: Integers
    task: Strings  # the relation if each has its own model, and otherwise ""


def calibrate_on_other_folds(scored: ScoredTrials, test: ScoredTrials) -> Floats:
    """Return the log10 ratios of `scored`, each calibrated on the other folds of `test`."""
    ratios = np.empty(len(scored.scores))
    for fold, task in set(zip(scored.fold, scored.task, strict=True)):
        rows: Booleans = (scored.fold == fold) & (scored.task == task)
        known: Booleans = (test.fold != fold) & (test.task == task)
        ratios[rows] = calibrate_scores(
            scored.scores[rows], test.scores[known], test.trials.kin[known]
        )
    return ratios


def compute_test_tuned_accuracy(test: ScoredTrials, relation: str) -> float:
    """Return the mean over the folds of the accuracy at each test fold's best threshold."""
    accuracies = []
    for fold in np.unique(test.fold):
        rows: Booleans = (test.fold == fold) & (test.trials.relation == relation)
        roc = Roc.from_scores(test.scores[rows], test.trials.kin[rows])
        correct_counts = roc.true_positives + roc.false_positives[-1] - roc.false_positives
        accuracies.append(correct_counts.max() / rows.sum())
    return float(np.mean(accuracies))


def score_folds(
    method: kinlens.Method, table: FeatureTable, colour: FeatureTable, per_relation: bool = False
) -> list[ScoredTrials]:
    """Fit once per fold, and score the official test trials and the leak-controlled ones."""
    folds = build_folds(table.dataset, [table], colour, SEED, per_relation, None)
    scorers = [fit_scorer(method, table, table.select_usable(fold.split.train)) for fold in folds]
    results = []
    for parts in ([fold.split.test for fold in folds], [fold.matched for fold in folds]):
        trials = Trials.concatenate(parts)
        scores = [compute_scores(s, table, part) for s, part in zip(scorers, parts, strict=True)]
        numbers = np.repeat([fold.number for fold in folds], list(map(len, parts)))
        task = np.where(per_relation, trials.relation, "")
        results.append(ScoredTrials(trials, np.concatenate(scores), numbers, task))
    return results


def compute_figures(
    test: ScoredTrials, matched: ScoredTrials, relations: Sequence[str] = ()
) -> dict[str, float]:
    """Return the accuracies over all relations, and for each of `relations` alone."""
    ratios, kin = calibrate_on_other_folds(test, test), test.trials.kin
    tuned = {r: compute_test_tuned_accuracy(test, r) for r in np.unique(test.trials.relation)}
    figures = {
        "accuracy": compute_accuracy(ratios, kin),
        "test-tuned": float(np.mean(list(tuned.values()))),
        "leak-controlled": compute_accuracy(
            calibrate_on_other_folds(matched, test), matched.trials.kin
        ),
    }
    for relation in relations:
        rows: Booleans = test.trials.relation == relation
        figures[relation] = compute_accuracy(ratios[rows], kin[rows])
        figures[f"{relation}, test-tuned"] = tuned[relation]
    return figures


def load_tables(
    data_directory: Path, dataset_name: str, describer: kinlens.Describer
) -> list[FeatureTable]:
    """Return the tables of `describer` and of mean colour, for the aligned faces."""
    root = data_directory / dataset_name.split("-")[0]
    dataset, _ = read_dataset(dataset_name, root, None, SEED)
    photos = np.arange(len(dataset.photos))
    return extract_features(dataset, photos, [describer, kinlens.MeanColour()])


def describe_unaligned(table: FeatureTable, describer: kinlens.Describer) -> FeatureTable:
    """Return `table` with the vectors of the crops as distributed."""
    paths = [table.dataset.photos[photo] for photo in np.flatnonzero(table.row >= 0)]
    crops = (UnalignedCrop(kinlens.read_photo(path), TEMPLATE) for path in paths)
    return replace(table, vectors=np.array([describer.describe(crop) for crop in crops], "f"))


def print_figures(label: str, figures: dict[str, float]) -> None:
    print(f"{label}: {'; '.join(f'{name} {x:.1%}' for name, x in figures.items())}", flush=True)


def ablate_fang(data_directory: Path) -> None:
    """Select the features, then k, on the reported folds, for pooled and separate relations."""
    method = kinlens.method_named("fang")
    table, _ = load_tables(data_directory, "kinfacew-i", method.describer)
    for per_relation in (False, True):
        (nested,) = kinlens.bench(
            "kinfacew-i", data_directory / "kinfacew", method, per_relation=per_relation
        )
        test = nested.outcomes.trials
        parts = [test[test.relation == r] for r in nested.by_relation] if per_relation else [test]
        tuned = []
        for part in parts:
            findings = method.scorer.summarise_findings([], table.build_examples(part))
            tables = findings["greedy_selection"], findings["neighbour_sweep"]
            tuned.append([max(row["accuracy"] for row in rows) for rows in tables])
        by_features, by_neighbours = np.average(tuned, axis=0, weights=list(map(len, parts)))
        figures = {
            "accuracy": nested.accuracy,
            "test-tuned features": by_features,
            "test-tuned features and k": by_neighbours,
        }
        print_figures(f"KinFaceW-I, fang, {per_relation=}", figures)


def ablate_mnrml(data_directory: Path) -> None:
    method = kinlens.method_named("mnrml")
    aligned, colour = load_tables(data_directory, "kinfacew-ii", method.describer)
    tables = {"aligned": aligned, "unaligned": describe_unaligned(aligned, method.describer)}
    for crops, table in tables.items():
        for per_relation in (False, True):
            figures = compute_figures(*score_folds(method, table, colour, per_relation))
            print_figures(f"KinFaceW-II, mnrml, {crops}, {per_relation=}", figures)


def ablate_rsbm(data_directory: Path) -> None:
    sbm, rsbm = map(kinlens.method_named, ("sbm", "rsbm"))
    block_scorer = rsbm.scorer.clone().set_params(kind="sbm")
    block_sbm = kinlens.Method("rsbm with kind=sbm", rsbm.describer, block_scorer)
    aligned, colour = load_tables(data_directory, "tskinface", sbm.describer)
    tables = {"aligned": aligned, "unaligned": describe_unaligned(aligned, sbm.describer)}
    for crops, table in tables.items():
        for method in (sbm, block_sbm, rsbm):
            figures = compute_figures(*score_folds(method, table, colour), relations=["fms"])
            print_figures(f"TSKinFace, {method.name}, {crops}", figures)


if __name__ == "__main__":
    root, *selected = sys.argv[1:] or sys.exit(__doc__)
    ablations = {"fang": ablate_fang, "mnrml": ablate_mnrml, "rsbm": ablate_rsbm}
    if not set(selected) <= ablations.keys():
        sys.exit(__doc__)
    for name in selected or ablations:
        ablations[name](Path(root))
