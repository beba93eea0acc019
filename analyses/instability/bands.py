"""Each cytoband's deviation from the rest of the genome, their sum (MFA), and each gene's correlation with MFA."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, StringArray, split_for_cache
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.stats.design import find_independent_columns

_MIN_RELATIVE_RESIDUAL_NORM = 1e-10


@dataclass(frozen=True)
class BandStatistics:
    """The sufficient statistics of gene scores per cytoband and tumor.

    Attributes:
        names: The sorted band names. Genes without a band form the band "", which is never tested.
        band_indexes: The index into `names` of each gene.
        gene_counts: The number of genes in each band.
        is_tested: Whether each band contributes a t statistic to MFA.
        sums: The sums of centered scores, of shape (bands, tumors).
        square_sums: The sums of their squares, of the same shape.
    """

    names: StringArray
    band_indexes: IntArray
    gene_counts: IntArray
    is_tested: BoolArray
    sums: FloatArray
    square_sums: FloatArray

    @classmethod
    def from_scores(cls, scores: FloatArray, cytobands: ArrayLike, min_genes: int) -> Self:
        """Aggregate gene scores by cytoband.

        Args:
            scores: Shape (genes, tumors).
            cytobands: The band of each gene, which may be missing.
            min_genes: The minimum number of genes in a tested band.
        """
        gene_bands = pd.Series(cytobands, dtype=object).fillna("").to_numpy(object)
        names, band_indexes, gene_counts = np.unique(gene_bands, return_inverse=True, return_counts=True)
        centered = scores[np.argsort(band_indexes, kind="stable")]
        centered -= scores.mean(axis=0)  # leaves t unchanged, and avoids cancellation in the sums of squares
        band_starts = np.cumsum(gene_counts) - gene_counts
        sums = np.add.reduceat(centered, band_starts)
        square_sums = np.add.reduceat(np.square(centered, out=centered), band_starts)
        is_tested = (gene_counts >= min_genes) & (len(gene_bands) - gene_counts >= 2) & (names != "")
        return cls(names, band_indexes, gene_counts, is_tested, sums, square_sums)

    def compute_t_statistics(self, excluded_band: int | None = None) -> FloatArray:
        """Compute Welch's t of each tested band's scores against those of all other genes.

        Args:
            excluded_band: The index of a band whose genes are removed from both groups.

        Returns:
            Shape (tested bands, tumors), with 0 where the standard error is 0.
        """
        is_included = np.arange(len(self.names)) != excluded_band
        total_count = self.gene_counts[is_included].sum()
        is_tested = self.is_tested & is_included & (total_count - self.gene_counts >= 2)
        counts, sums, square_sums = self.gene_counts[is_tested, None], self.sums[is_tested], self.square_sums[is_tested]
        other_counts = total_count - counts
        other_sums = is_included @ self.sums - sums
        other_square_sums = is_included @ self.square_sums - square_sums
        means, other_means = sums / counts, other_sums / other_counts
        variance = (square_sums - sums * means) / (counts * (counts - 1))
        variance += (other_square_sums - other_sums * other_means) / (other_counts * (other_counts - 1))
        se = np.sqrt(np.abs(variance))
        return np.asarray(np.divide(means - other_means, se, out=np.zeros_like(se), where=se > 0))

    def compute_mfa(self, excluded_band: int | None = None) -> FloatArray:
        """Compute each tumor's MFA, the sum of |t| over bands. `excluded_band` is as in `compute_t_statistics`."""
        return np.asarray(np.abs(self.compute_t_statistics(excluded_band)).sum(axis=0))


def correlate_with_mfa(
    scores: FloatArray, bands: BandStatistics, permutations: IntArray, covariates: FloatArray, *, own_band: bool
) -> tuple[FloatArray, FloatArray]:
    """Compute the partial Pearson correlation of each gene's score with MFA, and its permutation p value.

    Args:
        scores: Shape (genes, tumors).
        bands: The band statistics of `scores`.
        permutations: Permuted tumor indexes, of shape (permutations, tumors).
        covariates: The terms to regress out of both variables, of shape (tumors, terms).
        own_band: If false, each gene is correlated with an MFA computed without the genes of its band.

    Returns:
        r and the two-sided p of each gene. Both are NaN if either variable is constant.
    """
    terms = covariates[:, find_independent_columns(covariates)]
    covariate_basis = np.linalg.qr(np.c_[np.ones(len(terms)), terms - terms.mean(axis=0)])[0]
    permutation_chunks = split_for_cache(permutations)

    def correlate_band(band: int | None) -> tuple[IntArray, FloatArray, FloatArray]:
        gene_indexes = np.arange(len(scores)) if band is None else np.flatnonzero(bands.band_indexes == band)
        score_residuals = _compute_unit_residuals(scores[gene_indexes], covariate_basis)
        mfa_residuals = _compute_unit_residuals(bands.compute_mfa(excluded_band=band), covariate_basis)
        r = score_residuals @ mfa_residuals
        exceedance_counts = sum(
            (np.abs(score_residuals @ mfa_residuals.take(chunk).T) >= np.abs(r)[:, None]).sum(axis=1)
            for chunk in permutation_chunks
        )
        return gene_indexes, r, np.where(np.isnan(r), np.nan, (1 + exceedance_counts) / (1 + len(permutations)))

    correlations, p_values = np.empty((2, len(scores)))
    excluded_bands: list[int | None] = [None] if own_band else list(range(len(bands.names)))
    for gene_indexes, r, p in map_tasks(correlate_band, excluded_bands):
        correlations[gene_indexes], p_values[gene_indexes] = r, p
    return correlations, p_values


def _compute_unit_residuals(values: FloatArray, basis: FloatArray) -> FloatArray:
    """Project the orthonormal `basis` out of each row and scale it to unit norm. A row within its span becomes NaN."""
    residuals = values - values @ basis @ basis.T
    norms = np.linalg.norm(residuals, axis=-1, keepdims=True)
    min_norms = _MIN_RELATIVE_RESIDUAL_NORM * np.linalg.norm(values, axis=-1, keepdims=True)
    return np.asarray(residuals / np.where(norms > min_norms, norms, np.nan))
