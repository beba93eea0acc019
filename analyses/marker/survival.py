"""Log-rank tests and Cox models of the marker, overall and by subgroup."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray
from methylhouse.analyses.marker.inputs import MarkerInputs, format_subgroup_name
from methylhouse.analyses.stats.adjusted_cox import AdjustedCoxResult, fit_adjusted_cox
from methylhouse.analyses.stats.grouping import is_continuous
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.analyses.stats.survival import Outcome, run_log_rank_test

MIN_EVENTS_PER_TERM = 5


def analyze_survival(
    inputs: MarkerInputs,
    levels: pd.Series,
    strata: Mapping[str, pd.Series],
    subgroup_masks: Mapping[str, BoolArray],
    min_events: int,
) -> dict[str, pd.DataFrame]:
    """Test the marker against survival in each subgroup, on the patients with follow-up.

    Args:
        inputs: The follow-up, marker values and covariates.
        levels: The marker level of each patient. The first category is the reference.
        strata: The category of each patient, by subgroup column, for the interaction tests.
        subgroup_masks: The patient mask of each subgroup. The first subgroup contains all patients.
        min_events: The minimum event count of a subgroup that is tested.

    Returns:
        The tables `survival` and `cox`.
    """
    has_follow_up = inputs.patients[["days", "event"]].notna().all(axis=1).to_numpy()
    outcome = Outcome.from_arrays(inputs.patients.days, inputs.patients.event == 1)
    level_indicators = _encode_indicators(levels, "marker")
    encodings = {"": level_indicators}  # by the suffix of the model name
    if is_continuous(inputs.marker):
        encodings[" per SD"] = (inputs.marker / inputs.marker.std()).to_frame("marker per SD")

    interaction_p_values = {}
    for column_name, categories in strata.items():
        interaction_p = _test_interaction(level_indicators, categories, outcome, has_follow_up)
        for category in categories.cat.categories:
            interaction_p_values[format_subgroup_name(column_name, category)] = interaction_p

    test_rows, term_rows = [], []
    for subgroup, subgroup_mask in subgroup_masks.items():
        mask = subgroup_mask & has_follow_up
        subgroup_outcome, log_rank_p, adjusted_p = outcome[mask], np.nan, np.nan
        if subgroup_outcome.event_count >= min_events:
            log_rank_p = run_log_rank_test(levels[mask].cat.codes, subgroup_outcome).p
            for model_name, model in _fit_cox_models(encodings, inputs.covariates, outcome, mask):
                term_rows += model.terms.assign(subgroup=subgroup, model=model_name).to_dict("records")
                if model_name == "multivariable":
                    adjusted_p = model.p
        test_rows.append(
            {
                "subgroup": subgroup,
                "n": len(subgroup_outcome),
                "events": subgroup_outcome.event_count,
                "p": log_rank_p,
                "adjusted_p": adjusted_p,
                "interaction_p": interaction_p_values.get(subgroup, np.nan),
            }
        )
    tests = pd.DataFrame(test_rows)
    q_values = np.r_[tests.p[0], compute_q_values(tests.p.to_numpy()[1:])]  # The overall test is not corrected.
    return {"survival": tests.assign(q=q_values), "cox": pd.DataFrame(term_rows)}


def _fit_cox_models(
    encodings: Mapping[str, pd.DataFrame], covariates: pd.DataFrame, outcome: Outcome, mask: BoolArray
) -> Iterator[tuple[str, AdjustedCoxResult]]:
    """Yield the name and fit of each model that has enough events among the patients in `mask`."""
    covariates_by_model = {"univariable": covariates[[]]}
    if covariates.shape[1]:
        covariates_by_model["multivariable"] = covariates
    for suffix, marker_terms in encodings.items():
        for model_name, model_covariates in covariates_by_model.items():
            model = fit_adjusted_cox(
                marker_terms[mask], model_covariates[mask], outcome[mask], events_per_term=MIN_EVENTS_PER_TERM
            )
            if model:
                yield model_name + suffix, model


def _encode_indicators(categories: pd.Series, prefix: str) -> pd.DataFrame:
    """Return a 0/1 column named `prefix=category` for each category except the first."""
    return pd.get_dummies(categories, prefix=prefix, prefix_sep="=", drop_first=True, dtype=float)


def _test_interaction(
    marker_terms: pd.DataFrame, categories: pd.Series, outcome: Outcome, has_follow_up: BoolArray
) -> float:
    """Return the likelihood-ratio p value of the marker-by-category terms, or NaN if they cannot be fitted."""
    mask = has_follow_up & categories.notna().to_numpy()
    group_terms = _encode_indicators(categories, "group")
    products = {
        f"{marker_term} x {group_term}": marker_terms[marker_term] * group_terms[group_term]
        for marker_term in marker_terms
        for group_term in group_terms
    }
    if not products:
        return np.nan
    interactions, main_effects = pd.DataFrame(products), marker_terms.join(group_terms)
    model = fit_adjusted_cox(interactions[mask], main_effects[mask], outcome[mask], events_per_term=MIN_EVENTS_PER_TERM)
    return model.p if model else np.nan
