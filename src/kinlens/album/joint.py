"""The posterior of one photo's joint naming, by sequential Monte Carlo with a fixed seed.

A hypothesis is a date and the household on which the photo centres. Given one, each person is
present independently, with a probability that decays with their distance from that household, and
the number of outsiders is Poisson. A separate hypothesis is that every face is an outsider's.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import logsumexp, softmax

from kinlens.album.ages import AgeTable
from kinlens.album.births import Births, Membership
from kinlens.album.model import AlbumTuning
from kinlens.core.arrays import Booleans, Floats, Integers, sigmoid

MIN_PARTICLES, MAX_PARTICLES, MAX_OPERATIONS = 256, 8192, 30_000_000
MAX_PRESENCE = 0.9  # the probability that a given person is in the photo
STRANGER_PHOTO_FRACTION = 0.5  # of the outsiders' faces: those in photos of outsiders only
MAX_PROPOSAL_FACES = 4  # the proposal ignores exclusion, so it is tempered beyond this count
MAX_SINGLE_RUN_FACES = 7  # beyond this count, a second run checks the first
RELATIVE_DATE_STEP, MAX_RELATIVE_DATES = 3, 100
MAX_HOPS = 2  # between households that share a member


@dataclass(frozen=True, slots=True, eq=False)
class PhotoEvidence:
    log10_lrs: Floats  # (faces, people), without the age; -inf for an exclusion
    confirmed: Integers  # each face's person, or -1; it overrides `log10_lrs`
    age_ratios: Floats  # by face, from `compute_age_ratios`
    priors: Floats  # by person, in any scale, without the date
    eligibility: Floats  # by person: the fraction of the photo's date range in their lifespan
    births: Births
    memberships: Sequence[Membership]
    years: Floats
    date_prior: Floats


@dataclass(frozen=True, slots=True, eq=False)
class JointPosterior:
    marginals: Floats  # (faces, people + 1); the last column is the outsider's
    dates: Floats  # the probability of each of `PhotoEvidence.years`, with a dated person present

    def select_assignment(self) -> Integers:
        """Return each face's person, or -1: the naming with the most correct faces on average."""
        face_count, person_count = self.marginals.shape[0], self.marginals.shape[1] - 1
        outsiders = np.repeat(self.marginals[:, -1:], face_count, 1)
        gains = np.hstack([self.marginals[:, :-1], outsiders])
        columns: Integers = linear_sum_assignment(gains, maximize=True)[1]
        return np.where(columns < person_count, columns, -1)


