"""Benchmark a method at finding a person's relatives in a gallery."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from kinlens.core.arrays import Booleans, Floats, Integers
from kinlens.core.parallel import Progress, track_progress
from kinlens.datasets.base import Dataset, Trials
from kinlens.errors import DataError
from kinlens.evaluation.features import FeatureTable
from kinlens.evaluation.fitting import fit_scorer
from kinlens.evaluation.results import Retrieval
from kinlens.features.base import compute_fusion_weights
from kinlens.kinship.methods import Method, method_named
from kinlens.ml.bootstrap import bootstrap_differences, linearize_mean
from kinlens.ml.metrics import compute_average_precision, compute_percentile_interval

type Query = tuple[Integers, Integers, Booleans]  # the probe's photos, the gallery, which are kin
type Rankings = list[Booleans]  # for each probe, which gallery photos are kin, by descending score

RANKS = (1, 5, 10, 20)


def generate_queries(dataset: Dataset, test: Trials) -> Iterator[Query]:
    """Yield one query per family, for the member with the most known relatives."""
    family = dataset.family
    if dataset.retrieval:
        gallery = dataset.retrieval.gallery
        yield from ((p, gallery, family[gallery] == family[p[0]]) for p in dataset.retrieval.probes)
        return
    person = np.unique(dataset.persons, return_inverse=True)[1]
    shot = np.unique(dataset.shots, return_inverse=True)[1]
    relatives: dict[int, set[int]] = defaultdict(set)
    for a, b in person[test.photos[test.kin]].tolist():
        relatives[a].add(b)
        relatives[b].add(a)
    photos = np.unique(test.photos)
    for members in (photos[family[photos] == label] for label in np.unique(family[photos])):
        probe = max(sorted(set(person[members].tolist())), key=lambda p: len(relatives[p]))
        probe_photos = members[person[members] == probe]
        is_kin = np.isin(person[photos], list(relatives[probe]))
        # Exclude family members of unknown relation, and faces from the probe's source photos.
        keep = (is_kin | (family[photos] != family[probe_photos[0]])) & ~np.isin(
            shot[photos], shot[probe_photos]
        )
        yield probe_photos, photos[keep], is_kin[keep]


def rank_galleries(
    method: Method, table: FeatureTable, is_usable: Booleans, progress: Progress | None
) -> Rankings:
    dataset, rankings = table.dataset, []
    for split in dataset.splits:
        scorer = fit_scorer(method, table, table.select_usable(split.train))
        queries = list(generate_queries(dataset, split.test))
        label = f"{method.name} probes"
        for probe, gallery, is_kin in track_progress(queries, len(queries), label, progress):
            probe, usable = probe[is_usable[probe]], is_usable[gallery]
            if not len(probe) or not is_kin[usable].any():
                continue
            weights = compute_fusion_weights(table.get_quality(probe))
            fused = method.describer.fuse(table.get_embeddings(probe), weights)
            scores = []
            for batch in table.split_batches(gallery[usable, None]):
                pairs = np.broadcast_arrays(fused, table.get_embeddings(batch[:, 0]))
                scores.append(scorer.decision_function(np.stack(pairs, 1)))
            # Ties are broken at random: the gallery's own order would put a family together.
            tiebreak = np.random.default_rng(0).random(usable.sum())
            rankings.append(is_kin[usable][np.lexsort([tiebreak, -np.concatenate(scores)])])
    if not rankings:
        raise DataError(f"{dataset.name} has no probe with a relative in the gallery.")
    return rankings


def _compute_precisions(rankings: Iterable[Booleans]) -> Floats:
    return np.array([compute_average_precision(ranking) for ranking in rankings])


def evaluate_retrieval(
    jobs: Mapping[str, tuple[Method, FeatureTable]],
    dataset: Dataset,
    colour: FeatureTable | None,
    errors: tuple[str, ...],
    seed: int,
    progress: Progress | None,
) -> list[Retrieval]:
    """Evaluate each method on the photos that all cover, and test its difference from the first."""
    is_usable = np.asarray(np.all([table.row >= 0 for _, table in jobs.values()], axis=0))
    faces_found = colour_only = None
    if colour:
        tested = np.concatenate([split.test.photos.ravel() for split in dataset.splits])
        photos = dataset.retrieval.gallery if dataset.retrieval else tested
        by_colour = rank_galleries(method_named("colour-only"), colour, is_usable, None)
        faces_found = colour.compute_detection_rate(photos[is_usable[photos]])
        colour_only = float(_compute_precisions(by_colour).mean())
    ranked = {name: rank_galleries(*job, is_usable, progress) for name, job in jobs.items()}
    first = next(iter(ranked))
    reference = {"map": linearize_mean(_compute_precisions(ranked[first]))}

    def evaluate_method(name: str, rankings: Rankings) -> Retrieval:
        rng, precision = np.random.default_rng(seed), _compute_precisions(rankings)
        resampled = rng.choice(precision, (1000, len(rankings)))
        probes = np.column_stack([np.arange(len(rankings))] * 2)
        own = {"map": linearize_mean(precision)}
        return Retrieval(
            dataset=dataset.name,
            task="rank",
            method=name,
            protocol=dataset.protocol,
            faces_found=faces_found,
            left_out=errors,
            reference=None if name == first else first,
            probes=len(rankings),
            gallery=round(float(np.mean([len(ranking) for ranking in rankings]))),
            map=float(precision.mean()),
            map_interval=compute_percentile_interval(resampled.mean(1)),
            rank={k: float(np.mean([ranking[:k].any() for ranking in rankings])) for k in RANKS},
            chance_map=float(_compute_precisions(map(rng.permutation, rankings)).mean()),
            colour_only=colour_only,
            differences={}
            if name == first
            else bootstrap_differences(own, reference, probes, seed),
        )

    return [evaluate_method(name, rankings) for name, rankings in ranked.items()]
