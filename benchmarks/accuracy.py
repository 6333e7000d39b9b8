"""`python -m benchmarks.accuracy DATA [PART...]`: the model card's other figures."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import kinlens
from benchmarks.samples import MIN_FACE_SIDE
from kinlens.core.boxes import compute_areas, compute_iou
from kinlens.core.parallel import map_parallel
from kinlens.datasets.base import Dataset
from kinlens.datasets.fairface import read_fairface
from kinlens.datasets.fiw import Fiw
from kinlens.datasets.wider import read_wider_boxes
from kinlens.detection.age import load_age_calibration
from kinlens.detection.backends import Detector, run_yunet
from kinlens.detection.tiling import detect_tiled
from kinlens.evaluation.features import extract_features
from kinlens.evaluation.subgroups import compute_group_score
from kinlens.kinship.identity import load_identity_model
from kinlens.training.evidence import AGE_CALIBRATION_PART, compute_support_rates


def compute_average_precision(true_boxes: list, detections: list) -> float:
    """Compute AP at IoU 0.5. Matches to faces of at most MIN_FACE_SIDE pixels are ignored."""
    outcomes, positive_count = [], 0
    for boxes, predicted in zip(true_boxes, detections, strict=True):
        is_large, matched = compute_areas(boxes) > MIN_FACE_SIDE**2, set()
        positive_count += is_large.sum()
        for score, ious in zip(predicted.scores, compute_iou(predicted.boxes, boxes), strict=True):
            if ious.max() < 0.5 or is_large[ious.argmax()]:
                outcomes.append((score, ious.max() >= 0.5 and ious.argmax() not in matched))
                matched |= {ious.argmax()} if ious.max() >= 0.5 else set()
    is_correct = np.array([outcome for _, outcome in sorted(outcomes, reverse=True)])
    precision = is_correct.cumsum() / np.arange(1, len(is_correct) + 1)
    return np.maximum.accumulate(precision[::-1])[::-1][is_correct].sum() / positive_count


def evaluate_wider(data_directory: Path) -> None:
    photos = read_wider_boxes(data_directory / "wider", test=True)
    for name, detector in (
        ("kinlens", Detector()),
        ("YuNet-n", partial(run_yunet, data_directory / "yunet/yunet_n_dynamic.onnx")),
    ):
        detections = map_parallel(
            lambda p, f=detector: detect_tiled(kinlens.read_photo(p), f, 0.05), list(photos)
        )
        score = compute_average_precision(list(photos.values()), list(detections))
        print(f"WIDER test part, faces over {MIN_FACE_SIDE} pixels, {name}: AP {score:.1%}")


def evaluate_faces(data_directory: Path) -> None:
    """Print the recall and precision of `kinlens faces` at IoU 0.5."""
    photos = read_wider_boxes(data_directory / "wider", test=True)
    true_count = found_count = 0
    false_sizes = []
    for boxes, result in zip(photos.values(), kinlens.faces_of_each(list(photos)), strict=True):
        detections = np.reshape([face.box for face in result.faces], (-1, 4))
        matches = compute_iou(boxes, detections) >= 0.5
        is_large = compute_areas(boxes) > MIN_FACE_SIDE**2
        true_count += is_large.sum()
        found_count += matches[is_large].any(1).sum()
        false_sizes += np.sqrt(compute_areas(detections[~matches.any(0)])).tolist()
    large_precision, overall_precision = (
        found_count / (found_count + np.sum(np.array(false_sizes) > s)) for s in (MIN_FACE_SIDE, 0)
    )
    print(
        f"`faces`, over {MIN_FACE_SIDE} pixels: recall {found_count / true_count:.3f}, precision "
        f"{large_precision:.3f}; {overall_precision:.3f} with false boxes of any size"
    )


def evaluate_lfw(data_directory: Path) -> None:
    """Print the accuracy of `verify`'s likelihood ratio on each photo's central face."""
    pairs, is_same = [], []
    for fields in map(str.split, (data_directory / "lfw/pairs.txt").read_text().splitlines()[1:]):
        is_same.append(len(fields) == 3)
        a, i, b, j = (fields[0], fields[1], fields[0], fields[2]) if is_same[-1] else fields
        pairs.append(
            [data_directory / f"lfw/lfw/{n}/{n}_{int(k):04}.jpg" for n, k in ((a, i), (b, j))]
        )
    dataset = Dataset("lfw", crops=True)
    photos = np.array([[dataset.add(path, str(path), str(path)) for path in p] for p in pairs])
    (table,) = extract_features(dataset, photos, [kinlens.Embedding()])
    ratios = load_identity_model().predict_log10_lrs(
        table.get_embeddings(photos), table.get_quality(photos)
    )[0]
    correct = ((ratios > np.linspace(-2, 3, 500)[:, None]) == is_same).reshape(500, 10, -1).mean(2)
    best = (correct.sum(1, keepdims=True) - correct).argmax(0)  # on the nine other folds
    print(f"LFW, ten folds: {correct[best, range(10)].mean():.2%}")
    print(f"LFW, decided at a ratio of 1: {compute_group_score(ratios, np.array(is_same))}")


def evaluate_fairface(data_directory: Path) -> None:
    labels = read_fairface(data_directory / "fairface", "val")
    photos = np.arange(len(labels.sex))
    (table,) = extract_features(labels.dataset, photos, [kinlens.Embedding()])
    for relation in ("any", "parent", "sibling"):
        rates = compute_support_rates(kinlens.load_model(), labels, table, photos, relation)
        print(f"matched strangers with a ratio of 2 or more, {relation}: {rates}")
    pairs = labels.draw_matched_pairs(photos)
    is_same = load_identity_model().is_same_person(
        table.get_embeddings(pairs), table.get_quality(pairs)
    )
    is_infant = labels.age_range[pairs[:, 0], 0] == 0
    print(f"taken for one person: {is_same.mean():.2%}; infants {is_same[is_infant].mean():.2%}")
    held_out = np.delete(photos, AGE_CALIBRATION_PART)
    low, median, high = load_age_calibration().predict_quantiles(table.get_embeddings(held_out)).T
    start, end = labels.age_range[held_out].T
    coverage = (np.minimum(high, end) - np.maximum(low, start)).clip(0) / (end - start)
    is_inside = (median >= start) & (median < end)
    print(
        f"age: the estimate is in the labelled range for {is_inside.mean():.1%}; "
        f"the interval covers {coverage.mean():.1%} of ages spread evenly over that range, "
        f"and meets it for {np.mean(coverage > 0):.1%}; width {np.median(high - low):.0f} years"
    )
    print({int(a): round(float(coverage[start == a].mean()), 2) for a in np.unique(start)})


def evaluate_grey(data_directory: Path) -> None:
    """Convert the held-out data sets to greyscale, since they have few greyscale photos."""

    class GreyEmbedding(kinlens.Embedding):
        def describe(self, face):
            pixels = cv2.cvtColor(face.pixels, cv2.COLOR_RGB2GRAY)
            return super().describe(replace(face, pixels=kinlens.read_photo(pixels)))

    model = replace(kinlens.load_model(), describer=GreyEmbedding())
    for name in ("kinfacew-i", "kinfacew-ii", "tskinface"):
        (result,) = kinlens.bench(name, data_directory / name.split("-")[0], model)
        print(f"{name}, all grey: {result.by_group['all']}")


def evaluate_in_laws(data_directory: Path) -> None:
    fiw, model = Fiw(data_directory / "fiw"), kinlens.load_model()
    validation, in_law_trials = fiw.draw_validation_trials(2), fiw.draw_in_law_trials()
    (table,) = extract_features(fiw.dataset, (validation + in_law_trials).photos, [model.describer])
    against_in_laws = validation[validation.kin] + in_law_trials
    for name, trials, among_alike in (
        ("the ratio, against strangers", validation, False),
        ("the ratio, against in-laws", against_in_laws, False),
        ("the second ratio, against in-laws", against_in_laws, True),
    ):
        inputs = table.get_embeddings(trials.photos), table.get_quality(trials.photos)
        ratios, kin = model.predict_log10_lr(*inputs, among_alike=among_alike), trials.kin
        balanced_accuracy = (np.mean(ratios[kin] > 0) + np.mean(ratios[~kin] <= 0)) / 2
        score = replace(compute_group_score(ratios, kin), accuracy=balanced_accuracy)
        print(
            f"FIW validation, {name}: {score}, relatives' median {10 ** np.median(ratios[kin]):.2f}"
        )


if __name__ == "__main__":
    root, *parts = sys.argv[1:] or sys.exit(__doc__)
    for part in (
        evaluate_wider,
        evaluate_faces,
        evaluate_lfw,
        evaluate_fairface,
        evaluate_grey,
        evaluate_in_laws,
    ):
        if part.__name__.removeprefix("evaluate_") in parts or not parts:
            part(Path(root))
