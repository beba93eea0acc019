"""Association of the forest's held-out votes with survival."""

from typing import Any, NamedTuple

import pandas as pd

from methylhouse.analyses.forest.inputs import ForestInputs
from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.stats.adjusted_cox import fit_adjusted_cox
from methylhouse.analyses.stats.concordance import compute_survival_metrics, compute_time_dependent_auc
from methylhouse.analyses.stats.ranks import compute_auc
from methylhouse.analyses.stats.survival import Outcome, run_log_rank_test

# The parts that get time-dependent metrics. The others contain only the two groups, for which the group AUC applies.
TIME_DEPENDENT_PARTS = ("validation", "all")
_MIN_EVENTS = 5
_MIN_EVENTS_PER_TERM = 2
_BOOTSTRAP_REPLICATES = 500


class SurvivalEvaluation(NamedTuple):
    """The `performance` and `cox` tables, and rows of the `metrics` table."""

    performance: pd.DataFrame
    cox: pd.DataFrame
    metrics: list[dict[str, Any]]


def select_held_out_parts(predictions: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return the rows of `predictions` with follow-up, by held-out part. Parts with fewer than 5 events are omitted.

    If the whole discovery set is cross-validated, the remaining tumors are evaluated only together with it, as `all`:
    on their own they are a sample selected by outcome.
    """
    followed = predictions.dropna(subset=["days", "event"])
    is_cross_validated = followed.part == "cv"
    if not is_cross_validated.any():
        parts = {part: followed[followed.part == part] for part in ("test", "validation")}
    elif is_cross_validated.all():
        parts = {"all": followed}
    else:
        parts = {"cv": followed[is_cross_validated], "all": followed}
    return {part: rows for part, rows in parts.items() if rows.event.sum() >= _MIN_EVENTS}


def evaluate_survival(
    predictions: pd.DataFrame, inputs: ForestInputs, params: ForestParams, random_streams: RandomStreams
) -> SurvivalEvaluation:
    """Evaluate the votes and calls against survival in each held-out part.

    Args:
        predictions: The `predictions` table, with the index of `inputs.samples`.
        inputs: Supplies the case label and the adjustment factors.
        params: Supplies `poor_days`, the horizon of the time-dependent AUC.
        random_streams: The source of the bootstrap resamples.
    """
    case = inputs.groups.case
    performance_rows, cox_rows, metric_rows = [], [], []
    for part, rows in select_held_out_parts(predictions).items():
        outcome = Outcome.from_arrays(rows.days, rows.event)
        votes = rows.vote.to_numpy()
        labeled = rows.dropna(subset="actual")
        performance_rows.append(
            {
                "part": part,
                "n": len(rows),
                "events": outcome.event_count,
                "auc_event": compute_auc(votes, outcome.event),
                "auc_groups": compute_auc(labeled.vote.to_numpy(), (labeled.actual == case).to_numpy()),
                "auc_horizon": compute_time_dependent_auc(votes, outcome, params.poor_days),
                "logrank_p": run_log_rank_test(rows.call, outcome).p,
            }
        )
        call_indicator = (rows.call == case).astype(float).to_frame(f"called {case}")
        factors = inputs.samples.loc[rows.index, inputs.adjustment_columns]
        if model := fit_adjusted_cox(call_indicator, factors, outcome, events_per_term=_MIN_EVENTS_PER_TERM):
            cox_rows += model.terms.assign(part=part).to_dict("records")
        if part in TIME_DEPENDENT_PARTS:
            resamples = random_streams.draw_resamples(f"bootstrap {part}", len(rows), _BOOTSTRAP_REPLICATES)
            metrics = compute_survival_metrics(
                {"molecular": votes}, outcome, part=part, resamples=resamples, horizons=[params.poor_days]
            )
            metric_rows += metrics.to_dict("records")
    return SurvivalEvaluation(pd.DataFrame(performance_rows), pd.DataFrame(cox_rows), metric_rows)
