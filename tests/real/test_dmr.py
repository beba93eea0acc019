import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from validation.dmr import count_overlapped, find_regions, read_lihc


def test_lihc_regions_match_dmrff(data_directory):
    betas, positions, is_tumor = read_lihc(data_directory)
    expected = pd.read_csv(data_directory / "dmr/lihc_dmrff.tsv", sep="\t").query("n > 1").sort_values("start")
    regions = find_regions(betas, positions, is_tumor, protocol="paper").sort_values("start")
    columns = ["start", "end", "n_probes", "coefficient", "se", "statistic", "q"]
    assert_allclose(regions[columns], expected[["start", "end", "n", "B", "S", "z", "p.adjust"]], rtol=1e-5)
    default_regions = find_regions(betas, positions, is_tumor).query("q < 0.05")
    assert count_overlapped(expected.query("`p.adjust` < 0.05"), default_regions) >= 18
    shuffles = (np.random.default_rng(seed).permutation(is_tumor) for seed in range(20))
    assert sum((find_regions(betas, positions, labels).q < 0.05).any() for labels in shuffles) <= 3
