"""The summaries and tests of Table 1. Other analyses may use this module."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from methylhouse.analyses.stats.comparison import compare_groups, compute_standardized_difference
from methylhouse.analyses.stats.grouping import convert_to_groups, is_continuous
from methylhouse.analyses.stats.multiple_testing import compute_q_values

DEFAULT_FIELDS = (
    *("age", "sex", "stage", "t_stage", "n_stage", "m_stage"),
    *("grade", "histology", "gleason", "psa", "purity"),
)
_STATISTICS = ("percent", "mean", "sd", "median", "q1", "q3")


def summarize_variables(variables: pd.DataFrame, groups: pd.Series | None = None) -> pd.DataFrame:
    """Return the table `summary`.

    Args:
        variables: One row per patient. A numeric column with more than six values is continuous.
        groups: The categorical group of each patient, if any. A patient without one counts only among all patients.
    """
    masks: dict[str | None, pd.Series] = {None: pd.Series(True, variables.index)}
    if groups is not None:
        masks |= {name: groups == name for name in groups.cat.categories}
    rows: list[dict[str, object]] = []
    position = 0
    for name in variables:
        column = _prepare_column(variables[name])
        for group_position, (group_name, mask) in enumerate(masks.items()):
            keys = {"variable": name, "group_name": group_name, "group_position": group_position}
            counts = {"group_size": int(mask.sum()), "missing": int(column[mask].isna().sum())}
            cells = list(_summarize_column(column[mask].dropna()))
            rows += [keys | counts | {"position": position + index} | cell for index, cell in enumerate(cells)]
        position += len(cells)
    return pd.DataFrame(rows).sort_values(["position", "group_position"], ignore_index=True)


def compare_variables(variables: pd.DataFrame, groups: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    """Return the table `tests`. `rng` simulates the p of large sparse tables. See also `summarize_variables`."""
    rows = []
    for name in variables:
        column = _prepare_column(variables[name])
        test, p = compare_groups(column, groups, rng)
        rows.append({"variable": name, "test": test, "p": p, "smd": compute_standardized_difference(column, groups)})
    tests = pd.DataFrame(rows)
    return tests.assign(q=compute_q_values(tests.p.to_numpy()))


def format_baseline_table(summary: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
    """Lay out the results of `summarize_variables` and, unless it is empty, `compare_variables`, as a paper does."""
    summary = summary.sort_values(["position", "group_position"])
    headings = summary.group_name.fillna("All patients") + summary.group_size.map(" (n = {:,})".format)
    tests_by_variable = {row.variable: row for row in tests.itertuples()}
    rows = []
    for variable, cells in summary.assign(heading=headings).groupby("variable", sort=False):
        lines = [
            {"Level": "median (quartiles)" if pd.isna(line.level.iloc[0]) else line.level.iloc[0]}
            | dict(zip(line.heading, line.text, strict=True))
            for _, line in cells.groupby("position")
        ]
        if cells.missing.any():
            lines.append({"Level": "missing"} | dict(zip(cells.heading, cells.missing.map("{:,}".format), strict=True)))
        if (test := tests_by_variable.get(variable)) and pd.notna(test.p):
            difference = "" if pd.isna(test.smd) else f"{test.smd:.2f}"
            lines[0] |= {"p": f"{test.p:.2g}", "Test": test.test, "Standardized difference": difference}
        rows += [{"Variable": variable} | line for line in lines]
    return pd.DataFrame(rows).fillna("")


def _prepare_column(column: pd.Series) -> pd.Series:
    # Among few patients a quantity can have few values, but those seldom repeat.
    is_sparse = pd.api.types.is_float_dtype(column) and column.nunique() > max(column.count() / 2, 2)
    return (
        column.astype(float) if is_continuous(column) or is_sparse or not column.count() else convert_to_groups(column)
    )


def _summarize_column(values: pd.Series) -> Iterator[dict[str, object]]:
    empty_cell = dict.fromkeys(_STATISTICS, np.nan)
    if isinstance(values.dtype, pd.CategoricalDtype):
        for level, count in values.value_counts(sort=False).items():
            percent = 100 * count / len(values) if len(values) else np.nan
            text = f"{count:,} ({percent:.1f}%)" if len(values) else "0"
            yield empty_cell | {"level": level, "n": count, "percent": percent, "text": text}
        return
    q1, median, q3 = values.quantile([0.25, 0.5, 0.75])
    text = "{} ({} to {})".format(*map(_format_number, (median, q1, q3))) if len(values) else ""
    statistics = {"mean": values.mean(), "sd": values.std(), "median": median, "q1": q1, "q3": q3}
    yield empty_cell | statistics | {"level": None, "n": len(values), "text": text}


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
