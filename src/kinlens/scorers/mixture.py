"""The bundled scorer: weighted sums of the embedding's blocks, against two kinds of negatives."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kinlens.core.arrays import Floats, Tuples, sigmoid
from kinlens.inference.embedder import IDENTITY, TRAITS, get_attributes
from kinlens.ml.logistic import fit_balanced_logistic
from kinlens.scorers.base import Examples, Scorer
from kinlens.scorers.subgroups import SubgroupModel

MATCHED = "matched"  # the relation of a negative example from the same subgroup
CHILD_LOCATION = -0.6  # the age location at 11 years
# They keep support under 15% for matched strangers among FairFace's training faces.
SUPPORT_MARGIN, UNSUPPORTED_FRACTION = 0.3, 0.25


@dataclass(eq=False)
class SubgroupMixture(Scorer):
    """A natural log ratio against an even mixture of random and subgroup-matched negatives.

    Against the first alone, any two people of one ancestry look related. The second term compares
    only what remains of each face once its subgroup's mean is subtracted.
    """

    subgroups: SubgroupModel
    learns_from_trios: ClassVar[bool] = True

    def learn(self, examples: Examples) -> None:
        """Fit the weights for this tuple size, and keep those for the other size."""
        is_matched = examples.relation == MATCHED
        masks = ~is_matched, examples.kin | (is_matched if is_matched.any() else True)
        fits = [
            np.hstack(fit_balanced_logistic(features[mask], examples.kin[mask]), dtype=float)
            for features, mask in zip(self._compute_features(examples.tuples), masks, strict=True)
        ]
        if examples.tuples.shape[1] == 2:
            self.pair_weights_ = fits
        else:
            self.trio_weights_ = fits

    def clone(self) -> Self:
        return type(self)(self.subgroups)  # it is fitted to other data, so it keeps its state

    def score_pairs(self, pairs: Tuples) -> Floats:
        return self._mix_terms(pairs, self.pair_weights_)

    def score_trios(self, trios: Tuples) -> Floats:
        return self._mix_terms(trios, self.trio_weights_)

    def _mix_terms(self, tuples: Tuples, weights: list[Floats]) -> Floats:
        unmatched, matched = (
            features @ term[:-1] + term[-1]
            for features, term in zip(self._compute_features(tuples), weights, strict=True)
        )
        mixed = np.log(2) - np.logaddexp(-unmatched, -matched)
        # The mixture credits a shared rare ancestry with a factor of up to 2, which would turn
        # "cannot tell" into support. So support needs the matched ratio too; the sign is kept.
        supported = np.maximum(matched - SUPPORT_MARGIN, UNSUPPORTED_FRACTION * mixed)
        scores: Floats = np.minimum(mixed, supported)
        return scores

    def _compute_features(self, tuples: Tuples) -> tuple[Floats, Floats]:
        """Return each term's features, averaged over the child's pair with each parent."""

        def multiply_pairs(values: Floats) -> Floats:
            by_person = values.reshape(*tuples.shape[:2], values.shape[-1])
            products: Floats = np.einsum("nd,npd->n", by_person[:, 0], by_person[:, 1:])
            return np.asarray(products / (tuples.shape[1] - 1))

        location, _, male_logit = get_attributes(tuples)
        trait_energy = np.einsum("npd,npd->np", tuples[..., TRAITS], tuples[..., TRAITS])
        # People of one sex or age are more alike whatever their kinship, and children most.
        conditions = [
            multiply_pairs(np.tanh(male_logit / 2)[..., None]),
            np.abs(location[:, 1:] - location[:, :1]).mean(1),
            multiply_pairs(sigmoid(4 * (CHILD_LOCATION - location))[..., None]),
        ]
        unmatched = [
            multiply_pairs(tuples[..., IDENTITY]),
            multiply_pairs(tuples[..., TRAITS]),
            trait_energy[:, 0] + trait_energy[:, 1:].mean(1),
        ]
        residuals = self.subgroups.compute_residuals(tuples.reshape(-1, tuples.shape[2]))
        matched = list(map(multiply_pairs, residuals))
        if tuples.shape[1] == 3:  # what the parents share must not count twice
            couple_unmatched, couple_matched = self._compute_features(tuples[:, 1:])
            unmatched += list(couple_unmatched.T[:2])
            matched += list(couple_matched.T[:2])
        return np.column_stack(unmatched + conditions), np.column_stack(matched + conditions)
