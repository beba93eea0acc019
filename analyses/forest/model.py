"""The feature matrix, and the tuning and feature importance of the final forest."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from methylhouse.analyses.forest.inputs import ForestInputs
from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.forest.trees import FittedForest, grow_forest
from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, StringArray
from methylhouse.analyses.preprocessing.values import compute_row_medians
from methylhouse.analyses.stats.design import Design


@dataclass(frozen=True)
class FeatureMatrix:
    """The candidate features of all forests of a run.

    Attributes:
        metadata: Rows of the `features` table, with the probes first.
        values: Shape (features, samples of the cohort), with missing values imputed.
    """

    metadata: pd.DataFrame
    values: FloatArray

    @classmethod
    def from_inputs(cls, inputs: ForestInputs, probes: StringArray, columns: tuple[str, ...]) -> FeatureMatrix:
        """Load the features. Their encoding and imputation values are fitted to the discovery set.

        Args:
            inputs: Supplies the betas and the sample columns.
            probes: The probe IDs to load.
            columns: The sample columns to encode as additional features.
        """
        block = inputs.betas.select_subset(features=probes).load_values()
        terms = Design.from_frame(inputs.discovery_samples[list(dict.fromkeys(columns))]).terms
        probe_medians = compute_row_medians(block.values[:, inputs.is_discovery])
        values = np.vstack([block.values, *(term.encode_column(inputs.samples) for term in terms)], dtype=np.float32)
        discovery_frame = pd.DataFrame(values[:, inputs.is_discovery].T, dtype=float)
        metadata = pd.DataFrame(
            {
                "feature": [*block.features, *(term.name for term in terms)],
                "source_column": [None] * len(block.features) + [term.column for term in terms],
                "level": [None] * len(block.features) + [term.level for term in terms],
                "fill": [*probe_medians, *(term.fill_value for term in terms)],
                "mean": discovery_frame.mean(),
                "sd": discovery_frame.std(),
            }
        )
        return cls(metadata, impute_missing(values, metadata))

    def find_rows(self, probes: StringArray) -> IntArray:
        """Return the row indexes of `probes` and of all features that are not probes."""
        return np.flatnonzero(self.metadata.feature.isin(probes) | self.metadata.source_column.notna())


def impute_missing(values: FloatArray, metadata: pd.DataFrame) -> FloatArray:
    """Replace the non-finite `values`, of shape (features, samples), with each feature's `fill` in `metadata`."""
    return np.where(np.isfinite(values), values, metadata.fill.to_numpy(dtype=np.float32)[:, None])


def tune_mtry(
    values: FloatArray, is_case: BoolArray, seeds: IntArray, mtry: int, threshold: float
) -> tuple[FittedForest, pd.DataFrame]:
    """Grow forests with `mtry`, half of it (rounded up) and double, and select by out-of-bag error.

    Args:
        values: Shape (features, samples).
        is_case: The class of each sample.
        seeds: One seed per tree.
        mtry: The initial number of candidate features per node.
        threshold: The vote above which a sample is called a case.

    Returns:
        The first forest with the minimum error, and the `mtry` table.
    """
    grid = list(dict.fromkeys(min(candidate, len(values)) for candidate in (mtry, (mtry + 1) // 2, 2 * mtry)))
    forests = [grow_forest(values, is_case, mtry=candidate, seeds=seeds, threshold=threshold) for candidate in grid]
    errors = [forest.compute_oob_error() for forest in forests]
    best_index = int(np.argmin(errors))
    table = pd.DataFrame({"mtry": grid, "oob_error": errors, "chosen": np.arange(len(grid)) == best_index})
    return forests[best_index], table


def build_importance_table(
    fitted: FittedForest,
    feature_names: StringArray,
    inputs: ForestInputs,
    discovery_values: FloatArray,
    probes_by_split: list[StringArray],
) -> pd.DataFrame:
    """Build the `importance` table, sorted by descending Gini importance.

    Args:
        fitted: The final forest.
        feature_names: The name of each of its features.
        inputs: Supplies the groups and the gene annotation.
        discovery_values: Shape (features, discovery samples).
        probes_by_split: The probes that each training set selected. If empty, `stability` is NaN.
    """
    table = pd.DataFrame(
        {
            "feature": feature_names,
            "gini": fitted.compute_gini_importance(),
            "accuracy": fitted.compute_permutation_importance(),
            "mean_control": discovery_values[:, ~inputs.is_case].mean(axis=1, dtype=float),
            "mean_case": discovery_values[:, inputs.is_case].mean(axis=1, dtype=float),
        }
    )
    is_selected_by_split = [table.feature.isin(probes) for probes in probes_by_split]
    table["stability"] = np.mean(is_selected_by_split, axis=0) if probes_by_split else np.nan
    genes = inputs.query_nearest_genes(feature_names).rename(columns={"probe_id": "feature"})
    table = table.merge(genes.astype({"tss_distance": "Int64"}), on="feature", how="left")
    return table.sort_values(["gini", "feature"], ascending=[False, True], ignore_index=True)


def select_candidates(importance: pd.DataFrame, params: ForestParams) -> pd.DataFrame:
    """Build the `candidates` table: the important CpGs near the TSS of the top-ranked genes.

    Args:
        importance: The sorted `importance` table.
        params: Supplies `window`, `min_gini` and `top_genes`.
    """
    is_near_tss = importance.tss_distance.astype(float).abs() <= params.window
    eligible = importance[is_near_tss & (importance.gini > params.min_gini)]
    top_genes = eligible.gene.unique()[: params.top_genes]
    return eligible[eligible.gene.isin(top_genes)].rename(columns={"feature": "probe_id"})
