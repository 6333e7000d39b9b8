"""Fit the subgroup model on FairFace's training faces, and draw strangers matched by it."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from kinlens.core.arrays import Floats, Integers, Photo
from kinlens.core.parallel import map_parallel
from kinlens.datasets.base import Trials
from kinlens.datasets.fairface import FairFace
from kinlens.detection.context import get_networks
from kinlens.detection.extraction import align_crop
from kinlens.detection.geometry import SIDE, resize_image
from kinlens.evaluation.features import FeatureTable
from kinlens.io.images import read_photo
from kinlens.scorers.subgroups import SubgroupModel, compute_age_sex_basis

STRETCH = np.array([[1.1, 0, -5.6], [0, 0.92, 5.8]])  # about the nose


def crop_tightly(face: Photo) -> Photo:
    return resize_image(np.ascontiguousarray(face[28:106, 20:92]), 64, 64)


def degrade_face(face: Photo) -> list[Photo]:
    """Return the face unchanged, tightly cropped, grey, faded, grainy, blurred and stretched."""
    versions = [
        face,
        crop_tightly(face),
        face.mean(2),
        face * np.array([0.6, 0.5, 0.45]) + [100, 75, 65],
        face + np.random.default_rng(int(face.sum())).normal(0, 12, (SIDE, SIDE, 1)),
        cv2.GaussianBlur(face, (0, 0), 2.5),
        cv2.warpAffine(face, STRETCH, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE),
    ]
    return [read_photo(np.clip(version, 0, 255).astype(np.uint8)) for version in versions]


def fit_subgroups(
    fairface: FairFace, faces: FeatureTable, photos: Integers, family_crops: Sequence[Path]
) -> SubgroupModel:
    """`family_crops` give the shift of each degradation, and that between the two data sets."""
    model = SubgroupModel().fit(
        faces.get_embeddings(photos), np.unique(fairface.ancestry[photos], return_inverse=True)[1]
    )
    networks = get_networks()

    def embed_versions(crop: Path) -> Floats:
        versions = degrade_face(align_crop(crop, networks).pixels)
        return model.subtract_means(np.array([align_crop(v, networks).embedding for v in versions]))

    shifts = np.mean(list(map_parallel(embed_versions, family_crops)), axis=0)
    shifts[1:] -= shifts[0]
    model.set_nuisance_shifts(shifts)
    return model


def draw_strangers(
    faces: FeatureTable, positives: Trials, round_count: int, subgroups: SubgroupModel | None = None
) -> Trials:
    """Repeat each trial with its child replaced by another family's face.

    Without `subgroups`, that face is the child of another trial of the same relation. With it,
    the face is drawn by how well its ancestry, age and sex match the child's.
    """
    dataset = faces.dataset
    if subgroups is None:
        rounds = [dataset.add_negative_trials(positives, seed) for seed in range(round_count)]
        trials = sum(rounds[1:], rounds[0])
        return trials[~trials.kin]
    pool, index = np.unique(positives.photos[:, 0], return_inverse=True)
    embeddings, family = faces.get_embeddings(pool), dataset.family[pool]
    ancestry, age_sex = subgroups.compute_memberships(embeddings), compute_age_sex_basis(embeddings)
    weights = (ancestry / ancestry.mean(0) @ ancestry.T) * (age_sex @ age_sex.T)
    weights = (weights.astype(float) + 1e-9) * (family[:, None] != family)
    rng, rows = np.random.default_rng(0), np.tile(np.arange(len(positives)), round_count)
    photos = positives.photos[rows]
    for child, row in enumerate(weights):
        selected = np.flatnonzero(index[rows] == child)
        photos[selected, 0] = rng.choice(pool, len(selected), p=row / row.sum())
    return Trials(photos, np.zeros(len(rows), bool), positives.relation[rows])
