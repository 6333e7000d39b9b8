"""Where work runs, for the length of a `with kinlens.using(...)` block."""

from concurrent.futures import Executor
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class WorkerPool:
    executor: Executor
    thread_count: int


CLUSTER = ContextVar[WorkerPool | None]("cluster", default=None)
# The base of relative paths, since a cluster's workers have other working directories.
BASE_DIRECTORY = ContextVar("base_directory", default="")
