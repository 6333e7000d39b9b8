"""Skin, people and screen results in plain text."""

from typing import Any

from kinlens.reports.dispatch import render_text
from kinlens.reports.formatting import format_percent, format_records, join_text
from kinlens.skin.results import (
    PeopleTag,
    Rates,
    Screened,
    SkinEvaluation,
    SkinMask,
    SkinScore,
    TaggerEvaluation,
    TaggerTraining,
    TrainingResult,
)

ADVISORY_NOTE = "This is advice only. No file was changed."


@render_text.register(SkinMask)
def format_mask(result: SkinMask) -> str:
    percentage = format_percent(result.skin_fraction)
    return result.note or f"{result.photo}: {percentage} skin ({result.model} model)"


def _build_score_row(score: SkinScore) -> dict[str, object]:
    counts = score.confusion
    return {
        "model": score.model,
        "AUC": f"{score.auc:.3f}",
        "EER": format_percent(score.eer),
        "F1": f"{score.f1:.3f}",
        "best F1": f"{score.best_f1:.3f}",
        "skin found": f"{counts.true_positives:,}",
        "skin missed": f"{counts.false_negatives:,}",
        "false alarms": f"{counts.false_positives:,}",
        "rightly rejected": f"{counts.true_negatives:,}",
    } | ({} if score.milliseconds is None else {"ms a photo": f"{score.milliseconds:.1f}"})


def build_evaluation_tables(result: SkinEvaluation) -> dict[str, list[dict[str, object]]]:
    tables: dict[str, list[dict[str, object]]] = {
        "Skin models": [_build_score_row(score) for score in result.models],
        "Detection rate by the lightness of the photo's skin": [
            {"model": score.model, **{group: format_percent(rate) for group, rate in rates.items()}}
            for score in result.models
            if (rates := score.detection_by_lightness)
        ],
        "Classifiers on the same pixels": [_build_score_row(score) for score in result.classifiers],
    }
    return {title: rows for title, rows in tables.items() if rows}


def format_evaluation_summary(result: SkinEvaluation) -> str:
    return f"{result.pixels:,} pixels, {format_percent(result.skin_share)} skin; {result.protocol}."


@render_text.register(SkinEvaluation)
def format_evaluation(result: SkinEvaluation) -> str:
    tables = build_evaluation_tables(result)
    parts = [f"{title}\n{format_records(rows)}" for title, rows in tables.items()]
    summary = format_evaluation_summary(result)
    return join_text(summary, *parts, skipped=result.left_out, separator="\n\n")


def build_rate_rows(heading: str, rates_by_name: dict[str, Rates]) -> list[dict[str, object]]:
    return [
        {
            heading: name,
            "detected": format_percent(rates.detection_rate),
            "false alarms": format_percent(rates.false_alarm_rate),
            "accuracy": format_percent(rates.accuracy),
            "AUC": "-" if rates.auc is None else f"{rates.auc:.3f}",
            "examples": rates.examples,
        }
        for name, rates in rates_by_name.items()
    ]


@render_text.register(TrainingResult)
def format_training_result(result: TrainingResult[Any]) -> str:
    table = format_records(build_rate_rows("held out", result.rates))
    return join_text("The model is fitted.", table, skipped=result.left_out)


def build_tagger_rows(result: TaggerEvaluation) -> list[dict[str, object]]:
    rows = build_rate_rows("classifier", result.rates)
    if isinstance(result, TaggerTraining):
        for row, kind in zip(rows, result.rates, strict=True):
            row["training accuracy"] = format_percent(result.training_accuracy[kind])
    return rows


def format_tagger_summary(result: TaggerEvaluation) -> str:
    return (
        f"{result.photos:,} photos; {result.protocol}. Always predicting the larger class has an "
        f"accuracy of {format_percent(result.majority_rate)}."
    )


@render_text.register(TaggerEvaluation)
def format_tagger_evaluation(result: TaggerEvaluation) -> str:
    table = format_records(build_tagger_rows(result))
    return join_text(format_tagger_summary(result), table, skipped=result.left_out)


@render_text.register(PeopleTag)
def format_people_tags(tags: list[PeopleTag]) -> str:
    def format_line(tag: PeopleTag) -> str:
        if tag.score is None:
            return f"Error: {tag.error}" if tag.error else f"Cannot tell: {tag.note}"
        times = ", ".join(f"{start:g} to {end:g} s" for start, end in tag.ranges or ())
        finding = "person" if tag.person else "no person"
        return f"{tag.photo}: {finding} ({tag.score:.2f}) {times}".rstrip()

    return "\n".join(map(format_line, tags))


def format_screen_verdict(result: Screened) -> str:
    if result.flagged is None:
        return "cannot tell"
    return f"flagged for review, by its {' and '.join(result.by)}" if result.by else "not flagged"


@render_text.register(Screened)
def format_screened(results: list[Screened]) -> str:
    def format_line(result: Screened) -> str:
        if result.error:
            return f"Error: {result.error}"
        note = f". {result.note}" if result.note else ""
        return f"{result.path}: {format_screen_verdict(result)}{note}"

    return "\n".join([*map(format_line, results), ADVISORY_NOTE])
