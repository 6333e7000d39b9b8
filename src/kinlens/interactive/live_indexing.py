"""Indexing whose faces can be named while it still runs."""

import time
from collections.abc import Sequence

from kinlens.album.album import Album
from kinlens.album.grouping import group_new_faces
from kinlens.album.results import Added
from kinlens.core.parallel import Progress
from kinlens.detection.context import get_networks
from kinlens.errors import KinlensError
from kinlens.io.files import PathLike

MIN_INTERVAL_SECONDS = 3.0
MAX_GROUPING_TIME_FRACTION = 0.1


def add_incrementally(album: Album, paths: Sequence[PathLike], progress: Progress) -> Added:
    """Run `Album.add`, and group the new faces at intervals instead of only at its end.

    Parameters
    ----------
    album : Album
    paths : sequence of paths
        As in `Album.add`.
    progress : callable
        Called with a stage's name, the number of items done and their total. To cancel, it raises
        its own exception, which propagates once the faces found so far are grouped.

    Returns
    -------
    Added
    """
    deadline = time.monotonic() + MIN_INTERVAL_SECONDS

    def report_and_group(stage: str, done: int, total: int) -> None:
        nonlocal deadline
        progress(stage, done, total)
        # Other stages may hold the write lock.
        if stage == "photos" and (start := time.monotonic()) >= deadline:
            _group_faces(album)
            interval = (time.monotonic() - start) / MAX_GROUPING_TIME_FRACTION
            deadline = time.monotonic() + max(interval, MIN_INTERVAL_SECONDS)

    try:
        return album.add(paths, progress=report_and_group)
    except KinlensError:
        raise
    except Exception:
        _group_faces(album)
        raise


def _group_faces(album: Album) -> None:
    with album._database.connect(get_networks()) as db:
        group_new_faces(db, None)
