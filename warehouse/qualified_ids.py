"""Sample and patient IDs with their cohort as a prefix, which are unique among the pooled cohorts of a run.

They exist only in memory. Stored rows have the plain IDs, and the cohort in the column `run_cohort`.
"""

lazy import pandas as pd

from methylhouse.warehouse.tables import COHORT_COLUMN, ID_COLUMNS

_SEPARATOR = " \N{RIGHT-POINTING DOUBLE ANGLE QUOTATION MARK} "


def qualify_id(cohort: str, identifier: str) -> str:
    """Prefix `identifier` with `cohort`."""
    return f"{cohort}{_SEPARATOR}{identifier}"


def split_id(qualified_id: str) -> tuple[str, str]:
    """Return the cohort and the plain ID."""
    cohort, _, identifier = qualified_id.partition(_SEPARATOR)
    return cohort, identifier


def qualify_id_columns(rows: pd.DataFrame, cohorts: str | pd.Series) -> pd.DataFrame:
    """Prefix the ID columns of `rows` with one cohort, or with the cohort of each row. A missing ID stays missing."""
    prefixes = pd.Series(cohorts, rows.index, dtype="str") + _SEPARATOR
    return rows.assign(**{name: prefixes + rows[name].astype("str") for name in ID_COLUMNS if name in rows})


def split_id_columns(rows: pd.DataFrame, cohort_column: str = COHORT_COLUMN) -> pd.DataFrame:
    """Move the prefix of the ID columns of `rows`, if it has any, to `cohort_column`."""
    for name in ID_COLUMNS:
        if name in rows and len(rows):
            cohorts, identifiers = zip(*map(split_id, rows[name]), strict=True)
            rows = rows.assign(**{name: list(identifiers), cohort_column: list(cohorts)})
    return rows
