"""No sequence of file events, tree imports, failures, edits and undo loses a decision.

KINLENS_ALBUM_SEQUENCES sets the number of sequences, and KINLENS_ALBUM_SEED their seed.
"""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from album_fixtures import build_gedcom, make_unreadable
from fakes import FakeEmbedder
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from PIL import Image

import kinlens

PEOPLE = {  # by key: the name, and the year of birth. The first two are father and son.
    "father": ("John Smith", 1850),
    "son": ("John Smith", 1880),
    "mother": ("María García", 1855),
}
PHOTO_COUNT = 3
FACE_KEYS = [(photo, side) for photo in range(PHOTO_COUNT) for side in (0, 1)]
face_keys, photo_keys = st.sampled_from(FACE_KEYS), st.integers(0, PHOTO_COUNT - 1)
person_keys = st.sampled_from(list(PEOPLE))


def draw_photo(photo):
    """Two fake faces. Each person recurs across the photos, and no picture of them does."""
    pixels = np.zeros((200, 320, 3), np.uint8)
    for side in (0, 1):
        person = np.random.default_rng((photo + side) % 3).integers(70, 256, (7, 7, 3))
        picture = np.random.default_rng([photo, side, 1]).integers(70, 256, (14, 14, 3))
        pattern = (person.repeat(2, 0).repeat(2, 1) + 2 * picture) // 3
        top, left = 24 + 10 * photo, 24 + 160 * side
        pixels[top : top + 112, left : left + 112] = pattern.repeat(8, 0).repeat(8, 1)
    return Image.fromarray(pixels)


def get_file_size(photo):
    return np.max(photo.file_corners, 0)


def get_face(photo, side):
    limit, detected = get_file_size(photo)[0] * 0.4, (f for f in photo.faces if not f.drawn)
    return next((face for face in detected if (face.file_box[0] > limit) == side), None)


