"""Adding the pictures that a tree links to, and naming their faces."""

import hashlib
import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from kinlens.album import identities
from kinlens.album.database import Connection, is_missing
from kinlens.album.extraction import JPEG_QUALITY, hash_file
from kinlens.album.indexing import index_paths
from kinlens.album.layouts import assign_faces
from kinlens.album.names import compute_name_key
from kinlens.album.pictures import MAX_SOURCE_SIDE, convert_to_display, read_picture, scale_box
from kinlens.album.queries import exchange, faces, groups, photos, prints, relatives
from kinlens.album.queries.rows import FaceRow, PhotoRow
from kinlens.core.parallel import Progress, track_progress
from kinlens.detection.geometry import SIDE, crop_thumbnail
from kinlens.errors import FILE_ERRORS, DataError
from kinlens.io.dates import DateRange
from kinlens.io.files import PathLike, atomic_write, create_directory
from kinlens.io.gedcom import Gedcom
from kinlens.io.gedcom_lines import open_gedcom
from kinlens.io.gedcom_media import (
    Crop,
    Media,
    Portrait,
    clean_file_name,
    find_media_file,
    read_member,
)
from kinlens.io.images import SUFFIXES, encode_image
from kinlens.io.regions import (
    Box,
    compute_face_overlap,
    contains_center,
    create_region,
    normalize_name,
)

MIN_EXACT_OVERLAP = 0.5  # intersection over union, from which a crop is one face's own box
MIN_FACE_ASPECT, MAX_FACE_ASPECT = 0.5, 1.5  # a wider crop is usually a line of a document
MAX_EXAMPLE_COUNT = 3
WARNINGS = {
    "missing": "Pictures that the tree links to, and that were not found",
    "unreadable": "Pictures that cannot be read",
    "unmatched": "Portraits that do not single out one face, and name nobody",
    "conflict": "Portraits that disagree with a name or a rejection of yours, which stays",
}


@dataclass(slots=True)
class PictureImport:
    """The state of one import."""

    photo_ids: dict[str, int] = field(default_factory=dict)  # by `Media.file`
    # The links whose face the album now decides, each with its `Media.key`.
    adopted_links: set[tuple[str, Portrait]] = field(default_factory=set)
    named_count: int = 0
    problems: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def format_warnings(self) -> list[str]:
        return [
            f"{WARNINGS[kind]}: {len(examples):,} ({'; '.join(examples[:MAX_EXAMPLE_COUNT])}"
            f"{'; ...' * (len(examples) > MAX_EXAMPLE_COUNT)})."
            for kind, examples in self.problems.items()
        ]


def add_pictures(
    db: Connection, path: PathLike, gedcom: Gedcom, progress: Progress | None
) -> PictureImport:
    """Index each picture that has a person or a date. Those of a GEDZIP are extracted first."""
    result, digests, new_paths = PictureImport(), {}, []
    files = dict.fromkeys(m.file for m in gedcom.media if m.portraits or m.date != DateRange())
    album_path = db.database.path
    directory = album_path.with_name(f"{album_path.stem} photos") / f"From {Path(path).stem}"
    with open_gedcom(path) as source:
        for file in track_progress(files, len(files), "pictures", progress):
            try:
                if (content := read_member(source, file)) is not None:
                    digests[file] = digest = hashlib.sha256(content).digest()
                    if not _find_photo(db, digest):
                        new_paths.append(_extract_picture(directory, file, content, digest))
                elif not source.archive and (local_path := find_media_file(path, file)):
                    digests[file] = hash_file(local_path)[0]
                    new_paths += [] if _find_photo(db, digests[file]) else [local_path]
                else:
                    result.problems["missing"].append(normalize_name(file[-120:]))
            except FILE_ERRORS as error:
                result.problems["unreadable"].append(str(error))
    if new_paths and (errors := index_paths(db, new_paths, progress).errors):
        result.problems["unreadable"] += errors
    for file, digest in digests.items():
        if photo := _find_photo(db, digest):
            result.photo_ids[file] = photo.id
    return result


def _find_photo(db: Connection, digest: bytes) -> PhotoRow | None:
    """A photo whose files have all gone is added again."""
    photo = photos.find_by_digest(db, digest)
    paths = map(db.database.decode_path, photos.select_paths(db, photo.id) if photo else [])
    return None if all(map(is_missing, paths)) else photo


