"""The report of `baseline`."""

from collections.abc import Iterator

from methylhouse.analyses.baseline.fit import format_baseline_table
from methylhouse.analyses.figures.basic import draw_bars
from methylhouse.analyses.figures.style import GRAY, create_axes
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.warehouse.runs import StoredRun

_CONVENTIONAL_IMBALANCE = 0.1


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the table, and the standardized differences if groups were compared."""
    tests = run.read_table("tests")
    table = DataTable("Baseline characteristics", format_baseline_table(run.read_table("summary"), tests))
    yield Section("Table 1", "Percentages are of the patients who have a value.", [table])
    if len(differences := tests.dropna(subset="smd")):
        figure, axes = create_axes("Absolute standardized difference", height=1.1 + 0.24 * len(differences))
        draw_bars(axes, list(differences.variable), differences.smd)
        axes.axvline(_CONVENTIONAL_IMBALANCE, color=GRAY, linestyle=":")
        caption = f"Imbalance between the groups; the line is at {_CONVENTIONAL_IMBALANCE}"
        yield Section("Balance", items=[Chart(caption, figure)])


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph of `run`."""
    text = "Continuous variables are given as medians with quartiles, and categorical ones as counts with percentages."
    if run.read_table("tests").empty:
        return text
    by = run.params["by"] or "cohort"
    return (
        f"{text} The levels of {by} were compared by the Mann-Whitney or Kruskal-Wallis test, and by "
        "Pearson's chi-square test without continuity correction or, where an expected count was below 5, Fisher's "
        "exact test. Standardized differences of categorical variables are Yang and Dalton's."
    )
