"""`instability` on several cohorts: its genes by cohort."""

from collections.abc import Iterator

import pandas as pd

from methylhouse.analyses.framework.cohorts import CohortSet
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.framework.sections import Section
from methylhouse.analyses.instability.params import InstabilityParams
from methylhouse.analyses.instability.run import run_analysis
from methylhouse.analyses.meta.genes import summarize_genes
from methylhouse.analyses.meta.report import build_gene_section
from methylhouse.warehouse.runs import StoredRun

_COLUMNS = ("gene", "r", "q", "related")


def combine_cohorts(cohorts: CohortSet, params: InstabilityParams, random_streams: RandomStreams) -> Result:
    """Analyze each cohort alone, and list the tested genes of all."""
    genes = cohorts.fit_each(
        lambda inputs: run_analysis(inputs, params, random_streams),
        lambda result: result.tables.get("genes", pd.DataFrame()).reindex(columns=_COLUMNS),
    )
    return summarize_genes(genes, "related", "correlated with MFA")


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the genes by cohort."""
    return build_gene_section(run.read_table("by_cohort"), "r", "Correlation with MFA", "related")
