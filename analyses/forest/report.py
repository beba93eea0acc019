"""The report of a forest run."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.baseline.sections import build_baseline_section
from methylhouse.analyses.figures.basic import draw_operating_point, draw_roc_curves, draw_volcano
from methylhouse.analyses.figures.heatmap import plot_heatmap
from methylhouse.analyses.figures.held_out_cohorts import has_held_out_cohorts
from methylhouse.analyses.figures.style import create_axes
from methylhouse.analyses.figures.survival import (
    draw_time_dependent_roc,
    format_duration,
    plot_hazard_ratios,
    plot_survival_curves,
)
from methylhouse.analyses.forest.candidate_report import build_candidate_section
from methylhouse.analyses.forest.figures import (
    format_feature_labels,
    plot_group_means,
    plot_importances,
    plot_oob_curve,
    plot_split_aucs,
)
from methylhouse.analyses.forest.outcomes import TIME_DEPENDENT_PARTS, select_held_out_parts
from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.preprocessing.prepare import describe_preprocessing
from methylhouse.analyses.stats.concordance import DEFAULT_HORIZON_DAYS
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.runs import StoredRun

_PART_DESCRIPTIONS = frozendict(
    test="the best split's test set",
    cv="the discovery set, cross-validated",
    validation="the tumors outside the discovery set",
    all="all tumors, each held out",
)
_MIN_LISTED_PROBES = 20


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield one section for each stage that `run` completed."""
    differential, predictions = run.read_table("differential"), run.read_table("predictions")
    params = ForestParams.from_mapping(run.params)
    if differential.empty:
        return
    control, case = run.read_table("groups").label
    if len(predictions):
        # The tissues of one patient are not independent samples.
        is_independent = predictions.patient_id.is_unique
        discovery_groups = predictions.actual.where(predictions.part != "validation")
        yield build_baseline_section(run, predictions, discovery_groups, compare=is_independent)
    yield _build_differential_section(run, differential, predictions, control, case)
    if predictions.empty:
        return
    yield _build_performance_section(run, predictions, case, params)
    yield _build_forest_section(run, control, case)
    yield build_candidate_section(run, predictions, differential, params)
    if len(run.read_table("performance")):
        yield _build_survival_section(run, predictions, params)
    if len(run.read_table("panels")):
        yield _build_panels_section(run, predictions, case)


def _build_differential_section(
    run: StoredRun, differential: pd.DataFrame, predictions: pd.DataFrame, control: str, case: str
) -> Section:
    volcano, axes = create_axes(f"Mean beta, {case} minus {control}")
    tested = differential.dropna(subset="p")
    beta_differences = (tested.mean_case - tested.mean_control).to_numpy()
    draw_volcano(axes, beta_differences, tested.p.to_numpy(), tested.selected.to_numpy())
    group_means = plot_group_means(differential, control, case)
    items: list[Chart | DataTable] = [
        Chart("Mean methylation of the groups; differential CpGs in orange", group_means),
        Chart("Differences and their p values", volcano),
    ]
    betas = run.read_table("betas")
    if len(betas):
        matrix = betas.pivot(index="probe_id", columns="sample_id", values="beta")
        importance = run.read_table("importance").set_index("feature", drop=False)
        row_labels = format_feature_labels(importance.loc[matrix.index])
        groups = predictions.set_index("sample_id").actual.reindex(matrix.columns).fillna("never tested")
        caption = f"{len(matrix)} CpGs of the forest in the discovery set, clustered"
        items.append(Chart(caption, plot_heatmap(matrix.to_numpy(), "Beta", rows=row_labels, groups=groups)))
    selected_count = differential.selected.sum()
    ranked = differential.sort_values(["selected", "p"], ascending=[False, True])
    items.append(DataTable("Probes, the differential ones first", ranked.head(max(_MIN_LISTED_PROBES, selected_count))))
    text = (
        f"{selected_count:,} of {len(differential):,} probes are differential on the whole discovery set. CpGs "
        "selected for their difference separate these samples whether or not they generalize to others."
    )
    return Section("Differential CpGs", text, items)


