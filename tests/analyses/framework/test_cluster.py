"""The task map on a real Dask cluster of local worker processes."""

import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import methylhouse
from methylhouse.analyses.framework import cluster as cluster_module
from methylhouse.analyses.framework.tasks import map_tasks, stream_tasks
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.resources import Resources

pytestmark = pytest.mark.slow

FAST_OPTIONS = {
    "silencing": {},
    "subtypes": {"protocol": "paper", "k": (2, 3), "runs": 4, "iterations": 20, "top": 60, "folds": 3, "alpha": (1.0,)},
}


def start_local_cluster(worker_count):
    return LocalCluster(
        n_workers=worker_count,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=60,
    )


@pytest.fixture(scope="module")
def scheduler_address():
    with start_local_cluster(2) as cluster:
        yield cluster.scheduler_address


def assert_runs_equal(actual, expected):
    assert actual.finding == expected.finding
    pd.testing.assert_frame_equal(actual.scores, expected.scores, check_exact=True)
    pd.testing.assert_frame_equal(actual.metrics, expected.metrics, check_exact=True)
    for name in expected.tables:
        pd.testing.assert_frame_equal(actual.table(name), expected.table(name), check_exact=True)


def test_tasks_run_in_workers_and_return_in_order(scheduler_address):
    def increment_values(values):
        values += 1
        return os.getpid(), map_tasks(lambda value: (value, os.getpid()), values)

    with Resources(scheduler=scheduler_address).apply_limits():
        results = map_tasks(increment_values, np.arange(40).reshape(20, 2))
    assert [value for _, nested_results in results for value, _ in nested_results] == list(range(1, 41))
    assert all(pid == nested_pid != os.getpid() for pid, nested_results in results for _, nested_pid in nested_results)


@pytest.mark.parametrize("analysis", FAST_OPTIONS)
@pytest.mark.extended
def test_cluster_result_equals_thread_result(demo_db, scheduler_address, analysis):
    expected = demo_db.run(analysis, cohort="demo", **FAST_OPTIONS[analysis])
    with methylhouse.connect(demo_db.path, scheduler=scheduler_address) as db:
        assert_runs_equal(db.run(analysis, cohort="demo", rerun=True, **FAST_OPTIONS[analysis]), expected)


@pytest.mark.extended
def test_killed_worker_does_not_change_result(demo_db, scheduler_address, monkeypatch, tmp_path):
    expected = demo_db.run("subtypes", cohort="demo", **FAST_OPTIONS["subtypes"])
    killed_pid_file, warehouse_path = tmp_path / "killed", os.path.realpath(demo_db.path)

    def map_tasks_killing_one_worker(function, items):
        def run_task(item):
            open_paths = [os.path.realpath(f"/dev/fd/{descriptor}") for descriptor in os.listdir("/dev/fd")]
            assert warehouse_path not in open_paths
            if item == 2 and not killed_pid_file.exists():
                killed_pid_file.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            return function(item)

        return map_tasks(run_task, items)

    monkeypatch.setattr("methylhouse.analyses.subtypes.consensus.map_tasks", map_tasks_killing_one_worker)
    with methylhouse.connect(demo_db.path, scheduler=scheduler_address) as db:
        assert_runs_equal(db.run("subtypes", cohort="demo", rerun=True, **FAST_OPTIONS["subtypes"]), expected)
    assert int(killed_pid_file.read_text()) != os.getpid()


def test_task_error_propagates_unchanged(scheduler_address):
    def raise_usage_error(item):
        raise UsageError(f"Not {item}.")

    with Resources(scheduler=scheduler_address).apply_limits(), pytest.raises(UsageError, match=r"^Not 0\.$"):
        map_tasks(raise_usage_error, range(3))


def test_incompatible_workers_are_rejected(scheduler_address, monkeypatch):
    with Resources(scheduler=scheduler_address).apply_limits():
        with pytest.raises(UsageError, match="lacks a_missing_module"):
            map_tasks(__import__, ["a_missing_module"])
        monkeypatch.setattr(cluster_module, "version", lambda name: "0.0.1")
        with pytest.raises(UsageError, match="Install the same version on all"):
            map_tasks(abs, [1])


def test_scheduler_without_workers_times_out(monkeypatch):
    monkeypatch.setattr(cluster_module, "_WORKER_TIMEOUT_SECONDS", 0.2)
    with (
        start_local_cluster(0) as cluster,
        Resources(scheduler=cluster.scheduler_address).apply_limits(),
        pytest.raises(UsageError, match="has no workers"),
    ):
        map_tasks(abs, [1])


def test_lost_scheduler_raises_usage_error():
    with start_local_cluster(1) as cluster, Resources(scheduler=cluster.scheduler_address).apply_limits():
        results = stream_tasks(abs, range(100))
        assert next(results) == 0
        cluster.close()
        with pytest.raises(UsageError, match=r"Lost the Dask scheduler"):
            list(results)


@pytest.mark.parametrize("template", ["tcp://127.0.0.1:{port}", "nonsense://127.0.0.1:{port}", "127.0.0.1:port"])
def test_unreachable_scheduler_fails_and_stores_nothing(demo_db, run_cli, monkeypatch, template):
    monkeypatch.setattr(cluster_module, "_CONNECT_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as unlistened_socket:
        unlistened_socket.bind(("127.0.0.1", 0))
        address = template.format(port=unlistened_socket.getsockname()[1])
        result = run_cli(demo_db, "run", "subtypes", "--cohort", "demo", "--scheduler", address)
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: Cannot reach a Dask scheduler")
    assert demo_db.sql("FROM runs").empty


def test_missing_dask_error_names_extra():
    # A new process, because a lazy import is resolved only once.
    script = """
import sys
sys.modules["distributed"] = None
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.warehouse.resources import Resources
with Resources(scheduler="tcp://127.0.0.1:1").apply_limits():
    map_tasks(abs, [1])
"""
    stderr = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False).stderr
    assert "SchedulerError: `scheduler` requires Dask. Install the extra methylhouse[cluster]." in stderr
