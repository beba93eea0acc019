"""Reads the patients of `cox`, fits the models, and checks them."""

import numpy as np
import pandas as pd
from lifelines.utils import concordance_index

from methylhouse.analyses.cox.curves import tabulate_curves
from methylhouse.analyses.cox.fit import CoxModel
from methylhouse.analyses.cox.params import CoxParams
from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Claim, Result
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.preprocessing.confounding import find_marker_adjustment
from methylhouse.analyses.preprocessing.outcomes import (
    build_outcome,
    drop_incomplete_cases,
    list_measured_assays,
    select_clinical_columns,
)
from methylhouse.analyses.preprocessing.stored_scores import find_training_samples
from methylhouse.analyses.stats.grouping import is_continuous
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.analyses.stats.proportional_hazards import describe_proportional_hazards
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option
lazy from methylhouse.analyses.preprocessing.duplicates import merge_duplicate_patients

_ALPHA = 0.05
_MIN_EVENT_COUNT = 5
# Below this the likelihood-ratio test rejects too often; below the recommended number the estimates are unstable.
_MIN_EVENTS_PER_COEFFICIENT = 2
_RECOMMENDED_EVENTS_PER_COEFFICIENT = 10


def run_analysis(inputs: Inputs, params: CoxParams, random_streams: RandomStreams) -> Result:
    """Fit each covariate alone and all together.

    Raises:
        UsageError: A variable is an outcome or does not vary, a stratum is continuous, or there are too few events.
    """
    endpoint = inputs.resolve_endpoint(params.endpoint, "os", "recurrence") or next(iter(inputs.endpoints), None)
    if endpoint is None:
        raise UsageError(f"Cohort {inputs.cohort} has no survival data. Load it with `methylhouse ingest clinical`.")
    covariates, strata = params.list_covariates(), list(params.strata)
    spellings = {name.lower(): name for name in (*covariates, *strata)}
    interactions = [
        (spellings[first.lower()], spellings[second.lower()]) for first, second in params.parse_interactions()
    ]
    patients = _read_patients(inputs, params, endpoint, [*covariates, *strata])
    complete = drop_incomplete_cases(inputs, patients, [*covariates, *strata])
    build_outcome(complete, endpoint, _MIN_EVENT_COUNT)
    if constant_names := [name for name in covariates if complete[name].nunique() < 2]:
        raise UsageError(f"{constant_names[0]} has one value among the patients who have every variable. Omit it.")
    model = CoxModel.from_frame(complete, covariates, strata, interactions)
    build_outcome(complete, endpoint, _MIN_EVENTS_PER_COEFFICIENT * model.design.x.shape[1])
    inputs.record_step("Patients in the multivariable model", len(complete), f"{model.outcome.event_count:,} events")

    terms = model.tabulate_estimates()
    univariable = [
        CoxModel.from_frame(patients.dropna(subset=[name, *strata]), [name], strata).tabulate_estimates()
        for name in covariates
    ]
    model_test = model.test_columns(np.ones(len(terms), dtype=bool))
    tests = _test_terms(inputs, params, model, complete, model_test.p)
    _check_model(inputs, model, terms)
    curve_tables = tabulate_curves(patients, covariates, params.times)
    keys = {"model": "cox", "part": "all"}
    return Result(
        finding=_format_finding(model, terms, tests, endpoint, strata),
        claim=_build_claim(model_test.p, endpoint),
        tables={
            "terms": terms,
            "univariable": pd.concat(univariable),
            "tests": tests,
            **curve_tables,
            "patients": curve_tables["patients"].assign(endpoint=endpoint),
        },
        metrics=[
            keys | {"metric": "likelihood_ratio_p", "value": model_test.p},
            keys | {"metric": "apparent_c_index", "value": _compute_apparent_concordance(model)},
        ],
    )


def _read_patients(inputs: Inputs, params: CoxParams, endpoint: str, variables: list[str]) -> pd.DataFrame:
    """Read `variables` and the follow-up from one cancer sample of each followed patient."""
    if params.duplicates == "merge" and METHYLATION.name in list_measured_assays(variables):
        merge_duplicate_patients(inputs)
    patients = inputs.read_samples_with_outcome(endpoint, columns=variables, fields=())
    select_clinical_columns(patients, variables, inputs.endpoints)
    if continuous_names := [name for name in params.strata if is_continuous(patients[name])]:
        raise UsageError(
            t"{continuous_names[0]} is continuous, so it cannot be in {Option('strata')}. "
            t"Divide it with an expression, such as (age > 60)."
        )
    followed = patients[(patients.days >= 0) & patients.event.notna()]
    note = f"{followed.event.sum():,.0f} events; of {len(patients):,} patients"
    inputs.record_step(f"Followed for {endpoint}", len(followed), note)
    if params.fitted == "drop":
        training_ids = set().union(*(find_training_samples(inputs, name, ["train"]) for name in variables))
        if (is_training := followed.sample_id.isin(training_ids)).any():
            inputs.record_step("Left out as a score's training patients", int(is_training.sum()))
            followed = followed[~is_training]
    return followed.reset_index(drop=True)


