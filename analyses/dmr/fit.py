"""Regions from the tests of single CpGs, and a second pass over the matrix for the correlations of the candidates."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from methylhouse.analyses.diff.design import Contrast, DiffDesign
from methylhouse.analyses.dmr.params import DmrParams
from methylhouse.analyses.dmr.regions import combine_intervals, find_candidates, select_intervals
from methylhouse.analyses.framework.arrays import FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.stats.cox import compute_implied_errors, compute_wald_p
from methylhouse.analyses.stats.linear import compute_null_residuals

_VALUES_PER_PASS = 200_000_000  # 0.8 GB as float32
_VALUES_PER_TASK = 2_000_000
_REGION_COLUMNS = ("first", "last", "coefficient", "se", "robust_z")


class Candidates(NamedTuple):
    """The candidate regions of one contrast.

    Attributes:
        features: The tested CpGs, sorted by position.
        statistics: Their coefficient, its standard error, and the error that their robust p implies; shape (3, CpGs).
        first: The index of each candidate's first CpG.
        sizes: Its number of CpGs.
    """

    features: StringArray
    statistics: FloatArray
    first: IntArray
    sizes: IntArray


class CandidateBatch(NamedTuple):
    """Candidates of one size.

    Attributes:
        indexes: The index of each CpG in `Candidates.features`, of shape (candidates, CpGs).
        statistics: `Candidates.statistics` at those indexes.
        residuals: Their values, of shape (candidates, CpGs, observations).
        is_robust: Whether the robust errors are used.
    """

    indexes: IntArray
    statistics: FloatArray
    residuals: FloatArray
    is_robust: bool

    def combine_intervals(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the results of `regions.combine_intervals` in standard deviations, and the z of the robust errors."""
        residuals = self.residuals.astype(float)
        covariances = residuals @ residuals.mT
        deviations = np.sqrt(np.maximum(covariances.diagonal(axis1=1, axis2=2), 1e-12))
        correlations = covariances / deviations[:, :, None] / deviations[:, None, :]
        estimates, errors, robust_errors = self.statistics / deviations
        with np.errstate(divide="ignore", invalid="ignore"):  # an interval of CpGs without weight gives NaN
            combined, combined_errors = combine_intervals(estimates, errors, correlations)
            robust_z = np.divide(*combine_intervals(estimates, robust_errors, correlations))
            return combined, combined_errors, robust_z if self.is_robust else combined / combined_errors


def fit_regions(
    matrix: Matrix, design: DiffDesign, contrast: Contrast, sites: pd.DataFrame, params: DmrParams
) -> tuple[pd.DataFrame, int]:
    """Find the regions of one contrast.

    Args:
        matrix: The betas, of shape (CpGs, samples).
        design: The design that `sites` was fitted with.
        contrast: Its contrast.
        sites: That contrast's rows of `fit_diff` that have a p, with `chrom` and `pos`, sorted by those.
        params: What makes a region.

    Returns:
        The regions of at least `params.min_probes` CpGs, where `first` and `last` are row numbers of `sites`; and the
        number of tests behind them.
    """
    first, sizes, test_count = list_candidates(sites, params)
    robust_errors = np.maximum(compute_implied_errors(sites.coefficient, sites.robust_p), sites.se)
    candidates = Candidates(
        sites.feature.to_numpy(), np.array([sites.coefficient, sites.se, robust_errors]), first, sizes
    )
    rows = map_candidates(_search_candidates, len(_REGION_COLUMNS), candidates, matrix, design, contrast, params)
    regions = pd.DataFrame(rows, columns=_REGION_COLUMNS).astype({"first": int, "last": int})
    z = (regions.coefficient / regions.se).to_numpy()
    p = compute_wald_p(z)
    robust_p = np.maximum(p, compute_wald_p(regions.pop("robust_z").to_numpy()))
    regions = regions.assign(
        **locate_regions(regions, sites, sites.effect, "effect"), statistic=z, p=p, robust_p=robust_p
    )
    return regions[regions.n_probes >= params.min_probes], test_count


