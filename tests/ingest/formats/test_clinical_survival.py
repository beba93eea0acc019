"""Survival in clinical tables: status words, flags, units, dates, and their checks against each other."""

import re
import shlex

import pytest

from methylhouse import MethylhouseError
from tests.ingest.reading import expand_table, parse_file


@pytest.fixture
def parse_clinical(write_file):
    def parse_rows(header, *rows, prefix="P", **options):
        lines = [f"patient|{header}", *(f"{prefix}{index}|{row}" for index, row in enumerate(rows))]
        return parse_file("clinical", write_file("table.tsv", expand_table("\n".join(lines))), **options)

    return parse_rows


def get_outcomes(parsed, endpoint="os"):
    """Return the problem of each outcome of `endpoint`, or else its rounded days and its event."""
    rows = parsed.get_rows("outcomes", "endpoint", "days", "event", "problem")
    return [problem or (round(days), event) for name, days, event, problem in rows if name == endpoint]


@pytest.mark.parametrize(
    ("header", "dead_row", "alive_row"),
    [
        ("OS_MONTHS|VITAL_STATUS", "12|Died of Other Causes", "24|Living"),
        ("Survival (mo)|Outcome", "12|DOD", "24|NED"),
        ("Overall Survival (Months)|Overall Survival Status", "12|1:DECEASED", "24|0:LIVING"),
        ("Overall Survival Time in Days|Vital Status", "365|Dead", "730|Alive"),
        ("SurvivalTimeYears|VitalStatus", "1|expired", "2|Alive with disease"),
        ("Follow-up (months)|Status", "12|dead", "24|alive"),
        ("days_to_last_followup|Overall_Survival_Status", "365|1", "730|0"),
        ("os_months|Alive", "12|no", "24|yes"),
        ("os_months|death", "12|TRUE", "24|FALSE"),
        ("OS (days)|Censor (alive=0; dead=1)", "365|1", "730|0"),
        ("os_months|Status (1=alive, 2=dead)", "12|2", "24|1"),
        ("os_months|Vital status (0=dead, 1=alive)", "12|0", "24|1"),
        ("overall_survival_months|overall_survival|death_from_cancer", "12|0|Died of Disease", "24|1|Living"),
        ("overall_survival_months|overall_survival|vital_status", "12|1|Dead", "24|0|Alive"),
        ("donor_vital_status|donor_survival_time|donor_interval_of_last_followup", "deceased|365|300", "alive||730"),
        ("months_to_death|months_to_last_followup|status", "12|6|1", "|24|0"),
        ("vital_status|days_to_death|days_to_last_follow_up", "Dead|365|", "Alive||['100.0', '', '730.0']"),
    ],
)
def test_layouts_give_same_overall_survival(parse_clinical, header, dead_row, alive_row):
    assert get_outcomes(parse_clinical(header, dead_row, alive_row)) == [(365, 1), (730, 0)]


def test_death_of_other_cause_is_censored_in_disease_specific_survival(parse_clinical):
    parsed = parse_clinical("dss_days|dss_status", "10|Died of Disease", "20|Died of Other Causes")
    assert get_outcomes(parsed, "dss") == [(10, 1), (20, 0)]


def test_cbioportal_display_names_give_standard_endpoints(parse_clinical):
    parsed = parse_clinical(
        "Disease Free (Months)|Disease Free Status|Progress Free Survival (Months)|Progression Free Status|"
        "Months of disease-specific survival|Disease-specific Survival status|"
        "Relapse Free Status (Months)|Relapse Free Status",
        "12|1:Recurred/Progressed|12|1:PROGRESSION|24|0:ALIVE OR DEAD TUMOR FREE|24|0:Not Recurred",
    )
    assert sorted(parsed.get_rows("outcomes", "endpoint", "event")) == [("dfs", 1), ("dss", 0), ("pfs", 1), ("rfs", 0)]


@pytest.mark.parametrize("status", ["status", "Outcome", "vital_status"])
def test_dead_patient_without_time_of_death_is_not_censored(parse_clinical, status):
    parsed = parse_clinical(f"days_to_death|days_to_last_followup|{status}", "|100|Dead", "|900|Alive", "50|50|Dead")
    assert get_outcomes(parsed) == ["dead, with no date of death", (900, 0), (50, 1)]


def test_event_is_checked_against_vital_status_and_time_of_death(parse_clinical):
    parsed = parse_clinical(
        "os_days|os_event|vital_status|days_to_death",
        *("400|0|Dead|", "400|1|Alive|", "400|0|Dead|900", "400|1|Dead|400", "400|0|Alive|", "99999|0|Alive|"),
    )
    assert get_outcomes(parsed) == [
        *("censored, but recorded as dead", "a death, but recorded as alive"),
        *((400, 0), (400, 1), (400, 0), "a time of over 80 years"),
    ]


