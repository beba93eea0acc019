"""`score` on several cohorts: each is scored and evaluated alone."""

from collections.abc import Iterator

from methylhouse.analyses.figures.style import create_axes
from methylhouse.analyses.framework.cohorts import CohortSet
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.framework.sections import Chart, Section
from methylhouse.analyses.score.params import ScoreParams
from methylhouse.analyses.score.run import run_analysis
from methylhouse.warehouse.runs import StoredRun


def combine_cohorts(cohorts: CohortSet, params: ScoreParams, random_streams: RandomStreams) -> Result:
    """Score each cohort. Each has its own verdict, so the run claims nothing."""
    models = cohorts.fit_each(
        lambda inputs: run_analysis(inputs, params, random_streams), lambda result: result.model, uses_confounded=True
    )
    model, verdicts = next(iter(models.values()), None), [cohorts.fits[name].verdict for name in models]
    finding = f"Model {model} scored {len(models)} of {len(cohorts.names)} cohorts."
    if evaluated_count := len(list(filter(None, verdicts))):
        finding += f" It has a signal in {verdicts.count('signal')} of the {evaluated_count} where it was evaluated."
    return Result(finding=finding, model=model)


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the model's performance in each cohort, if it was evaluated."""
    metrics = run.metrics.query("model == 'molecular' and horizon.isna()")
    charts = []
    for name, label in (("c_index", "C-index"), ("auc", "AUC"), ("balanced_accuracy", "Balanced accuracy")):
        if len(rows := metrics[metrics.metric == name]):
            figure, axes = create_axes(f"{label} (95% interval)", height=1.2 + 0.24 * len(rows))
            axes.hlines(rows.run_cohort, rows.lower, rows.upper)
            axes.plot(rows.value, rows.run_cohort, "s", markersize=4)
            axes.invert_yaxis()
            charts.append(Chart(f"{label} by cohort", figure))
    if charts:
        yield Section("Performance", items=charts)
