"""Property tests: matrices round-trip, and the views do not depend on the order of loads."""

import csv
import random
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from methylhouse.ingest.options import Options, Source
from tests.ingest.reading import parse_file

SAMPLE_NAMES = st.from_regex(r"[0-9]{1,4}|S[A-Za-z0-9é][-_.,;'\" A-Z0-9]{0,6}[0-9]", fullmatch=True)
BETA_VALUES = st.none() | st.floats(0, 1, width=32)


@settings(
    derandomize=True, deadline=None, database=None, max_examples=120, suppress_health_check=[HealthCheck.too_slow]
)
@given(
    st.data(),
    st.lists(SAMPLE_NAMES, min_size=1, max_size=4, unique=True),
    st.lists(st.integers(0, 10**8 - 1).map("cg{:08}".format), min_size=2, max_size=5, unique=True),
    st.sampled_from("\t,; "),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.booleans(),
)
def test_matrix_round_trips(data, samples, probes, delimiter, line_terminator, quoting, is_transposed):
    values = {sample: {probe: data.draw(BETA_VALUES) for probe in probes} for sample in samples}
    rows = [["probe", *samples], *([probe, *(values[sample][probe] for sample in samples)] for probe in probes)]
    rows = [["NA" if cell is None else cell for cell in row] for row in rows]
    with tempfile.TemporaryDirectory() as directory:
        with (path := Path(directory, "betas.txt")).open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, delimiter=delimiter, lineterminator=line_terminator, quoting=quoting)
            writer.writerows(zip(*rows, strict=True) if is_transposed else rows)
        arrays = parse_file("methylation", path).arrays
    assert list(arrays) == samples
    for sample, (features, stored) in arrays.items():
        assert features == sorted(probes)
        np.testing.assert_array_equal(stored, np.array([values[sample][probe] for probe in features], np.float32))


def write_random_cohort(generator, write_file):
    """Write a cohort as overlapping, conflicting files, and return them with the expected betas."""
    patients = [f"TCGA-AA-{i:04}" for i in range(12)]
    tumors = [f"{patient}-{generator.choice(['01', '03'])}" for patient in patients]
    betas = {
        (sample, f"cg{i}"): generator.choice([None, generator.randrange(65) / 64])
        for sample in tumors
        for i in range(5)
    }

    def build_matrix(samples):
        return [["probe", *samples], *([f"cg{i}", *(betas[sample, f"cg{i}"] for sample in samples)] for i in range(5))]

    def build_clinical_table():
        choices = [[None, 50, 60], [None, "I", "III"], [None, -1, 10, 20], [None, 0, 1], [None, 0.25, 0.5]]
        rows = [[patient, *map(generator.choice, choices)] for patient in generator.choices(patients, k=15)]
        return [["patient", "age", "stage", "os_days", "os_event", "purity"], *rows]

    files = [
        ("methylation", build_matrix(tumors[:7])),
        ("methylation", build_matrix(tumors[7:])),
        ("expression", [["gene", "file1", "file2"], ["SEPT9", 500, 7], ["10801", 3, 900]]),
        ("samples", [["file_id", "case_id"], ["file1", patients[0]], ["file2", patients[9]]]),
        ("mutations", [["sample", "gene"], *([patient, "SEPT9"] for patient in generator.sample(patients, 8))]),
        ("clinical", build_clinical_table()),
        ("clinical", build_clinical_table()),
    ]
    return [(kind, write_file(f"{i}.tsv", rows)) for i, (kind, rows) in enumerate(files)], betas


VIEWS = (
    *("methylation", "expression", "mutations", "samples", "profiles", "patients", "survival", "survival_problems"),
    *("clinical", "conflicts", "purities"),
)


@pytest.mark.extended
def test_views_are_independent_of_load_order(db, write_file):
    generator = random.Random(1)
    files, betas = write_random_cohort(generator, write_file)
    genes = Source(
        "genes", write_file("hgnc.tsv", [["symbol", "prev_symbol", "entrez_id"], ["SEPTIN9", "SEPT9", 10801]])
    )
    orders = {f"order{i}": generator.sample(files, len(files)) for i in range(4)}
    for step in range(len(files)):
        sources = [Source(*order[step], cohort, Options()) for cohort, order in orders.items()]
        db.load([*sources, genes] if step == 3 else sources, allow_unmatched=True)
    db.load([Source(kind, path, "one_commit") for kind, path in files])
    for view in VIEWS:
        expected_rows, *actual_rows = (
            db.arrow(f"SELECT * EXCLUDE (cohort) FROM {view} WHERE cohort = ? ORDER BY ALL", [cohort]).to_pylist()
            for cohort in ["one_commit", *orders]
        )
        assert expected_rows, view
        assert all(rows == expected_rows for rows in actual_rows), view
    stored = db.arrow("FROM methylation WHERE cohort = 'order0'").to_pylist()
    assert {(row["sample_id"], row["probe_id"]): row["beta"] for row in stored} == betas
    assert set(db.sql("SELECT gene FROM expression UNION SELECT gene FROM mutations").gene) == {"SEPTIN9"}
