"""The dependencies that reading samples and matrices records, observed through staleness."""

import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.warehouse.variables import FIELD_KEYS

PATIENT_IDS = [f"TCGA-AA-{index:04d}" for index in range(30)]
ALTERNATING = np.arange(30) % 2


@pytest.fixture
def load_columns(batch_db, tmp_path):
    """Load clinical columns for all patients of `lab` from one file, which each call rewrites."""

    def load_file(cohort="lab", patient=PATIENT_IDS, **columns):
        pd.DataFrame({"patient": patient, **columns}).to_csv(tmp_path / f"{cohort}.csv", index=False)
        batch_db.ingest("clinical", tmp_path / f"{cohort}.csv", cohort=cohort, allow_shrink=True, priority=1)

    return load_file


def test_unused_columns_leave_run_fresh(batch_db, load_columns):
    load_columns(dose=ALTERNATING)
    run = batch_db.run("scan", cohort="lab", clinical="age,dose")
    load_columns(dose=ALTERNATING, smoker="no", psa=4.0, purity=0.5, pfi_days=100, pfi_event=ALTERNATING)
    assert not run.stale
    load_columns(dose=1 - ALTERNATING)
    assert run.stale
    load_columns(dose=ALTERNATING)
    assert not run.stale


@pytest.mark.parametrize(
    ("options", "changed_columns"),
    [
        ({"clinical": "AGE"}, {"age": 50}),
        ({}, {"sex": "male"}),
        ({}, {"os_days": 100, "os_event": ALTERNATING}),
        ({"batch": "Site"}, {"site": ALTERNATING}),
        ({"where": "coalesce(purity, 1) > 0.6"}, {"purity": 0.5}),
        ({"where": "COLUMNS('^age$') > 0"}, {"age": 50}),
        ({"where": '"split:stage" IS NULL'}, {"stage": "II"}),
        ({"where": "patient_id NOT IN (SELECT patient_id FROM main.clinical WHERE value = 'x')"}, {"smoker": "x"}),
    ],
)
@pytest.mark.extended
def test_changing_used_value_makes_run_stale(batch_db, load_columns, options, changed_columns):
    run = batch_db.run("scan", cohort="lab", **options)
    assert not run.stale
    load_columns(**changed_columns)
    assert run.stale


@pytest.mark.extended
def test_new_default_covariate_and_endpoint_make_run_stale(batch_db, load_columns):
    run = batch_db.run("marker", cohort="lab", marker="cg00000001")
    load_columns(smoker="no")
    assert not run.stale
    load_columns(gleason=6 + ALTERNATING)
    assert run.stale
    load_columns(smoker="no")
    assert not run.stale
    load_columns(recurrence_days=100, recurrence_event=ALTERNATING)
    assert run.stale


def test_new_patient_makes_clinical_run_stale(batch_db, load_columns):
    run = batch_db.run("marker", cohort="lab", marker="age")
    load_columns(patient=["TCGA-AA-0099"], smoker="no")
    assert run.stale


def test_changed_tissue_makes_run_stale(db, write_file):
    samples = [f"S{index}" for index in range(6)]
    betas = np.random.default_rng(0).random((5, 6))
    rows = [(f"cg{index:08d}", *values) for index, values in enumerate(betas)]
    db.ingest("methylation", write_file("betas.tsv", [("probe", *samples), *rows]), cohort="c")

    def load_tissues(tumor_count):
        sheet = [(sample, sample, "tumor" if index < tumor_count else "normal") for index, sample in enumerate(samples)]
        db.ingest("samples", write_file("sheet.tsv", [("sample", "patient", "tissue"), *sheet]), cohort="c")

    load_tissues(3)
    run = db.run("diff", cohort="c")
    load_tissues(4)
    assert run.stale


def test_subquery_depends_on_other_cohort(batch_db, load_columns):
    load_columns("other", age=50)
    where = "patient_id IN (SELECT patient_id FROM patients WHERE cohort = 'other' AND age < 60)"
    run = batch_db.run("scan", cohort="lab", where=where)
    assert batch_db.sql("FROM run_cohorts").cohort.tolist() == ["lab"]
    assert not run.stale
    load_columns("other", age=70)
    assert run.stale


def test_subquery_on_results_depends_on_their_runs(batch_db):
    source = batch_db.run("diff", cohort="lab")
    run = batch_db.run("diff", cohort="lab", where="sample_id IN (SELECT sample_id FROM diff.samples)")
    assert not run.stale
    batch_db.drop(run=source.run_id)
    assert run.stale


def test_every_standard_field_has_digest(batch_db, load_columns):
    stages = {"stage": "II", "t_stage": "T2", "n_stage": "N0", "m_stage": "M0"}
    load_columns(**stages, grade="G1", histology="acinar", gleason=7, psa=4.0, purity=0.5)
    keys = f"WITH keys AS (SELECT 'lab' AS cohort, unnest({list(FIELD_KEYS.values())}) AS input)"
    assert set(batch_db.sql(f"{keys} FROM _store.digest_subjects('keys')").input) == set(FIELD_KEYS.values())


def test_undeclared_fields_are_absent(start_analysis):
    with start_analysis() as (inputs, _):
        samples = inputs.read_samples("methylation", columns=["AGE"], fields=["sex"])
    assert FIELD_KEYS.keys() & set(samples) == {"age", "sex"}


def test_coordinates_are_recorded_only_when_read(start_analysis):
    with start_analysis() as (inputs, _):
        matrix = inputs.open_matrix("methylation", inputs.read_samples("methylation").sample_id)
        matrix = matrix.select_subset(features=["cg00000195", "cg00000002"])
        assert ("lab", "reference:probes") not in inputs.list_input_keys()
        coordinates = matrix.read_coordinates().reset_index().to_numpy().tolist()
        assert coordinates == [["cg00000002", "chr1", 1002], ["cg00000195", "chrX", 1195]]
        assert matrix.read_coordinates(["chrX"]).index.tolist() == ["cg00000195"]
        assert ("lab", "reference:probes") in inputs.list_input_keys()


def test_gene_coordinates_are_transcription_start_sites(batch_db, start_analysis, write_file):
    sites = [("gene", "chrom", "tss", "strand"), ("G01", "chr2", 500, "+"), ("OTHER", "chr3", 7, "-")]
    batch_db.load_reference("tss", write_file("tss.tsv", sites), genome="hg19")
    with start_analysis() as (inputs, _):
        matrix = inputs.open_matrix("expression", inputs.read_samples("expression").sample_id)
        assert matrix.read_coordinates().reset_index().to_numpy().tolist() == [["G01", "chr2", 500]]


def test_matrix_without_coordinates_raises():
    matrix = Matrix.from_block(Block(np.array(["a"], object), np.ones((1, 1))), ["x"])
    with pytest.raises(ValueError, match="read_coordinates"):
        matrix.read_coordinates()
