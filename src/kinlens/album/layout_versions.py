"""Copying the user's split, rotations and print dates between the versions of a file."""

from collections.abc import Iterator

from kinlens.album import frames
from kinlens.album.browsing import resolve_photo
from kinlens.album.database import Connection
from kinlens.album.layouts import apply_layout, count_quarter_turns, match_prints
from kinlens.album.mappings import VersionMapping, map_versions
from kinlens.album.queries import photos, prints
from kinlens.album.queries.rows import PhotoRow
from kinlens.album.versions import Version
from kinlens.core.arrays import Points
from kinlens.io.regions import compute_relative_orientation


def inherit_layout(db: Connection, photo_id: int, versions: list[Version]) -> None:
    """Apply the photo's layout, with the decisions that `versions` hold and the photo lacks."""
    # The latest decisions are on the version that the photo replaces.
    ordered = sorted(versions, key=lambda version: (not version.is_replaced, -version.photo.id))
    for version in ordered:
        mapping = version.mapping
        _inherit_values(db, version.photo, photo_id, mapping, mapping.orientation)
    apply_layout(db, photo_id)
    for version in ordered:
        for source, print_id, code in _link_prints(db, version.photo.id, photo_id, version.mapping):
            _inherit_values(db, source, print_id, version.mapping, code)


def propagate_layout(db: Connection, photo_id: int) -> None:
    """After an edit of a file's layout, make the same edit in its other versions."""
    photo = resolve_photo(db, photo_id)
    for other, mapping in map_versions(db, photo):
        _store_values(
            db, other.id, _convert_values(_get_values(photo), mapping, mapping.orientation)
        )
        apply_layout(db, other.id)
        for source, print_id, code in _link_prints(db, photo_id, other.id, mapping):
            _store_values(db, print_id, _convert_values(_get_values(source), mapping, code))
            # The other version's file is not read, so its print takes what this one's gave.
            turn = source.face_orientation and compute_relative_orientation(
                code, source.face_orientation
            )
            columns = {"face_orientation": turn, "people": source.people, "look": source.look}
            photos.update_photo(db, print_id, columns)


def _link_prints(
    db: Connection, source_id: int, target_id: int, mapping: VersionMapping
) -> Iterator[tuple[PhotoRow, int, int]]:
    """Yield each print of the source, the id of its version, and the orientation between them."""
    sources = [
        (row, corners)
        for row in prints.select_prints(db, source_id, with_hidden=True)
        if (corners := mapping.convert_corners(frames.decode_corners(row))) is not None
    ]
    targets = prints.select_prints(db, target_id, with_hidden=True)
    matches = match_prints([corners for _, corners in sources], targets)
    for index, (source, corners) in enumerate(sources):
        if match := matches.get(index):
            print_id, stored = match.id, frames.decode_corners(match)
        else:  # a later split or an undo may show it
            stored = mapping.sort_corners(corners)
            print_id = prints.insert_print(db, target_id, frames.encode_points(stored))
            photos.update_photo(db, print_id, {"is_hidden": True})
        photos.link_version(db, source.id, print_id, replace_date=True)
        yield source, print_id, _compute_print_orientation(corners, stored, mapping)


def _compute_print_orientation(source: Points, target: Points, mapping: VersionMapping) -> int:
    """`source` are the corners of one version's print, converted to the other's frame."""
    is_mirrored = mapping.orientation not in frames.ORIENTATIONS.values()
    turns = count_quarter_turns(source[[1, 0, 3, 2]] if is_mirrored else source, target)
    return frames.compose_orientations(1 + is_mirrored, frames.ORIENTATIONS[-90 * turns % 360])


def _inherit_values(
    db: Connection, source: PhotoRow, target_id: int, mapping: VersionMapping, orientation: int
) -> None:
    layout, code = _convert_values(_get_values(source), mapping, orientation)
    target = photos.find_photo(db, target_id)  # it may be hidden
    assert target
    _store_values(db, target_id, (target.user_prints or layout, target.user_orientation or code))
    for step_id, values in prints.select_history(db, source.id).items():
        prints.insert_history(db, target_id, step_id, _convert_values(values, mapping, orientation))


def _get_values(row: PhotoRow) -> prints.Layout:
    return row.user_prints, row.user_orientation


def _convert_values(
    values: prints.Layout, mapping: VersionMapping, orientation: int
) -> prints.Layout:
    layout, code = values
    return mapping.convert_layout(layout), code and compute_relative_orientation(orientation, code)


def _store_values(db: Connection, photo_id: int, values: prints.Layout) -> None:
    photos.update_photo(db, photo_id, {"user_prints": values[0], "user_orientation": values[1]})
