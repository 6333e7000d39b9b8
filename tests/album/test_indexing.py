import json
import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import av
import numpy as np
import pytest
from album_fixtures import CENTER_AREA, LEFT_AREA, build_xmp, get_confirmed_names
from PIL import Image

import kinlens
from kinlens.album import indexing
from kinlens.album.extraction import scan_file
from kinlens.detection import extraction


def execute_sql(album, statement):
    with closing(sqlite3.connect(album.path, autocommit=True)) as db:
        return db.execute(statement).fetchall()


def test_faces_of_one_person_form_a_group(album, write_photo, photos):
    both, alone = write_photo("both.jpg", 0, 1), write_photo("Ærø/할머니.JPG", 1)
    added = album.add(photos)
    assert (added.added, added.unchanged, added.failed, added.faces) == (2, 0, 0, 3)
    assert [group.faces for group in album.groups().groups] == [2, 1]
    assert album.face(f"{both}#2").group == album.face(alone).group
    assert kinlens.read_photo(album.thumbnail(1)).shape == (112, 112, 3)
    assert kinlens.read_photo(album.picture(1, side=160)).shape == (110, 160, 3)
    assert album.groups(offset=1, limit=1).groups[0].faces == 1
    assert json.dumps(kinlens.plain(album.faces(album.face(alone).group)))


def test_scan_function_and_result_are_picklable(write_photo, fake_networks):
    scan = pickle.loads(pickle.dumps(partial(scan_file, networks=fake_networks)))
    scanned = pickle.loads(pickle.dumps(scan(write_photo("a.jpg", 0))))
    assert len(scanned.faces) == 1


@pytest.mark.usefixtures("fake_networks")
def test_unchanged_moved_and_copied_files_are_not_rescanned(
    album, write_photo, photos, monkeypatch
):
    first, second = write_photo("a.jpg", 0), write_photo("b.jpg", 1)
    album.add(photos)
    album.name("Grace", faces=[first])
    monkeypatch.setattr(indexing, "scan_file", pytest.fail)
    assert album.add(photos).unchanged == 2
    moved = first.rename(photos / "renamed.jpg")
    shutil.copy(second, photos / "copy.jpg")
    added = album.add(photos)
    assert (added.added, added.moved, added.missing, album.summary().faces) == (0, 2, 0, 2)
    assert get_confirmed_names(album, moved) == ["Grace"]


@pytest.mark.usefixtures("fake_networks")
def test_renamed_directory_updates_paths(album, write_photo, photos):
    write_photo("a.jpg", 0)
    album.add(photos)
    assert album.add(renamed := photos.rename(photos.with_name("scans"))).moved == 1
    assert album.photo(1).path == str(renamed / "a.jpg")


@pytest.mark.usefixtures("fake_networks")
def test_relative_paths_allow_moving_the_album(album, write_photo, photos, tmp_path_factory):
    write_photo("a.jpg", 0)
    album.add(photos)
    directory = shutil.copytree(photos.parent, tmp_path_factory.mktemp("new") / "home")
    assert kinlens.open_album(directory / album.path.name).add(directory).unchanged == 1


@pytest.mark.usefixtures("fake_networks")
def test_name_persists_while_its_file_is_missing(album, write_photo, photos, tmp_path):
    photo = write_photo("a.jpg", 0, 1)
    write_photo("b.jpg", 1)
    album.add(photos)
    album.name("Grace", faces=[f"{photo}#1"])
    moved = photo.rename(tmp_path / "away.jpg")
    assert album.add(photos).missing == 1
    assert [face.path for face in album.faces("Grace").faces] == [None]
    album.add(moved)
    assert get_confirmed_names(album, moved) == ["Grace", None]


def test_rescan_preserves_user_names_and_dates(album, write_photo, photos):
    photo = write_photo("a.jpg", 0, 1)
    album.add(photos)
    album.name("Grace", faces=[f"{photo}#1"])
    album.date([photo], "1980s")
    photo.with_suffix(".xmp").write_bytes(build_xmp(("Someone else", *LEFT_AREA)))
    assert album.add(photos).updated == 1
    photo.with_suffix(".xmp").unlink()
    with Image.open(photo) as image:  # cropped and mirrored in an editor
        image.crop((0, 0, 320, 180)).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(photo)
    assert album.add(photos).added == 1
    assert get_confirmed_names(album, photo) == [None, "Grace"]
    assert (album.photo(photo).date, album.summary().faces) == ("1980s", 2)


