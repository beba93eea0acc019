"""Association of promoter methylation with expression, in the discovery tumors and in independent samples."""

import numpy as np
import pandas as pd

from methylhouse.analyses.preprocessing.values import compute_row_medians
from methylhouse.analyses.silencing.calls import MethylationCalls
from methylhouse.analyses.silencing.inputs import SilencingInputs
from methylhouse.analyses.silencing.params import SilencingParams
from methylhouse.analyses.silencing.regression import regress_rows
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.analyses.stats.ranks import compute_mann_whitney_p


def compare_expression(
    inputs: SilencingInputs, calls: MethylationCalls, covariates: pd.DataFrame, params: SilencingParams
) -> pd.DataFrame:
    """Test each split gene for a difference in expression between methylated and unmethylated tumors.

    Args:
        inputs: The expression matrix.
        calls: The methylation calls of some tumors.
        covariates: The terms to adjust for, indexed by sample.
        params: The test, and the thresholds for a silenced or activated gene.

    Returns:
        The result table `genes`, indexed by gene and sorted by p value.
    """
    sample_ids = calls.methylated.columns
    expression = inputs.read_expression(calls.methylated.index)[sample_ids]
    log2_expression, methylated = expression.to_numpy(), calls.methylated.loc[expression.index].to_numpy()
    terms = covariates.loc[sample_ids].to_numpy(float)
    fold_changes, _ = regress_rows(methylated, log2_expression, terms)
    if params.test == "adjusted":
        expression_ranks = expression.where(~np.isnan(methylated)).rank(axis=1).to_numpy()
        p_values = regress_rows(methylated, expression_ranks, terms)[1].p
    else:
        p_values = np.array(
            [
                compute_mann_whitney_p(gene_expression[gene_calls == 1], gene_expression[gene_calls == 0])
                for gene_calls, gene_expression in zip(methylated, log2_expression, strict=True)
            ]
        )
    q_values = compute_q_values(p_values)
    is_in_higher_group = methylated == (fold_changes > 0)[:, None]
    is_in_median = is_in_higher_group | (params.expressed_in == "all")
    median_expression = compute_row_medians(np.where(is_in_median, log2_expression, np.nan))
    is_differential = (q_values < params.fdr) & (median_expression >= params.min_expression)
    columns = {
        "classifier": calls.mixtures.classifier.loc[expression.index],
        "prevalence": np.nanmean(methylated, axis=1),
        "fc": fold_changes,
        "p": p_values,
        "q": q_values,
        "expression": median_expression,
        "silenced": is_differential & (fold_changes < params.max_fc),
        "activated": is_differential & (fold_changes > -params.max_fc),
    }
    return pd.DataFrame(columns, expression.index).sort_values("p", kind="stable")


def correlate_with_expression(
    inputs: SilencingInputs, genes: pd.Index, covariates: pd.DataFrame, part: str
) -> pd.DataFrame:
    """Compute the partial correlation of promoter beta with expression, for the genes and samples that have both.

    Args:
        inputs: The promoter betas and the expression matrix.
        genes: The gene symbols.
        covariates: The terms to adjust for, if any, indexed by the samples to use.
        part: The label of these samples in the column `part`.

    Returns:
        Rows of the result table `correlations`.
    """
    promoter_betas = inputs.promoter_betas
    expression = inputs.read_expression(genes.intersection(promoter_betas.index))
    terms = covariates[covariates.index.isin(expression.columns.intersection(promoter_betas.columns))]
    _, correlation = regress_rows(
        promoter_betas.loc[expression.index, terms.index].to_numpy(float),
        expression[terms.index].to_numpy(),
        terms.to_numpy(float),
    )
    columns = {"gene": expression.index, "part": part, **correlation._asdict(), "q": compute_q_values(correlation.p)}
    return pd.DataFrame(columns).dropna(subset="r")
