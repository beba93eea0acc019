"""Gene models: the regression of each gene's expression on its CpGs, and the resulting gene scores."""

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray, StringArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.instability.cpgs import CandidateCpgs
from methylhouse.analyses.instability.inputs import InstabilityInputs, find_well_measured_rows
from methylhouse.analyses.instability.params import InstabilityParams
from methylhouse.analyses.instability.regression import fit_gene_regressions
from methylhouse.analyses.preprocessing.values import compute_row_medians, fill_with_medians
from methylhouse.analyses.stats.multiple_testing import compute_q_values

_BETAS_PER_BATCH = 250_000_000


def build_regression_table(
    inputs: InstabilityInputs, candidates: CandidateCpgs, params: InstabilityParams
) -> pd.DataFrame:
    """Regress each gene's expression on its candidate CpGs, in the training tumors.

    Args:
        inputs: Supplies the expression and each probe's nearest gene.
        candidates: The candidate CpGs. A gene keeps its strongest, as many as leave `min_df` degrees of freedom.
        params: Supplies `min_df`, `max_missing`, `correct` and `regression_p`.

    Returns:
        The table `regression`, sorted by gene, without the columns that `add_training_statistics` adds.
    """
    probe_ids = candidates.cpgs.probe_id
    terms = candidates.cpgs.assign(gene=probe_ids.map(inputs.find_nearest_genes(probe_ids.to_numpy())))
    terms = terms.dropna(subset="gene")
    expression = _load_training_expression(inputs, terms.gene.unique(), params.max_missing)
    terms["gene_index"] = pd.Index(expression.features).get_indexer(terms.gene)
    terms = terms[terms.gene_index >= 0]
    terms = terms.iloc[np.lexsort((-terms.strength, terms.gene_index))]
    max_terms_per_gene = inputs.training_tumor_count - 1 - params.min_df
    terms = terms[terms.groupby("gene_index").cumcount() < max_terms_per_gene].reset_index(drop=True)

    sample_count = inputs.training_sample_count
    betas = candidates.betas.select_subset(samples=candidates.betas.samples[:sample_count])
    betas = betas.add_transform(lambda block: Block(block.features, fill_with_medians(block.values)))
    estimates = np.empty((3, len(terms)))
    gene_starts = np.searchsorted(terms.gene_index, terms.gene_index)  # keeps each gene's terms in one batch
    for _, batch in terms.groupby(gene_starts * sample_count // _BETAS_PER_BATCH):
        estimates[:, batch.index] = _fit_batch(betas, batch, expression.values)

    coefficient, se, p = estimates
    table = terms[["gene", "probe_id", "delta"]].assign(coefficient=coefficient, se=se, p=p, q=compute_q_values(p))
    return table.assign(selected=table["q" if "regression" in params.correct else "p"] < params.regression_p)


def add_training_statistics(terms: pd.DataFrame, betas: FloatArray, inputs: InstabilityInputs) -> pd.DataFrame:
    """Add `median`, which imputes missing betas, and `mean` and `sd`, which detect a shift in another cohort.

    Args:
        terms: The selected rows of the table `regression`.
        betas: Their betas, of shape (terms, samples).
        inputs: Identifies the training columns. The median includes the normals; the mean and SD do not.
    """
    tumor_betas = pd.DataFrame(betas[:, : inputs.training_tumor_count].T)
    return terms.assign(
        median=compute_row_medians(betas[:, : inputs.training_sample_count]),
        mean=tumor_betas.mean().to_numpy(float),
        sd=tumor_betas.std().to_numpy(float),
    )


def compute_gene_scores(terms: pd.DataFrame, betas: FloatArray) -> Block:
    """Sum coefficient * beta over each gene's terms, imputing missing betas with the training median.

    Args:
        terms: The selected rows of the table `regression`, with each gene's rows adjacent.
        betas: Their betas, of shape (terms, samples).

    Returns:
        The genes, and their scores of shape (genes, samples).
    """
    weighted_betas = np.where(np.isnan(betas), terms["median"].to_numpy()[:, None], betas)
    weighted_betas *= terms.coefficient.to_numpy()[:, None]
    gene_starts = np.flatnonzero(~terms.gene.duplicated())
    return Block(terms.gene.to_numpy()[gene_starts], np.add.reduceat(weighted_betas, gene_starts))


def build_gene_table(terms: pd.DataFrame, cytobands: pd.Series) -> pd.DataFrame:
    """Return the CpG count, methylation direction and cytoband of each gene, in the order of `compute_gene_scores`."""
    weighted_deltas = (terms.delta * terms.coefficient.abs()).groupby(terms.gene, sort=False)
    direction = np.sign(weighted_deltas.sum(min_count=1)).map({1: "hyper", -1: "hypo"})
    genes = pd.DataFrame({"cpgs": weighted_deltas.size(), "methylation": direction})
    return genes.assign(cytoband=cytobands.reindex(genes.index)).reset_index()


def _load_training_expression(inputs: InstabilityInputs, genes: StringArray, max_missing: float) -> Block:
    """Load those of `genes` that are well measured and not constant in the training tumors, median-imputed."""

    def filter_and_impute(block: Block) -> Block:
        is_well_measured = find_well_measured_rows(block.values, max_missing)
        values = fill_with_medians(block.values[is_well_measured])
        is_variable = np.ptp(values, axis=1) > 0
        return Block(block.features[is_well_measured][is_variable], values[is_variable])

    sample_ids = inputs.expression.samples[: inputs.training_tumor_count]
    expression = inputs.expression.select_subset(features=genes, samples=sample_ids)
    return expression.add_transform(filter_and_impute).load_values()


def _fit_batch(betas: Matrix, terms: pd.DataFrame, expression: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    block = betas.select_subset(features=terms.probe_id).load_values()
    probe_indexes = pd.Index(block.features).get_indexer(terms.probe_id)
    tumor_indexes = np.arange(expression.shape[1])
    return fit_gene_regressions(block.values, probe_indexes, expression, terms.gene_index.to_numpy(), tumor_indexes)
