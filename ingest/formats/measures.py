"""Selection of one measure from an expression table that has several, such as counts and TPM."""

from collections.abc import Sequence
from typing import NamedTuple

from methylhouse.ingest.table import Table, normalize_column_name
from methylhouse.warehouse.messages import Option

# The unit of each measure column, in order of preference.
UNITS_BY_MEASURE = frozendict(
    unstranded="counts",
    normalized_count="rsem",
    raw_count="counts",
    raw_counts="counts",
    expected_count="counts",
    read_count="counts",
    readcount="counts",
    count="counts",
    counts="counts",
    tpm_unstranded="tpm",
    tpm="tpm",
    fpkm_unstranded="fpkm",
    fpkm="fpkm",
    rpkm="fpkm",
    fpkm_uq_unstranded="fpkm_uq",
    numreads="counts",  # Salmon
    est_counts="counts",  # kallisto
    reads_per_million_mirna_mapped="linear",
)


class SampleMeasure(NamedTuple):
    """The two parts of a column name such as S1_FPKM. `measure` is a key of `UNITS_BY_MEASURE`."""

    sample: str
    measure: str


def select_measure_columns(
    table: Table, measures: Sequence[str], requested_unit: str | None
) -> tuple[str | None, list[int]]:
    """Return the requested or preferred unit among the column names `measures`, and its columns, or (None, []).

    Raises:
        InputError: `table` has measure columns, but none in `requested_unit`.
    """
    measure_by_unit: dict[str, str] = {}
    for measure, unit in UNITS_BY_MEASURE.items():
        if measure in measures:
            measure_by_unit.setdefault(unit, measure)
    if not measure_by_unit:
        return None, []
    unit = requested_unit or next(iter(measure_by_unit))
    if unit not in measure_by_unit:
        available_units = " and ".join(sorted(measure_by_unit))
        raise table.create_error(t"it holds {available_units}, not {unit}. Choose one of those with {Option('unit')}")
    return unit, [column for column, measure in enumerate(measures) if measure == measure_by_unit[unit]]


def split_measure_names(names: Sequence[str]) -> list[SampleMeasure]:
    """Split column `names` into sample and measure. The result is empty unless all split, with several measures."""
    parts = []
    for name in names:
        if not (part := _split_measure_name(name)):
            return []
        parts.append(part)
    return parts if len({part.measure for part in parts}) > 1 else []


def _split_measure_name(name: str) -> SampleMeasure | None:
    for measure in sorted(UNITS_BY_MEASURE, key=len, reverse=True):
        length = len(measure) + 1  # with the separator
        if len(name) > length:
            if not name[-length].isalnum() and normalize_column_name(name[-length:]) == measure:
                return SampleMeasure(name[:-length], measure)
            if not name[length - 1].isalnum() and normalize_column_name(name[:length]) == measure:
                return SampleMeasure(name[length:], measure)
    return None
