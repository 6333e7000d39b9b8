"""Skin masks, evaluations, models, taggers and screens as pages."""

from typing import Any, cast

import numpy as np
from matplotlib.colors import LogNorm, hsv_to_rgb, rgb_to_hsv

from kinlens.core.arrays import Floats, Photo
from kinlens.detection.extraction import create_preview
from kinlens.reports import skin_text as text
from kinlens.reports.dispatch import render_page
from kinlens.reports.formatting import format_percent
from kinlens.reports.montage import draw_montage
from kinlens.reports.page import Section, Sheet
from kinlens.reports.plots import create_figure, plot_roc, rasterize_plot
from kinlens.skin.colour import (
    DEFAULT_PRIOR,
    SkinHistogram,
    SkinMixture,
    SkinModel,
    get_bin_centres,
    pool_counts,
)
from kinlens.skin.masks import draw_overlay
from kinlens.skin.results import (
    Rates,
    Screened,
    SkinEvaluation,
    SkinMask,
    TaggerEvaluation,
    TaggerExample,
    TrainingResult,
)

HUE_BINS, SATURATION_BINS = 48, 16
VIEWPOINTS = ((20, -60), (15, 140), (65, -100))
# Two planes that hold the grey axis.
CHROMA_AXES = {
    "red to cyan": np.array([2, -1, -1]) / 6**0.5,
    "green to blue": np.array([0, 1, -1]) / 2**0.5,
}


@render_page.register(SkinMask)
def render_mask(result: SkinMask) -> Sheet:
    assert result.pixels is not None
    pictures = {"The photo": create_preview(result.pixels)}
    if result.mask is not None:
        pictures["Its skin"] = create_preview(draw_overlay(result.pixels, result.mask))
    return Sheet("Skin", [Section("", text.format_mask(result), pictures)])


@render_page.register(SkinEvaluation)
def render_evaluation(result: SkinEvaluation) -> Sheet:
    groups = {"Skin models": result.models, "Classifiers": result.classifiers}
    plots = {
        title: plot_roc({s.model: s.roc for s in scores if s.roc})
        for title, scores in groups.items()
        if scores
    }
    tables = [
        Section(title, table=rows) for title, rows in text.build_evaluation_tables(result).items()
    ]
    return Sheet(
        "Skin evaluation", [Section("", text.format_evaluation_summary(result), plots), *tables]
    )


def _build_rates_section(
    summary: str, rates_by_name: dict[str, Rates], rows: list[dict[str, object]]
) -> Section:
    curves = {name: rates.roc for name, rates in rates_by_name.items() if rates.roc}
    return Section("", summary, {"ROC curve": plot_roc(curves)} if curves else {}, rows)


def _build_file_sections(title: str, lines: tuple[str, ...]) -> list[Section]:
    return [Section(title, table=[{"file": line} for line in lines])] if lines else []


def _draw_examples(examples: list[TaggerExample]) -> Photo:
    tiles = [np.vstack([example.thumbnail, example.overlay]) for example in examples]
    width = max(max(example.thumbnail.shape) for example in examples)
    labels = [f"{example.name}\nscore {example.score:.2f}" for example in examples]
    return draw_montage(tiles, len(tiles), width, labels)


@render_page.register(TaggerEvaluation)
def render_tagger(result: TaggerEvaluation) -> Sheet:
    summary, rows = text.format_tagger_summary(result), text.build_tagger_rows(result)
    sections = [_build_rates_section(summary, result.rates, rows)]
    caption = "The most confident photos of each outcome, each above its skin-coloured pixels."
    for kind, outcomes in result.examples.items():
        pictures = {
            f"{kind.capitalize()}: {outcome}": _draw_examples(examples)
            for outcome, examples in outcomes.items()
            if examples
        }
        sections.append(Section(f"Examples of the {kind}", caption, pictures, wide=True))
    return Sheet("The people tagger", sections + _build_file_sections("Left out", result.left_out))


@render_page.register(TrainingResult)
def render_training_result(result: TrainingResult[Any]) -> Sheet:
    if isinstance(result.model, SkinModel):
        return cast(Sheet, render_model(result.model))  # registration erases the return type
    # A screen's results hold no pixels, so its reports cannot embed a flagged picture.
    summary = "Rates over five folds, at a probability of 0.5. Files are named, and never shown."
    sections = [
        _build_rates_section(summary, result.rates, text.build_rate_rows("branch", result.rates)),
        *_build_file_sections("Missed", result.misses),
        *_build_file_sections("False alarms", result.false_alarms),
        *_build_file_sections("Left out", result.left_out),
    ]
    return Sheet("The content screen", sections)


@render_page.register(Screened)
def render_screened(results: list[Screened]) -> Sheet:
    rows = [
        {
            "file": result.path,
            "decision": text.format_screen_verdict(result),
            "image score": format_percent(result.image_score),
            "text score": format_percent(result.text_score),
            "note": result.error or result.note or "",
        }
        for result in sorted(results, key=lambda result: not result.flagged)
    ]
    flagged_count = sum(bool(result.flagged) for result in results)
    summary = f"Flagged for review: {flagged_count:,} of {len(results):,}. {text.ADVISORY_NOTE}"
    return Sheet("The content screen", [Section("", summary, table=rows)])


