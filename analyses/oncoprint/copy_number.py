"""Deep deletions and amplifications of the genes shown. They are drawn and counted, and enter no test."""

from collections.abc import Sequence

import pandas as pd

from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.preprocessing.copy_number import AMPLIFICATION, DEEP_DELETION, read_gene_copy_number
from methylhouse.warehouse.assays import COPY_NUMBER


def tabulate_copy_number(inputs: Inputs, genes: Sequence[str], sample_ids: pd.Index) -> dict[str, pd.DataFrame]:
    """Return the tables `copy_number` and `copy_number_calls` for `genes` in `sample_ids`, if the cohort has any."""
    if not inputs.list_profiled_samples(COPY_NUMBER.name):
        return {}
    rows = read_gene_copy_number(inputs, genes)
    rows = rows[rows.sample_id.isin(sample_ids)]
    flags = rows.assign(
        profiled=1, deep_deletions=rows.call == DEEP_DELETION, amplifications=rows.call == AMPLIFICATION
    )
    counts = flags.groupby(["gene", "basis"], as_index=False)[["profiled", "deep_deletions", "amplifications"]].sum()
    return {
        "copy_number": counts,
        "copy_number_calls": rows.loc[flags.deep_deletions | flags.amplifications, ["sample_id", "gene", "call"]],
    }
