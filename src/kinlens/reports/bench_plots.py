"""A benchmark's plots, for its report and as vector figures."""

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from kinlens.core.arrays import Booleans, Floats
from kinlens.evaluation.results import Evaluation, Outcomes, Retrieval
from kinlens.ml.metrics import Confusion, Roc, compute_reliability_curve
from kinlens.ml.neighbours import find_neighbours
from kinlens.reports.bench_tables import Results, get_outcomes
from kinlens.reports.plots import create_axes, plot_lines

DET_PERCENTAGES = (0.1, 0.5, 2, 5, 10, 20, 40, 60, 80, 95)
TOY_NEIGHBOUR_COUNT, TOY_CLASS_SIZE = 5, 40


def plot_benchmark(results: Results) -> dict[str, Axes]:
    """Return the plots by title."""
    if not (outcomes := get_outcomes(results)):
        ranks = {r.method: r.rank for r in results if isinstance(r, Retrieval)}
        lines = {name: (np.array([*r]), np.array([*r.values()])) for name, r in ranks.items()}
        axes = plot_lines(lines, "rank k", "fraction of probes with a relative in the top k")
        axes.set(xticks=[k for rank in ranks.values() for k in rank], ylim=(0, 1.02))
        return {"CMC": axes}
    curves = {name: Roc.from_scores(o.scores, o.trials.kin) for name, o in outcomes.items()}
    reliability = {
        name: compute_reliability_curve(o.log10_lr, o.trials.kin) for name, o in outcomes.items()
    }
    plots = {
        "ROC": _plot_roc(curves),
        "DET": _plot_det(curves),
        "Tippett": _plot_tippett(outcomes),
        "Reliability": plot_lines(
            reliability, "probability of kinship, at even odds", "fraction of kin", diagonal=True
        ),
    }
    sweeps = {
        result.method: tuple(np.array([[row["neighbours"], row["accuracy"]] for row in rows]).T)
        for result in results
        if isinstance(result, Evaluation) and (rows := result.findings.get("neighbour_sweep"))
    }
    if sweeps:
        lines = {name: (counts, 100 * accuracies) for name, (counts, accuracies) in sweeps.items()}
        plots["Neighbour sweep"] = plot_lines(lines, "number of neighbours k", "accuracy (%)")
        plots["k-NN on toy data"] = _plot_toy_neighbours()
    return plots


def _plot_roc(curves: dict[str, Roc]) -> Axes:
    lines = {
        f"{name} (AUC {roc.auc:.3f})": (roc.false_alarm_rate, roc.detection_rate)
        for name, roc in curves.items()
    }
    return plot_lines(lines, "false accept rate", "true accept rate", diagonal=True, marker="")


def _plot_det(curves: dict[str, Roc]) -> Axes:
    def compute_deviates(rates: Floats) -> Floats:
        return np.asarray(ndtri(rates.clip(1e-6, 1 - 1e-6)))

    lines = {
        f"{name} (EER {roc.equal_error_rate:.1%})": (
            compute_deviates(roc.false_alarm_rate),
            compute_deviates(1 - roc.detection_rate),
        )
        for name, roc in curves.items()
    }
    axes = plot_lines(lines, "false accept rate (%)", "false reject rate (%)", marker="")
    ticks, labels = compute_deviates(np.array(DET_PERCENTAGES) / 100), [*map(str, DET_PERCENTAGES)]
    limits = ticks[0], ticks[-1]
    axes.plot(limits, limits, ":", color="grey")
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.set(xlim=limits, ylim=limits)
    return axes


def _plot_tippett(outcomes: dict[str, Outcomes]) -> Axes:
    def compute_survival(item: Outcomes, mask: Booleans) -> tuple[Floats, Floats]:
        ratios = np.sort(item.log10_lr[mask])
        return ratios.repeat(2), np.linspace(1, 0, len(ratios) + 1).repeat(2)[1:-1]

    lines = {name: compute_survival(item, item.trials.kin) for name, item in outcomes.items()}
    x_label = "log10 likelihood ratio (solid: kin; dashed: non-kin)"
    axes = plot_lines(lines, x_label, "fraction of trials at or above", marker="")
    for line, item in zip(list(axes.lines), outcomes.values(), strict=True):
        axes.plot(*compute_survival(item, ~item.trials.kin), "--", color=line.get_color())
    axes.axvline(0, linestyle=":", color="grey")
    return axes


def _plot_toy_neighbours() -> Axes:
    """Show one query's vote, and the leave-one-out outcomes, on two Gaussian classes."""
    kin: Booleans = np.arange(2 * TOY_CLASS_SIZE) < TOY_CLASS_SIZE
    points = np.random.default_rng(0).normal(np.where(kin, 3, 4.5)[:, None], 1, (len(kin), 2))
    votes = kin[find_neighbours(points, points, TOY_NEIGHBOUR_COUNT)]
    counts = Confusion.from_predictions(np.greater(votes.mean(1), 0.5), kin)
    query = np.array([3.6, 3.9])
    (nearest,) = find_neighbours(query[None], points, TOY_NEIGHBOUR_COUNT)
    axes = create_axes("difference in feature 1", "difference in feature 2")
    axes.scatter(points[kin, 0], points[kin, 1], s=18, label="kin")
    axes.scatter(points[~kin, 0], points[~kin, 1], s=18, marker="s", label="non-kin")
    for neighbour in points[nearest]:
        axes.plot(*np.column_stack([query, neighbour]), color="black", linewidth=0.7)
    label = f"query: {kin[nearest].sum()} of its {TOY_NEIGHBOUR_COUNT} neighbours are kin"
    axes.scatter(query[0], query[1], s=90, marker="*", color="black", label=label)
    x, y = points[nearest].T
    axes.scatter(x, y, s=80, facecolors="none", edgecolors="black", linewidths=0.7)
    axes.set_aspect("equal", "datalim")
    axes.legend(fontsize=8)
    axes.set_title(
        f"Leave-one-out: {counts.true_positives} true and {counts.false_positives} false accepts,\n"
        f"{counts.true_negatives} true and {counts.false_negatives} false rejects",
        fontsize=9,
    )
    return axes
