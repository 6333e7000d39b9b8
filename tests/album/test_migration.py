"""An album from another network or detector is upgraded without losing a decision."""

import json
import logging
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

import av
import numpy as np
import pytest
from album_fixtures import build_gedcom, build_xmp, get_confirmed_names
from PIL import Image

import kinlens
from kinlens.album import extraction, migration, tracks
from kinlens.album.database import AlbumDatabase, encode_embedding
from kinlens.album.identification import identify_face
from kinlens.album.probes import load_probe
from kinlens.album.search import search_photos
from kinlens.detection.context import DEFAULT_NETWORKS
from kinlens.detection.geometry import TEMPLATE
from kinlens.features.embedding import Embedding
from kinlens.inference.embedder import Embedder
from kinlens.inference.session import Network

FORMAT1 = Path(__file__).parents[1] / "data/format1"
DECISIONS = (
    "SELECT id, grp, basis FROM faces WHERE basis NOT NULL",
    "SELECT id, name, relative FROM groups WHERE name NOT NULL",
    "SELECT id, date, dated_by FROM photos",
    *(f"SELECT * FROM {table}" for table in ("refusals", "blanks", "steps", "old_faces")),
)


@pytest.fixture(autouse=True)
def _use_small_batches(monkeypatch):
    monkeypatch.setattr(migration, "BATCH_SIZE", 2)


def execute_sql(path, statement, *values):
    with closing(sqlite3.connect(path, autocommit=True)) as db:
        return db.execute(statement, values).fetchall()


def dump_album(path):
    with closing(sqlite3.connect(path)) as db:
        return list(db.iterdump())


def read_decisions(path):
    return [execute_sql(path, statement) for statement in DECISIONS]


def count_vectors(path):
    """The number of old vectors, and of current ones."""
    statement = "SELECT total(network != ?1), total(network = ?1) FROM vectors"
    return execute_sql(path, statement, Embedder().digest)[0]


def downgrade_album(path):
    execute_sql(
        path, "UPDATE vectors SET network = 'old', vector = ?", encode_embedding(np.full(16, 0.25))
    )
    execute_sql(path, "UPDATE faces SET quality = 0.5 WHERE quality > 0")
    execute_sql(path, "UPDATE groups SET stale = 0, portrait = iif(confirmed, zeroblob(36), NULL)")
    execute_sql(path, "UPDATE settings SET value = 'old'")


@pytest.fixture
def old_album(album, write_photo, photos):
    """Faces 1, 3, 5 and 7 are Grace, 2, 4 and 6 another person, and 8 is a named region."""
    for index in range(3):
        write_photo(f"{index}.jpg", 0, 1)
    write_photo("3.jpg", 0).with_suffix(".xmp").write_bytes(build_xmp(("Cat", 0.1, 0.92, 0.1, 0.1)))
    album.add(photos)
    album.name("Grace", faces=[1, 7])
    album.split([6])
    album.reject(5, "Grace")
    album.date([1], "1980s")
    downgrade_album(album.path)
    return album


def test_open_migrates_from_crops_and_keeps_decisions(old_album, photos, caplog):
    path, calls = old_album.path, []
    expected, unnamed_group = read_decisions(path), old_album.face(2).group
    shutil.rmtree(photos)
    with caplog.at_level(logging.INFO, "kinlens"):
        album = kinlens.open_album(path, progress=lambda *call: calls.append(call))
    assert [call[1:] for call in calls if call[0] == "upgrading"] == [
        (done, 7) for done in (0, 2, 4, 6, 7)
    ]
    assert len(caplog.messages) == 1
    assert "faces to embed: 7" in caplog.text
    assert read_decisions(path) == expected
    assert count_vectors(path) == (0, 7)
    for face_id, vector in execute_sql(path, "SELECT face, vector FROM vectors"):
        face = kinlens.AlignedFace(kinlens.read_photo(album.thumbnail(face_id)), TEMPLATE, {})
        assert vector == encode_embedding(Embedding().describe(face))
        assert album.face(face_id).quality == round(float(face.quality), 3)
    assert (album.face(8).name, album.face(8).quality) == ("Cat", 0)
    assert album.face(5).name is None
    assert album.face(2).group == album.face(4).group == unnamed_group != album.face(6).group
    assert album.who(3).candidates[0].name == "Grace"
    for _ in range(4):
        album.undo()
    assert (album.photo(1).date, album.summary().named, album.summary().undo) == (None, 1, None)
    assert album.face(6).group == unnamed_group
    assert sum(group.faces for group in album.groups().groups) == 8


