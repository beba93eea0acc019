"""Survival endpoints that have a time column and an event column."""

import re
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from methylhouse.ingest.formats.clinical.columns import CellValues, ClinicalColumns, Column
from methylhouse.ingest.formats.clinical.durations import (
    DAYS_PER_UNIT,
    Days,
    create_unit_error,
    may_be_months,
    parse_days,
)
from methylhouse.ingest.formats.clinical.events import Events, decode_events, has_flags, orient_events
from methylhouse.ingest.formats.clinical.follow_up import FollowUp
from methylhouse.ingest.formats.clinical.outcome_record import Outcome
from methylhouse.ingest.formats.identifiers import BARCODE_PATTERN, is_majority_match
from methylhouse.warehouse.messages import Option

_ENDPOINT_SYNONYMS = frozendict(survival="os", overall_survival="os", bcr="recurrence")
_OCCURRENCES = ("recurrence", "relapse", "progression")
# Any other endpoint needs an <endpoint>_event column or a mapping: smoking_years with smoking_status is not one.
_STANDARD_ENDPOINTS = (
    *("os", "dss", "css", "dfi", "pfi", "dfs", "pfs", "rfs", "efs", "mfs", "dmfs", "bfs", "bcrfs"),
    *_OCCURRENCES,
)
_FOLLOW_UP_STEMS = ("death", "last_contact")
_UNSTATED_UNITS = ("time", "ind")
_MAX_TIME_RATIO = 5  # between two columns that both give the time of death; the nearest units differ by 7
_TIME_TOLERANCE_DAYS = 31  # a time in whole months is this imprecise


class _TimeColumn(NamedTuple):
    """A candidate for the time of an endpoint.

    Attributes:
        endpoint: The endpoint's name.
        prefix: The prefix of the names of its columns.
        unit: A key of `DAYS_PER_UNIT`, or one of `_UNSTATED_UNITS`.
        column: The column.
    """

    endpoint: str
    prefix: str
    unit: str
    column: Column


def parse_endpoints(columns: ClinicalColumns, subjects: CellValues, follow_up: FollowUp) -> Iterator[Outcome]:
    """Parse the endpoints that have a time column and an event column.

    The pairs are `<endpoint>_days`, `_months` or `_years` with `_event` or `_status`; TCGA's `OS.time` with `OS`; and
    Xena's `_OS` with `_OS_IND`.

    Args:
        columns: The table's columns.
        subjects: The patient or sample ID of each row.
        follow_up: The evidence against which overall survival is checked.

    Raises:
        InputError: The unit of a time or the meaning of a code is unclear, or a mapped time has no event.
    """
    is_in_days = "_PATIENT" in columns.table.header or is_majority_match(list(filter(None, subjects)), BARCODE_PATTERN)
    candidates = sorted(_find_time_columns(columns), key=lambda time: time.unit == "time" and not is_in_days)
    used_endpoints: set[str] = set()
    used_indexes: set[int] = set()
    for time in candidates:
        if time.endpoint in used_endpoints or (time.column.index in used_indexes and not time.column.is_mapped):
            continue
        event_column = _find_event_column(columns, time, follow_up)
        if event_column is None:
            if time.column.is_mapped:
                mapping = Option("map", f"{time.endpoint}_event=COLUMN")
                cause = t"{time.prefix}_{time.unit} has no event. Name its column with {mapping}"
                raise columns.table.create_error(cause)
            continue
        used_endpoints.add(time.endpoint)
        used_indexes.add(time.column.index)
        days = _parse_times(columns, time, is_in_days=is_in_days)
        evidence = follow_up.list_evidence(event_column) if time.endpoint == "os" else []
        events = orient_events(columns, event_column, time.endpoint, evidence)
        columns.record_sources(time.endpoint, time.column, event_column)
        problems: CellValues = [None] * columns.row_count
        if time.endpoint == "os":
            _require_consistent_unit(columns, time.column, days, events, follow_up)
            problems = _find_status_conflicts(days, events, event_column, follow_up)
        elif time.endpoint in _OCCURRENCES:
            # A time to recurrence is often empty for the censored.
            last_days = follow_up.get_last_days()
            days = [last_days[row] if day is None and events[row] == 0 else day for row, day in enumerate(days)]
        for row in range(columns.row_count):
            yield Outcome(row, time.endpoint, days[row], events[row], problems[row])
    if used_endpoints:
        _note_times_without_events(columns, candidates, used_endpoints, used_indexes)


