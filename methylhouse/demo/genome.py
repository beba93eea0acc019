"""A simulated genome: genes, probes, cytobands and an interaction network."""

from dataclasses import dataclass
from importlib.resources import files

import numpy as np
import pandas as pd

SUBTYPE_COUNT = 3

# Each gene has three probes in its promoter island and three in open sea, at these offsets from its TSS.
_ISLAND_OFFSETS_BP = (-400, -100, 300)
PROGNOSTIC_OFFSET_BP, REGULATORY_OFFSET_BP, CELL_TYPE_OFFSET_BP = _OPEN_SEA_OFFSETS_BP = (1800, 9000, 20000)

_GENE_COUNT = 1200
_GENE_SPACING_BP = 100_000
_BAND_NAMES = ("p12", "p11", "q11", "q12")
_GENES_PER_BAND = 15
_GENES_PER_MODULE = 20
_X_PROBE_COUNT = 30


@dataclass(frozen=True, kw_only=True)
class SimulatedGenome:
    """The annotation of the simulated cohort.

    Attributes:
        genes: One row per gene, with symbol, chrom, tss, strand and band.
        probes: One row per autosomal probe, with its gene's columns, offset, probe_id, pos and island_relation.
        x_probes: One row per probe on chromosome X, with probe_id, chrom, pos and island_relation.
        bands: One row per cytoband, with chrom, band, start and end.
        network: One row per edge, with gene_a, gene_b and combined_score.
        modules: The genes of each subtype's densely connected subnetwork.
        panel_genes: The genes that have the symbols of a published expression panel, so that it can be scored.
    """

    genes: pd.DataFrame
    probes: pd.DataFrame
    x_probes: pd.DataFrame
    bands: pd.DataFrame
    network: pd.DataFrame
    modules: list[list[str]]
    panel_genes: list[str]


def simulate_genome(rng: np.random.Generator) -> SimulatedGenome:
    """Simulate 1,200 evenly spaced genes on 20 chromosomes, with six probes each."""
    with files("methylhouse.analyses").joinpath("formulas/published/prolaris.tsv").open() as panel_file:
        panel_genes = pd.read_csv(panel_file, sep="\t", comment="#").iloc[:, 0].tolist()
    symbols = np.array([f"SIM{number:04d}" for number in range(1, _GENE_COUNT + 1)], object)
    symbols[rng.choice(_GENE_COUNT, len(panel_genes), replace=False)] = panel_genes
    genes = _build_genes(symbols.tolist())
    probes = _build_probes(genes)
    modules = rng.choice(symbols, (SUBTYPE_COUNT, _GENES_PER_MODULE), replace=False).tolist()
    return SimulatedGenome(
        genes=genes,
        probes=probes,
        x_probes=_build_x_probes(first_probe_number=len(probes)),
        bands=_build_bands(genes),
        network=_simulate_network(rng, symbols.tolist(), modules),
        modules=modules,
        panel_genes=panel_genes,
    )


def _build_genes(symbols: list[str]) -> pd.DataFrame:
    chromosome_indexes, gene_indexes = np.divmod(np.arange(len(symbols)), len(_BAND_NAMES) * _GENES_PER_BAND)
    return pd.DataFrame(
        {
            "symbol": symbols,
            "chrom": [f"chr{index + 1}" for index in chromosome_indexes],
            "tss": gene_indexes * _GENE_SPACING_BP + _GENE_SPACING_BP // 2,
            "strand": "+",
            "band": np.array(_BAND_NAMES)[gene_indexes // _GENES_PER_BAND],
        }
    )


def _build_probes(genes: pd.DataFrame) -> pd.DataFrame:
    offsets_bp = (*_ISLAND_OFFSETS_BP, *_OPEN_SEA_OFFSETS_BP)
    probes = genes.loc[genes.index.repeat(len(offsets_bp))].reset_index(drop=True)
    probes["offset"] = np.tile(offsets_bp, len(genes))
    probes["probe_id"] = [_format_probe_id(number) for number in range(len(probes))]
    probes["pos"] = probes.tss + probes.offset
    probes["island_relation"] = np.where(probes.offset.isin(_ISLAND_OFFSETS_BP), "Island", "OpenSea")
    return probes


def _build_x_probes(first_probe_number: int) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "probe_id": [_format_probe_id(first_probe_number + index) for index in range(_X_PROBE_COUNT)],
            "chrom": "chrX",
            "pos": np.arange(1, _X_PROBE_COUNT + 1) * _GENE_SPACING_BP,
            "island_relation": "Island",
        }
    )


def _format_probe_id(number: int) -> str:
    return f"cg9{number:07d}"


def _build_bands(genes: pd.DataFrame) -> pd.DataFrame:
    bands = genes.groupby(["chrom", "band"], sort=False).tss.agg(start="min", end="max").reset_index()
    return bands.assign(start=bands.start - _GENE_SPACING_BP // 2, end=bands.end + _GENE_SPACING_BP // 2)


def _simulate_network(rng: np.random.Generator, symbols: list[str], modules: list[list[str]]) -> pd.DataFrame:
    """Draw four random edges per gene, and six more per gene within each module."""
    background_edges = rng.choice(symbols, (4 * len(symbols), 2))
    module_edges = [rng.choice(module, (6 * len(module), 2)) for module in modules]
    network = pd.DataFrame(np.concatenate([background_edges, *module_edges]), columns=["gene_a", "gene_b"])
    return network.assign(combined_score=rng.integers(701, 1000, len(network)))
