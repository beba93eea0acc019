"""Reads the samples, matrix and design of a comparison. Other analyses may use it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.diff.design import DiffDesign
from methylhouse.analyses.diff.groups import list_group_columns, read_groups
from methylhouse.analyses.diff.params import ComparisonParams
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.preprocessing.confounding import find_batch_adjustment
from methylhouse.analyses.preprocessing.levels import ASSAY_BY_LEVEL, prepare_level_matrix
from methylhouse.analyses.preprocessing.outcomes import record_encodings
from methylhouse.analyses.stats.design import build_design_matrix

_MAX_GROUP_COUNT_FOR_ALL_PAIRS = 5


class Comparison(NamedTuple):
    """What a comparison fits.

    Attributes:
        samples: The rows of the table `samples`, in the order of the matrix's columns.
        matrix: The prepared features.
        design: The contrasts, adjusted for covariates and batches.
        description: What is compared, to follow a verb: `between tumor and normal (41 against 41 samples)`.
    """

    samples: pd.DataFrame
    matrix: Matrix
    design: DiffDesign
    description: str


def read_comparison(inputs: Inputs, params: ComparisonParams, level: str) -> Comparison:
    """Read the comparison that `params` defines, on the features of `level`, and check it for batch effects."""
    samples, labels = read_groups(inputs, params, level)
    codes = pd.Index(labels).get_indexer(samples.label)
    outcomes = np.eye(len(labels))[codes].T[1 if len(labels) == 2 else 0 :] if labels else samples.value.to_numpy()
    grouping = {"groups": codes} if labels else {"outcome": samples.value}
    matrix = prepare_level_matrix(inputs, level, samples, params, **grouping)
    covariate_frame = samples[list(dict.fromkeys(params.covariates))]
    record_encodings(inputs, covariate_frame)
    covariates = build_design_matrix(covariate_frame)
    excluded_columns = [*list_group_columns(params), *params.covariates]
    batches = find_batch_adjustment(
        inputs, ASSAY_BY_LEVEL[level], matrix, outcomes, params, excluded_columns=excluded_columns
    )
    if batches:
        # Unlike `batches.basis`, indicators cancel exactly within a pair on one batch.
        covariates = np.c_[covariates, pd.get_dummies(batches.factors).to_numpy(dtype=float)]

    sizes = [f"{(codes == code).sum():,}" for code in range(len(labels))]
    if not labels:
        design = DiffDesign.from_values(str(params.by), outcomes, covariates)
        subject, size = f"with {params.by}", f"{len(samples):,} samples"
    elif params.paired:
        design = DiffDesign.from_pairs(labels, covariates)
        subject, size = f"between {labels[1]} and {labels[0]}", f"{sizes[1]} against {sizes[0]} samples, paired"
    else:
        is_small = params.contrasts == "auto" and len(labels) <= _MAX_GROUP_COUNT_FOR_ALL_PAIRS
        design = DiffDesign.from_groups(codes, labels, covariates, all_pairs=is_small or params.contrasts == "all")
        subject, size = f"between {labels[1]} and {labels[0]}", f"{sizes[1]} against {sizes[0]} samples"
        if len(labels) > 2:
            subject, size = f"among the {len(labels)} groups of {params.by}", f"{len(samples):,} samples"
    terms = [*params.covariates, *batches.factors]
    adjustment = f", adjusted for {', '.join(terms)}" if terms else ""
    stored_samples = samples[["sample_id", "patient_id", "is_case", "label", "value"]]
    return Comparison(stored_samples, matrix, design, f"{subject} ({size}{adjustment})")
