"""Quality control of a cohort's methylation arrays: beta distributions, principal components, outliers and sex."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.preprocessing.values import compute_row_medians, fill_with_medians
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.matrices import locate_matrix

BETA_BIN_EDGES = np.linspace(0, 1, 41)
MAX_SAMPLED_PROBES = 10_000
MAX_PCA_PROBES = 2_000
MIN_X_PROBES = 20
OUTLIER_THRESHOLD_MADS = 5
MAX_EXCESS_MISSING_FRACTION = 0.1  # above the missing fraction of the cohort's median array

# CpG islands are methylated on the inactive X. No sex is called for a median beta between these thresholds.
MALE_X_BETA_THRESHOLD = 0.15
FEMALE_X_BETA_THRESHOLD = 0.25

_MIN_SAMPLES_PER_TISSUE = 10
_SD_PER_MAD = 1.4826
# Without a minimum scale, a difference of a few percent would be an outlier among nearly identical samples.
_MIN_LOG_DISTANCE_SCALE = 0.1

# Both are in order of preference.
_BATCH_ATTRIBUTES = ("batch", "plate", "sample_plate", "batch_number", "sentrix_id")
_BATCH_COLUMNS = ("batch", "plate", "chip", "platform", "site")

_SAMPLES_SQL = r"""
    WITH batch_attributes AS (
        SELECT patient_id, sample_id, value, list_position($attributes, lower(attribute)) AS rank
        FROM clinical WHERE cohort = $cohort AND list_contains($attributes, lower(attribute))
    )
    SELECT s.sample_id, coalesce(s.tissue, 'unknown') AS tissue, p.sex,
           (SELECT arg_min(c.value, (c.rank, c.value)) FROM batch_attributes c
            WHERE c.patient_id = s.patient_id AND coalesce(c.sample_id = s.sample_id, true)) AS batch,
           nullif(regexp_extract(upper(a.aliquot), '^TCGA(?:[-.]\w+){4}[-.](\w{4})', 1), '') AS plate,
           nullif(regexp_extract(s.sample_id, '^TCGA-(\w\w)-', 1), '') AS site, a.platform,
           q.chip, q.predicted_sex, coalesce(NOT q.passed, false) AS failed_qc
    FROM profiles a JOIN samples s USING (cohort, sample_id) JOIN patients p USING (cohort, patient_id)
    LEFT JOIN (FROM array_qc WHERE used) q USING (cohort, sample_id)
    WHERE a.cohort = $cohort AND a.assay = $assay ORDER BY s.sample_id"""


@dataclass(frozen=True, kw_only=True)
class ArrayQuality:
    """The quality metrics of a cohort's arrays.

    Attributes:
        samples: One row per array, with sample_id, tissue, sex, the batch columns, missing (a fraction),
            distance_mads, x_islands (the median beta of CpG islands on X), pc1, pc2 and, from IDAT files,
            predicted_sex and failed_qc.
        batch_column: The column of `samples` that identifies batches, or None if no candidate varies.
        probe_count: The number of probes that the metrics are computed on.
        densities: Beta histograms over `BETA_BIN_EDGES`, of shape (samples, bins), each with unit area.
        explained_variance_ratios: The fraction of the variance in each of the two components.
    """

    samples: pd.DataFrame
    batch_column: str | None
    probe_count: int
    densities: FloatArray
    explained_variance_ratios: FloatArray

    @property
    def outliers(self) -> pd.DataFrame:
        """The arrays with excess missing values or a large distance from their tissue, the most distant first."""
        samples = self.samples
        is_incomplete = samples.missing > samples.missing.median() + MAX_EXCESS_MISSING_FRACTION
        is_distant = samples.distance_mads > OUTLIER_THRESHOLD_MADS
        reasons = np.where(is_incomplete, "many missing values", "far from its tissue")
        outliers = samples.assign(reason=reasons)[is_incomplete | is_distant]
        columns = ["sample_id", "tissue", "reason", "missing", "distance_mads"]
        return outliers[columns].sort_values("distance_mads", ascending=False)

    @property
    def sex_checked_count(self) -> int:
        """The number of arrays that have a recorded sex, and a predicted one or enough probes on X."""
        samples = self.samples
        return int((samples.sex.notna() & (samples.x_islands.notna() | samples.predicted_sex.notna())).sum())

    @property
    def sex_mismatches(self) -> pd.DataFrame:
        """The arrays whose predicted sex or, without one, whose X methylation contradicts the recorded sex."""
        samples = self.samples
        inferred_sex = (
            samples.predicted_sex.astype(object)
            .mask(samples.predicted_sex.isna() & (samples.x_islands < MALE_X_BETA_THRESHOLD), "male")
            .mask(samples.predicted_sex.isna() & (samples.x_islands > FEMALE_X_BETA_THRESHOLD), "female")
        )
        is_mismatch = samples.sex.notna() & inferred_sex.notna() & (samples.sex != inferred_sex)
        mismatches = samples.assign(looks=inferred_sex)[is_mismatch]
        return mismatches[["sample_id", "tissue", "sex", "looks", "x_islands"]].rename(columns={"sex": "recorded"})


def assess_array_quality(connection: Connection, cohort: str) -> ArrayQuality | None:
    """Compute quality metrics on an evenly spaced subset of the probes.

    Returns:
        None if `cohort` has no methylation, or if its platforms share no measured probe.
    """
    parameters = {"cohort": cohort, "assay": METHYLATION.name, "attributes": list(_BATCH_ATTRIBUTES)}
    samples = connection.fetch_frame(_SAMPLES_SQL, parameters)
    if samples.empty:
        return None
    betas, x_island_betas = _read_probe_subsets(connection, cohort, list(samples.sample_id))
    if not len(betas):
        return None
    component_scores, explained_variance_ratios = _compute_principal_components(betas)
    samples = samples.assign(
        missing=np.isnan(betas).mean(axis=0),
        distance_mads=_compute_tissue_distances(betas, samples.tissue),
        x_islands=_compute_x_medians(x_island_betas),
        pc1=component_scores[:, 0],
        pc2=component_scores[:, 1],
    )
    return ArrayQuality(
        samples=samples,
        batch_column=next((column for column in _BATCH_COLUMNS if samples[column].nunique() > 1), None),
        probe_count=len(betas),
        densities=_compute_beta_densities(betas),
        explained_variance_ratios=explained_variance_ratios,
    )


def _read_probe_subsets(connection: Connection, cohort: str, sample_ids: list[str]) -> tuple[FloatArray, FloatArray]:
    """Return the betas of evenly spaced probes not on X or Y, and of the X islands, each as (probes, samples)."""
    layout = locate_matrix(connection, cohort, METHYLATION.name, sample_ids, shared=True)
    matrix = Matrix.from_layout(connection, layout, sample_ids)
    xy_probes = connection.fetch_frame(
        "SELECT probe_id, chrom, island_relation FROM probes WHERE chrom IN ('chrX', 'chrY')"
    )
    x_island_ids = xy_probes.probe_id[(xy_probes.chrom == "chrX") & (xy_probes.island_relation == "Island")]
    autosomal_ids = matrix.features[~matrix.match_features(xy_probes.probe_id)]
    stride = max(math.ceil(len(autosomal_ids) / MAX_SAMPLED_PROBES), 1)
    block = matrix.select_subset(features=[*autosomal_ids[::stride], *x_island_ids]).load_values()
    is_x_island = pd.Index(block.features).isin(x_island_ids)
    return block.values[~is_x_island & ~np.isnan(block.values).all(axis=1)], block.values[is_x_island]


def _compute_x_medians(x_island_betas: FloatArray) -> FloatArray:
    """Return each sample's median beta, or NaN if it measures fewer than `MIN_X_PROBES`."""
    has_enough_probes = (~np.isnan(x_island_betas)).sum(axis=0) >= MIN_X_PROBES
    if not has_enough_probes.any():
        return np.full(x_island_betas.shape[1], np.nan)
    return np.where(has_enough_probes, compute_row_medians(x_island_betas.T), np.nan)