def _extract_picture(directory: Path, file: str, content: bytes, digest: bytes) -> Path:
    name = PurePosixPath(clean_file_name(file))
    # `add` skips a hidden file, and would take another suffix for a sidecar's.
    stem, suffix = (
        name.stem.lstrip(".")[:60],
        name.suffix if name.suffix.lower() in SUFFIXES else ".jpg",
    )
    for candidate in (stem or "picture", f"{stem} {digest.hex()[:16]}"):
        if not os.path.lexists(target := directory / f"{candidate}{suffix}"):
            create_directory(directory)
            with atomic_write(target) as output:
                output.write(content)
        if hash_file(target)[0] == digest:
            return target
    raise DataError(f"{target} exists and differs from the tree's {file}, so it was left as it is.")


def apply_pictures(db: Connection, gedcom: Gedcom, pictures: PictureImport) -> None:
    """Name the faces and date the photos. The user's own names and dates stay."""
    namer = _FaceNamer(db, gedcom, pictures)
    media_by_photo = defaultdict(list)  # several records may hold one picture
    for media in gedcom.media:
        media_by_photo[pictures.photo_ids.get(media.file)].append(media)
    for photo_id, records in media_by_photo.items():
        if photo := photos.find_photo(db, photo_id):
            _apply_date(db, photo, records)
            namer.name_faces(photo, records)


def _apply_date(db: Connection, photo: PhotoRow, records: list[Media]) -> None:
    """It counts as the user's, so that no later `add` replaces it with a scanner's date."""
    date = next((media.date for media in records if media.date != DateRange()), None)
    is_known = date == DateRange(photo.earliest, photo.latest, photo.date)
    if date and photo.dated_by != "user" and not is_known:
        print_ids = [row.id for row in prints.select_prints(db, photo.id) if row.dated_by != "user"]
        for photo_id in photos.select_version_ids(db, [photo.id, *print_ids]):
            photos.set_date(db, photo_id, date, "user")


