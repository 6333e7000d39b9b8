"""A benchmark as a page: plots, tables, the worst errors, and every pair."""

from typing import Any

import numpy as np

from kinlens.core.arrays import Floats, Photo
from kinlens.core.parallel import map_outcomes
from kinlens.detection.geometry import SIDE, crop_thumbnail
from kinlens.evaluation.results import Evaluation, Outcomes, Retrieval
from kinlens.io.images import read_photo
from kinlens.io.sources import resolve_faces
from kinlens.kinship.results import VERDICT_THRESHOLDS
from kinlens.reports.bench_plots import plot_benchmark
from kinlens.reports.bench_tables import Results, build_tables, ensure_list, get_outcomes
from kinlens.reports.bench_text import build_detail_tables, format_summary
from kinlens.reports.dispatch import render_page
from kinlens.reports.page import encode_data_url, render_template
from kinlens.reports.plots import create_figure, rasterize_plot

THUMBNAIL_SIDE = 64


@render_page.register(Evaluation | Retrieval)
def render_benchmark(results: Results | Evaluation | Retrieval) -> str:
    results = ensure_list(results)
    outcomes = get_outcomes(results)
    plots = {title: rasterize_plot(axes) for title, axes in plot_benchmark(results).items()}
    has_photos = any(item.boxes for item in outcomes.values())
    for result in results:
        if isinstance(result, Evaluation) and result.outcomes and "votes" in result.findings:
            title = f"{result.method}: the patches that won"
            plots[title] = _plot_votes(result.findings["votes"], result.outcomes)
    return render_template(
        "bench",
        first=results[0],
        summary=format_summary(results[0]),
        tables=build_tables(results),
        findings=build_detail_tables(results),
        plots=plots,
        browser=_build_browser_data(outcomes) if has_photos else None,
    )


def _load_thumbnails(outcomes: Outcomes, photos: list[int], side: int) -> list[Photo]:
    def load_thumbnail(photo: int) -> Photo:
        pixels = read_photo(resolve_faces(outcomes.photos[photo])[0].photo)
        return crop_thumbnail(pixels, outcomes.boxes[photo], side)

    blank = np.zeros((side, side, 3), np.uint8)
    thumbnails = map_outcomes(load_thumbnail, photos)
    return [blank if item.error else item.unwrap() for item in thumbnails]


def _build_browser_data(outcomes: dict[str, Outcomes]) -> dict[str, Any]:
    first = next(iter(outcomes.values()))
    photos, indices = np.unique(first.trials.photos, return_inverse=True)
    thumbnails = _load_thumbnails(first, photos.tolist(), THUMBNAIL_SIDE)
    return {
        "pictures": [encode_data_url(thumbnail) for thumbnail in thumbnails],
        "names": [first.photos[photo].name for photo in photos],
        "faces": np.roll(indices, -1, axis=1).tolist(),  # the child last
        "kin": first.trials.kin.astype(int).tolist(),
        "relations": first.trials.relation.tolist(),
        "ratios": {method: o.log10_lr.round(3).tolist() for method, o in outcomes.items()},
        "strengths": VERDICT_THRESHOLDS,
    }


def _plot_votes(maps: dict[str, Floats], outcomes: Outcomes) -> Photo:
    """The vote maps over the data set's mean face, which shows nobody."""
    thumbnails = _load_thumbnails(outcomes, list(outcomes.boxes)[:300], SIDE)
    face = np.mean(thumbnails, axis=0).astype(np.uint8)
    figure = create_figure(2.6 * len(maps), 2.9)
    for number, (title, votes) in enumerate(maps.items(), 1):
        axes = figure.add_subplot(1, len(maps), number)
        side = round(len(votes) ** 0.5)
        axes.imshow(face, extent=(0, side + 1, side + 1, 0))
        grid = np.reshape(votes, (side, side))
        alpha = 0.7 * grid / (grid.max() or 1)
        axes.imshow(grid, cmap="autumn_r", alpha=alpha, extent=(0.5, side + 0.5, side + 0.5, 0.5))
        axes.set(title=title, xlim=(0, side + 1), ylim=(side + 1, 0), xticks=[], yticks=[])
    return rasterize_plot(figure)
