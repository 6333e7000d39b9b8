"""Long operations on an album, which run in the background."""

import contextvars
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

import kinlens

type Progress = Callable[[str, int, int], None]
type JobKind = Literal["add", "export", "tree"]

logger = logging.getLogger(__name__)


class JobCancelledError(Exception):
    """Raised from a job's progress callback. It is no `KinlensError`, which a batch would catch."""


@dataclass(slots=True, kw_only=True)
class Job:
    id: int
    kind: JobKind
    label: str
    state: Literal["queued", "running", "done", "cancelled", "failed"] = "queued"
    is_cancel_requested: bool = False
    stage: str = ""
    done: int = 0
    total: int = 0
    result: object = None
    error: str | None = None
    parameter: str | None = None  # of the error
    download: str | None = None  # a temporary file, which is deleted with the job

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")

    def set_progress(self, stage: str, done: int, total: int) -> None:
        if self.is_cancel_requested:
            raise JobCancelledError
        self.stage, self.done, self.total = stage, done, total


class JobQueue:
    """Runs one job at a time, except that a tree's import does not wait for hours of indexing."""

    def __init__(self) -> None:
        self._executor, self._tree_executor = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._ids = count(1)
        self._jobs: dict[int, Job] = {}

    def list_jobs(self) -> list[Job]:
        return list(self._jobs.values())

    def submit_job(
        self,
        kind: JobKind,
        label: str,
        work: Callable[[Progress], object],
        download: Path | None = None,
    ) -> Job:
        job = Job(
            id=next(self._ids),
            kind=kind,
            label=label,
            download=None if download is None else str(download),
        )
        self._jobs[job.id] = job
        executor = self._tree_executor if kind == "tree" else self._executor
        executor.submit(contextvars.copy_context().run, _run_job, job, work)
        return job

    def cancel_job(self, job_id: int) -> None:
        if job := self._jobs.get(job_id):
            job.is_cancel_requested = True

    def dismiss_job(self, job_id: int) -> None:
        if (job := self._jobs.get(job_id)) and not job.is_active:
            self._jobs.pop(job_id, None)
            if job.download:
                Path(job.download).unlink(missing_ok=True)

    def close(self) -> None:
        for job in self.list_jobs():
            self.cancel_job(job.id)
        self._executor.shutdown()
        self._tree_executor.shutdown()


def _run_job(job: Job, work: Callable[[Progress], object]) -> None:
    try:
        job.set_progress("", 0, 0)
        job.state = "running"
        job.result = work(job.set_progress)
        job.state = "done"
    except JobCancelledError:
        job.state = "cancelled"
    except kinlens.KinlensError as error:
        job.error, job.parameter, job.state = str(error), error.parameter, "failed"
    except Exception:
        logger.exception("The job for %s failed.", job.label)
        job.error, job.state = "Something went wrong in kinlens. Its terminal says what.", "failed"