class _FaceNamer:
    def __init__(self, db: Connection, gedcom: Gedcom, pictures: PictureImport) -> None:
        self.db, self.pictures = db, pictures
        self.names = {person.id: person.name for person in gedcom.people}
        self.outsider_ids = {person.id for person in gedcom.people if person.is_outsider}
        self.outsider_groups: dict[str, int] = {}

    def name_faces(self, photo: PhotoRow, records: list[Media]) -> None:
        rows = faces.select_by_photo(self.db, photo.id)
        boxes = [row.box for row in rows]
        boxes += [blank.box for blank in photos.select_blanks(self.db, photo.id)]
        stored = faces.select_by_photo(self.db, photo.id, with_removed=True)
        boxes += [row.box for row in stored if row.state == "removed"]
        excluded_indexes = range(len(rows), len(boxes))
        links = [(media, portrait) for media in records for portrait in media.portraits]
        cropped_people = {portrait.person for _, portrait in links if portrait.crop}
        is_single = len(boxes) == len({portrait.person for _, portrait in links}) == 1
        claims = defaultdict(list)  # by index of `boxes`
        for media, portrait in links:
            if portrait.crop:
                index = self._locate_crop(photo, portrait, boxes)
            elif is_single and not cropped_people:
                index = 0
            else:
                continue  # a group or a document
            claims[index].append((media, portrait))
        for index, claim in claims.items():
            portrait = claim[0][1]
            if index is None or len({portrait.person for _, portrait in claim}) > 1:
                self.pictures.problems["unmatched"] += [self._format_link(*link) for link in claim]
                continue
            self.pictures.adopted_links.update((media.key, link) for media, link in claim)
            if index in excluded_indexes or groups.is_forgotten(self.db, portrait.person_id):
                continue
            face = rows[index] if index < len(rows) else self._insert_face(photo, boxes[index])
            if self._name_face(face, portrait):
                self.pictures.named_count += 1
            else:
                self.pictures.problems["conflict"].append(self._format_link(*claim[0]))

    def _format_link(self, media: Media, portrait: Portrait) -> str:
        return f"{self.names[portrait.person]} in {clean_file_name(media.file)}"

    def _locate_crop(self, photo: PhotoRow, portrait: Portrait, boxes: list[Box]) -> int | None:
        """Return an index of `boxes`, to which it appends a face that the detector has missed."""
        crop = portrait.crop or Crop()
        right = crop.left + crop.width if crop.width else photo.width
        bottom = crop.top + crop.height if crop.height else photo.height
        edges = (
            crop.left / photo.width,
            crop.top / photo.height,
            right / photo.width,
            bottom / photo.height,
        )
        if not (region := create_region("", edges)):
            return None
        overlaps = [compute_face_overlap(region.box, box) for box in boxes]
        is_exact = bool(portrait.person_id)  # an album wrote it, around one face
        if max(overlaps, default=0) > (0 if is_exact else MIN_EXACT_OVERLAP):
            return overlaps.index(max(overlaps))
        inside = [index for index, box in enumerate(boxes) if contains_center(region.box, box)]
        if len(inside) == 1 and not is_exact:
            return inside[0]
        is_face = MIN_FACE_ASPECT <= (right - crop.left) / (bottom - crop.top) <= MAX_FACE_ASPECT
        if not is_exact and (inside or not is_face):
            return None
        boxes.append(region.box)
        return len(boxes) - 1

    def _insert_face(self, photo: PhotoRow, box: Box) -> FaceRow:
        face_id = faces.insert_drawn_face(self.db, photo.id, box, 0.0)
        assign_faces(self.db, photo.id)
        face = convert_to_display(faces.get_face(self.db, face_id))
        with suppress(*FILE_ERRORS):  # the name is kept without a thumbnail
            pixels = read_picture(self.db, (face.photo, None), MAX_SOURCE_SIDE)
            crop = crop_thumbnail(pixels, scale_box(face.box, pixels), SIDE)
            faces.replace_crop(self.db, face_id, encode_image(crop, quality=JPEG_QUALITY))
        return faces.get_face(self.db, face_id)

    def _name_face(self, face: FaceRow, portrait: Portrait) -> bool:
        """Return False if a decision of the user's forbids it."""
        db, is_outsider = self.db, portrait.person in self.outsider_ids
        name = normalize_name(portrait.name or self.names[portrait.person])
        group_id = self._find_group(face, portrait, name)
        is_refused = group_id in faces.select_refused_groups(db, face.id)
        if is_refused or (face.basis == "user" and face.name and face.grp != group_id):
            return False
        if not group_id:
            # An empty link keeps a later import from linking an outsider to their namesake.
            has_namesake = is_outsider and relatives.select_by_name(db, name)
            relative = "" if has_namesake else None if is_outsider else portrait.person
            identity = identities.Identity(name[: identities.MAX_NAME_LENGTH], relative)
            group_id = identities.ensure_group(db, identity)
        elif not is_outsider and exchange.is_linkable(db, group_id):
            groups.restore_link(db, group_id, portrait.person)
        if is_outsider:
            self.outsider_groups[portrait.person] = group_id
        is_free = portrait.person_id and not groups.find_by_person_id(db, portrait.person_id)
        if is_free and not groups.has_person_id(db, group_id):
            groups.set_person_id(db, group_id, portrait.person_id)
        face_ids = faces.select_version_ids(db, [face.id])
        if face.basis == "user":  # at most, the user has separated it from an unnamed group
            faces.set_group(db, face_ids, group_id)
        faces.assign_imported_group(db, face_ids, group_id)
        return True

    def _find_group(self, face: FaceRow, portrait: Portrait, name: str) -> int | None:
        db, is_outsider = self.db, portrait.person in self.outsider_ids
        if group_id := self.outsider_groups.get(portrait.person):
            return group_id
        if not is_outsider and (linked := groups.select_by_relative(db, portrait.person)):
            return linked[0].id
        owner = groups.find_by_person_id(db, portrait.person_id)
        if owner and owner.name and (is_outsider or not owner.relative):
            return owner.id
        # Where the name fits, the portrait tells which namesake an unlinked group is.
        if face.basis and face.name and not face.relative:
            aliases = {row.relative for row in relatives.select_by_name(db, face.name)}
            if portrait.person in aliases or compute_name_key(face.name) == compute_name_key(name):
                return face.grp
        unlinked = [
            group.id
            for group in groups.select_by_name(db, name)
            if not group.relative and not groups.has_person_id(db, group.id)
        ]
        return unlinked[0] if is_outsider and len(unlinked) == 1 else None
