"""Matching of patients and samples across the files of real cohorts."""

import pandas as pd

from methylhouse.ingest.options import Options, Source


def fetch_first_row(db, query):
    return tuple(db.sql(query).iloc[0])


def test_prad_is_independent_of_load_order(data_directory, db):
    prad = data_directory / "cohorts/tcga_prad"
    files = [
        ("mutations", prad / "mutations_mc3.maf.gz", None),
        ("clinical", prad / "PRAD_clinicalMatrix.tsv.gz", None),
        ("clinical", prad / "nationwidechildrens.org_clinical_cqcf_prad.txt.gz", None),
        ("clinical", data_directory / "formats/bcr_biotab/nationwidechildrens.org_clinical_patient_prad.txt", None),
        ("clinical", data_directory / "cohorts/tcga_reference/tcga_cdr.tsv.gz", "type = 'PRAD'"),
    ]
    for step in zip(files, reversed(files), strict=True):
        pairs = zip(("forward", "backward"), step, strict=True)
        db.load([Source(kind, path, cohort, Options(where=where)) for cohort, (kind, path, where) in pairs])
    for view in ("patients", "samples", "survival", "survival_problems", "mutations", "conflicts", "clinical"):
        forward, backward = (
            db.arrow(f"SELECT * EXCLUDE (cohort) FROM {view} WHERE cohort = ? ORDER BY ALL", [cohort])
            for cohort in ("forward", "backward")
        )
        assert len(forward)
        assert forward == backward
    patients = "SELECT count(*), median(psa), count(gleason) FROM patients WHERE cohort = 'forward'"
    assert fetch_first_row(db, patients) == (500, 7.5, 500)
    events = db.sql("SELECT endpoint, sum(event) FROM survival WHERE cohort = 'forward' GROUP BY 1")
    assert dict(events.to_numpy()).items() >= {"os": 10, "pfi": 93}.items()


def test_prad_recurrence_date_overrides_flag(data_directory, db):
    path = data_directory / "cohorts/tcga_prad/clinical_mc3.tsv.gz"
    db.ingest("clinical", path, cohort="prad")
    table = pd.read_csv(path, sep="\t", na_values="[Not Available]")
    table = table.groupby(table.Tumor_Sample_Barcode.str[:12]).first()
    is_flagged, date = table.biochemical_recurrence == "YES", table.days_to_first_biochemical_recurrence
    assert (is_flagged != date.notna()).sum() == 24
    survival = db.sql("FROM survival WHERE endpoint = 'recurrence'").set_index("patient_id")
    recurrence_days = date.dropna()
    assert survival.event[recurrence_days.index].all()
    assert (survival.days[recurrence_days.index] == recurrence_days).all()
    set_aside_patients = set(db.sql("FROM survival_problems WHERE endpoint = 'recurrence' AND set_aside").patient_id)
    assert set(table.index[is_flagged]) <= set_aside_patients | set(survival.index[survival.event == 1])


def test_stad_deaths_follow_cdr_in_either_order(data_directory, db):
    firehose = data_directory / "cohorts/tcga_stad/clinical_firehose.tsv.gz"
    cdr = data_directory / "cohorts/tcga_reference/tcga_cdr.tsv.gz"
    db.load([Source("clinical", firehose, "cdr_last"), Source("clinical", cdr, "cdr_first")])
    db.load([Source("clinical", cdr, "cdr_last"), Source("clinical", firehose, "cdr_first")])
    table = pd.read_csv(cdr, sep="\t", index_col=0, low_memory=False)
    table = table.loc[pd.read_csv(firehose, sep="\t").Tumor_Sample_Barcode.str[:12]]
    assert (len(table), table.OS.sum()) == (393, 140)
    for cohort in ("cdr_first", "cdr_last"):
        assert fetch_first_row(db, f"SELECT count(*) FROM patients WHERE cohort = '{cohort}'") == (393,)
        dead = db.sql("FROM survival WHERE cohort = ? AND endpoint = 'os' AND event = 1", [cohort])
        assert set(dead.patient_id) == set(table.query("OS == 1").dropna(subset="OS.time").index)
        undated = db.sql("FROM survival_problems WHERE cohort = ? AND endpoint = 'os' AND event = 1", [cohort])
        assert len({*dead.patient_id, *undated.patient_id}) == 140


def test_coad_pairs_and_laml_samples_match(data_directory, db):
    coad, tissue_options = data_directory / "cohorts/tcga_coad", Options(map=("tissue=group:0=normal,1=tumor",))
    db.load(
        [
            Source("methylation", coad / "methylation.tsv.gz", "coad"),
            Source("mutations", data_directory / "formats/gdc_maf/tcga_laml.maf.gz", "laml"),
        ]
    )
    db.load(
        [
            Source("samples", coad / "methylation_samples.tsv.gz", "coad", tissue_options),
            Source("methylation", data_directory / "cohorts/tcga_laml/methylation.tsv.gz", "laml"),
        ]
    )
    pairs = db.sql(
        """SELECT p.patient_id, t.aliquot AS tumor, n.aliquot AS normal FROM pairs p
           JOIN profiles t ON t.sample_id = tumor_id JOIN profiles n ON n.sample_id = normal_id"""
    )
    assert len(pairs) == 38
    assert (pairs.normal == pairs.patient_id).all()
    assert (pairs.tumor == pairs.patient_id + ".1").all()
    assert fetch_first_row(db, "SELECT count(*), count(age) FROM patients WHERE cohort = 'coad'") == (296, 296)
    maf = set(pd.read_csv(data_directory / "formats/gdc_maf/tcga_laml.maf.gz", sep="\t").Tumor_Sample_Barcode)
    arrays = pd.read_csv(
        data_directory / "cohorts/tcga_laml/methylation.tsv.gz", sep="\t", nrows=1, index_col=0
    ).columns
    shared_samples = db.sql(
        "SELECT sample_id FROM profiles WHERE cohort = 'laml' GROUP BY 1 HAVING count(*) = 2"
    ).sample_id
    assert set(shared_samples) == {f"{patient}-03" for patient in maf & set(arrays.str[:12])} != set()


def test_cbioportal_studies_are_loaded(data_directory, db):
    summary = str(db.ingest("study", data_directory / "formats/cbioportal/study_es_0", cohort="es"))
    assert "Skipped data_methylation_hm27.txt" in summary
    assert "anti-correlated" in summary
    assert dict(db.sql("SELECT assay, count(*) FROM aliquots GROUP BY 1").to_numpy()) == {
        "expression": 526,
        "mutations": 21,
    }
    directory = data_directory / "formats/cbioportal/prad_tcga_2018"
    assert "it is not in the directory" in str(db.ingest("study", directory, cohort="prad"))
    table = pd.read_csv(directory / "data_bcr_clinical_data_patient.txt", sep="\t", skiprows=4, index_col="PATIENT_ID")
    survival = (
        db.sql("FROM survival WHERE cohort = 'prad' AND endpoint = 'os'").set_index("patient_id").loc[table.index]
    )
    assert (survival.days - table.OS_MONTHS * 365.25 / 12).abs().max() < 1e-9
    assert (survival.event == table.OS_STATUS.str.contains("DECEASED")).all()