class HypothesisSpace:
    """The prior of each household and date, and each person's weight under them.

    The dates after `evidence.years` are those of the families without any date. The last household
    is the whole tree.
    """

    def __init__(self, evidence: PhotoEvidence, tuning: AlbumTuning) -> None:
        births, dated_count = evidence.births, len(evidence.years)
        self.evidence = evidence
        # As `JointPosterior.marginals`, and without the age.
        ratios = 10 ** np.pad(evidence.log10_lrs, [(0, 0), (0, 1)])
        confirmed = evidence.confirmed[:, None]
        self.ratios = np.where(confirmed < 0, ratios, confirmed == np.arange(ratios.shape[1]))
        self.dated = AgeTable.from_births(births, evidence.years)
        self.relative = AgeTable.from_births(births, _list_relative_years(births), True)
        base = evidence.priors * evidence.eligibility
        self.weights = np.vstack(
            [
                np.where(births.is_dated, evidence.priors * self.dated.alive, base),
                base * self.relative.alive,
            ]
        )
        members = _build_member_matrix(evidence.memberships, len(base))
        everyone = sparse.csr_array(np.ones((1, len(base))))
        closeness = _compute_closeness(members, tuning.household_decay)
        self.closeness = sparse.vstack([closeness, everyone], "csr")
        self.masses = np.maximum(self.closeness @ self.weights.T, 1e-30)  # (households, dates)
        unattached_fraction = base @ (members.sum(0) == 0) / max(base.sum(), 1e-30)
        self.background = max(tuning.background_fraction, unattached_fraction)

        is_relative: Booleans = np.append(members @ births.is_relative > 0, False)
        prior = self.masses * np.r_[evidence.date_prior, np.ones(len(self.relative.alive))]
        prior[is_relative, :dated_count] = prior[~is_relative, dated_count:] = 0
        households = members @ base + 1e-30
        households *= (1 - self.background) / max(households.sum(), 1e-30)
        prior *= (np.append(households, self.background) / prior.sum(1))[:, None]
        self.prior = prior / prior.sum()

    def compute_face_ratios(self, face: int) -> Floats:
        """Return the ratio of each date and person, with the age."""
        age_ratios = self.evidence.age_ratios[face]
        by_age = self.dated.compute_ratios(age_ratios)
        if len(self.relative.alive):
            marginal = self.dated.compute_marginal_ratios(age_ratios, self.evidence.date_prior)
            by_age = np.vstack([by_age, marginal * self.relative.compute_ratios(age_ratios)])
        ratios: Floats = by_age * self.ratios[face, :-1]
        return ratios

    def compute_mean_ratios(self, ratios: Floats) -> Floats:
        """Average one face's ratios over the people, for each household and date."""
        means = self.closeness @ (self.weights * ratios).T / self.masses
        mixed: Floats = (1 - self.background) * means + self.background * means[-1]
        return mixed

    def compute_person_priors(self, households: Integers, dates: Integers) -> Floats:
        """Return (hypotheses, people): the probability that a face is each person's."""
        near = self.closeness[households].toarray() / self.masses[households, dates, None]
        mixed = (1 - self.background) * near + self.background / self.masses[-1, dates, None]
        priors: Floats = mixed * self.weights[dates]
        return priors

    def compute_single_posteriors(self, outsider_prior: float) -> Floats:
        """Return the marginals of each face on its own."""
        evidence = self.evidence
        base = evidence.priors * evidence.eligibility
        by_age = [
            self.dated.compute_marginal_ratios(ratios, evidence.date_prior)
            for ratios in evidence.age_ratios
        ]
        odds = self.ratios * np.append((1 - outsider_prior) * base / base.sum(), outsider_prior)
        odds[:, :-1] *= np.array(by_age)
        posteriors: Floats = odds / odds.sum(1, keepdims=True)
        return posteriors


def _list_relative_years(births: Births) -> Floats:
    if not len(years := births.years[births.is_relative]):
        return np.zeros(0)
    start, end = years.min(), years.max() + 90
    return np.linspace(start, end, min(int((end - start) / RELATIVE_DATE_STEP), MAX_RELATIVE_DATES))


def _build_member_matrix(memberships: Sequence[Membership], person_count: int) -> sparse.csr_array:
    households, people, _ = np.array(memberships, int).reshape(-1, 3).T
    keys, rows = np.unique(households, return_inverse=True)
    return sparse.csr_array((np.ones(len(rows)), (rows, people)), (len(keys), person_count)).sign()


def _compute_closeness(members: sparse.csr_array, decay: float) -> sparse.csr_array:
    closeness = reached = members
    for hop_count in range(1, MAX_HOPS + 1):
        reached = (reached @ members.T @ members).sign()
        closeness = closeness.maximum(decay**hop_count * reached)
    return closeness


def _resample(log_weights: Floats, count: int, rng: np.random.Generator) -> Integers:
    """Systematic resampling: each index occurs within 1 of its expected count."""
    cumulative = softmax(log_weights).cumsum()
    positions: Floats = (np.arange(count) + rng.random()) / count * cumulative[-1]
    return np.asarray(np.searchsorted(cumulative, positions), np.intp)


