"""The eigenfaces lab as pictures."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from kinlens.core.arrays import Booleans, Photo
from kinlens.detection.extraction import create_preview
from kinlens.eigenfaces.results import EigenLab, FoundRegions, Projection, Recognition, Tiles
from kinlens.reports import eigen_text as text
from kinlens.reports.dispatch import render_page
from kinlens.reports.montage import draw_montage
from kinlens.reports.page import Section, Sheet
from kinlens.reports.plots import create_axes, plot_lines, rasterize_plot


def _draw_tiles(tiles: Tiles, columns: int, width: int, is_marked: Booleans | None = None) -> Photo:
    return draw_montage(tiles.images, columns, width, tiles.labels, is_marked)


@render_page.register(Projection)
def render_projection(result: Projection) -> Sheet:
    faces = {"Original": result.original, "Reconstruction": result.reconstruction}
    pictures = {title: draw_montage(face[None], 1, 256) for title, face in faces.items()}
    return Sheet("Projection", [Section("", text.format_projection(result), pictures)])


@render_page.register(FoundRegions)
def render_regions(result: FoundRegions) -> Sheet:
    pictures, summary = (
        {"Marked": create_preview(result.marked)},
        text.format_search_summary(result),
    )
    section = Section("", summary, pictures, text.build_region_rows(result))
    return Sheet("Face-like regions", [section])


@render_page.register(EigenLab)
def render_lab(lab: EigenLab) -> Sheet:
    exhibits = lab.exhibits
    counts = sorted({min(count, len(exhibits.eigenfaces.labels)) for count in (5, 25, 100)})
    basis = {"The mean face": draw_montage(exhibits.mean[None], 1, 192)}
    for count in counts:
        layout = (5, 96) if count <= 25 else (10, 64)
        leading = Tiles(exhibits.eigenfaces.images[:count], exhibits.eigenfaces.labels[:count])
        basis[f"The top {count} eigenfaces"] = _draw_tiles(leading, *layout)
    reconstructions = {
        f"{part} faces rebuilt at K = {lab.components}": _draw_tiles(faces, 10, 64)
        for part, faces in exhibits.reconstructions.items()
    }
    faces = {f"{len(exhibits.faces.labels)} faces of the set": _draw_tiles(exhibits.faces, 20, 64)}
    caption = "Each eigenface is stretched from black to white, above its rank and its variance."
    sections = [
        Section("", text.format_lab_summary(lab, " "), faces, wide=True),
        Section("Face space", caption, basis),
        Section("Reconstruction", "The mean face, plus K weighted eigenfaces.", reconstructions),
        _build_accuracy_section(lab),
        *_build_error_sections(lab),
        *_build_verification_sections(lab),
        *_build_face_check_sections(lab),
        *_build_confidence_sections(lab),
    ]
    return Sheet("The eigenfaces lab", sections)


def _plot_accuracy_curves(curves: dict[str, dict[int, float]]) -> Axes:
    axes = create_axes("K", "accuracy")
    colours = colormaps["viridis_r"](np.linspace(1, 0.1, len(curves))[::-1])
    for (name, curve), colour in zip(curves.items(), colours, strict=True):
        axes.plot(list(curve), list(curve.values()), "o-", markersize=3, label=name, color=colour)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(frameon=False, fontsize=9, loc="lower right")
    return axes


def _build_accuracy_section(lab: EigenLab) -> Section:
    by_k = _plot_accuracy_curves({"eigenfaces": lab.accuracy_by_k})
    if lab.fisherfaces_accuracy is not None:
        by_k.axhline(lab.fisherfaces_accuracy, linestyle="--", color="C1", label="Fisherfaces")
        by_k.legend(frameon=False, loc="lower right")
    widths = np.array([float(size.partition("x")[0]) for size in lab.accuracy_by_size])
    lines = {f"K = {lab.components}": (widths, np.array(list(lab.accuracy_by_size.values())))}
    by_size = rasterize_plot(plot_lines(lines, "width in pixels", "accuracy"))
    pictures = {"Accuracy against K": rasterize_plot(by_k), "Accuracy against face size": by_size}
    by_size_and_k = _plot_accuracy_curves(lab.accuracy_by_size_and_k)
    pictures["Accuracy against K for each face size"] = rasterize_plot(by_size_and_k)
    caption = "Each test face takes the name of the nearest training face in face space."
    return Section("Recognition", caption, pictures, text.build_accuracy_rows(lab))


def _build_error_sections(lab: EigenLab) -> list[Section]:
    exhibits, sections = lab.exhibits, []
    for k, pairs in exhibits.mistakes.items():
        wrong = exhibits.wrong[k]
        pictures = {f"Test faces at K = {k}": _draw_tiles(exhibits.test_faces[k], 12, 64, wrong)}
        caption = f"Wrong: {wrong.sum():,} of {len(wrong):,}."
        if wrong.any():
            pictures[f"Wrong matches at K = {k}"] = _draw_tiles(pairs, 4, 128)
            caption += " They are framed in red. A pair is a test face, then its nearest neighbour."
        sections.append(Section(f"Mistakes at K = {k}", caption, pictures))
    return sections


def _build_probe_row(probe: Recognition) -> dict[str, object]:
    return {
        "test face": probe.photo,
        "match": probe.matches[0].name,
        "truth": probe.truth,
        "confidence": text.format_number(probe.confidence),
        "rank of the truth": probe.rank_of_truth or "not enrolled",
    }


def _build_confidence_sections(lab: EigenLab) -> list[Section]:
    caption = "Confidence is the second person's MSE less the first's, over the second's."
    tables: dict[str, text.Rows] = {"Failures": [], "Passes": []}
    for probe in lab.probes:
        tables["Passes" if probe.rank_of_truth == 1 else "Failures"].append(_build_probe_row(probe))
    suffix = f"by confidence, at K = {lab.components}"
    return [Section(f"{key} {suffix}", caption, table=rows) for key, rows in tables.items() if rows]


def _build_verification_sections(lab: EigenLab) -> list[Section]:
    if (threshold := lab.verification) is None:
        return []
    assert threshold.curve is not None
    stride = 1 + threshold.curve.shape[1] // 5000
    levels, false_accepts, false_rejects = threshold.curve[:, ::stride]
    lines = {
        "false positives": (levels, false_accepts),
        "false negatives": (levels, false_rejects),
        "sum of their squares": (levels, false_accepts**2 + false_rejects**2),
    }
    axes = plot_lines(lines, "threshold (coefficient MSE)", "rate", marker="")
    axes.axvline(threshold.value, linestyle=":", color="grey")
    axes.set_xlim(0, min(levels[-1], 4 * threshold.value) or 1)
    caption = f"Every test face claims to be every person, at K = {lab.components}."
    rows = text.build_threshold_rows({"verification": threshold})
    pictures = {"The verification threshold": rasterize_plot(axes)}
    return [Section("Verification", caption, pictures, rows)]


def _build_face_check_sections(lab: EigenLab) -> list[Section]:
    exhibits, k_values = lab.exhibits, list(lab.mean_mse["non-faces"])
    axes = create_axes(f"reconstruction MSE at K = {lab.components}", "share")
    all_errors = np.concatenate(list(exhibits.errors.values())).clip(1)
    bins = np.geomspace(all_errors.min(), 1.01 * all_errors.max(), 40)
    for kind, errors in exhibits.errors.items():
        weights = np.full(len(errors), 1 / len(errors))
        axes.hist(errors.clip(1), bins.tolist(), weights=weights, alpha=0.5, label=kind)
    axes.axvline(lab.face_or_not["reconstruction MSE"].value, linestyle=":", color="grey")
    axes.set_xscale("log")
    axes.legend(frameon=False)
    sheets = {
        f"{kind.capitalize()} rebuilt": _draw_tiles(
            tiles, len(tiles.labels) // (1 + len(k_values)), 64
        )
        for kind, tiles in exhibits.rebuilt.items()
    }
    means = [
        {"K": k, **{kind: text.format_number(by_k[k]) for kind, by_k in lab.mean_mse.items()}}
        for k in k_values
    ]
    caption = (
        "A smooth patch is rebuilt as well as a face is, so the error alone is a poor test. The "
        "discriminant, which `isface` and `find` use, is also taught what other patches look like."
    )
    histogram = {"Reconstruction errors": rasterize_plot(axes)}
    return [
        Section("Face or not", caption, histogram, text.build_threshold_rows(lab.face_or_not)),
        Section(
            "",
            "The originals, then a row for each K. The table has the mean MSE.",
            sheets,
            means,
            wide=True,
        ),
    ]
