"""Finding the sidecars, Takeout files and Picasa files that belong to a photo."""

import os
from collections import Counter, defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from kinlens.core.text import fold_case
from kinlens.io import picasa, takeout
from kinlens.io.images import SUFFIXES
from kinlens.io.page_paths import split_page_path

METADATA_SUFFIXES = ".xmp", ".ini", ".xml", ".json"


def get_file_stamp(path: Path) -> str:
    try:
        status = (split_page_path(path)[0] if "#" in path.name else path).stat()
    except OSError:
        return "unreadable"
    return f"{status.st_size} {status.st_mtime_ns}"


def get_described_file(photo: Path) -> Path:
    """Other programs show a file's first page, so its metadata is that page's."""
    return split_page_path(photo)[0] if photo.name.endswith("#page=1") else photo


class MetadataDirectory:
    """The files that may hold metadata on a directory's photos, found in one listing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._listing: list[str] = []
        with suppress(OSError):
            self._listing = os.listdir(path)  # noqa: PTH208 - several times as fast
        self._names: defaultdict[str, list[str]] = defaultdict(list)
        for name in sorted(n for n in self._listing if n.lower().endswith(METADATA_SUFFIXES)):
            self._names[fold_case(name)].append(name)
        json_names = (names[0] for key, names in self._names.items() if key.endswith(".json"))
        self._json_names = {takeout.compute_json_key(name): name for name in json_names}
        self.picasa_ini = next(filter(None, map(self._find_file, picasa.INI_NAMES)), None)
        self.contacts_files: list[Path] = []
        if self.picasa_ini:
            paths = [self._find_file(picasa.CONTACTS_FILE_NAME), *picasa.find_contacts_files(path)]
            self.contacts_files = list(dict.fromkeys(filter(None, paths)))
        picasa_files = filter(None, [self.picasa_ini, *self.contacts_files])
        self.picasa_stamp = " ".join(map(get_file_stamp, picasa_files))

    def _find_file(self, name: str) -> Path | None:
        """Prefer the exact spelling to one that differs in letter case or normalization."""
        names = self._names.get(fold_case(name))
        return self.path / (name if name in names else names[0]) if names else None

    @cached_property
    def _photo_names(self) -> list[str]:
        """A raw file or a video with a photo's stem shows the same scene, so it does not count."""
        suffixes = tuple(SUFFIXES - {".dng"})
        return [name for name in self._listing if name.lower().endswith(suffixes)]

    @cached_property
    def _photos_by_key(self) -> dict[str, list[str]]:
        photos = defaultdict(list)
        for name in self._photo_names:
            photos[fold_case(name)].append(name)
            photos[fold_case(name.rpartition(".")[0])].append(name)
        return photos

    @cached_property
    def _takeout_counts(self) -> Counter[str | None]:
        """The number of photos that each JSON file matches, apart from edited versions."""
        originals = (name for name in self._photo_names if not takeout.is_edited_version(name))
        return Counter(map(self._find_json_name, originals))

    def list_owners(self, sidecar: Path) -> list[str]:
        """Return the names of the photos that `sidecar` may describe."""
        key = fold_case(sidecar.stem)
        names = self._photos_by_key.get(key, [])
        names = [name for name in names if fold_case(name) == key] or names
        return [name for name in names if name == sidecar.stem] or names

    def find_sidecars(self, photo: Path) -> list[Path]:
        """Return `photo.jpg.xmp` and `photo.xmp`, unless they belong to other photos only."""
        if not self._names:
            return []
        photo = get_described_file(photo)
        found = dict.fromkeys(self._find_file(f"{name}.xmp") for name in (photo.name, photo.stem))
        return [
            sidecar
            for sidecar in filter(None, found)
            if sidecar.stem == photo.name
            or photo.name in (self.list_owners(sidecar) or [photo.name])
        ]

    def _find_json_name(self, photo_name: str) -> str | None:
        return next(
            filter(None, map(self._json_names.get, takeout.list_json_keys(photo_name))), None
        )

    def find_takeout_file(self, photo: Path) -> Path | None:
        name = self._find_json_name(get_described_file(photo).name) if self._json_names else None
        return self.path / name if name else None

    def is_shared_takeout_file(self, path: Path) -> bool:
        return self._takeout_counts[path.name] > 1

    def get_stamp(self, photo: Path) -> str:
        """Return text that changes whenever the metadata files of `photo` do."""
        stamps = [
            get_file_stamp(sidecar) + " shared" * (len(self.list_owners(sidecar)) > 1)
            for sidecar in self.find_sidecars(photo)
        ]
        if takeout_file := self.find_takeout_file(photo):
            stamps.append(get_file_stamp(takeout_file))
        return " ".join([*stamps, self.picasa_stamp])