def convert_to_display(photo, points):
    """From fractions of the file to pixels of the rotated photo."""
    for _ in range(photo.rotation // 90):
        points = [(1 - y, x) for x, y in points]
    return np.multiply(points, (photo.width, photo.height))


@dataclass
class Decisions:
    """What `undo` restores."""

    tree: dict[str, str] = field(default_factory=dict)  # person key -> tree id
    names: dict[tuple[int, int], str] = field(default_factory=dict)  # face key -> person key
    rejections: set[tuple[tuple[int, int], str]] = field(default_factory=set)
    dates: dict[int, str] = field(default_factory=dict)
    print_dates: dict[tuple[int, int], str] = field(default_factory=dict)  # by face key
    split: set[int] = field(default_factory=set)  # into one print around each face
    rotations: dict[int, int] = field(default_factory=dict)
    removed: set[tuple[int, int]] = field(default_factory=set)
    drawn: set[int] = field(default_factory=set)


class AlbumMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp()).resolve()
        self.serials, self.root = count(), self.directory / "photos"
        (self.root / "a").mkdir(parents=True)
        self.files = {self.root / f"a/{photo}.png": photo for photo in range(PHOTO_COUNT)}
        for path, photo in self.files.items():
            draw_photo(photo).save(path, compress_level=1)
        self.album = kinlens.open_album(self.directory / "album.kinlens")
        self.album.add(self.root)
        self.model, self.history, self.forgotten, self.is_indexed = Decisions(), [], set(), True
        self.import_tree("whole", 0)
        self.history.clear()

    def teardown(self):
        shutil.rmtree(self.directory)

    def list_paths(self, photo):
        return [path for path in self.files if self.files[path] == photo]

    def choose_path(self, photo, index):
        paths = self.list_paths(photo)
        return paths[index % len(paths)]

    def find_face(self, path, side):
        return get_face(self.album.photo(path), side)

    def is_absent(self, face):
        return face in self.forgotten or face in self.model.removed

    def has_positions(self, photo):
        """A crop moves them by the faces that both versions have, so it needs those faces."""
        models = [self.model, *(model for _, model in self.history)]
        return any(photo in m.drawn or (photo, 0) in m.print_dates for m in models)

    def apply_edit(self, edit):
        previous = deepcopy(self.model)
        self.history.append((edit().id, previous))

    @initialize(face=face_keys, other=face_keys, person=person_keys, photo=photo_keys)
    def make_first_decisions(self, face, other, person, photo):
        self.name_face(face, person, 0)
        self.reject_face(other, person, 0)
        self.set_date(photo, 1895, 0)

    @rule(face=face_keys, person=person_keys, index=st.integers(0, 3))
    def name_face(self, face, person, index):
        is_in_photo = self.model.names.get((face[0], 1 - face[1])) == person
        if self.is_absent(face) or person not in self.model.tree or is_in_photo:
            return
        self.add_photos()
        face_id = self.find_face(self.choose_path(face[0], index), face[1]).id
        self.apply_edit(lambda: self.album.name(self.model.tree[person], faces=[face_id]))
        self.model.names[face] = person
        self.model.rejections.discard((face, person))

    @rule(face=face_keys, person=person_keys, index=st.integers(0, 3))
    def reject_face(self, face, person, index):
        if self.is_absent(face) or person not in self.model.tree:
            return
        self.add_photos()
        face_id = self.find_face(self.choose_path(face[0], index), face[1]).id
        self.apply_edit(lambda: self.album.reject(face_id, self.model.tree[person]))
        self.model.rejections.add((face, person))
        if self.model.names.get(face) == person:
            del self.model.names[face]

    @rule(photo=photo_keys, year=st.integers(1890, 1899), index=st.integers(0, 3))
    def set_date(self, photo, year, index):
        self.add_photos()
        self.apply_edit(lambda: self.album.date([self.choose_path(photo, index)], str(year)))
        self.model.dates[photo] = str(year)
        self.model.print_dates |= {
            (photo, side): str(year) for side in (0, 1) if (photo, side) in self.model.print_dates
        }

    @rule(photo=photo_keys, index=st.integers(0, 3), restores=st.booleans())
    def toggle_split(self, photo, index, restores):
        self.add_photos()
        scan, model = self.album.photo(self.choose_path(photo, index)), self.model
        if photo in model.split:
            self.apply_edit(lambda: self.album.set_prints(scan.id, None if restores else []))
            if len(dates := {model.print_dates[photo, side] for side in (0, 1)} - {None}) == 1:
                model.dates[photo] = dates.pop()
        else:
            halves = [[(x, 0), (x + 0.48, 0), (x + 0.48, 1), (x, 1)] for x in (0, 0.48)]
            prints = [convert_to_display(scan, half).tolist() for half in halves]
            self.apply_edit(lambda: self.album.set_prints(scan.id, prints))
            for side in (0, 1):
                model.print_dates.setdefault((photo, side), model.dates.get(photo))
        model.split ^= {photo}

    @precondition(lambda self: self.model.split)
    @rule(side=st.integers(0, 1), year=st.integers(1890, 1899), index=st.integers(0, 3))
    def date_print(self, side, year, index):
        self.add_photos()
        photo = sorted(self.model.split)[index % len(self.model.split)]
        row = self.list_prints(self.choose_path(photo, index))[side]
        self.apply_edit(lambda: self.album.date([row.id], str(year)))
        self.model.print_dates[photo, side] = str(year)

    def list_prints(self, path):
        rows = map(self.album.photo, self.album.photo(path).prints)
        return sorted(rows, key=lambda row: min(row.file_corners))

    @rule(photo=photo_keys, degrees=st.sampled_from([90, 180, 270]), index=st.integers(0, 3))
    def rotate_photo(self, photo, degrees, index):
        self.add_photos()
        self.apply_edit(lambda: self.album.rotate([self.choose_path(photo, index)], degrees))
        self.model.rotations[photo] = (self.model.rotations.get(photo, 0) + degrees) % 360

    @rule(face=face_keys, index=st.integers(0, 3))
    def remove_face(self, face, index):
        if self.is_absent(face):
            return
        self.add_photos()
        face_id = self.find_face(self.choose_path(face[0], index), face[1]).id
        self.apply_edit(lambda: self.album.remove_faces([face_id]))
        self.model.removed.add(face)
        self.model.names.pop(face, None)

    @rule(photo=photo_keys, index=st.integers(0, 3))
    def draw_face(self, photo, index):
        if photo in self.model.drawn:
            return
        self.add_photos()
        row = self.album.photo(self.choose_path(photo, index))
        box = np.sort(convert_to_display(row, [(0.44, 0.4), (0.53, 0.6)]), 0).ravel().tolist()
        self.apply_edit(lambda: self.album.draw_face(row.id, box))
        self.model.drawn.add(photo)

    @precondition(lambda self: set(self.model.names.values()) & set(self.model.tree))
    @rule(index=st.integers(0, 2))
    def forget_person(self, index):
        people = sorted(set(self.model.names.values()) & set(self.model.tree))
        person, model = people[index % len(people)], self.model
        self.album.forget(model.tree[person])
        self.forgotten |= {face for face in model.names if model.names[face] == person}
        self.forgotten |= model.removed
        model.names = {f: key for f, key in model.names.items() if key != person}
        model.rejections = {
            (face, key)
            for face, key in model.rejections
            if key != person and face not in self.forgotten
        }
        self.history.clear()

    @precondition(lambda self: self.history)
    @rule()
    def undo_change(self):
        change_id, self.model = self.history.pop()
        self.album.undo(change_id)

    @rule(kind=st.sampled_from(["whole", "whole", "cut", "wrong"]), shift=st.integers(0, 2))
    def import_tree(self, kind, shift):
        ids = {key: f"@I{(index + shift) % 3}@" for index, key in enumerate(PEOPLE)}
        people = {
            "whole": PEOPLE,
            "cut": {"son": PEOPLE["son"]},
            "wrong": dict.fromkeys(PEOPLE, ("John Smith", 1700)),
        }[kind]
        records = [f"0 {ids[k]} INDI|1 NAME {n}|1 BIRT|2 DATE {y}" for k, (n, y) in people.items()]
        (path := self.directory / "tree.ged").write_text(build_gedcom(*records), "utf-8")
        self.apply_edit(lambda: self.album.import_tree(path))
        self.model.tree = {} if kind == "wrong" else {key: ids[key] for key in people}

    @rule(
        photo=photo_keys,
        index=st.integers(0, 3),
        edit=st.sampled_from([None, "tag", "resize", "crop"]),
        is_moved=st.booleans(),
    )
    def change_file(self, photo, index, edit, is_moved):
        if edit == "crop" and self.forgotten & {(photo, 0), (photo, 1)}:
            edit = "crop" if not self.has_positions(photo) else "tag"
        if edit == "crop" and len(self.list_paths(photo)) > 1:
            self.add_photos()  # a crop that first appears beside its original is another photo
        path = self.choose_path(photo, index)
        if edit:
            image, tags = draw_photo(photo), Image.Exif()
            tags[0x010E] = f"comment {next(self.serials)}"
            image = image.resize((480, 300)) if edit == "resize" else image
            image = image.crop((12, 18, 320, 164)) if edit == "crop" else image
            image.save(path, exif=tags, compress_level=1)
        if is_moved:
            target = path.with_stem(f"moved {next(self.serials)}")
            self.files[path.rename(target)] = self.files.pop(path)
        self.is_indexed = False

    @precondition(lambda self: len(self.files) < 2 * PHOTO_COUNT)
    @rule(photo=photo_keys, is_indexed=st.booleans())
    def copy_file(self, photo, is_indexed):
        self.add_photos()
        (directory := self.root / "backup").mkdir(exist_ok=True)
        target = directory / f"{next(self.serials)}.png"
        self.files[self.choose_path(photo, 0).copy(target)] = photo
        self.is_indexed = False
        if is_indexed:
            self.add_photos()

    @rule(photo=photo_keys, index=st.integers(0, 3))
    def restore_original(self, photo, index):
        draw_photo(photo).save(self.choose_path(photo, index), compress_level=1)
        self.is_indexed = False

    @rule(photo=photo_keys, index=st.integers(0, 3))
    def delete_copy(self, photo, index):
        if len(self.list_paths(photo)) > 1:
            self.add_photos()
            (path := self.choose_path(photo, index)).unlink()
            del self.files[path]
            self.is_indexed = False

    @rule()
    def rename_directory(self):
        root = self.root.rename(self.directory / f"photos {next(self.serials)}")
        self.files = {root / path.relative_to(self.root): p for path, p in self.files.items()}
        self.root, self.is_indexed = root, False

    @rule()
    def add_with_unreadable_directory(self):
        self.add_photos()
        expected = self.album.summary()
        with make_unreadable(self.root / "a"):
            added = self.album.add()
        assert added.failed
        assert (added.missing, self.album.summary()) == (0, expected)

    @rule()
    def fail_migration(self):
        with closing(sqlite3.connect(self.album.path, autocommit=True)) as db:
            db.executescript("UPDATE vectors SET network = 'old'; UPDATE settings SET value = ''")
        with (
            patch.object(FakeEmbedder, "__call__", side_effect=RuntimeError),
            suppress(kinlens.ModelError),
        ):
            self.album.add(self.root)
            assert self.forgotten == set(FACE_KEYS)
        self.is_indexed = False

    @rule()
    def add_photos(self):
        if not self.is_indexed:
            assert self.album.add(self.root).errors == ()
            self.is_indexed = True

    @invariant()
    def check_decisions(self):
        if not self.is_indexed:
            return
        model, group_ids = self.model, {}
        groups = {group.id: group for group in self.album.groups().groups}
        for path, key in self.files.items():
            photo = self.album.photo(path)
            assert photo.date == model.dates.get(key)
            assert photo.rotation == model.rotations.get(key, 0)
            assert sum(face.drawn for face in photo.faces) == (key in model.drawn)
            rows = self.list_prints(path)
            sides = (0, 1) if key in model.split else ()
            assert [row.date for row in rows] == [model.print_dates[key, side] for side in sides]
            for side in (0, 1):
                face, person = get_face(photo, side), model.names.get((key, side))
                assert (face is None) == self.is_absent((key, side))
                if face:
                    assert face.photo == (rows[side] if rows else photo).id
                    assert face.confirmed == bool(person)
                    self.check_rejections(face, groups[face.group], (key, side))
                if person:
                    group, tree_id = groups[face.group], model.tree.get(person)
                    assert (group.name, group.relative) == (PEOPLE[person][0], tree_id)
                    assert group_ids.setdefault(person, group.id) == group.id
        assert len(set(group_ids.values())) == len(group_ids)

    def check_rejections(self, face, group, key):
        tree = self.model.tree
        rejected = {tree[p] for other, p in self.model.rejections if other == key and p in tree}
        if rejected:
            assert group.relative not in rejected
            assert not rejected & {c.relative for c in self.album.who(face.id).candidates}


@pytest.mark.slow
@pytest.mark.usefixtures("fake_networks")
def test_no_sequence_of_events_loses_a_decision():
    options = settings(
        max_examples=int(os.environ.get("KINLENS_ALBUM_SEQUENCES", "12")),
        stateful_step_count=20,
        deadline=None,
        database=None,
        derandomize=False,
        phases=[Phase.generate],  # shrinking takes minutes
        suppress_health_check=list(HealthCheck),
    )
    machine = seed(int(os.environ.get("KINLENS_ALBUM_SEED", "0")))(AlbumMachine)
    run_state_machine_as_test(machine, settings=options)
