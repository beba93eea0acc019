"""Task execution on a Dask cluster.

Workers receive pickled functions and values, never the warehouse: they share no disk with the caller, and only the
caller writes. All data is sent in tasks and none is scattered, so the scheduler can recompute what a killed worker
held. The scheduler receives only bytes and standard library functions, so it does not need methylhouse installed.
"""

import io
import operator
import pickle
import pkgutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from typing import Any

import cloudpickle
import dask
from distributed import Client, KilledWorker
from distributed.comm import CommClosedError
from numba.extending import is_jitted
from threadpoolctl import threadpool_limits

from methylhouse.warehouse.errors import SchedulerError
from methylhouse.warehouse.messages import Option

_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_TIMEOUT_SECONDS = 60
_PENDING_TASKS_PER_THREAD = 2


def map_on_cluster[T, R](function: Callable[[T], R], items: Iterable[T], address: str) -> Iterator[R]:
    """Yield `function(item)` for each item, in order, computed by the workers of the scheduler at `address`.

    Raises:
        SchedulerError: The scheduler is unreachable or lost, or its workers are absent, incompatible or killed.
    """
    with _connect_client(address) as client:
        try:
            thread_count = _wait_for_worker_threads(client, address)
            remote_function = _RemoteFunction(_serialize_value(function), version("methylhouse"))
            function_future = _submit_task(client, pickle.loads, pickle.dumps(remote_function))
            futures = (_submit_task(client, operator.call, function_future, _serialize_value(item)) for item in items)
            for future in _prefetch_items(futures, _PENDING_TASKS_PER_THREAD * thread_count):
                while not future.done():
                    with suppress(TimeoutError):
                        future.exception(timeout=1)
                        continue
                    _wait_for_worker_threads(client, address)
                yield pickle.loads(future.result())
        except ModuleNotFoundError as error:
            raise SchedulerError(f"A worker of {address} lacks {error.name}. Install methylhouse on each.") from None
        except KilledWorker:
            raise SchedulerError(
                f"One task killed several workers of {address} in turn. Give each more memory, and check their logs."
            ) from None
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise SchedulerError(f"Lost the Dask scheduler at {address}. Nothing was stored: run it again.") from None


def _prefetch_items[Item](items: Iterable[Item], count: int) -> Iterator[Item]:
    """Yield each item once `count` later ones have been produced."""
    buffer: deque[Item] = deque()
    for item in items:
        buffer.append(item)
        if len(buffer) > count:
            yield buffer.popleft()
    yield from buffer


def _connect_client(address: str) -> Client:
    try:
        return Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise SchedulerError(
            t"Cannot reach a Dask scheduler at {address!r}: {cause}. "
            t"Pass the address that `dask scheduler` prints, or omit {Option('scheduler')}."
        ) from None


def _wait_for_worker_threads(client: Client, address: str) -> int:
    """Block until the cluster has a worker, and return its total thread count."""
    try:
        client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
    except TimeoutError:
        raise SchedulerError(
            f"The Dask scheduler at {address} has no workers. Start some with `dask worker`."
        ) from None
    return max(1, sum(client.nthreads().values()))


def _submit_task(client: Client, function: Callable[..., Any], *arguments: Any) -> Any:
    # Large arguments are intended: matrix blocks are sent inside their tasks.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        return client.submit(function, *arguments, pure=False)


class _RemoteFunction:
    """A function that each worker deserializes once. Items and results are bytes too, which keeps arrays writable."""

    def __init__(self, serialized_function: bytes, caller_version: str) -> None:
        self._serialized_function, self._caller_version = serialized_function, caller_version

    def __reduce__(self) -> tuple[Any, ...]:
        return _RemoteFunction, (self._serialized_function, self._caller_version)

    def __call__(self, serialized_item: bytes) -> bytes:
        return _serialize_value(self._function(pickle.loads(serialized_item)))

    @cached_property
    def _function(self) -> Any:
        if version("methylhouse") != self._caller_version:
            raise SchedulerError(
                f"A worker has methylhouse {version('methylhouse')}, and this machine {self._caller_version}. "
                "Install the same version on all."
            )
        function = pickle.loads(self._serialized_function)
        threadpool_limits(1)  # as in the caller, since a multithreaded BLAS rounds differently
        return function


class _KernelPickler(cloudpickle.Pickler):  # type: ignore[misc]  # cloudpickle ships no type information
    def reducer_override(self, value: Any) -> Any:
        """Pickle numba kernels by name. Pickled as code, they would be recompiled and miss the worker's cache."""
        if is_jitted(value):
            return pkgutil.resolve_name, (f"{value.__module__}:{value.__qualname__}",)
        return super().reducer_override(value)


def _serialize_value(value: object) -> bytes:
    buffer = io.BytesIO()
    _KernelPickler(buffer).dump(value)
    return buffer.getvalue()
