"""Which files `album add` reads, and which indexed files it may find missing."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from kinlens.album.database import Connection, is_missing, normalize_path
from kinlens.album.queries import photos
from kinlens.io.files import PathLike
from kinlens.io.images import SUFFIXES, list_directory, list_pages
from kinlens.io.page_paths import split_page_path
from kinlens.io.video import VIDEO_SUFFIXES, is_video


@dataclass(slots=True)
class Discovery:
    pages: dict[Path, list[Path]] = field(default_factory=dict)  # by file; most have one: itself
    roots: list[Path] = field(default_factory=list)  # the directories that were named and read
    searched: set[Path] = field(default_factory=set)  # an absent file at or below one is missing
    skipped: set[Path] = field(default_factory=set)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add_file(self, path: Path) -> None:
        if path not in self.pages:
            self.pages[path] = [path] if is_video(path) else list_pages(path)

    def add_path(self, argument: PathLike, is_recursive: bool = True) -> None:
        path = split_page_path(normalize_path(argument))[0]
        if not os.fspath(argument) or is_missing(path):
            self.errors.append(f"{os.fspath(argument) or 'An empty path'} does not exist.")
        elif os.path.isdir(path):  # noqa: PTH112 - it never raises
            self._add_directory(path, is_recursive)
        else:
            self.add_file(path)

    def _add_directory(self, directory: Path, is_recursive: bool) -> None:
        listing = list_directory(directory, SUFFIXES | VIDEO_SUFFIXES)
        resolve_directory = cache(normalize_path)  # a linked directory is stored as its target
        for path in listing.files:
            if is_recursive or path.parent == directory:
                self.add_file((parent := resolve_directory(path.parent)) / path.name)
                if parent != path.parent:
                    self.searched.add(parent)
        if is_recursive:
            self.skipped.update(listing.skipped, listing.excluded)
            self.warnings += listing.format_warnings()
        self.errors += listing.unreadable.values()
        if listing.files:
            self.searched.add(directory)
            self.roots += [directory] * is_recursive
        elif not listing.unreadable:  # it may be an unmounted drive, whose photos must stay
            self.errors.append(f"{directory} holds no photos.")


def discover_paths(paths: Sequence[PathLike]) -> Discovery:
    discovery = Discovery()
    for path in paths:
        discovery.add_path(path)
    return discovery


def discover_known_paths(db: Connection) -> Discovery:
    """List the directories that were added before, and the files that were added on their own."""
    discovery, decode_path = Discovery(), db.database.decode_path
    directories = {decode_path(key): flag for key, flag in photos.select_directories(db).items()}
    roots = {directory for directory, is_recursive in directories.items() if is_recursive}
    for directory, is_recursive in directories.items():
        if roots.isdisjoint(directory.parents):
            discovery.add_path(directory, is_recursive)
    for row in photos.select_files(db):
        path = split_page_path(decode_path(row.path))[0]
        if path in discovery.pages or path.parent in directories or roots & set(path.parents):
            continue
        if is_missing(path) and not is_missing(path.parent):
            discovery.searched.add(path)
        else:
            discovery.add_path(path)
    return discovery
