"""`python -m benchmarks.album_accuracy DATA [PART...]`: the figures of docs/naming.md.

The parts are grouping, ranking, calibration, joint and ages. Without any, all are measured.
"""

import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

import kinlens
from kinlens.album.ages import (
    AGE_STEP,
    AGES,
    OUTSIDER_AGES,
    AgeTable,
    compute_date_prior,
    compute_year_range,
)
from kinlens.album.births import estimate_births
from kinlens.album.joint import infer_joint_naming
from kinlens.album.model import OUTSIDER_PRIOR, AlbumTuning, load_album_model
from kinlens.datasets.fairface import MAX_AGE, read_fairface
from kinlens.datasets.fiw import Fiw
from kinlens.evaluation.features import extract_features
from kinlens.features.embedding import Embedding
from kinlens.io.dates import DateRange
from kinlens.ml.calibration import compute_posteriors
from kinlens.training.album_trials import TREE_SIZES, Trial, TrialSampler
from kinlens.training.evidence import AGE_CALIBRATION_PART
from kinlens.training.pedigrees import (
    Pedigree,
    compute_pairwise_precision_recall,
    split_validation_families,
)

PARTS = ("grouping", "ranking", "calibration", "joint", "ages")
TILE_SIDE, FAMILIES_PER_ALBUM, FACES_PER_PERSON = 144, 20, 2
CALIBRATION_TRIALS, AGE_TRIALS, PARTICLE_COUNT, PHOTO_YEAR = 4000, 3000, 1024, 1950.5
BIN_EDGES = (0, 0.2, 0.5, 0.8, 0.95, 1.01)


def build_album(fiw: Fiw, families: list[Pedigree], directory: Path) -> tuple[kinlens.Album, dict]:
    """FIW comes as crops. Those cut from one photograph are put side by side again."""
    shots = defaultdict(list)
    for family in families:
        for photo in (photo for items in family.photos.values() for photo in items):
            shots[directory / f"{family.name}-{fiw.dataset.shots[photo]}.png"].append(photo)
    for path, photos in shots.items():
        image = Image.new("RGB", (TILE_SIDE * len(photos), TILE_SIDE))
        for index, photo in enumerate(photos):
            image.paste(Image.open(fiw.dataset.photos[photo]), (index * TILE_SIDE + 16, 16))
        image.save(path, compress_level=1)
    album, faces = kinlens.open_album(directory / "album"), defaultdict(list)
    album.add(directory)
    for path, photos in shots.items():
        results = album.photo(path).faces
        for index, photo in enumerate(photos):
            centre = (index + 0.5) * TILE_SIDE
            if near := [face for face in results if face.box[0] < centre < face.box[2]]:
                faces[fiw.dataset.persons[photo]].append(max(near, key=lambda f: f.quality))
    print(f"{len(families)} families, {len(faces)} people, {sum(map(len, faces.values()))} faces")
    return album, faces


def report_grouping(title: str, faces: dict) -> None:
    groups, people = zip(
        *(((f.path.rsplit(os.sep, 1)[0], f.group), p) for p, items in faces.items() for f in items),
        strict=True,
    )
    precision, recall = compute_pairwise_precision_recall(list(groups), list(people))
    print(f"grouping, {title}: precision {precision:.3f}, recall {recall:.3f}")


def evaluate_grouping(fiw: Fiw, families: list[Pedigree]) -> None:
    for size in (FAMILIES_PER_ALBUM, len(families)):
        faces = {}
        for start in range(0, len(families), size):
            with tempfile.TemporaryDirectory() as directory:
                faces |= build_album(fiw, families[start : start + size], Path(directory))[1]
        report_grouping(f"{size} families an album", faces)


def report_calibration(title: str, probabilities: list, targets: list) -> None:
    """Compare the first candidate's probability with how often that candidate is right."""
    shown = np.array([row.max() for row in probabilities])
    is_correct = np.array([row.argmax() for row in probabilities]) == targets
    cells = [
        f"{shown[part].mean():.0%} -> {is_correct[part].mean():.0%} ({part.sum()})"
        for number in range(1, len(BIN_EDGES))
        if (part := np.digitize(shown, BIN_EDGES) == number).any()
    ]
    print(f"{title}: shown -> right (faces): {'; '.join(cells)}")
    if (is_outsider := np.array(targets) < 0).any():
        print(f"  outsiders named at over 50%: {np.mean(shown[is_outsider] > 0.5):.1%}")