def _plot_group_roc_curves(scores: pd.DataFrame, is_case: pd.Series) -> Figure:
    """Plot one ROC curve per column of `scores`. The column `vote` is labeled `forest`."""
    scores = scores.rename(columns={"vote": "forest"})
    figure, axes = create_axes()
    draw_roc_curves(axes, {name: (scores[name].to_numpy(), is_case.to_numpy()) for name in scores})
    return figure


def _build_performance_section(run: StoredRun, predictions: pd.DataFrame, case: str, params: ForestParams) -> Section:
    models = run.read_table("models")
    items: list[Chart | DataTable] = [Chart("Test AUC of each split, and the mean", plot_split_aucs(models))]
    is_pooled = has_held_out_cohorts(run)
    # One ROC curve of several cohorts would compare samples across them.
    for part, rows in () if is_pooled else predictions.dropna(subset="actual").groupby("part"):
        if part != "train" and rows.actual.nunique() == 2:
            figure = _plot_group_roc_curves(rows[["vote", "clinical", "combined"]].dropna(axis=1), rows.actual == case)
            draw_operating_point(figure.axes[0], (rows.call == case).to_numpy(), (rows.actual == case).to_numpy())
            items.append(Chart(f"ROC curve between the groups in {_PART_DESCRIPTIONS[part]}", figure))
    items.append(DataTable("Splits", models.dropna(axis=1, how="all")))
    if params.select_on == "train":
        text = "Each split selected its CpGs and grew its forest on its training set only."
    else:
        text = "The CpGs were selected on all samples before the split, so the test sets are not independent."
    if is_pooled:
        return Section("Telling the groups apart", f"{text} Each test set is one cohort, in order of name.", items)
    text += " The dot on a ROC curve is the forest's cut-off."
    if params.keep == "mean":
        text += " The ROC curve uses each sample's mean held-out vote, so its area differs slightly from the mean AUC."
    return Section("Telling the groups apart", text, items)


def _build_forest_section(run: StoredRun, control: str, case: str) -> Section:
    importance = run.read_table("importance")
    items: list[Chart | DataTable] = [
        Chart("Out-of-bag error as trees are added", plot_oob_curve(run.read_table("oob_curve"), control, case)),
        DataTable("Tuning of mtry", run.read_table("mtry")),
        Chart("The most important features", plot_importances(importance)),
        DataTable("Importance of every feature", importance.dropna(axis=1, how="all")),
    ]
    text = "The out-of-bag samples were used to select the CpGs, so this error underestimates that on new patients."
    return Section("The final forest", text, items)


def _build_survival_section(run: StoredRun, predictions: pd.DataFrame, params: ForestParams) -> Section:
    items: list[Chart | DataTable] = []
    horizon_days = sorted({params.poor_days, *DEFAULT_HORIZON_DAYS})
    for part, rows in select_held_out_parts(predictions).items():
        description = _PART_DESCRIPTIONS[part]
        outcome = Outcome.from_arrays(rows.days, rows.event)
        items.append(Chart(f"Kaplan-Meier curves by call in {description}", plot_survival_curves(rows.call, outcome)))
        if part in TIME_DEPENDENT_PARTS:
            figure, axes = create_axes()
            draw_time_dependent_roc(axes, rows.vote.to_numpy(), outcome, horizon_days)
            items.append(Chart(f"ROC curves over time in {description}", figure))
    cox = run.read_table("cox")
    if len(cox):
        figure = plot_hazard_ratios([f"{row.part}: {row.term}" for row in cox.itertuples()], cox, width=10.5)
        items.append(Chart("Cox model of the call with the adjusting factors, in each part", figure))
    items.append(DataTable("Each part", run.read_table("performance")))
    text = (
        f"The endpoint is {run.read_table('groups').endpoint[0]}. Prognosis groups are selected by outcome, so they "
        "overestimate the forest's clinical performance, and the remaining tumors underestimate it. Only another "
        "cohort, through `methylhouse score`, is external validation."
    )
    return Section("Survival", text, items)


