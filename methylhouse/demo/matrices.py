"""Simulated methylation and expression, with a signal planted for each analysis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.demo.genome import CELL_TYPE_OFFSET_BP, PROGNOSTIC_OFFSET_BP, REGULATORY_OFFSET_BP, SimulatedGenome

TUMOR_COUNT = 300
NORMAL_COUNT = 40
SAMPLE_COUNT = TUMOR_COUNT + NORMAL_COUNT

_TUMOR_COLUMNS = slice(TUMOR_COUNT)
_HYPERMETHYLATED_GENE_COUNT = 60
_SILENCED_GENE_COUNT = 25
_REGULATED_GENE_COUNT = 700
_PROGNOSTIC_PROBE_COUNT = 60
_CELL_TYPE_PROBE_COUNT = 90
_CELL_TYPES = ("epithelial", "fibroblast", "immune")
_UNSTABLE_BAND_FRACTION = 0.2
_MISSING_BETA_FRACTION = 0.0005


@dataclass(frozen=True)
class SimulatedMatrices:
    """The matrices of the cohort. Their columns are the tumors, then the normal samples.

    Attributes:
        betas: Betas of shape (autosomal probes, samples), with NaN for missing values.
        expression: Log2 expression of shape (genes, samples).
        cell_type_reference: The probe ID and the beta in each pure cell type, for the mixture probes.
        planted_features: The columns feature and role: `silenced`, `prognostic` or `unstable`.
    """

    betas: FloatArray
    expression: FloatArray
    cell_type_reference: pd.DataFrame
    planted_features: pd.DataFrame


def simulate_matrices(
    rng: np.random.Generator, genome: SimulatedGenome, latent_factors: pd.DataFrame
) -> SimulatedMatrices:
    """Simulate noise, then plant the signals.

    Args:
        rng: The source of all draws.
        genome: The probes and genes, which are the rows of the matrices.
        latent_factors: One row per tumor, with risk, instability and purity.
    """
    probes, genes = genome.probes, genome.genes
    risk, instability, purity = (latent_factors[name].to_numpy() for name in ("risk", "instability", "purity"))
    logits = _simulate_baseline_logits(rng, probes)
    expression = rng.normal(7, 1.2, (len(genes), 1)) + rng.normal(0, 0.6, (len(genes), SAMPLE_COUNT))
    in_panel = genes.symbol.isin(genome.panel_genes).to_numpy()
    expression[in_panel, _TUMOR_COLUMNS] += 0.15 * risk

    shuffled_genes = rng.permutation(np.flatnonzero(~in_panel))
    hypermethylated_genes = shuffled_genes[:_HYPERMETHYLATED_GENE_COUNT]
    regulated_genes = shuffled_genes[_HYPERMETHYLATED_GENE_COUNT:][:_REGULATED_GENE_COUNT]
    regulatory_probes = np.flatnonzero(probes.offset == REGULATORY_OFFSET_BP)[regulated_genes]
    regulated_gene_bands = genes.groupby(["chrom", "band"]).ngroup().to_numpy()[regulated_genes]

    prognostic_probes = _plant_prognostic_probes(rng, logits, probes, risk)
    is_unstable = _plant_instability(rng, logits, regulatory_probes, regulated_gene_bands, instability)
    betas = expit(logits)
    expression[regulated_genes] -= 4 * betas[regulatory_probes]
    silenced_genes = _plant_silencing(rng, betas, expression, genome, hypermethylated_genes, risk, purity)
    cell_type_reference = _plant_cell_mixture(rng, betas, probes, purity)
    betas[rng.random(betas.shape) < _MISSING_BETA_FRACTION] = np.nan

    features_by_role = {
        "silenced": genes.symbol[silenced_genes],
        "prognostic": probes.probe_id[prognostic_probes],
        "unstable": genes.symbol[regulated_genes[is_unstable]],
    }
    planted_features = pd.DataFrame(
        [(feature, role) for role, features in features_by_role.items() for feature in features],
        columns=["feature", "role"],
    )
    return SimulatedMatrices(betas, expression, cell_type_reference, planted_features)


def _simulate_baseline_logits(rng: np.random.Generator, probes: pd.DataFrame) -> FloatArray:
    """Return logit betas of shape (probes, samples): unmethylated islands, and mostly methylated open sea."""
    is_island = (probes.island_relation == "Island").to_numpy()
    means = np.where(is_island, rng.normal(-3.2, 0.4, len(probes)), rng.normal(1, 1, len(probes)))
    standard_deviations = np.where(is_island, 0.25, 0.45)
    return means[:, None] + standard_deviations[:, None] * rng.normal(size=(len(probes), SAMPLE_COUNT))


def _plant_prognostic_probes(
    rng: np.random.Generator, logits: FloatArray, probes: pd.DataFrame, risk: FloatArray
) -> IntArray:
    """Make the `logits` of some open-sea probes linear in `risk`, in place. Return their indexes."""
    probe_count = _PROGNOSTIC_PROBE_COUNT
    probe_indexes = rng.choice(np.flatnonzero(probes.offset == PROGNOSTIC_OFFSET_BP), probe_count, replace=False)
    slopes = rng.choice([-1, 1], (probe_count, 1)) * rng.uniform(0.3, 0.6, (probe_count, 1))
    logits[probe_indexes] = rng.normal(0, 0.5, (probe_count, SAMPLE_COUNT))
    logits[probe_indexes, _TUMOR_COLUMNS] += slopes * risk
    return probe_indexes


def _plant_instability(
    rng: np.random.Generator, logits: FloatArray, probe_indexes: IntArray, bands: IntArray, instability: FloatArray
) -> BoolArray:
    """Lower the tumors' `logits` at `probe_indexes`, in place; in unstable bands, also in proportion to `instability`.

    Returns:
        The mask of the probes whose entry of `bands` is an unstable band.
    """
    is_unstable: BoolArray = (rng.random(int(bands.max()) + 1) < _UNSTABLE_BAND_FRACTION)[bands]
    logits[probe_indexes] = rng.normal(0.8, 0.6, (len(probe_indexes), SAMPLE_COUNT))
    logits[probe_indexes, _TUMOR_COLUMNS] -= 1.4 + 1.2 * np.outer(is_unstable, instability)
    return is_unstable


def _plant_silencing(
    rng: np.random.Generator,
    betas: FloatArray,
    expression: FloatArray,
    genome: SimulatedGenome,
    gene_indexes: IntArray,
    risk: FloatArray,
    purity: FloatArray,
) -> IntArray:
    """Methylate the promoters of `gene_indexes` in some tumors, in place.

    Returns:
        The first 25 of `gene_indexes`: the only genes whose `expression` is lowered in those tumors.
    """
    probes, gene_count = genome.probes, len(gene_indexes)
    uniform_draws = rng.random((gene_count, TUMOR_COUNT))
    is_methylated = uniform_draws < expit(rng.uniform(-1.4, -0.2, (gene_count, 1)) + 0.6 * risk)
    is_island = (probes.island_relation == "Island").to_numpy()
    for gene_index, tumor_mask in zip(gene_indexes, is_methylated, strict=True):
        in_promoter = is_island & (probes.symbol == genome.genes.symbol[gene_index]).to_numpy()
        betas[in_promoter, _TUMOR_COLUMNS] += tumor_mask * purity * 0.75 * (1 - betas[in_promoter, _TUMOR_COLUMNS])
    silenced_genes = gene_indexes[:_SILENCED_GENE_COUNT]
    expression[silenced_genes, _TUMOR_COLUMNS] -= 1.8 * is_methylated[:_SILENCED_GENE_COUNT]
    return silenced_genes


def _plant_cell_mixture(
    rng: np.random.Generator, betas: FloatArray, probes: pd.DataFrame, purity: FloatArray
) -> pd.DataFrame:
    """Make the `betas` of some probes a mixture of three cell types, in place, and return the reference.

    A tumor's epithelial fraction is its `purity`.
    """
    probe_count, cell_type_count = _CELL_TYPE_PROBE_COUNT, len(_CELL_TYPES)
    probe_indexes = rng.choice(np.flatnonzero(probes.offset == CELL_TYPE_OFFSET_BP), probe_count, replace=False)
    reference = np.where(np.arange(probe_count)[:, None] % cell_type_count == np.arange(cell_type_count), 0.1, 0.9)
    epithelial = np.r_[purity, rng.uniform(0.3, 0.6, NORMAL_COUNT)]
    fibroblast_ratio = rng.uniform(0.2, 0.8, SAMPLE_COUNT)  # of the nonepithelial cells
    fractions = np.stack([epithelial, (1 - epithelial) * fibroblast_ratio, (1 - epithelial) * (1 - fibroblast_ratio)])
    betas[probe_indexes] = np.clip(reference @ fractions + rng.normal(0, 0.02, (probe_count, SAMPLE_COUNT)), 0, 1)
    return pd.DataFrame(reference, probes.probe_id[probe_indexes], list(_CELL_TYPES)).reset_index()
