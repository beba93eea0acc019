"""Signal handling.

By default DuckDB finishes the running query after SIGINT, and then raises its own exception type. SIGTERM and SIGHUP
end Python without unwinding the stack, which leaves temporary files behind.
"""

import signal
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakSet

import duckdb

TERMINATION_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
_DEFAULT_HANDLERS = (signal.SIG_DFL, signal.default_int_handler)
_SIGNAL_EXIT_STATUS_OFFSET = 128  # the shell's convention

_engines: WeakSet[duckdb.DuckDBPyConnection] = WeakSet()
_received_signals: set[int] = set()


def create_interruptible_engine(config: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    """Open an in-memory DuckDB connection with the settings in `config`, whose queries `handle_interrupts` cancels."""
    # A sync may have caught DuckDB's exception as one step's failure, and started the next.
    _raise_for_signals(_received_signals)
    engine = duckdb.connect(config=config)
    _engines.add(engine)
    return engine


@contextmanager
def handle_interrupts(signal_numbers: Collection[int] = (signal.SIGINT, *TERMINATION_SIGNALS)) -> Iterator[None]:
    """Cancel running queries on one of `signal_numbers`, and exit the block with an exception.

    SIGINT raises `KeyboardInterrupt`, and `TERMINATION_SIGNALS` raise `SystemExit`. It has no effect outside the main
    thread, or on a signal that the program ignores or handles itself.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous_handlers = {
        number: signal.signal(number, _interrupt_queries)
        for number in signal_numbers
        if signal.getsignal(number) in _DEFAULT_HANDLERS
    }
    try:
        yield
    except Exception:
        if not _received_signals:
            raise
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
        received_signals = _received_signals.copy()
        _received_signals.difference_update(previous_handlers)
    _raise_for_signals(received_signals)


def _interrupt_queries(signal_number: int, _frame: object) -> None:
    if _received_signals.intersection(TERMINATION_SIGNALS):
        return  # a second exception would abort the cleanup
    _received_signals.add(signal_number)
    for engine in list(_engines):
        with suppress(duckdb.ConnectionException):  # already closed
            engine.interrupt()
    _raise_for_signals(_received_signals)


def _raise_for_signals(signal_numbers: set[int]) -> None:
    if termination_signals := signal_numbers.intersection(TERMINATION_SIGNALS):
        raise SystemExit(_SIGNAL_EXIT_STATUS_OFFSET + max(termination_signals))
    if signal_numbers:
        raise KeyboardInterrupt
