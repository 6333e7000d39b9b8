"""Any result as text, JSON, CSV, LaTeX or a page."""

import re
from pathlib import Path
from typing import Any

from kinlens.errors import SettingError
from kinlens.io.files import PathLike, create_directory, write_text
from kinlens.reports.dispatch import render_result


def render(result: Any, *, prior: float | None = None) -> str:
    """Render a result as the text that the command prints.

    Parameters
    ----------
    result : object
        A result of a kinlens function, or the list that it returned.
    prior : float, optional
        For `Evidence` only: the prior probability, from which the posterior is also reported.

    Returns
    -------
    str
        Plain text, or CSV for a `ScoredTable`.

    Raises
    ------
    SettingError
        If the result's type has no text form.
    """
    return str(render_result(result, "text", prior))


def report(result: Any, *, prior: float | None = None) -> str:
    """Render a result as one self-contained HTML page.

    Parameters
    ----------
    result : object
        A result of a kinlens function, or the list that it returned.
    prior : float, optional
        For `Evidence` only: the prior probability, from which the posterior is also reported.

    Returns
    -------
    str
        The HTML, with its images inlined.

    Raises
    ------
    SettingError
        If the result's type has no HTML report.
    """
    return str(render_result(result, "page", prior))


def write_report(result: Any, path: PathLike, *, prior: float | None = None) -> None:
    """Write a result's HTML report atomically.

    Parameters
    ----------
    result : object
        A result of a kinlens function, or the list that it returned.
    path : path-like
        The output file, ending in ``.html`` or ``.htm``.
    prior : float, optional
        For `Evidence` only: the prior probability, from which the posterior is also reported.

    Raises
    ------
    SettingError
        If `path` has another extension, or the result's type has no HTML report.
    DataError
        If the file cannot be written.
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"path must end in .html or .htm, got {path}.", "path")
    write_text(path, report(result, prior=prior))


def write_pictures(result: Any, folder: PathLike) -> list[Path]:
    """Write each picture of a result's report as a PNG file.

    Parameters
    ----------
    result : object
        An eigenface or skin result that has a report, or a skin model.
    folder : path-like
        The output directory, which is created if it is missing.

    Returns
    -------
    list of Path
        The files written, named after the pictures' titles.

    Raises
    ------
    SettingError
        If the result has no separate pictures.
    """
    from kinlens.io.images import write_picture
    from kinlens.reports.page import Sheet

    if not isinstance(sheet := render_result(result, "page"), Sheet):
        raise SettingError(f"result of type {type(result).__name__} has no separate pictures.")
    pictures = {}
    for section in sheet.sections:
        for title, pixels in section.pictures.items():
            pictures[create_directory(folder) / f"{_format_stem(title)}.png"] = pixels
    for path, pixels in pictures.items():
        write_picture(path, pixels)
    return list(pictures)


def write_comparison(results: Any, path: PathLike) -> None:
    """Write the table that compares a benchmark's methods.

    Parameters
    ----------
    results : list of Evaluation or list of Retrieval
        The result of `bench`.
    path : path-like
        The output file, ending in ``.csv``, or in ``.tex`` for a ``booktabs`` table.

    Raises
    ------
    SettingError
        If `path` has another extension.
    """
    from kinlens.reports.bench_latex import format_comparison_latex
    from kinlens.reports.bench_tables import ensure_list, format_comparison_csv

    writers = {".csv": format_comparison_csv, ".tex": format_comparison_latex}
    if (suffix := Path(path).suffix.lower()) not in writers:
        raise SettingError(f"path must end in .csv or .tex, got {path}.", "path")
    write_text(path, writers[suffix](ensure_list(results)))


def write_trials(results: Any, path: PathLike) -> None:
    """Write each method's test trials, with their fold, family, score and log10 ratio.

    Parameters
    ----------
    results : list of Evaluation
        The result of `bench`.
    path : path-like
        The output file, ending in ``.csv``. `bench` accepts it as `scores`.

    Raises
    ------
    SettingError
        If `path` has another extension, or the results are of the task "rank".
    """
    from kinlens.reports.bench_tables import ensure_list, format_trials_csv

    if Path(path).suffix.lower() != ".csv":
        raise SettingError(f"path must end in .csv, got {path}.", "path")
    write_text(path, format_trials_csv(ensure_list(results)))


def write_figures(results: Any, directory: PathLike) -> list[Path]:
    """Write a benchmark's plots, each as PDF and SVG.

    Parameters
    ----------
    results : list of Evaluation or list of Retrieval
        The result of `bench`. Verification gives ``roc``, ``det``, ``tippett`` and
        ``reliability``, and retrieval gives ``cmc``.
    directory : path-like
        The output directory, which is created if it is missing.

    Returns
    -------
    list of Path
        The files written.
    """
    from kinlens.reports.bench_plots import plot_benchmark
    from kinlens.reports.bench_tables import ensure_list
    from kinlens.reports.plots import write_vector_plot

    paths = []
    for title, axes in plot_benchmark(ensure_list(results)).items():
        for suffix in ("pdf", "svg"):
            paths.append(create_directory(directory) / f"{_format_stem(title)}.{suffix}")
            write_vector_plot(axes, paths[-1])
    return paths


def _format_stem(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))
