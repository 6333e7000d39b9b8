"""What `add` finds and skips, and albums that are old, read-only or locked."""

import _thread
import os
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from album_fixtures import get_confirmed_names, make_unreadable
from PIL import Image

import kinlens
from kinlens.album import database, schema

FORMAT1_ALBUM = Path(__file__).parents[1] / "data/format1/album.kinlens"


def dump_album(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


@pytest.mark.usefixtures("fake_networks")
def test_unreadable_directory_is_an_error_and_drops_nothing(album, write_photo, photos):
    hidden = write_photo("locked/a.jpg", 0)
    write_photo("b.jpg", 1)
    album.add(photos)
    with make_unreadable(hidden.parent):
        added = album.add(photos)
    assert (added.failed, added.missing, album.summary().faces) == (1, 0, 2)
    assert "locked cannot be read" in added.errors[0]


@pytest.mark.usefixtures("fake_networks")
def test_add_counts_and_names_what_it_skips(album, write_photo, photos, invoke_cli):
    write_photo("a.jpg", 0)
    write_photo("$RECYCLE.BIN/b.jpg", 1)
    (photos / "letter.docx").touch()
    text = invoke_cli("album", "add", photos, "--album", album.path).stdout
    assert all(part in text for part in ("1 file ", "2 skipped", "letter.docx", "$RECYCLE.BIN"))


@pytest.mark.usefixtures("fake_networks")
def test_linked_directory_is_indexed_once(album, write_photo, photos, tmp_path):
    write_photo("a.jpg", 0)
    (linked := tmp_path / "root").mkdir()
    (linked / "link").symlink_to(photos)
    assert (album.add(linked).added, album.add(photos).unchanged) == (1, 1)
    assert album.photo(linked / "link/a.jpg").id == 1


@pytest.mark.usefixtures("fake_networks")
def test_add_without_a_path_searches_the_known_paths(album, write_photo, photos, invoke_cli):
    album.add([write_photo("scans/a.jpg", 0).parent, single := write_photo("other/b.jpg", 1)])
    write_photo("scans/new/c.jpg", 2)
    write_photo("other/never added.jpg", 3)
    added = invoke_cli("album", "add", "--album", album.path, "--json")
    assert (added["added"], added["unchanged"]) == (1, 2)
    single.unlink()
    album.add((photos / "scans").rename(photos / "renamed"))
    added = album.add()
    assert (added.unchanged, added.missing, added.errors) == (2, 1, ())
    assert "no album" in invoke_cli("album", "add", "--album", photos / "new", status=1).stderr


@pytest.mark.usefixtures("fake_networks")
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("suffix", ["tif", "pdf"])
def test_every_page_is_indexed_and_keeps_its_names(album, write_photo, tmp_path, suffix):
    pages = [Image.open(write_photo(f"{person}.jpg", person)).copy() for person in range(3)]
    (path := tmp_path / f"book/scan.{suffix}").parent.mkdir()
    pages[0].save(path, save_all=True, append_images=pages[1:])
    assert (album.add(path.parent).faces, album.add(path).unchanged) == (3, 3)
    album.name("Grace", faces=[f"{path}#page=3#1"])
    assert album.picture(album.photo(f"{path}#page=3").id)
    pages[1].save(path, save_all=True, append_images=pages[2:])
    assert album.add(path.parent).errors == ()
    assert [get_confirmed_names(album, f"{path}#page={n}") for n in (1, 2)] == [[None], ["Grace"]]
    assert (album.summary().photos, album.summary().faces) == (2, 2)
    content = path.read_bytes()
    path.write_bytes(content[:20])
    assert (album.add(path.parent).failed, album.summary().photos) == (1, 2)


def test_failed_schema_upgrade_leaves_format_1(tmp_path, monkeypatch):
    path = shutil.copy(FORMAT1_ALBUM, tmp_path)
    expected = dump_album(path)
    with monkeypatch.context() as patch:
        patch.setattr(schema, "compute_search_key", None)  # it is first used halfway through
        with pytest.raises(kinlens.DataError):
            kinlens.open_album(path)
    assert dump_album(path) == expected
    assert kinlens.open_album(path).group("grace hopper").relative == "@I1@"
    assert (expected[0], dump_album(path)[0]) == (1, 2)


def test_format_1_album_knows_its_directories_and_its_photos(tmp_path):
    directory = shutil.copytree(FORMAT1_ALBUM.parent / "photos", tmp_path / "photos")
    album = kinlens.open_album(shutil.copy(FORMAT1_ALBUM, tmp_path))
    expected = album.photo(directory / "hopper.jpg")
    with Image.open(directory / "hopper.jpg") as image:
        image.save(edited := directory / "edited.jpg", quality=80)
    assert album.who(edited).face.photo == expected.id
    (directory / "hopper.jpg").unlink()
    assert album.add().failed == 0
    assert (album.photo(edited).date, album.face(edited).id) == (
        expected.date,
        expected.faces[0].id,
    )


@pytest.mark.parametrize("is_current", [False, True])
def test_read_only_album_is_read_and_never_written(tmp_path, monkeypatch, is_current):
    (directory := tmp_path / "mount").mkdir()
    path = Path(shutil.copy(FORMAT1_ALBUM, directory))
    if is_current:
        kinlens.open_album(path)
    content, check_access = path.read_bytes(), os.access
    monkeypatch.setattr(os, "access", lambda p, mode: p != directory and check_access(p, mode))
    modified_time = directory.stat().st_mtime_ns
    album = kinlens.open_album(path)
    assert album.who(album.group("Grace Hopper").cover).candidates
    assert album.export(csv=tmp_path / "faces.csv").rows == album.summary().faces
    with pytest.raises(kinlens.DataError, match="read-only"):
        album.undo()
    assert (path.read_bytes(), directory.stat().st_mtime_ns) == (content, modified_time)


@pytest.mark.usefixtures("fake_networks")
def test_lock_gives_a_message_and_can_be_interrupted(album, write_photo, monkeypatch, caplog):
    album.add(write_photo("a.jpg", 0))
    monkeypatch.setattr(database, "BUSY_WARNING_SECONDS", 0)
    with closing(sqlite3.connect(album.path, autocommit=True)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            threading.Timer(0.3, _thread.interrupt_main).start()
            album.name("Grace", faces=[1])
        assert "Waiting for another program" in caplog.text
        monkeypatch.setattr(database, "BUSY_TIMEOUT_SECONDS", 0)
        with pytest.raises(kinlens.DataError, match="locked by another program"):
            album.name("Grace", faces=[1])
    assert album.name("Grace", faces=[1]).group.confirmed == 1
