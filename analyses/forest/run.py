"""Reads and validates the inputs of the forest analysis, and runs the fit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from methylhouse.analyses.forest.checks import check_empty_selection, check_held_out_votes
from methylhouse.analyses.forest.fit import fit_forest_analysis
from methylhouse.analyses.forest.groups import (
    Groups,
    assign_column_groups,
    assign_prognosis_groups,
    is_perfect_separator,
)
from methylhouse.analyses.forest.inputs import ForestInputs
from methylhouse.analyses.forest.panels import compute_panel_scores
from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.framework.arrays import BoolArray, StringArray
from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import STUDY_TISSUE, Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.preprocessing.confounding import find_batch_adjustment
from methylhouse.analyses.preprocessing.outcomes import list_clinical_fields, select_clinical_columns
from methylhouse.analyses.preprocessing.prepare import prepare_betas
from methylhouse.analyses.preprocessing.stored_scores import find_training_samples
from methylhouse.analyses.stats.design import describe_encodings
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option, format_command_option, render_message
from methylhouse.warehouse.variable_names import list_lowercase_sources

_MIN_GROUP_SIZE = 5


def run_analysis(inputs: Inputs, params: ForestParams, random_streams: RandomStreams) -> Result:
    """Define the groups and the discovery set, and fit the forest unless a group has fewer than five samples.

    Args:
        inputs: The cohort to query.
        params: The options of the run.
        random_streams: The source of all random draws.

    Raises:
        UsageError: The groups cannot be defined, or a predictor leaks them.
    """
    endpoint = _resolve_endpoint(inputs, params)
    samples = _read_samples(inputs, endpoint, params)
    groups = _assign_groups(inputs, samples, endpoint, params)
    covariate_columns = _select_usable_columns(
        inputs, "Covariates", samples, params.covariates, groups.defining_columns
    )

    is_discovery = _select_discovery_set(samples, groups, covariate_columns, params)
    discovery_samples, discovery_labels = samples[is_discovery], groups.labels[is_discovery]
    group_sizes = {label: int((discovery_labels == label).sum()) for label in (groups.control, groups.case)}
    size_summary = " and ".join(f"{size:,} {label}" for label, size in group_sizes.items())
    inputs.record_step("Discovery set", len(discovery_samples), size_summary)
    if min(group_sizes.values()) < _MIN_GROUP_SIZE:
        return Result(finding=_describe_small_groups(size_summary, params), stopped_at="Discovery set")

    _reject_leaking_predictors(inputs, discovery_samples, groups, params)
    is_case = (discovery_labels == groups.case).to_numpy()
    cohorts = inputs.read_cohort_labels(discovery_samples.sample_id)
    if cohorts is not None and any(len(set(is_case[cohorts != name])) < 2 for name in set(cohorts)):
        raise UsageError(
            "Only one cohort has both groups after quality control, so none can be held out. Run it alone."
        )
    clinical_columns = list(select_clinical_columns(discovery_samples, params.clinical, inputs.endpoints))
    leaking_columns = groups.defining_columns | {
        source
        for name in clinical_columns
        if is_perfect_separator(discovery_samples[name], is_case)
        for source in list_lowercase_sources(name)
    }
    betas = prepare_betas(inputs, samples, params, outcome=groups.labels)
    clinical_columns = _select_usable_columns(
        inputs, "Factors of the clinical model", discovery_samples, clinical_columns, leaking_columns
    )
    adjustment_columns, panel_scores = [], {}
    if endpoint and cohorts is None:
        adjustment_columns = _select_usable_columns(inputs, "Factors of the Cox model", samples, params.adjust, set())
        panel_scores = compute_panel_scores(inputs, samples, params)
    batch = find_batch_adjustment(
        inputs,
        METHYLATION.name,
        betas.select_subset(samples=discovery_samples.sample_id),
        is_case,
        params,
        excluded_columns=groups.defining_columns,
    )
    forest_inputs = ForestInputs(
        samples=samples,
        betas=betas,
        groups=groups,
        is_discovery=is_discovery,
        batch=batch,
        endpoint=endpoint,
        covariate_columns=covariate_columns,
        clinical_columns=clinical_columns,
        adjustment_columns=adjustment_columns,
        panel_scores=panel_scores,
        query_nearest_genes=partial(_query_nearest_genes, inputs),
        cohorts=cohorts,
    )
    result = fit_forest_analysis(forest_inputs, params, random_streams)
    if "predictions" in result.tables:
        has_signal = result.claim is not None and result.claim.has_signal
        check_held_out_votes(inputs, forest_inputs, result.tables["predictions"], params, has_signal=has_signal)
    else:
        check_empty_selection(inputs, result.tables["differential"])
    if inputs.is_confounded:
        return replace(result, tables={name: rows for name, rows in result.tables.items() if name != "candidates"})
    return result


def list_assays(params: ForestParams) -> list[str]:
    """Return the assay of the forest."""
    return [METHYLATION.name]


def check_cohort(inputs: Inputs, params: ForestParams) -> None:
    """Require options that allow holding out cohorts, and five samples of each group in this one."""
    if params.keep == "best" or params.per_group:
        raise UsageError(
            t"Several cohorts are validated by holding out each in turn. Omit {Option('keep', 'best')}, "
            t"{Option('per_group')} and {Option('protocol', 'paper')}."
        )
    endpoint = _resolve_endpoint(inputs, params) if params.by is None else None
    samples = inputs.read_samples_with_outcome(
        endpoint,
        METHYLATION.name,
        tissue=None if _compares_tissues(params) else STUDY_TISSUE,
        columns=[params.by] if params.by else [],
        fields=["t_stage"],
    )
    groups = _assign_groups(inputs, samples, endpoint, params)
    for label in (groups.control, groups.case):
        if (size := (groups.labels == label).sum()) < _MIN_GROUP_SIZE:
            raise UsageError(f"The group {label} has {size} samples, and needs {_MIN_GROUP_SIZE}.")


def _assign_groups(inputs: Inputs, samples: pd.DataFrame, endpoint: str | None, params: ForestParams) -> Groups:
    if params.by is None:
        return assign_prognosis_groups(inputs, samples, str(endpoint), params)
    return assign_column_groups(samples, params.by, params.groups)


def _compares_tissues(params: ForestParams) -> bool:
    return (params.by or "").lower() == "tissue"


def _resolve_endpoint(inputs: Inputs, params: ForestParams) -> str | None:
    """Return the survival endpoint. It is optional for groups from a column, and invalid for tissues."""
    if params.by is not None and params.endpoint is None:
        return None if _compares_tissues(params) else inputs.resolve_endpoint(None, "recurrence", "os")
    try:
        endpoint = inputs.resolve_endpoint(params.endpoint or "recurrence")
    except UsageError as error:
        raise UsageError(
            t"{error} Set {Option('endpoint')}, or define two groups from a column with {Option('by')}."
        ) from None
    if _compares_tissues(params):
        raise UsageError(
            t"{Option('by', 'tissue')} cannot be combined with {Option('endpoint')}, because the tissues of a patient "
            t"have the same outcome. Omit {Option('endpoint')}."
        )
    return endpoint


def _read_samples(inputs: Inputs, endpoint: str | None, params: ForestParams) -> pd.DataFrame:
    columns = [*params.covariates, *params.features, *(params.clinical or ()), *params.adjust]
    if params.by:
        columns.append(params.by)
    tissue = None if _compares_tissues(params) else STUDY_TISSUE
    # T stage defines the prognosis groups, and a Gleason score selects the default expression panels.
    fields = ["t_stage", "gleason", *params.filter_fields, *list_clinical_fields(params.clinical)]
    samples = inputs.read_samples_with_outcome(
        endpoint, METHYLATION.name, tissue=tissue, columns=columns, fields=fields
    )
    step = "Tumors with methylation" if tissue else "Samples with methylation"
    follow_up_note = f"{samples.days.count():,} followed for {endpoint}, with {samples.event.sum():,.0f} events"
    inputs.record_step(step, len(samples), follow_up_note if endpoint else None)
    return samples


def _select_usable_columns(
    inputs: Inputs, step: str, samples: pd.DataFrame, columns: Sequence[str], defining_columns: set[str]
) -> list[str]:
    """Return the `columns` that vary and are not in `defining_columns`, and record the selection as `step`."""
    varying = [name for name in dict.fromkeys(columns) if samples[name].nunique() > 1]
    usable = [name for name in varying if not list_lowercase_sources(name) & defining_columns]
    excluded_by_reason = {
        "defining the groups": [name for name in varying if name not in usable],
        "missing or constant": [name for name in columns if name not in varying],
    }
    notes = [describe_encodings(samples[usable])] if usable else []
    notes += [f"left out as {reason}: {', '.join(names)}" for reason, names in excluded_by_reason.items() if names]
    inputs.record_step(step, len(usable), "; ".join(notes) or None)
    return usable


def _select_discovery_set(
    samples: pd.DataFrame, groups: Groups, covariate_columns: list[str], params: ForestParams
) -> BoolArray:
    is_eligible = groups.labels.notna()
    if params.gaps == "drop":
        is_eligible &= samples[covariate_columns].notna().all(axis=1)
    if params.per_group is not None:
        is_eligible &= is_eligible.groupby(groups.labels.fillna("")).cumsum() <= params.per_group
    is_discovery: BoolArray = is_eligible.to_numpy(dtype=bool)
    return is_discovery


def _describe_small_groups(size_summary: str, params: ForestParams) -> str:
    finding = t"No forest was grown: the groups hold {size_summary} samples, and each needs {_MIN_GROUP_SIZE}."
    if params.by is None:
        finding += t" Try other cut-offs or another {Option('endpoint')}."
    return render_message(finding, format_command_option)


def _reject_leaking_predictors(
    inputs: Inputs, discovery_samples: pd.DataFrame, groups: Groups, params: ForestParams
) -> None:
    """Raise `UsageError` for a feature that defines the groups, or a score trained on discovery samples."""
    features = select_clinical_columns(discovery_samples, params.features, inputs.endpoints)
    if defining_features := [name for name in features if list_lowercase_sources(name) & groups.defining_columns]:
        raise UsageError(t"Column {defining_features[0]} defines the groups. Remove it from {Option('features')}.")
    if params.select_on != "train":
        return
    for name in (*params.features, *params.covariates, *(params.clinical or ())):
        if discovery_samples.sample_id.isin(find_training_samples(inputs, name, ("train", "cv"))).any():
            raise UsageError(
                t"{name} was trained on the outcomes of tumors in the discovery set, so it would leak into the test "
                t"sets. Omit it, or exclude its training tumors with {Option('where')}."
            )


def _query_nearest_genes(inputs: Inputs, probes: StringArray) -> pd.DataFrame:
    return inputs.run_query(
        "SELECT probe_id, gene, tss_distance FROM probe_genes WHERE nearest AND probe_id IN (SELECT unnest($probes))",
        reads=[Dependency.PROBE_GENES],
        probes=list(probes),
    )
