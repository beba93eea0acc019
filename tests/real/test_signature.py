import pandas as pd
import pytest

from tests.support.survival_cohort import get_metric


@pytest.fixture
def glioma_warehouse(db, data_directory):
    db.ingest("methylation", data_directory / "cohorts/tcga_glioma/methylation_idh.tsv.gz", cohort="glioma")
    db.ingest(
        "clinical",
        data_directory / "cohorts/tcga_reference/tcga_cdr.tsv.gz",
        cohort="glioma",
        where="type IN ('GBM', 'LGG')",
    )
    # TCGA-CDR has no grade for glioblastomas.
    db.ingest("clinical", data_directory / "cohorts/tcga_glioma/marker_paper_table.tsv.gz", cohort="glioma")
    return db


def format_geo_series(betas, patients):
    """Return the text of a GEO series matrix that lists `patients` under new accessions."""
    accessions = [f"GSM{9000001 + index}" for index in range(len(patients))]
    header_rows = [
        ("!Sample_geo_accession", accessions),
        ("!Sample_platform_id", ["GPL13534"] * len(accessions)),
        ("!Sample_characteristics_ch1", ["tissue: tumor"] * len(accessions)),
    ]
    traits = {"age": patients.age, "grade": patients.grade, "os_days": patients.days, "os_event": patients.event}
    for trait, values in traits.items():
        header_rows.append(("!Sample_characteristics_ch1", [f"{trait}: {value}" for value in values.fillna("NA")]))
    header = "".join("\t".join([key, *(f'"{cell}"' for cell in cells)]) + "\n" for key, cells in header_rows)
    table = betas[patients.patient_id].set_axis(accessions, axis=1).rename_axis("ID_REF").to_csv(sep="\t")
    return f"{header}!series_matrix_table_begin\n{table}!series_matrix_table_end\n"


def test_glioma_signature_matches_glmnet_and_reports_gain_over_clinical_model(glioma_warehouse):
    run = glioma_warehouse.run("signature", cohort="glioma", clinical="age,grade", resamples=200)
    assert get_metric(run).value >= 0.775
    assert get_metric(run, "c_index_within_batch").lower > 0.5
    assert run.verdict == "signal"
    gain = get_metric(run, "c_index_gain", model="combined")
    expected_gain = get_metric(run, model="combined").value - get_metric(run, model="clinical").value
    assert gain.value == pytest.approx(expected_gain)
    assert gain.lower < gain.value < gain.upper


def test_glioma_signature_validates_on_held_out_geo_series(glioma_warehouse, data_directory, write_file):
    db = glioma_warehouse
    patients = db.sql(
        """SELECT patient_id, age, grade, days, event FROM patients JOIN survival USING (cohort, patient_id)
           WHERE endpoint = 'os' AND days > 0 ORDER BY 1"""
    )
    betas = pd.read_csv(data_directory / "cohorts/tcga_glioma/methylation_idh.tsv.gz", sep="\t", index_col=0)
    patients = patients[patients.patient_id.isin(betas.columns)]
    held_out_patients = patients[::3]
    held_out_ids = ", ".join(f"'{patient_id}'" for patient_id in held_out_patients.patient_id)
    signature_run = db.run(
        "signature",
        cohort="glioma",
        where=f"patient_id NOT IN ({held_out_ids})",
        split="random",
        train=0.95,
        name="glioma_os",
        resamples=20,
    )
    # The series also contains one training patient, under a new ID.
    training_id = signature_run.table("patients").query("learned").patient_id.iloc[0]
    series_patients = pd.concat([held_out_patients, patients[patients.patient_id == training_id]])
    series_path = write_file("geo/GSE1_series_matrix.txt", format_geo_series(betas, series_patients))
    db.ingest("study", series_path.parent, cohort="geo")

    score_run = db.score("glioma_os", cohort="geo", clinical="age,grade")
    assert len(score_run.scores) == len(held_out_patients)
    assert list(score_run.table("left_out").reason) == ["copy of a training sample"]
    assert get_metric(score_run).value > 0.75
    # The hazard ratios are those within sites. The series mixes sites, whose differences raise the slope.
    assert 0.7 < get_metric(score_run, "calibration_slope").value < 1.6
    assert score_run.table("features")["shift"].abs().max() < 0.5
