"""Under a memory limit, large valid input succeeds and input over a size limit is rejected."""

import gc
import json
import struct
import subprocess
import sys
import tracemalloc
import zlib

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import kinlens
from kinlens.cli import main
from kinlens.core.parallel import get_thread_count
from kinlens.io.files import atomic_write

MEMORY_LIMIT_SCRIPT = """
import os, sys
os.environ |= dict.fromkeys(["KINLENS_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]) << 20,) * 2)
from kinlens.cli import main
main(sys.argv[2:])
"""


def run_with_memory_limit(megabytes, *arguments):
    command = [sys.executable, "-c", MEMORY_LIMIT_SCRIPT, str(megabytes), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)


@pytest.mark.slow
def test_200_megapixel_scan_fits_memory_limit(face_crops, tmp_path):
    scan = Image.new("L", (16_000, 12_500), 200)
    scan.paste(Image.fromarray(face_crops[0]).resize((2000, 2000)), (9000, 5000))
    scan.save(path := tmp_path / "scan.jpg")
    (photo,) = json.loads(run_with_memory_limit(3000, "faces", path, "--json").stdout)
    ((left, top, right, bottom),) = [face["box"] for face in photo["faces"]]
    assert 9000 < left < right < 11_000
    assert 5000 < top < bottom < 7000


@pytest.mark.slow
def test_500_faces_are_detected_within_memory_limit(face_crops, tmp_path):
    head = np.asarray(Image.fromarray(face_crops[1]).resize((96, 96)))
    Image.fromarray(np.tile(head, (20, 25, 1))).save(path := tmp_path / "school.jpg")
    (photo,) = json.loads(run_with_memory_limit(1000, "faces", path, "--json").stdout)
    assert len(photo["faces"]) == 500


def test_face_count_over_limit_raises_limit_error(group, monkeypatch):
    monkeypatch.setattr("kinlens.detection.multiscale.MAX_FACES", 1)
    with pytest.raises(kinlens.LimitError, match=r"reunion\.png shows over 1 faces"):
        kinlens.faces(group)


@pytest.mark.slow
def test_decompression_bomb_is_rejected(tmp_path):
    Image.new("L", (1, 1)).save(path := tmp_path / "bomb.png")
    png = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 40_000, 40_000) + png[24:29]
    path.write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    assert "bomb.png has over 300 megapixels" in run_with_memory_limit(600, "faces", path).stdout


@pytest.mark.slow
def test_row_count_over_limit_is_rejected(tmp_path):
    (path := tmp_path / "pairs.csv").write_text("a,b\n" + "x,y\n" * 2_000_100)
    assert "pairs.csv has over 2,000,000 rows" in run_with_memory_limit(600, "score", path).stderr


@pytest.mark.slow
def test_repeated_compare_does_not_leak_memory(hopper, collins):
    def measure_retained_bytes(call_count):
        for _ in range(call_count):
            kinlens.compare(hopper, collins)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        baseline = measure_retained_bytes(2)
        assert measure_retained_bytes(10) - baseline < 100_000
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_library_writes_nothing_to_stdout_or_stderr():
    script = "import kinlens; kinlens.compare(*kinlens.demo_portraits().values())"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert result.stdout + result.stderr == b""


def test_thread_count_uses_cpu_count_or_environment_variable(monkeypatch):
    monkeypatch.delenv("KINLENS_THREADS", raising=False)
    monkeypatch.setattr("os.process_cpu_count", lambda: 1)
    assert get_thread_count() == 1
    monkeypatch.setenv("KINLENS_THREADS", "3")
    assert get_thread_count() == 3


def test_failed_atomic_write_preserves_existing_file(tmp_path):
    (path := tmp_path / "kept.txt").write_text("old")

    def write_then_fail():
        with atomic_write(path) as file:
            file.write(b"new")
            raise OSError(28, "No space left on device")

    with pytest.raises(kinlens.DataError, match=r"kept\.txt cannot be written: No space"):
        write_then_fail()
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("kept.txt", "old")]


def test_shell_completion_suggests_command():
    environment = {
        "_KINLENS_COMPLETE": "bash_complete",
        "COMP_WORDS": "kinlens comp",
        "COMP_CWORD": "1",
    }
    assert "compare" in CliRunner().invoke(main, env=environment).stdout
