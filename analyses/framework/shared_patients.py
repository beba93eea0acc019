"""Patients who are in several cohorts of a run, and the one cohort in which each counts."""

from collections.abc import Collection

import pandas as pd

from methylhouse.warehouse.connection import Connection

_MAX_AGE_DIFFERENCE_YEARS = 2
_SHARED_PATIENTS_SQL = """
    WITH profile_counts AS (
        SELECT cohort, patient_id, count(*) AS profile_count
        FROM main.profiles JOIN main.samples USING (cohort, sample_id)
        GROUP BY ALL)
    SELECT cohort, patient_id, age, sex, coalesce(profile_count, 0) AS profile_count
    FROM main.patients LEFT JOIN profile_counts USING (cohort, patient_id)
    WHERE list_contains($cohorts, cohort)
    QUALIFY count(*) OVER (PARTITION BY patient_id) > 1"""
_FOLLOW_UP_SQL = """
    SELECT a.cohort AS cohort_x, b.cohort AS cohort_y,
           avg((a.event AND b.event AND abs(a.days - b.days) > 31)::INT)
           / nullif(avg((a.event AND b.event)::INT), 0) AS conflict_fraction
    FROM main.survival a JOIN main.survival b USING (patient_id, endpoint)
    WHERE a.cohort <> b.cohort AND list_contains($cohorts, a.cohort) AND list_contains($cohorts, b.cohort)
    GROUP BY ALL"""
_MAX_CONFLICT_FRACTION = 1 / 3


def has_conflicting_demographics(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Test whether age or sex differs for more than a third of the shared IDs for which either can be compared.

    Two studies may both number their patients from 1, whereas a TCGA or TARGET barcode is globally unique.

    Args:
        first: The `patient_id`, `age` and `sex` of one cohort.
        second: Those of another.
    """
    pairs = first.merge(second, on="patient_id")
    if pairs.empty or _has_barcodes(pairs):
        return False
    has_both_sexes = pairs.sex_x.notna() & pairs.sex_y.notna()
    age_differences = (pairs.age_x.astype(float) - pairs.age_y.astype(float)).abs()
    is_conflicting = (age_differences > _MAX_AGE_DIFFERENCE_YEARS) | (has_both_sexes & (pairs.sex_x != pairs.sex_y))
    is_comparable = has_both_sexes | age_differences.notna()
    return bool(is_conflicting.sum() > is_comparable.sum() * _MAX_CONFLICT_FRACTION)


def read_shared_patients(connection: Connection, cohorts: Collection[str]) -> pd.DataFrame:
    """Find the patients whose ID occurs in two of `cohorts` and denotes one person there.

    IDs other than barcodes denote different persons if the cohorts disagree on their age, sex or days of events.

    Returns:
        `cohort`, `patient_id` and `preferred_cohort`: a row for each other cohort that has more profiles of the
        patient, or as many and an earlier name.
    """
    parameters = {"cohorts": list(cohorts)}
    patients = connection.fetch_frame(_SHARED_PATIENTS_SQL, parameters)
    patients["rank"] = (
        patients.sort_values(["profile_count", "cohort"], ascending=[False, True]).groupby("patient_id").cumcount()
    )
    pairs = patients.merge(patients, on="patient_id").query("rank_x > rank_y")
    conflict_fractions = {
        (first, second): value for first, second, value in connection.fetch_rows(_FOLLOW_UP_SQL, parameters)
    }
    frames = [pairs[:0]]
    for cohort_pair, rows in pairs.groupby(["cohort_x", "cohort_y"]):
        has_other_events = (conflict_fractions.get(cohort_pair) or 0) > _MAX_CONFLICT_FRACTION and not _has_barcodes(
            rows
        )
        if not has_other_events and not has_conflicting_demographics(
            *(patients[patients.cohort == name] for name in cohort_pair)
        ):
            frames.append(rows)
    columns = {"cohort_x": "cohort", "patient_id": "patient_id", "cohort_y": "preferred_cohort"}
    return pd.concat(frames)[list(columns)].rename(columns=columns)


def _has_barcodes(rows: pd.DataFrame) -> bool:
    return bool(rows.patient_id.str.startswith(("TCGA-", "TARGET-")).any())
