"""Qin, Tan and Chen (2015): bilinear models of a child and two parents."""

from copy import copy
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np

from kinlens.core.arrays import Floats, Tuples, sigmoid
from kinlens.errors import check_choice
from kinlens.ml.logistic import fit_balanced_logistic
from kinlens.ml.metrics import compute_cllr
from kinlens.scorers.base import Examples, Findings, Scorer, compute_held_out_scores
from kinlens.scorers.low_rank import fit_low_rank, score_bilinear
from kinlens.scorers.reduction import Reduction
from kinlens.scorers.voting import compute_patch_votes

REWEIGHTING_ROUNDS = 2


def compute_parent_weights(scores: Floats, alpha: float) -> Floats:
    """Weight the two parents' scores (axis 0) by their softmax, smoothed by `alpha`."""
    father = alpha / 2 + (1 - alpha) * sigmoid(scores[0] - scores[1])
    return np.stack([father, 1 - father]).astype(np.float32)


def convert_to_trios(examples: Examples) -> Examples:
    is_trio = examples.tuples.shape[1] == 3
    return examples if is_trio else examples.replace_tuples(examples.tuples[:, [0, 1, 1]])


@dataclass(eq=False, kw_only=True)
class Bilinear(Scorer):
    """Low-rank bilinear similarity between a child and two parents.

    Parameters
    ----------
    kind : {"sbm", "abm", "rsbm"}
        "sbm" fits a matrix for each parent and "abm" one for both; "rsbm" reweights "sbm" towards
        the more similar parent.
    blocks : bool
        Fit separate matrices for each patch.
    selection : {"all", "voting", "group-lasso"}
        How patches are selected.
    patches : int
        The number of equal-length patches in a feature vector.
    keep : int
        The number of patches selected, unless `selection` is "all".
    dimensions : int, optional
        Principal components per block; by default 48 with `blocks`, otherwise 300.
    whitening : float
        The exponent of PCA whitening, from 0 (none) to 1 (full).
    penalty : float
        The trace norm weight, as a fraction of the weight at which nothing is learned.
    alpha : float
        Smoothing of the "rsbm" parent weights, from 0 (softmax) to 1 (equal).
    identity : bool
        Learn the difference from a scaled identity matrix rather than from zero. This departs from
        the paper.

    References
    ----------
    Qin, Tan and Chen (2015).
    """

    kind: Literal["sbm", "abm", "rsbm"] = "sbm"
    blocks: bool = False
    selection: Literal["all", "voting", "group-lasso"] = "all"
    patches: int = 49
    keep: int = 20
    dimensions: int | None = None
    whitening: float = 0.5
    penalty: float = 0.3
    alpha: float = 0.1
    identity: bool = True
    learns_from_trios: ClassVar[bool] = True

    def learn(self, examples: Examples) -> None:
        check_choice("kind", self.kind, ("sbm", "abm", "rsbm"))
        check_choice("selection", self.selection, ("all", "voting", "group-lasso"))
        examples = convert_to_trios(examples)
        self._select_patches(examples)
        tuples = self._slice_patches(examples.tuples)
        dimensions = self.dimensions or (48 if self.blocks else 300)
        block_count = len(self.kept_) if self.blocks else 1
        self.reduction_ = Reduction(dimensions, self.whitening, block_count)
        faces = self.reduction_.fit(tuples)(tuples)
        self.matrices_ = self._fit_matrices(faces, examples)
        self.fusion_ = np.ones(2 * faces.shape[1])
        if self.blocks:
            columns = np.empty((len(examples), len(self.fusion_)))
            for train, test in examples.split_folds(2):
                matrices = self._fit_matrices(faces[:, :, train], examples[train])
                columns[test] = self._score_blocks(faces[:, :, test], matrices)
            self.fusion_ = fit_balanced_logistic(columns, examples.kin, ridge=len(examples) / 8)[0]

    def score_trios(self, trios: Tuples) -> Floats:
        faces = self.reduction_(self._slice_patches(trios))
        scores: Floats = self._score_blocks(faces, self.matrices_) @ self.fusion_
        return scores

    def score_pairs(self, pairs: Tuples) -> Floats:
        # The parent's position and sex are unknown, so average over both.
        return (self.score_trios(pairs[:, [0, 1, 1]]) + self.score_trios(pairs[:, [1, 0, 0]])) / 2

    def get_findings(self) -> Findings:
        if self.selection == "all":
            return {}
        is_kept = np.isin(np.arange(self.patches), self.kept_)
        return {
            "votes": {"father": self.votes_[0], "mother": self.votes_[1], "kept": is_kept * 1.0}
        }

    def summarise_findings(self, findings: list[Findings], examples: Examples) -> Findings:
        maps = [fold["votes"] for fold in findings]
        return {"votes": {name: np.mean([votes[name] for votes in maps], 0) for name in maps[0]}}

    def _select_patches(self, examples: Examples) -> None:
        self.kept_ = np.arange(self.patches)
        if self.selection != "all":
            grouped = self.selection == "group-lasso"
            pairs = (examples.tuples[:, [0, parent]] for parent in (1, 2))
            self.votes_ = np.array(
                [compute_patch_votes(p, examples.kin, self.patches, grouped=grouped) for p in pairs]
            )
            self.kept_ = np.sort(np.argsort(-self.votes_.sum(0))[: self.keep])

    def _slice_patches(self, tuples: Tuples) -> Tuples:
        if self.selection == "all":
            return tuples
        by_patch = tuples.reshape(*tuples.shape[:2], self.patches, -1)
        return by_patch[:, :, self.kept_].reshape(*tuples.shape[:2], -1)

    def _fit_matrices(self, faces: Floats, examples: Examples) -> Floats:
        """Return the matrices, shaped (2 parents, blocks, d, d)."""

        def fit_matrices(parents: Floats) -> Floats:
            return fit_low_rank(parents, faces[0], examples.kin, self.penalty, self.identity)

        if self.kind == "abm":
            return np.stack(np.split(fit_matrices(np.concatenate(faces[1:], axis=2)), 2, axis=1))
        matrices = np.stack([fit_matrices(parent) for parent in faces[1:]])
        for _ in range(REWEIGHTING_ROUNDS if self.kind == "rsbm" else 0):
            weights = 2 * compute_parent_weights(_score_parents(faces, matrices), self.alpha)
            matrices = np.stack([fit_matrices(parent) for parent in faces[1:] * weights[..., None]])
        return matrices

    def _score_blocks(self, faces: Floats, matrices: Floats) -> Floats:
        scores = _score_parents(faces, matrices)
        if self.kind == "rsbm":
            scores = scores * compute_parent_weights(scores, self.alpha)
        return scores.reshape(-1, scores.shape[2]).T


