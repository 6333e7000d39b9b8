"""Collecting the pictures and the part of the tree that a report of `who` shows."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from kinlens.album.browsing import resolve_photo
from kinlens.album.database import Connection
from kinlens.album.exchange_results import WhoReport
from kinlens.album.naming_results import PhotoNaming, Who
from kinlens.album.pictures import FacePictures, encode_faces, render_faces
from kinlens.album.queries import faces
from kinlens.album.tree import list_close_relatives, load_tree
from kinlens.detection.extraction import extract_faces
from kinlens.detection.selection import select_face
from kinlens.errors import FILE_ERRORS
from kinlens.io.sources import PersonSource, resolve_faces

PORTRAIT_SIDE, PHOTO_SIDE = 400, 1400
MIN_FAMILY_PROBABILITY = 0.1  # the tree is shown around the candidates from this probability up


def collect_report(
    db: Connection, result: Who | PhotoNaming, note: str, photo: PersonSource | None
) -> WhoReport:
    if isinstance(result, Who):
        rankings, shown = [result], [result.face] if result.face else []
        central = [c for c in result.candidates if c.probability >= MIN_FAMILY_PROBABILITY]
        central = central or list(result.candidates[:1])
    else:
        rankings = [naming.who for naming in result.faces if naming.who]
        shown = [naming.face for naming in result.faces]
        central = [naming.best for naming in result.faces if naming.best]
    rows = [faces.get_face(db, face.id) for face in shown]
    if isinstance(result, PhotoNaming):  # the faces of a scan belong to its prints
        row = resolve_photo(db, result.photo.id)
        rows = [
            r._replace(
                photo=row.id, corners=row.corners, display_orientation=row.display_orientation
            )
            for r in rows
        ]
    pictures = render_faces(db, rows, PORTRAIT_SIDE, PHOTO_SIDE)
    if not shown and photo is not None:
        pictures = _render_outside_face(db, photo)
    tree = {person.id: person for person in load_tree(db).people}
    families = list_close_relatives(tree, [c.relative for c in central if c.relative in tree])
    candidates = [c for who in rankings for c in (*who.candidates, *who.ruled_out)]
    covers = {c.cover for c in candidates} | {d.cover for c in candidates for d in c.drivers}
    covers.update(
        p.cover for family in families.values() for row in family.values() for p, _ in row
    )
    crops = {cover: faces.get_crop(db, cover) for cover in covers if cover}
    return WhoReport(
        result=result, note=note, pictures=tuple(pictures), families=families, crops=crops
    )


def _render_outside_face(db: Connection, source: PersonSource) -> list[FacePictures]:
    """Use the first of a person's photos that can be read. `who` has consumed an iterator."""
    for reference in [] if isinstance(source, Iterator) else resolve_faces(source):
        with suppress(*FILE_ERRORS):
            extraction = extract_faces(reference.photo, db.networks)
            box = (
                reference.box or select_face(extraction.faces, reference.number, reference.name).box
            )
            fractions = tuple(np.divide(box, extraction.size * 2).tolist())
            return encode_faces(extraction.pixels, [fractions], PORTRAIT_SIDE, PHOTO_SIDE)
    return []
