"""False and true gene pairs in simulated cohorts: python -m validation.oncoprint"""

import numpy as np
import pandas as pd

from methylhouse.analyses.oncoprint.fit import compare_gene_pairs
from methylhouse.analyses.stats.multiple_testing import compute_q_values


def simulate_pairs(seed: int, gene_count: int, planted: str | None = None) -> pd.DataFrame:
    """Test the 20 most mutated genes of 400 tumors whose mutation rates vary widely, with 3% hypermutated.

    Args:
        seed: Seeds the cohort.
        gene_count: The number of sequenced genes. A panel of few genes measures the rate poorly.
        planted: `co-occurring` or `exclusive` for genes 0 and 1, which are otherwise independent given the rate.
    """
    rng = np.random.default_rng(seed)
    rates = rng.lognormal(0, 0.8, 400) * np.where(rng.random(400) < 0.03, 20, 1)
    weights = np.r_[rng.uniform(0.05, 0.2, 20), rng.exponential(0.01, gene_count - 20)]
    is_mutated = rng.poisson(np.outer(weights, rates)) > 0
    if planted == "co-occurring":
        is_mutated[:2] |= rng.random(400) < 0.1
    elif planted == "exclusive":
        is_mutated[:2] = rng.choice(3, 400, p=[0.25, 0.25, 0.5]) == [[0], [1]]
    return compare_gene_pairs(pd.DataFrame(is_mutated[:20]), is_mutated.sum(axis=0))


def is_planted_pair_found(seed: int, gene_count: int, relation: str) -> bool:
    pair = simulate_pairs(seed, gene_count, relation).query("gene_a == 0 and gene_b == 1").iloc[0]
    return bool(pair.q < 0.05 and pair.relation == relation)


def main() -> None:
    seeds = range(101, 121)
    print("genes, cohorts with a pair, by Fisher's test, co-occurring pair found, exclusive pair found")
    for gene_count in (20, 300, 5000):
        nulls = [simulate_pairs(seed, gene_count) for seed in seeds]
        false_count = sum((pairs.q < 0.05).any() for pairs in nulls)
        fisher_count = sum((compute_q_values(pairs.fisher_p.to_numpy()) < 0.05).any() for pairs in nulls)
        relations = ("co-occurring", "exclusive")
        found_counts = [sum(is_planted_pair_found(seed, gene_count, name) for seed in seeds) for name in relations]
        print(gene_count, false_count, fisher_count, *found_counts)


if __name__ == "__main__":
    main()