@render_page.register(SkinHistogram | SkinMixture)
def render_model(model: SkinModel) -> Sheet:
    bins = min(32, len(model.ratios_))
    other, skin = pool_counts(np.exp(model.densities_), bins).reshape(2, -1)
    densities = {
        "All colours": DEFAULT_PRIOR * skin + (1 - DEFAULT_PRIOR) * other,
        "Skin": skin,
        "Not skin": other,
    }
    colours, sections = get_bin_centres(bins), []
    for title, density in densities.items():
        pictures = {
            f"{title}: histogram": _plot_scatter(density, colours),
            f"{title}: surfaces and contours": _plot_projections(density, colours),
        }
        sections.append(Section(title, pictures=pictures, wide=True))
    caption = "Each distribution, summed over brightness. Hue is the angle, saturation the radius."
    pictures = {"Hue and saturation": _plot_hue_saturation(densities, bins)}
    sections.append(Section("Hue and saturation", caption, pictures, wide=True))
    return Sheet("Skin and non-skin colours", sections)


def compute_hue_saturation_histograms(densities: list[Floats], bins: int) -> Floats:
    """Return each flattened RGB density summed into (HUE_BINS, SATURATION_BINS)."""
    # Hue varies within an RGB bin, so bin centres alone would leave empty cells.
    colours = np.random.default_rng(0).integers(0, 256, (400_000, 3))
    indices = np.ravel_multi_index(tuple((colours * bins // 256).T), (bins,) * 3)
    weights = 1 / np.bincount(indices)[indices]
    hue, saturation, _ = rgb_to_hsv(colours / 255).T
    shape, ranges = (HUE_BINS, SATURATION_BINS), ((0, 1), (0, 1))
    return np.array(
        [
            np.histogram2d(hue, saturation, shape, ranges, weights=density[indices] * weights)[0]
            for density in densities
        ]
    )


def _plot_hue_saturation(densities: dict[str, Floats], bins: int) -> Photo:
    figure = create_figure(12, 4)
    histograms = compute_hue_saturation_histograms(list(densities.values()), bins)
    peak = float(histograms.max())
    norm = LogNorm(floor := peak / 1000, peak)
    angles, radii = np.linspace(0, 2 * np.pi, HUE_BINS + 1), np.linspace(0, 1, SATURATION_BINS + 1)
    hues = (np.arange(HUE_BINS) + 0.5) / HUE_BINS
    ring = hsv_to_rgb(np.column_stack([hues, np.ones((HUE_BINS, 2))]))
    for index, (title, histogram) in enumerate(zip(densities, histograms, strict=True), 1):
        axes = figure.add_subplot(1, 3, index, projection="polar")
        mesh = axes.pcolormesh(angles, radii, histogram.T.clip(floor), norm=norm, cmap="Greys")
        axes.bar(2 * np.pi * hues, 0.08, angles[1], 1, color=ring)
        axes.set(title=title, rlabel_position=270, yticks=[0.5, 1])
        axes.set(ylim=(0, 1.08), xticks=np.radians(np.arange(0, 360, 60)))
    figure.colorbar(mesh, ax=figure.axes, label="probability per cell", shrink=0.8)
    return rasterize_plot(figure)


def _plot_scatter(density: Floats, colours: Floats) -> Photo:
    figure, top_bins = create_figure(11, 3.8), np.argsort(density)[-1500:]
    for index, (elevation, azimuth) in enumerate(VIEWPOINTS, 1):
        axes = figure.add_subplot(1, 3, index, projection="3d", elev=elevation, azim=azimuth)
        sizes = 90 * np.sqrt(density[top_bins] / density.max())
        axes.scatter(
            *colours[top_bins].T, s=sizes, c=colours[top_bins] / 255, depthshade=False, linewidths=0
        )
        axes.set(xlabel="R", ylabel="G", zlabel="B", xlim=(0, 255), ylim=(0, 255), zlim=(0, 255))
        axes.set_box_aspect(None, zoom=0.85)
    return rasterize_plot(figure)


def _plot_projections(density: Floats, colours: Floats) -> Photo:
    figure = create_figure(13, 3.4)
    for index, (name, axis) in enumerate(CHROMA_AXES.items()):
        sums, grey, hue = np.histogram2d(
            colours.mean(1), colours @ axis, (16, 21), ((0, 256), (-137, 137)), weights=density
        )
        x, y = np.meshgrid((grey[1:] + grey[:-1]) / 2, (hue[1:] + hue[:-1]) / 2, indexing="ij")
        labels = {"xlabel": "black to white", "ylabel": " to ".join(name.split(" to ")[::-1])}
        surface = figure.add_subplot(1, 4, 2 * index + 1, projection="3d", zticks=[], **labels)
        surface.plot_surface(x, y, sums, cmap="viridis")
        surface.set_box_aspect(None, zoom=0.85)
        figure.add_subplot(1, 4, 2 * index + 2, **labels).contour(
            x, y, sums, sums.max() * np.geomspace(0.01, 0.9, 8)
        )
    return rasterize_plot(figure)
