"""The scorer contract and its training examples."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from kinlens.core.arrays import Booleans, Floats, Integers, Strings, Tuples
from kinlens.errors import DataError, SettingError
from kinlens.ml.estimator import Estimator
from kinlens.ml.splits import assign_group_folds

type Findings = dict[str, Any]  # diagnostics of a fit, by report section


@dataclass(frozen=True, slots=True, eq=False)
class Examples:
    """Labelled pairs or trios for training. Supports `len` and NumPy indexing.

    Attributes
    ----------
    tuples : (n, 2 or 3, d) ndarray
        Feature vectors: (child, parent) or (child, father, mother).
    kin : (n,) ndarray of bool
        Whether each tuple is related.
    relation : (n,) ndarray of str
        Relation codes, such as "fs" or "md". Scoring never needs them.
    family : (n,) ndarray of int
        The family of the parent side, which keeps folds disjoint.
    """

    tuples: Tuples
    kin: Booleans
    relation: Strings
    family: Integers

    def __getitem__(self, index: Any) -> Examples:
        return Examples(*(getattr(self, name)[index] for name in self.__slots__))

    def __len__(self) -> int:
        return len(self.kin)

    def replace_tuples(self, tuples: Tuples) -> Examples:
        """Return the same labels with other feature vectors.

        Parameters
        ----------
        tuples : (n, 2 or 3, d) ndarray

        Returns
        -------
        Examples
        """
        return Examples(tuples, self.kin, self.relation, self.family)

    def as_pairs(self) -> Examples:
        """Convert each trio to a father's pair and a mother's pair.

        Returns
        -------
        Examples
            All fathers' pairs, then all mothers'. Pairs are returned unchanged.
        """
        if self.tuples.shape[1] == 2:
            return self
        return Examples(
            np.concatenate([self.tuples[:, [0, 1]], self.tuples[:, [0, 2]]]),
            np.tile(self.kin, 2),
            np.concatenate([np.strings.add(parent, self.relation) for parent in "fm"]),
            np.tile(self.family, 2),
        )

    def split_folds(self, count: int, seed: int = 0) -> list[tuple[Integers, Integers]]:
        """Split into family-disjoint folds, so that no test parent occurs in training.

        Parameters
        ----------
        count : int
            The number of folds.
        seed : int
            The seed of the assignment.

        Returns
        -------
        list of (ndarray, ndarray)
            Training and test indices of each fold.

        Raises
        ------
        DataError
            If there are fewer than `count` families.
        """
        if (family_count := len(np.unique(self.family))) < count:
            raise DataError(f"This method needs at least {count} families, got {family_count}.")
        fold = assign_group_folds(self.family, count, seed)
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


class Scorer(Estimator, ABC):
    """A scikit-learn style classifier of tuples shaped (n, 2 or 3, d), child first.

    A subclass implements `learn` and `score_pairs`.

    Attributes
    ----------
    learns : bool
        Whether the class needs training examples.
    learns_from_trios : bool
        Whether `learn` receives trios as they are, rather than as pairs.
    classes_ : (2,) ndarray
        The labels seen by `fit`.
    threshold_ : float
        The score above which `predict` returns the positive label.
    n_features_in_ : int
        The length d of a feature vector.
    """

    learns: ClassVar[bool] = True
    learns_from_trios: ClassVar[bool] = False

    @property
    def is_fixed(self) -> bool:
        """Whether the scores are independent of the training examples."""
        return not self.learns

    @abstractmethod
    def learn(self, examples: Examples) -> None:
        """Set the fitted attributes: arrays or numbers whose names end in an underscore.

        Parameters
        ----------
        examples : Examples
            Pairs, or also trios if `learns_from_trios` is set.
        """

    @abstractmethod
    def score_pairs(self, pairs: Tuples) -> Floats:
        """Score pairs, without input validation.

        Parameters
        ----------
        pairs : (n, 2, d) ndarray
            Child, then parent.

        Returns
        -------
        (n,) ndarray
            Scores; higher means more likely kin.
        """

    def score_trios(self, trios: Tuples) -> Floats:
        """Score trios, by default as the mean of their two pairs.

        Parameters
        ----------
        trios : (n, 3, d) ndarray
            Child, father and mother.

        Returns
        -------
        (n,) ndarray
            Scores; higher means more likely kin.
        """
        return (self.score_pairs(trios[:, [0, 1]]) + self.score_pairs(trios[:, [0, 2]])) / 2

    def compute_reasons(self, pair: Floats) -> dict[str, float] | None:
        """Attribute the score of one pair to named features.

        Parameters
        ----------
        pair : (2, d) ndarray

        Returns
        -------
        dict or None
            Support for kinship by feature, positive or negative; None if the scorer has no
            attribution.
        """
        return None

    def get_findings(self) -> Findings:
        """Return diagnostics of the fit for reports, as a dict; empty by default."""
        return {}

    def summarise_findings(self, findings: list[Findings], examples: Examples) -> Findings:
        """Merge the diagnostics of the folds of a benchmark.

        Parameters
        ----------
        findings : list of dict
            The result of `get_findings` for each fold.
        examples : Examples
            The test examples of all folds.

        Returns
        -------
        dict
            The value of `Evaluation.findings`.
        """
        return findings[0]

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        relation: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the scorer and its decision threshold.

        Parameters
        ----------
        X : (n, 2 or 3, d) array_like
            Pairs or trios of feature vectors, child first.
        y : (n,) array_like
            Labels: 1 for kin, 0 for unrelated.
        relation : (n,) array_like of str, optional
            Relation codes, such as "fs".
        groups : (n,) array_like, optional
            Family labels for inner folds. By default each tuple is its own family.

        Returns
        -------
        self

        Raises
        ------
        SettingError
            If a shape is wrong or `y` has only one class.
        """
        tuples, kin = _check_tuples(X), np.asarray(y) > 0
        if kin.shape != (len(tuples),) or kin.all() or not kin.any():
            found = f"shape {kin.shape} with {kin.sum()} positives"
            raise SettingError(f"y must hold {len(tuples)} labels of both classes, got {found}.")
        relations = np.full(len(kin), "") if relation is None else np.asarray(relation, str)
        families = np.arange(len(kin)) if groups is None else np.asarray(groups)
        self.classes_ = np.unique(np.asarray(y))
        self.fit_examples(Examples(tuples, kin, relations, families))
        # Only `predict` uses this threshold; `Model` calibrates on held-out scores instead.
        scores = self.decision_function(tuples)
        self.threshold_ = float(np.median(scores[kin]) + np.median(scores[~kin])) / 2
        return self

    def fit_examples(self, examples: Examples) -> Self:
        """Fit the scorer, but not the threshold that `predict` needs.

        Parameters
        ----------
        examples : Examples
            Pairs or trios.

        Returns
        -------
        self
        """
        self.learn(examples if self.learns_from_trios else examples.as_pairs())
        self.n_features_in_ = examples.tuples.shape[2]
        return self

    def ensure_fitted(self, examples: Examples) -> Self:
        """Return this scorer if it is fitted, and otherwise a fitted clone.

        Parameters
        ----------
        examples : Examples
            Training data for the clone.

        Returns
        -------
        Scorer
        """
        return self if self.get_fitted_state() else self.clone().fit_examples(examples)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Score pairs or trios.

        Parameters
        ----------
        X : (n, 2 or 3, d) array_like
            Pairs or trios of feature vectors, child first.

        Returns
        -------
        (n,) ndarray
            Scores; higher means more likely kin.

        Raises
        ------
        ModelError
            If the scorer is not fitted.
        SettingError
            If `X` has the wrong shape.
        """
        self.check_fitted()
        tuples = _check_tuples(X)
        if (length := tuples.shape[2]) != self.n_features_in_:
            raise SettingError(f"X must have {self.n_features_in_} features, got {length}.")
        return self.score_pairs(tuples) if tuples.shape[1] == 2 else self.score_trios(tuples)

    def predict(self, X: ArrayLike) -> Integers:
        """Classify pairs or trios.

        Parameters
        ----------
        X : (n, 2 or 3, d) array_like
            Pairs or trios of feature vectors, child first.

        Returns
        -------
        (n,) ndarray
            Labels from `classes_`.
        """
        is_kin = self.decision_function(X) > self.threshold_
        labels: Integers = self.classes_[is_kin.astype(int)]
        return labels

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Compute the accuracy of `predict`.

        Parameters
        ----------
        X : (n, 2 or 3, d) array_like
            Pairs or trios of feature vectors, child first.
        y : (n,) array_like
            Labels: 1 for kin, 0 for unrelated.

        Returns
        -------
        float
            The fraction of correct labels.
        """
        return float(np.mean(self.predict(X) == y))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_class=False),
            input_tags=InputTags(two_d_array=False, three_d_array=True),
        )


def compute_held_out_scores(scorer: Scorer, examples: Examples, fold_count: int = 4) -> Floats:
    """Score each example with a clone that was fitted without its family."""
    if scorer.get_fitted_state():  # pretrained on other data
        return scorer.decision_function(examples.tuples)
    scores = np.empty(len(examples))
    for train, test in examples.split_folds(fold_count):
        fitted = scorer.clone().fit_examples(examples[train])
        scores[test] = fitted.decision_function(examples.tuples[test])
    return scores


def _check_tuples(X: ArrayLike) -> Tuples:
    tuples = np.asarray(X, np.float32)
    if tuples.ndim != 3 or tuples.shape[1] not in (2, 3):
        raise SettingError(f"X must be shaped (n, 2 or 3, d), got {tuples.shape}.")
    return tuples
