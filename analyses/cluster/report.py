"""The report of a cluster run."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
lazy import umap

from methylhouse.analyses.cluster import figures
from methylhouse.analyses.cluster.fit import format_cluster_labels
from methylhouse.analyses.cluster.params import ClusterParams
from methylhouse.analyses.figures.clusters import plot_clinical_factors, plot_silhouettes
from methylhouse.analyses.figures.survival import plot_survival_curves
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.preprocessing.levels import PLURAL_BY_LEVEL
from methylhouse.analyses.preprocessing.prepare import describe_preprocessing
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.runs import StoredRun

_UMAP_NEIGHBOR_COUNT = 15


def build_sections(run: StoredRun) -> list[Section]:
    """Build the heat map, the test of k and, if there are clusters, their associations."""
    params = ClusterParams.from_mapping(run.params)
    samples, variables = run.read_table("samples"), run.read_table("variables")
    sections = [_build_overview_section(run, samples, variables, params), _build_k_section(run, samples.cluster.max())]
    if len(associations := run.read_table("associations")):
        sections.append(_build_association_section(samples, variables, associations, params))
    return sections


def describe_methods(run: StoredRun) -> str:
    """Describe the features, the consensus and the test of k."""
    params = ClusterParams.from_mapping(run.params)
    preprocessing = f"{describe_preprocessing(run.params)} " if params.reads_betas else ""
    pooling = ""
    if len(run.used_cohorts) > 1:
        pooling = " Clinical variables were tested within each cohort, and the tests combined by Fisher's method."
    merging = "Clusters without a significant gap between them were merged. " if len(params.k) > 1 else ""
    return (
        f"{preprocessing}The {len(run.read_table('features')):,} most variable {PLURAL_BY_LEVEL[params.level]} were "
        f"centered and reduced to the principal components above the noise, at most {params.components}; missing "
        "values took the feature's median. "
        f"At each k, k-means was run on {params.runs} subsamples of {params.resample:.0%} of the samples. The "
        "average-linkage tree of their consensus was cut into k clusters, whose centers started a final k-means. The "
        "separation of neighboring clusters (the distance of their centers over the sum of their standard deviations) "
        f"was compared with the widest gap in {params.nulls} simulated cohorts with the same covariance, uniform along "
        f"each component, or in a saturating gradient if wider, and corrected for all k by max-T at a level of "
        f"{params.significance:g}. {merging}Variables were "
        f"compared by Kruskal-Wallis, chi-square and log-rank tests, with Benjamini-Hochberg correction.{pooling}"
    )


def _build_overview_section(
    run: StoredRun, samples: pd.DataFrame, variables: pd.DataFrame, params: ClusterParams
) -> Section:
    values = run.read_table("heatmap").pivot(index="feature", columns="sample_id", values="value")[samples.sample_id]
    annotations = {}
    for name, rows in variables.groupby("variable", sort=False):
        column = rows.value if rows.value.notna().any() else rows.label
        annotations[name] = column.set_axis(rows.sample_id).reindex(samples.sample_id)
    clusters, points = samples.cluster.to_numpy(int), np.stack(samples.components)
    heatmap = figures.plot_annotated_heatmap(
        values.to_numpy(float), clusters, annotations, is_expression=not params.reads_betas
    )
    charts = [Chart("Heat map", heatmap)]
    if points.shape[1] > 1:
        fractions = points.var(axis=0, ddof=1) / (run.read_table("features").sd ** 2).sum()
        axis_labels = (f"PC{index + 1} ({fractions[index]:.0%} of the variance)" for index in range(2))
        charts.append(Chart("Principal components", figures.plot_embedding(points, clusters, *axis_labels)))
    if not find_spec("umap"):
        return Section("Overview", "Install the extra methylhouse[umap] to add a UMAP.", charts)
    neighbor_count = min(_UMAP_NEIGHBOR_COUNT, len(points) - 1)
    embedding = umap.UMAP(n_neighbors=neighbor_count, random_state=params.seed, n_jobs=1).fit_transform(points)
    charts.append(Chart("UMAP", figures.plot_embedding(embedding, clusters, "UMAP 1", "UMAP 2")))
    return Section("Overview", "UMAP can draw gaps where the data have none, so it is no evidence of clusters.", charts)


def _build_k_section(run: StoredRun, cluster_count: int) -> Section:
    solutions, gaps, members = (run.read_table(name) for name in ("solutions", "gaps", "members"))
    k = solutions.k[solutions.chosen.idxmax() if solutions.chosen.any() else solutions.p.idxmin()]
    text = "Two neighboring clusters are distinct if their separation exceeds the threshold."
    if not solutions.chosen.any():
        text += f" None are; the silhouettes show the k that came closest, {k}."
    is_merged = 1 < cluster_count < k
    if is_merged:
        text += f" The {k} parts below were merged into {cluster_count} clusters, where no gap divides them."
    members = members[members.k == k].rename(columns={"cluster": "subtype"})
    silhouettes = plot_silhouettes(members, None, "Part" if is_merged else "Cluster")
    items: list[Chart | DataTable] = [
        Chart("Separation by k", figures.plot_separation(solutions, gaps)),
        Chart(f"Silhouettes at k = {k}", silhouettes),
        DataTable("Each k", solutions),
        DataTable(f"Gaps at k = {k}", gaps[gaps.k == k]),
    ]
    return Section("How many clusters", text, items)


def _build_association_section(
    samples: pd.DataFrame, variables: pd.DataFrame, associations: pd.DataFrame, params: ClusterParams
) -> Section:
    items: list[Chart | DataTable] = []
    overall = associations[associations.cluster.isna()]
    # Curves of pooled cohorts would show the differences between the cohorts.
    if ((overall.variable == "survival") & (overall.test == "log-rank")).any():
        followed = samples[(samples.days > 0) & samples.event.notna()]
        outcome = Outcome.from_arrays(followed.days, followed.event == 1)
        curves = plot_survival_curves(format_cluster_labels(followed.cluster.to_numpy(int)), outcome)
        items.append(Chart(f"Survival by cluster ({params.endpoint or 'os'})", curves))
    if len(variables):
        subtitles = {test.variable: f"q = {test.q:.2g}" for test in overall.dropna(subset="q").itertuples()}
        factors = variables.merge(samples[["sample_id"]].assign(subtype=samples.cluster))
        items.append(Chart("Variables by cluster", plot_clinical_factors(factors, subtitles, "Cluster")))
    items += [
        DataTable("Across all clusters", overall.drop(columns=["cluster", "summary"]).sort_values("p")),
        DataTable("Each cluster against the rest", associations.dropna(subset="cluster").sort_values("p")),
    ]
    return Section("Clinical and technical variables", "Each variable is tested alone, without covariates.", items)
