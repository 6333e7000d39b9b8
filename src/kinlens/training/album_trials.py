"""Simulated albums of FIW families, on which naming is fitted and measured."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from kinlens.album.ages import compute_date_prior
from kinlens.album.births import Membership, estimate_births
from kinlens.album.joint import STRANGER_PHOTO_FRACTION, PhotoEvidence
from kinlens.album.model import (
    OUTSIDER_PRIOR,
    AlbumTuning,
    Gallery,
    Template,
    compute_prior_weights,
    compute_priors,
    compute_template,
)
from kinlens.album.pedigree import SEX_CODES, find_blood_relatives
from kinlens.core.arrays import Floats, Integers, l2_normalize
from kinlens.evaluation.features import FeatureTable
from kinlens.io.dates import DateRange
from kinlens.training.pedigrees import Pedigree

TREE_SIZES = (1, 2, 5, 20)  # in families
OUTSIDER_POOL_SIZE = 8


@dataclass(frozen=True, slots=True, eq=False)
class Trial:
    faces: Integers  # photos of the data set
    targets: Integers  # each face's candidate, or -1 for an outsider
    gallery: Gallery
    memberships: list[Membership]

    @property
    def priors(self) -> Floats:
        has_template = self.gallery.template_indexes >= 0
        return compute_priors(has_template, np.ones(len(has_template)), OUTSIDER_PRIOR)


class TrialSampler:
    def __init__(self, faces: FeatureTable, families: list[Pedigree], seed: int = 0) -> None:
        self.faces, self.families, self.rng = faces, families, np.random.default_rng(seed)
        photos = (np.concatenate([*family.photos.values()]) for family in families)
        self.centroids = l2_normalize(np.array([faces.get_embeddings(p).mean(0) for p in photos]))
        shots: dict[tuple[int, str], dict[str, int]] = defaultdict(dict)
        for index, family in enumerate(families):
            for person, ids in family.photos.items():
                for photo in ids:
                    shots[index, faces.dataset.shots[photo]].setdefault(person, photo)
        # A family's index, and the face of each person in one photograph.
        self.group_photos = [(key[0], shot) for key, shot in shots.items() if len(shot) > 1]

    def sample_face(self, size: int) -> Trial:
        """One face, of a candidate or an outsider as the prior expects, in a tree of `size`."""
        rng = self.rng
        tree, outsiders = self._sample_tree(int(rng.integers(len(self.families))), size)
        photos = {person: ids for family in tree for person, ids in family.photos.items()}
        people = list(photos)
        # With one photograph, the template would vanish only when that person is the target.
        shots = self.faces.dataset.shots
        has_photos = np.array([len({shots[photo] for photo in ids}) > 1 for ids in photos.values()])
        has_photos &= rng.random(len(people)) < rng.uniform(0.2, 0.9)
        prior = compute_priors(has_photos, np.ones(len(people)), OUTSIDER_PRIOR)
        target = int(rng.choice([*range(len(people)), -1], p=[*prior, OUTSIDER_PRIOR]))
        face = (
            int(rng.choice(photos[people[target]]))
            if target >= 0
            else self._sample_member_face(outsiders)
        )
        named = {person for person, is_named in zip(people, has_photos, strict=True) if is_named}
        shot = {people[target] if target >= 0 else "": face}
        return self.build_trial(tree, shot, named, int(rng.choice([1, 3, 100])))

    def sample_photo(
        self, index: int, size: int, named_fraction: float, has_outsiders: bool = True
    ) -> Trial:
        """`group_photos[index]`, in a tree in which `named_fraction` have other named photos."""
        rng, (family, shot) = self.rng, self.group_photos[index]
        tree, outsiders = self._sample_tree(family, size)
        stranger_prior = STRANGER_PHOTO_FRACTION * OUTSIDER_PRIOR
        if has_outsiders and rng.random() < stranger_prior:
            tree[0] = outsiders
        elif has_outsiders:
            rate = (OUTSIDER_PRIOR - stranger_prior) / (1 - stranger_prior)
            kept = {person: face for person, face in shot.items() if rng.random() >= rate}
            shot = kept | {
                str(n): self._sample_member_face(outsiders) for n in range(len(kept), len(shot))
            }
        named = {p for family in tree for p in family.photos if rng.random() < named_fraction}
        return self.build_trial(tree, shot, named, int(rng.choice([1, 3, 100])))

    def build_trial(
        self, tree: list[Pedigree], shot: dict[str, int], named: set[str], max_faces: int
    ) -> Trial:
        """No template has a face from the photographs of `shot`, which maps people to faces."""
        faces, shots = self.faces, self.faces.dataset.shots
        photos = {person: ids for family in tree for person, ids in family.photos.items()}
        sexes = {person: sex for family in tree for person, sex in family.sexes.items()}
        indexes = {person: index for index, person in enumerate(photos)}
        births: list[tuple[str, str]] = []
        memberships: list[Membership] = []
        for number, household in enumerate(h for family in tree for h in family.households):
            for side, parent in enumerate((household.father, household.mother)):
                births += [(child, parent or f"{number} {side}") for child in household.children]
                memberships += [Membership(number, indexes[parent], True)] if parent else []
            memberships += [Membership(number, indexes[c], False) for c in household.children]
        excluded = {shots[face] for face in shot.values()}
        templates: list[Floats] = []
        template_indexes = np.full(len(photos), -1)
        for person in filter(named.__contains__, photos):
            other_photos = [photo for photo in photos[person] if shots[photo] not in excluded]
            if len(chosen := self.rng.permutation(other_photos)[:max_faces]):
                template_indexes[indexes[person]] = len(templates)
                template = compute_template(faces.get_embeddings(chosen), faces.get_quality(chosen))
                templates.append(template.to_array())
        values = np.array(templates, np.float32).reshape(-1, faces.vectors.shape[1] + 2)
        sources = np.flatnonzero(template_indexes >= 0).tolist()
        gallery = Gallery(
            Template.from_array(values),
            template_indexes,
            np.array([SEX_CODES.get(sexes.get(person), 0) for person in photos]),
            find_blood_relatives(list(photos), births, sources),
        )
        targets = np.array([indexes.get(person, -1) for person in shot])
        return Trial(np.array([*shot.values()]), targets, gallery, memberships)

    def predict_log10_lrs(self, trial: Trial, tuning: AlbumTuning) -> Floats:
        """Return (faces, candidates)."""
        inputs = self.faces.get_embeddings(trial.faces), self.faces.get_quality(trial.faces)
        faces = zip(*inputs, strict=True)
        return np.array([tuning.predict_log10_lr(*face, trial.gallery).total for face in faces])

    def build_evidence(self, trial: Trial, tuning: AlbumTuning) -> PhotoEvidence:
        """FIW states no date of a photo or of a birth."""
        count = len(trial.gallery.sexes)
        return PhotoEvidence(
            self.predict_log10_lrs(trial, tuning),
            np.full(len(trial.faces), -1),
            tuning.predict_age_ratios(self.faces.get_embeddings(trial.faces)),
            compute_prior_weights(trial.gallery.template_indexes >= 0),
            np.ones(count),
            estimate_births([DateRange()] * count, [np.inf] * count, trial.memberships),
            trial.memberships,
            *compute_date_prior(),
        )

    def _sample_tree(self, first: int, size: int) -> tuple[list[Pedigree], Pedigree]:
        """Return `size` families, starting with the index `first`, and a family of outsiders."""
        shuffled: list[int] = self.rng.permutation(len(self.families)).tolist()
        order = [first, *(index for index in shuffled if index != first)]
        # Real outsiders are often neighbours and in-laws, so half are from a similar family.
        others = order[size : size + self.rng.choice([1, OUTSIDER_POOL_SIZE])]
        outsiders = others[np.argmax(self.centroids[others] @ self.centroids[first])]
        return [self.families[index] for index in order[:size]], self.families[outsiders]

    def _sample_member_face(self, family: Pedigree) -> int:
        return int(self.rng.choice(family.photos[self.rng.choice(list(family.photos))]))
