"""Several views of a face, each with its own scorer, as one score."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kinlens.core.arrays import Floats, Tuples
from kinlens.ml.logistic import fit_balanced_logistic
from kinlens.scorers.base import Examples, Scorer, compute_held_out_scores


def split_views(tuples: Tuples, lengths: tuple[int, ...]) -> list[Tuples]:
    return np.split(tuples, np.cumsum(lengths)[:-1], axis=2)


@dataclass(eq=False)
class Fusion(Scorer):
    """A weighted sum of scorers, each applied to its own view of the feature vector.

    Parameters
    ----------
    scorers : tuple of Scorer
        One per view. Those that are already fitted are not fitted again.
    lengths : tuple of int
        The length of each view, as in `Views.lengths`.

    Attributes
    ----------
    weights_ : (views,) ndarray
        Non-negative weights that sum to 1, fitted on held-out scores.
    """

    scorers: tuple[Scorer, ...]
    lengths: tuple[int, ...]
    learns_from_trios: ClassVar[bool] = True

    def learn(self, examples: Examples) -> None:
        views = map(examples.replace_tuples, split_views(examples.tuples, self.lengths))
        jobs = list(zip(self.scorers, views, strict=True))
        self.fitted_ = [scorer.ensure_fitted(view) for scorer, view in jobs]
        columns = np.column_stack([compute_held_out_scores(*job, fold_count=2) for job in jobs])
        weights = fit_balanced_logistic(columns, examples.kin, ridge=10)[0].clip(0)
        self.weights_ = weights / (weights.sum() or 1)

    def score_pairs(self, pairs: Tuples) -> Floats:
        jobs = zip(self.fitted_, split_views(pairs, self.lengths), strict=True)
        view_scores = np.array([scorer.decision_function(view) for scorer, view in jobs])
        scores: Floats = self.weights_ @ view_scores
        return scores

    def score_trios(self, trios: Tuples) -> Floats:
        return self.score_pairs(trios)
