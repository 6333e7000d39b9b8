"""Face detection and embedding, against face_recognition, YuNet and dlib, on one thread."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import kinlens
from benchmarks.samples import MIN_FACE_SIDE, format_detection_summary, write_resized_photos
from benchmarks.timing import KINLENS_EXECUTABLE, Row, measure_min_seconds, run_command
from kinlens.datasets.fiw import Fiw
from kinlens.detection.backends import Detector
from kinlens.detection.multiscale import FACE_THRESHOLD
from kinlens.detection.tiling import detect_tiled

SINGLE_THREAD_ENV = dict.fromkeys(
    ["KINLENS_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"
)
PEER_BIN_DIRECTORY = Path(os.environ.get("KINLENS_PEERS", ".peers")) / "bin"
PEER_PYTHON = (PEER_BIN_DIRECTORY / "python", "-W", "ignore")


def run_peer(data_directory: Path, job: str, files: list, rounds: int = 3) -> tuple[float, list]:
    """Return the minimum seconds per file, and the job's outputs."""
    yunet = data_directory / "yunet/yunet_n_dynamic.onnx"
    command = (*PEER_PYTHON, Path(__file__).with_name("peers.py"), job, yunet, *files)
    runs = [json.loads(run_command(*command).output) for _ in range(rounds)]
    return min(result["seconds"] for result in runs) / len(files), runs[0]["outputs"]


def run_benchmarks(data_directory: Path) -> Iterator[Row]:
    original_environment = os.environ.copy()
    os.environ.update(SINGLE_THREAD_ENV)
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as directory:
        for measure in (measure_group_photos, measure_networks, measure_cold_starts):
            yield from measure(data_directory, Path(directory))
    yield from measure_fiw(data_directory)
    os.environ.clear()
    os.environ.update(original_environment)


def measure_group_photos(data_directory: Path, temp_directory: Path) -> Iterator[Row]:
    for name, size, job, slow_peer_count in (
        ("12", (4000, 3000), "reduced", 2),
        ("1", (1152, 864), "tuned", 12),
    ):
        photos = write_resized_photos(data_directory, temp_directory / name, size, 40)
        files, true_boxes = list(photos), list(photos.values())
        min_side = MIN_FACE_SIDE * size[0] / 1024
        seconds, decode_seconds = measure_min_seconds(
            lambda files=files: list(kinlens.describe(files)),
            lambda files=files: [cv2.imread(file, cv2.IMREAD_REDUCED_COLOR_8) for file in files],
            rounds=3,
        )
        boxes = [[face.box for face in photo.faces] for photo in kinlens.describe(files)]
        work, seconds = f"a {name}-megapixel group photo to descriptors", seconds / len(files)
        for label, task, count, rounds in (
            ("YuNet and dlib", job, len(files), 3),
            ("face_recognition", "plain", slow_peer_count, 1),
        ):
            peer_seconds, peer_boxes = run_peer(data_directory, task, files[:count], rounds)
            note = " against ".join(
                format_detection_summary(true_boxes[:count], f[:count], min_side)
                for f in (boxes, peer_boxes)
            )
            yield Row(work, seconds, label, peer_seconds, note=note)
        yield Row(work, seconds, "the least decoding alone", decode_seconds / len(files))


def measure_networks(data_directory: Path, temp_directory: Path) -> Iterator[Row]:
    photos = write_resized_photos(data_directory, temp_directory / "small", (640, 480), 150)
    pixels, true_boxes = list(map(kinlens.read_photo, photos)), list(photos.values())
    (seconds,) = measure_min_seconds(
        lambda: [detect_tiled(photo, Detector(), FACE_THRESHOLD) for photo in pixels], rounds=3
    )
    peer_seconds, peer_boxes = run_peer(data_directory, "detect", list(photos))
    boxes = [detect_tiled(photo, Detector(), FACE_THRESHOLD).boxes for photo in pixels]
    note = " against ".join(format_detection_summary(true_boxes, b) for b in (boxes, peer_boxes))
    yield Row(
        "detection at 640x480", seconds / len(pixels), "FaceDetectorYN", peer_seconds, note=note
    )

    faces, describer = [cv2.resize(photo, (112, 112)) for photo in pixels], kinlens.Embedding()
    # An AlignedFace keeps its embedding, so each round needs new ones.
    (seconds,) = measure_min_seconds(
        lambda: [describer.describe(kinlens.AlignedFace(face, None)) for face in faces], rounds=3
    )
    peer_seconds, _ = run_peer(data_directory, "describe", list(photos))
    yield Row("one face to its descriptor", seconds / len(faces), "dlib with BLAS", peer_seconds)


def measure_cold_starts(data_directory: Path, temp_directory: Path) -> Iterator[Row]:
    pair = []
    for name, source in kinlens.demo_portraits().items():
        (temp_directory / name).mkdir()
        pair.append(temp_directory / name / "photo.jpg")
        cv2.imwrite(str(pair[-1]), cv2.resize(cv2.imread(str(source)), (920, 1080)))
    peer_command = (*PEER_PYTHON, PEER_BIN_DIRECTORY / "face_recognition", pair[0].parent, pair[1])
    seconds, peer_seconds = measure_min_seconds(
        lambda: run_command(KINLENS_EXECUTABLE, "compare", *pair),
        lambda: run_command(*peer_command),
    )
    memory = run_command(KINLENS_EXECUTABLE, "compare", *pair).megabytes
    yield Row(
        "`kinlens compare`, cold, 1 megapixel", seconds, "face_recognition", peer_seconds, memory
    )
    (seconds,) = measure_min_seconds(lambda: kinlens.compare(*pair))
    peer_seconds = 2 * run_peer(data_directory, "plain", pair)[0]
    yield Row("`kinlens.compare`, the same", seconds, "face_recognition", peer_seconds)
    seconds, peer_seconds = measure_min_seconds(
        lambda: run_command(KINLENS_EXECUTABLE, "--help"),
        lambda: run_command(sys.executable, "-c", "import numpy"),
        rounds=15,
    )
    yield Row("`kinlens --help`", seconds, "import numpy", peer_seconds)


def measure_fiw(data_directory: Path) -> Iterator[Row]:
    result = run_command(
        KINLENS_EXECUTABLE, "bench", "fiw", data_directory / "fiw", "--no-cache", "--json"
    )
    fiw = Fiw(data_directory / "fiw")
    # The peer's job: the test faces, and the listed validation faces for its threshold.
    photo_indices = np.union1d(fiw.read_test_pairs().photos, fiw.read_validation_trials(2).photos)
    peer_seconds, _ = run_peer(
        data_directory, "crop", [fiw.dataset.photos[p] for p in photo_indices[::10]], rounds=1
    )
    note = f"the peer is timed on a tenth of its {len(photo_indices):,} faces"
    yield Row(
        "`bench fiw`, cold",
        result.seconds,
        "face_recognition",
        peer_seconds * len(photo_indices),
        result.megabytes,
        note,
    )
