"""Cron expressions."""

import pytest

from methylhouse.operations.cron import convert_to_systemd_calendar, parse_cron_expression
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option


@pytest.mark.parametrize("every", ["hourly", "* * * *", "60 * * * *", "*/0 * * * *", "* * 0 * *", "* * * * 5-1"])
def test_invalid_expression_is_rejected(every):
    with pytest.raises(UsageError) as raised:
        parse_cron_expression(every)
    assert raised.value.options == (Option("every"),)


@pytest.mark.parametrize(
    ("every", "expected"),
    [
        ("daily", ["*-*-* 03:00:00"]),
        ("*/20 1-2 * jan 5-7", ["Fri,Sat,Sun *-01-* 01,02:00,20,40:00"]),
        ("0 0 1 * mon", ["*-*-01 00:00:00", "Mon *-*-* 00:00:00"]),
    ],
)
def test_expression_converts_to_systemd_calendar(every, expected):
    assert convert_to_systemd_calendar(every) == expected