@pytest.mark.usefixtures("fake_networks")
def test_replaced_file_inherits_no_name(album, write_photo, photos):
    photo = write_photo("a.jpg", 0)
    album.add(photos)
    album.name("Grace", faces=[photo])
    write_photo("a.jpg", 1)
    album.add(photos)
    assert get_confirmed_names(album, photo) == [None]
    assert album.group("Grace").confirmed == 1


@pytest.mark.usefixtures("fake_networks")
def test_detector_change_rescans_and_preserves_names(album, write_photo, photos):
    named, other = write_photo("a.jpg", 0, 1), write_photo("b.jpg", 0)
    album.add(photos)
    album.name("Grace", faces=[f"{named}#1"])
    execute_sql(album, "UPDATE photos SET finder = 'old'")
    assert album.add(photos).added == 2
    assert (get_confirmed_names(album, named), album.summary().faces) == (["Grace", None], 3)
    assert album.face(other).name == "Grace"


@pytest.mark.usefixtures("fake_networks")
def test_invalid_files_are_reported_and_skipped(album, write_photo, photos, invoke_cli):
    good = write_photo("good.jpg", 0)
    (photos / "cut.jpg").write_bytes(good.read_bytes()[:900])
    (photos / "empty.png").touch()
    good.with_suffix(".xmp").write_text("<broken")
    added = invoke_cli("album", "add", photos, "nowhere", "--album", album.path, "--json", status=1)
    assert (added["added"], added["failed"], added["faces"]) == (1, 3, 1)
    assert all(name in " ".join(added["errors"]) for name in ("cut.jpg", "empty.png", "nowhere"))
    assert "good.xmp" in added["warnings"][0]


@pytest.mark.parametrize("content", [b"x", b"not an album" * 200])
def test_non_album_file_is_rejected_unmodified(tmp_path, content):
    (other := tmp_path / "notes").write_bytes(content)
    with pytest.raises(kinlens.DataError, match="not a kinlens album"):
        kinlens.open_album(other)
    assert other.read_bytes() == content


def test_missing_album_and_newer_schema_are_rejected(album, invoke_cli, tmp_path):
    assert (
        "no album" in invoke_cli("album", "groups", "--album", tmp_path / "typo", status=1).stderr
    )
    assert execute_sql(album, "PRAGMA journal_mode") == [("wal",)]
    execute_sql(album, "PRAGMA user_version = 99")
    with pytest.raises(kinlens.DataError, match="later kinlens"):
        kinlens.open_album(album.path)


def test_video_stores_one_face_per_person(album, face_crops, photos):
    with av.open(photos / "film.mp4", "w") as video:
        stream = video.add_stream("mpeg4", 1, width=160, height=160, bit_rate=10**6)
        for person in (0, 0, 0, 1, 1):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(face_crops[person], "rgb24")))
        video.mux(stream.encode())
    assert album.add(photos).faces == 2
    first, second = album.photo(1).faces
    assert first.second < 3 <= second.second
    frame = kinlens.read_photo(album.picture(1, second=second.second))
    assert np.abs(frame.astype(int) - face_crops[1]).mean() < 10


def test_search_filters_and_ranks_photos(album, write_photo, photos, blank, hopper):
    Image.linear_gradient("L").save(ramp := photos / "0 ramp.png")
    grace, again, eileen = write_photo("a.jpg", 0), write_photo("b.jpg", 0), write_photo("c.jpg", 1)
    album.add([photos, blank])

    def search_paths(**query):
        return [hit.path for hit in album.search(**query).hits]

    assert (
        search_paths()[:3]
        == search_paths(has_people=True)
        == list(map(str, (grace, again, eileen)))
    )
    assert search_paths(has_people=False) == search_paths()[3:]
    album.name("Grace", group=album.face(grace).group)
    assert search_paths(person="grace") == [str(grace), str(again)]
    assert set(search_paths(like=hopper, limit=2)) == {str(grace), str(again)}
    assert search_paths(like=ramp)[0] == str(ramp)
    assert (
        str(eileen)
        in search_paths(like=np.hstack([kinlens.read_photo(p) for p in (grace, eileen)]))[:3]
    )
    assert search_paths(resembling=grace) == [str(eileen)]  # herself left out


