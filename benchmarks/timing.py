"""Timing and memory measurement, and the table row that each benchmark yields.

A topic is a module with `run_benchmarks(data: Path) -> Iterator[Row]`. `data` holds the unpacked
data sets.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

KINLENS_EXECUTABLE = Path(sys.executable).with_name("kinlens")


@dataclass(frozen=True)
class Row:
    work: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    megabytes: float | None = None
    note: str = ""  # accuracy on both sides, where there is a peer

    def format_cells(self) -> list[str]:
        return [
            self.work,
            format_duration(self.seconds),
            "" if self.megabytes is None else f"{self.megabytes:.0f} MB",
            f"{self.peer}: {format_duration(self.peer_seconds)}" if self.peer_seconds else "",
            f"{self.peer_seconds / self.seconds:.1f}x" if self.peer_seconds else "",
            self.note,
        ]


def format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def measure_min_seconds(*functions: Callable[[], object], rounds: int = 5) -> list[float]:
    """Return each function's minimum time. Calls are interleaved, so load affects all equally."""
    min_seconds = [float("inf")] * len(functions)
    for _ in range(rounds):
        for index, function in enumerate(functions):
            start = time.perf_counter()
            function()
            min_seconds[index] = min(min_seconds[index], time.perf_counter() - start)
    return min_seconds


@dataclass(frozen=True)
class CommandResult:
    seconds: float
    megabytes: float  # peak resident set size
    output: str


def run_command(*command: object) -> CommandResult:
    """Run a subprocess, and measure its wall time and peak memory."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        start, peak_bytes = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output)
        while process.poll() is None:
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.002 if time.perf_counter() - start < 2 else 0.02)
        seconds = time.perf_counter() - start
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        output.seek(0)
        return CommandResult(seconds, peak_bytes / 1e6, output.read())
