"""The report section of a model that was validated by holding out each cohort."""

from collections.abc import Iterator

import pandas as pd

from methylhouse.analyses.figures.style import BLUE, create_axes
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.warehouse.runs import StoredRun

_LABEL_BY_METRIC = frozendict(c_index="C-index", auc="AUC", balanced_accuracy="Balanced accuracy")


def has_held_out_cohorts(run: StoredRun) -> bool:
    """Return whether `run`, of an analysis that pools cohorts, has metrics of single cohorts."""
    return bool(run.requested_cohorts) and bool(run.metrics.run_cohort.notna().any())


def build_held_out_section(run: StoredRun) -> Iterator[Section]:
    """Yield the performance in each cohort, if `run` held them out."""
    if not has_held_out_cohorts(run):
        return
    metrics = run.metrics[run.metrics.run_cohort.notna()]
    rows = metrics[(metrics.model == "molecular") & metrics.horizon.isna() & metrics.metric.isin(_LABEL_BY_METRIC)]
    charts = [_plot_estimates(estimates, _LABEL_BY_METRIC[metric]) for metric, estimates in rows.groupby("metric")]
    table = metrics[["run_cohort", "model", "metric", "horizon", "value", "lower", "upper"]].dropna(axis=1, how="all")
    text = "Each cohort is predicted by a model of the other cohorts. The stored model is trained on all of them."
    yield Section("Held-out cohorts", text, [*charts, DataTable("Performance in each cohort", table)])


def _plot_estimates(rows: pd.DataFrame, label: str) -> Chart:
    figure, axes = create_axes(label, height=1.2 + 0.22 * len(rows))
    positions = range(len(rows))
    axes.hlines(positions, rows.lower, rows.upper, color=BLUE, linewidth=1)
    axes.plot(rows.value, positions, "s", color=BLUE, markersize=4, clip_on=False)
    axes.set_yticks(positions, rows.run_cohort, fontsize=8)
    axes.set(xlim=(0, 1), ylim=(len(rows) - 0.3, -0.7))
    return Chart(f"{label} in each held-out cohort, with 95% intervals", figure)
