"""Fit the detector of crops from one photo, and the discount that such crops get."""

from collections import defaultdict
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from kinlens.core.arrays import Booleans, Floats, Integers
from kinlens.core.parallel import map_parallel
from kinlens.datasets.base import Dataset, Trials
from kinlens.detection.context import get_networks
from kinlens.detection.extraction import align_crop
from kinlens.evaluation.features import FeatureTable
from kinlens.features.signature import SourceSignature
from kinlens.io.images import encode_image
from kinlens.kinship.model import Model
from kinlens.kinship.source import SourceDetector
from kinlens.training.subgroups import crop_tightly

MAX_PAIRS_PER_PHOTO = 6
DISCOUNTS = np.arange(0, 1.55, 0.05).round(2)


def draw_source_pairs(dataset: Dataset, photos: Integers) -> tuple[Integers, Booleans]:
    """Draw two people from one photo, then the same two from two photos, so kinship cancels."""
    by_photo = defaultdict(list)
    for photo in photos.tolist():
        by_photo[dataset.families[photo], dataset.shots[photo]].append(photo)
    rng, shared, separate = np.random.default_rng(0), [], []
    for (_, shot), crops in by_photo.items():
        pairs = list(combinations(crops, 2))
        for first, second in (pairs[i] for i in rng.permutation(len(pairs))[:MAX_PAIRS_PER_PHOTO]):
            person = dataset.persons[second]
            others = [p for p in dataset.get_photos(person) if dataset.shots[p] != shot]
            if others and dataset.persons[first] != person:
                shared.append((first, second))
                separate.append((first, rng.choice(others)))
    return np.array(shared + separate, int), np.arange(2 * len(shared)) < len(shared)


def fit_source_detector(signatures: FeatureTable, photos: Integers) -> SourceDetector:
    pairs, is_shared = draw_source_pairs(signatures.dataset, photos)
    return SourceDetector().fit(signatures.get_embeddings(pairs), is_shared)


def list_couples_in_one_photo(dataset: Dataset, trios: Trials) -> Trials:
    couples = {tuple(dataset.persons[p] for p in photos) for photos in trios.photos[:, 1:]}
    return Trials.from_rows(
        ((a, b), False, "spouses")
        for couple in sorted(couples)
        for a, b in product(*map(dataset.get_photos, couple))
        if dataset.shots[a] == dataset.shots[b]
    )


def describe_tight_crops(faces: FeatureTable, photos: Integers) -> list[FeatureTable]:
    """Return the embeddings and signatures of small JPEG crops, as users often cut them."""
    networks, photos = get_networks(), np.unique(photos)

    def describe_crop(photo: int) -> tuple[float, Floats, Floats]:
        crop = crop_tightly(align_crop(faces.dataset.photos[photo], networks).pixels)
        face = align_crop(encode_image(crop, "JPEG", quality=75), networks)
        return face.quality, face.embedding, SourceSignature().describe(face)

    quality, *vectors = map(
        np.array, zip(*map_parallel(describe_crop, photos.tolist()), strict=True)
    )
    row = np.full_like(faces.row, -1)
    row[photos] = np.arange(len(photos))
    return [replace(faces, row=row, quality=quality, vectors=block) for block in vectors]


def fit_discount(
    model: Model, faces: FeatureTable, signatures: FeatureTable, couples: Trials, strangers: Trials
) -> Model:
    """Return `model` with the least discount at which `couples` from one photo get support no more
    often than matched `strangers` do, within one point, as wide crops and as tight ones."""
    tables = [faces, signatures], describe_tight_crops(faces, (couples + strangers).photos)

    def compute_support_rate(
        photos: Integers, faces: FeatureTable, signatures: FeatureTable
    ) -> float:
        links = model.predict_links(signatures.get_embeddings(photos))
        ratios = model.predict_log10_lr(
            faces.get_embeddings(photos), faces.get_quality(photos), links=links
        )
        return float(np.mean(ratios >= np.log10(2)))

    for discount in DISCOUNTS.tolist():
        model = replace(model, shared_photo=discount)
        rates = [
            [compute_support_rate(t.photos, *pair) for t in (couples, strangers)] for pair in tables
        ]
        if all(together <= apart + 0.01 for together, apart in rates):
            break
    print(f"shared photo discount {model.shared_photo}: couples and strangers supported {rates}")
    return model