def test_suggestions_are_regrouped_and_groups_keep_their_ids(album, write_photo, photos):
    for index, person in enumerate([0, 0, 1, 1]):
        write_photo(f"{index}.jpg", person)
    album.add(photos)
    album.name("Grace", faces=[1])
    grace, other = album.face(1).group, album.face(3).group
    execute_sql(
        album.path, "UPDATE faces SET grp = iif(id = 2, ?, ?) WHERE id IN (2, 3)", other, grace
    )
    downgrade_album(album.path)
    kinlens.open_album(album.path)
    assert [album.face(face).group for face in (1, 2, 3, 4)] == [grace, grace, other, other]


def test_current_or_new_album_opens_without_a_write_or_a_session(old_album, tmp_path, monkeypatch):
    kinlens.open_album(path := old_album.path)
    monkeypatch.setattr(Network, "get_session", None)
    with closing(sqlite3.connect(path, autocommit=True)) as db:
        version = db.execute("PRAGMA data_version").fetchone()
        assert kinlens.open_album(path, progress=pytest.fail).summary().faces == 8
        assert db.execute("PRAGMA data_version").fetchone() == version
    assert kinlens.open_album(tmp_path / "new").summary().faces == 0


def test_command_reports_the_migration_once_on_stderr(old_album, invoke_cli):
    assert invoke_cli("album", "info", "--album", old_album.path, "--json")["faces"] == 8
    assert count_vectors(old_album.path) == (0, 7)
    downgrade_album(old_album.path)
    (line,) = invoke_cli("album", "groups", "--album", old_album.path).stderr.splitlines()
    assert line.startswith(f"Upgrading {old_album.path}")
    assert invoke_cli("album", "groups", "--album", old_album.path).stderr == ""


@pytest.mark.slow
def test_serve_migrates_before_it_listens(old_album, invoke_cli, monkeypatch):
    monkeypatch.setattr("kinlens.web.server.Server.run", lambda server: None)
    result = invoke_cli("serve", "--album", old_album.path, "--port", 0, "--no-browser")
    assert result.stderr.count("Upgrading") == 1
    assert count_vectors(old_album.path) == (0, 7)


def test_open_handle_migrates_for_who_and_search(old_album):
    assert old_album.who(3).candidates[0].name == "Grace"
    downgrade_album(old_album.path)
    assert old_album.search(like=2).total == 4


@pytest.mark.parametrize(
    "error", [kinlens.ModelError("x"), kinlens.PhotoError("x"), RuntimeError("x"), None]
)
def test_embedder_failure_stops_the_run_and_deletes_nothing(old_album, monkeypatch, error):
    path, call_index, embed = old_album.path, count(), Embedder.__call__
    reference = shutil.copy(path, path.with_name("reference"))

    def fail_after_first_batch(embedder, pixels):
        if next(call_index) < 2:
            return embed(embedder, pixels)
        if error:
            raise error
        return np.full(4, np.nan), 1.0

    with monkeypatch.context() as patch:
        patch.setattr(Embedder, "__call__", fail_after_first_batch)
        with pytest.raises(kinlens.KinlensError, match=r"x$" if error else "not finite"):
            kinlens.open_album(path)
    assert count_vectors(path) == (5, 2)
    assert dump_album(kinlens.open_album(path).path) == dump_album(
        kinlens.open_album(reference).path
    )


def test_undecodable_crop_is_reported_and_restored_by_add(old_album, photos, caplog):
    execute_sql(old_album.path, "UPDATE crops SET jpeg = substr(jpeg, 1, 300) WHERE face = 1")
    album = kinlens.open_album(old_album.path)
    assert "cannot be decoded: 1 (ids: 1)" in caplog.text
    assert (album.face(1).name, count_vectors(album.path)) == ("Grace", (1, 6))
    assert album.who(3).candidates[0].name == "Grace"
    assert album.search(like=3).total == 4
    with pytest.raises(kinlens.DataError, match="cannot be decoded"):
        album.who(1)
    assert album.add(photos).added == 1
    assert (album.face(1).name, count_vectors(album.path)) == ("Grace", (0, 7))


def test_retouched_photo_ignores_a_vector_of_another_network(old_album, photos):
    execute_sql(old_album.path, "UPDATE crops SET jpeg = x'00' WHERE face = 1")
    with Image.open(photo := photos / "0.jpg") as image:
        image.save(photo, quality=70)
    assert old_album.add(photos).failed == 0
    assert (get_confirmed_names(old_album, photo), old_album.summary().faces) == (
        ["Grace", None],
        8,
    )