@pytest.mark.parametrize(
    ("header", "rows", "mappings", "cause"),
    [
        ("overall_survival_months|overall_survival", ("12|0", "24|1"), (), "either the event or its absence"),
        ("os_months|os_event|vital_status", ("12|0|Dead", "24|1|Alive"), (), "opposite of vital_status"),
        ("os_months|os_event", ("10|2", "20|1"), ("os_event=os_event:2=1",), "line 3: '1' .* not among the mapped"),
        ("os_months|flag", ("10|yes", "20|no"), ("os_event=flag:yes=0",), "'no' .* not among the mapped"),
        ("stage", ("0", "1"), ("stage=stage:0=1",), "'1' .* not among the mapped"),
        ("OS.time|OS", ("10.5|1", "20.13|0"), (), "unit of OS.time is unclear"),
        ("OS.time|OS", ("10|1", "20|0", "61|0"), (), "small enough to be months"),
        ("os_days|os_event", ("10.5|1", "20.13|0"), (), "unit of os_days is unclear"),
        ("os_months|os_event", ("1500|1", "2400|0"), (), "2400 months is longer"),
        ("os_months|os_event", ("400|1", "700|0"), (), "above 300, unlike months"),
        ("os_days|os_event|days_to_death", ("12|1|365", "24|1|730"), (), "30 times shorter"),
        ("os_days|os_event", ("1.234|1", "980|0"), (), "line 2: '1.234' .* thousands"),
        ("vital_status|days_to_death", ("Dead|2.456", "Alive|"), (), "thousands"),
        ("dx_date|death_date|status", ("25/01/2015|01/25/2016|Dead",), (), "another order than '25/01/2015'"),
    ],
)
def test_unclear_survival_is_rejected(parse_clinical, header, rows, mappings, cause):
    with pytest.raises(MethylhouseError, match=cause):
        parse_clinical(header, *rows, prefix="TCGA-AA-000", map=mappings)


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("2015-12-25", "2016-02-04"),
        ("2015-12-25 00:00:00", "2016-02-04T09:30:00"),
        ("25.12.2015", "04.02.2016"),
        ("12/25/15", "2/4/16"),
        ("25-Dec-2015", "February 4, 2016"),
        ("20151225", "20160204"),
        ("42363", "42404"),
        ("42363", "2016-02-04"),
    ],
)
def test_survival_is_derived_from_dates(parse_clinical, start, end):
    parsed = parse_clinical(
        "Date of surgery|Date of death|Date of last follow-up|Status",
        *(f"{start}|{end}||Dead", f"{start}||{end}|Alive", f"{start}||{end}|Dead", f"2015||{end}|Alive"),
    )
    problems = ["dead, with no date of death", "a date is missing, incomplete or invalid"]
    assert get_outcomes(parsed) == [(41, 1), (41, 0), *problems]


def test_ambiguous_date_order_requires_option(parse_clinical):
    table = ("diagnosis_date|last_contact_date|vital_status", "01/02/2015|03/02/2015|Alive")
    parsed = parse_clinical(*table)
    assert get_outcomes(parsed) == []
    assert "--date-order dmy" in parsed.diagnostics
    assert get_outcomes(parse_clinical(*table, date_order="dmy")) == [(2, 0)]
    assert get_outcomes(parse_clinical(*table, date_order="mdy")) == [(59, 0)]


def test_dates_that_spreadsheet_converted_in_part_are_rejected(parse_clinical):
    rows = ["25/01/2015|2020-01-20|Alive", *(f"2015-03-0{day}|2020-01-20|Alive" for day in range(1, 6))]
    with pytest.raises(MethylhouseError, match=r"line 2: .* swapped"):
        parse_clinical("diagnosis_date|last_contact_date|vital_status", *rows)


def test_recurrence_is_derived_from_dates(parse_clinical):
    header = "diagnosis_date|recurrence_date|last_contact_date"
    parsed = parse_clinical(header, "2015-01-01|2015-01-11|2015-01-31", "2015-01-01||2015-01-31")
    assert get_outcomes(parsed, "recurrence") == [(10, 1), (30, 0)]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("ER status|OS|Censor", ("1|365|1", "0|730|0")),
        ("futime|fustat", ("12|1", "24|0")),
        ("Biopsy date|End date|status", ("2015-01-01|2016-01-01|1", "2015-01-01|2016-12-31|0")),
    ],
)
def test_unrecognized_survival_suggests_working_mappings(parse_clinical, header, rows):
    parsed = parse_clinical(header, *rows)
    assert get_outcomes(parsed) == []
    arguments = shlex.split(re.search(r"No survival was recognized.* pass (.*)\.", parsed.diagnostics)[1])
    assert get_outcomes(parse_clinical(header, *rows, map=arguments[1::2])) == [(365, 1), (730, 0)]