def _score_parents(faces: Floats, matrices: Floats) -> Floats:
    return np.stack([score_bilinear(faces[1 + i], matrices[i], faces[0]) for i in range(2)])


@dataclass(eq=False)
class Relative(Scorer):
    """A trio scorer that gives more weight to the parent whom the child resembles more.

    Parameters
    ----------
    scorer : Scorer
        Scores the two pairs. If it is already fitted, it is not fitted again.

    Attributes
    ----------
    alpha_ : float
        The smoothing, selected on held-out scores. At 1, the score is a weighted mean of the two
        pairs.

    References
    ----------
    Qin, Tan and Chen (2015).
    """

    scorer: Scorer
    learns_from_trios: ClassVar[bool] = True

    def learn(self, examples: Examples) -> None:
        trios = convert_to_trios(examples)
        pairs = trios.as_pairs()
        self.scorer_ = self.scorer.ensure_fitted(examples.as_pairs())
        scores = compute_held_out_scores(self.scorer, pairs)
        (self.slope_,), self.offset_ = fit_balanced_logistic(scores[:, None], pairs.kin)
        log_odds, fits = (self.slope_ * scores + self.offset_).reshape(2, -1), []
        for alpha in (1.0, 0.7, 0.4, 0.1):
            columns = (log_odds * compute_parent_weights(log_odds, alpha)).T
            weights, bias = fit_balanced_logistic(columns, trios.kin)
            cllr = compute_cllr((columns @ weights + bias) / np.log(10), trios.kin)
            fits.append((cllr, alpha, weights))
        _, self.alpha_, self.weights_ = min(fits, key=lambda fit: fit[0])

    def score_pairs(self, pairs: Tuples) -> Floats:
        log_odds: Floats = self.slope_ * self.scorer_.decision_function(pairs) + self.offset_
        return log_odds

    def score_trios(self, trios: Tuples) -> Floats:
        log_odds = np.stack([self.score_pairs(trios[:, [0, parent]]) for parent in (1, 2)])
        scores: Floats = self.weights_ @ (log_odds * compute_parent_weights(log_odds, self.alpha_))
        return scores

    def clone(self) -> Self:
        """Return an unfitted copy in which `scorer` keeps any fitted state."""
        return type(self)(copy(self.scorer))
