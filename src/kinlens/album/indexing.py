"""`album add`. Each file is stored in a transaction of its own, in the order of the paths."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from kinlens.album.database import Connection, is_missing
from kinlens.album.discovery import Discovery, discover_known_paths, discover_paths
from kinlens.album.extraction import ScanResult, hash_file, scan_file, scan_layout
from kinlens.album.frames import decode_layout
from kinlens.album.grouping import group_new_faces
from kinlens.album.metadata import MetadataDirectory, PhotoMetadata, get_file_stamp, read_metadata
from kinlens.album.migration import migrate_album
from kinlens.album.queries import embeddings, photos, prints
from kinlens.album.reconciliation import (
    prepare_box_embedder,
    store_metadata,
    store_prints,
    store_scan,
)
from kinlens.album.results import Added
from kinlens.album.versions import VersionFinder
from kinlens.core.parallel import Progress, map_outcomes, track_progress
from kinlens.errors import FILE_ERRORS, PhotoError
from kinlens.io.files import PathLike
from kinlens.io.page_paths import split_page_path


@dataclass(slots=True)
class _Job:
    path: Path
    key: bytes
    stamp: str
    metadata_stamp: str
    directory: MetadataDirectory
    outcome: str  # the field of `Added` that counts it, unless it is scanned
    photo_id: int | None = None  # set if the album knows the content


def index_paths(
    db: Connection, paths: Sequence[PathLike] | None, progress: Progress | None
) -> Added:
    """None stands for every path that the album knows."""
    discovery = discover_known_paths(db) if paths is None else discover_paths(paths)
    errors, warnings = list(dict.fromkeys(discovery.errors)), discovery.warnings
    counts: Counter[str] = Counter()
    db.relax_durability()
    migrate_album(db, progress)
    embeddings.record_network(db)
    jobs, missing = _plan_jobs(db, discovery, progress)
    unknown_paths = [job.path for job in jobs if job.photo_id is None]
    scans = map_outcomes(partial(scan_file, networks=db.networks), unknown_paths)
    finder, stored_ids, failed_files = VersionFinder(db), set[int](), set[Path]()
    for job in track_progress(jobs, len(jobs), "photos", progress):
        try:  # an SQLite error is not among FILE_ERRORS here, so it ends the run
            scan = next(scans).unwrap() if job.photo_id is None else None
            metadata = read_metadata(job.path, job.directory)
            stored_ids.add(photo_id := _store_file(finder, job, scan, metadata, stored_ids))
            warnings += metadata.warnings
            if scan:
                _scan_user_prints(db, job.path, photo_id)
                counts["prints"] += len(prints.select_prints(db, photo_id))
        except FILE_ERRORS as error:
            errors.append(str(error))
            failed_files.add(split_page_path(job.path)[0])
        else:
            counts.update({"added": 1, "faces": len(scan.faces)} if scan else {job.outcome: 1})
    # The pages of a file that cannot be read stay.
    missing = {key: row for key, row in missing.items() if row[1] not in failed_files}
    with db.transaction():
        photos.delete_files(db, list(missing))
        missing_count = sum(not _has_file(db, photo_id) for photo_id, _ in missing.values())
        photos.delete_orphans(db)
        _update_directories(db, discovery.roots)
    group_new_faces(db, progress)
    return Added(
        **{name: counts[name] for name in ("added", "faces", "moved", "updated", "prints")},
        unchanged=sum(map(len, discovery.pages.values())) - len(jobs),
        failed=len(errors),
        missing=missing_count,
        skipped=len(discovery.skipped - discovery.pages.keys()),
        errors=tuple(errors),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _scan_user_prints(db: Connection, path: Path, photo_id: int) -> None:
    """`scan_file` searches the prints that it finds, and not those that the user has given."""
    if (photo := photos.find_photo(db, photo_id)) and photo.user_prints:
        pictures = scan_layout(path, decode_layout(photo.user_prints), db.networks)
        with db.transaction():
            store_prints(db, photo_id, pictures)


def _has_file(db: Connection, photo_id: int) -> bool:
    return any(
        photos.select_paths(db, other) for other in photos.select_version_ids(db, [photo_id])
    )


def _delete_moved_files(finder: VersionFinder, stored_id: int) -> None:
    """A stored photo may have moved from a directory that is not added again."""
    db = finder.db
    # The finder must see each missing file first: a later file may be its edited version.
    for photo_id in filter(finder.has_missing_file, photos.select_version_ids(db, [stored_id])):
        keys = photos.select_paths(db, photo_id)
        photos.delete_files(db, [key for key in keys if is_missing(db.database.decode_path(key))])


def _update_directories(db: Connection, roots: list[Path]) -> None:
    for root in roots:
        photos.insert_directory(db, db.database.encode_path(os.path.join(root, "")).rstrip(b"/"))  # noqa: PTH118
    for key in photos.select_directories(db):
        if key:  # the empty key is the album's own directory
            photos.delete_directory(db, key)


def _plan_jobs(
    db: Connection, discovery: Discovery, progress: Progress | None
) -> tuple[list[_Job], dict[bytes, tuple[int, Path]]]:
    """Return a job for each changed page, and the photo id and the file of each missing one."""
    search_key = db.networks.search_key
    get_directory = cache(lambda name: MetadataDirectory(Path(name)))
    indexed, jobs = {row.path: row for row in photos.select_files(db)}, []
    for file, path in ((file, page) for file, pages in discovery.pages.items() for page in pages):
        directory = get_directory(os.path.dirname(path))  # noqa: PTH120 - several times as fast
        row = indexed.pop(key := db.database.encode_path(path), None)
        stamps = get_file_stamp(file), directory.get_stamp(path)
        if not row or row.stamp != stamps[0] or row.finder != search_key:
            jobs.append(_Job(path, key, *stamps, directory, "updated" if row else "moved"))
        elif row.notes != stamps[1]:
            jobs.append(_Job(path, key, *stamps, directory, "updated", row.photo))

    # Only a file of a known size can have known content, so no other is read twice.
    sizes = set(map(str, photos.select_byte_counts(db)))
    hash_jobs = [job for job in jobs if job.photo_id is None and job.stamp.split()[0] in sizes]
    for job in track_progress(hash_jobs, len(hash_jobs), "known files", progress):
        with suppress(*FILE_ERRORS):  # its scan reports the error
            photo = photos.find_by_digest(db, hash_file(job.path)[0])
            job.photo_id = photo.id if photo and photo.finder == search_key else None
    missing = {}
    for key, unlisted in indexed.items():
        file = split_page_path(db.database.decode_path(key))[0]
        # A listed file lacks this page. Any other must be absent, and not only unreachable.
        is_searched = not discovery.searched.isdisjoint([file, *file.parents])
        if file in discovery.pages or (is_searched and is_missing(file)):
            missing[key] = unlisted.photo, file
    return jobs, missing


def _store_file(
    finder: VersionFinder,
    job: _Job,
    scan: ScanResult | None,
    metadata: PhotoMetadata,
    seen: set[int],
) -> int:
    db, photo_id = finder.db, job.photo_id
    embedder = prepare_box_embedder(db, job.path, scan) if scan else None
    with db.transaction():
        if scan and embedder:
            photo_id = store_scan(finder, job.path, scan, embedder)
        if not (photo := photos.find_photo(db, photo_id)):
            raise PhotoError(f"{job.path} changed in the album meanwhile. Add it again.")
        store_metadata(db, photo, job.path, metadata)
        metadata_stamp = None if metadata.is_incomplete else job.metadata_stamp
        photos.replace_file(db, job.key, photo.id, job.stamp, metadata_stamp)
        if photo.id not in seen:
            _delete_moved_files(finder, photo.id)
    return photo.id