def list_mapped_endpoints(columns: ClinicalColumns) -> set[str]:
    """Return the endpoints whose time the `map` option names or disables."""
    mapped_times = (
        re.fullmatch(rf"(\w+?)(?:_time)?_({'|'.join(DAYS_PER_UNIT)})", key) for key in columns.mapped_fields
    )
    return {_ENDPOINT_SYNONYMS.get(match[1], match[1]) for match in mapped_times if match}


def _find_time_columns(columns: ClinicalColumns) -> Iterator[_TimeColumn]:
    """Yield the mapped times, then the columns named `<prefix>_<unit>`, then other spellings of standard endpoints."""
    mapped_endpoints = list_mapped_endpoints(columns)
    for key in dict.fromkeys([*columns.mapped_fields, *columns.indexes_by_key]):
        match = re.fullmatch(r"(\w+?)(?:_time)?_(days|weeks|months|years|time|ind)", key)
        if not match or match[1] in (*_FOLLOW_UP_STEMS, "age"):
            continue
        prefix, unit = match.groups()
        endpoint = _ENDPOINT_SYNONYMS.get(prefix.removeprefix("cdr_"), prefix.removeprefix("cdr_"))
        if key in columns.mapped_fields:
            time_columns = columns.find_for_field(key) if unit in DAYS_PER_UNIT else []
        elif endpoint in mapped_endpoints or key == "donor_survival_time":
            time_columns = []
        else:
            time_columns = columns.find_by_exact_name(prefix if unit == "ind" else key)
        yield from (_TimeColumn(endpoint, prefix, unit, column) for column in time_columns)
    for endpoint in _STANDARD_ENDPOINTS:
        for unit in (*DAYS_PER_UNIT, "time") if endpoint not in mapped_endpoints else ():
            keys = (f"{endpoint}_{word}_{unit}" for word in ("", "time", "duration", "status"))
            # TCGA's days_to_recurrence is read with its other follow-up columns.
            for column in columns.find_by_name(*keys):
                if endpoint != "recurrence" or unit != "days":
                    yield _TimeColumn(endpoint, endpoint, unit, column)


def _find_event_column(columns: ClinicalColumns, time: _TimeColumn, follow_up: FollowUp) -> Column | None:
    field = f"{time.endpoint}_event"
    if field in columns.mapped_fields:
        return next(iter(columns.find_for_field(field)), None)
    is_standard = time.endpoint in _STANDARD_ENDPOINTS
    find_columns = columns.find_by_name if is_standard else columns.find_by_exact_name
    candidates = find_columns(f"{time.prefix}_event")
    if is_standard or time.column.is_mapped or time.endpoint.endswith("_survival"):
        candidates += find_columns(f"{time.prefix}_status")
        # The endpoint's bare name may also head a second time.
        bare_columns = find_columns(f"{time.prefix}_ind" if time.unit == "ind" else time.prefix)
        candidates += [column for column in bare_columns if not _has_times(column)]
    if time.endpoint == "os":
        candidates += [*follow_up.status_columns, *filter(has_flags, columns.find_by_name("event"))]
    return next((column for column in candidates if column.index != time.column.index), None)


def _has_times(column: Column) -> bool:
    times = [cell for cell in column.values if cell and re.fullmatch(r"\d\d+(\.\d+)?|\d\.\d*[1-9]\d*", cell)]
    return 2 * len(times) > sum(cell is not None for cell in column.values)


