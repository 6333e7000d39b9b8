"""The album as HTML: a static site, and a printable sheet of the unnamed faces."""

import base64
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment

from kinlens.album.browsing import get_photo_label
from kinlens.album.database import Connection
from kinlens.album.names import compute_search_key
from kinlens.album.pictures import (
    PictureKey,
    encode_portrait,
    format_position,
    group_faces_by_picture,
    read_picture,
    render_faces,
)
from kinlens.album.queries import exchange, faces, photos
from kinlens.album.queries.rows import FaceRow
from kinlens.album.results import TreePerson
from kinlens.album.tree import format_lifespan, list_close_relatives, load_tree
from kinlens.core.parallel import Progress, track_progress
from kinlens.core.templates import create_environment
from kinlens.detection.geometry import resize_long_side
from kinlens.errors import FILE_ERRORS, DataError
from kinlens.io.files import PathLike, atomic_write, create_directory, read_bytes, write_text
from kinlens.io.images import encode_image

PHOTO_SIDE, THUMBNAIL_SIDE, PORTRAIT_SIDE = 1600, 480, 320
SHEET_PORTRAIT_SIDE, SHEET_PHOTO_SIDE = 480, 720
SHEET_MARKER = b'<meta name="generator" content="kinlens unnamed faces">'
MANIFEST_NAME = ".kinlens-site"
# `.nomedia` keeps `add` from indexing the site's pictures.
SITE_FILE_PATTERN = re.compile(
    r"(index|photos|(person|photo)-\d+)\.html|images/(\.nomedia|\w+-\d+\.jpg)"
)


@dataclass(slots=True, eq=False)
class _Person:
    number: int
    name: str
    relative: TreePerson | None
    cover: FaceRow
    pictures: list[_Picture] = field(default_factory=list)
    has_portrait: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class _Picture:
    number: int
    key: PictureKey
    title: str
    faces: list[FaceRow]


@cache
def _get_environment() -> Environment:
    environment = create_environment("kinlens.album")
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["position"] = format_position
    environment.filters["lifespan"] = format_lifespan
    return environment


def _render_template(template: str, **values: Any) -> str:
    return _get_environment().get_template(f"{template}.html").render(**values)


def write_site(
    db: Connection, output_directory: PathLike, progress: Progress | None
) -> tuple[int, list[str]]:
    """Return the number of pages, and the errors. It replaces an earlier site, and nothing else."""
    tree = {person.id: person for person in load_tree(db).people}
    pictures, people = _list_pictures(db), dict[int | None, _Person]()
    for face in sorted((f for p in pictures for f in p.faces), key=lambda face: -face.quality):
        if face.grp not in people:
            person = _Person(face.grp or 0, str(face.name), tree.get(face.relative or ""), face)
            people[face.grp] = person
    if not people:
        raise DataError(f"{output_directory} was not written: the album has no named face.")
    directory = Path(output_directory)
    _replace_manifest(directory, set(_list_site_files(pictures, people)))
    written, errors = [], []
    for picture in track_progress(pictures, len(pictures), "pages", progress):
        try:
            _write_images(db, directory / "images", picture, people)
        except FILE_ERRORS as error:
            errors.append(str(error))
            continue
        written.append(picture)
        for group_id in {face.grp for face in picture.faces}:
            people[group_id].pictures.append(picture)
    for person in people.values():
        if not person.has_portrait:
            crop = faces.get_crop(db, person.cover.id)
            _write_bytes(directory / f"images/person-{person.number}.jpg", crop)

    def write_page(name: str, template: str, **values: Any) -> None:
        page = _render_template(template, album=db.database.path.stem, people=people, **values)
        write_text(directory / f"{name}.html", page)

    by_tree_id = {person.relative.id: person for person in people.values() if person.relative}
    families = list_close_relatives(tree, by_tree_id)
    for person in people.values():
        family = families[person.relative.id] if person.relative else {}
        write_page(
            f"person-{person.number}", "person", person=person, family=family, by_tree_id=by_tree_id
        )
    for index, picture in enumerate(written):
        neighbors = [written[i] if 0 <= i < len(written) else None for i in (index - 1, index + 1)]
        write_page(f"photo-{picture.number}", "photo", picture=picture, neighbors=neighbors)
    write_page("photos", "photos", pictures=written)
    by_name = sorted(people.values(), key=lambda person: compute_search_key(person.name))
    write_page("index", "people", by_name=by_name, photo_count=len(written))
    return len(people) + len(written) + 2, errors


