"""Cron expressions: validation, and conversion to systemd's calendar syntax."""

import re
from dataclasses import dataclass

from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option

_PRESETS = {"daily": "0 3 * * *", "weekly": "0 3 * * 0"}
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY_NAMES = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_ITEM_PATTERN = re.compile(r"(?:\*|(?P<first>\w+)-(?P<last>\w+))(?:/(?P<step>[1-9]\d*))?|(?P<single>\w+)", re.ASCII)


@dataclass(frozen=True)
class _CronField:
    """One of the five fields. `value_names` are aliases of the values from `minimum` upward."""

    name: str
    minimum: int
    maximum: int
    value_names: tuple[str, ...] = ()

    def parse_values(self, text: str) -> list[int]:
        """Return the sorted values that a comma-separated list of values, ranges and steps selects."""
        return sorted({value for item in text.lower().split(",") for value in self._parse_item(item)})

    def _parse_item(self, item: str) -> range:
        if match := _ITEM_PATTERN.fullmatch(item):
            first = self._parse_number(match["first"] or match["single"] or str(self.minimum))
            last = self._parse_number(match["last"] or match["single"] or str(self.maximum))
            if first is not None and last is not None and self.minimum <= first <= last <= self.maximum:
                return range(first, last + 1, int(match["step"] or 1))
        raise UsageError(t"{Option('every')}: {item!r} is not a cron {self.name} ({self.minimum} to {self.maximum}).")

    def _parse_number(self, text: str) -> int | None:
        if text in self.value_names:
            return self.minimum + self.value_names.index(text)
        return int(text) if text.isdigit() else None


_FIELDS = (
    _CronField("minute", 0, 59),
    _CronField("hour", 0, 23),
    _CronField("day of the month", 1, 31),
    _CronField("month", 1, 12, _MONTH_NAMES),
    _CronField("day of the week", 0, 7, _WEEKDAY_NAMES),
)


def parse_cron_expression(every: str) -> str:
    """Return the five validated cron fields for `every`, which is `daily`, `weekly` or a cron expression."""
    field_texts = _PRESETS.get(every.strip().lower(), every).split()
    if len(field_texts) != len(_FIELDS):
        raise UsageError(
            t"{Option('every')} must be daily, weekly or five cron fields such as '30 2 * * 1-5', not {every!r}."
        )
    for field, text in zip(_FIELDS, field_texts, strict=True):
        field.parse_values(text)
    return " ".join(field_texts)


def convert_to_systemd_calendar(every: str) -> list[str]:
    """Return the `OnCalendar` values that select the same times as `every`."""
    field_texts = parse_cron_expression(every).split()
    day_text, weekday_text = field_texts[2], field_texts[4]
    minute, hour, day, month = (
        "*" if text == "*" else ",".join(f"{value:02}" for value in field.parse_values(text))
        for field, text in zip(_FIELDS[:4], field_texts[:4], strict=True)
    )
    weekdays = dict.fromkeys(_WEEKDAY_NAMES[value % 7].title() for value in _FIELDS[4].parse_values(weekday_text))
    weekday_prefix = "" if weekday_text == "*" else ",".join(weekdays) + " "
    if day_text.startswith("*") or weekday_text.startswith("*"):
        return [f"{weekday_prefix}*-{month}-{day} {hour}:{minute}:00"]
    # When both day fields are restricted, cron runs if either matches, and systemd only if both do.
    return [f"*-{month}-{day} {hour}:{minute}:00", f"{weekday_prefix}*-{month}-* {hour}:{minute}:00"]
