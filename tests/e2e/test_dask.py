import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client

import kinlens

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler and two workers, whose working directory differs from the client's."""
    directory, processes = tmp_path_factory.mktemp("dask"), []

    def start_dask(*arguments):
        command = [Path(sys.executable).with_name("dask"), *arguments, "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command += ["--scheduler-file", "scheduler.json"]
        processes.append(subprocess.Popen(command, cwd=directory, stderr=subprocess.DEVNULL))

    try:
        start_dask("scheduler", "--port", "0")
        for _ in range(2):
            start_dask("worker", "--no-nanny", "--nthreads", "1")
        with Client(scheduler_file=directory / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads((directory / "scheduler.json").read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def pairs(families, tmp_path, monkeypatch):
    rows = [f"{families.name}/F{n}/father.jpg,{families.name}/F{n}/son.jpg" for n in range(31)]
    (table := families.parent / "pairs.csv").write_text("\n".join(["a,b", *rows]))
    monkeypatch.chdir(families.parent)
    return table.name


def test_command_output_on_cluster_equals_local_output(
    invoke_cli, cluster, pairs, families, tmp_path
):
    for status, *arguments in [
        (1, "score", pairs),  # its last row names missing photos
        (0, "people", f"{families.name}/F0"),
        (0, "bench", "folder", families.name, "--method", "cosine", "--no-cache"),
    ]:
        expected = invoke_cli(*arguments, "--json", status=status)
        assert (
            invoke_cli(*arguments, "--scheduler", cluster[0], "--json", status=status) == expected
        )


def test_album_built_on_cluster_equals_local_album(invoke_cli, cluster, families, tmp_path):
    tables = []
    for name, options in (("local", []), ("cluster", ["--scheduler", cluster[0]])):
        album, table = ["--album", tmp_path / f"{name}.kinlens"], tmp_path / f"{name}.csv"
        invoke_cli("album", "add", families / "F0", families / "F1", *album, *options)
        invoke_cli("album", "export", "--csv", table, *album)
        tables.append(table.read_text().splitlines())
    assert len(tables[0]) == 1 + 8
    assert tables[0] == tables[1]


def test_scores_are_unchanged_when_worker_is_killed(cluster, pairs):
    address, workers = cluster

    def kill_worker(stage, done, total):
        if done == 3:
            workers[0].kill()

    with kinlens.using(scheduler=address):
        actual = kinlens.score(pairs, progress=kill_worker)
    assert workers[0].wait(10) != 0
    assert actual == kinlens.score(pairs)


def test_scheduler_timeout_error_includes_address(invoke_cli, hopper, monkeypatch):
    monkeypatch.setattr("kinlens.inference.dask_executor.TIMEOUT_SECONDS", 1)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        assert address in invoke_cli("faces", hopper, "--scheduler", address, status=1).stderr
