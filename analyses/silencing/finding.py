"""The text summary of a silencing run."""

from collections.abc import Mapping

import pandas as pd

from methylhouse.analyses.framework.result import Claim
from methylhouse.analyses.silencing.params import SilencingParams
from methylhouse.analyses.silencing.prediction import CLINICAL_PROFILE

_MAX_LISTED_GENES = 3


def build_discovery_claim(genes: pd.DataFrame, testable_count: int) -> Claim:
    """Claim a signal if the table `genes` has a silenced gene. `testable_count` genes have both assays."""
    silenced_count = int(genes.silenced.sum())
    return Claim(
        silenced_count > 0,
        f"promoter methylation goes with lower expression in {silenced_count:,} of the "
        f"{_format_gene_count(testable_count)} that could be tested.",
    )


def build_validation_claim(tables: Mapping[str, pd.DataFrame], params: SilencingParams) -> Claim:
    """Claim a signal if most genes replicate in the table `correlations` or, without one, if `svm` is significant."""
    correlations = tables["correlations"].query("part == 'external'")
    if len(correlations):
        replicated_count = _count_negative_correlations(correlations, params.fdr)
        reason = f"silencing replicates for {replicated_count:,} of {_format_gene_count(len(correlations))}."
        return Claim(2 * replicated_count > len(correlations), reason)
    if "svm" in tables and (tables["svm"].q < params.fdr).any():
        return Claim(True, "the genes predict an outcome better than chance.")
    return Claim(False, "no test in this cohort supports the genes.")


def describe_no_silenced_genes(
    genes: pd.DataFrame, testable_count: int, tumor_count: int, params: SilencingParams
) -> str:
    """Explain why a run found no silenced gene.

    Args:
        genes: The result table `genes`.
        testable_count: The number of genes with a measured promoter and expression.
        tumor_count: The number of discovery tumors.
        params: The run's parameters.
    """
    prefix = f"No gene is silenced. Of {_format_gene_count(testable_count)} with a measured promoter and expression,"
    if genes.empty:
        return f"{prefix} none splits the {tumor_count:,} tumors into a methylated and an unmethylated group."
    return (
        f"{prefix} {len(genes):,} split the {tumor_count:,} tumors, but none is both expressed and clearly lower where "
        f"methylated (q < {params.fdr:g}, log2 fold change < {params.max_fc:g})."
    )


def describe_silenced_genes(
    genes: pd.DataFrame, tumor_count: int, tables: Mapping[str, pd.DataFrame], params: SilencingParams
) -> str:
    """Summarize the silenced genes, their validation and the outcomes that they predict.

    Args:
        genes: The result table `genes`, indexed by gene, with at least one silenced gene.
        tumor_count: The number of discovery tumors.
        tables: The result tables `correlations` and, if an outcome was predicted, `svm`.
        params: The run's parameters.
    """
    silenced_genes = genes[genes.silenced]
    gene_count = len(silenced_genes)
    top_genes = ", ".join(
        f"{gene} (methylated in {prevalence:.0%})"
        for gene, prevalence in silenced_genes.prevalence[:_MAX_LISTED_GENES].items()
    )
    verb = "is" if gene_count == 1 else "are"
    separator = ", led by" if gene_count > _MAX_LISTED_GENES else ":"
    summary = (
        f"In {tumor_count:,} tumors, {_format_gene_count(gene_count)} {verb} silenced by promoter "
        f"methylation{separator} {top_genes}."
    )
    sentences = _list_validation_sentences(tables, params)
    retained_count = (tables["correlations"].part == "test").sum()
    if params.discovery == "all" and retained_count:
        summary += f" A search without the held-out tumors finds {retained_count:,} of them again."
    return " ".join([summary, *sentences])


def describe_external_validation(
    gene_count: int, measured_count: int, tables: Mapping[str, pd.DataFrame], params: SilencingParams
) -> str:
    """Summarize the validation of the genes of the run `params.genes_from`.

    Args:
        gene_count: The number of genes silenced in that run.
        measured_count: How many of them have expression in this cohort.
        tables: The result tables `correlations` and, if an outcome was predicted, `svm`.
        params: The run's parameters.
    """
    summary = (
        f"Of the {_format_gene_count(gene_count)} silenced in run {params.genes_from}, this cohort has expression for "
        f"{measured_count:,}."
    )
    sentences = _list_validation_sentences(tables, params)
    if not sentences:
        sentences = ["It has no new tumors with methylation, and no outcome, to check them on."]
    return " ".join([summary, *sentences])


def _list_validation_sentences(tables: Mapping[str, pd.DataFrame], params: SilencingParams) -> list[str]:
    sentences = []
    tumor_correlations = tables["correlations"][tables["correlations"].part != "normal"]
    if len(tumor_correlations):
        sentences.append(_describe_correlations(tumor_correlations, params.fdr))
    if "svm" in tables:
        sentences.append(_describe_prediction(tables["svm"], params))
    return sentences


def _describe_correlations(correlations: pd.DataFrame, fdr: float) -> str:
    negative_count = _count_negative_correlations(correlations, fdr)
    tumor_label = "held-out" if (correlations.part == "test").all() else "new"
    return (
        f"In {correlations.n.max():,} {tumor_label} tumors, expression falls with methylation for "
        f"{negative_count:,} of those {len(correlations):,} (q < {fdr:g})."
    )


def _count_negative_correlations(correlations: pd.DataFrame, fdr: float) -> int:
    return int(((correlations.r < 0) & (correlations.q < fdr)).sum())


def _describe_prediction(svm: pd.DataFrame, params: SilencingParams) -> str:
    molecular_rows = svm[svm.profile != CLINICAL_PROFILE]
    reported_rows = molecular_rows[molecular_rows.q < params.fdr] if params.permutations else molecular_rows
    if reported_rows.empty:
        return f"They predict {' or '.join(molecular_rows.outcome.unique())} no better than shuffled outcomes do."
    clauses = []
    for outcome in reported_rows.outcome.unique():
        rows = svm[svm.outcome == outcome].sort_values("profile", key=lambda profiles: profiles == CLINICAL_PROFILE)
        profile_aucs = ", ".join(f"{row.profile} {row.auc:.2f}" for row in rows.itertuples())
        clauses.append(f"{outcome} ({profile_aucs})")
    prefix = "They predict better than chance, by" if params.permutations else "Not tested against chance, their"
    return f"{prefix} cross-validated AUC: {'; '.join(clauses)}."


def _format_gene_count(count: int) -> str:
    return "1 gene" if count == 1 else f"{count:,} genes"
