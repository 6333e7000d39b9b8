"""A benchmark's score within groups of people and of photos."""

import numpy as np

from kinlens.core.arrays import Booleans, Floats
from kinlens.datasets.base import Trials
from kinlens.evaluation.features import FeatureTable
from kinlens.evaluation.results import GroupScore
from kinlens.ml.metrics import compute_accuracy, compute_cllr

MIN_TRIALS = 20  # of each class, for a group to be reported
RELATIONS_BY_SEX = {
    "all male": ("fs", "bb", "gfgs"),
    "all female": ("md", "ss", "gmgd"),
    "both sexes": ("fd", "ms", "sibs", "gfgd", "gmgs", "fms", "fmd"),
}
DARK_L, LIGHT_L = 45, 60  # the face's mean CIE L: it follows the exposure as well as the skin
MAX_GREY_CHROMA = 3  # CIE chroma
SMALL, LARGE = 50, 90  # pixels across


def compute_group_masks(trials: Trials, colour: FeatureTable | None) -> dict[str, Booleans]:
    """Return each group's trials: those whose faces all belong to it, the hard negatives."""
    masks = {str(name): trials.relation == name for name in np.unique(trials.relation)}
    masks |= {name: np.isin(trials.relation, codes) for name, codes in RELATIONS_BY_SEX.items()}
    if colour is None:
        return masks
    lightness, a, b = np.moveaxis(colour.get_embeddings(trials.photos), 2, 0)
    is_grey, size = np.hypot(a, b) < MAX_GREY_CHROMA, colour.get_face_sizes(trials.photos).min(1)
    return masks | {
        "dark faces": (lightness < DARK_L).all(1),
        "middling faces": ((lightness >= DARK_L) & (lightness < LIGHT_L)).all(1),
        "light faces": (lightness >= LIGHT_L).all(1),
        f"a face under {SMALL} pixels": size < SMALL,
        f"faces of {SMALL} to {LARGE} pixels": (size >= SMALL) & (size < LARGE),
        f"faces over {LARGE} pixels": size >= LARGE,
        "a grey photo": is_grey.any(1),
        "colour photos": ~is_grey.any(1),
    }


def compute_group_score(log10_lr: Floats, kin: Booleans) -> GroupScore:
    return GroupScore(
        trials=len(kin),
        accuracy=compute_accuracy(log10_lr, kin),
        cllr=compute_cllr(log10_lr, kin),
        strangers_above_10=float(np.mean(log10_lr[~kin] > 1)),
    )


def score_subgroups(
    trials: Trials, ratios: Floats, colour: FeatureTable | None
) -> dict[str, GroupScore]:
    masks = {"all": np.ones(len(trials), bool)} | compute_group_masks(trials, colour)
    return {
        name: compute_group_score(ratios[rows], trials.kin[rows])
        for name, rows in masks.items()
        if np.bincount(trials.kin[rows], minlength=2).min() >= MIN_TRIALS
    }
