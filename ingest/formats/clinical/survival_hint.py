"""The note for a table in which no survival was recognized, with the mappings that would load it."""

import re

from methylhouse.ingest.formats.clinical import dates
from methylhouse.ingest.formats.clinical.columns import ClinicalColumns, Column
from methylhouse.ingest.formats.clinical.durations import DAYS_PER_UNIT
from methylhouse.ingest.formats.clinical.names import tokenize_name
from methylhouse.warehouse.messages import Message, Option

_TIME_TOKENS = frozenset({"os", "followup", "futime", "time", "death", "dfs", "pfs", "rfs", "dss", "efs"})
_EVENT_TOKENS = frozenset(
    {"os", "status", "event", "censor", "censored", "cens", "fustat", "vital", "outcome", "death"}
)
_OTHER_ENDPOINTS = ("dfs", "pfs", "rfs", "dss", "efs")
_NEUTRAL_TOKENS = frozenset({"patient", "last", "followup", "code", "flag", "indicator", *_OTHER_ENDPOINTS})
_MAX_CODE_COUNT = 6
_MAX_MONTHS = 300


def describe_unrecognized_survival(columns: ClinicalColumns, *, is_expected: bool) -> Message | None:
    """Say that no survival was read, and suggest mappings.

    Args:
        columns: The table's columns.
        is_expected: Whether the table describes patients, and so may be expected to have survival.

    Returns:
        The note, or None if survival is not expected and the table has no likely pair of time and event.
    """
    time_column = next(filter(_has_times, columns.find_by_token(_TIME_TOKENS)), None)
    event_column = next(filter(_has_event_codes, columns.find_by_token(_EVENT_TOKENS)), None)
    date_columns = list(filter(dates.has_dates, columns.find_by_token({"date"})))
    time_tokens = tokenize_name(time_column.name) if time_column else frozenset()
    has_likely_pair = event_column and (time_column or len(date_columns) > 1)
    if not is_expected and not has_likely_pair and "os" not in time_tokens:
        return None
    endpoint = next((name for name in _OTHER_ENDPOINTS if name in time_tokens), "os")
    event_mapping = Option("map", f"{endpoint}_event={event_column.name if event_column else 'COLUMN'}")
    if not time_column and len(date_columns) > 1:
        start_mapping = Option("map", f"start_date={date_columns[0].name}")
        end_mapping = Option("map", f"last_contact_date={date_columns[-1].name}")
        return (
            t"No survival was recognized. If these are its columns, pass {start_mapping} {end_mapping} {event_mapping}."
        )
    unit = next((unit for unit in DAYS_PER_UNIT if unit in time_tokens), None) or _suggest_unit(time_column)
    time_mapping = Option("map", f"{endpoint}_{unit}={time_column.name if time_column else 'COLUMN'}")
    return (
        t"No survival was recognized. For a time in {unit} and a code of 1 for an event, "
        t"pass {time_mapping} {event_mapping}."
    )


def _list_numbers(column: Column) -> list[float]:
    return [float(cell) for cell in column.values if cell and re.fullmatch(r"\d+(\.\d+)?", cell)]


def _has_times(column: Column) -> bool:
    return not tokenize_name(column.name) & {"date", "year", "age"} and max(_list_numbers(column), default=0) > 2


def _has_event_codes(column: Column) -> bool:
    """Test for few distinct codes under a name that is about nothing else, unlike "ER status"."""
    is_generic_name = tokenize_name(column.name) <= _EVENT_TOKENS | _NEUTRAL_TOKENS
    code_count = len(set(filter(None, column.values)))
    return is_generic_name and 0 < code_count <= _MAX_CODE_COUNT and not _has_times(column)


def _suggest_unit(column: Column | None) -> str:
    return "months" if column and max(_list_numbers(column)) <= _MAX_MONTHS else "days"