def _build_panels_section(run: StoredRun, predictions: pd.DataFrame, case: str) -> Section:
    scores = run.read_table("panel_scores").pivot(index="sample_id", columns="panel", values="value")
    rows = predictions[predictions.part != "train"].dropna(subset="actual").join(scores, on="sample_id", how="inner")
    items: list[Chart | DataTable] = [
        Chart("ROC curves between the groups", _plot_group_roc_curves(rows[["vote", *scores]], rows.actual == case)),
        DataTable("Each panel beside the forest", run.read_table("panels")),
    ]
    text = "Sums of z scores over published gene lists, on the same held-out tumors. They are not the commercial tests."
    return Section("Expression panels", text, items)


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph for the parameters of `run`."""
    params, step_notes = ForestParams.from_mapping(run.params), run.steps.set_index("step").note
    sentences = [
        _describe_groups(params, has_t_stage="T stage left out of the groups' definition" not in step_notes),
        f"The first {params.per_group} of each group by name were the discovery set." if params.per_group else "",
        describe_preprocessing(run.params),
        _describe_selection(params, covariates=step_notes.get("Covariates") or "none"),
        _describe_forests(params, is_pooled=has_held_out_cohorts(run)),
        "CpGs whose difference T stage explained, as estimated in all tumors, were left out."
        if "CpGs left out as explained by T stage" in step_notes
        else "",
        "Any batch variable that went with the groups was a covariate too, and signal was then judged within batch."
        if run.params.get("technical")
        else "",
        "A sample was called a case if its vote exceeded the cases' fraction of the discovery set."
        if run.params.get("threshold") == "prevalence"
        else "",
    ]
    return " ".join(filter(None, sentences))


def _describe_groups(params: ForestParams, *, has_t_stage: bool) -> str:
    if params.by:
        return f"The groups were values of {params.by}."
    follow_up = "within" if params.late_events else "at all and follow-up of at least"
    good_rule = f"no {params.endpoint or 'recurrence'} event {follow_up} {format_duration(params.good_days)}"
    poor_rule = f"an event within {format_duration(params.poor_days)}"
    if has_t_stage and params.good_t is not None:
        good_rule += f", with T stage at most {params.good_t}"
    if has_t_stage and params.poor_t is not None:
        poor_rule += f", with T stage at least {params.poor_t}"
    return f"Good prognosis was {good_rule}; poor prognosis was {poor_rule}."


def _describe_selection(params: ForestParams, *, covariates: str) -> str:
    clauses = ["inside each training set" if params.select_on == "train" else "once, on the whole discovery set"]
    if params.max_cpgs:
        clauses.append(f"at most {params.max_cpgs:,} of them")
    if params.features:
        clauses.append(f"and joined by {', '.join(params.features)}")
    return (
        f"Probes missing in more than {params.max_missing:.0%} of the discovery set were dropped, and other missing "
        f"values were imputed with the probe's median. Differential CpGs had q below {params.fdr:g} in a moderated t "
        f"test on {params.scale} values (covariates: {covariates}) and mean betas more than {params.min_delta:g} "
        f"apart. They were selected {', '.join(clauses)}."
    )


def _describe_forests(params: ForestParams, *, is_pooled: bool) -> str:
    split_kind = "folds of repeated stratified cross-validation" if params.stratify else "random splits"
    splits = f"{params.splits} {split_kind}, training on about {params.train:.0%}"
    if is_pooled:
        splits = "all cohorts but one, in turn"
        final_forest = "The AUC compares samples within a cohort, and the final forest was grown on all cohorts."
    elif params.keep == "mean":
        final_forest = (
            "The mean test AUC is reported with Nadeau and Bengio's corrected variance, or twice Hanley and McNeil's "
            "if that is larger, and the final forest was grown on the whole discovery set."
        )
    else:
        final_forest = "The split with the lowest test error gave the final forest."
    return (
        f"Random forests of {params.trees:,} trees (Gini splits, grown to purity, mtry {params.mtry}) were grown on "
        f"{splits}. {final_forest} Its mtry was that value, "
        "half or double, by out-of-bag error. The clinical model was a ridge logistic regression on the same splits."
    )
