"""Eigenface results in plain text."""

from collections.abc import Mapping
from typing import Any

from kinlens.eigenfaces.results import (
    EigenLab,
    FaceCheck,
    FitSummary,
    FoundRegions,
    Projection,
    Recognition,
    Threshold,
    Verification,
)
from kinlens.reports.dispatch import render_text
from kinlens.reports.formatting import (
    format_count,
    format_percent,
    format_records,
    format_table,
    join_text,
)

type Rows = list[dict[str, object]]


def format_number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.2f}"


def build_threshold_rows(thresholds: Mapping[str, Threshold]) -> Rows:
    return [
        {
            "test": name,
            "threshold": format_number(threshold.value),
            "false positives": f"{threshold.false_positives:,} of {threshold.negatives:,}",
            "false positive rate": format_percent(threshold.false_positive_rate),
            "false negatives": f"{threshold.false_negatives:,} of {threshold.positives:,}",
            "false negative rate": format_percent(threshold.false_negative_rate),
        }
        for name, threshold in thresholds.items()
    ]


@render_text.register(FitSummary)
def format_fit_summary(built: FitSummary[Any]) -> str:
    summary = (
        f"{format_count(built.faces, 'face')} under {format_count(built.people, 'name')}, at "
        f"{built.size[0]}x{built.size[1]}. K = {built.components} keeps "
        f"{format_percent(built.variance_kept)} of the training variance."
    )
    table = format_records(build_threshold_rows(built.thresholds))
    return join_text(summary, table, skipped=built.left_out)


@render_text.register(Projection)
def format_projection(result: Projection) -> str:
    coefficients = " ".join(f"{value:.1f}" for value in result.coefficients)
    return f"{result.photo}: reconstruction MSE {result.mse:,.2f}\ncoefficients: {coefficients}"


@render_text.register(FaceCheck)
def format_face_check(result: FaceCheck) -> str:
    cost = "" if result.cost == result.mse else f"; cost {format_number(result.cost)}"
    return (
        f"{result.photo} is {'a' if result.is_face else 'not a'} face "
        f"(MSE {format_number(result.mse)}{cost}, threshold {format_number(result.threshold)})"
    )


@render_text.register(Verification)
def format_verification(result: Verification) -> str:
    return (
        f"{result.photo} is {'accepted' if result.accepted else 'rejected'} as {result.name} "
        f"(MSE {format_number(result.mse)}, threshold {format_number(result.threshold)})"
    )


@render_text.register(Recognition)
def format_recognition(result: Recognition) -> str:
    rows = [(match.rank, match.name, format_number(match.mse)) for match in result.matches]
    truth = [f"rank of {result.truth}: {result.rank_of_truth}"] if result.truth else []
    table = format_table([("rank", "name", "MSE"), *rows])
    return "\n".join([table, f"confidence: {format_number(result.confidence)}", *truth])


def build_region_rows(result: FoundRegions) -> Rows:
    return [
        {"rank": rank, "box": list(item.box), "scale": item.scale, "cost": format_number(item.cost)}
        for rank, item in enumerate(result.regions, 1)
    ]


def format_search_summary(result: FoundRegions) -> str:
    regions, scales = format_count(len(result.regions), "region"), result.scales
    scale_range = f"{format_count(len(scales), 'scale')} from {scales[0]} to {scales[-1]}"
    return f"{result.photo}: {regions} by the {result.score} score at {scale_range}."


@render_text.register(FoundRegions)
def format_regions(result: FoundRegions) -> str:
    return join_text(format_search_summary(result), format_records(build_region_rows(result)))


def format_lab_summary(lab: EigenLab, separator: str = "\n") -> str:
    accuracy, fisher = format_percent(lab.accuracy_by_k[lab.components]), lab.fisherfaces_accuracy
    data = (
        f"{format_count(lab.training_faces, 'training face')} under "
        f"{format_count(lab.people, 'name')} and {format_count(lab.test_faces, 'test face')}, "
        f"at {lab.size[0]}x{lab.size[1]}; {lab.protocol}."
    )
    outcome = f"At K = {lab.components}, eigenfaces name {accuracy} of the test faces rightly."
    outcome += "" if fisher is None else f" Fisherfaces: {format_percent(fisher)}."
    return join_text(data, outcome, *lab.notes, skipped=lab.left_out, separator=separator)


def build_accuracy_rows(lab: EigenLab) -> Rows:
    """Return a row for each K, with a column for each face size."""
    curves = lab.accuracy_by_size_and_k.items()
    return [
        {"K": k, **{size: format_percent(curve.get(k)) for size, curve in curves}}
        for k in lab.accuracy_by_k
    ]


@render_text.register(EigenLab)
def format_lab(lab: EigenLab) -> str:
    thresholds = {"verification": lab.verification} if lab.verification else {}
    thresholds |= {f"face or not, by {name}": value for name, value in lab.face_or_not.items()}
    accuracies = f"Accuracy by K and face size\n{format_records(build_accuracy_rows(lab))}"
    errors = format_records(build_threshold_rows(thresholds))
    return "\n\n".join([format_lab_summary(lab), accuracies, errors])
