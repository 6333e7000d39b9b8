"""Fit the album's grouping and its summed evidence on half of FIW's validation families."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from kinlens.album.ages import predict_age_masses
from kinlens.album.clustering import Cluster, merge_clusters
from kinlens.album.joint import infer_joint_naming
from kinlens.album.model import (
    OUTSIDER_PRIOR,
    AlbumTuning,
)
from kinlens.album.similarity import compute_cluster_vectors, compute_similarity
from kinlens.core.arrays import Floats, Integers
from kinlens.datasets.fairface import read_fairface
from kinlens.datasets.fiw import Fiw
from kinlens.evaluation.features import FeatureTable, extract_features
from kinlens.features.embedding import Embedding
from kinlens.training.album_trials import TREE_SIZES, TrialSampler
from kinlens.training.evidence import AGE_CALIBRATION_PART
from kinlens.training.pedigrees import (
    compute_pairwise_precision_recall,
    split_validation_families,
)

# Of the groups, with all these families in one album. FIW's wrong labels cost about 0.02.
MIN_PRECISION = 0.97
MAX_WEIGHT = 20  # on separable trials, a weight would diverge
TRIAL_COUNT, FITTING_PARTICLES = 8000, 128
MIN_PROBABILITY = 1e-4  # bounds the loss of a wrong label
OVERLAPS = (0.1, 0.2, 0.35, 0.5)
JOINT_GRID = {
    "background_fraction": (0.05, 0.1, 0.2),
    # FIW's photos show little but one household, so a lower value would not transfer to albums.
    "household_decay": (0.3, 0.5, 0.8),
}


def fit_album(data_directory: Path, output_directory: Path) -> None:
    """Run it after `fit_evidence`: it calibrates sums of the bundled model's ratios."""
    fiw = Fiw(data_directory / "fiw")
    families, _ = split_validation_families(fiw)
    photos = np.array([p for family in families for ids in family.photos.values() for p in ids])
    (faces,) = extract_features(fiw.dataset, photos, [Embedding()])
    threshold, knots = _fit_cluster_threshold(faces, photos), _fit_knots(faces, photos)
    ages, sampler = _fit_reference_ages(data_directory), TrialSampler(faces, families)
    tuning = AlbumTuning(
        together=threshold, knots=knots, overlap=0.0, weights=np.empty(0), reference_ages=ages
    )
    tuning = _fit_joint_prior(_fit_weights(tuning, sampler), sampler)
    print(f"overlap {tuning.overlap}, knots {knots.round(2)}, weights {tuning.weights.round(2)}")
    tuning.save(output_directory / "album.npz")


def _fit_reference_ages(data_directory: Path) -> Floats:
    """Return the prior that the calibrated ages imply. Dividing by it gives a likelihood."""
    fairface = read_fairface(data_directory / "fairface", "val")
    photos = np.arange(len(fairface.sex))[AGE_CALIBRATION_PART]
    (faces,) = extract_features(fairface.dataset, photos, [Embedding()])
    ages: Floats = predict_age_masses(faces.get_embeddings(photos)).mean(0)
    return ages


def _fit_cluster_threshold(faces: FeatureTable, photos: Integers) -> float:
    """Return the lowest threshold whose clusters reach `MIN_PRECISION`."""
    dataset, people = faces.dataset, [faces.dataset.persons[photo] for photo in photos]
    vectors = compute_cluster_vectors(faces.get_embeddings(photos), faces.get_quality(photos))
    shots = np.unique([dataset.shots[p] for p in photos], return_inverse=True)[1]
    for threshold in np.arange(0.2, 1, 0.01).round(2).tolist():
        clusters = [Cluster(1, {(int(shot), None)}) for shot in shots]
        groups = merge_clusters(clusters, vectors, np.arange(len(photos)), threshold)
        precision, recall = compute_pairwise_precision_recall(groups, people)
        if precision >= MIN_PRECISION:
            break
    print(f"cluster threshold {threshold}: precision {precision:.3f}, recall {recall:.3f}")
    return float(threshold)


