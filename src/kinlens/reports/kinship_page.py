"""Kinship evidence as a page."""

from typing import Any

import numpy as np

from kinlens.detection.results import PhotoFaces
from kinlens.errors import check_type
from kinlens.kinship.results import Evidence, Ranked, TrioEvidence
from kinlens.reports import kinship_text
from kinlens.reports.dispatch import render_page
from kinlens.reports.page import render_template

WIDTH, HEIGHT = 640, 150


@render_page.register(Evidence)
def render_evidence(evidence: Evidence, prior: float | None = None) -> str:
    check_type("result", evidence, Evidence, "one Evidence")
    is_trio = isinstance(evidence, TrioEvidence)
    return render_template(
        "evidence",
        evidence=evidence,
        is_trio=is_trio,
        roles=("Father", "Mother", "Child") if is_trio else ("First person", "Second person"),
        priors=[prior] if prior is not None else [0.01, 0.1, 0.5, 0.9],
        chart=_build_chart(evidence),
        text=kinship_text,
    )


@render_page.register(Ranked)
def render_ranking(ranking: list[Ranked]) -> str:
    check_type("result", ranking, list, "the whole list from `rank`")
    none_probability = 1 - sum(row.probability or 0 for row in ranking)
    return render_template(
        "ranking", ranking=ranking, none_probability=none_probability, text=kinship_text
    )


@render_page.register(PhotoFaces)
def render_faces(photos: PhotoFaces | list[PhotoFaces]) -> str:
    photos = photos if isinstance(photos, list) else [photos]
    return render_template("faces", photos=photos, text=kinship_text)


def _build_chart(evidence: Evidence) -> dict[str, Any] | None:
    if (population := evidence.population) is None:
        return None
    edges, histograms = population.edges, {"kin": population.kin, "strangers": population.strangers}
    peak = max(histogram.max() for histogram in histograms.values())

    def to_x(log10_lr: Any) -> Any:
        return np.interp(log10_lr, edges[[0, -1]], [0, WIDTH]).round(1)

    def format_outline(histogram: Any) -> str:
        heights = np.r_[0, histogram.repeat(2), 0] / peak * HEIGHT
        return " ".join(
            f"{a},{HEIGHT - b:.1f}" for a, b in zip(to_x(edges).repeat(2), heights, strict=True)
        )

    ticks = np.log10([1 / 100, 1 / 30, 1 / 10, 1 / 3, 1, 3, 10, 30, 100, 300, 1000])
    return {
        "outlines": {name: format_outline(histogram) for name, histogram in histograms.items()},
        "ticks": [
            (to_x(t), kinship_text.format_ratio(t).removesuffix(".0"))
            for t in ticks
            if edges[0] <= t <= edges[-1]
        ],
        "marker": to_x(evidence.log10_lr),
    }
