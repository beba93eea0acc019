"""The copy number of selected genes."""

from collections.abc import Iterable

import pandas as pd

from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.warehouse.quoting import quote_literal

DEEP_DELETION, AMPLIFICATION = -2, 2


def read_gene_copy_number(inputs: Inputs, genes: Iterable[str]) -> pd.DataFrame:
    """Return the cohort's rows of the view `copy_number` for `genes`, sorted by gene and sample."""
    # Literals reach the scans below the view's aggregation, which a subquery would not.
    gene_list = ", ".join(map(quote_literal, genes)) or "NULL"
    sql = f"""SELECT gene, sample_id, log2_ratio, call, basis FROM copy_number
              WHERE cohort = $cohort AND gene IN ({gene_list}) ORDER BY gene, sample_id"""
    return inputs.run_query(sql, reads=[Dependency.GENE_COPY_NUMBER])