def test_deleted_embeddings_are_repaired(old_album):
    execute_sql(old_album.path, "DELETE FROM vectors")
    album = kinlens.open_album(old_album.path)
    assert execute_sql(album.path, "SELECT face FROM vectors") == [(face,) for face in range(1, 8)]
    assert album.who(3).candidates[0].name == "Grace"


def test_edits_work_on_a_partly_migrated_album(old_album, tmp_path):
    album, database = old_album, AlbumDatabase(old_album.path, create=False)
    (tree := tmp_path / "tree.ged").write_text(build_gedcom("0 @I1@ INDI|1 NAME Amazing /Grace/"))
    expected = []

    def edit_album():
        assert count_vectors(album.path) == (3, 4)
        with database.connect(DEFAULT_NETWORKS) as db:
            assert identify_face(db, load_probe(db, 3), 0.3, 5).candidates[0].name == "Grace"
            assert search_photos(db, None, None, 3, None, slice(9)).total == 2
        album.import_tree(tree)
        album.link("Grace", "@I1@")
        album.name("Grace", faces=[3])
        album.merge([album.face(2).group, album.face(6).group])
        album.split([4])
        album.reject(2, "Grace")
        album.date([2], "1990s")
        album.name("Mistake", faces=[7])
        album.undo()
        expected.extend(read_decisions(album.path))

    def on_progress(stage, done, total):
        if (stage, done) == ("upgrading", 4):
            with ThreadPoolExecutor(1) as pool:
                pool.submit(edit_album).result()

    kinlens.open_album(album.path, progress=on_progress)
    assert read_decisions(album.path) == expected
    assert (album.group("Grace").confirmed, album.group("Grace").relative) == (3, "@I1@")
    statement = "SELECT DISTINCT length(portrait) / 2 FROM groups WHERE portrait NOT NULL"
    assert execute_sql(album.path, statement) == [(Embedding().length + 2,)]


def test_edit_during_clustering_is_kept(old_album):
    def on_progress(stage, done, total):
        if stage == "grouping":
            old_album.name("Mary", faces=[3, 4], override=True)

    album = kinlens.open_album(old_album.path, progress=on_progress)
    assert [face.id for face in album.faces("Mary").faces if face.confirmed] in ([3, 4], [4, 3])


def test_face_forgotten_during_embedding_is_erased(old_album, monkeypatch, caplog):
    embed_crop, crop = migration.embed_crop, old_album.thumbnail(1)
    traces = [b"Grace", crop[700:800], encode_embedding(embed_crop(crop, Embedder())[0])]

    def forget_and_embed(jpeg, embedder):
        if jpeg == crop:
            old_album.forget("Grace")
        return embed_crop(jpeg, embedder)

    monkeypatch.setattr(migration, "embed_crop", forget_and_embed)
    path = kinlens.open_album(old_album.path).path
    assert execute_sql(path, "SELECT face FROM vectors") == [(face,) for face in range(2, 7)]
    stored = b"".join(file.read_bytes() for file in path.parent.glob("family.*"))
    assert [trace for trace in traces if trace in stored] == []
    assert caplog.messages == []


# Forked from one process, to import once. Each child is killed at another SQL statement.
KILL_SCRIPT = """
import json, os, shutil, signal, sqlite3, sys
import kinlens
from kinlens.album import migration

migration.BATCH_SIZE = 2
source, connect = sys.argv[1], sqlite3.connect

def start_migration(path, prefix=None, occurrence=1):
    if child := os.fork():
        return child
    matches = []
    def trace(statement):
        matches.extend([statement] * statement.startswith(prefix))
        if len(matches) == occurrence:
            os.kill(os.getpid(), signal.SIGKILL)
    def connect_with_trace(*args, **options):
        (db := connect(*args, **options)).set_trace_callback(trace if prefix else None)
        return db
    sqlite3.connect = connect_with_trace
    kinlens.open_album(path)
    os._exit(0)

def wait_for_exit(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

results = {}
for index, point in enumerate(json.loads(sys.argv[2])):
    path = shutil.copy(source, f"{source}.{index}")
    results[path] = [wait_for_exit(start_migration(path, *point))]
path = shutil.copy(source, f"{source}.shared")
results[path] = list(map(wait_for_exit, [start_migration(path), start_migration(path)]))
print(json.dumps(results))
"""


