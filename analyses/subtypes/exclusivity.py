"""Mutually exclusive genes. The shuffles keep each gene's count, so the network test does not detect these."""

import pandas as pd

from methylhouse.analyses.oncoprint.fit import compare_gene_pairs

_MIN_MUTATED_TUMORS = 5
_MAX_LISTED_PAIRS = 3


def build_gene_pair_table(calls: pd.DataFrame, genes: pd.Series, sample_ids: pd.Series, fdr: float) -> pd.DataFrame:
    """Test each pair of `genes` that are mutated in at least five tumors, given mutation burden.

    Args:
        calls: The `sample_id` and `gene` of all mutations.
        genes: The genes to test.
        sample_ids: All sequenced tumors, including those without a call.
        fdr: The q value below which a pair is significant.

    Returns:
        The table `gene_pairs`, which is empty with fewer than two such genes.
    """
    calls = calls.drop_duplicates(["sample_id", "gene"])
    tested_calls = calls[calls.gene.isin(genes)]
    is_mutated = pd.crosstab(tested_calls.gene, tested_calls.sample_id).reindex(columns=sample_ids, fill_value=0) > 0
    tumor_counts = is_mutated.sum(axis=1).sort_values(ascending=False, kind="stable")
    is_mutated = is_mutated.loc[tumor_counts.index[tumor_counts >= _MIN_MUTATED_TUMORS]]
    if len(is_mutated) < 2:
        return pd.DataFrame()
    pairs = compare_gene_pairs(is_mutated, calls.sample_id.value_counts().reindex(sample_ids, fill_value=0).to_numpy())
    pairs = pairs.assign(exclusive=(pairs.relation == "exclusive") & (pairs.q < fdr))
    return pairs[["gene_a", "gene_b", "n_both", "n_only_a", "n_only_b", "expected", "p", "q", "exclusive"]]


def describe_exclusive_genes(pairs: pd.DataFrame) -> str:
    """Name the most significant exclusive rows of the table `gene_pairs`, or return an empty string without any."""
    if pairs.empty or not pairs.exclusive.any():
        return ""
    exclusive_pairs = pairs[pairs.exclusive]
    clauses = [
        f"{pair.gene_a} and {pair.gene_b} (both in {pair.n_both:,} tumors, {pair.expected:.1f} expected, "
        f"q = {pair.q:.2g})"
        for pair in exclusive_pairs.head(_MAX_LISTED_PAIRS).itertuples()
    ]
    if (omitted_count := len(exclusive_pairs) - len(clauses)) > 0:
        clauses.append(f"{omitted_count} more in subtypes.gene_pairs")
    return f"Apart from the network, these genes are mutually exclusive given burden: {'; '.join(clauses)}."