def test_search_like_detects_faces_once_in_a_group_photo(
    album, write_photo, fake_networks, monkeypatch
):
    album.add([write_photo("a.jpg", 0), write_photo("b.jpg", 1)])
    calls, find_faces = [], extraction.find_faces
    monkeypatch.setattr(extraction, "find_faces", lambda *a: calls.append(a) or find_faces(*a))
    hits = album.search(like=write_photo("both.jpg", 0, 1)).hits
    assert (len(calls), [hit.score > 0.8 for hit in hits]) == (1, [True, True])


def test_network_error_ends_add(album, write_photo, monkeypatch):
    def raise_model_error(path, networks):
        raise kinlens.ModelError("broken network")

    monkeypatch.setattr(indexing, "scan_file", raise_model_error)
    with pytest.raises(kinlens.ModelError, match="broken network"):
        album.add(write_photo("a.jpg", 0))


@pytest.mark.usefixtures("fake_networks")
def test_forget_erases_data_and_persists_after_rescan(album, write_photo, photos, invoke_cli):
    photo = write_photo("a.jpg", 0, 1)
    photo.with_suffix(".xmp").write_bytes(build_xmp(("Zebedee", *LEFT_AREA)))
    album.add(photos)
    album.name("Zebedee Quill", group=album.group("Zebedee").id)
    traces = [b"Zebedee", b"zebedee", album.thumbnail(1)[700:800]]
    traces += execute_sql(album, "SELECT vector FROM vectors WHERE face = 1")[0]
    invoke_cli("album", "forget", "Zebedee Quill", "--album", album.path, status=1)  # it prompts
    assert album.summary().named == 1
    with closing(sqlite3.connect(album.path)) as other:  # which keeps the log file alive
        other.execute("SELECT 1 FROM faces").fetchall()
        invoke_cli("album", "forget", "Zebedee Quill", "--yes", "--album", album.path)
        stored = b"".join(path.read_bytes() for path in photos.parent.glob("family.*"))
    assert not any(trace in stored for trace in traces)
    execute_sql(album, "UPDATE photos SET finder = 'old'")
    album.add(photos)
    with Image.open(photo) as image:
        image.save(photo, quality=70)
    album.add(photos)
    assert get_confirmed_names(album, photo) == [None]


@pytest.mark.slow
def test_concurrent_writers_lose_no_update(write_photo, photos, tmp_path):
    for number in range(6):
        write_photo(f"{number}.jpg", 0, 1)
    path = tmp_path / "shared"
    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(lambda _: kinlens.open_album(path).add(photos).failed, range(3)))
        album = kinlens.open_album(path)
        list(pool.map(lambda face: album.name(f"N{face}", faces=[face]), range(1, 13)))
    assert (album.summary().faces, album.summary().named) == (12, 12)
    assert execute_sql(album, "PRAGMA integrity_check") == [("ok",)]


# Forked from one warm process, so that the kills interrupt indexing and not the imports.
KILL_SCRIPT = """
import os, random, resource, sqlite3, sys, time, kinlens
photos, directory = sys.argv[1:]

def add_and_dump(name):
    kinlens.open_album(f"{directory}/{name}").add(photos)
    db = sqlite3.connect(f"{directory}/{name}")
    assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)], name
    return list(db.iterdump())

expected = add_and_dump("warm")
start = time.perf_counter()
add_and_dump("timed")
seconds, killed = time.perf_counter() - start, 0
random.seed(0)
for trial in range(100):
    if not (child := os.fork()):
        kinlens.open_album(f"{directory}/{trial}").add(photos)
        os._exit(0)
    time.sleep(random.uniform(0, seconds))
    os.kill(child, 9)
    killed += os.WIFSIGNALED(os.waitpid(child, 0)[1])
    assert add_and_dump(trial) == expected, trial
    if killed == 20:
        break

unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (330_000, unlimited[1]))
try:
    add_and_dump("full")
except kinlens.DataError as error:
    print(killed, error)
resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
assert add_and_dump("full") == expected
"""


@pytest.mark.slow
def test_add_recovers_from_sigkill_and_full_disk(write_photo, photos, tmp_path):
    for number in range(6):
        write_photo(f"{number}.jpg", number % 2)
    (photos / "2.xmp").write_bytes(build_xmp(("Grace", *CENTER_AREA)))
    shutil.copy(photos / "1.jpg", photos / "copy.jpg")
    process = subprocess.run(
        [sys.executable, "-c", KILL_SCRIPT, photos, tmp_path],
        capture_output=True,
        text=True,
        env=os.environ | {"KINLENS_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"},
    )
    assert process.returncode == 0, process.stderr
    assert process.stdout.startswith("20 ")
    assert "free some space" in process.stdout
