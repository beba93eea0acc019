"""An ordered thread map with bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], thread_count: int, prefetch_count: int = 0
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order. Tasks see the caller's context variables.

    Args:
        function: The task.
        items: Consumed lazily, as results are taken.
        thread_count: The number of worker threads. With 1, tasks run on the calling thread.
        prefetch_count: How many tasks beyond `thread_count` may be submitted before their results are taken.
    """
    if thread_count == 1:
        yield from map(function, items)
        return
    context = copy_context()
    with ThreadPoolExecutor(thread_count) as pool:
        yield from pool.map(
            lambda item: context.copy().run(function, item), items, buffersize=thread_count + prefetch_count
        )
