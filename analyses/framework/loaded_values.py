"""The values of a few features as loaded now, for the figures of a report. No filter or batch correction applies."""

from collections.abc import Iterable

import pandas as pd

from methylhouse.warehouse.assays import EXPRESSION, METHYLATION
from methylhouse.warehouse.quoting import quote_literal
from methylhouse.warehouse.runs import StoredRun


def read_loaded_betas(run: StoredRun, probe_ids: Iterable[str]) -> pd.DataFrame:
    """Read the betas of the cohort of `run`, with one row per sample and one column per measured probe."""
    return _read_wide_table(run, METHYLATION.name, "probe_id", "beta", probe_ids)


def read_loaded_expression(run: StoredRun, genes: Iterable[str]) -> pd.DataFrame:
    """Read the log2 expression of the cohort of `run`, with one row per sample and one column per measured gene."""
    return _read_wide_table(run, EXPRESSION.name, "gene", "log2_value", genes)


def _read_wide_table(
    run: StoredRun, view: str, feature_column: str, value_column: str, features: Iterable[str]
) -> pd.DataFrame:
    # A list of literals is pushed down to the matrix; a subquery is not.
    feature_list = ", ".join(map(quote_literal, features)) or "NULL"
    cells = run.connection.fetch_frame(
        f"""SELECT sample_id, {feature_column} AS feature, {value_column}::DOUBLE AS value FROM main.{view}
            WHERE cohort = ? AND {feature_column} IN ({feature_list}) AND {value_column} IS NOT NULL""",
        [run.cohort],
    )
    return cells.pivot(index="sample_id", columns="feature", values="value")