def evaluate_ranking(sampler: TrialSampler, tuning: AlbumTuning) -> None:
    """Hide one member of each of 20 families, and rank the hidden for a face of one of them."""
    rng, ranks = sampler.rng, []
    linked = [
        (
            family,
            sorted({p for h in family.households for p in (h.father, h.mother, *h.children) if p}),
        )
        for family in sampler.families
        if family.households
    ]
    for index, (family, members) in enumerate(linked):
        for person in members:
            for face in rng.choice(family.photos[person], FACES_PER_PERSON):
                chosen = rng.permutation(np.delete(np.arange(len(linked)), index))
                others = [linked[i] for i in chosen[: FAMILIES_PER_ALBUM - 1]]
                tree = [family, *(other for other, _ in others)]
                people = [p for other in tree for p in other.photos]
                hidden = [person, *(rng.choice(candidates) for _, candidates in others)]
                trial = sampler.build_trial(tree, {person: face}, {*people} - {*hidden}, 200)
                scores = sampler.predict_log10_lrs(trial, tuning)[0, [*map(people.index, hidden)]]
                ranks.append(np.sum(scores >= scores[0]))  # a tie counts against
    first, five = (np.mean(np.array(ranks) <= rank) for rank in (1, 5))
    print(
        f"who: top-1 {first:.1%} (chance 5%), top-5 {five:.1%} (chance 25%); "
        f"{len(ranks) // FACES_PER_PERSON} people of {len(linked)} families"
    )


def compute_single_posteriors(trial: Trial, log10_lrs: np.ndarray) -> np.ndarray:
    return np.array([compute_posteriors(row, trial.priors, OUTSIDER_PRIOR) for row in log10_lrs])


def evaluate_calibration(sampler: TrialSampler, tuning: AlbumTuning) -> None:
    """Photographed people, hidden people and outsiders are mixed as the prior expects."""
    for size in (1, FAMILIES_PER_ALBUM):
        probabilities, targets = [], []
        for _ in range(CALIBRATION_TRIALS):
            trial = sampler.sample_face(size)
            probabilities += [
                *compute_single_posteriors(trial, sampler.predict_log10_lrs(trial, tuning))
            ]
            targets += [*trial.targets]
        report_calibration(f"who, tree of {size} families", probabilities, targets)


def evaluate_joint_naming(sampler: TrialSampler, tuning: AlbumTuning) -> None:
    """No face of the photo has a name, and neither the tree nor the photo has a date."""
    photo_count = len(sampler.group_photos)
    for size, named_fraction in ((20, 0.25), (20, 0.5), (20, 1), (1, 0.5)):
        counts = np.zeros((len(sampler.families), 5))
        for index, (family, _) in enumerate(sampler.group_photos):
            trial = sampler.sample_photo(index, size, named_fraction, has_outsiders=False)
            evidence = sampler.build_evidence(trial, tuning)
            single = compute_single_posteriors(trial, evidence.log10_lrs)
            joint = infer_joint_naming(evidence, tuning, OUTSIDER_PRIOR, PARTICLE_COUNT)
            answers = (
                single.argmax(1),
                joint.marginals[:, :-1].argmax(1),
                np.where(single.max(1) > 1 - single.sum(1), single.argmax(1), -1),
                joint.select_assignment(),
            )
            counts[family] += [*(np.array(answers) == trial.targets).sum(1), len(trial.targets)]
        rates = counts.sum(0) / counts[:, -1].sum()
        resampled = counts[sampler.rng.integers(len(counts), size=(2000, len(counts)))].sum(1)
        gains = 100 * (resampled[:, 1] - resampled[:, 0]) / resampled[:, -1]
        print(
            f"{size} families, {named_fraction:.0%} named, {counts[:, -1].sum():.0f} faces of "
            f"{photo_count} photos: first candidate {rates[0]:.1%} alone, {rates[1]:.1%} jointly "
            f"(gain, 95% by family: {np.percentile(gains, [2.5, 97.5]).round(1)}); "
            f"with the outsider as an answer {rates[2]:.1%}, {rates[3]:.1%}"
        )
    probabilities, targets = [], []
    for index in range(2 * photo_count):
        size, named_fraction = sampler.rng.choice(TREE_SIZES), sampler.rng.uniform(0.2, 0.9)
        trial = sampler.sample_photo(index % photo_count, size, named_fraction)
        evidence = sampler.build_evidence(trial, tuning)
        joint = infer_joint_naming(evidence, tuning, OUTSIDER_PRIOR, PARTICLE_COUNT)
        probabilities += [*joint.marginals[:, :-1]]
        targets += [*trial.targets]
    report_calibration("who --all", probabilities, targets)


