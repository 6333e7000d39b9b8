"""Fit the bundled kinship, identity and age models. The embedder saw none of their faces."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kinlens.core.arrays import Floats, Integers, Tuples, Vectors
from kinlens.datasets.base import RELATION_GROUPS, Trials
from kinlens.datasets.fairface import FairFace, read_fairface
from kinlens.datasets.fiw import Fiw
from kinlens.detection.age import AgeCalibration
from kinlens.evaluation.features import FeatureTable, extract_features
from kinlens.evaluation.fitting import FULL_DISCOUNT, fit_calibrations
from kinlens.features.embedding import Embedding
from kinlens.features.signature import SourceSignature
from kinlens.kinship.identity import IdentityModel, compute_older_location
from kinlens.kinship.model import Model
from kinlens.ml.metrics import Roc, compute_cllr
from kinlens.scorers.mixture import CHILD_LOCATION, MATCHED, SubgroupMixture
from kinlens.scorers.subgroups import SubgroupModel
from kinlens.training.populations import compute_support_weight, embed_populations
from kinlens.training.source import fit_discount, fit_source_detector, list_couples_in_one_photo
from kinlens.training.subgroups import draw_strangers, fit_subgroups

SUBGROUP_FACE_COUNT, HELD_OUT_FACE_COUNT = 10_000, 4000  # of FairFace's training faces
# Strangers of each kind for each positive trial: to fit a scorer, and to calibrate it.
FITTING_ROUNDS, CALIBRATION_ROUNDS = 3, 12
SAME_PERSON_TRIALS = 30  # for each person
AGE_CALIBRATION_PART = np.s_[::2]  # of FairFace's validation faces; the rest are for testing


def fit_evidence(data_directory: Path, output_directory: Path) -> None:
    fiw, fairface = Fiw(data_directory / "fiw"), read_fairface(data_directory / "fairface", "train")
    photos = np.arange(SUBGROUP_FACE_COUNT + HELD_OUT_FACE_COUNT)
    (reference,) = extract_features(fairface.dataset, photos, [Embedding()])
    is_validation = np.array([path.parts[-4] == "val-faces" for path in fiw.dataset.photos])
    training_crops = [fiw.dataset.photos[p] for p in np.flatnonzero(~is_validation)[::40]]
    subgroups = fit_subgroups(fairface, reference, photos[:SUBGROUP_FACE_COUNT], training_crops)
    (faces,) = extract_features(fiw.dataset, np.flatnonzero(is_validation), [Embedding()])
    (signatures,) = extract_features(
        fiw.dataset, np.arange(len(is_validation)), [SourceSignature()]
    )

    kinship = fit_kinship(fiw, faces, subgroups, embed_populations(data_directory))
    kinship.source_detector = fit_source_detector(signatures, np.flatnonzero(~is_validation))
    trios = fiw.draw_validation_trials(3)
    couples = list_couples_in_one_photo(fiw.dataset, trios[trios.kin])
    matched = draw_strangers(faces, couples, CALIBRATION_ROUNDS, subgroups)
    kinship = fit_discount(kinship, faces, signatures, couples, matched)
    kinship.save(output_directory / "kinship.npz")
    rates = compute_support_rates(kinship, fairface, reference, photos[SUBGROUP_FACE_COUNT:])
    print("held-out FairFace training strangers with a ratio of 2 or more:", rates)
    strangers = reference.get_embeddings(fairface.draw_matched_pairs(photos[SUBGROUP_FACE_COUNT:]))
    fit_identity(fiw, faces, subgroups, strangers).save(output_directory / "identity.npz")

    fairface = read_fairface(data_directory / "fairface", "val")
    photos = np.arange(len(fairface.sex))[AGE_CALIBRATION_PART]
    (faces,) = extract_features(fairface.dataset, photos, [Embedding()])
    ages = AgeCalibration().fit(faces.get_embeddings(photos), fairface.age_range[photos])
    ages.save(output_directory / "age.npz")


def fit_kinship(
    fiw: Fiw, faces: FeatureTable, subgroups: SubgroupModel, populations: list[Vectors]
) -> Model:
    pairs, trios = (trials[trials.kin] for trials in map(fiw.draw_validation_trials, (2, 3)))
    scorer = SubgroupMixture(subgroups)
    for positives in (pairs, trios):
        _fit_scorer(scorer, faces, positives)
    pair_trials, trio_trials = (_add_strangers(faces, t, subgroups) for t in (pairs, trios))
    model = _calibrate_model("learned", scorer, faces, pair_trials)
    model.calibrations["trio"] = fit_calibrations(faces, [(scorer, trio_trials)])["trio"]
    weights = {
        name: compute_support_weight(model, name, populations) for name in model.calibrations
    }
    print(f"support weights: {weights}")
    model.calibrations = fit_calibrations(faces, [(scorer, pair_trials)], weights)
    model.calibrations["trio"] = fit_calibrations(faces, [(scorer, trio_trials)], weights)["trio"]
    in_laws = fiw.draw_in_law_trials()
    for relation, listed in {"any": tuple(np.unique(pairs.relation)), **RELATION_GROUPS}.items():
        trials = pairs[np.isin(pairs.relation, listed)] + in_laws
        model.among_alike[relation] = fit_calibrations(faces, [(scorer, trials)])["any"]
    for size in (2, 3):
        _print_validation(f"kinship of {size}", model, faces, fiw.draw_validation_trials(size))
    return model


def fit_identity(
    fiw: Fiw, faces: FeatureTable, subgroups: SubgroupModel, strangers: Tuples
) -> IdentityModel:
    """`strangers` are matched pairs from FairFace, which has far more children than FIW."""
    dataset, pairs = fiw.dataset, fiw.draw_validation_trials(2)
    people = sorted({dataset.persons[photo] for photo in np.flatnonzero(faces.row >= 0)})
    same = dataset.draw_kin_trials([((p, p), "same") for p in people], SAME_PERSON_TRIALS, 0)
    scorer = _fit_scorer(SubgroupMixture(subgroups), faces, same)
    # Verification matters only for similar faces, so calibrate on matched strangers alone.
    with_strangers = same + draw_strangers(faces, same, CALIBRATION_ROUNDS, subgroups)
    against_stranger = _calibrate_model("identity", scorer, faces, with_strangers)

    relatives = pairs[pairs.kin & ~np.isin(pairs.relation, RELATION_GROUPS["grandparent"])]
    with_relatives = same + Trials(relatives.photos, ~relatives.kin, relatives.relation)
    scorer = SubgroupMixture(subgroups).fit_examples(faces.build_examples(with_relatives))
    against_relative = _calibrate_model("identity", scorer, faces, with_relatives)
    _print_validation("one person or strangers", against_stranger, faces, with_strangers)
    _print_validation("one person or relatives", against_relative, faces, with_relatives)
    model = IdentityModel(against_stranger=against_stranger, against_relative=against_relative)
    return _fit_infant_weight(model, faces.get_embeddings(same.photos), strangers)


def _fit_infant_weight(model: IdentityModel, same: Tuples, strangers: Tuples) -> IdentityModel:
    same, strangers = (p[compute_older_location(p) < CHILD_LOCATION] for p in (same, strangers))
    pairs = np.concatenate([same, strangers])
    quality, is_same = np.ones(pairs.shape[:2]), np.arange(len(pairs)) < len(same)
    candidates = [replace(model, infant_weight=step / 20) for step in range(21)]
    best = min(
        candidates, key=lambda m: compute_cllr(m.predict_log10_lrs(pairs, quality)[0], is_same)
    )
    print(f"infant weight: {best.infant_weight}")
    return best


def compute_support_rates(
    model: Model, fairface: FairFace, faces: FeatureTable, photos: Integers, relation: str = "any"
) -> dict[str, float]:
    """For each ancestry, the fraction of matched strangers with a ratio of 2 or more."""
    pairs = fairface.draw_matched_pairs(photos)
    is_supported = _predict_ratios(model, faces, pairs, relation) >= np.log10(2)
    ancestry = fairface.ancestry[pairs[:, 0]]
    return {
        str(name): round(float(is_supported[ancestry == name].mean()), 3)
        for name in np.unique(ancestry)
    }


def _fit_scorer(scorer: SubgroupMixture, faces: FeatureTable, positives: Trials) -> SubgroupMixture:
    matched = draw_strangers(faces, positives, FITTING_ROUNDS, scorer.subgroups)
    matched = replace(matched, relation=np.full(len(matched), MATCHED))
    trials = positives + draw_strangers(faces, positives, FITTING_ROUNDS) + matched
    return scorer.fit_examples(faces.build_examples(trials))


def _add_strangers(faces: FeatureTable, positives: Trials, subgroups: SubgroupModel) -> Trials:
    unmatched = draw_strangers(faces, positives, CALIBRATION_ROUNDS)
    return positives + unmatched + draw_strangers(faces, positives, CALIBRATION_ROUNDS, subgroups)


def _calibrate_model(
    method: str, scorer: SubgroupMixture, faces: FeatureTable, trials: Trials
) -> Model:
    return Model(
        method=method,
        describer=Embedding(),
        scorer=scorer,
        calibrations=fit_calibrations(faces, [(scorer, trials)]),
        shared_photo=FULL_DISCOUNT,
        detector=faces.detector,
    )


def _predict_ratios(
    model: Model, faces: FeatureTable, photos: Integers, relation: str = "any"
) -> Floats:
    batches = faces.split_batches(photos)
    inputs = ((faces.get_embeddings(batch), faces.get_quality(batch)) for batch in batches)
    return np.concatenate([model.predict_log10_lr(*batch, relation) for batch in inputs])


def _print_validation(name: str, model: Model, faces: FeatureTable, trials: Trials) -> None:
    ratios, positive = _predict_ratios(model, faces, trials.photos), trials.kin
    accuracy = (np.mean(ratios[positive] > 0) + np.mean(ratios[~positive] <= 0)) / 2
    bounds = {key: (c.lowest_, c.highest_) for key, c in model.calibrations.items()}
    auc, cllr = Roc.from_scores(ratios, positive).auc, compute_cllr(ratios, positive)
    print(
        f"{name}: balanced accuracy {accuracy:.4f}, AUC {auc:.4f}, "
        f"Cllr {cllr:.4f}, log10 bounds {bounds}"
    )
