"""A one-file DuckDB warehouse for cancer cohorts. `connect` is the entry point."""

import os
import sys
from importlib.util import find_spec

# This check precedes the imports that need POSIX. SystemExit prints its message without a traceback.
if sys.platform == "win32" or find_spec("fcntl") is None:
    raise SystemExit("methylhouse needs Linux or macOS. On Windows, install and run it in WSL (`wsl --install`).")

from methylhouse.api import Run, Warehouse

# Registers the text of every result type. Python runs this module before any submodule, so `str(result)` works however
# a `Warehouse` was obtained, although the API does not depend on `methylhouse.cli`.
from methylhouse.cli import formatting as _formatting  # noqa: F401
from methylhouse.warehouse.errors import InputError, MethylhouseError, StoreError, UsageError

__all__ = ["InputError", "MethylhouseError", "Run", "StoreError", "UsageError", "Warehouse", "connect"]


def connect(
    path: str | os.PathLike[str] | None = None,
    *,
    threads: int | None = None,
    memory: str | None = None,
    scheduler: str | None = None,
) -> Warehouse:
    """Return a handle on a warehouse file. The first write creates the file.

    Args:
        path: The file. Defaults to `$METHYLHOUSE_DB`, else `methylhouse.duckdb`.
        threads: The maximum number of threads. Defaults to every core.
        memory: The memory budget, such as `"4GB"`.
        scheduler: The address of a Dask scheduler to run analyses on.
    """
    if path is None:
        path = os.environ.get("METHYLHOUSE_DB") or "methylhouse.duckdb"
    return Warehouse(path, threads, memory, scheduler)