def _compute_beta_densities(betas: FloatArray) -> FloatArray:
    counts = np.array([np.histogram(sample_betas, BETA_BIN_EDGES)[0] for sample_betas in betas.T])
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1) / np.diff(BETA_BIN_EDGES))


def _compute_principal_components(betas: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Run a PCA on the most variable probes, through the smaller Gram matrix.

    Returns:
        Scores of shape (samples, 2) and the two explained variance ratios. Both are NaN for degenerate input.
    """
    imputed = fill_with_medians(betas)
    centered = imputed[np.argsort(-imputed.var(axis=1), kind="stable")[:MAX_PCA_PROBES]].astype(float)
    centered -= centered.mean(axis=1, keepdims=True)
    probe_count, sample_count = centered.shape
    if min(probe_count, sample_count) < 3 or not centered.any():
        return np.full((sample_count, 2), np.nan), np.full(2, np.nan)
    is_wide = sample_count > probe_count
    eigenvalues, eigenvectors = np.linalg.eigh(centered @ centered.T if is_wide else centered.T @ centered)
    top_vectors, top_values = eigenvectors[:, :-3:-1], np.maximum(eigenvalues[:-3:-1], 0)  # `eigh` sorts ascending.
    scores = centered.T @ top_vectors if is_wide else top_vectors * np.sqrt(top_values)
    return scores, top_values / eigenvalues.sum()


def _compute_tissue_distances(betas: FloatArray, tissues: pd.Series) -> FloatArray:
    """Return the robust z-score of each sample's log mean absolute distance from its tissue's median profile.

    It is NaN in a tissue with fewer than 10 samples.
    """
    z_scores = np.full(len(tissues), np.nan)
    for sample_indexes in tissues.groupby(tissues).indices.values():
        if len(sample_indexes) < _MIN_SAMPLES_PER_TISSUE:
            continue
        tissue_betas = betas[:, sample_indexes]
        absolute_deviations = np.abs(tissue_betas - compute_row_medians(tissue_betas)[:, None])
        log_distances = np.log(pd.DataFrame(absolute_deviations).mean() + 1e-4)
        centered = log_distances - log_distances.median()
        z_scores[sample_indexes] = centered / max(_SD_PER_MAD * centered.abs().median(), _MIN_LOG_DISTANCE_SCALE)
    return z_scores
