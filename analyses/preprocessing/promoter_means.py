"""The mean beta of a promoter's probes, corrected for the probes that a sample lacks.

sql/macros/promoter_means.sql computes the same values.

1. The anchors of a promoter are its probes that are measured in the most samples. A sample's deviation is the mean of
   its measured anchors, each minus its mean; 0 without one.
2. A probe's level is the mean of its betas minus those deviations, so it does not depend on which samples lack the
   probe. It is taken within each tissue that has three values, and else over all samples.
3. A sample's value is the mean of its measured probes, minus the mean of their levels, plus the mean of all levels.
   It is limited to what betas from 0 to 1 at the missing probes could give.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.warehouse.resources import get_resources

_MIN_TISSUE_VALUES = 3
_VALUES_PER_CHUNK = 200_000  # a chunk of this size fits in the CPU cache
_MAX_VALUES_PER_PASS = 100_000_000
_BYTES_PER_LOADED_VALUE = 8  # float32, and as much again for the blocks being read


def compute_promoter_means(
    probes: Matrix, links: pd.DataFrame, tissues: pd.Series | None, samples: list[str], min_present: float = 0
) -> Block:
    """Average `probes` by gene. A gene whose probes are all missing keeps its row, which is NaN.

    Args:
        probes: Betas of shape (probes, samples). All of its samples enter the probe levels.
        links: The `gene` and `probe_id` pairs.
        tissues: The tissue of each sample of `probes`, indexed by sample. None gives plain means of measured probes.
        samples: The columns of the result.
        min_present: The fraction of `samples` in which a probe must be measured to count.

    Returns:
        Shape (genes, samples), as float64, with sorted genes.

    Raises:
        UsageError: The result exceeds the memory budget.
    """
    probes = probes.select_subset(features=links.probe_id)
    links = links[links.probe_id.isin(probes.features)].sort_values(["gene", "probe_id"])
    gene_codes, genes = pd.factorize(links.gene)
    probe_ids = links.probe_id.to_numpy(object)
    columns = pd.Index(probes.samples, dtype=object).get_indexer(pd.Index(samples, dtype=object))
    tissue_codes = None if tissues is None else encode_tissues(tissues.loc[probes.samples])
    resources, result_bytes = get_resources(), 8 * len(genes) * len(samples)
    resources.check_memory_budget(result_bytes, f"The promoters of {len(genes):,} genes x {len(samples):,} samples")
    pass_size = _MAX_VALUES_PER_PASS
    while pass_size > _VALUES_PER_CHUNK and not resources.fits_memory_budget(
        result_bytes + _BYTES_PER_LOADED_VALUE * pass_size
    ):
        pass_size //= 2

    means = np.empty((len(genes), len(samples)))
    for pass_links in _split_by_gene(gene_codes, pass_size // len(probes.samples)):
        features, values = probes.select_subset(features=probe_ids[pass_links]).load_values()
        rows = pd.Index(features, dtype=object).get_indexer(pd.Index(probe_ids[pass_links], dtype=object))
        for chunk in _split_by_gene(gene_codes[pass_links], _VALUES_PER_CHUNK // len(probes.samples)):
            codes, betas = gene_codes[pass_links][chunk], values[rows[chunk]]
            if min_present:
                betas[(~np.isnan(betas[:, columns])).mean(axis=1) < min_present] = np.nan
            means[codes[0] : codes[-1] + 1] = average_probes(betas, codes - codes[0], tissue_codes)[:, columns]
    return Block(genes.to_numpy(object), means)


def encode_tissues(tissues: pd.Series) -> IntArray:
    """Return a code from 0 for each of `tissues`. An unknown tissue is one more value."""
    return np.asarray(pd.factorize(tissues, use_na_sentinel=False)[0])


def average_probes(betas: FloatArray, gene_codes: IntArray, tissue_codes: IntArray | None) -> FloatArray:
    """Compute the promoter means of betas in memory.

    Args:
        betas: Shape (probes, samples), with NaN for missing values.
        gene_codes: The gene of each probe: ascending from 0, without gaps.
        tissue_codes: The result of `encode_tissues`, or None for plain means of the measured probes.

    Returns:
        Shape (genes, samples); NaN where a sample has no probe of the gene.
    """
    starts = np.flatnonzero(np.diff(gene_codes, prepend=-1))
    bounds = np.append(starts, len(betas))

    def sum_by_gene(rows: FloatArray, weights: FloatArray) -> FloatArray:
        return np.asarray(sparse.csr_array((weights, np.arange(len(betas)), bounds), dtype=float) @ rows)

    is_measured = ~np.isnan(betas)
    presence, values = is_measured.astype(float), np.where(is_measured, betas, 0).astype(float)
    sample_counts = presence.sum(axis=1)
    is_counted = (sample_counts > 0).astype(float)
    sums, measured_counts = sum_by_gene(values, is_counted), sum_by_gene(presence, is_counted)
    plain_means = _divide(sums, measured_counts, np.nan)
    probe_counts = np.add.reduceat(is_counted, starts)[:, None]
    if tissue_codes is None or (measured_counts == probe_counts).all():
        return plain_means

    is_anchor = (sample_counts == np.maximum.reduceat(sample_counts, starts)[gene_codes]).astype(float)
    probe_means = _divide(values.sum(axis=1), sample_counts, 0)
    deviation_sums = sum_by_gene(values, is_anchor) - sum_by_gene(presence, is_anchor * probe_means)
    deviations = _divide(deviation_sums, sum_by_gene(presence, is_anchor), 0)

    membership = np.eye(tissue_codes.max() + 1)[tissue_codes]
    level_sums, tissue_counts = (values - presence * deviations[gene_codes]) @ membership, presence @ membership
    overall_levels = _divide(level_sums.sum(axis=1), sample_counts, 0)[:, None]
    levels = np.where(tissue_counts >= _MIN_TISSUE_VALUES, _divide(level_sums, tissue_counts, 0), overall_levels)

    measured_levels = _divide(sum_by_gene(presence * levels[:, tissue_codes], is_counted), measured_counts, 0)
    mean_levels = _divide(sum_by_gene(levels, is_counted), probe_counts, 0)[:, tissue_codes]
    limits = (_divide(total, probe_counts, 0) for total in (sums, sums + probe_counts - measured_counts))
    corrected_means = np.clip(plain_means - measured_levels + mean_levels, *limits)
    return np.where(measured_counts == probe_counts, plain_means, corrected_means)


def _divide(sums: FloatArray, counts: FloatArray, default: float) -> FloatArray:
    return np.asarray(np.divide(sums, counts, out=np.full(sums.shape, float(default)), where=counts > 0))


def _split_by_gene(gene_codes: IntArray, link_count: int) -> list[slice]:
    """Split the ascending `gene_codes` into slices of about `link_count` elements that each hold whole genes."""
    starts = np.unique(np.searchsorted(gene_codes, gene_codes[:: max(link_count, 1)])).tolist()
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], len(gene_codes)], strict=False)]
