"""The Python API. Every command is a thin wrapper over it. Importing it loads neither DuckDB nor NumPy."""

from methylhouse.api.analyses import Run
from methylhouse.api.warehouse import Warehouse

__all__ = ["Run", "Warehouse"]
