import pytest

from methylhouse import UsageError
from methylhouse.warehouse.curation import DropResult


def build_patient_rows(start, stop):
    return [("patient", "stage"), *((f"P{index}", 2 if index % 5 == 0 else 1) for index in range(start, stop))]


def test_exclusion_applies_to_all_views_survives_reload_and_is_reversible(
    tiny_warehouse, fetch_sorted_rows, write_file
):
    views = [
        view
        for (view,) in fetch_sorted_rows(
            "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
        )
    ]

    def find_views_with_patient_b():
        return {
            view
            for view in views
            if {"B", "B-T"} & {cell for row in fetch_sorted_rows(f"FROM {view}") for cell in map(str, row)}
        }

    before = find_views_with_patient_b()
    assert {"patients", "samples", "methylation", "promoter_methylation", "survival", "splits", "clinical"} <= before
    assert tiny_warehouse.exclude("B", cohort="c", reason="withdrew") == {"patients": 1, "samples": 1}
    assert find_views_with_patient_b() == {"exclusions"}
    tiny_warehouse.ingest(
        "methylation",
        write_file("methylation.tsv", [("probe", "A-T", "B-T"), ("cg01", 0.5, 0.5)]),
        cohort="c",
        allow_shrink=True,
    )
    assert find_views_with_patient_b() == {"exclusions"}
    tiny_warehouse.include("B", cohort="c")
    assert find_views_with_patient_b() == before


def test_sample_condition_keeps_patients(tiny_warehouse, fetch_sorted_rows):
    assert tiny_warehouse.exclude(cohort="c", where="purity < 0.5", reason="impure") == {"patients": 0, "samples": 1}
    assert fetch_sorted_rows("SELECT DISTINCT sample_id FROM methylation") == [("A-N",), ("A-T",), ("C-T",)]


def test_condition_accepts_any_clinical_column(tiny_warehouse, fetch_sorted_rows):
    tiny_warehouse.exclude(cohort="c", where="site = 'north'", reason="other protocol")
    assert fetch_sorted_rows("SELECT patient_id FROM patients") == [("B",)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["B-X", "--reason", "typo"], "B-T"),
        (["B"], "needs a reason"),
        (["--where", "purty < 1", "--reason", "typo"], "purity"),
        (["--where", "true); DROP TABLE _store.matrix; --", "--reason", "x"], "condition"),
    ],
)
def test_invalid_exclusion_leaves_file_unchanged(tiny_warehouse, run_cli, arguments, message):
    before = tiny_warehouse.path.read_bytes()
    result = run_cli(tiny_warehouse, "exclude", "--cohort", "c", *arguments)
    assert result.exit_code and message in result.stderr
    assert tiny_warehouse.path.read_bytes() == before


def test_stratified_split_keeps_fraction_and_existing_assignments(db, fetch_sorted_rows, write_file):
    db.ingest("clinical", write_file("first.tsv", build_patient_rows(0, 100)), cohort="c")
    assert db.create_split("mine", cohort="c", fraction=0.6, stratify=["stage"]) == {"test": 40, "train": 60}
    before = set(fetch_sorted_rows("FROM splits"))
    db.ingest("clinical", write_file("second.tsv", build_patient_rows(100, 200)), cohort="c")
    assert before < set(fetch_sorted_rows("FROM splits"))
    training_patients = "FROM splits JOIN patients USING (patient_id) WHERE split = 'mine' AND part = 'train'"
    assert fetch_sorted_rows(f"SELECT stage, count(*) {training_patients} GROUP BY 1") == [(1, 96), (2, 24)]
    assert 120 < fetch_sorted_rows("SELECT count(*) FROM splits WHERE split = 'holdout' AND part = 'train'")[0][0] < 160


def test_split_by_query(tiny_warehouse):
    query = "SELECT patient_id, value AS part FROM clinical WHERE attribute = 'site'"
    assert tiny_warehouse.create_split("site", cohort="c", query=query) == {"north": 2, "south": 1}
    with pytest.raises(UsageError, match="patient A"):
        tiny_warehouse.create_split("twice", cohort="c", query="SELECT patient_id, tissue AS part FROM samples")


def test_drop_deletes_only_its_target(tiny_warehouse, fetch_sorted_rows, write_file, tmp_path):
    tiny_warehouse.ingest("methylation", tmp_path / "methylation.tsv", cohort="d")
    with pytest.raises(UsageError, match="several cohorts"):
        tiny_warehouse.drop(source=tmp_path / "methylation.tsv")
    result = tiny_warehouse.drop(cohort="c", source=tmp_path / "methylation.tsv")
    assert (result.kind, str(result)) == ("source", "Dropped the data of 1 file.")
    assert fetch_sorted_rows("SELECT cohort, patients, methylation FROM cohorts") == [("c", 3, 0), ("d", 4, 4)]
    result = tiny_warehouse.drop(cohort="c")
    assert result == DropResult("cohort", "c", load_count=2)
    assert str(result) == "Dropped cohort c, with its 2 loads and 0 runs."
    assert fetch_sorted_rows("SELECT cohort, count(*) FROM methylation GROUP BY 1") == [("d", 24)]


@pytest.mark.parametrize(
    "options", [{}, {"reference": ""}, {"cohort": "c", "reference": "tss"}, {"run": 1, "split": "x"}]
)
def test_drop_without_exactly_one_target_is_rejected(tiny_warehouse, options):
    with pytest.raises(UsageError, match=r"one target|is empty"):
        tiny_warehouse.drop(**options)
    assert len(tiny_warehouse.sql("FROM loads")) == 5


@pytest.mark.parametrize("query", ["DELETE FROM _store.matrix", "CREATE TABLE t AS FROM probes", "COPY probes TO '{}'"])
def test_sql_command_is_read_only(tiny_warehouse, run_cli, tmp_path, query):
    before = tiny_warehouse.path.read_bytes()
    assert run_cli(tiny_warehouse, "sql", query.format(tmp_path / "out.csv")).exit_code
    assert tiny_warehouse.path.read_bytes() == before
    assert not (tmp_path / "out.csv").exists()
