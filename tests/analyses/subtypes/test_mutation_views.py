"""The views of mutation burden, frequency and status."""

import pytest

MAF_ROWS = [
    ("Tumor_Sample_Barcode", "Hugo_Symbol", "Variant_Classification", "FILTER", "Start_Position"),
    ("TCGA-AA-0001-01A", "TP53", "Missense_Mutation", "PASS", 1),
    ("TCGA-AA-0001-01A", "TP53", "Nonsense_Mutation", "PASS", 2),
    ("TCGA-AA-0001-01A", "SPOP", "Silent", "PASS", 3),
    ("TCGA-AA-0001-06A", "TP53", "Missense_Mutation", "PASS", 1),
    ("TCGA-AA-0002-01A", "TP53", "Missense_Mutation", "oxog", 1),
    ("TCGA-AA-0003-01A", "TP53", "Frame_Shift_Del", "PASS", 1),
    *(("TCGA-AA-0003-01A", "TTN", "Missense_Mutation", "PASS", 10 + offset) for offset in range(300)),
]


@pytest.fixture
def mutation_db(copy_warehouse):
    def build_warehouse(db, directory):
        (directory / "calls.maf").write_text("".join("\t".join(map(str, row)) + "\n" for row in MAF_ROWS))
        (directory / "betas.tsv").write_text("probe\tTCGA-AA-0001-01A\tTCGA-AA-0004-01A\ncg00000001\t0.1\t0.2\n")
        db.ingest("mutations", directory / "calls.maf", cohort="c")
        db.ingest("methylation", directory / "betas.tsv", cohort="c")

    return copy_warehouse("mutated", build_warehouse)


def fetch_sorted_rows(db, query):
    return [tuple(row.values()) for row in db.arrow(f"{query} ORDER BY ALL").to_pylist()]


def test_burden_counts_passing_nonsynonymous_calls_and_includes_zero(mutation_db):
    assert fetch_sorted_rows(
        mutation_db, "SELECT sample_id[9:], mutations, genes, per_mb, hypermutated FROM mutation_burden"
    ) == [
        ("0001-01", 2, 1, 2 / 30, False),
        ("0001-06", 1, 1, 1 / 30, False),
        ("0002-01", 0, 0, 0, False),
        ("0003-01", 301, 2, 301 / 30, True),
    ]
    panel_query = "SELECT sample_id[9:] FROM mutation_burden_over(0.5, hypermutated_above := 3) WHERE hypermutated"
    assert fetch_sorted_rows(mutation_db, panel_query) == [("0001-01",), ("0003-01",)]


def test_frequency_is_fraction_of_sequenced_patients(mutation_db):
    assert fetch_sorted_rows(mutation_db, "SELECT * EXCLUDE (cohort) FROM mutation_frequency") == [
        ("TP53", 4, 3, 2, 1, 3, 2 / 3),
        ("TTN", 300, 1, 1, 1, 3, 1 / 3),
    ]


def test_status_distinguishes_wild_type_from_not_sequenced(mutation_db):
    assert fetch_sorted_rows(
        mutation_db, "SELECT sample_id[9:], status, mutated FROM mutation_status WHERE gene = 'TP53'"
    ) == [
        ("0001-01", "mutated", True),
        ("0001-06", "mutated", True),
        ("0002-01", "wild type", False),
        ("0003-01", "mutated", True),
        ("0004-01", "not sequenced", None),
    ]
    assert fetch_sorted_rows(
        mutation_db, "SELECT count(*) FILTER (mutated) FROM mutation_status WHERE gene = 'SPOP'"
    ) == [(0,)]


def test_excluded_patient_is_removed_from_numerator_and_denominator(mutation_db, run_cli):
    assert run_cli(mutation_db, "exclude", "TCGA-AA-0003", "--cohort", "c", "--reason", "hypermutated").exit_code == 0
    assert fetch_sorted_rows(mutation_db, "SELECT gene, patients, sequenced FROM mutation_frequency") == [
        ("TP53", 1, 2)
    ]
