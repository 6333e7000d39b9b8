"""The album's results as pages."""

import base64
import json
from pathlib import PurePath

from kinlens.album.exchange_results import WhoReport
from kinlens.album.naming_results import PhotoNaming, Who
from kinlens.album.photo_listing import PhotoPage
from kinlens.album.results import OUTSIDER, AlbumFace, Group, Tree
from kinlens.album.tree import format_lifespan
from kinlens.core.results import plain
from kinlens.kinship.results import NOT_DNA
from kinlens.reports.album_text.naming import (
    MIN_JOINT_PROBABILITY,
    format_appearance,
    format_probability,
    format_reasons,
)
from kinlens.reports.dispatch import render_page, render_text
from kinlens.reports.page import render_template


@render_page.register(Who)
@render_page.register(PhotoNaming)
def render_identification(result: Who | PhotoNaming) -> str:
    report = result.build_report(result) if result.build_report else None
    return render_report(report if isinstance(report, WhoReport) else WhoReport(result=result))


@render_page.register(WhoReport)
def render_report(report: WhoReport) -> str:
    result = report.result
    if isinstance(result, Who):
        path, date = result.face and result.face.path, result.date
    else:
        path, date = result.photo.path, result.photo.date
    return render_template(
        "who" if isinstance(result, Who) else "photo_naming",
        report=report,
        result=result,
        file_name=PurePath(path).name if path else None,  # the page is for other people
        date=date,
        encode_jpeg=lambda jpeg: f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}",
        format_appearance=format_appearance,
        format_lifespan=format_lifespan,
        format_probability=format_probability,
        format_reasons=format_reasons,
        min_probability=0 if isinstance(result, Who) else MIN_JOINT_PROBABILITY,
        outsider=OUTSIDER,
        not_dna=NOT_DNA,
    )


def render_plain_page(result: object) -> str:
    """Show the result's text, or else its fields."""
    has_text = type(result) in render_text.registry
    text = (
        render_text(result) if has_text else json.dumps(plain(result), indent=2, ensure_ascii=False)
    )
    return render_template("text", text=text)


for result_type in (*render_text.registry, AlbumFace, Group, PhotoPage, Tree):
    if (
        result_type.__module__.startswith("kinlens.album.")
        and result_type not in render_page.registry
    ):
        render_page.register(result_type, render_plain_page)
