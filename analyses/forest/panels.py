"""Published expression panels, as comparators of the forest."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.formulas.formula import list_published_formulas, load_published_formula
from methylhouse.analyses.formulas.scoring import predict_with_formula
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.stats.concordance import compute_c_index
from methylhouse.analyses.stats.ranks import compute_auc
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.assays import EXPRESSION
from methylhouse.warehouse.errors import UnknownNameError

_PROSTATE_PANELS = ("prolaris", "oncotype_dx", "decipher", "oncotype_dx_signed", "decipher_signed")
_MIN_MEASURED_FRACTION = 0.8


def compute_panel_scores(inputs: Inputs, samples: pd.DataFrame, params: ForestParams) -> dict[str, pd.Series]:
    """Score the cohort with each requested panel for which at least 80% of the expression values are measured.

    Args:
        inputs: The cohort to query.
        samples: One row per tumor. `auto` selects the prostate panels if any row has a Gleason score.
        params: Supplies `panels`.

    Returns:
        Scores indexed by sample_id, by panel name.

    Raises:
        UnknownNameError: A name in `params.panels` is not a published expression panel.
    """
    is_automatic = params.panels == ("auto",)
    panel_names = params.panels
    if is_automatic:
        panel_names = _PROSTATE_PANELS if samples.gleason.notna().any() else ()
    formulas = {
        name: formula
        for name in list_published_formulas()
        if (formula := load_published_formula(name)).assay == EXPRESSION.name
    }
    if unknown_names := [name for name in panel_names if name not in formulas]:
        raise UnknownNameError("expression panel", unknown_names[0], formulas)
    if not panel_names or inputs.read_samples(EXPRESSION.name, fields=(), required=not is_automatic).empty:
        return {}

    scores = {}
    for name in panel_names:
        prediction = predict_with_formula(inputs, formulas[name])
        if prediction.model_features and np.isfinite(prediction.model_features.values).mean() >= _MIN_MEASURED_FRACTION:
            scores[name] = pd.Series(prediction.value, prediction.samples)
    skipped = ", ".join(name for name in panel_names if name not in scores)
    inputs.record_step("Expression panels", len(scores), f"too few genes measured for {skipped}" if skipped else None)
    return scores


def compare_panels(
    panel_scores: Mapping[str, pd.Series], predictions: pd.DataFrame, case: str
) -> dict[str, pd.DataFrame]:
    """Compare each panel with the forest on the held-out tumors that have both scores.

    Args:
        panel_scores: The result of `compute_panel_scores`.
        predictions: The `predictions` table.
        case: The label of the case group.

    Returns:
        The tables `panel_scores` and `panels`, or no tables if `panel_scores` is empty.
    """
    if not panel_scores:
        return {}
    held_out = predictions[predictions.part != "train"]
    summary_rows, score_tables = [], []
    for name, scores in panel_scores.items():
        score_table = pd.DataFrame({"panel": name, "sample_id": scores.index, "value": scores.to_numpy()})
        score_tables.append(score_table)
        paired = held_out.merge(score_table)
        labeled, followed = paired.dropna(subset="actual"), paired.dropna(subset=["days", "event"])
        is_case = (labeled.actual == case).to_numpy()
        outcome = Outcome.from_arrays(followed.days, followed.event)
        summary = {"panel": name, "n": len(labeled), "followed": len(followed)}
        for prefix, column in (("", "value"), ("forest_", "vote")):
            c_index = compute_c_index(followed[column].to_numpy(), outcome) if outcome.event_count else np.nan
            summary[f"{prefix}auc"] = compute_auc(labeled[column].to_numpy(), is_case)
            summary[f"{prefix}c_index"] = c_index
        summary_rows.append(summary)
    return {"panel_scores": pd.concat(score_tables), "panels": pd.DataFrame(summary_rows)}
