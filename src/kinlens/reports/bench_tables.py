"""The tables that compare a benchmark's methods, and the table of its trials."""

from collections.abc import Iterator, Sequence

import numpy as np

from kinlens.errors import SettingError
from kinlens.evaluation.results import Evaluation, Outcomes, Retrieval
from kinlens.io.tables import format_csv

type Results = Sequence[Evaluation | Retrieval]

METRIC_LABELS = {"auc": "AUC", "cllr": "Cllr", "map": "mAP"}


def ensure_list(results: Results | Evaluation | Retrieval) -> Results:
    items = results if isinstance(results, Sequence) else [results]
    if not items or not all(isinstance(item, Evaluation | Retrieval) for item in items):
        raise SettingError(f"results must come from bench, got {results!r:.40}.", "results")
    return items


def get_outcomes(results: Results) -> dict[str, Outcomes]:
    return {r.method: r.outcomes for r in results if isinstance(r, Evaluation) and r.outcomes}


def _drop_empty_columns(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    names = dict.fromkeys(name for row in rows for name in row)
    filled = [name for name in names if any(row.get(name) for row in rows)]
    return [{name: row.get(name, "") for name in filled} for row in rows]


def _format_rate(value: float | None) -> str:
    return "" if value is None else f"{100 * value:.1f}"


def _build_summary_row(result: Evaluation | Retrieval) -> dict[str, str]:
    if isinstance(result, Retrieval):
        return {
            "method": result.method,
            "mAP": f"{result.map:.3f}",
            "95% interval": "{:.3f} to {:.3f}".format(*result.map_interval),
            **{f"rank {k}": _format_rate(fraction) for k, fraction in result.rank.items()},
            "colour-only mAP": "" if result.colour_only is None else f"{result.colour_only:.3f}",
            "chance mAP": f"{result.chance_map:.3f}",
        }
    leak = result.leak_controlled
    return {
        "method": result.method,
        "accuracy": _format_rate(result.accuracy),
        "95% interval": " to ".join(map(_format_rate, result.intervals["accuracy"])),
        "AUC": f"{result.auc:.3f}",
        "EER": _format_rate(result.eer),
        "Cllr": f"{result.cllr:.3f}",
        "min Cllr": f"{result.min_cllr:.3f}",
        **{f"TAR@{100 * far:g}%": _format_rate(tar) for far, tar in result.tar_at_far.items()},
        "colour-only": _format_rate(result.colour_only),
        "leak-controlled": _format_rate(leak.accuracy if leak else None),
    }


def _build_relation_row(result: Evaluation) -> dict[str, str]:
    parents = {name.replace("_", " "): value for name, value in (result.parents or {}).items()}
    mean = float(np.mean(list(result.by_relation.values())))
    accuracies = result.by_relation | {"mean": mean} | parents
    return {"method": result.method} | {
        name: _format_rate(fraction) for name, fraction in accuracies.items()
    }


def build_tables(results: Results) -> list[list[dict[str, str]]]:
    """The summary, then the accuracy by relation."""
    by_relation = [
        _build_relation_row(result) for result in results if isinstance(result, Evaluation)
    ]
    summary = [_build_summary_row(result) for result in results]
    return [_drop_empty_columns(rows) for rows in (summary, by_relation) if rows]


def build_difference_rows(results: Results) -> list[dict[str, str]]:
    rows = []
    for result in results:
        for metric, difference in result.differences.items():
            scale, digits = (100, 1) if metric == "accuracy" else (1, 3)
            values = difference.estimate, *difference.interval
            estimate, low, high = (f"{scale * value:+z.{digits}f}" for value in values)
            rows.append(
                {
                    "method": result.method,
                    "minus": str(result.reference),
                    "metric": METRIC_LABELS.get(metric, metric),
                    "difference": estimate,
                    "95% interval": f"{low} to {high}",
                    "p": "<0.001" if difference.p_value < 0.001 else f"{difference.p_value:.3f}",
                }
            )
    return rows


def join_tables(results: Results) -> list[dict[str, str]]:
    return [
        {k: v for part in parts for k, v in part.items()}
        for parts in zip(*build_tables(results), strict=True)
    ]


def format_comparison_csv(results: Results) -> str:
    rows = join_tables(results)
    for row, result in zip(rows, results, strict=True):
        for metric, difference in result.differences.items():
            row[f"p of {METRIC_LABELS.get(metric, metric)}"] = f"{difference.p_value:.3g}"
    return format_csv(list({name: None for row in rows for name in row}), rows)


def format_trials_csv(results: Results) -> str:
    if not (outcomes := get_outcomes(results)):
        raise SettingError("results has no trials: they need the task `pair` or `trio`.", "results")
    is_trio = next(iter(outcomes.values())).trials.photos.shape[1] == 3
    photo_columns = ("father", "mother", "child") if is_trio else ("a", "b")
    columns = "method", *photo_columns, "kin", "relation", "fold", "family", "score", "log10_lr"

    def generate_rows() -> Iterator[dict[str, object]]:
        for method, item in outcomes.items():
            trials, dataset = item.trials, item.dataset
            names = [dataset.get_photo_name(photo) for photo in range(len(dataset.photos))]
            values = zip(
                [method] * len(trials),
                *([names[photo] for photo in column] for column in np.roll(trials.photos, -1, 1).T),
                trials.kin.astype(int).tolist(),
                trials.relation.tolist(),
                item.folds.tolist(),
                [dataset.families[photo].strip() for photo in trials.photos[:, 1]],
                item.scores.tolist(),
                item.log10_lr.tolist(),
                strict=True,
            )
            yield from (dict(zip(columns, row, strict=True)) for row in values)

    return format_csv(columns, generate_rows())
