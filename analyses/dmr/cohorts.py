"""`dmr` on several cohorts: regions from the combined CpGs, each estimated in every cohort."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from methylhouse.analyses.diff.cohorts import extract_estimates, name_contrast
from methylhouse.analyses.diff.comparison import Comparison, read_comparison
from methylhouse.analyses.diff.fit import fit_diff
from methylhouse.analyses.dmr.fit import CandidateBatch, Candidates, list_candidates, locate_regions, map_candidates
from methylhouse.analyses.dmr.params import DmrParams
from methylhouse.analyses.dmr.regions import select_intervals
from methylhouse.analyses.dmr.run import read_region_labels
from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.framework.cohorts import CohortSet
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Claim, Result
from methylhouse.analyses.framework.sections import Section
from methylhouse.analyses.meta.combine import (
    Estimates,
    combine_estimates,
    combine_studies,
    summarize_meta,
)
from methylhouse.analyses.meta.report import build_meta_sections
from methylhouse.warehouse.assays import FeatureType
from methylhouse.warehouse.runs import StoredRun

_STORED_REGION_COUNT = 1000


def combine_cohorts(cohorts: CohortSet, params: DmrParams, random_streams: RandomStreams) -> Result:
    """Combine the CpGs, take candidates from them, and combine each cohort's estimates of their sub-regions."""
    comparisons: dict[str, Comparison] = {}

    def fit_cohort(inputs: Inputs) -> Result:
        inputs.require_reference("probes")
        comparison = comparisons[inputs.cohort] = read_comparison(inputs, params, "cpg")
        fit = fit_diff(comparison.matrix, comparison.design, params, random_streams.create_generator("groupings"))
        tables = {
            name_contrast(contrast, params): rows
            for contrast, rows in zip(comparison.design.contrasts, fit.contrasts, strict=True)
        }
        return Result(finding=f"CpGs were compared {comparison.description}.", tables=tables)

    estimates = cohorts.fit_each(fit_cohort, extract_estimates)
    if len(estimates) < 2:
        finding = "Fewer than two cohorts could be used."
        return Result(finding=finding, claim=Claim(False, "there was nothing to combine."))
    inputs = cohorts.fits[next(iter(estimates))].inputs
    coordinates = inputs.read_coordinates(FeatureType.PROBE).sort_values(["chrom", "pos", "feature"])
    all_sites = coordinates.merge(combine_estimates(estimates).query("n_cohorts > 1"), on="feature")
    region_frames, effect_frames, member_frames, test_count = [], [], [], 0
    for name in all_sites.contrast.unique():
        sites = all_sites[all_sites.contrast == name].reset_index(drop=True)
        studies = {cohort: by_contrast[name] for cohort, by_contrast in estimates.items() if name in by_contrast}
        first, sizes, contrast_test_count = list_candidates(sites.assign(coefficient=sites.effect), params)
        test_count += contrast_test_count
        intervals, values = _estimate_intervals(comparisons, studies, name, sites, first, sizes, params)
        regions = _select_regions(intervals.join(combine_studies(values)), sites, params).assign(contrast=name)
        region_frames.append(regions)
        member_frames.append(_list_members(regions, sites))
        top = regions.nsmallest(_STORED_REGION_COUNT, "robust_p")
        for index, cohort in enumerate(studies):
            effect, se = values[:2, top.index, index]
            effect_frames.append(top[["feature", "contrast"]].assign(cohort=cohort, effect=effect, se=se).dropna())
    if not region_frames:
        return Result(
            finding="No CpG has an estimate in two cohorts.", claim=Claim(False, "there was nothing to combine.")
        )
    meta = pd.concat(region_frames).drop(columns=["first", "last", "candidate"])
    meta = meta.merge(
        read_region_labels(inputs, pd.concat(member_frames)), how="left", left_on="feature", right_on="region"
    )
    meta["q"] = np.minimum(meta.robust_p * test_count, 1)
    meta["significant"] = (meta.q < params.fdr) & (meta.difference.abs() >= params.min_difference)
    error_rate = f"a family-wise error rate of {params.fdr:g}"
    return summarize_meta(meta.drop(columns="region"), pd.concat(effect_frames), "regions", error_rate)


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the combined estimates."""
    return build_meta_sections(run, "Difference, in standard deviations of the M values")


def _estimate_intervals(
    comparisons: Mapping[str, Comparison],
    studies: Mapping[str, Estimates],
    name: str,
    sites: pd.DataFrame,
    first: IntArray,
    sizes: IntArray,
    params: DmrParams,
) -> tuple[pd.DataFrame, FloatArray]:
    """Return the `candidate`, `first` and `last` of every sub-region, and its estimates for `combine_studies`."""
    intervals: FloatArray = np.empty((0, 3))
    values = []
    for cohort, study in studies.items():
        matrix, design = comparisons[cohort].matrix, comparisons[cohort].design
        contrast = next(contrast for contrast in design.contrasts if name_contrast(contrast, params) == name)
        # A CpG that the cohort lacks gets no weight.
        statistics = np.c_[study.values[:3], [0, np.inf, np.inf]][:, study.features.get_indexer(sites.feature)]
        candidates = Candidates(sites.feature.to_numpy(), statistics, first, sizes)
        rows = map_candidates(_estimate_batch, 6, candidates, matrix, design, contrast, params)
        rows = rows[np.lexsort((rows[:, 2], rows[:, 1]))]
        intervals = rows[:, :3]
        values.append(rows[:, 3:].T)
    return pd.DataFrame(intervals.astype(int), columns=["candidate", "first", "last"]), np.stack(values, axis=2)


def _estimate_batch(batch: CandidateBatch) -> FloatArray:
    """Return the candidate, first row, last row, estimate, error and robust error of each interval of `batch`."""
    combined, errors, robust_z = batch.combine_intervals()
    first, last = np.triu_indices(batch.indexes.shape[1])
    with np.errstate(divide="ignore", invalid="ignore"):
        robust_errors = np.fmax(np.abs(combined / robust_z), errors)
    bounds = batch.indexes[:, np.zeros_like(first)], batch.indexes[:, first], batch.indexes[:, last]
    statistics = (values[:, first, last] for values in (combined, errors, robust_errors if batch.is_robust else errors))
    return np.column_stack([column.ravel() for column in (*bounds, *statistics)])


def _select_regions(intervals: pd.DataFrame, sites: pd.DataFrame, params: DmrParams) -> pd.DataFrame:
    """Partition each candidate by the combined evidence, and locate the regions that are long enough."""
    intervals = intervals.assign(size=intervals.groupby("candidate")["last"].transform("max") - intervals.candidate + 1)
    selected_rows = [intervals.index[:0]]
    for size, rows in intervals.groupby("size"):
        first, last = np.triu_indices(size)
        z = np.full((len(rows) // len(first), size, size), np.nan)
        z[:, first, last] = np.nan_to_num((rows.effect / rows.se).where(rows.n_cohorts > 1)).reshape(len(z), -1)
        selected_rows.append(rows.index[select_intervals(z)[:, first, last].ravel()])
    regions = intervals.loc[np.concatenate(selected_rows)].drop(columns="size").query("n_cohorts > 1")
    regions = regions.assign(**locate_regions(regions, sites, sites.difference, "difference"))
    regions = regions[regions.n_probes >= params.min_probes]
    names = [f"{row.chrom}:{row.start}-{row.end}" for row in regions.itertuples()]
    return regions.assign(feature=pd.Series(names, regions.index, dtype=object))


def _list_members(regions: pd.DataFrame, sites: pd.DataFrame) -> pd.DataFrame:
    rows = [
        row for first, last in zip(regions["first"], regions["last"], strict=True) for row in range(first, last + 1)
    ]
    return pd.DataFrame({"feature": sites.feature.to_numpy()[rows], "region": regions.feature.repeat(regions.n_probes)})
