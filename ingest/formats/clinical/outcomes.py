"""The survival outcomes of a table: collected from its endpoints and its follow-up, then validated."""

from collections import Counter
from collections.abc import Sequence
from math import isnan

import pyarrow as pa

from methylhouse.ingest.formats.clinical.columns import CellValues, ClinicalColumns
from methylhouse.ingest.formats.clinical.durations import MAX_DAYS
from methylhouse.ingest.formats.clinical.endpoints import list_mapped_endpoints, parse_endpoints
from methylhouse.ingest.formats.clinical.follow_up import FollowUp
from methylhouse.ingest.formats.clinical.outcome_record import OUTCOME_SCHEMA, Outcome
from methylhouse.ingest.formats.clinical.survival_hint import describe_unrecognized_survival
from methylhouse.warehouse.messages import Option

_MISSING_TIME_PROBLEM = "no time"


def parse_outcomes(
    columns: ClinicalColumns, subjects: CellValues, *, date_order: str | None, expects_survival: bool
) -> pa.Table:
    """Build the rows of `_store.outcomes`, one per record and endpoint.

    Args:
        columns: The table's columns. Unusable outcomes are counted in its `set_aside`.
        subjects: The patient or sample ID of each row.
        date_order: The value of the `date_order` option.
        expects_survival: Whether to note the absence of survival even if no column resembles it.

    Raises:
        InputError: An event code is not recognized, a time has no unit, or a mapping lacks its time or event.
    """
    follow_up = FollowUp(columns, date_order)
    outcomes = list(parse_endpoints(columns, subjects, follow_up))
    mapped_endpoints = list_mapped_endpoints(columns)
    covered_endpoints = mapped_endpoints | {outcome.endpoint for outcome in outcomes}
    if "os" not in covered_endpoints:
        outcomes += follow_up.derive_overall_survival()
    if "recurrence" not in covered_endpoints:
        outcomes += follow_up.derive_recurrence()
    is_explained = follow_up.has_ambiguous_dates or "os" in mapped_endpoints
    is_unrecognized = not is_explained and all(outcome.contact_only for outcome in outcomes)
    if is_unrecognized and (note := describe_unrecognized_survival(columns, is_expected=expects_survival)):
        columns.notes.append(note)
    if not follow_up.has_ambiguous_dates:
        _require_times_for_mapped_events(columns, outcomes)
    outcomes = _drop_redundant_outcomes(_validate_outcomes(outcomes), subjects)

    problems = {
        (subjects[outcome.record], outcome.endpoint, outcome.problem) for outcome in outcomes if outcome.problem
    }
    counts = Counter(f"{endpoint} records: {problem} (see survival_problems)" for _, endpoint, problem in problems)
    for reason, count in sorted(counts.items()):
        columns.set_aside[reason] += count
    return pa.Table.from_pylist([outcome._asdict() for outcome in outcomes], OUTCOME_SCHEMA)


def _require_times_for_mapped_events(columns: ClinicalColumns, outcomes: Sequence[Outcome]) -> None:
    endpoints = {outcome.endpoint for outcome in outcomes}
    for field in columns.mapped_fields:
        endpoint = field.removesuffix("_event")
        if endpoint != field and columns.find_for_field(field) and endpoint not in endpoints:
            mapping = Option("map", f"{endpoint}_days=COLUMN")
            raise columns.table.create_error(t"{field} has no time. Name its column with {mapping}")


def _validate_outcomes(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Drop the outcomes that have neither a time nor an event, and set the `problem` of the unusable ones."""
    followed_records = {outcome.record for outcome in outcomes if outcome.endpoint != "os" and (outcome.days or 0) > 0}
    return [
        _flag_problem(outcome, has_later_endpoint=outcome.record in followed_records)
        for outcome in outcomes
        if outcome.days is not None or outcome.event is not None
    ]


def _flag_problem(outcome: Outcome, *, has_later_endpoint: bool) -> Outcome:
    if outcome.problem:
        return outcome._replace(days=None) if isnan(outcome.days or 0) else outcome
    if outcome.days is None:
        return outcome._replace(problem=_MISSING_TIME_PROBLEM)
    if isnan(outcome.days):
        return outcome._replace(days=None, problem="the time is not a number")
    if outcome.days < 0:
        return outcome._replace(problem="negative time")
    if outcome.days > MAX_DAYS:
        return outcome._replace(problem="a time of over 80 years")
    if outcome.event is None:
        return outcome._replace(problem="no status")
    if outcome.endpoint == "os" and outcome.days == 0 and has_later_endpoint:
        return outcome._replace(problem="time 0, though another endpoint ends later")
    return outcome


def _drop_redundant_outcomes(outcomes: Sequence[Outcome], subjects: CellValues) -> list[Outcome]:
    """Drop each censored outcome without a time if the subject has a valid outcome of the same endpoint."""
    valid_keys = {(subjects[outcome.record], outcome.endpoint) for outcome in outcomes if not outcome.problem}
    return [
        outcome
        for outcome in outcomes
        if outcome.problem != _MISSING_TIME_PROBLEM
        or outcome.event
        or (subjects[outcome.record], outcome.endpoint) not in valid_keys
    ]
