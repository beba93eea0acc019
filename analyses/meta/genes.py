"""The gene-by-cohort summary of an analysis that tests genes."""

from collections.abc import Mapping

import pandas as pd

from methylhouse.analyses.framework.result import Result

_MAX_NAMED_GENES = 5


def summarize_genes(genes_by_cohort: Mapping[str, pd.DataFrame], flag: str, description: str) -> Result:
    """Return the table `by_cohort` and its finding. Each cohort has its own verdict, so the run claims nothing.

    Args:
        genes_by_cohort: The rows of each cohort, with `gene` and `flag`.
        flag: The Boolean column that marks a significant gene.
        description: What such a gene is, to follow `are`.
    """
    frames = [rows.assign(cohort=name) for name, rows in genes_by_cohort.items() if len(rows)]
    if not frames:
        return Result(finding="No cohort has a gene to test.")
    by_cohort = pd.concat(frames, ignore_index=True)
    counts = by_cohort.gene[by_cohort[flag]].sort_values().value_counts()
    finding = f"{len(counts):,} genes are {description} in at least one of {len(genes_by_cohort)} cohorts."
    if len(recurrent := counts[counts > 1]):
        names = ", ".join(f"{gene} ({count})" for gene, count in recurrent.head(_MAX_NAMED_GENES).items())
        finding += f" {len(recurrent):,} are in several; most often {names}."
    return Result(finding=finding, tables={"by_cohort": by_cohort})
