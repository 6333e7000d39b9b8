"""An ordered parallel map with bounded memory, in which one bad file ends nothing."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import cast

from kinlens.core.config import BASE_DIRECTORY, CLUSTER, WorkerPool
from kinlens.errors import FILE_ERRORS, KinlensError, SettingError

type Progress = Callable[[str, int, int], None]  # the stage's name, items done, items in all

MAX_DEFAULT_THREADS = 8  # each holds a decoded photo
MAX_TASK_SIZE = 16  # items: a scheduler spends about a millisecond on each task


@dataclass(frozen=True, slots=True, eq=False)
class Outcome[T]:
    """The value that one input gave, or its error."""

    value: T | None = None
    error: KinlensError | None = None

    def unwrap(self, parameter: str | None = None) -> T:
        """Return the value, or raise the error as that of the argument `parameter`."""
        if self.error and parameter:
            error = copy(self.error)
            error.parameter = parameter
            raise error
        if self.error:
            raise self.error
        return cast(T, self.value)


def capture_outcome[**P, R](work: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> Outcome[R]:
    """Only an error of the input becomes a value. A broken network or device propagates."""
    try:
        return Outcome(work(*args, **kwargs))
    except FILE_ERRORS as error:
        return Outcome(error=copy(error))  # without the traceback, which keeps the pixels alive


def get_thread_count() -> int:
    """Return `KINLENS_THREADS`, or else the number of processors that this process may use."""
    if text := os.environ.get("KINLENS_THREADS"):
        if not text.isdecimal() or int(text) < 1:
            raise SettingError(f"KINLENS_THREADS must be an integer of 1 or more, got {text!r}.")
        return int(text)
    count = min(os.process_cpu_count() or 1, MAX_DEFAULT_THREADS)
    # A container's quota is invisible to the affinity mask.
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        count = min(count, math.ceil(int(quota) / int(period)))
    return count


def track_progress[T](
    items: Iterable[T], total: int, stage: str, progress: Progress | None
) -> Iterator[T]:
    if progress is not None and not callable(progress):
        message = f"progress must be a function, got {type(progress).__name__}."
        raise SettingError(message, "progress")
    for done_count, item in enumerate(items, 1):
        if progress:
            progress(stage, done_count, total)
        yield item


def map_outcomes[T, R](
    work: Callable[[T], R], items: Sequence[T], progress: Progress | None = None
) -> Iterator[Outcome[R]]:
    """Yield each item's outcome, in order, from local threads or from the cluster."""
    with ExitStack() as stack:
        if pool := CLUSTER.get():
            task_size = max(1, min(MAX_TASK_SIZE, len(items) // (4 * pool.thread_count)))
        else:
            task_size, executor = 1, ThreadPoolExecutor(thread_count := get_thread_count())
            stack.callback(executor.shutdown, cancel_futures=True)
            pool = WorkerPool(executor, thread_count)
        results = pool.executor.map(
            partial(_run_task, work, BASE_DIRECTORY.get()),
            batched(items, task_size, strict=False),
            buffersize=4 * pool.thread_count,
        )
        yield from track_progress(chain.from_iterable(results), len(items), "photos", progress)


def map_parallel[T, R](
    work: Callable[[T], R], items: Sequence[T], progress: Progress | None = None
) -> Iterator[R]:
    """Yield each item's value, in order. The first error is raised."""
    return map(Outcome.unwrap, map_outcomes(work, items, progress))


def _run_task[T, R](
    work: Callable[[T], R], base_directory: str, items: Sequence[T]
) -> list[Outcome[R]]:
    with BASE_DIRECTORY.set(base_directory), CLUSTER.set(None):
        return [capture_outcome(work, item) for item in items]