@pytest.mark.slow
def test_killed_and_concurrent_processes_end_in_the_same_album(old_album):
    kill_points = [
        ("REPLACE INTO vectors", 2),
        ("REPLACE INTO vectors", 6),
        ("PRAGMA data_version", 1),
        ("REPLACE INTO settings", 1),
    ]
    process = subprocess.run(
        [sys.executable, "-c", KILL_SCRIPT, old_album.path, json.dumps(kill_points)],
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    results = json.loads(process.stdout)
    assert list(results.values()) == [[-signal.SIGKILL]] * 4 + [[0, 0]]
    assert list(map(count_vectors, results)) == [(7, 0), (3, 4), (0, 7), (0, 7), (0, 7)]
    decisions = read_decisions(old_album.path)
    expected = dump_album(kinlens.open_album(old_album.path).path)
    for path in results:
        assert read_decisions(path) == decisions
        assert dump_album(kinlens.open_album(path).path) == expected


def simulate_detector(monkeypatch, *, missed=(), clearest=(), split=False):
    """Miss every face at the `missed` seconds, and prefer those at the `clearest` ones."""
    embed_faces = extraction._embed_faces

    def embed_frame(frame, second):
        faces = [] if second in missed else embed_faces(frame, second)
        return [replace(face, quality=1.0 if second in clearest else 0.8) for face in faces]

    monkeypatch.setattr(extraction, "_embed_faces", embed_frame)
    if split:
        monkeypatch.setattr(extraction, "get_cluster_threshold", lambda: 9.0)


@pytest.mark.parametrize(
    "detector",
    [
        {"clearest": (1, 4)},
        {"missed": (0, 2)},
        {"missed": (0, 2, 3)},
        {"split": True},
        {"missed": (0, 2), "split": True},
    ],
)
@pytest.mark.slow
def test_released_video_keeps_its_name_and_its_forgotten_person(tmp_path, monkeypatch, detector):
    """Grace is at seconds 0 and 1 and stored at 0. The blank is at 2, of seconds 2 to 4."""
    directory = shutil.copytree(FORMAT1 / "photos", tmp_path / "photos")
    downgrade_album(path := shutil.copy(FORMAT1 / "album.kinlens", tmp_path))
    execute_sql(path, "UPDATE photos SET finder = 'old'")
    simulate_detector(monkeypatch, **detector)
    album, expected = kinlens.open_album(path), read_decisions(path)
    added = album.add(directory)
    assert (added.added, added.failed) == (5, 0)
    faces = album.photo(directory / "film.mp4").faces
    assert [(f.id, f.second, f.name, f.confirmed) for f in faces] == [(1, 0, "Grace Hopper", True)]
    assert (album.summary().faces, count_vectors(path)) == (5, (0, 5))
    assert read_decisions(path) == expected


def write_video(path, frames):
    height, width = frames[0].shape[:2]
    with av.open(path, "w") as video:
        stream = video.add_stream("mpeg4", 1, width=width, height=height, bit_rate=10**6)
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        video.mux(stream.encode())


@pytest.mark.parametrize("is_reencoded", [False, True])
def test_blank_does_not_hide_another_person_at_its_position(
    album, face_crops, photos, monkeypatch, is_reencoded
):
    frames = [face_crops[0], face_crops[0], face_crops[1], face_crops[0]]
    write_video(photos / "film.mp4", frames)
    with monkeypatch.context() as patch:
        simulate_detector(patch, missed=(2,), clearest=(1,))
        album.add(photos)
    album.forget(album.face(1).group)
    execute_sql(album.path, "UPDATE photos SET finder = 'old'")
    if is_reencoded:
        write_video(photos / "film.mp4", [*frames, face_crops[0]])
    simulate_detector(monkeypatch, missed=(1,))
    album.add(photos)
    assert [face.second for face in album.photo(photos / "film.mp4").faces] == [2]


def test_track_of_a_named_and_a_forgotten_person_changes_no_face(
    album, face_crops, photos, monkeypatch
):
    write_video(photos / "film.mp4", face_crops)
    album.add(photos)
    album.name("Grace", faces=[1])
    album.forget(album.face(2).group)
    expected = album.thumbnail(1)
    execute_sql(album.path, "UPDATE photos SET finder = 'old'")
    simulate_detector(monkeypatch, clearest=(1,))
    monkeypatch.setattr(extraction, "get_cluster_threshold", lambda: -0.5)
    album.add(photos)
    assert (get_confirmed_names(album, 1), album.thumbnail(1)) == (["Grace"], expected)


def test_faces_of_one_frame_are_never_matched_by_similarity(face_crops, photos):
    write_video(path := photos / "twins.mp4", [np.hstack([face_crops[0], face_crops[0]])])
    twins = extraction.scan_file(path, DEFAULT_NETWORKS).faces
    positions = [(0.0, twins[0].box)]
    embedder = tracks.BoxEmbedder(path, Embedder())
    assert tracks.match_tracks(twins, positions, [None], embedder) == [[0], []]
