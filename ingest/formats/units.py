"""Validation of an expression table's unit, and its inference from the file name and the values."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from methylhouse.ingest.table import Table, cells
from methylhouse.ingest.table.files import strip_compression_suffix
from methylhouse.warehouse.matrices import Float32Array
from methylhouse.warehouse.messages import Option

_LOG_UNITS = ("log2", "log2_counts")
_MAX_LOG2_VALUE = 30  # no library has 2^30 reads of one gene
_MAX_AMBIGUOUS_VALUE = 100  # a larger value implies a linear scale
_MIN_STANDARDIZED_FRACTION = 0.8  # of the rows, in a table of z scores

# Xena datasets are log2(x + 1), whichever unit their names contain. A file named expression.tsv is log2.
_XENA_NAME_PATTERN = r"\.(star|htseq)_(counts|tpm|fpkm)|HiSeqV2"
_LOG_UNITS_BY_NAME_PATTERN = frozendict(
    {
        r"\.(star|htseq)_counts": "log2_counts",
        rf"{_XENA_NAME_PATTERN}|^expression\.tsv$|log2|(?<![a-z])(vst|rlog|rma)(?![a-z])": "log2",
    }
)
_LINEAR_UNITS_BY_NAME_PATTERN = frozendict(
    {r"fpkm[-_]uq": "fpkm_uq", "[fr]pkm": "fpkm", "tpm": "tpm", "count": "counts", r"rsem|rna_seq_v2": "rsem"}
)


@dataclass
class ValueStatistics:
    """Statistics of a file's values, accumulated chunk by chunk from any thread. Missing values count as 0.

    Attributes:
        minimum: The smallest value, or 0 if that is smaller.
        maximum: The largest value, or 0 if that is larger.
        are_all_integers: Whether every value is an integer.
        standardized_row_count: The number of rows with a mean near 0 and a standard deviation near 1.
        row_count: The number of rows.
    """

    minimum: float = np.inf
    maximum: float = -np.inf
    are_all_integers: bool = True
    standardized_row_count: int = 0
    row_count: int = 0
    _column_sums: list[NDArray[np.float64]] = field(default_factory=list)
    _unlogged_column_sums: list[NDArray[np.float64]] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def add_chunk(self, values: Float32Array) -> Float32Array:
        """Accumulate `values` of shape (rows, samples), and return them unchanged.

        Raises:
            BadCellError: A value is infinite.
        """
        if np.isinf(values).any():
            raise cells.BadCellError(
                int(np.isinf(values).argmax()), "is infinite. Use log2(x + 1), or leave the cell empty"
            )
        filled = np.nan_to_num(values).astype(float)
        unlogged = np.exp2(np.minimum(filled, 2 * _MAX_LOG2_VALUE)) - 1
        is_standardized = (np.abs(filled.mean(axis=1)) < 0.02) & (np.abs(filled.std(axis=1) - 0.97) < 0.08)
        with self._lock:
            self.minimum = min(self.minimum, filled.min(initial=0))
            self.maximum = max(self.maximum, filled.max(initial=0))
            self.are_all_integers &= bool((filled == np.rint(filled)).all())
            self.standardized_row_count += int(is_standardized.sum())
            self.row_count += len(values)
            self._column_sums.append(filled.sum(axis=0))
            self._unlogged_column_sums.append(unlogged.sum(axis=0))
        return values

    def compute_library_sizes(self, unit: str, *, samples_in_rows: bool) -> list[float] | None:
        """Compute the total count of each sample.

        Args:
            unit: The unit of the values. Unless it is `counts` or `log2_counts`, the result is None.
            samples_in_rows: Whether each chunk was one sample.
        """
        if not unit.endswith("counts"):
            return None
        sums = np.array(self._unlogged_column_sums if unit == "log2_counts" else self._column_sums)
        # Sorting makes the floating-point total independent of the order in which threads finish.
        totals: list[float] = (sums[:, 0] if samples_in_rows else np.sort(sums, axis=0).sum(axis=0)).tolist()
        return totals

    def format_range(self) -> str:
        """Describe the range of the values, for an error message."""
        return f"values from {self.minimum:g} to {self.maximum:g}"


def validate_unit(table: Table, unit: str, statistics: ValueStatistics) -> None:
    """Raise `InputError` if the `statistics` of the values in `table` contradict `unit`."""
    if unit != "log2" and statistics.minimum < 0:
        raise table.create_error(
            t"{statistics.format_range()} cannot be {unit}, which is never negative. "
            t"If they are logarithms, pass {Option('unit', 'log2')}"
        )
    if (
        unit not in _LOG_UNITS
        and statistics.maximum <= _MAX_LOG2_VALUE
        and re.search(_XENA_NAME_PATTERN, table.path.name)
    ):
        raise table.create_error(
            t"Xena's files hold log2(x + 1), whichever unit their names contain. Omit {Option('unit', unit)}"
        )
    if unit in _LOG_UNITS and statistics.maximum > 2 * _MAX_LOG2_VALUE:
        raise table.create_error(
            t"{statistics.format_range()} cannot be {unit}. Pass the linear unit with {Option('unit')}"
        )


def infer_unit(table: Table, statistics: ValueStatistics) -> str:
    """Infer the unit of `table` from its file name and the `statistics` of its values.

    Raises:
        InputError: The values are z scores, or may be on either a linear or a logarithmic scale.
    """
    if statistics.minimum < 0 and statistics.standardized_row_count > _MIN_STANDARDIZED_FRACTION * statistics.row_count:
        raise table.create_error(
            "the genes have mean 0 and standard deviation 1, so these are z scores. Load the expression values"
        )
    unit = _select_unit(strip_compression_suffix(table.path), statistics)
    if unit is None:
        raise table.create_error(
            t"{statistics.format_range()} may be linear or logarithmic. "
            t"Set {Option('unit')} (log2, counts, tpm, fpkm, linear)"
        )
    return unit


def _select_unit(file_name: str, statistics: ValueStatistics) -> str | None:
    linear_unit = _find_unit_in_name(file_name, _LINEAR_UNITS_BY_NAME_PATTERN)
    if statistics.minimum < 0:
        return "log2" if statistics.maximum <= _MAX_LOG2_VALUE else None
    if re.search(r"\.FPKM(-UQ)?\.txt$", file_name):  # GDC's file names state the unit reliably
        return linear_unit
    if statistics.maximum <= _MAX_LOG2_VALUE:
        looks_logarithmic = not statistics.are_all_integers and statistics.maximum > 2 and not linear_unit
        return _find_unit_in_name(file_name, _LOG_UNITS_BY_NAME_PATTERN) or ("log2" if looks_logarithmic else None)
    if linear_unit:
        return "linear" if linear_unit == "counts" and "norm" in file_name.lower() else linear_unit
    if statistics.maximum <= _MAX_AMBIGUOUS_VALUE:
        return None
    return "counts" if statistics.are_all_integers else "linear"


def _find_unit_in_name(file_name: str, units_by_pattern: Mapping[str, str]) -> str | None:
    units = (unit for pattern, unit in units_by_pattern.items() if re.search(pattern, file_name, re.IGNORECASE))
    return next(units, None)
