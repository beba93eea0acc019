"""The diagnostics of a forest: proportional hazards, and prognosis beyond T stage."""

import numpy as np
import pandas as pd

from methylhouse.analyses.forest.inputs import ForestInputs
from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.preprocessing.confounding import find_batch_adjustment
from methylhouse.analyses.stats.added_effect import MIN_EVENT_COUNT, estimate_added_effect
from methylhouse.analyses.stats.proportional_hazards import check_proportional_hazards
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.assays import METHYLATION


def check_held_out_votes(
    inputs: Inputs, forest_inputs: ForestInputs, predictions: pd.DataFrame, params: ForestParams, *, has_signal: bool
) -> None:
    """Test proportional hazards and, under the sound protocol, whether T stage explains a prognostic signal.

    Args:
        inputs: Records the diagnostics.
        forest_inputs: The data of the run.
        predictions: The `predictions` table, with the index of `forest_inputs.samples`.
        params: The run's parameters.
        has_signal: Whether the forest tells the groups apart.
    """
    rows = predictions[predictions.part != "train"].dropna(subset=["days", "event"])
    if rows.empty:
        return
    outcome = Outcome.from_arrays(rows.days, rows.event)
    is_called_case = (rows.call == forest_inputs.groups.case).to_numpy()
    inputs.record_diagnostic(check_proportional_hazards(is_called_case, outcome, "the forest's call"))
    if has_signal and params.protocol == "sound" and forest_inputs.groups.is_staged_prognosis:
        inputs.record_diagnostic(_check_t_stage(inputs, forest_inputs, rows, outcome, params))


def check_empty_selection(inputs: Inputs, differential: pd.DataFrame) -> None:
    """Record a failed check if the `differential` table of a run without a forest has CpGs that T stage explains."""
    if differential.follows_t_stage.any():
        message = "T stage defines the groups, and no CpG is shown to differ between them beyond it."
        inputs.record_diagnostic(
            Diagnostic(name="group_definition", outcome="failed", variable="t_stage", message=message)
        )


def _check_t_stage(
    inputs: Inputs, forest_inputs: ForestInputs, rows: pd.DataFrame, outcome: Outcome, params: ForestParams
) -> Diagnostic:
    """Fail unless the votes predict the outcome among tumors of equal T stage, inside and outside the groups."""
    t_stage = forest_inputs.samples.t_stage[rows.index].astype(float)
    betas = forest_inputs.betas.select_subset(samples=rows.sample_id)
    batch = find_batch_adjustment(inputs, METHYLATION.name, betas, outcome.compute_martingale_residuals(), params)
    # Votes that follow T stage are compressed near 0 or 1 within a stage, so their ranks are tested.
    votes_by_stage = rows.vote.groupby(t_stage)
    ranks = ((votes_by_stage.rank() - 0.5) / votes_by_stage.transform("size")).to_numpy(dtype=float)
    effect = estimate_added_effect(ranks, t_stage.to_frame(), outcome, batch.basis)
    if effect is None:
        message = f"T stage defines the groups, and tumors with a T stage have fewer than {MIN_EVENT_COUNT} events."
        return Diagnostic(name="group_definition", outcome="failed", variable="t_stage", message=message)
    relation = "predict" if effect.is_significant else "are not shown to predict"
    return Diagnostic(
        name="group_definition",
        outcome="passed" if effect.is_significant else "failed",
        variable="t_stage",
        statistic=None if np.isnan(effect.z) else effect.z,
        p=None if np.isnan(effect.z) else effect.p,
        message=(
            f"T stage defines the groups, and the votes {relation} {forest_inputs.endpoint} beyond it in "
            f"{effect.patient_count:,} tumors (Cox z)."
        ),
    )