def build_age_table(ages: np.ndarray, years: np.ndarray) -> AgeTable:
    """The tree states the year of birth of people who have `ages` in `PHOTO_YEAR`."""
    born = [DateRange(year, year + 1) for year in np.floor(PHOTO_YEAR - ages)]
    return AgeTable.from_births(estimate_births(born, [np.inf] * len(born), []), years)


def evaluate_ages(data: Path, tuning: AlbumTuning) -> None:
    """FairFace labels age ranges, so an age is drawn first, and then a face of its range."""
    fairface, rng = read_fairface(data / "fairface", "val"), np.random.default_rng(0)
    photos = np.delete(np.arange(len(fairface.sex)), AGE_CALIBRATION_PART)
    (faces,) = extract_features(fairface.dataset, photos, [Embedding()])
    (low, high), prior = fairface.age_range[photos].T, OUTSIDER_AGES * (AGES < MAX_AGE)

    def sample_ages(count: int) -> np.ndarray:
        return rng.choice(AGES, count, p=prior / prior.sum())

    def sample_people(count: int) -> tuple[np.ndarray, np.ndarray]:
        ages = sample_ages(count)
        chosen = np.array([rng.choice(photos[(low <= age) & (age < high)]) for age in ages])
        return ages, tuning.predict_age_ratios(faces.get_embeddings(chosen))

    def compute_ratios(ages: np.ndarray, face: np.ndarray) -> np.ndarray:
        return build_age_table(ages, np.array([PHOTO_YEAR])).compute_ratios(face)[0]

    ages, sampled = sample_people(AGE_TRIALS)
    for gap in (5, 10, 20, 30):
        others = ages + gap * rng.choice([-1, 1], len(ages))
        is_valid = (others > 0) & (others < MAX_AGE)
        pairs = zip(np.column_stack([ages, others])[is_valid], sampled[is_valid], strict=True)
        wins = np.array([np.subtract(*compute_ratios(*pair)) > 0 for pair in pairs])
        print(
            f"two candidates {gap} years apart: {wins.mean():.1%} right; "
            f"{wins[ages[is_valid] < 20].mean():.1%} for a face under 20"
        )
    rows = [compute_ratios(np.r_[sample_ages(3), a], f) for a, f in zip(ages, sampled, strict=True)]
    report_calibration("4 candidates by age", [row / row.sum() for row in rows], [3] * len(rows))
    years, _ = compute_date_prior(step=AGE_STEP)
    for count in (1, 3, 6):
        estimates = []
        for _ in range(AGE_TRIALS // 3):
            likelihood = np.ones(len(years))
            for age, face in zip(*sample_people(count), strict=True):
                table = build_age_table(np.array([age]), years)
                likelihood *= (table.alive * table.compute_ratios(face))[:, 0]
            estimates.append(compute_year_range(years, likelihood))
        first, median, last = np.array(estimates).T - int(PHOTO_YEAR)
        print(
            f"date from {count} faces: median error {np.median(np.abs(median))} years, range "
            f"{np.median(last - first + 1)} years (median), "
            f"coverage {np.mean((first <= 0) & (last >= 0)):.0%}"
        )


def evaluate_held_out_families(data: Path, parts: list[str]) -> None:
    fiw, tuning = Fiw(data / "fiw"), load_album_model()
    families = split_validation_families(fiw)[1]
    photos = np.array([p for family in families for ids in family.photos.values() for p in ids])
    (faces,) = extract_features(fiw.dataset, photos, [Embedding()])
    evaluations = {
        "grouping": lambda: evaluate_grouping(fiw, families),
        "ranking": lambda: evaluate_ranking(TrialSampler(faces, families), tuning),
        "calibration": lambda: evaluate_calibration(TrialSampler(faces, families), tuning),
        "joint": lambda: evaluate_joint_naming(TrialSampler(faces, families), tuning),
        "ages": lambda: evaluate_ages(data, tuning),
    }
    for part in parts:
        evaluations[part]()


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    evaluate_held_out_families(Path(sys.argv[1]), sys.argv[2:] or list(PARTS))
