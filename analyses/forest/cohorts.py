"""The AUCs of a forest whose splits each hold out one cohort. No pair of samples spans two cohorts."""

from typing import Any

import numpy as np
import pandas as pd

from methylhouse.analyses.forest.finding import Estimates
from methylhouse.analyses.forest.inputs import ForestInputs
from methylhouse.analyses.forest.splits import SplitResults
from methylhouse.analyses.forest.within_batch import estimate_stratified_auc
from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.framework.result import HELD_OUT_COHORT_PART


def estimate_within_cohort_aucs(inputs: ForestInputs, results: SplitResults) -> Estimates:
    """Estimate each model's overall AUC; none for one cohort."""
    if inputs.cohorts is None:
        return {}
    strata = pd.factorize(inputs.cohorts)[0]
    return {
        (model, "cv", "auc"): estimate_stratified_auc(pd.DataFrame(scores).mean().to_numpy(), inputs.is_case, strata)
        for model, scores in _get_model_scores(results).items()
    }


def list_cohort_metrics(inputs: ForestInputs, results: SplitResults) -> list[dict[str, Any]]:
    """Return each model's AUC in each held-out cohort, as rows of `Result.metrics`; none for one cohort."""
    if inputs.cohorts is None:
        return []
    return [
        {"model": model, "part": HELD_OUT_COHORT_PART, "metric": "auc", "run_cohort": name, **estimate._asdict()}
        for model, scores in _get_model_scores(results).items()
        for name, row in zip(np.unique(inputs.cohorts), scores, strict=True)
        if not np.isnan((estimate := estimate_stratified_auc(row, inputs.is_case, np.zeros(len(row), int))).value)
    ]


def _get_model_scores(results: SplitResults) -> dict[str, FloatArray]:
    return {"molecular": results.votes, "clinical": results.clinical_scores, "combined": results.combined_scores}
