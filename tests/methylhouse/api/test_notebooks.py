"""DataFrames and AnnData objects in and out, and the HTML of results."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from methylhouse import InputError, UsageError
from methylhouse.api.results import RunMetric, RunStep, RunSummary
from methylhouse.ingest.frames import convert_frame
from methylhouse.operations.results import WarehouseStatus
from methylhouse.warehouse.messages import render_html

MARKUP = "<img src=x onerror=alert(1)>"


def create_patients(ids=("007", "008", "009", "010")):
    return pd.DataFrame(
        {
            "patient_id": ids,
            "age": [61, None, 70.5, 48],
            "sex": pd.Categorical(["male", "female", None, "male"]),
            "os_days": pd.to_timedelta([100, 250, 30, 900], "D"),
            "os_event": [True, False, True, False],
            "visit": pd.to_datetime(["2015-01-02", None, "2016-03-04", "2017-05-06"]),
            "remark": [1, "two", None, "=A1"],
        }
    )


def read_cohort(db, view, cohort):
    rows = db.sql(f"FROM {view} WHERE cohort = ? ORDER BY patient_id", [cohort])
    return rows.drop(columns=["cohort", "source"], errors="ignore")


@pytest.mark.parametrize(
    ("index", "expected_names"),
    [
        (pd.Index([5, 2]), ["a"]),
        (pd.Index([5, 2], name="entrez"), ["entrez", "a"]),
        (pd.Index(["x", "y"]), ["index", "a"]),
        (pd.Index([1, 2], name="a"), ["a"]),
    ],
)
def test_index_is_a_column_unless_it_numbers_the_rows(index, expected_names):
    assert convert_frame(pd.DataFrame({"a": [1, 2]}, index), "index").column_names == expected_names


def test_duplicate_columns_are_an_error():
    with pytest.raises(UsageError, match="two columns named '1'"):
        convert_frame(pd.DataFrame({1: [0], "1": [0]}))


def test_frame_loads_as_its_file_does_and_reloads_by_name(db, tmp_path):
    patients = create_patients()
    patients.assign(os_days=patients.os_days.dt.days).to_csv(tmp_path / "patients.csv", index=False)
    db.ingest("clinical", tmp_path / "patients.csv", cohort="file")
    db.ingest("clinical", patients, cohort="frame")
    for view in ("patients", "survival"):
        pd.testing.assert_frame_equal(read_cohort(db, view, "frame"), read_cohort(db, view, "file"))
    visits = "SELECT value FROM clinical WHERE cohort = ? AND attribute IN ('visit', 'remark') ORDER BY 1"
    assert db.sql(visits, ["frame"]).equals(db.sql(visits, ["file"]))

    assert db.ingest("clinical", create_patients(), cohort="frame").files_unchanged == 1
    db.ingest("clinical", patients.assign(age=50), cohort="frame")
    assert set(read_cohort(db, "patients", "frame").age) == {50}
    with pytest.raises(UsageError, match="name another `source`"):
        db.ingest("clinical", create_patients(("A", "B", "C", "D")), cohort="frame")

    assert db.check().sources == []
    [source] = db.sql("SELECT source FROM loads WHERE cohort = 'frame'").source
    assert source.startswith("dataframe:clinical-")
    assert db.drop(source=source).load_count == 1
    assert not list(tmp_path.glob(".methylhouse-*"))


def test_error_names_the_frame_and_its_row(db):
    betas = pd.DataFrame({"S1": [0.1, "high"], "S2": [0.2, 0.3]}, ["cg00000001", "cg00000002"])
    with pytest.raises(InputError, match=r"^dataframe:betas, line 2: ") as caught:
        db.ingest("methylation", betas, cohort="a", source="betas")
    assert (caught.value.path, caught.value.line) == (Path("dataframe:betas"), 2)


def test_query_joins_a_frame_for_one_call(loaded_db):
    picked = loaded_db.matrix(cohort="lab").T.iloc[:3, :1]
    query = "SELECT sample_id FROM picked JOIN samples USING (sample_id) ORDER BY 1"
    assert list(loaded_db.sql(query, frames={"picked": picked}).sample_id) == list(picked.index)
    with pytest.raises(UsageError, match="picked"):
        loaded_db.sql(query)
    with pytest.raises(UsageError, match="has a view named Samples"):
        loaded_db.sql("FROM samples", frames={"Samples": picked})


def test_html_escapes_every_value():
    metric = RunMetric(MARKUP, MARKUP, MARKUP, None, 0.61234, None, None)
    run = RunSummary(1, "cox", MARKUP, "sound", [RunStep(MARKUP, 3, MARKUP)], [metric], MARKUP, [{MARKUP: MARKUP}])
    status = WarehouseStatus(Path(MARKUP), 1, [], cohorts=[{"cohort": MARKUP}])
    for html, escaped_count in ((render_html(run), 9), (status._repr_html_(), 2)):
        assert "<img" not in html
        assert html.count("&lt;img") == escaped_count


@pytest.mark.parametrize("assay", ["methylation", "expression"])
def test_anndata_round_trip(demo_db, tmp_path, assay):
    anndata = pytest.importorskip("anndata", reason="the extra methylhouse[anndata] is not installed")
    options = {"cohort": "demo", "where": "patient_id < 'SIM-020'"}
    demo_db.anndata(assay, variables=["plate", "(age > 60)"], **options).write_h5ad(tmp_path / "demo.h5ad")
    data = anndata.read_h5ad(tmp_path / "demo.h5ad")
    assert {"patient_id", "tissue", "os_days", "plate"} <= set(data.obs) and "chrom" in data.var

    demo_db.ingest(assay, data, cohort="copy")
    copy = demo_db.anndata(assay, cohort="copy")
    np.testing.assert_array_equal(copy.X, demo_db.matrix(assay, **options).T)
    columns = ["patient_id", "tissue", "age", "sex", "stage", "os_days", "os_event"]
    assert copy.obs[columns].to_csv() == data.obs[columns].to_csv()
