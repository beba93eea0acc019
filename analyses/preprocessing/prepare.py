"""The matrix that an analysis uses: the stored values, filtered and corrected for batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.preprocessing.batches import remove_batch_effect
from methylhouse.analyses.preprocessing.filters import ProbeFilter, list_annotation_filters
from methylhouse.analyses.preprocessing.params import FilterParams, MatrixParams
from methylhouse.warehouse.assays import EXPRESSION, METHYLATION


def prepare_betas(
    inputs: Inputs,
    samples: pd.DataFrame,
    params: MatrixParams,
    *,
    groups: ArrayLike | None = None,
    outcome: ArrayLike | None = None,
) -> Matrix:
    """Open the filtered, batch-corrected betas of `samples`. The count of each filter is recorded as a step.

    Args:
        inputs: The cohort.
        samples: Rows of `Inputs.read_samples`, with `params.filter_fields`.
        params: The filters and the batch correction.
        groups: The label of each sample, or a missing value, if the analysis compares groups.
        outcome: The same for an outcome that the analysis predicts.

    Raises:
        UsageError: The batch cannot be corrected, for example because it is confounded with `groups` or `outcome`.
    """
    matrix = open_filtered_betas(inputs, samples, params)
    return remove_batch_effect(inputs, METHYLATION.name, matrix, samples, params, groups=groups, outcome=outcome)


def prepare_expression(
    inputs: Inputs,
    samples: pd.DataFrame,
    params: MatrixParams,
    *,
    groups: ArrayLike | None = None,
    outcome: ArrayLike | None = None,
) -> Matrix:
    """Open the batch-corrected log2 expression of `samples`. The parameters are those of `prepare_betas`."""
    matrix = inputs.open_matrix(EXPRESSION.name, samples.sample_id)
    return remove_batch_effect(inputs, EXPRESSION.name, matrix, samples, params, groups=groups, outcome=outcome)


def open_filtered_betas(inputs: Inputs, samples: pd.DataFrame, params: FilterParams) -> Matrix:
    """Open the stored betas of the probes that pass the filters. Each step counts only probes not removed before."""
    matrix = inputs.open_matrix(METHYLATION.name, samples.sample_id)
    inputs.record_step("Probes on the samples' platforms", len(matrix))
    filters = list_annotation_filters(inputs, matrix, samples, params)
    if params.greedycut:
        filters.append(ProbeFilter("Probes that Greedycut left out", matrix.match_features(inputs.unreliable_ids)))
    is_kept = np.ones(len(matrix), dtype=bool)
    for step, is_removed, note in filters:
        inputs.record_step(step, int((is_removed & is_kept).sum()), note)
        is_kept &= ~is_removed
    return matrix.filter_features(is_kept)


def describe_preprocessing(params: Mapping[str, Any]) -> str:
    """Describe the filters and batch correction of a run's stored `params`, for the methods of its report."""
    masks = "any loaded mask" if "all" in params["masks"] else "the masks " + ", ".join(params["masks"])
    is_applied_by_filter = {
        "non-CpG probes": params["non_cpg"] == "drop",
        "probes on X and Y": params["sex_chromosomes"] == "drop",
        "probes on X and Y (unless all patients were of one sex)": params["sex_chromosomes"] == "auto",
        f"probes in {masks}": params["masks"],
        "the probes and samples that Greedycut chose from the missing values": params["greedycut"],
    }
    filters = [name for name, is_applied in is_applied_by_filter.items() if is_applied]
    text = f"The filters left out {'; '.join(filters)}." if filters else "No probe filter was applied."
    if batch := params.get("batch"):
        preserved = ", ".join(["tissue", *params["batch_keep"]])
        text += f" The effect of {batch} was removed with parametric ComBat (betas as M values), keeping {preserved}."
    return text
