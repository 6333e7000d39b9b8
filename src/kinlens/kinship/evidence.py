"""From subjects to evidence: scores, calibrated ratios, verdicts and cautions."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import numpy as np

from kinlens.core.arrays import Floats, Tuples, sigmoid
from kinlens.kinship.identity import compute_older_location, load_identity_model
from kinlens.kinship.model import Model
from kinlens.kinship.results import (
    CANNOT_TELL,
    SAME_PERSON,
    Evidence,
    IdentityEvidence,
    Resemblance,
    TrioEvidence,
    UsedFace,
    get_verdict,
)
from kinlens.kinship.subjects import Subject
from kinlens.scorers.mixture import CHILD_LOCATION

type Group = Sequence[Subject]  # child first

DETECTOR_CAUTION = "The model was calibrated on faces that another detector aligned."
SHARED_PHOTO_CAUTION = (
    "Faces cut from one photo share its light, which makes anyone look alike. "
    "The ratio is lowered for that; separate photos give better evidence."
)
SHARED_SOURCE_CAUTION = (
    "The faces look like crops of one photo, whose light makes anyone look alike. "
    "The ratio is lowered for that; separate photos give better evidence."
)
SAME_FACE_CAUTION = "Both are the same face of one photo."
TWO_FACES_CAUTION = (
    "They are two faces of one photo, so they are two people unless it is a mirror or a collage."
)


def compute_pair_evidence(pairs: Sequence[Group], model: Model, relation: str) -> list[Evidence]:
    population = model.get_calibration(relation).population
    if not pairs:
        return []
    (tuples, quality), links = _stack_features(pairs), _compute_links(pairs, model)
    among_alike: Sequence[float | None] = [None] * len(pairs)
    if relation in model.among_alike:
        ratios = model.predict_log10_lr(tuples, quality, relation, links, among_alike=True)
        among_alike = list(map(_round_ratio, ratios))
    ratios = model.predict_log10_lr(tuples, quality, relation, links)
    return [
        Evidence(**fields, log10_lr_among_alike=second, relation=relation, population=population)
        for fields, second in zip(
            _list_common_fields(pairs, ratios, links, model), among_alike, strict=True
        )
    ]


def explain_pair(pair: Group, model: Model, relation: str) -> Evidence:
    (evidence,) = compute_pair_evidence([pair], model, relation)
    reasons = model.scorer.compute_reasons(np.stack([subject.features for subject in pair]))
    return replace(evidence, reasons=reasons)


def compute_trio_evidence(trios: Sequence[Group], model: Model) -> list[TrioEvidence]:
    (tuples, quality), links = _stack_features(trios), _compute_links(trios, model)
    ratios = model.predict_log10_lr(tuples, quality, links=links)
    population = model.calibrations["trio"].population if "trio" in model.calibrations else None
    ordered = [(father, mother, child) for child, father, mother in trios]
    return [
        TrioEvidence(
            **fields, **_compare_parents(alone, lead), relation="trio", population=population
        )
        for fields, alone, lead in zip(
            _list_common_fields(ordered, ratios, links, model),
            model.predict_parent_log10_lrs(tuples, quality, links),
            model.compute_father_lead(tuples, quality).tolist(),
            strict=True,
        )
    ]


def compute_identity_evidence(pair: Group) -> IdentityEvidence:
    """The verdict supports one person only as far as both ratios do."""
    model, (embeddings, quality) = load_identity_model(), _stack_embeddings([pair])
    cautions = [caution for subject in pair for caution in subject.cautions]
    if (is_same_face := _compare_shared_photos(*pair)) is not None:
        cautions.append(SAME_FACE_CAUTION if is_same_face else TWO_FACES_CAUTION)
    links = np.array([[float(is_same_face is False)]])
    ratios = model.predict_log10_lrs(embeddings, quality, links)
    stranger, relative = (_round_ratio(ratio[0]) for ratio in ratios)
    verdict = get_verdict(min(stranger, max(relative, 0)), ("one person", "two people"))
    if verdict == CANNOT_TELL and get_verdict(stranger) != CANNOT_TELL:
        cautions.append("They are more alike than strangers, but close relatives are this alike.")
    if compute_older_location(embeddings)[0] < CHILD_LOCATION:
        cautions.append("Both look like young children, whose faces tell less about who they are.")
    return IdentityEvidence(
        log10_lr=stranger,
        log10_lr_against_relative=relative,
        verdict=verdict,
        relation="identity",
        same_person=_predict_same_person([pair])[0],
        cautions=tuple(dict.fromkeys(cautions)),
        people=_list_used_faces(pair),
        population=model.against_stranger.get_calibration("any").population,
    )


def compute_raw_scores(pairs: Sequence[Group], model: Model) -> Floats:
    """These order the pairs whose ratios tie at a bound."""
    return model.scorer.decision_function(_stack_features(pairs)[0]) if pairs else np.empty(0)


def _round_ratio(log10_lr: float) -> float:
    return round(float(log10_lr), 4) + 0.0  # the sum turns -0.0 into 0.0


def _stack_features(groups: Sequence[Group]) -> tuple[Tuples, Floats]:
    return (
        np.array([[subject.features for subject in group] for group in groups]),
        np.array([[subject.quality for subject in group] for group in groups]),
    )


def _stack_embeddings(pairs: Sequence[Group]) -> tuple[Tuples, Floats]:
    embeddings = np.array([[subject.embedding for subject in pair] for pair in pairs])
    return embeddings, np.array([[subject.quality for subject in pair] for pair in pairs])


def _compute_links(groups: Sequence[Group], model: Model) -> Floats:
    """Return how far each child comes from the same photos as each other subject, from 0 to 1."""
    pairs = [(group[0].samples, other.samples) for group in groups for other in group[1:]]
    samples = [pair for first, second in pairs for pair in product(first, second)]
    counts = np.array([len(first) * len(second) for first, second in pairs])
    index = np.repeat(np.arange(len(pairs)), counts)
    weights = 1 / np.sqrt(counts[index])  # of n photos and n others, at most n are shared
    is_shared = np.array([a.is_same_photo(b) for a, b in samples], float)
    if model.source_detector:
        signatures = np.array([(a.signature, b.signature) for a, b in samples])
        is_shared = is_shared.clip(model.source_detector.predict_probabilities(signatures, weights))
    return np.bincount(index, is_shared * weights).clip(0, 1).reshape(len(groups), -1)


def _compare_shared_photos(first: Subject, second: Subject) -> bool | None:
    """Return whether they are one face in the photos that they share, or None without any."""
    shared = [(a, b) for a, b in product(first.samples, second.samples) if a.is_same_photo(b)]
    return all(a.is_same_face(b) for a, b in shared) if shared else None


def _predict_same_person(pairs: Sequence[Group]) -> list[bool]:
    predicted = load_identity_model().is_same_person(*_stack_embeddings(pairs)).tolist()
    known = (_compare_shared_photos(*pair) for pair in pairs)
    return [p if k is None else k for p, k in zip(predicted, known, strict=True)]


def _list_used_faces(group: Group) -> tuple[tuple[UsedFace, ...], ...]:
    return tuple(tuple(sample.used for sample in subject.samples) for subject in group)


def _list_common_fields(
    groups: Sequence[Group], log10_lrs: Floats, links: Floats, model: Model
) -> list[dict[str, Any]]:
    is_same = iter(_predict_same_person([pair for g in groups for pair in combinations(g, 2)]))
    rows = []
    for group, log10_lr, overlaps in zip(groups, map(_round_ratio, log10_lrs), links, strict=True):
        twins = [
            f"{a.name} and {b.name} are probably one person (or twins); "
            "the ratio holds only if they are two."
            for a, b in combinations(group, 2)
            if next(is_same)
        ]
        cautions = [caution for subject in group for caution in subject.cautions]
        detectors = {sample.detector_digest for subject in group for sample in subject.samples}
        if model.detector and detectors != {model.detector}:
            cautions.append(DETECTOR_CAUTION)
        cautions += twins or _list_source_cautions(group, overlaps)
        rows.append(
            {
                "log10_lr": log10_lr,
                "verdict": SAME_PERSON if twins else get_verdict(log10_lr),
                "same_person": bool(twins),
                "cautions": tuple(dict.fromkeys(cautions)),
                "people": _list_used_faces(group),
            }
        )
    return rows


def _list_source_cautions(group: Group, links: Floats) -> list[str]:
    if any(_compare_shared_photos(*pair) is not None for pair in combinations(group, 2)):
        return [SHARED_PHOTO_CAUTION]
    return [SHARED_SOURCE_CAUTION] if links.max() >= 0.5 else []


def _compare_parents(log10_lrs: Floats, father_lead: float) -> dict[str, Any]:
    shares = sigmoid(np.array([father_lead, -father_lead]) * np.log(10)).round(3).tolist()
    resemblance = {
        parent: Resemblance(log10_lr=_round_ratio(ratio), verdict=get_verdict(ratio), share=share)
        for parent, ratio, share in zip(("father", "mother"), log10_lrs, shares, strict=True)
    }
    leader = "father" if father_lead > 0 else "mother"
    return {
        "resemblance": resemblance,
        "takes_after": "neither clearly" if get_verdict(father_lead) == CANNOT_TELL else leader,
        "mean_of_pairs_log10_lr": _round_ratio(float(log10_lrs.mean())),
    }
