"""The unit of copy number values. sql/macros/log2_copy_ratio.sql converts each unit to a log2 ratio."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from methylhouse.ingest.table import Table, cells
from methylhouse.warehouse.messages import Option

_CALLS = (-2, -1.5, -1, 0, 1, 2)  # cBioPortal has -1.5 for a probable deep deletion
# The lowest value of each unit. Some callers estimate slightly less than zero copies.
_MINIMUM_BY_UNIT = frozendict(copies=-0.5, relative_copies=-0.5, ratio=0, gistic=-2)
_MIN_MEAN_COPIES = 1.5
_MAX_MEAN_LOG2 = 0.7
_MIN_INFERENCE_VALUE_COUNT = 20


class ValueStatistics:
    """Running statistics of a file's values, without the missing ones. `add_chunk` is thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.count, self.total, self.minimum, self.are_all_calls = 0, 0.0, np.inf, True

    def add_chunk[T: np.floating[Any]](self, values: NDArray[T]) -> NDArray[T]:
        """Include `values`, of any shape, and return them unchanged.

        Raises:
            BadCellError: A value is infinite.
        """
        if np.isinf(values).any():
            raise cells.BadCellError(int(np.isinf(values).argmax()), "is not finite. Correct it")
        measured = values[~np.isnan(values)]
        with self._lock:
            self.count += measured.size
            self.total += float(measured.sum(dtype=float))
            self.minimum = min(self.minimum, float(measured.min(initial=np.inf)))
            self.are_all_calls = self.are_all_calls and bool(np.isin(measured, _CALLS).all())
        return values


def resolve_unit(
    table: Table, statistics: ValueStatistics, stated_unit: str | None, *, continuous_unit: str, allows_calls: bool
) -> str:
    """Validate `stated_unit`, or infer the unit if it is None.

    Args:
        table: The table that errors refer to.
        statistics: The statistics of all of its values.
        stated_unit: The unit that an option or a column name gives.
        continuous_unit: The unit of continuous values around 0.
        allows_calls: Whether the layout may hold calls.

    Raises:
        InputError: There are no values, they contradict `stated_unit`, or their unit is ambiguous.
    """
    if not statistics.count:
        raise table.create_error("every copy number value is missing")
    if stated_unit == "call" and not (allows_calls and statistics.are_all_calls):
        raise table.create_error(t"this is not a table of calls from -2 to 2 by gene. Correct {Option('unit')}")
    unit = stated_unit or _infer_unit(table, statistics, continuous_unit, allows_calls=allows_calls)
    if statistics.minimum < _MINIMUM_BY_UNIT.get(unit, -np.inf):
        raise table.create_error(
            t"the value {statistics.minimum:g} is too low for the unit {unit}. "
            t"For log2 ratios, pass {Option('unit', 'log2')}"
        )
    return unit


def _infer_unit(table: Table, statistics: ValueStatistics, continuous_unit: str, *, allows_calls: bool) -> str:
    mean = statistics.total / statistics.count
    is_linear = statistics.minimum >= 0 and statistics.count >= _MIN_INFERENCE_VALUE_COUNT
    if is_linear and mean >= _MIN_MEAN_COPIES:
        return "copies"
    if allows_calls and statistics.are_all_calls:
        return "call"
    if is_linear and mean > _MAX_MEAN_LOG2:
        raise table.create_error(
            t"its values average {mean:.2f} and none is negative, so their unit is unclear. "
            t"Pass {Option('unit')}: ratio, copies or log2"
        )
    return continuous_unit
