import numpy as np
import pandas as pd

from methylhouse.analyses.subtypes.exclusivity import build_gene_pair_table, describe_exclusive_genes

SAMPLE_IDS = pd.Series([f"S{index:03}" for index in range(300)])
GENES = pd.Series([f"G{index}" for index in range(200)])


def simulate_gene_pairs(seed, *, has_exclusive_drivers):
    """Mutate genes independently at a log-normal rate per tumor, and test the first ten. G0 and G1 are frequent."""
    rng = np.random.default_rng(seed)
    frequencies = np.r_[0.5, 0.2, np.full(len(GENES) - 2, 0.05)]
    is_mutated = rng.random((len(GENES), len(SAMPLE_IDS))) < np.outer(frequencies, rng.lognormal(0, 0.7, 300))
    if has_exclusive_drivers:
        is_mutated[1] &= ~is_mutated[0]
    gene_indexes, sample_indexes = np.nonzero(is_mutated)
    calls = pd.DataFrame({"gene": GENES.to_numpy()[gene_indexes], "sample_id": SAMPLE_IDS.to_numpy()[sample_indexes]})
    return build_gene_pair_table(calls, GENES[:10], SAMPLE_IDS, 0.05)


def test_planted_exclusive_drivers_are_reported():
    pairs = simulate_gene_pairs(1, has_exclusive_drivers=True)
    assert pairs[pairs.exclusive][["gene_a", "gene_b", "n_both"]].to_numpy().tolist() == [["G0", "G1", 0]]
    assert "G0 and G1 (both in 0 tumors" in describe_exclusive_genes(pairs)


def test_independent_genes_are_not_reported():
    findings = [describe_exclusive_genes(simulate_gene_pairs(seed, has_exclusive_drivers=False)) for seed in range(5)]
    assert not any(findings)