def list_candidates(sites: pd.DataFrame, params: DmrParams) -> tuple[IntArray, IntArray, int]:
    """Return the first row and the size of each candidate that can hold a region, and the number of tests of all."""
    signs = np.where(sites.p < params.seed_p, np.sign(sites.coefficient), 0)
    first, last = find_candidates(pd.factorize(sites.chrom)[0], sites.pos.to_numpy(), signs, params.max_gap)
    sizes = last - first + 1
    test_count = len(sites) + int(np.maximum(sizes * (sizes - 1) // 2, 1).sum())
    return first[sizes >= params.min_probes], sizes[sizes >= params.min_probes], test_count


def map_candidates(
    function: Callable[[CandidateBatch], FloatArray],
    column_count: int,
    candidates: Candidates,
    matrix: Matrix,
    design: DiffDesign,
    contrast: Contrast,
    params: DmrParams,
) -> FloatArray:
    """Concatenate the rows that `function` returns for each batch, reading `matrix` in passes of bounded memory."""
    features, statistics, first, sizes = candidates
    pass_indexes = np.cumsum(sizes) * len(matrix.samples) // _VALUES_PER_PASS
    results: list[FloatArray] = [np.empty((0, column_count))]
    for in_pass in (pass_indexes == index for index in np.unique(pass_indexes)):
        indexes = [first[in_pass & (sizes == size), None] + np.arange(size) for size in np.unique(sizes[in_pass])]
        rows = np.concatenate([block.ravel() for block in indexes])
        residuals = _read_residuals(matrix, design, contrast, params, features[rows])
        results += map_tasks(function, _split_into_batches(indexes, statistics, residuals, params.robust))
        del residuals  # before the next pass allocates its own
    return np.concatenate(results)


def locate_regions(regions: pd.DataFrame, sites: pd.DataFrame, values: pd.Series, name: str) -> dict[str, ArrayLike]:
    """Return the location columns of `regions`, and as `name` the mean of `values`, one per row of `sites`."""
    first, last = regions["first"].to_numpy(), regions["last"].to_numpy()
    cumulative_values = np.r_[0, values.cumsum()]
    return {
        "chrom": sites.chrom.to_numpy()[first],
        "start": sites.pos.to_numpy()[first],
        "end": sites.pos.to_numpy()[last],
        "n_probes": last - first + 1,
        name: (cumulative_values[last + 1] - cumulative_values[first]) / (last - first + 1),
    }


def _read_residuals(
    matrix: Matrix, design: DiffDesign, contrast: Contrast, params: DmrParams, features: StringArray
) -> FloatArray:
    """Return the M values of `features`, in order, without the other terms, as float32.

    Each row is scaled so that its norm is its standard deviation.
    """
    basis = contrast.basis
    if params.correlation == "raw" and not design.is_paired:
        basis = basis[:, [0, -1]]

    def convert_block(block: Block) -> Block:
        y = design.convert_to_observations(block.values, as_m_values=True)
        counts = y.shape[1] - np.isnan(y).sum(axis=1)
        residuals = compute_null_residuals(y, basis, intercept=not design.is_paired)
        return Block(block.features, residuals / np.sqrt(np.maximum(counts[:, None] - 1, 1), dtype=np.float32))

    residuals, row_index = np.zeros((len(features), len(basis)), np.float32), pd.Index(features, dtype=object)
    for block in matrix.select_subset(features=features).stream_blocks(convert_block):
        residuals[row_index.get_indexer(block.features)] = block.values
    return residuals


def _split_into_batches(
    indexes: Sequence[IntArray], statistics: FloatArray, residuals: FloatArray, is_robust: bool
) -> Iterator[CandidateBatch]:
    """Yield batches of bounded size. `residuals` has the rows of `indexes`, concatenated."""
    offset = 0
    for block in indexes:
        size = block.shape[1]
        batch_size = max(1, _VALUES_PER_TASK // (size * max(size, residuals.shape[1])))
        for start in range(0, len(block), batch_size):
            batch = block[start : start + batch_size]
            values = residuals[offset : offset + batch.size].reshape(*batch.shape, -1)
            offset += batch.size
            yield CandidateBatch(batch, statistics[:, batch], values, is_robust)


def _search_candidates(batch: CandidateBatch) -> FloatArray:
    """Return one row of `_REGION_COLUMNS` per selected interval."""
    combined, combined_errors, robust_z = batch.combine_intervals()
    candidates, first, last = selection = np.nonzero(select_intervals(combined / combined_errors))
    ends = batch.indexes[candidates, first], batch.indexes[candidates, last]
    return np.column_stack([*ends, combined[selection], combined_errors[selection], robust_z[selection]])
