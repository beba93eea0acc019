"""The report of a signature run."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from methylhouse.analyses.baseline.sections import build_baseline_section
from methylhouse.analyses.figures.held_out_cohorts import has_held_out_cohorts
from methylhouse.analyses.figures.network import draw_network
from methylhouse.analyses.figures.performance import plot_calibration, plot_model_comparison
from methylhouse.analyses.figures.style import create_axes
from methylhouse.analyses.figures.survival import (
    draw_time_dependent_roc,
    format_duration,
    plot_hazard_ratios,
    plot_survival_curves,
    plot_survival_panels,
)
from methylhouse.analyses.framework.sections import Calculator, Chart, DataTable, Factor, Section
from methylhouse.analyses.preprocessing import prepare
from methylhouse.analyses.signature import figures
from methylhouse.analyses.signature.params import PAPER_MODEL_NAME
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.runs import StoredRun

_PART_LABELS = frozendict(
    cv="held out in cross-validation",
    test="of the test set",
    train="of the training set",
    all="of both sets (optimistic)",
)
_SCREEN_LABELS = frozendict(
    fold="within each fold's training patients", train="in the training set", all="in all patients"
)
_MAX_COLORED_MODULES = 8
_MAX_BOX_PLOTS = 12
_MAX_SUBGROUP_PANELS = 24


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield each report section for which `run` has results."""
    patients = run.read_table("patients")
    if len(patients):
        yield build_baseline_section(run, patients, patients.part)
        yield Section("Performance", _describe_optimism(run), list(_build_performance_items(run, patients)))
    if len(run.metrics) and (run.metrics.model == PAPER_MODEL_NAME).any():
        yield _build_protocol_comparison_section(run.metrics)
    if signature_items := list(_build_signature_items(run, patients)):
        text = "Risk is the sum of coefficient x beta, plus the stored intercept."
        yield Section("The signature", text, signature_items)
    if len(cox_table := run.read_table("clinical")):
        clinical_items = list(_build_clinical_items(run, cox_table, patients))
        yield Section("Beside the clinical factors", _describe_optimism(run), clinical_items)
    if len(nomogram_terms := run.read_table("nomogram")):
        text = "Read each factor's points off the top scale, add them, and find the total on the lower scales."
        yield Section("Nomogram", text, list(_build_nomogram_items(run, nomogram_terms, patients)))
    if len(edges := run.read_table("edges")):
        yield _build_network_section(run, edges)


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph for the parameters of `run`."""
    params = run.params
    sentences = [
        prepare.describe_preprocessing(params),
        f"CpGs missing in more than {params['max_missing']:.0%} of the patients were dropped.",
        f"Missing values were imputed from {params['neighbors']} neighboring CpGs.",
    ]
    if params["normalize"]:
        sentences.append("Betas were quantile normalized.")
    sentences.append(f"CpGs were screened {_SCREEN_LABELS[params['screen_on']]}.")
    if params["stage_p"] < 1:
        sentences.append(
            "Where stage was known, they had to differ between early and advanced stage "
            f"(F test of M values, p < {params['stage_p']:g})."
        )
    if params["max_screened"]:
        sentences.append(f"The {params['max_screened']:,} most correlated with the martingale residuals were kept.")
    sentences.append(
        f"Those with a univariate Cox p < {params['cox_p']:g} for {params['endpoint']} entered a LASSO Cox model, "
        f"whose penalty (lambda.{params['penalty']}) was chosen by cross-validated deviance."
    )
    if params.get("technical"):
        sentences.append(
            "Any batch variable that went with the outcome was regressed out of the betas in each training set, and "
            "signal and gain were then judged on pairs of patients within a batch."
        )
    if params["stepwise"]:
        sentences.append("Stepwise AIC pruned its CpGs, which were refitted without penalty.")
    is_pooled = has_held_out_cohorts(run)
    if is_pooled:
        sentences.append(
            "Cohort was always a batch variable. All steps that use the outcome were repeated without each cohort, "
            "whose risks were centered on their median; the stored model is fitted to all patients."
        )
    elif params["split"] == "cv":
        sentences.append(
            f"All steps that use the outcome were repeated without each of {params['folds']} folds, and the held-out "
            "risks pooled; the stored model is fitted to all patients."
        )
    sentences.append(
        f"High risk is above the {'cohort' if is_pooled else 'training'} median. AUC is weighted for censoring. "
        f"Intervals come from {params['resamples']:,} bootstrap resamples of the patients."
    )
    return " ".join(sentences)


def _describe_optimism(run: StoredRun) -> str:
    if run.params["screen_on"] == "all" or run.params["assess_on"] == "all":
        return "Optimistic: these patients helped to choose or fit the model."
    if run.params["split"] == "cv":
        return "Each patient's risk comes from a model that did not see them."
    return "Judge the model by its test set. Figures for the training set, and the nomogram's, are optimistic."


def _build_performance_items(run: StoredRun, patients: pd.DataFrame) -> Iterator[Chart | DataTable]:
    for part, part_label in _PART_LABELS.items():
        part_patients = patients[patients.part == part]
        if part == "all" and run.params["assess_on"] == "all" and run.params["split"] != "cv":
            part_patients = patients
        if part_patients.empty:
            continue
        part_metrics = run.metrics[(run.metrics.part == part) & (run.metrics.model != PAPER_MODEL_NAME)]
        if part in ("cv", "test") and (part_metrics.metric == "c_index").any():
            caption = f"Each model on the patients {part_label}, with 95% intervals"
            yield Chart(caption, plot_model_comparison(part_metrics))
        outcome = Outcome.from_arrays(part_patients.days, part_patients.event)
        risk_groups = np.where(part_patients.high, "high", "low")
        yield Chart(f"Risk groups {part_label}", plot_survival_curves(risk_groups, outcome))
        figure, axes = create_axes()
        draw_time_dependent_roc(axes, part_patients.risk.to_numpy(), outcome, run.params["horizons"])
        yield Chart(f"ROC over time, for the patients {part_label}", figure)
    if len(folds := run.read_table("folds")):
        yield DataTable("The model of each fold", folds)


def _build_protocol_comparison_section(metrics: pd.DataFrame) -> Section:
    sound_metrics = metrics[(metrics.model == "molecular") & metrics.part.isin(["cv", "test"])]
    paper_metrics = metrics[metrics.model == PAPER_MODEL_NAME]
    rows = pd.concat([sound_metrics.assign(model="sound"), paper_metrics.assign(model="paper, " + paper_metrics.part)])
    text = "The paper screens CpGs on all patients before it splits them, so even its test figures are optimistic."
    chart = Chart("The same cohort under both", plot_model_comparison(rows))
    return Section("Beside the paper's protocol", text, [chart])


def _build_signature_items(run: StoredRun, patients: pd.DataFrame) -> Iterator[Chart | DataTable]:
    if len(penalties := run.read_table("penalties")):
        path_figure = figures.plot_lasso_path(penalties, run.read_table("path"))
        yield Chart("The LASSO path; the dotted line is the chosen penalty", path_figure)
    if len(terms := run.read_table("terms")):
        betas = run.read_table("betas").pivot(index="feature", columns="sample_id", values="beta")
        ranking_figure = figures.plot_risk_ranking(patients, betas.loc[terms.sort_values("coefficient").feature])
        yield Chart("Patients by risk, with their follow-up and the signature's betas", ranking_figure)
        effect_sizes = (terms.coefficient * terms.sd).abs().sort_values(ascending=False)
        ranked_terms = terms.loc[effect_sizes.index].dropna(axis=1, how="all")
        box_plots = figures.plot_betas_by_risk_group(betas.loc[ranked_terms.feature[:_MAX_BOX_PLOTS]], patients)
        yield Chart("Betas by risk group; the groups derive from them, so p is no evidence", box_plots)
        yield DataTable("Its CpGs, the weightiest first", ranked_terms)


def _build_clinical_items(
    run: StoredRun, cox_table: pd.DataFrame, patients: pd.DataFrame
) -> Iterator[Chart | DataTable]:
    for model_name in ("univariate", "multivariate"):
        rows = cox_table[cox_table.model == model_name]
        yield Chart(f"{model_name.capitalize()} Cox models, per unit", plot_hazard_ratios(list(rows.term), rows))
    yield DataTable("Cox models", cox_table)
    if len(subgroups := run.read_table("subgroups")):
        labels = [f"{row.factor} {row.level} (n = {row.patients})" for row in subgroups.itertuples()]
        yield Chart("High against low risk within subgroups", plot_hazard_ratios(labels, subgroups, width=10.5))
        yield DataTable("Subgroups; q corrects p for their number", subgroups)
    members = run.read_table("subgroup_members").merge(patients[["sample_id", "days", "event"]])
    panels = {
        f"{factor} {level}": (np.where(rows.high, "high", "low"), Outcome.from_arrays(rows.days, rows.event))
        for (factor, level), rows in list(members.groupby(["factor", "level"], sort=False))[:_MAX_SUBGROUP_PANELS]
    }
    if panels:
        yield Chart("Kaplan-Meier curves within subgroups; p is uncorrected", plot_survival_panels(panels))


def _build_nomogram_items(run: StoredRun, terms: pd.DataFrame, patients: pd.DataFrame) -> Iterator[Chart | Calculator]:
    baseline = run.read_table("baseline")
    yield Chart("The nomogram", figures.plot_nomogram(terms, baseline))
    if len(estimates := run.read_table("clinical").query("model == 'nomogram'").dropna(subset="se")):
        yield Chart("Importance of each term of the nomogram", figures.plot_term_importance(estimates))
    if len(evaluated := patients.dropna(subset="nomogram")):
        figure, axes = create_axes()
        outcome = Outcome.from_arrays(evaluated.days, evaluated.event)
        draw_time_dependent_roc(axes, evaluated.nomogram.to_numpy(), outcome, run.params["horizons"])
        scope = "held out" if run.params["split"] == "cv" else "in the patients it was fitted to (optimistic)"
        yield Chart(f"ROC over time of the nomogram, {scope}", figure)
    yield Chart("Calibration, in thirds by predicted risk", plot_calibration(run.read_table("calibration")))
    factors = [_build_calculator_factor(str(name), rows) for name, rows in terms.groupby("factor", sort=False)]
    baseline_survival = {format_duration(row.horizon): row.survival for row in baseline.itertuples()}
    yield Calculator("Try the nomogram", factors, float(terms.coefficient @ terms["mean"]), baseline_survival)


def _build_calculator_factor(name: str, terms: pd.DataFrame) -> Factor:
    first_term = terms.iloc[0]
    if pd.notna(first_term.level):
        levels = {first_term.reference: 0.0, **dict(zip(terms.level, terms.coefficient, strict=True))}
        return Factor(name, levels=levels)
    is_integer = first_term.low % 1 == 0 and first_term.high % 1 == 0
    default_value = round(first_term["mean"], 0 if is_integer else 2)
    return Factor(name, first_term.coefficient, first_term.low, first_term.high, default_value)


def _build_network_section(run: StoredRun, edges: pd.DataFrame) -> Section:
    nodes, modules = run.read_table("hubs"), run.read_table("modules")
    colored_nodes = nodes[nodes.module.isin(modules.module.head(_MAX_COLORED_MODULES))]
    module_by_gene = {row.gene: f"module {row.module:.0f}" for row in colored_nodes.itertuples()}
    figure, axes = create_axes(width=10.5, height=6)
    draw_network(axes, edges, module_by_gene, set(nodes.gene[nodes.hub]))
    items: list[Chart | DataTable] = [
        Chart("The genes of the top CpGs; hubs are bold", figure),
        DataTable("Genes by degree", nodes.sort_values("degree", ascending=False)),
    ]
    if len(modules):
        items.append(DataTable("MCODE modules", modules))
    summary = f"{len(edges):,} interactions join {len(nodes):,} genes, of which {nodes.hub.sum():,} are hubs."
    notes = run.steps.note[run.steps.step.str.startswith("Protein")].dropna()
    return Section("Protein network", " ".join([summary, *(f"Note that {note}." for note in notes)]), items)