def _list_pictures(db: Connection) -> list[_Picture]:
    """List one version of each photo with a named face, by date, and the undated ones last."""
    faces_by_key = group_faces_by_picture(exchange.select_named_faces(db))
    best: dict[PictureKey, PictureKey] = {}
    for key, rows in sorted(faces_by_key.items(), key=lambda item: _rank_version(item[1])):
        best[min(photos.select_version_ids(db, [key[0]])), rows[0].second] = key
    ordered = sorted(best.values(), key=lambda key: _compute_date_key(faces_by_key[key][0]))
    return [
        _Picture(number, key, get_photo_label(db, faces_by_key[key][0]), faces_by_key[key])
        for number, key in enumerate(ordered, 1)
    ]


def _rank_version(rows: list[FaceRow]) -> tuple[bool, int, int]:
    return rows[0].path is not None, len(rows), rows[0].width * rows[0].height


def _compute_date_key(face: FaceRow) -> tuple[bool, float, bytes]:
    bounds = [bound for bound in (face.earliest, face.latest) if abs(bound) < 1e9]
    return not bounds, sum(bounds) / max(len(bounds), 1), face.path or b""


def _list_site_files(pictures: list[_Picture], people: dict[int | None, _Person]) -> Iterator[str]:
    yield from ("index.html", "photos.html", "images/.nomedia")
    for person in people.values():
        yield from (f"person-{person.number}.html", f"images/person-{person.number}.jpg")
    for picture in pictures:
        yield f"photo-{picture.number}.html"
        yield from (f"images/{kind}-{picture.number}.jpg" for kind in ("photo", "thumbnail"))


def _replace_manifest(directory: Path, names: set[str]) -> None:
    """Delete the earlier site, which may show a forgotten face, and record the new one's files."""
    manifest = directory / MANIFEST_NAME
    lines = read_bytes(manifest).decode(errors="replace").split() if manifest.exists() else []
    previous = set(filter(SITE_FILE_PATTERN.fullmatch, lines))
    for name in sorted(names - previous):
        if os.path.lexists(directory / name):
            raise DataError(
                f"{directory / name} exists and is not part of an exported album. "
                "Choose another directory.",
                "html",
            )
    create_directory(directory / "images")
    try:
        for name in previous:
            (directory / name).unlink(missing_ok=True)
    except OSError as error:
        raise DataError(f"{error.filename} cannot be replaced: {error.strerror}.") from error
    write_text(manifest, "\n".join(sorted(names)))
    write_text(directory / "images/.nomedia", "")


def _write_images(
    db: Connection, directory: Path, picture: _Picture, people: dict[int | None, _Person]
) -> None:
    pixels = read_picture(db, picture.key, PHOTO_SIDE)
    thumbnail = resize_long_side(pixels, min(THUMBNAIL_SIDE, max(pixels.shape[:2])))
    _write_bytes(directory / f"photo-{picture.number}.jpg", encode_image(pixels))
    _write_bytes(directory / f"thumbnail-{picture.number}.jpg", encode_image(thumbnail))
    for face in picture.faces:
        if (person := people[face.grp]).cover is face:
            portrait = encode_portrait(pixels, face.box, PORTRAIT_SIDE)
            _write_bytes(directory / f"person-{person.number}.jpg", portrait)
            person.has_portrait = True


def _write_bytes(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)


def write_unnamed_sheet(
    db: Connection, path: PathLike, limit: int, progress: Progress | None
) -> tuple[int, list[str]]:
    """Show the best face of each unnamed group, largest first. Return their count and warnings."""
    if not (covers := exchange.select_unnamed_covers(db)):
        raise DataError(f"{path} was not written: the album has no unnamed face.")
    entries, warnings = [], []
    for face_id, face_count in track_progress(
        covers[:limit], len(covers[:limit]), "faces", progress
    ):
        face = faces.get_face(db, face_id)
        (pictures,) = render_faces(db, [face], SHEET_PORTRAIT_SIDE, SHEET_PHOTO_SIDE)
        warnings += [f"{pictures.error} The sheet shows only its face."] * bool(pictures.error)
        others = group_faces_by_picture(faces.select_by_photo(db, face.photo))
        names = [row.name for row in others[face.photo, face.second] if row.basis and row.name]
        entry = {"face": face, "pictures": pictures, "title": get_photo_label(db, face)}
        entries.append(entry | {"names": names, "other_count": face_count - 1})
    if len(covers) > limit:
        warnings.append(
            f"The sheet has the {limit:,} most photographed of {len(covers):,} unnamed people."
        )
    write_text(path, _render_template("unnamed", album=db.database.path.stem, entries=entries))
    return len(entries), list(dict.fromkeys(warnings))