def _parse_times(columns: ClinicalColumns, time: _TimeColumn, *, is_in_days: bool) -> Days:
    """Convert `time` to days. `is_in_days` tells whether the source, TCGA or Xena, has days where it states no unit."""
    if time.unit == "time" and not is_in_days:
        mapping = Option("map", f"{time.endpoint}_days={time.column.name}")
        raise columns.table.create_error(
            t"the unit of {time.column.name} is not stated. "
            t"Give it with {mapping} (or {time.endpoint}_months, {time.endpoint}_years)"
        )
    days = parse_days(columns, time.column, "days" if time.unit in _UNSTATED_UNITS else time.unit, time.endpoint)
    is_original = bool({"_PATIENT", "bcr_patient_barcode"} & set(columns.table.header))
    if time.unit == "time" and not is_original and may_be_months(days):
        raise create_unit_error(columns, time.column, time.endpoint, "its values are small enough to be months")
    if time.unit == "days" and not time.column.is_mapped and may_be_months(days):
        mapping = Option("map", f"{time.endpoint}_months={time.column.name}")
        columns.notes.append(
            t"All times in {time.column.name} are under six months. If they are months, pass {mapping}."
        )
    return days


def _require_consistent_unit(
    columns: ClinicalColumns, time_column: Column, days: Days, events: Events, follow_up: FollowUp
) -> None:
    """Check that the times of overall survival have the scale of the table's times of death and last contact."""
    ratios = []
    for row, day in enumerate(days):
        reference_day = (follow_up.death if events[row] else follow_up.contact).days[row]
        if day and reference_day and day > 0 and reference_day > 0:
            ratios.append(day / reference_day)
    sources = [*follow_up.death.sources, *follow_up.contact.sources]
    is_other_source = all(column.index != time_column.index for column in sources)
    # A longer time is no evidence: in TCGA, the other columns may be from enrollment.
    if len(ratios) > 1 and is_other_source and median(ratios) < 1 / _MAX_TIME_RATIO:
        cause = f"its times are about {1 / median(ratios):.0f} times shorter than those of {sources[0].name}"
        raise create_unit_error(columns, time_column, "os", cause)


def _find_status_conflicts(days: Days, events: Events, event_column: Column, follow_up: FollowUp) -> CellValues:
    """Return the problem of each row whose overall survival contradicts its vital status or its time of death."""
    status_column = next((column for column in follow_up.status_columns if column.index != event_column.index), None)
    statuses = decode_events(status_column, "os") if status_column else [None] * len(days)
    problems: CellValues = []
    for row, (day, event, status) in enumerate(zip(days, events, statuses, strict=True)):
        death_day, contact_day = follow_up.death.days[row], follow_up.contact.days[row]
        is_dead = status == 1 or (death_day or 0) > 0
        # A death after the end of the study is consistent with censoring, and one after a visit with its status.
        if day is not None and event == 0 and is_dead and not (death_day or 0) > day + _TIME_TOLERANCE_DAYS:
            problems.append("censored, but recorded as dead")
        elif day is not None and event == 1 and status == 0:
            is_status_older = contact_day is not None and contact_day < day - _TIME_TOLERANCE_DAYS
            problems.append(None if is_status_older else "a death, but recorded as alive")
        else:
            problems.append(None)
    return problems


def _note_times_without_events(
    columns: ClinicalColumns, candidates: list[_TimeColumn], used_endpoints: set[str], used_indexes: set[int]
) -> None:
    unused_times = {
        time.endpoint: time.column
        for time in candidates
        if time.endpoint in _STANDARD_ENDPOINTS and time.endpoint not in used_endpoints
        if time.column.index not in used_indexes and time.unit in DAYS_PER_UNIT and any(time.column.values)
    }
    for endpoint, column in unused_times.items():
        mapping = Option("map", f"{endpoint}_event=COLUMN")
        columns.notes.append(t"{column.name} was not read, because no column gives its event. Name one with {mapping}.")
