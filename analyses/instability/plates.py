"""The paper's batch removal. It names the R package sva but no batch variable, so ComBat removes the plate."""

from dataclasses import replace

import pandas as pd

from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.instability.params import InstabilityParams
from methylhouse.analyses.preprocessing.batches import remove_batch_effect
from methylhouse.warehouse.errors import UsageError


def remove_plate_effect(
    inputs: Inputs, assay: str, matrix: Matrix, samples: pd.DataFrame, params: InstabilityParams
) -> Matrix:
    """Correct `matrix` for plate if `correct_plate` is set and `batch` is not. Where that is impossible, record a step.

    Args:
        inputs: The cohort.
        assay: The assay of `matrix`.
        matrix: Shape (features, samples).
        samples: One row per column of `matrix`.
        params: The run's parameters.
    """
    if not params.correct_plate or params.batch:
        return matrix
    try:
        plate_params = replace(params, batch="plate")
        return remove_batch_effect(inputs, assay, matrix, samples, plate_params, groups=None, outcome=None)
    except UsageError:
        note = "it takes a plate for every sample, two plates, and plates that do not separate tumors from normals"
        inputs.record_step(f"Plates of {assay} not corrected", None, note)
        return matrix
