"""Declarations of the result tables that analyses write. Imports no numerical library."""

from dataclasses import dataclass, replace

TEXT, INTEGER, NUMBER, BOOLEAN = "VARCHAR", "BIGINT", "DOUBLE", "BOOLEAN"
ID_COLUMNS = ("patient_id", "sample_id")
COHORT_COLUMN = "run_cohort"
LOCATION_COLUMNS = frozendict(
    gene="The gene itself, or a probe's nearest gene.",
    chrom="Its chromosome.",
    pos="Position of the CpG, or of the gene's first TSS.",
    island_relation="The probe's relation to CpG islands.",
)


@dataclass(frozen=True)
class Column:
    """A column of a result table.

    Attributes:
        name: Its name.
        type: Its DuckDB type.
        comment: Its description. Common columns, such as sample_id and gene, have a default.
    """

    name: str
    type: str
    comment: str = ""


@dataclass(frozen=True)
class Table:
    """A result table, exposed as the view `<analysis>.<name>` with run_id as its first column.

    Attributes:
        name: Its name within the analysis.
        comment: Its description, which starts with the grain.
        columns: Its columns after run_id.
        feature_column: The column of probes or genes for which its view adds `LOCATION_COLUMNS`, if any.
    """

    name: str
    comment: str
    columns: tuple[Column, ...]
    feature_column: str | None = None

    def add_locations(self, feature_column: str) -> Table:
        """Return this table with the location of each `feature_column` in its view, from the current references."""
        return replace(self, feature_column=feature_column)


def define_table(name: str, comment: str, /, **columns: str | tuple[str, str]) -> Table:
    """Declare a result table.

    Args:
        name: Its name within the analysis.
        comment: Its description, which starts with the grain.
        **columns: `name=(type, comment)`, or `name=type` for a column with a default comment.
    """
    declared_columns = tuple(
        Column(column_name, spec) if isinstance(spec, str) else Column(column_name, *spec)
        for column_name, spec in columns.items()
    )
    return Table(name, comment, declared_columns)


def add_cohort_columns(tables: tuple[Table, ...]) -> tuple[Table, ...]:
    """Append `COHORT_COLUMN` to those of `tables` that have patients or samples, for an analysis that pools cohorts."""
    cohort_column = Column(COHORT_COLUMN, TEXT, "In a run of several cohorts, that of the patient; otherwise NULL.")
    return tuple(
        replace(table, columns=(*table.columns, cohort_column))
        if any(column.name in ID_COLUMNS for column in table.columns)
        else table
        for table in tables
    )
