"""Tests each CpG, joins neighbors into regions, and annotates them."""

import numpy as np
import pandas as pd

from methylhouse.analyses.diff.comparison import Comparison, read_comparison
from methylhouse.analyses.diff.fit import fit_diff
from methylhouse.analyses.dmr.fit import fit_regions
from methylhouse.analyses.dmr.params import DmrParams
from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Claim, Result, Step
from methylhouse.analyses.preprocessing.levels import read_long_values
from methylhouse.warehouse.errors import UsageError

_TOP_REGION_COUNT = 12
_FLANK_BP = 2000
_LABELS_SQL = """
    SELECT m.region, string_agg(DISTINCT g.gene, ',' ORDER BY g.gene) AS genes,
           string_agg(DISTINCT p.island_relation, ',' ORDER BY p.island_relation) AS islands
    FROM members m JOIN probes p ON p.probe_id = m.feature
    LEFT JOIN probe_genes g ON g.probe_id = m.feature AND g.nearest GROUP BY m.region"""


def run_analysis(inputs: Inputs, params: DmrParams, random_streams: RandomStreams) -> Result:
    """Find the regions of each contrast, with one error rate for all.

    Raises:
        UsageError: The probes have no positions.
    """
    inputs.require_reference("probes")
    comparison = read_comparison(inputs, params, "cpg")
    matrix, design = comparison.matrix, comparison.design
    coordinates = matrix.read_coordinates().sort_values(["chrom", "pos"], kind="stable").reset_index(names="feature")
    if coordinates.empty:
        raise UsageError("The probe reference has no position for these CpGs. Load their array's manifest.")
    fit = fit_diff(matrix, design, params, random_streams.create_generator("groupings"))
    site_frames: list[pd.DataFrame] = []
    region_frames, test_count = [], 0
    for contrast, tests in zip(design.contrasts, fit.contrasts, strict=True):
        sites = coordinates.merge(tests.dropna(subset="p"), on="feature").assign(contrast=contrast.name)
        regions, contrast_test_count = fit_regions(matrix, design, contrast, sites, params)
        regions[["first", "last"]] += sum(len(frame) for frame in site_frames)
        site_frames.append(sites)
        region_frames.append(regions.assign(contrast=contrast.name))
        test_count += contrast_test_count
    sites, regions = (
        pd.concat(site_frames, ignore_index=True),
        _rank_regions(pd.concat(region_frames), test_count, params),
    )
    sites["region"] = _map_sites_to_regions(regions, len(sites))
    members = sites.loc[sites.region.notna(), ["feature", "region"]]
    labels = read_region_labels(inputs, members)
    regions = regions.drop(columns=["first", "last"]).merge(labels, how="left", on="region")

    significant = regions[regions.significant]
    top = (regions if significant.empty else significant).head(_TOP_REGION_COUNT)
    listed_count = 0 if inputs.is_confounded else len(significant)
    return Result(
        finding=_format_finding(regions, comparison, params),
        claim=Claim(
            len(significant) > 0, f"{len(significant):,} of {len(regions):,} candidate regions are significant."
        ),
        tables={
            "regions": regions,
            "features": sites[["contrast", "feature", "region", "effect", "coefficient", "se", "p"]],
            "samples": comparison.samples,
            "profiles": _build_profiles(top, site_frames[0], comparison),
        },
        metrics=[{"model": "molecular", "part": "all", "metric": "significant", "value": listed_count}],
        steps=[
            Step("CpGs without a position", len(matrix) - len(coordinates)),
            Step("Tested CpGs", len(site_frames[0])),
            Step("Tests of CpGs and sub-regions", test_count),
        ],
    )


def read_region_labels(inputs: Inputs, members: pd.DataFrame) -> pd.DataFrame:
    """Read the `genes` and `islands` of each `region` of `members`, whose `feature` lists its CpGs."""
    if members.empty:
        return members[["region"]].assign(genes=None, islands=None)
    return inputs.run_query(_LABELS_SQL, reads=[Dependency.PROBE_GENES], frames={"members": members})


def _rank_regions(regions: pd.DataFrame, test_count: int, params: DmrParams) -> pd.DataFrame:
    order = np.lexsort((regions["first"], -regions.statistic.abs(), regions.robust_p))
    regions = regions.iloc[order].reset_index(drop=True)
    q = np.minimum(regions.robust_p * test_count, 1)
    is_significant = (q < params.fdr) & (regions.effect.abs() >= params.min_difference)
    return regions.assign(region=regions.index + 1, q=q, significant=is_significant)


def _map_sites_to_regions(regions: pd.DataFrame, site_count: int) -> pd.Series:
    changes = np.zeros(site_count + 1, dtype=np.int64)
    changes[regions["first"]] += regions.region
    changes[regions["last"] + 1] -= regions.region
    return pd.Series(np.cumsum(changes[:-1]), dtype="Int64").replace(0, pd.NA)


def _build_profiles(regions: pd.DataFrame, sites: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    """Return the table `profiles` for `regions`."""
    if regions.empty:
        return pd.DataFrame()
    probe_frames = []
    for row in regions.itertuples():
        nearby = sites.loc[sites.pos.between(row.start - _FLANK_BP, row.end + _FLANK_BP), ["feature", "chrom", "pos"]]
        probe_frames.append(nearby[nearby.chrom == row.chrom].drop(columns="chrom").assign(region=row.region))
    probes = pd.concat(probe_frames)
    values = read_long_values(comparison.matrix, probes.feature.unique()).merge(
        comparison.samples[["sample_id", "label"]]
    )
    quartiles = values.groupby(["feature", "label"]).value.quantile([0.25, 0.5, 0.75]).unstack()
    return probes.merge(quartiles.set_axis(["q1", "median", "q3"], axis=1).reset_index())


def _format_finding(regions: pd.DataFrame, comparison: Comparison, params: DmrParams) -> str:
    significant = regions[regions.significant]
    verb = "change" if comparison.design.is_continuous else "differ"
    text = (
        f"{f'{len(significant):,}' if len(significant) else 'No'} regions of {params.min_probes} or more CpGs {verb} "
        f"{comparison.description}, at a family-wise error rate of {params.fdr:g}."
    )
    if significant.empty:
        return text
    best = significant.iloc[0]
    genes = f" ({best.genes})" if pd.notna(best.genes) else ""
    return (
        f"{text} The strongest is {best.chrom}:{best.start:,}-{best.end:,}{genes}, with {best.n_probes} CpGs and a "
        f"difference of {best.effect:.2g} in beta ({best.contrast})."
    )
