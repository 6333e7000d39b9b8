"""Fang et al. (2010): nearest neighbours on the differences of greedily chosen features."""

from dataclasses import dataclass

import numpy as np

from kinlens.core.arrays import Booleans, Floats, Integers, Tuples, Vectors
from kinlens.errors import DataError, SettingError
from kinlens.ml.neighbours import find_neighbours
from kinlens.scorers.base import Examples, Findings, Scorer
from kinlens.scorers.feature_selection import Selection, select_greedily

MAX_PAIRS = 4000  # selection time is quadratic in the pair count
NEIGHBOUR_COUNTS = (1, 3, 5, 7, 9, 11, 15, 21, 31, 51)


def _count_smaller_class(kin: Booleans, folds: list[tuple[Integers, Integers]]) -> int:
    return int(min(np.bincount(kin[train], minlength=2).min() for train, _ in folds))


@dataclass(eq=False, kw_only=True)
class FeatureNeighbours(Scorer):
    """k-nearest neighbours on the differences of greedily selected features.

    Parameters
    ----------
    lengths : dict of str to int
        Each feature's name and number of columns, in column order.
    neighbours : int
        The k of the classifier.
    features : int, optional
        The number of features to select; by default the most accurate number up to `most_steps`.
    most_steps : int
        The maximum number of selection steps if `features` is None.
    signed : bool
        Keep the sign of parent minus child, so that the order of a pair matters.

    References
    ----------
    Fang et al. (2010).
    """

    lengths: dict[str, int]
    neighbours: int = 11
    features: int | None = None
    most_steps: int = 8
    signed: bool = False

    def learn(self, examples: Examples) -> None:
        if (self.features or 1) > (limit := len(self.lengths)):
            raise SettingError(f"features must be between 1 and {limit}, got {self.features}.")
        examples = self._fit_scale(examples)
        selection = self._run_selection(examples, self.features or self.most_steps)
        self.chosen_ = selection.order[: self.features or int(np.argmax(selection.accuracies)) + 1]
        self.known_ = self._subtract_pairs(examples.tuples)[:, self._get_columns(*self.chosen_)]
        self.known_kin_ = examples.kin

    def score_pairs(self, pairs: Tuples) -> Floats:
        rows = self._subtract_pairs(pairs)[:, self._get_columns(*self.chosen_)]
        batches = np.array_split(rows, len(rows) // 2000 + 1)
        return np.concatenate([self._average_labels(batch, self.known_) for batch in batches])

    def compute_reasons(self, pair: Floats) -> dict[str, float]:
        row, start, reasons = self._subtract_pairs(pair[None]), 0, {}
        for feature in self.chosen_:
            columns = self._get_columns(feature)
            gallery = self.known_[:, start : (start := start + len(columns))]
            reasons[list(self.lengths)[feature]] = float(
                self._average_labels(row[:, columns], gallery, 5)[0]
            )
        return reasons

    def get_findings(self) -> Findings:
        return {"chosen": [list(self.lengths)[feature] for feature in self.chosen_]}

    def summarise_findings(self, findings: list[Findings], examples: Examples) -> Findings:
        """Add the published protocol, which selects features on the folds that it reports."""
        scorer, names = self.clone(), list(self.lengths)
        scaled = scorer._fit_scale(examples.as_pairs())
        selection = scorer._run_selection(scaled, None)
        lengths = np.cumsum([self.lengths[names[feature]] for feature in selection.order])
        count = min(self.features or int(np.argmax(selection.accuracies)) + 1, len(lengths))
        steps = zip(selection.order, lengths.tolist(), selection.accuracies, strict=True)
        ranking = sorted(zip(selection.alone, names, strict=True), reverse=True)
        return {
            "selection_as_published_which_is_optimistic": [
                {"features": count, "accuracy": selection.accuracies[count - 1]}
            ],
            "each_feature_alone": [{"feature": name, "accuracy": score} for score, name in ranking],
            "greedy_selection": [
                {"step": step, "feature": names[feature], "length": length, "accuracy": accuracy}
                for step, (feature, length, accuracy) in enumerate(steps, 1)
            ],
            "neighbour_sweep": scorer._sweep_neighbours(scaled, selection.order[:count]),
            "chosen_inside_each_fold": [
                {"fold": number, "features": "; ".join(fold["chosen"])}
                for number, fold in enumerate(findings, 1)
            ],
        }

    def _sweep_neighbours(self, examples: Examples, features: list[int]) -> list[Findings]:
        """Cross-validate each k on `features`. The result is reported, and never selects k."""
        rows = self._subtract_pairs(examples.tuples)[:, self._get_columns(*features)]
        folds = examples.split_folds(5)
        class_size = _count_smaller_class(examples.kin, folds)
        selections = {
            k: select_greedily([rows], examples.kin, folds, neighbours=k)
            for k in sorted({*NEIGHBOUR_COUNTS, self.neighbours})
            if k // 2 < class_size
        }
        return [{"neighbours": k, "accuracy": item.alone[0]} for k, item in selections.items()]

    def _fit_scale(self, examples: Examples) -> Examples:
        sample = np.random.default_rng(0).permutation(len(examples))[:MAX_PAIRS]
        examples = examples[np.sort(sample)]
        lengths = np.array(list(self.lengths.values()))
        self.scale_ = np.ones(lengths.sum(), np.float32)
        std = self._subtract_pairs(examples.tuples).std(0) * np.repeat(lengths, lengths) ** 0.5
        self.scale_ = (1 / np.maximum(std, 1e-6)).astype(np.float32)
        return examples

    def _run_selection(self, examples: Examples, steps: int | None) -> Selection:
        rows, folds = self._subtract_pairs(examples.tuples), examples.split_folds(5)
        count = _count_smaller_class(examples.kin, folds)
        if count <= self.neighbours // 2:
            raise DataError(f"neighbours={self.neighbours} needs over {count} pairs per class.")
        features = [rows[:, self._get_columns(feature)] for feature in range(len(self.lengths))]
        least = 0.0 if self.features else 0.5
        return select_greedily(
            features, examples.kin, folds, neighbours=self.neighbours, steps=steps, least=least
        )

    def _subtract_pairs(self, pairs: Tuples) -> Vectors:
        differences = (pairs[:, 1] - pairs[:, 0]) * self.scale_
        return differences if self.signed else np.abs(differences)

    def _get_columns(self, *features: int) -> Integers:
        edges = np.cumsum([0, *self.lengths.values()])
        return np.concatenate([np.arange(edges[f], edges[f + 1]) for f in features])

    def _average_labels(self, rows: Vectors, gallery: Vectors, factor: int = 1) -> Floats:
        """Return the neighbours' mean label in [-1, 1]. `factor` multiplies their number."""
        count = min(self.neighbours * factor, max(self.neighbours, len(gallery) // 4))
        indices = find_neighbours(rows, gallery, count)
        votes: Floats = 2 * self.known_kin_[indices].mean(1) - 1
        return votes
