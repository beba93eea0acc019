"""Writes the simulated cohort and its references as files, and loads them into a warehouse."""

from pathlib import Path

import numpy as np
import pandas as pd

from methylhouse.api import Warehouse
from methylhouse.demo.cohort import SimulatedCohort, simulate_cohort
from methylhouse.demo.genome import SimulatedGenome, simulate_genome
from methylhouse.demo.segments import simulate_segments
from methylhouse.ingest.options import Source
from methylhouse.warehouse.assays import COPY_NUMBER, EXPRESSION, METHYLATION, MUTATIONS

COHORT_NAME = "demo"

# Relative to the demo directory.
DATA_DIRECTORY = Path("simulated")
GROUND_TRUTH_DIRECTORY = DATA_DIRECTORY / "planted"
PLANTED_FEATURES_PATH = GROUND_TRUTH_DIRECTORY / "features.tsv"

_SEED = 2027
_SEGMENT_SEED = 2028
_GENE_LENGTH_BP = 30_000
_GENE_SET_COUNT = 40
_GENE_SET_SIZE = 30
_MASKED_PROBE_COUNT = 100
_REGION_RADIUS_BP = 50


def load_demo_cohort(db: Warehouse, directory: Path) -> None:
    """Write the simulated files under `directory`, and load them into `db` through the ordinary file readers."""
    rng = np.random.default_rng(_SEED)
    genome = simulate_genome(rng)
    cohort = simulate_cohort(rng, genome)
    _write_table(directory / PLANTED_FEATURES_PATH, cohort.planted_features)
    _write_table(directory / GROUND_TRUTH_DIRECTORY / "tumors.tsv", cohort.latent_factors)

    segments = simulate_segments(np.random.default_rng(_SEGMENT_SEED), genome.bands, cohort.latent_factors)
    cohort_files = {
        METHYLATION.name: ("betas.tsv", cohort.betas),
        EXPRESSION.name: ("expression.tsv", cohort.expression),
        MUTATIONS.name: ("mutations.tsv", cohort.mutations),
        COPY_NUMBER.name: ("copy_number.seg", segments),
        "samples": ("samples.tsv", cohort.samples),
        "clinical": ("patients.tsv", cohort.patients),
    }
    sources = [
        Source(kind, _write_table(directory / DATA_DIRECTORY / file_name, table), COHORT_NAME)
        for kind, (file_name, table) in cohort_files.items()
    ]
    for kind, (file_name, table) in _simulate_references(rng, genome, cohort).items():
        path = directory / DATA_DIRECTORY / "reference" / f"simulated_{file_name}"
        sources.append(Source(kind, _write_table(path, table, has_header=path.suffix != ".gmt")))
    db.load(sources)


def _write_table(path: Path, table: pd.DataFrame, *, has_header: bool = True) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, sep="\t", index=False, header=has_header, na_rep="NA")
    return path


def _simulate_references(
    rng: np.random.Generator, genome: SimulatedGenome, cohort: SimulatedCohort
) -> dict[str, tuple[str, pd.DataFrame]]:
    """Return the file name and table of each kind of reference."""
    features_by_role = cohort.planted_features.groupby("role").feature.agg(list)
    gene_sets = _simulate_gene_sets(rng, genome, features_by_role["silenced"])
    regions = _simulate_regions(rng, genome.probes, features_by_role["prognostic"])
    null_probes = genome.probes[~genome.probes.probe_id.isin(cohort.planted_features.feature)]
    masked_probes = null_probes.sample(_MASKED_PROBE_COUNT, random_state=rng)
    spans = genome.genes[["symbol", "chrom"]].assign(start=genome.genes.tss, end=genome.genes.tss + _GENE_LENGTH_BP)
    return {
        "probes": ("probes.tsv", pd.concat([genome.probes, genome.x_probes], join="inner")),
        "tss": ("tss.tsv", genome.genes[["symbol", "chrom", "tss", "strand"]]),
        "gene-spans": ("spans.tsv", spans),
        "genes": ("genes.tsv", genome.genes[["symbol"]].assign(name="simulated gene", prev_symbol="")),
        "cytobands": ("bands.tsv", genome.bands[["chrom", "start", "end", "band"]]),
        "network": ("network.tsv", genome.network),
        "gene-sets": ("sets.gmt", gene_sets),
        "mask": ("snps.tsv", masked_probes[["probe_id"]]),
        "regions": ("domains.tsv", regions),
        "cell-types": ("cells.tsv", cohort.cell_type_reference),
    }


def _simulate_gene_sets(rng: np.random.Generator, genome: SimulatedGenome, silenced_genes: list[str]) -> pd.DataFrame:
    """Return GMT rows of random sets. The first is enriched for `silenced_genes`, the second for a network module."""
    gene_sets = [
        rng.choice(genome.genes.symbol, _GENE_SET_SIZE, replace=False).tolist() for _ in range(_GENE_SET_COUNT)
    ]
    for gene_set, planted_genes in zip(gene_sets, [silenced_genes[:15], genome.modules[0]], strict=False):
        gene_set[: len(planted_genes)] = planted_genes
    return pd.DataFrame(
        [[f"SET{number}", f"Simulated set {number}", *genes] for number, genes in enumerate(gene_sets, start=1)]
    )


def _simulate_regions(rng: np.random.Generator, probes: pd.DataFrame, prognostic_probes: list[str]) -> pd.DataFrame:
    """Return intervals around 40 of the `prognostic_probes` and a random 10% of all probes."""
    covered = probes[probes.probe_id.isin(prognostic_probes[:40]) | (rng.random(len(probes)) < 0.1)]
    return pd.DataFrame(
        {"chrom": covered.chrom, "start": covered.pos - _REGION_RADIUS_BP, "end": covered.pos + _REGION_RADIUS_BP}
    )
