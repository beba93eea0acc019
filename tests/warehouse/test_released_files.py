"""A warehouse written by release 0.1.0, with a stored run of every analysis. See fixtures/versions/make_release.py."""

import json
import lzma
import stat

import pandas as pd
import pytest
import sqlalchemy

import methylhouse
from tests.support import lab
from tests.support.paths import FIXTURE_DIRECTORY

pytestmark = pytest.mark.slow

RELEASE_DIRECTORY = FIXTURE_DIRECTORY / "versions" / "0.1.0"
EXPECTED = json.loads((RELEASE_DIRECTORY / "expected.json").read_text())
RUN_IDS = range(1, 13)


def extract_warehouse(directory):
    path = directory / "released.duckdb"
    path.write_bytes(lzma.decompress((RELEASE_DIRECTORY / "warehouse.duckdb.xz").read_bytes()))
    return path


@pytest.fixture(scope="module")
def original_path(tmp_path_factory):
    """The file as released. Only plain clients open it."""
    return extract_warehouse(tmp_path_factory.mktemp("original"))


@pytest.fixture(scope="module", params=["writable", "read-only file", "read-only directory"])
def released_warehouse(request, tmp_path_factory, original_path):
    path = extract_warehouse(tmp_path_factory.mktemp("released"))
    if request.param != "writable":
        (path if request.param == "read-only file" else path.parent).chmod(0o555)
    with methylhouse.connect(path, threads=1) as db:
        yield db
    if request.param != "writable":
        assert path.read_bytes() == original_path.read_bytes()
        assert list(path.parent.iterdir()) == [path]


def test_views_keep_columns_and_rows(released_warehouse, original_path):
    with lab.connect_plain_client(original_path) as client:
        for view, expected in EXPECTED["views"].items():
            select_list = ", ".join(f'"{column}"' for column in expected["columns"].split())
            query = f"SELECT {select_list} FROM {view} ORDER BY ALL"
            table = released_warehouse.arrow(query)
            assert len(table) == expected["row_count"], view
            assert table.equals(client.sql(query).to_arrow_table()), view


def test_no_run_is_stale(released_warehouse):
    runs = released_warehouse.sql("SELECT run_id, analysis, stale FROM runs ORDER BY run_id")
    assert (list(runs.run_id), runs.analysis.is_unique) == (list(RUN_IDS), True)
    assert not runs.stale.any()


def test_status_check_and_backup(released_warehouse, tmp_path):
    assert "os_signature" in str(released_warehouse.status())
    assert released_warehouse.check().damage == []
    assert released_warehouse.backup(tmp_path).read_bytes() == released_warehouse.path.read_bytes()


def test_engine_reflects_each_view_once(released_warehouse):
    engine = released_warehouse.engine()
    assert sqlalchemy.inspect(engine).get_view_names().count("patients") == 1
    patients = sqlalchemy.Table("patients", sqlalchemy.MetaData(), autoload_with=engine)
    assert len(pd.read_sql(sqlalchemy.select(patients), engine)) == 119 + 50


@pytest.mark.parametrize(
    ("view", "feature", "value"), [("methylation", "probe_id", "beta"), ("expression", "gene", "log2_value")]
)
def test_matrix_and_export_match_view(released_warehouse, tmp_path, view, feature, value):
    expected = released_warehouse.sql(f"FROM {view} WHERE cohort = 'simulated'").pivot(
        index=feature, columns="sample_id", values=value
    )
    matrix = released_warehouse.matrix(view, cohort="simulated")
    released_warehouse.export(view, tmp_path / "matrix.parquet", cohort="simulated", matrix=True)
    exported = pd.read_parquet(tmp_path / "matrix.parquet")
    for actual in (matrix, exported.set_index(exported.columns[0])):
        assert actual.loc[expected.index, expected.columns].to_numpy() == pytest.approx(expected.to_numpy())


def test_reports_render(released_warehouse, tmp_path, blank_figures):
    is_writable = released_warehouse.path.stat().st_mode & released_warehouse.path.parent.stat().st_mode & stat.S_IWUSR
    # The other tests show that a read-only file has the same rows, so two of its reports suffice.
    for run_id in [None, *RUN_IDS] if is_writable else RUN_IDS[5:7]:
        assert "<table" in released_warehouse.report(run_id, tmp_path / "report.html").read_text()


def test_named_signature_reproduces_frozen_risks(tmp_path):
    with methylhouse.connect(extract_warehouse(tmp_path), threads=1) as db:
        db.ingest("methylation", RELEASE_DIRECTORY / "external_betas.tsv.gz", cohort="external", tissue="tumor")
        run = db.run("score", cohort="external", model="os_signature")
        risks = dict(db.sql("SELECT sample_id, value FROM scores WHERE run_id = ?", [run.run_id]).values)
        assert len(risks) == 12
        assert risks == pytest.approx(EXPECTED["risks"], rel=1e-12)
        assert lab.count_rows(db, "runs WHERE stale") == 0


@pytest.mark.extended
def test_reused_derived_tables_equal_full_rebuild(tmp_path):
    with methylhouse.connect(extract_warehouse(tmp_path), threads=1) as db:
        derived_tables = list(db._store.definitions.table_digests)
        db.status()
        digests_after_upgrade = lab.digest_views(db.path, derived_tables)
        db.close()
        with lab.connect_plain_client(db.path, "READ_WRITE") as client:
            client.execute("COMMENT ON TABLE _store.migrations IS 'methylhouse definitions unknown'")
        db.status()
        assert lab.digest_views(db.path, derived_tables) == digests_after_upgrade


@pytest.mark.extended
def test_read_only_file_opens_after_later_migration(tmp_path, add_migrations):
    path = extract_warehouse(tmp_path)
    path.chmod(0o444)
    add_migrations(
        """ALTER TABLE _store.runs ADD COLUMN simulated VARCHAR; UPDATE _store.runs SET simulated = 'migrated';
           CREATE TABLE _store.simulated (run_id INTEGER); ALTER TABLE _store.matrix ADD COLUMN simulated INTEGER"""
    )
    with methylhouse.connect(path, threads=1) as db:
        assert lab.count_rows(db, "_store.runs WHERE simulated = 'migrated'") == len(RUN_IDS)
        assert lab.count_rows(db, "runs WHERE stale") == 0
        assert db.matrix("expression", cohort="simulated").shape == (80, 119)
        assert "cg9" in db.report("os_signature", tmp_path / "report.html").read_text()
