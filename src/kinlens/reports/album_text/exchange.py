"""Imports and exports, as text."""

from kinlens.album.exchange_results import Exported, TreeImport, WhoReport
from kinlens.reports.album_text.listings import append_notes
from kinlens.reports.dispatch import render_text
from kinlens.reports.formatting import format_count, join_text


@render_text.register(TreeImport)
def format_tree_import(result: TreeImport) -> str:
    text = f"People: {result.people:,}. Families: {result.families:,}. "
    text += f"Linked to faces: {result.linked:,}."
    if result.pictures:
        text += f" Pictures: {result.pictures:,}. Faces named from them: {result.faces:,}."
    return append_notes(text, result.warnings)


@render_text.register(Exported)
def format_exported(result: Exported) -> str:
    parts = [
        (result.sidecars, format_count(result.sidecars, "sidecar")),
        (result.rows, f"{format_count(result.rows, 'row')} of CSV"),
        (result.pictures, f"a GEDZIP with {format_count(result.pictures, 'picture')}"),
        (result.copies, f"{result.copies:,} tagged {'copy' if result.copies == 1 else 'copies'}"),
        (result.pages, f"an HTML album of {format_count(result.pages, 'page')}"),
        (result.unnamed, f"a sheet of {format_count(result.unnamed, 'unnamed face')}"),
    ]
    if texts := [text for count, text in parts if count]:
        text = f"Wrote {' and '.join(filter(None, [', '.join(texts[:-1]), texts[-1]]))}."
    elif result.written:
        text = f"Wrote {', '.join(result.written)}, with no photo."
    else:
        text = "Wrote 0 sidecars."
    return append_notes(text, result.warnings, result.errors)


@render_text.register(WhoReport)
def format_who_report(report: WhoReport) -> str:
    return join_text(render_text(report.result), report.note and f"Note: {report.note}")