def _test_terms(
    inputs: Inputs, params: CoxParams, model: CoxModel, patients: pd.DataFrame, model_p: float
) -> pd.DataFrame:
    """Return the table `tests`. The run is confounded if the model's evidence depends on batches."""
    design = model.design
    masks = {term: design.select_columns(term, with_interactions=True) for term in design.variables_by_term}
    tests = pd.DataFrame([model.test_columns(mask) for mask in masks.values()], columns=["chi_square", "df", "p"])
    tests = tests.assign(term=list(masks), q=compute_q_values(tests.p.to_numpy()), batch_p=np.nan)
    batch_means = {term: _compute_batch_means(inputs, params, model, patients, term) for term in masks}
    adjusted_terms = [term for term, means in batch_means.items() if means.size]
    if adjusted_terms:
        covariates = np.hstack(list(batch_means.values()))
        tests["batch_p"] = tests.term.map(
            {term: model.test_columns(masks[term], covariates).p for term in adjusted_terms}
        )
        adjusted_p = model.test_columns(np.ones(design.x.shape[1], dtype=bool), covariates).p
        if model_p < _ALPHA and not adjusted_p < _ALPHA:
            message = f"{' and '.join(adjusted_terms)} and the outcome are related only between batches."
            inputs.record_diagnostic(Diagnostic(name="batch", outcome="failed", p=adjusted_p, message=message))
    holds_within_batches = ~tests.term.isin(adjusted_terms) | (tests.batch_p < _ALPHA)
    return tests.assign(significant=(model_p < _ALPHA) & (tests.q < _ALPHA) & holds_within_batches)


def _compute_batch_means(
    inputs: Inputs, params: CoxParams, model: CoxModel, patients: pd.DataFrame, term: str
) -> FloatArray:
    """Return the batch means of a measured term's columns. There are none unless a batch goes with the outcome."""
    variables = model.design.variables_by_term[term]
    columns = pd.DataFrame(model.design.x[:, model.design.select_columns(term)])
    assays = list_measured_assays(variables)
    if not assays or patients.sample_id.isna().any() or columns.empty:
        return np.empty((len(patients), 0))
    profiled_assay = next(
        (name for name in assays if set(patients.sample_id) <= set(inputs.list_profiled_samples(name))), None
    )
    excluded_columns = [*params.list_covariates(), *params.strata]
    adjustment = find_marker_adjustment(
        inputs, profiled_assay, patients.sample_id, columns[0], model.outcome, params, excluded_columns=excluded_columns
    )
    return np.asarray(adjustment.compute_batch_means(columns)) if adjustment else np.empty((len(patients), 0))


def _check_model(inputs: Inputs, model: CoxModel, terms: pd.DataFrame) -> None:
    for term, test in model.time_tests.iterrows():
        inputs.record_diagnostic(describe_proportional_hazards(term, test.statistic, test.p))
    events_per_coefficient = model.outcome.event_count / len(terms)
    is_enough = events_per_coefficient >= _RECOMMENDED_EVENTS_PER_COEFFICIENT
    consequence = (
        "" if is_enough else f" With fewer than {_RECOMMENDED_EVENTS_PER_COEFFICIENT}, estimates are unstable."
    )
    inputs.record_diagnostic(
        Diagnostic(
            name="events_per_coefficient",
            outcome="passed" if is_enough else "failed",
            statistic=events_per_coefficient,
            message=f"The model has {events_per_coefficient:.1f} events per coefficient.{consequence}",
            is_confounder=False,
        )
    )


def _compute_apparent_concordance(model: CoxModel) -> float:
    """Return Harrell's C of the linear predictor on its own training patients, or NaN for a stratified model."""
    if model.strata is not None or len(model.outcome.event_times) < 2:
        return np.nan
    return float(concordance_index(model.outcome.days, -model.cox_fit.predict(model.design.x), model.outcome.event))


def _build_claim(model_p: float, endpoint: str) -> Claim:
    if np.isnan(model_p):
        return Claim(False, "the model could not be fitted.")
    relation = "are" if model_p < _ALPHA else "are not"
    return Claim(
        model_p < _ALPHA, f"the variables {relation} related to {endpoint} (likelihood ratio p = {model_p:.2g})."
    )


def _format_finding(model: CoxModel, terms: pd.DataFrame, tests: pd.DataFrame, endpoint: str, strata: list[str]) -> str:
    stratification = f", stratified by {' and '.join(strata)}" if strata else ""
    sentences = [
        f"The model of {endpoint} has {len(model.outcome):,} patients and {model.outcome.event_count:,} events"
        f"{stratification}."
    ]
    term_lists = {
        "Significant given the others, after correction": tests.term[tests.significant],
        "Not significant within batches": tests.term[(tests.q < _ALPHA) & (tests.batch_p >= _ALPHA)],
        "Hazard ratios that change over time": terms.term[terms.ph_p < _ALPHA],
        "Without a finite estimate, from collinearity or a level without events": terms.term[terms.p.isna()],
    }
    sentences += [f"{label}: {', '.join(names.unique())}." for label, names in term_lists.items() if len(names)]
    return " ".join(sentences)
