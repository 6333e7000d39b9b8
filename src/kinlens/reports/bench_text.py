"""Benchmarks and training in plain text."""

from collections.abc import Mapping, Sequence
from typing import Any

from kinlens.evaluation.results import Evaluation, Retrieval, Trained
from kinlens.reports.bench_tables import Results, build_difference_rows, build_tables, ensure_list
from kinlens.reports.dispatch import render_text
from kinlens.reports.formatting import format_count, format_percent, format_records, join_text

type Rows = Sequence[Mapping[str, object]]


def format_summary(result: Evaluation | Retrieval) -> list[str]:
    size = (
        format_count(result.trials, result.task)
        if isinstance(result, Evaluation)
        else f"{format_count(result.probes, 'probe')}, about {result.gallery:,} gallery faces each"
    )
    lines = [f"{result.dataset}: {size}; {result.protocol}."]
    if result.faces_found is None:
        lines.append("No photo was read, so the same-photo leak was not measured.")
    else:
        rate = format_percent(result.faces_found, 2)
        lines.append(f"The detector found a face in {rate} of the photos.")
    if isinstance(result, Evaluation) and (leak := result.leak_controlled):
        lines.append(
            f"Leak-controlled: {format_count(leak.trials, result.task)} whose strangers match "
            "the kin in colour and light. "
            f"Colour alone gets {format_percent(leak.colour_only)} there."
        )
    return lines


def build_detail_tables(results: Results) -> dict[str, Rows]:
    tables: dict[str, Rows] = {}
    if differences := build_difference_rows(results):
        tables["Paired family bootstrap"] = differences
    for result in results:
        tables |= _build_finding_tables(result)
    return tables


def _build_finding_tables(result: Evaluation | Retrieval) -> dict[str, Rows]:
    if not isinstance(result, Evaluation):
        return {}
    groups = [
        {
            "group": name,
            "trials": score.trials,
            "accuracy": score.accuracy,
            "Cllr": f"{score.cllr:.3f}",
            "strangers_above_10": format_percent(score.strangers_above_10),
        }
        for name, score in result.by_group.items()
    ]
    findings: dict[str, Any] = result.findings | {"by_group": groups}
    return {
        f"{result.method}: {title.replace('_', ' ')}": [
            {
                k.replace("_", " "): format_percent(v) if k == "accuracy" else v
                for k, v in row.items()
            }
            for row in rows
        ]
        for title, rows in findings.items()
        if isinstance(rows, list) and rows and isinstance(rows[0], dict)
    }


@render_text.register(Evaluation | Retrieval)
def format_benchmark(results: Results | Evaluation | Retrieval) -> str:
    results = ensure_list(results)
    parts = ["\n".join(format_summary(results[0]))]
    parts += [format_records(rows) for rows in build_tables(results)]
    parts += [
        f"{title}\n" + format_records(rows) for title, rows in build_detail_tables(results).items()
    ]
    return join_text(*parts, skipped=results[0].left_out, separator="\n\n")


@render_text.register(Trained)
def format_trained(trained: Trained) -> str:
    examples = f"{trained.kin_trials:,} kin examples of {trained.families:,} families"
    summary = f"Fitted `{trained.method}` on {examples}."
    relations = f"Calibrated for: {', '.join(trained.relations)}."
    return join_text(summary, relations, skipped=trained.left_out)
