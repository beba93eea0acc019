"""Overall survival and recurrence, derived from a status and the times or dates of death and last contact."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan, nan
from typing import NamedTuple

from methylhouse.ingest.formats.clinical import dates
from methylhouse.ingest.formats.clinical.columns import ClinicalColumns, Column
from methylhouse.ingest.formats.clinical.durations import DAYS_PER_UNIT, Days, parse_days, select_latest_days
from methylhouse.ingest.formats.clinical.events import (
    Events,
    decode_events,
    find_vital_status_columns,
    has_flags,
    orient_events,
    parse_events,
)
from methylhouse.ingest.formats.clinical.outcome_record import Outcome

_DEATH_DAY_COLUMNS = ("days_to_death", "death_from_initial_pathologic_diagnosis_date")
_CONTACT_DAY_COLUMNS = (
    *("days_to_last_followup", "days_to_last_follow_up", "last_contact_days_to", "days_to_follow_up"),
    *("days_to_last_known_alive", "last_contact_days"),
    "last_communication_contact_from_initial_pathologic_diagnosis_date",
)
# ICGC's times are in days. Its survival time ends at death or, for the living, at the last contact.
_ICGC_SURVIVAL_COLUMN = "donor_survival_time"
_ICGC_CONTACT_COLUMN = "donor_interval_of_last_followup"
_DEATH_STEMS = ("death", "time_to_death")
_CONTACT_STEMS = (
    *("followup", "followup_time", "followup_duration", "followup_length", "last_followup", "time_to_last_followup"),
    *("last_contact", "time_to_last_contact"),
)
_START_DATE_COLUMNS = (
    *("diagnosis_date", "initial_diagnosis_date", "first_diagnosis_date", "primary_diagnosis_date", "surgery_date"),
    *("operation_date", "op_date", "resection_date", "randomization_date", "randomisation_date", "enrollment_date"),
    *("enrolment_date", "inclusion_date", "entry_date", "treatment_start_date", "start_date", "diagnosis", "surgery"),
)
_DEATH_DATE_COLUMNS = ("death_date", "deceased_date", "date_died", "dod", "death", "died")
_CONTACT_DATE_COLUMNS = (
    *("last_contact_date", "last_followup_date", "followup_date", "last_seen_date", "last_visit_date"),
    *("last_known_alive_date", "last_alive_date", "censoring_date", "death_or_last_contact_date"),
    *("death_or_last_followup_date", "last_contact", "last_followup", "last_seen", "last_visit"),
)
_RECURRENCE_DATE_COLUMNS = ("recurrence_date", "first_recurrence_date", "relapse_date")
_RECURRENCE_FLAG_COLUMNS = (
    *("biochemical_recurrence", "biochemical_recurrence_indicator", "recurrence", "recurrence_status", "relapse"),
)
_RECURRENCE_DAY_COLUMNS = ("days_to_first_biochemical_recurrence", "days_to_biochemical_recurrence_first")
_NEW_TUMOR_DAY_COLUMNS = ("days_to_new_tumor_event_after_initial_treatment", "new_tumor_event_dx_days_to")
_INVALID_DATE_PROBLEM = "a date is missing, incomplete or invalid"


@dataclass(frozen=True)
class Timeline:
    """The days from the start of follow-up to one kind of occurrence.

    Attributes:
        sources: The columns that were read. It is empty if the table has none.
        days: One item per row.
        is_from_dates: Whether the days are differences of calendar dates.
    """

    sources: Sequence[Column]
    days: Days
    is_from_dates: bool = False


class _DatedTimelines(NamedTuple):
    death: Timeline
    contact: Timeline
    recurrence: Timeline


class FollowUp:
    """What a table records about each row's vital status, death and last contact.

    Args:
        columns: The table's columns.
        date_order: The value of the `date_order` option.

    Attributes:
        status_columns: The columns that give the vital status, best first.
        death: The days to death, from columns of times.
        contact: The days to the last contact, from columns of times.
        has_ambiguous_dates: Whether dates were needed, and left unread because their order is unknown.
    """

    def __init__(self, columns: ClinicalColumns, date_order: str | None) -> None:
        self._columns, self._date_order = columns, date_order
        self.has_ambiguous_dates = False
        self.status_columns = find_vital_status_columns(columns)
        self.death = self._read_timeline("death", _DEATH_DAY_COLUMNS, _DEATH_STEMS)
        # Other than TCGA's, a follow-up time without a status may have another origin than the cohort's survival.
        if self.status_columns or self.death.sources or "os_event" in columns.mapped_fields:
            day_keys = (*_CONTACT_DAY_COLUMNS, _ICGC_CONTACT_COLUMN, _ICGC_SURVIVAL_COLUMN)
            self.contact = self._read_timeline("last_contact", day_keys, _CONTACT_STEMS)
        else:
            self.contact = self._read_timeline("last_contact", _CONTACT_DAY_COLUMNS, ())
        self._start_dates = self._find_dates("start_date", _START_DATE_COLUMNS)[:1]
        self._death_dates = self._find_dates("death_date", _DEATH_DATE_COLUMNS)
        self._contact_dates = self._find_dates("last_contact_date", _CONTACT_DATE_COLUMNS)
        self._recurrence_dates = self._find_dates("recurrence_date", _RECURRENCE_DATE_COLUMNS)[:1]

    def get_last_days(self) -> Days:
        """Return the days to each row's death or last contact."""
        return select_latest_days([self.death.days, self.contact.days], self._columns.row_count)

    def list_evidence(self, event_column: Column) -> list[tuple[str, Events]]:
        """List what the columns other than `event_column` show about deaths, as (column name, events)."""
        status_columns = [column for column in self.status_columns if column.index != event_column.index]
        evidence = [(column.name, decode_events(column, "os")) for column in sorted(status_columns, key=has_flags)]
        if self.death.sources:
            deaths: Events = [1 if day is not None and day > 0 else None for day in self.death.days]
            evidence.append((self.death.sources[0].name, deaths))
        evidence += [(column.name, [1 if cell else None for cell in column.values]) for column in self._death_dates]
        return evidence

    def derive_overall_survival(self) -> Iterator[Outcome]:
        """Yield an outcome for each row that has a status, a death or a last contact."""
        columns, death, contact = self._columns, self.death, self.contact
        if not contact.sources and self._dated_timelines:
            contact = self._dated_timelines.contact
            death = death if death.sources else self._dated_timelines.death
        status_column = self._select_status_column()
        if not contact.sources and not (status_column and death.sources):
            return
        columns.record_sources("os", status_column, *death.sources, *contact.sources)
        events: Events = [None] * columns.row_count
        if status_column:
            events = orient_events(columns, status_column, "os", self.list_evidence(status_column))
        for row, event in enumerate(events):
            death_day, contact_day = death.days[row], contact.days[row]
            if death_day is not None:
                problem = "alive, with a date of death" if event == 0 else _get_date_problem(death, row)
                yield Outcome(row, "os", death_day, 1, problem)
            elif event == 1 and death.sources:
                yield Outcome(row, "os", None, 1, "dead, with no date of death")
            elif not status_column and any(column.values[row] for column in self._death_dates):
                yield Outcome(row, "os", None, 1, "dead, with a date but no time of death")
            elif status_column:
                yield Outcome(row, "os", contact_day, event, _get_date_problem(contact, row))
            elif contact_day is not None and (contact_day >= 0 or death.sources):
                problem = _get_date_problem(contact, row)
                yield Outcome(row, "os", contact_day, 0, problem, contact_only=not death.sources)

    def derive_recurrence(self) -> Iterator[Outcome]:
        """Yield the outcomes of recurrence from its flag and date.

        A date implies an event regardless of the flag, because the flag is from enrollment and the date from a later
        visit. A flag without a date uses the date of the first new tumor event, if there is one.
        """
        columns = self._columns
        flag_columns = columns.find_for_field("recurrence_event", *_RECURRENCE_FLAG_COLUMNS)[:1]
        day_columns = columns.find_by_name(*_RECURRENCE_DAY_COLUMNS)
        if flag_columns and not day_columns:
            day_columns = columns.find_by_name("days_to_recurrence")
        death, contact, recurrence = self.death, self.contact, self._combine_days(day_columns, "recurrence")
        dated_timelines = self._dated_timelines if self._recurrence_dates and not day_columns else None
        if dated_timelines and dated_timelines.contact.sources:
            death, contact, recurrence = dated_timelines
        if not recurrence.sources:
            return
        columns.record_sources("recurrence", *flag_columns, *recurrence.sources)
        new_tumor = self._combine_days(columns.find_by_name(*_NEW_TUMOR_DAY_COLUMNS), "recurrence")
        censoring_days = select_latest_days([death.days, contact.days], columns.row_count)
        flags: Events = [0 if recurrence.is_from_dates else None] * columns.row_count
        if flag_columns:
            flags = parse_events(columns, flag_columns[0], "recurrence")
        for row, flag in enumerate(flags):
            day = recurrence.days[row]
            if day is None and flag == 1:
                day = new_tumor.days[row]
            if day is not None or flag == 1:
                problem = "recurred, with no date" if day is None else _get_date_problem(recurrence, row)
                yield Outcome(row, "recurrence", day, 1, problem)
            elif flag == 0:
                yield Outcome(row, "recurrence", censoring_days[row], 0)

    def _select_status_column(self) -> Column | None:
        """Select the vital status, or else a column of flags named "status" or "event" that the deaths confirm."""
        if "os_event" in self._columns.mapped_fields:
            return next(iter(self._columns.find_for_field("os_event")), None)
        if self.status_columns:
            return next((column for column in self.status_columns if any(column.values)), self.status_columns[0])
        for column in filter(has_flags, self._columns.find_by_name("status", "event", "os")):
            events = decode_events(column, "os")
            for _, deaths in self.list_evidence(column):
                if {event for event, death in zip(events, deaths, strict=True) if death} - {None}:
                    return column
        return None

    def _read_timeline(self, stem: str, day_keys: Sequence[str], name_stems: Sequence[str]) -> Timeline:
        """Read the columns mapped to `<stem>_<unit>`, or else those in the first unit that the table has."""
        columns = self._columns
        mapped_units = [unit for unit in DAYS_PER_UNIT if f"{stem}_{unit}" in columns.mapped_fields]
        for unit in mapped_units or DAYS_PER_UNIT:
            keys = [*(day_keys if unit == "days" else ()), *(f"{name_stem}_{unit}" for name_stem in name_stems)]
            if sources := columns.find_for_field(f"{stem}_{unit}", *keys):
                return self._combine_days(sources, stem, unit)
        return self._combine_days([], stem)

    def _combine_days(self, sources: Sequence[Column], stem: str, unit: str = "days") -> Timeline:
        day_columns = [parse_days(self._columns, column, unit, stem) for column in sources]
        return Timeline(sources, select_latest_days(day_columns, self._columns.row_count))

    def _find_dates(self, field: str, keys: Sequence[str]) -> list[Column]:
        candidates = self._columns.find_for_field(field, *keys)
        return [column for column in candidates if column.is_mapped or dates.has_dates(column)]

    @cached_property
    def _dated_timelines(self) -> _DatedTimelines | None:
        """The timelines from calendar dates, or None if the table has none that can be read."""
        groups = (self._death_dates, self._contact_dates, self._recurrence_dates)
        if not self._start_dates or not any(groups):
            return None
        date_columns = [*self._start_dates, *(column for group in groups for column in group)]
        ordinal_columns = dates.parse_dates(self._columns, date_columns, self._date_order)
        if ordinal_columns is None:
            self.has_ambiguous_dates = True
            return None
        starts = ordinal_columns[0]
        ordinals_by_index = {column.index: days for column, days in zip(date_columns, ordinal_columns, strict=True)}

        def build_timeline(group: Sequence[Column]) -> Timeline:
            ends = select_latest_days([ordinals_by_index[column.index] for column in group], len(starts))
            days = [None if end is None else end - (start or nan) for start, end in zip(starts, ends, strict=True)]
            return Timeline([*self._start_dates, *group] if group else [], days, is_from_dates=True)

        return _DatedTimelines(*map(build_timeline, groups))


def _get_date_problem(timeline: Timeline, row: int) -> str | None:
    day = timeline.days[row]
    return _INVALID_DATE_PROBLEM if timeline.is_from_dates and day is not None and isnan(day) else None
