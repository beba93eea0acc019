"""The task map: the only source of parallelism for blocks, folds and permutations."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from methylhouse.warehouse.errors import SchedulerError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.parallel import map_in_threads
from methylhouse.warehouse.resources import Resources, get_resources
lazy from methylhouse.analyses.framework.cluster import map_on_cluster

# When all results are kept anyway, later tasks need not wait for a slow earlier one.
_EAGER_PREFETCH_COUNT = 64


def stream_tasks[T, R](function: Callable[[T], R], items: Iterable[T], *, task_bytes: int = 0) -> Iterator[R]:
    """Yield `function(item)` for each item, in order, buffering only a few results.

    Tasks run on threads or on a cluster. A task therefore draws no random numbers, modifies no shared state, and
    captures arrays but no connection. A nested map runs serially inside its task.

    Args:
        function: The task.
        items: Its arguments, which are consumed lazily.
        task_bytes: The memory that one task needs. It limits the concurrency to what fits in the memory budget.
    """
    thread_count = get_resources().get_thread_count(task_bytes)
    return _dispatch_tasks(function, items, thread_count, prefetch_count=thread_count)


def map_tasks[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Return `function(item)` for each item, in order. The constraints of `stream_tasks` apply."""
    return list(_dispatch_tasks(function, items, get_resources().threads, prefetch_count=_EAGER_PREFETCH_COUNT))


def map_reading_tasks[T, R](function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Return `function(item)` for each item, in order, for tasks that read the warehouse, such as whole cohorts.

    They run on this machine's threads, and share its threads and memory budget. Their nested maps go to the cluster, if
    there is one, so the workers need no access to the file.
    """
    resources = get_resources()
    thread_count = min(resources.threads, len(items))
    memory = resources.memory and resources.memory // thread_count
    task = partial(
        _run_with_resources, replace(resources, threads=resources.threads // thread_count, memory=memory), function
    )
    return list(map_in_threads(task, items, thread_count, _EAGER_PREFETCH_COUNT))


def _dispatch_tasks[T, R](
    function: Callable[[T], R], items: Iterable[T], thread_count: int, prefetch_count: int
) -> Iterator[R]:
    resources = get_resources()
    task = partial(_run_with_resources, replace(resources, threads=1, scheduler=None), function)
    if resources.scheduler is None:
        return map_in_threads(task, items, thread_count, prefetch_count)
    try:
        return map_on_cluster(task, items, resources.scheduler)
    except ImportError:  # raised by the lazy import
        raise SchedulerError(t"{Option('scheduler')} requires Dask. Install the extra methylhouse[cluster].") from None


def _run_with_resources[T, R](resources: Resources, function: Callable[[T], R], item: T) -> R:
    with resources.set_as_current():
        return function(item)