def _fit_knots(faces: FeatureTable, photos: Integers) -> Floats:
    """The knots span the similarities from impostor pairs to genuine pairs."""
    embeddings = faces.get_embeddings(photos)
    people = np.array(faces.dataset.persons)[photos]
    similarity, is_same = compute_similarity(embeddings, embeddings), people[:, None] == people
    np.fill_diagonal(similarity, np.nan)
    knots = np.linspace(
        np.median(similarity[~is_same]), np.nanquantile(similarity[is_same], 0.9), 6
    )
    knots[-1] = 1
    return knots


def _fit_weights(tuning: AlbumTuning, sampler: TrialSampler) -> AlbumTuning:
    """Fit the weights and the overlap by minimizing the multinomial log loss."""
    faces, parts, targets, start = sampler.faces, defaultdict(list), [], 0
    for trial in range(TRIAL_COUNT):
        sample = sampler.sample_face(TREE_SIZES[trial % len(TREE_SIZES)])
        (face,), (target,), gallery, prior = (
            sample.faces,
            sample.targets,
            sample.gallery,
            sample.priors,
        )
        row = faces.row[face]
        identity, sex, *by_link = tuning.compute_features(
            faces.vectors[row], faces.quality[row], gallery
        )
        closest, kin_sums = (np.zeros((len(prior), block.shape[1])) for block in by_link)
        for sums, block in zip((closest, kin_sums), by_link, strict=True):
            np.add.at(sums, gallery.links.people, block)
        # The outsider comes last, and has no evidence.
        for name, part in (
            ("direct", np.hstack([identity, sex, closest])),
            ("kin", kin_sums),
            ("redundancy", gallery.compute_redundancy()[:, None]),
        ):
            parts[name].append(np.pad(part, [(0, 1), (0, 0)]))
        parts["prior"].append(np.log([*prior, OUTSIDER_PRIOR]))
        parts["trial"].append(np.full(len(prior) + 1, trial))
        targets.append(start + target % (len(prior) + 1))
        start += len(prior) + 1
    direct, kin, redundancy, log_prior, trials = (np.concatenate(parts[name]) for name in parts)

    def compute_loss(weights: Floats, columns: Floats) -> tuple[float, Floats]:
        odds = np.exp(np.minimum(log_prior + columns @ weights, 500))
        posteriors = odds / np.bincount(trials, odds)[trials]
        gradient = posteriors @ columns - columns[targets].sum(0)
        return -np.log(posteriors[targets] + 1e-300).mean(), gradient / TRIAL_COUNT

    fits = {}
    for overlap in OVERLAPS:
        columns = np.hstack([direct, kin / (1 + overlap * redundancy)]) * np.log(10)
        # No weight is negative, so a higher similarity never counts against a candidate.
        initial, bounds = np.zeros(columns.shape[1]), [(0, MAX_WEIGHT)] * columns.shape[1]
        fits[overlap] = minimize(
            compute_loss, initial, (columns,), "L-BFGS-B", jac=True, bounds=bounds
        )
    print("log loss by overlap:", {overlap: f"{fit.fun:.4f}" for overlap, fit in fits.items()})
    best = min(fits, key=lambda overlap: fits[overlap].fun)
    return replace(tuning, overlap=best, weights=fits[best].x)


def _fit_joint_prior(tuning: AlbumTuning, sampler: TrialSampler) -> AlbumTuning:
    """Minimize the log loss of the marginals on group photos, one parameter at a time."""
    trials = [
        sampler.sample_photo(index, sampler.rng.choice(TREE_SIZES), sampler.rng.uniform(0.2, 0.9))
        for index in range(0, len(sampler.group_photos), 2)
    ]
    cases = [(sampler.build_evidence(trial, tuning), trial.targets) for trial in trials]

    def compute_loss(candidate: AlbumTuning) -> float:
        probabilities = []
        for evidence, targets in cases:
            posterior = infer_joint_naming(evidence, candidate, OUTSIDER_PRIOR, FITTING_PARTICLES)
            probabilities.append(posterior.marginals[np.arange(len(targets)), targets])
        return float(-np.log(np.concatenate(probabilities) + MIN_PROBABILITY).mean())

    for name, values in JOINT_GRID.items():
        candidates = [tuning.clone().set_params(**{name: value}) for value in values]
        losses = np.array(list(map(compute_loss, candidates)))
        print(f"log loss by {name} {values}: {losses.round(4)}")
        tuning = candidates[losses.argmin()]
    return tuning
