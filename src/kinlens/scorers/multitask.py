"""Qin, Tan and Chen (2016): one matrix shared by all relations, and one more for each."""

from dataclasses import dataclass

import numpy as np

from kinlens.core.arrays import Floats, Tuples
from kinlens.scorers import low_rank
from kinlens.scorers.base import Examples, Scorer
from kinlens.scorers.low_rank import compute_loss_gradient, score_bilinear
from kinlens.scorers.reduction import Reduction


@dataclass(eq=False, kw_only=True)
class MultiTask(Scorer):
    """Multi-task bilinear similarity: a shared matrix plus one matrix per relation.

    The score is the log mean of the relations' odds, so scoring needs no relation. The matrices
    are symmetric, so either face may be the parent.

    Parameters
    ----------
    dimensions : int
        The number of principal components.
    whitening : float
        The exponent of PCA whitening, from 0 (none) to 1 (full).
    penalty : float
        The trace norm weight, as a fraction of the weight at which nothing is learned.
    stiffness : float
        The L2 penalty on each relation's matrix.
    identity : bool
        Learn the difference from a scaled identity matrix rather than from zero. This departs from
        the paper.

    References
    ----------
    Qin, Tan and Chen (2016).
    """

    dimensions: int = 250
    whitening: float = 0.5
    penalty: float = 0.2
    stiffness: float = 2.0
    identity: bool = True

    def learn(self, examples: Examples) -> None:
        self.reduction_ = Reduction(self.dimensions, self.whitening).fit(examples.tuples)
        child, parent = self.reduction_(examples.tuples)
        tasks = [examples.relation == relation for relation in np.unique(examples.relation)]
        data = [(parent[:, rows], child[:, rows], examples.kin[rows]) for rows in tasks]
        prior = low_rank.fit_identity_prior(parent, child, examples.kin) * self.identity
        rate = low_rank.estimate_step_size(parent, child) / 2

        def compute_gradients(matrices: Floats) -> Floats:
            by_task = [
                compute_loss_gradient(p, c, score_bilinear(p, prior + matrices[0] + specific, c), y)
                for (p, c, y), specific in zip(data, matrices[1:], strict=True)
            ]
            gradients: Floats = np.concatenate(by_task)
            return (gradients + gradients.mT) / 2

        def take_step(matrices: Floats) -> Floats:
            gradients = compute_gradients(matrices)
            shared = matrices[:1] - rate * gradients.sum(0)
            shared = low_rank.threshold_singular_values(shared, rate * weight, symmetric=True)
            specific = (matrices[1:] - rate * gradients) / (1 + rate * self.stiffness)
            return np.concatenate([shared, specific])

        start = np.zeros((1 + len(tasks), *prior.shape[1:]), np.float32)
        weight = self.penalty * np.linalg.norm(compute_gradients(start).sum(0), 2)
        learned = low_rank.minimize_fista(start, take_step, 25)
        self.matrices_ = prior + learned[0] + learned[1:]
        fits = zip(data, self.matrices_, strict=True)
        self.biases_ = np.array([-score_bilinear(p, m, c).mean() for (p, c, _), m in fits])

    def score_pairs(self, pairs: Tuples) -> Floats:
        child, parent = self.reduction_(pairs)
        by_task = np.concatenate([score_bilinear(parent, m, child) for m in self.matrices_])
        scores: Floats = np.logaddexp.reduce(by_task + self.biases_[:, None]) - np.log(len(by_task))
        return scores
