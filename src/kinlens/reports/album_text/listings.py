"""Text renderers of album results."""

from collections.abc import Iterable, Sequence

from kinlens.album.results import (
    Added,
    AlbumPhoto,
    AlbumSummary,
    Change,
    FacePage,
    GroupPage,
    Hits,
)
from kinlens.reports.dispatch import render_text
from kinlens.reports.formatting import format_count, format_table, join_text

type Rows = Sequence[Sequence[object]]

MIN_DRIVER_LOG10_LR = 0.05


def append_notes(text: str, warnings: Iterable[str] = (), errors: Iterable[str] = ()) -> str:
    return join_text(text, *(f"Warning: {w}" for w in warnings), *(f"Failed: {e}" for e in errors))


def _format_listing(header: list[str], rows: Rows, total: int, noun: str) -> str:
    if not rows:
        return f"No {noun}s{' on this page' * bool(total)}."
    footer = f"\n{len(rows):,} of {format_count(total, noun)}; see --offset and --limit."
    cells = [["" if cell is None else cell for cell in row] for row in rows]
    return format_table([header, *cells]) + footer * (total > len(rows))


@render_text.register(Added)
def format_added(result: Added) -> str:
    counts = [
        f"{count:,} {word}"
        for word in ("unchanged", "moved", "updated", "missing", "skipped", "failed")
        if (count := getattr(result, word))
    ]
    first = f"Added {format_count(result.added, 'file')} with {format_count(result.faces, 'face')}"
    first += f", and split scans into {format_count(result.prints, 'print')}" * bool(result.prints)
    return append_notes("; ".join([first, *counts]) + ".", result.warnings, result.errors)


@render_text.register(AlbumSummary)
def format_summary(result: AlbumSummary) -> str:
    photos, faces = format_count(result.photos, "photo"), format_count(result.faces, "face")
    groups = f"{format_count(result.groups, 'group')} ({result.named:,} named)"
    counts = f"{photos}, {faces} in {groups}, {result.tree:,} in the tree."
    return join_text(counts, result.undo and f"Last change: {result.undo}")


@render_text.register(GroupPage)
def format_groups(page: GroupPage) -> str:
    rows = [
        (f"g{g.id}", g.name, g.relative, g.faces, g.confirmed, g.cover and f"f{g.cover}")
        for g in page.groups
    ]
    header = ["group", "name", "tree", "faces", "confirmed", "clearest face"]
    return _format_listing(header, rows, page.total, "group")


@render_text.register(FacePage)
def format_faces(page: FacePage) -> str:
    rows: Rows = [
        [
            f"f{face.id}",
            face.group and f"g{face.group}",
            face.name and face.name + "?" * (not face.confirmed),
            (face.path or "(file gone)")
            + ("" if face.second is None else f" at {face.second:g} s"),
            [round(edge) for edge in face.box],
            face.conflict or face.date,
            f"p{face.photo}",
        ]
        for face in page.faces
    ]
    header = ["face", "group", "name", "photo", "box", "date", "photo id"]
    return _format_listing(header, rows, page.total, "face")


@render_text.register(AlbumPhoto)
def format_photo(result: AlbumPhoto) -> str:
    notes = [
        f"Photo p{result.id}: {result.width} by {result.height} pixels",
        result.rotation and f"rotated by {result.rotation} degrees",
        result.date and f"dated {result.date}",
        result.prints and f"split into {', '.join(f'p{key}' for key in result.prints)}",
        result.scan and f"print of p{result.scan} at {_format_corners(result.corners)}",
    ]
    heading = "; ".join(str(note) for note in notes if note) + "."
    return join_text(heading, format_faces(FacePage(faces=result.faces, total=len(result.faces))))


def _format_corners(corners: Iterable[Sequence[float]]) -> str:
    """The form that `album prints` takes."""
    return ",".join(str(round(value)) for point in corners for value in point)


@render_text.register(Change)
def format_change(result: Change) -> str:
    is_unnamed = result.group and not result.group.name  # its id is the only way to refer to it
    group_note = f"See group g{result.group.id}." if result.group and is_unnamed else None
    face_note = f"Its id is f{result.face}." if result.face else None
    text = append_notes(
        join_text(result.what, face_note, group_note, separator=" "), result.warnings
    )
    remaining = GroupPage(groups=result.remaining, total=len(result.remaining))
    return join_text(text, format_groups(remaining) if result.remaining else None)


@render_text.register(Hits)
def format_hits(result: Hits) -> str:
    rows = []
    for hit in result.hits:
        match = {True: "confirmed", False: "suggested", None: hit.score}[hit.confirmed]
        rows.append((hit.path, hit.date, hit.face and f"f{hit.face}", match, ", ".join(hit.names)))
    return _format_listing(["photo", "date", "face", "match", "names"], rows, result.total, "photo")
