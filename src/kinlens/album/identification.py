"""Ranking the people of the tree and of the album for one face."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinlens.album.ages import compute_range_ratios
from kinlens.album.browsing import build_face
from kinlens.album.candidates import Candidates, is_posthumous, load_candidates
from kinlens.album.database import Connection
from kinlens.album.model import LogRatios, compute_priors, load_album_model
from kinlens.album.naming_results import Candidate, Driver, Who
from kinlens.album.pedigree import get_relation_label
from kinlens.album.probes import Probe
from kinlens.album.queries import faces
from kinlens.album.queries.rows import FaceRow, PersonRow
from kinlens.core.arrays import Booleans, Floats
from kinlens.detection.age import load_age_calibration
from kinlens.inference.embedder import get_attributes
from kinlens.ml.calibration import compute_posteriors

MAX_DRIVERS, MAX_RULED_OUT = 5, 5
MIN_SEX_LOG10_LR = 0.05  # a smaller term is not reported
INFANT_WEIGHT = 0.5  # of the log ratio
MIN_CONTEXT_PROBABILITY = 1e-3  # a joint naming does not resolve smaller ones
CAUTION_QUALITY = 0.6
INFANT_NOTE = "They would be an infant here. Infants look alike, so the evidence counts for half."
COPY_NOTE = "They had died by the camera's date, so this would be a photo of an older picture."


@dataclass(frozen=True, slots=True, eq=False)
class FaceEvidence:
    """What one face says about each candidate. `age_terms` and `reasons` are by candidate."""

    probe: Probe
    candidates: Candidates
    scores: LogRatios
    given_age: tuple[float, float] | None
    age_ratios: Floats  # from `compute_age_ratios`
    age_terms: Floats
    reasons: list[str | None]  # for an exclusion

    @property
    def weights(self) -> Floats:
        return np.where(self.candidates.is_infant, INFANT_WEIGHT, 1.0)

    @property
    def appearance(self) -> Floats:
        """The log10 ratios without the age."""
        return self.scores.total * self.weights

    @property
    def is_excluded(self) -> Booleans:
        return np.array(self.reasons, bool)


def identify_face(
    db: Connection,
    probe: Probe,
    outsider_prior: float,
    limit: int,
    age: tuple[float, float] | None = None,
) -> Who:
    evidence = weigh_face(db, load_candidates(db, probe.face, probe.photo_ids), probe, age)
    return build_ranking(db, evidence, outsider_prior, limit)[0]


def estimate_apparent_age(embedding: Floats) -> tuple[float, tuple[float, float]]:
    """Return the median and the 80% interval, in years."""
    low, age, high = load_age_calibration().predict_quantiles(embedding[None])[0].round(1).tolist()
    return age, (low, high)


def weigh_face(
    db: Connection, candidates: Candidates, probe: Probe, age: tuple[float, float] | None = None
) -> FaceEvidence:
    tuning = load_album_model()
    age_ratios = (
        compute_range_ratios(*age) if age else tuning.predict_age_ratios(probe.embedding[None])[0]
    )
    by_age = candidates.age_table.compute_marginal_ratios(age_ratios, candidates.date_prior)
    scores = tuning.predict_log10_lr(probe.embedding, probe.quality, candidates.gallery)
    reasons = (
        _explain_exclusions(db, candidates, probe.face) if probe.face else candidates.conflicts
    )
    return FaceEvidence(probe, candidates, scores, age, age_ratios, np.log10(by_age), reasons)


def _explain_exclusions(db: Connection, candidates: Candidates, face: FaceRow) -> list[str | None]:
    refused = faces.select_refused_groups(db, face.id)
    reasons: dict[int | None, str] = dict.fromkeys(refused, "you said that this face is not theirs")
    for other in faces.select_by_photo(db, face.photo):
        if other.basis and (other.photo, other.second) == (face.photo, face.second):
            reasons[other.grp] = "another face of this photo is theirs"
    if face.basis:
        reasons.pop(face.grp, None)
    pairs = zip(candidates.people, candidates.conflicts, strict=True)
    return [reasons.get(person.grp) or conflict for person, conflict in pairs]


def build_ranking(
    db: Connection,
    evidence: FaceEvidence,
    outsider_prior: float,
    limit: int,
    joint: Floats | None = None,
    assigned: int = -1,
) -> tuple[Who, Candidate | None]:
    """`joint` holds the marginals of a joint naming. The `assigned` candidate is also returned."""
    pool, scores = evidence.candidates, evidence.scores
    people, gallery = pool.people, pool.gallery
    probe, face, reasons = evidence.probe, evidence.probe.face, evidence.reasons
    weights, has_template = evidence.weights, gallery.template_indexes >= 0
    photographed = [people[index] for index in np.flatnonzero(has_template)]
    log10_lrs, sex_terms = evidence.appearance + evidence.age_terms, scores.sex * weights
    priors = compute_priors(has_template, pool.eligibility * ~evidence.is_excluded, outsider_prior)
    posteriors = compute_posteriors(log10_lrs, priors, outsider_prior)
    context_terms: Floats = np.zeros(len(people))
    if joint is not None:
        context_terms = _compute_log10_odds(joint[:-1]) - _compute_log10_odds(posteriors)
        posteriors = joint[:-1]

    def build_candidate(index: int) -> Candidate:
        person, links = people[index], gallery.links
        terms = [(person, "self", scores.identity[index])] if has_template[index] else []
        for link in np.flatnonzero(links.people == index):
            relative = photographed[links.sources[link]]
            label = get_relation_label(links.paths[link], relative.sex)
            terms.append((relative, label, scores.by_link[link]))
        terms = sorted(terms, key=lambda term: -abs(term[2]))[:MAX_DRIVERS]
        drivers = [_build_driver(row, label, term * weights[index]) for row, label, term in terms]
        notes = {INFANT_NOTE: pool.is_infant[index], COPY_NOTE: is_posthumous(person, face)}
        age = float(pool.expected_ages[index])
        return Candidate(
            **{key: getattr(person, key) for key in ("name", "relative", "cover", "born", "died")},
            group=person.grp if person.cover else None,
            probability=round(float(posteriors[index]), 6),
            log10_lr=_round_term(log10_lrs[index]),
            drivers=tuple(drivers),
            ruled_out=reasons[index],
            cautions=tuple(text for text, holds in notes.items() if holds and not reasons[index]),
            sex_log10_lr=_round_term(sex_terms[index]),
            age=round(age, 1) if age >= 0 else None,
            age_log10_lr=_round_term(evidence.age_terms[index]),
            context_log10_lr=_round_term(context_terms[index]),
        )

    ranking = [i for i in np.argsort(-posteriors, kind="stable").tolist() if not reasons[i]]
    excluded = [i for i in np.argsort(-log10_lrs, kind="stable").tolist() if reasons[i]]
    candidates = list(map(build_candidate, ranking[:limit]))
    is_sex_used = np.abs(sex_terms[ranking]).max(initial=0) >= MIN_SEX_LOG10_LR
    apparent_sex = "M" if get_attributes(probe.embedding)[2] > 0 else "F"
    apparent_age, age_range = estimate_apparent_age(probe.embedding)
    who = Who(
        face=build_face(db, face) if face else None,
        date=face.date if face else None,
        candidates=tuple(candidates),
        outside=round(max(0.0, 1 - float(posteriors.sum())), 6),
        others=round(float(posteriors[ranking[limit:]].sum()), 6),
        considered=len(ranking),
        ruled_out=tuple(map(build_candidate, excluded[:MAX_RULED_OUT])),
        cautions=_list_cautions(probe, candidates, bool(photographed)),
        ruled_out_others=len(excluded[MAX_RULED_OUT:]),
        apparent_sex=apparent_sex if is_sex_used else None,
        apparent_age=apparent_age,
        age_range=evidence.given_age or age_range,
        is_age_given=bool(evidence.given_age),
    )
    return who, build_candidate(assigned) if assigned >= 0 else None


def _compute_log10_odds(probabilities: Floats) -> Floats:
    clipped = probabilities.clip(MIN_CONTEXT_PROBABILITY, 1 - MIN_CONTEXT_PROBABILITY)
    return np.log10(clipped / (1 - clipped))


def _round_term(log10_lr: float) -> float:
    return round(float(log10_lr), 3) + 0.0  # + 0.0 normalizes -0.0


def _build_driver(person: PersonRow, relation: str, log10_lr: float) -> Driver:
    fields = {key: getattr(person, key) for key in ("name", "relative", "cover")}
    fields |= {"group": person.grp, "relation": relation}
    return Driver(**fields, log10_lr=_round_term(log10_lr))


def _list_cautions(probe: Probe, ranking: list[Candidate], has_templates: bool) -> tuple[str, ...]:
    cautions = []
    if not has_templates:
        cautions.append(
            "Nobody is named in another photo yet. Faces of one photo share its light, "
            "so they are no evidence about each other."
        )
    if probe.quality < CAUTION_QUALITY:
        cautions.append("The face is small, blurred or turned away, so it counts for less.")
    if not (probe.face and probe.face.date) and any(c.born or c.died for c in ranking):
        cautions.append("The photo has no date, so lifespans and ages say little about who it is.")
    for first, second in pairwise(ranking[:2]):
        if has_templates and second.probability > max(first.probability / 3, 0.05):
            cautions.append(f"{second.name} is a close second to {first.name}.")
    return tuple(cautions)
