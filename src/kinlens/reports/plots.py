"""Plots as pixels or vectors, drawn without a screen and without pyplot's global state."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from kinlens.core.arrays import Floats, Integers, Photo
from kinlens.io.files import atomic_write
from kinlens.ml.metrics import Roc


def create_figure(width: float = 5.2, height: float = 4.2) -> Figure:
    return Figure(figsize=(width, height), dpi=130, layout="constrained")


def create_axes(x_label: str, y_label: str) -> Axes:
    axes = create_figure().add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def rasterize_plot(plot: Axes | Figure) -> Photo:
    figure = plot.get_figure(root=True)
    assert figure is not None
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def write_vector_plot(axes: Axes, path: Path) -> None:
    """Write a PDF or an SVG file, which is the same for the same plot."""
    figure, image_format = axes.get_figure(root=True), path.suffix[1:]
    assert figure is not None
    metadata = {"CreationDate" if image_format == "pdf" else "Date": None}
    # Publishers refuse the Type 3 fonts that Matplotlib embeds by default.
    with rc_context({"pdf.fonttype": 42, "svg.hashsalt": "kinlens"}), atomic_write(path) as file:
        figure.savefig(file, format=image_format, metadata=metadata)


def _escape_label(label: str) -> str:
    """Matplotlib reads dollar signs as mathematics."""
    return label.replace("$", r"\$")


def plot_lines(
    lines: Mapping[str, tuple[Floats | Integers, Floats]],
    x_label: str,
    y_label: str,
    *,
    diagonal: bool = False,
    marker: str = "o",
) -> Axes:
    axes = create_axes(x_label, y_label)
    if diagonal:
        axes.plot([0, 1], [0, 1], ":", color="grey")
    for label, (xs, ys) in lines.items():
        axes.plot(xs, ys, marker=marker, markersize=3.5, label=_escape_label(label))
    if any(lines):
        axes.legend(frameon=False, fontsize=9)
    return axes


def plot_roc(curves: Mapping[str, Roc]) -> Photo:
    lines = {
        f"{name} (AUC {roc.auc:.3f})": (roc.false_alarm_rate, roc.detection_rate)
        for name, roc in curves.items()
    }
    return rasterize_plot(
        plot_lines(lines, "false alarm rate", "detection rate", diagonal=True, marker="")
    )
