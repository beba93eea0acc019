"""The limits on threads and memory."""

import threading

import numpy as np
import pyarrow as pa
import pytest
from threadpoolctl import threadpool_info

import methylhouse
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.tasks import map_tasks, stream_tasks
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.resources import Resources


@pytest.mark.parametrize("thread_count", [1, 3])
def test_nested_task_maps_use_exact_thread_count(thread_count):
    barrier = threading.Barrier(thread_count, timeout=60)

    def collect_thread_ids(_):
        barrier.wait()
        return map_tasks(lambda _: threading.get_ident(), range(4))

    with Resources(thread_count).apply_limits():
        assert len(np.unique(map_tasks(collect_thread_ids, range(12)))) == thread_count


def test_stream_prefetch_is_bounded():
    consumed_items = []
    with Resources(2).apply_limits():
        items = (consumed_items.append(item) or item for item in range(50))
        for index, result in enumerate(stream_tasks(abs, items)):
            assert result == index
            assert len(consumed_items) <= index + 5


def test_arrow_and_blas_thread_counts_are_limited_and_restored():
    original_counts = pa.cpu_count(), threadpool_info()
    with Resources(1).apply_limits():
        assert {pa.cpu_count(), *(pool["num_threads"] for pool in threadpool_info())} == {1}
    assert (pa.cpu_count(), threadpool_info()) == original_counts


def test_duckdb_gets_thread_count_and_half_of_memory(demo_db):
    with methylhouse.connect(demo_db.path, threads=3, memory="2GiB") as db:
        settings = db.sql("SELECT current_setting('threads'), current_setting('memory_limit')")
    assert settings.iloc[0].tolist() == [3, "1.0 GiB"]


def test_low_memory_reduces_threads_but_not_block_sizes():
    assert Resources.from_options(64, "1GB", None).threads == 4
    features = np.array([f"cg{index:05}" for index in range(5000)], object)
    values = np.broadcast_to(np.float32(0.5), (5000, 2000))
    matrix = Matrix.from_block(Block(features, values), list(map(str, range(2000))))
    blocks = {}
    for memory in (None, 500_000_000):
        with Resources(2, memory).apply_limits():
            blocks[memory] = matrix.map_blocks(lambda block: (len(block.features), threading.current_thread().name))
    assert blocks[500_000_000] == [(row_count, threading.current_thread().name) for row_count, _ in blocks[None]]
    assert blocks[500_000_000] != blocks[None]


def test_load_values_rejects_matrix_over_memory_budget():
    matrix = Matrix.from_block(Block(np.array(["a", "b"], object), np.ones((2, 3), np.float32)), ["x", "y", "z"])
    unreadable_matrix = Matrix.from_reader(
        lambda rows, columns: pytest.fail("read before the budget check"), matrix.features, matrix.samples
    )
    with Resources(1, 48).apply_limits():
        assert matrix.load_values().values.shape == (2, 3)
    for oversized_matrix in (unreadable_matrix, matrix.add_transform(lambda block: block)):
        with Resources(1, 47).apply_limits(), pytest.raises(UsageError, match="2 features x 3 samples would not fit"):
            oversized_matrix.load_values()


def test_memory_error_becomes_usage_error():
    with pytest.raises(UsageError, match="Ran out of memory"), Resources().apply_limits():
        np.empty(2**60, np.uint8)


@pytest.mark.parametrize(
    ("option", "message"),
    [("--threads=0", "at least 1"), ("--memory=lots", "a size such as"), ("--memory=1MB", "at least 500MB")],
)
def test_invalid_resource_options_are_rejected(db, run_cli, option, message):
    result = run_cli(db, "status", option)
    assert result.exit_code == 1
    assert message in result.stderr
