"""The report of a silencing run."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from methylhouse.analyses.baseline.sections import build_baseline_section
from methylhouse.analyses.framework.loaded_values import read_loaded_expression
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.preprocessing import prepare
from methylhouse.analyses.silencing import figures
from methylhouse.analyses.silencing.deletion_report import build_deletion_sections, describe_deletion_methods
from methylhouse.analyses.silencing.mixtures import MAX_VALLEY_RATIO
from methylhouse.analyses.silencing.prediction import FOLD_COUNT, MAX_PERMUTATION_TUMORS, PERMUTATION_FOLD_COUNT
from methylhouse.warehouse.runs import StoredRun

_MAX_HISTOGRAM_COUNT = 9


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield each report section for which `run` has results."""
    if len(tumors := _list_tumors(run)):
        yield build_baseline_section(run, tumors)
    if len(genes := run.read_table("genes")):
        yield _build_gene_section(run, genes)
    yield from build_deletion_sections(run)
    if len(burden := run.read_table("burden")):
        yield _build_burden_section(run, burden)
    if len(correlations := run.read_table("correlations")):
        yield _build_correlation_section(correlations, run.params["fdr"])
    if len(svm := run.read_table("svm")):
        yield _build_prediction_section(run, svm)


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph for the parameters of `run`."""
    params = run.params
    probes = "CpG-island probes" if params.get("islands_only", True) else "probes"
    sentences = [
        prepare.describe_preprocessing(params),
        f"A promoter's methylation was the mean beta of the {probes} within {params['window']:,} bp of a "
        f"transcription start site that were measured in at least {params['min_present']:.0%} of the samples.",
    ]
    if params["genes_from"]:
        sentences.append(f"The silenced genes were those of run {params['genes_from']}.")
    else:
        sentences += [_describe_classifiers(params), _describe_expression_test(params), describe_deletion_methods(run)]
    if len(run.read_table("svm")):
        sentences.append(_describe_prediction(params))
    return " ".join(filter(None, sentences)).strip()


def _list_tumors(run: StoredRun) -> pd.DataFrame:
    """List the `sample_id` of each tumor that has a call or a prediction."""
    return run.connection.fetch_frame(
        """SELECT sample_id FROM silencing.calls WHERE run_id = $run_id
           UNION SELECT sample_id FROM silencing.decisions WHERE run_id = $run_id ORDER BY 1""",
        {"run_id": run.run_id},
    )


def _build_gene_section(run: StoredRun, genes: pd.DataFrame) -> Section:
    silenced_genes = genes[genes.silenced]
    volcano = figures.plot_expression_volcano(genes)
    charts = [Chart("Expression by methylation; silenced and activated genes in orange", volcano)]
    if len(silenced_genes):
        charts.append(Chart("The most often methylated silenced genes", figures.plot_prevalence(silenced_genes)))
        charts.append(Chart("Prevalence of all silenced genes", figures.plot_prevalence_distribution(silenced_genes)))
    calls = run.read_table("calls")
    top_genes = list((silenced_genes if len(silenced_genes) else genes).gene[:_MAX_HISTOGRAM_COUNT])
    histograms = figures.plot_index_distributions(top_genes, run.read_table("mixtures"), calls)
    charts.append(Chart("The methylation index of the leading genes", histograms))
    if not (expression := read_loaded_expression(run, top_genes).filter(top_genes)).empty:
        sql = "SELECT sample_id FROM main.samples WHERE cohort = ? AND tissue = 'normal' ORDER BY 1"
        normal_ids = run.connection.fetch_frame(sql, [run.cohort]).sample_id
        box_plots = figures.plot_expression_by_call(expression, calls, normal_ids)
        charts.append(Chart("Their expression as loaded, by methylation and beside the normals", box_plots))
    return Section("Genes", items=[*charts, DataTable("Genes whose promoter splits the tumors", genes)])


def _build_burden_section(run: StoredRun, burden: pd.DataFrame) -> Section:
    text = "A tumor's burden is the number of silenced genes that are methylated in it."
    for row in run.read_table("burden_psa").itertuples():
        text += f" Its correlation with log PSA is {row.r:.2f} (p = {row.p:.2g}, {row.n:,} tumors)."
    charts = [Chart("Burden of each tumor", figures.plot_burden(burden))]
    sql = "SELECT sample_id, mutations FROM main.mutation_burden WHERE cohort = ?"
    if len(sequenced := burden.merge(run.connection.fetch_frame(sql, [run.cohort]))):
        charts.append(
            Chart("Burden against the mutations loaded now", figures.plot_burden_against_mutations(sequenced))
        )
    return Section("Burden", text, charts)


def _build_correlation_section(correlations: pd.DataFrame, fdr: float) -> Section:
    text = "Silencing predicts a negative correlation in tumors. Normals are the control."
    chart = Chart("One point for each gene", figures.plot_correlations(correlations))
    volcanoes = Chart("Each gene's correlation and p value", figures.plot_correlation_volcanoes(correlations, fdr))
    return Section("Check in other samples", text, [chart, volcanoes, DataTable("Correlations", correlations)])


def _build_prediction_section(run: StoredRun, svm: pd.DataFrame) -> Section:
    caption = "Held-out ROC curves"
    if svm.horizon.notna().any():
        caption += ", without the table's weights for censoring"
    chart = Chart(caption, figures.plot_roc_curves(run.read_table("decisions")))
    return Section("Prediction", items=[chart, DataTable("Each outcome and profile", svm.dropna(axis=1, how="all"))])


def _describe_classifiers(params: Mapping[str, Any]) -> str:
    if params["discovery"] == "all":
        tumors = "Each tumor"
        baseline = "its own normal, else the median of the normals, else the lower quartile of the tumors"
    else:
        tumors, baseline = "Each tumor with a normal and a purity", "its own normal"
    if params["two_groups"] == "bimodal":
        criterion = (
            f"the lower BIC and a density that falls between its peaks to under {MAX_VALLEY_RATIO:.0%} of the lower one"
        )
    else:
        criterion = "the lower AIC"
    floor = f"floor {params['floor']:g}" if params["floor"] else "gains only"
    min_gain = "" if params["min_gain"] is None else f" and {params['min_gain']:g} above the normal's"
    return (
        f"{tumors} was compared with {baseline}, by an index corrected for purity (offset {params['offset']:g}, "
        f"{floor}). A mixture of two Gaussians split the tumors where it had {criterion}; otherwise a beta above half "
        f"the purity did, if the normal's was under {params['normal_max']:g}. Both groups needed {params['min_group']} "
        f"tumors, and methylated ones a beta above {params['min_beta']:g}{min_gain}."
    )


def _describe_expression_test(params: Mapping[str, Any]) -> str:
    if params["test"] == "adjusted":
        test = "linear regression of its ranks, adjusted for the purity and batch variables that the diagnostics name"
        if "purity" not in params:
            test = "linear regression of its ranks, adjusted for purity where known"
    else:
        test = "Mann-Whitney test"
    if params["discovery"] == "all":
        validation = (
            "The search was repeated on the training part of the holdout split, and the genes found again were "
            "checked by correlation in the test part."
        )
    else:
        validation = "The genes were checked by Pearson's correlation in the other tumors."
    median_group = "all" if params["expressed_in"] == "all" else "unmethylated"
    return (
        f"Expression was compared by {test}. Silenced genes had a Benjamini-Hochberg q below {params['fdr']:g}, a log2 "
        f"fold change below {params['max_fc']:g} and a median log2 expression of at least {params['min_expression']:g} "
        f"in {median_group} tumors. {validation}"
    )


def _describe_prediction(params: Mapping[str, Any]) -> str:
    sentences = [
        "A support vector machine (sigmoid kernel, class weights, features standardized in training) predicted each "
        f"outcome, leaving one tumor out at a time or, above {params['leave_one_out']:,} tumors, in {FOLD_COUNT} folds."
    ]
    if params["horizon"]:
        sentences.append(
            f"Endpoints were evaluated at {params['horizon']:,} days, with an AUC that allows for censoring."
        )
    if params["permutations"]:
        sentences.append(
            f"It was tested against {params['permutations']:,} shuffled outcomes, each with a "
            f"{PERMUTATION_FOLD_COUNT}-fold cross-validation on at most {MAX_PERMUTATION_TUMORS} tumors."
        )
    if params["clinical"]:
        sentences.append(
            f"The clinical model was a logistic regression in {FOLD_COUNT} folds on {', '.join(params['clinical'])}, "
            "less the columns that define the outcome."
        )
    return " ".join(sentences)
