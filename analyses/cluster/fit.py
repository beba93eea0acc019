"""The cluster analysis, on arrays."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from methylhouse.analyses.cluster.associations import run_association_tests
from methylhouse.analyses.cluster.checks import check_batches, check_purity
from methylhouse.analyses.cluster.features import compute_components
from methylhouse.analyses.cluster.gaps import merge_indistinct_clusters, run_gap_tests, select_k
from methylhouse.analyses.cluster.params import ClusterParams
from methylhouse.analyses.cluster.partitions import Partition, build_partitions, compute_centers
from methylhouse.analyses.framework.arrays import FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.blocks import Block
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Claim, Result, Step
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.preprocessing.levels import PLURAL_BY_LEVEL
from methylhouse.analyses.stats.group_association import melt_variables
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option

SCORE_NAME = "cluster"
_HEATMAP_FEATURE_COUNT = 200
_ASSOCIATION_FDR = 0.05


@dataclass(frozen=True, kw_only=True)
class ClusterInputs:
    """The data that `fit_clusters` reads. Each table has one row per column of `block`, indexed from 0.

    Attributes:
        block: The features by decreasing variance, of shape (features, samples), without missing values.
        samples: `sample_id`, `patient_id`, and the `days` and `event` of the endpoint, NaN where unknown.
        clinical: The variables to describe the clusters by.
        batches: The batch variables that must not explain the clusters, as text.
        purities: The measures of purity that must not explain them.
        cohorts: The cohort of each sample, if there are several.
    """

    block: Block
    samples: pd.DataFrame
    clinical: pd.DataFrame
    batches: pd.DataFrame
    purities: pd.DataFrame
    cohorts: StringArray | None = None


def fit_clusters(
    inputs: ClusterInputs, params: ClusterParams, random_streams: RandomStreams
) -> tuple[Result, list[Diagnostic]]:
    """Cluster the samples at each k, test the gaps between clusters, select k, and check for confounders.

    Raises:
        UsageError: There are too few samples for any of `params.k`, or fewer than two variable features.
    """
    k_values = _list_feasible_k(inputs, params)
    values = inputs.block.values.astype(float)
    means = values.mean(axis=1)
    points, loadings = compute_components(
        values - means[:, None], params.components, random_streams.create_generator("signs")
    )
    partitions = build_partitions(points, k_values, params, random_streams)
    solutions, gaps = run_gap_tests(points, partitions, params, random_streams)
    k = params.k[0] if len(params.k) == 1 else select_k(solutions)
    chosen = partitions[k_values.index(k)] if k > 1 else None
    chosen_gaps = gaps[gaps.k == k]
    diagnostics: list[Diagnostic] = []
    labels = parts = chosen.labels if chosen else np.zeros(len(points), np.int64)
    if chosen and len(params.k) > 1:
        labels = merge_indistinct_clusters(points, parts, chosen_gaps)
    cluster_by_part = labels[np.unique(parts, return_index=True)[1]] + 1

    # A claim rests on the significant gaps. Without any, the checks say what a forced split follows.
    checked_gaps = chosen_gaps[chosen_gaps.significant] if chosen_gaps.significant.any() else chosen_gaps
    if len(pairs := cluster_by_part[checked_gaps[["cluster_a", "cluster_b"]].to_numpy(int) - 1]):
        diagnostics += check_batches(labels + 1, pairs, inputs.batches)
        diagnostics += check_purity(labels + 1, pairs, inputs.purities)
    technical = pd.concat([inputs.batches, inputs.purities], axis=1)
    clinical = inputs.clinical.drop(columns=list(technical), errors="ignore")
    associations = run_association_tests(labels, clinical, technical, inputs.samples, params.min_size, inputs.cohorts)

    sample_ids = inputs.samples.sample_id
    tables = _build_feature_tables(inputs, values) | {
        "solutions": solutions.assign(chosen=solutions.k == k),
        "gaps": gaps,
        "members": pd.concat([_build_member_table(partition, sample_ids) for partition in partitions]),
        "samples": inputs.samples.assign(cluster=labels + 1, components=points.tolist()),
        "variables": melt_variables(pd.concat([clinical, technical], axis=1), sample_ids),
        "associations": associations,
    }
    metrics = {"k": float(cluster_by_part.max())}
    if chosen:
        centroids = pd.DataFrame(means + compute_centers(points, parts) @ loadings.T, columns=inputs.block.features)
        index = pd.MultiIndex.from_arrays([cluster_by_part, np.unique(parts) + 1], names=["cluster", "part"])
        tables["centroids"] = (
            centroids.set_axis(index).stack().rename_axis([*index.names, "feature"]).reset_index(name="value")
        )
        metrics |= {"silhouette": float(chosen.silhouettes.mean()), "stability": chosen.stability}
    scores = {"label": format_cluster_labels(labels + 1), "value": chosen.item_consensus if chosen else 1.0}
    explained_fraction = points.var(axis=0).sum() / values.var(axis=1).sum()
    result = Result(
        finding=_describe_clusters(labels, chosen_gaps, associations, len(values), params),
        claim=_build_claim(solutions, k),
        tables=tables,
        scores=pd.DataFrame({"sample_id": sample_ids, "score": SCORE_NAME, "part": "all", **scores}),
        metrics=[{"model": "molecular", "part": "all", "metric": name, "value": metrics[name]} for name in metrics],
        steps=[
            Step(f"Most variable {PLURAL_BY_LEVEL[params.level]}", len(values)),
            Step("Principal components", points.shape[1], f"{explained_fraction:.0%} of their variance"),
            Step("Samples clustered", len(points), f"k = {', '.join(map(str, k_values))}"),
        ],
    )
    return result, diagnostics


def format_cluster_labels(clusters: IntArray) -> list[str]:
    """Format 1-based cluster numbers as the values of `scores.label`."""
    return [f"cluster {cluster}" for cluster in clusters]


def _list_feasible_k(inputs: ClusterInputs, params: ClusterParams) -> list[int]:
    """Return the sorted values of `params.k` at which every cluster could have `min_size` samples."""
    feature_count, sample_count = inputs.block.values.shape
    if not (k_values := sorted(k for k in params.k if k * params.min_size <= sample_count)):
        raise UsageError(
            t"{min(params.k)} clusters of at least {params.min_size} need {min(params.k) * params.min_size} samples, "
            t"and there are {sample_count}. Use more samples, or lower {Option('k')} or {Option('min_size')}."
        )
    if feature_count < 2:
        raise UsageError(
            t"Clustering needs 2 {PLURAL_BY_LEVEL[params.level]} that vary and are missing in at most "
            t"{params.max_missing:.0%} of the samples, and there are {feature_count}. Raise {Option('max_missing')}."
        )
    return k_values


def _build_feature_tables(inputs: ClusterInputs, values: FloatArray) -> dict[str, pd.DataFrame]:
    names, top_values = inputs.block.features, values[:_HEATMAP_FEATURE_COUNT]
    features = {
        "feature": names,
        "rank": np.arange(len(names)) + 1,
        "mean": values.mean(axis=1),
        "sd": values.std(axis=1, ddof=1),
    }
    heatmap = {
        "feature": np.repeat(names[: len(top_values)], values.shape[1]),
        "sample_id": np.tile(inputs.samples.sample_id, len(top_values)),
        "value": top_values.ravel(),
    }
    return {"features": pd.DataFrame(features), "heatmap": pd.DataFrame(heatmap)}


def _build_member_table(partition: Partition, sample_ids: pd.Series) -> pd.DataFrame:
    return sample_ids.to_frame().assign(
        k=partition.k,
        cluster=partition.labels + 1,
        silhouette=partition.silhouettes,
        consensus=partition.item_consensus,
    )


def _build_claim(solutions: pd.DataFrame, k: int) -> Claim:
    solution = solutions.loc[solutions.p.idxmin()] if k == 1 else solutions[solutions.k == k].iloc[0]
    null = f"one continuous group with the same correlations would give (p = {solution.p:.2g})"
    if k == 1:
        return Claim(False, f"k = 1, since no clusters lie further apart than {null}.")
    if not solution.significant:
        return Claim(False, f"the {k} clusters that were asked for lie no further apart than {null}.")
    return Claim(True, f"{solution.distinct_clusters} groups of samples lie further apart than {null}.")


def _describe_clusters(
    labels: IntArray, gaps: pd.DataFrame, associations: pd.DataFrame, feature_count: int, params: ClusterParams
) -> str:
    sizes = np.bincount(labels)
    groups = "one group" if len(sizes) == 1 else f"clusters of {', '.join(f'{size:,}' for size in sizes)}"
    features = f"{feature_count:,} most variable {PLURAL_BY_LEVEL[params.level]}"
    sentences = [f"On the {features}, {len(labels):,} samples form {groups}."]
    if len(gaps) and len(sizes) < (part_count := gaps.k.iloc[0]):
        sentences.append(f"They are the {part_count} parts of k = {part_count}, merged where no gap divides them.")
    elif 0 < gaps.significant.sum() < len(gaps):
        pairs = "; ".join(f"{gap.cluster_a} and {gap.cluster_b}" for gap in gaps[~gaps.significant].itertuples())
        sentences.append(f"No gap is shown between clusters {pairs}.")
    if outlier_count := sizes[sizes < params.min_size].sum():
        sentences.append(f"Clusters of under {params.min_size}, which hold {outlier_count} in all, are outliers.")
    is_associated = associations.cluster.isna() & (associations.q < _ASSOCIATION_FDR)
    if names := associations[is_associated].sort_values("p").variable.tolist():
        sentences.append(f"The clusters differ in {', '.join(names)} (q < {_ASSOCIATION_FDR}, unadjusted).")
    return " ".join(sentences)