def infer_joint_naming(
    evidence: PhotoEvidence, tuning: AlbumTuning, outsider_prior: float, max_particles: int = 0
) -> JointPosterior:
    """At least one face and one person are required. `max_particles` overrides the default."""
    space, rng = HypothesisSpace(evidence, tuning), np.random.default_rng(0)
    count = max(MAX_OPERATIONS // space.ratios.size, MIN_PARTICLES)
    count = min(count, max_particles or MAX_PARTICLES)
    first = _sample_posterior(space, outsider_prior, count, rng)
    if len(space.ratios) <= MAX_SINGLE_RUN_FACES:
        return first
    # With many faces and little evidence, the particles collapse onto an arbitrary household.
    # Keep the probability on which two runs agree, and distribute the rest face by face.
    second = _sample_posterior(space, outsider_prior, count, rng)
    agreed = np.minimum(first.marginals, second.marginals)
    remainder = (1 - agreed.sum(1, keepdims=True)).clip(0)
    marginals = agreed + remainder * space.compute_single_posteriors(outsider_prior)
    dates = np.minimum(first.dates, second.dates) * min(agreed[:, :-1].sum(), 1)
    return JointPosterior(marginals, dates)


def _sample_posterior(
    space: HypothesisSpace, outsider_prior: float, count: int, rng: np.random.Generator
) -> JointPosterior:
    evidence = space.evidence
    face_count, person_count = evidence.log10_lrs.shape
    stranger_prior = STRANGER_PHOTO_FRACTION * outsider_prior
    member_fraction = (1 - outsider_prior) / (1 - stranger_prior)
    outsider_ratios = space.ratios[:, -1]

    # The proposal treats the faces as independent, given the hypothesis.
    log_proposals = np.empty((face_count, space.prior.size), np.float32)
    for face in range(face_count):
        means = member_fraction * space.compute_mean_ratios(space.compute_face_ratios(face))
        log_proposals[face] = np.log(means + (1 - member_fraction) * outsider_ratios[face]).ravel()
    log_proposals *= min(1, MAX_PROPOSAL_FACES / face_count)
    with np.errstate(divide="ignore"):
        scores = np.log(space.prior).ravel() + log_proposals.sum(0)
    log_evidence = logsumexp(scores)
    hypotheses, particles = np.unique(_resample(scores, count, rng), return_inverse=True)
    households, dates = np.unravel_index(hypotheses, space.prior.shape)
    presence = face_count * member_fraction * space.compute_person_priors(households, dates)
    odds, log_normalizers = _compute_odds(np.minimum(presence, MAX_PRESENCE), face_count)
    assignments = np.full((count, face_count), person_count)

    def sample_face(face: int) -> Floats:
        """Draw `face` given the other faces, and return the unnormalized conditionals."""
        ratios = space.compute_face_ratios(face)[dates]
        outsider = np.full(len(dates), outsider_ratios[face])
        masses: Floats = (odds * np.column_stack([ratios, outsider]))[particles]
        assignments[:, face] = person_count
        outsider = masses[:, -1].copy()
        np.put_along_axis(masses, assignments, 0, 1)
        masses[:, -1] = outsider
        cumulative = masses.cumsum(1)
        thresholds = (rng.permutation(count) + rng.random()) / count * cumulative[:, -1]
        assignments[:, face] = (cumulative < thresholds[:, None]).sum(1)
        return masses

    # The most certain faces come first, since resampling reduces the diversity of early draws.
    certainty = space.ratios[:, :-1].max(1) / (outsider_ratios + 1e-30)
    order = np.argsort(-certainty, kind="stable").tolist()
    for face in order:
        corrections = log_normalizers / face_count - log_proposals[face, hypotheses]
        log_weights = np.log(sample_face(face).sum(1)) + corrections[particles]
        log_evidence += logsumexp(log_weights) - math.log(count)
        survivors = _resample(log_weights, count, rng)
        particles, assignments = particles[survivors], assignments[survivors]

    # One Gibbs sweep: the mean of the conditionals has less variance than the draws.
    marginals = np.empty(space.ratios.shape)
    for face in order:
        masses = sample_face(face)
        marginals[face] = (1 / masses.sum(1)) @ masses / count
    log_odds = np.array(log_evidence + math.log((1 - stranger_prior) / stranger_prior))
    family_probability = float(sigmoid(log_odds)) if outsider_ratios.all() else 1.0
    marginals *= family_probability
    marginals[:, -1] += 1 - family_probability
    is_dated = np.append(evidence.births.is_dated, False)[assignments].any(1)
    date_masses = np.bincount(dates[particles], is_dated, len(evidence.years))
    return JointPosterior(
        marginals, date_masses[: len(evidence.years)] * family_probability / count
    )


def _compute_odds(presence: Floats, face_count: int) -> tuple[Floats, Floats]:
    """Return the factor of each person and of an outsider, and each hypothesis's log normalizer.

    Both are relative to a photo of outsiders only, and conditional on `face_count`.
    """
    outsider_rate = face_count - presence.sum(1)
    variance = outsider_rate + (presence * (1 - presence)).sum(1)
    log_normalizers = (np.log1p(-presence) + presence).sum(1) + np.log(variance / face_count) / 2
    return np.column_stack([presence / (1 - presence), outsider_rate]) / face_count, log_normalizers
