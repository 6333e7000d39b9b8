"""Dask's distributed scheduler, as an executor."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from kinlens.core.config import WorkerPool
from kinlens.core.parallel import Outcome
from kinlens.errors import ClusterError, PhotoError
from kinlens.inference.registry import load_current_network

TIMEOUT_SECONDS = 15


def _get_build_id() -> str:
    digests = (load_current_network(role).digest for role in ("detector", "embedder"))
    return f"{version('kinlens')} ({', '.join(digests)})"


def _run_on_worker(build_id: str, task: Callable[[Any], Any], items: Any) -> Any:
    if build_id != _get_build_id():
        raise ClusterError(f"A worker has kinlens {_get_build_id()}, and this machine {build_id}.")
    return task(items)


class _DaskExecutor(Executor):
    """Runs the tasks of `map_outcomes`. Dask retries a lost worker's; its errors are translated."""

    def __init__(self, client: Any, address: str) -> None:
        self.executor, self.address = client.get_executor(pure=False), address
        self.build_id = _get_build_id()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **_: Any) -> Future[Any]:
        from distributed import KilledWorker

        disconnected = ClusterError(f"The scheduler at {self.address} stopped answering.")
        outer: Future[Any] = Future()
        outer.set_running_or_notify_cancel()

        def forward_result(inner: Future[Any]) -> None:
            try:
                outer.set_result(inner.result())
            except KilledWorker:
                killed = PhotoError("Several workers died on this file's batch.")
                outer.set_result([Outcome(error=killed) for _ in args[0]])
            except CancelledError:
                outer.set_exception(disconnected)
            except ImportError as error:
                outer.set_exception(ClusterError(f"A worker lacks a package: {error}."))
            except Exception as error:
                outer.set_exception(error)

        try:
            inner = self.executor.submit(_run_on_worker, self.build_id, fn, *args)
        except Exception as error:  # Dask raises a bare Exception once its client has closed
            raise disconnected from error
        inner.add_done_callback(forward_result)
        return outer


@contextmanager
def connect_cluster(address: str) -> Iterator[WorkerPool]:
    try:
        from distributed import Client
    except ImportError as error:
        raise ClusterError("A scheduler needs Dask. Install kinlens's `cluster` extra.") from error
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client = Client(address, timeout=TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ClusterError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=TIMEOUT_SECONDS)
        except TimeoutError as error:
            raise ClusterError(f"The scheduler at {address} has no workers.") from error
        yield WorkerPool(_DaskExecutor(client, address), sum(client.nthreads().values()))
