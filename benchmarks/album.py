"""The album at scale: adding again, and the first screen and `who` at 10,000 and 100,000 faces."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import kinlens
from benchmarks.timing import KINLENS_EXECUTABLE, Row, measure_min_seconds, run_command
from kinlens.album.database import AlbumDatabase
from kinlens.album.grouping import group_new_faces
from kinlens.album.queries.embeddings import record_network, replace_embedding
from kinlens.album.queries.faces import replace_crop, upsert_face
from kinlens.album.queries.groups import set_name
from kinlens.album.queries.photos import insert_photo, replace_file
from kinlens.album.schema import ensure_schema
from kinlens.core.arrays import l2_normalize
from kinlens.detection.context import get_networks
from kinlens.inference.embedder import ATTRIBUTE_SCALE, ATTRIBUTES

PHOTO_COUNT = 10_000
FACES_PER_PERSON, FACES_PER_PHOTO, EMBEDDING_LENGTH = 20, 4, 515
PHOTO_COLUMNS = {"bytes": 1, "width": 9, "height": 9, "video": 0, "people": 1, "coloured": 1}


def run_benchmarks(data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory:
        for faces in (10_000, 100_000):
            yield from measure_queries(Path(directory), faces)
        yield from measure_repeated_add(data, Path(directory))


def measure_repeated_add(data: Path, directory: Path) -> Iterator[Row]:
    """LFW's photos are tiny, so the first run is quick and the ratio is at its worst."""
    for photo in sorted((data / "lfw/lfw").glob("*/*.jpg"))[:PHOTO_COUNT]:
        (target := directory / "photos" / photo.parent.name[:2]).mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, target)
    command = KINLENS_EXECUTABLE, "album", "add", directory / "photos", "--album", directory / "lfw"
    first = run_command(*command)
    repeated = min((run_command(*command) for _ in range(3)), key=lambda result: result.seconds)
    note = first.output.strip()
    yield Row(
        f"`album add`, {PHOTO_COUNT:,} photos", first.seconds, megabytes=first.megabytes, note=note
    )
    note = f"{repeated.seconds / first.seconds:.1%} of the first run"
    yield Row("`album add` again", repeated.seconds, megabytes=repeated.megabytes, note=note)


def measure_queries(directory: Path, faces: int) -> Iterator[Row]:
    path, size = directory / f"{faces}", f"{faces:,} faces"
    seconds, people = build_synthetic_album(path, faces)
    yield Row(f"grouping {size}", seconds)
    album = kinlens.open_album(path)
    times = measure_min_seconds(
        lambda: (album.summary(), [album.thumbnail(g.cover) for g in album.groups().groups]),
        lambda: album.who(1),
        lambda: album.search(resembling=1),
        lambda: (album.reject(1), album.undo()),
        rounds=3,
    )
    labels = (
        "first screen, 60 thumbnails",
        "`who`",
        "search by resemblance",
        "a change and its undo",
    )
    for label, best in zip(labels, times, strict=True):
        yield Row(f"{label}, {size}", best, note=people * (label == "`who`"))
    result = min(
        (run_command(KINLENS_EXECUTABLE, "album", "who", "f1", "--album", path) for _ in range(3)),
        key=lambda r: r.seconds,
    )
    yield Row(f"`kinlens album who`, {size}", result.seconds, megabytes=result.megabytes)


def build_synthetic_album(path: Path, faces: int) -> tuple[float, str]:
    """Random embeddings. Half of the people are named, and the tree is twice their number."""
    rng, count = np.random.default_rng(0), faces // FACES_PER_PERSON
    people = rng.normal(size=(count, EMBEDDING_LENGTH))
    with AlbumDatabase(path, create=True).connect(get_networks(), "rwc") as db:
        ensure_schema(db)
        with db.transaction():
            record_network(db)
            for photo in range(1, faces // FACES_PER_PHOTO + 2):
                insert_photo(
                    db, PHOTO_COLUMNS | {"digest": photo, "finder": "", "look": bytes(192)}
                )
                replace_file(db, b"%d" % photo, photo, "", "")
            for face in range(1, faces + 1):
                upsert_face(db, face, face // FACES_PER_PHOTO + 1, None, (0, 0, 1, 1), 1)
                embedding = l2_normalize(
                    people[face % count] + rng.normal(0, 0.6, EMBEDDING_LENGTH)
                )
                embedding[ATTRIBUTES] *= ATTRIBUTE_SCALE
                replace_embedding(db, face, embedding)
                replace_crop(db, face, bytes(3500))
        start = time.perf_counter()
        group_new_faces(db, None)
        seconds = time.perf_counter() - start
        with db.transaction():
            for group_id in range(1, count + 1, 2):
                set_name(db, group_id, f"p{group_id}")
            db.execute("UPDATE faces SET basis = 'user' WHERE grp % 2 AND grp <= ?", count)
    lines = ["0 HEAD"]
    for person in range(1, count + 1):
        lines += [f"0 @I{person}@ INDI", f"1 NAME p{person}", f"0 @F{person}@ FAM"]
        lines += [f"1 WIFE @I{person}@", *(f"1 CHIL @I{4 * person + n}@" for n in range(-2, 2))]
    path.with_suffix(".ged").write_text("\n".join([*lines, "0 TRLR"]))
    tree = kinlens.open_album(path).import_tree(path.with_suffix(".ged"))
    return seconds, f"a tree of {tree.people:,}, {tree.linked:,} with photos"
