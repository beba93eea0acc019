"""The thread and memory limits of a command."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

import duckdb
lazy import pyarrow as pa
lazy from threadpoolctl import threadpool_limits

from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.interrupts import handle_interrupts
from methylhouse.warehouse.messages import Option

_PREFIX_EXPONENTS = frozendict(k=1, m=2, g=3, t=4)
_MMAP_THRESHOLD_BYTES = 33_000_000
_MIN_MEMORY_BYTES = 500_000_000
_BYTES_PER_THREAD = 125_000_000  # the working memory of a thread that parses or queries


def _count_available_cores() -> int:
    return os.process_cpu_count() or 1


@dataclass(frozen=True)
class Resources:
    """The limits of a command.

    Attributes:
        threads: The maximum number of worker threads.
        memory: The memory budget in bytes, or None for no limit.
        scheduler: The address of a Dask scheduler, or None to run tasks in this process.
    """

    threads: int = field(default_factory=_count_available_cores)
    memory: int | None = None
    scheduler: str | None = None

    @classmethod
    def from_options(cls, threads: int | None, memory: str | None, scheduler: str | None) -> Resources:
        """Validate a user's options.

        Args:
            threads: None is every available core. It is lowered to what `memory` allows.
            memory: A size such as `4GB` or `800MiB`.
            scheduler: The address of a Dask scheduler.
        """
        if threads is not None and threads < 1:
            raise UsageError(t"{Option('threads')} must be at least 1, not {threads}.")
        memory_bytes = None if memory is None else _parse_memory_size(memory)
        requested = cls(threads or _count_available_cores(), memory_bytes, scheduler)
        return replace(requested, threads=requested.get_thread_count(_BYTES_PER_THREAD))

    @property
    def task_memory_bytes(self) -> int | None:
        """The half of the budget that tasks may use, or None for no limit. DuckDB has the other half."""
        return None if self.memory is None else self.memory // 2

    def get_thread_count(self, task_bytes: int) -> int:
        """Return how many tasks of `task_bytes` each may run concurrently: at least 1."""
        if self.task_memory_bytes is None or not task_bytes:
            return self.threads
        return max(1, min(self.threads, self.task_memory_bytes // task_bytes))

    def fits_memory_budget(self, size_bytes: int) -> bool:
        """Return whether an allocation of `size_bytes` fits in `task_memory_bytes`."""
        return self.task_memory_bytes is None or size_bytes <= self.task_memory_bytes

    def check_memory_budget(self, size_bytes: int, description: str) -> None:
        """Raise `UsageError` unless `size_bytes` fits. `description` names the allocation, and starts the message."""
        if self.memory and not self.fits_memory_budget(size_bytes):
            option = Option("memory", f"{self.memory / 1e9:g}GB")
            raise UsageError(
                t"{description} would not fit in the half of {option} that DuckDB leaves. Raise it, or use less data."
            )

    @contextmanager
    def apply_limits(self) -> Iterator[None]:
        """Enforce the limits within the block, in the thread pools of Arrow and BLAS too, and handle signals.

        Raises:
            UsageError: The block ran out of memory.
        """
        # Freeing a buffer this large raises glibc's mmap threshold, so that smaller buffers are reused. Otherwise each
        # block of a file or a matrix gets fresh pages, which costs as much as copying it several times.
        bytes(_MMAP_THRESHOLD_BYTES)
        try:
            is_restricted = self.threads < _count_available_cores()
            thread_limits = _limit_library_threads(self.threads) if is_restricted else nullcontext()
            with handle_interrupts(), self.set_as_current(), thread_limits:
                yield
        except MemoryError, duckdb.OutOfMemoryException:
            if self.memory:
                remedy = t"Raise {Option('memory')}, or lower {Option('threads')}"
            else:
                remedy = t"Lower {Option('threads')}, or use less data"
            raise UsageError(t"Ran out of memory, and stored nothing. {remedy}.") from None

    @contextmanager
    def set_as_current(self) -> Iterator[None]:
        """Make `get_resources` return these limits within the block."""
        with _current_resources.set(self):
            yield


_current_resources: ContextVar[Resources] = ContextVar("resources")


def get_resources() -> Resources:
    """Return the limits of the current context, or the defaults outside a command."""
    return _current_resources.get(None) or Resources()


@contextmanager
def _limit_library_threads(thread_count: int) -> Iterator[None]:
    """Resize the thread pools of Arrow and BLAS. They are process-wide, so their sizes are restored on exit."""
    previous_count = pa.cpu_count()
    pa.set_cpu_count(thread_count)
    try:
        with threadpool_limits(thread_count):
            yield
    finally:
        pa.set_cpu_count(previous_count)


def _parse_memory_size(size: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([kmgt])(i?)b?", size.strip().lower())
    if not match:
        raise UsageError(t"{Option('memory')} takes a size such as 4GB or 800MB, not {size!r}.")
    number, prefix, binary_marker = match.groups()
    size_bytes = int(float(number) * (1024 if binary_marker else 1000) ** _PREFIX_EXPONENTS[prefix])
    if size_bytes < _MIN_MEMORY_BYTES:
        raise UsageError(
            t"{Option('memory')} must be at least {_MIN_MEMORY_BYTES // 10**6}MB, not {size}: "
            t"the libraries take most of that."
        )
    return size_bytes
