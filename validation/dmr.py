"""Regions in real LIHC pairs against dmrff's, and after shuffling: python -m validation.dmr DATA_DIRECTORY"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from methylhouse.analyses.diff.design import DiffDesign
from methylhouse.analyses.diff.fit import fit_diff
from methylhouse.analyses.dmr.fit import fit_regions
from methylhouse.analyses.dmr.params import DmrParams
from methylhouse.analyses.framework.blocks import Block, Matrix


def find_regions(betas: pd.DataFrame, positions: pd.DataFrame, is_case: np.ndarray, **options: object) -> pd.DataFrame:
    """Return the regions of two groups with their q. `positions` has feature, chrom and pos, sorted by the last two."""
    params, betas = DmrParams.from_mapping(options), betas.sort_index()
    matrix = Matrix.from_block(Block(betas.index.to_numpy(), betas.to_numpy(np.float32)), betas.columns)
    design = DiffDesign.from_groups(is_case.astype(int), ["controls", "cases"], np.empty((len(is_case), 0)))
    [tests] = fit_diff(matrix, design, params, np.random.default_rng(0)).contrasts
    regions, test_count = fit_regions(matrix, design, design.contrasts[0], positions.merge(tests), params)
    return regions.assign(q=np.minimum(regions.robust_p * test_count, 1))


def read_lihc(data_directory: Path) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """Return the arguments of `find_regions` for 41 tumors and their normals."""
    samples = pd.read_csv(data_directory / "dmr/lihc_samples.tsv", sep="\t")
    sites = pd.read_csv(data_directory / "dmr/lihc_site_stats.tsv", sep="\t").rename(columns={"probe_id": "feature"})
    betas = pd.read_csv(data_directory / "cohorts/tcga_lihc/methylation.tsv.gz", sep="\t", index_col=0)
    betas = betas.rename(columns=lambda barcode: barcode[:15])[samples["sample"]]
    return betas, sites[["feature", "chrom", "pos"]], samples.tumor.to_numpy(dtype=bool)


def count_overlapped(expected: pd.DataFrame, regions: pd.DataFrame) -> int:
    return sum(((regions.start <= row.end) & (regions.end >= row.start)).any() for row in expected.itertuples())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    data_directory = parser.parse_args().data_directory
    betas, positions, is_tumor = read_lihc(data_directory)
    expected = pd.read_csv(data_directory / "dmr/lihc_dmrff.tsv", sep="\t").query("n > 1 and `p.adjust` < 0.05")
    for protocol in ("sound", "paper"):
        regions = find_regions(betas, positions, is_tumor, protocol=protocol).query("q < 0.05")
        shuffles = (np.random.default_rng(seed).permutation(is_tumor) for seed in range(101, 121))
        false_count = sum(
            (find_regions(betas, positions, labels, protocol=protocol).q < 0.05).any() for labels in shuffles
        )
        print(f"{protocol}: {count_overlapped(expected, regions)} of {len(expected)}; {false_count} of 20 shuffles")


if __name__ == "__main__":
    main()
