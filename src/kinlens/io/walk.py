"""The directory walk of every command, with an account of what it does not return."""

import os
import re
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

# Trash, snapshots and thumbnails of Windows, macOS, Linux, Android, Lightroom and file servers.
EXCLUDED_DIRECTORY_PATTERN = re.compile(
    r"(?i:\..*|\$recycle\.bin|system volume information|[#@]recycle|[#~]snapshot|@eadir.*|"
    r"@recently-snapshot|@transcode|@sharesnap|__macosx|network trash folder|temporary items|"
    r"lost\+found|lost\.dir|.*\.lrdata)|RECYCLE[RD]|trashbox"
)
EXCLUSION_MARKERS = frozenset({".nomedia", ".noimage", "CACHEDIR.TAG"})
# Metadata on the photos or on the directory, which is not counted as skipped.
METADATA_PATTERN = re.compile(
    r"(?i:\..*|.*\.(xmp|landmarks\.txt)|(desktop|picasa)\.ini|(eh)?thumbs\.db|contacts\.xml)"
)
EXTENSION_PATTERN = re.compile(r"\.\d*[a-z]\w*")  # unlike the suffix of "Wedding 12.05.1950"
MAX_NAMED_PATHS = 20


@dataclass(frozen=True, slots=True)
class Listing:
    """The content of a directory tree. Each list is sorted."""

    directory: Path
    files: list[Path] = field(default_factory=list)  # `list_pages` gives the pages of each
    skipped: list[Path] = field(default_factory=list)  # files of kinds that are not read
    excluded: list[Path] = field(default_factory=list)  # hidden or trashed directories and photos
    unreadable: dict[Path, str] = field(default_factory=dict)  # directory -> error message

    def format_warnings(self) -> list[str]:
        """Count and name the skipped and the excluded paths."""
        groups = {"of a type that is not read": self.skipped, "as hidden or trash": self.excluded}
        return [
            f"Skipped {len(paths):,} in {self.directory} {reason}: "
            + ", ".join(str(path.relative_to(self.directory)) for path in paths[:MAX_NAMED_PATHS])
            + f" and {len(paths) - MAX_NAMED_PATHS:,} more" * (len(paths) > MAX_NAMED_PATHS)
            for reason, paths in groups.items()
            if paths
        ]


def walk_directory(
    directory: Path, suffixes: Collection[str], has_photo_content: Callable[[Path], bool]
) -> Listing:
    """List the files with `suffixes`, and the photos without an extension. It never raises."""
    listing, visited = Listing(directory), set[tuple[int, int]]()
    # Links are queued last, so that a directory is listed under its own path if it has one.
    pending = deque([directory])
    while pending:
        parent = pending.popleft()
        try:
            status = os.stat(f"{parent}/.")  # noqa: PTH116 - "." needs the search permission
            if status.st_ino and (status.st_dev, status.st_ino) in visited:
                continue
            visited.add((status.st_dev, status.st_ino))
            entries = sorted(os.scandir(parent), key=lambda entry: entry.name)
        except OSError as error:
            listing.unreadable[parent] = f"{parent} cannot be read: {error.strerror}."
            continue
        if parent != directory and any(entry.name in EXCLUSION_MARKERS for entry in entries):
            listing.excluded.append(parent)
            continue
        for entry in entries:
            path = parent / entry.name
            if not (entry.is_symlink() or entry.is_file() or entry.is_dir()):
                listing.skipped.append(path)  # reading a named pipe would block
            elif not _is_directory(entry):
                _add_file(listing, path, suffixes, has_photo_content)
            elif EXCLUDED_DIRECTORY_PATTERN.fullmatch(entry.name):
                listing.excluded.append(path)
            elif not entry.is_symlink():
                pending.appendleft(path)
            elif not directory.resolve().is_relative_to(path.resolve()):  # no ancestor of the root
                pending.append(path)
    for paths in (listing.files, listing.skipped, listing.excluded):
        paths.sort()
    return listing


def _is_directory(entry: os.DirEntry[str]) -> bool:
    """A broken link without an extension counts, since its target may be an unmounted drive."""
    if not entry.is_symlink():
        return entry.is_dir()
    if os.path.exists(entry):  # noqa: PTH110 - it never raises
        return entry.is_dir()
    return not EXTENSION_PATTERN.fullmatch(Path(entry.name).suffix.lower())


def _add_file(
    listing: Listing,
    path: Path,
    suffixes: Collection[str],
    has_photo_content: Callable[[Path], bool],
) -> None:
    suffix = path.suffix.lower()
    if METADATA_PATTERN.fullmatch(path.name):
        if suffix in suffixes and not path.name.startswith("._"):  # "._" is a resource fork
            listing.excluded.append(path)
    elif suffix in suffixes or (
        not EXTENSION_PATTERN.fullmatch(suffix) and has_photo_content(path)
    ):
        listing.files.append(path)
    else:
        listing.skipped.append(path)
