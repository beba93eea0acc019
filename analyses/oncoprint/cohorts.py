"""`oncoprint` on several cohorts: the frequency of each gene by cohort."""

from collections.abc import Iterator

import pandas as pd

from methylhouse.analyses.framework.cohorts import CohortSet
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.framework.sections import Section
from methylhouse.analyses.meta.report import build_gene_section
from methylhouse.analyses.oncoprint.params import OncoprintParams
from methylhouse.analyses.oncoprint.run import read_calls, run_analysis, tabulate_frequencies
from methylhouse.warehouse.runs import StoredRun


def combine_cohorts(cohorts: CohortSet, params: OncoprintParams, random_streams: RandomStreams) -> Result:
    """Count `params.genes` in every cohort or, without them, each gene that is among the most mutated of any."""
    counts_by_cohort: dict[str, pd.Series] = {}

    def fit_cohort(inputs: Inputs) -> Result:
        result = run_analysis(inputs, params, random_streams)
        counts_by_cohort[inputs.cohort] = read_calls(inputs, result.tables["samples"].sample_id).groupby("gene").size()
        return result

    shown = cohorts.fit_each(
        fit_cohort, lambda result: (list(result.tables["genes"].gene), len(result.tables["samples"]))
    )
    genes = sorted({gene for names, _ in shown.values() for gene in names})
    by_cohort = pd.concat(
        tabulate_frequencies(counts_by_cohort[name].reindex(genes, fill_value=0), sequenced_count).assign(cohort=name)
        for name, (_, sequenced_count) in shown.items()
    ).drop(columns="rank")
    means = by_cohort.groupby("gene").frequency.mean().nlargest(3)
    frequencies = ", ".join(f"{gene} {frequency:.1%}" for gene, frequency in means.items())
    finding = f"{len(genes):,} genes in {len(shown)} cohorts. Most mutated on average: {frequencies or 'none'}."
    return Result(finding=finding, tables={"by_cohort": by_cohort})


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the genes by cohort."""
    return build_gene_section(run.read_table("by_cohort"), "frequency", "Fraction of patients mutated")
