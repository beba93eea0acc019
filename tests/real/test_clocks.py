"""Published clocks and scores against their authors' examples."""

import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.preprocessing.values import convert_m_to_beta


@pytest.fixture
def models_directory(data_directory):
    return data_directory / "models"


def test_horvath_reproduces_unnormalized_ages(db, models_directory):
    expected = pd.read_csv(models_directory / "horvath_example55.expected.tsv", sep="\t", index_col="sample")
    db.ingest("methylation", models_directory / "horvath_example55.betas.tsv.gz", cohort="brain")
    db.load_reference("model", [models_directory / name for name in ("Horvath1.csv", "PhenoAge.csv")])
    for name in ("horvath", "Horvath1"):
        ages = db.score(name, cohort="brain").table("estimates").set_index("sample_id").value
        np.testing.assert_allclose(ages[expected.index], expected.horvath_unnormalized, atol=1e-5)

    betas = pd.read_csv(models_directory / "horvath_example55.betas.tsv.gz", sep="\t", index_col=0)
    weights = pd.read_csv(models_directory / "PhenoAge.csv", index_col=0).CoefficientTraining
    expected_ages = weights.pop("intercept") + weights @ betas.loc[weights.index].clip(0, 1)
    ages = db.score("phenoage", cohort="brain").scores.set_index("sample_id").value
    np.testing.assert_allclose(ages[expected_ages.index], expected_ages, atol=1e-4)


def test_mgmt_stp27_reproduces_tcga_probabilities(db, models_directory, tmp_path):
    expected = pd.read_csv(models_directory / "mgmt_stp27.tcga_gbm27.expected.tsv", sep="\t", index_col=0)
    betas = expected.filter(like="cg").apply(convert_m_to_beta).T
    betas.to_csv(tmp_path / "betas.tsv", sep="\t", index_label="probe")
    db.ingest("methylation", tmp_path / "betas.tsv", cohort="gbm")
    db.load_reference("model", models_directory / "mgmt_stp27.coef.tsv")
    scores = db.score("MGMT-STP27", cohort="gbm").scores.set_index("patient_id").loc[expected.index]
    assert len(scores) == 241
    np.testing.assert_allclose(scores.value, expected.STP27response, atol=1e-6)
    assert list(scores.label.str[0].str.upper()) == list(expected.STP27class)


def test_epitoc2_follows_published_formula(db, models_directory, tmp_path):
    parameters = pd.read_csv(models_directory / "EpiTOC2.csv", index_col=0)[5:]
    betas = pd.DataFrame(np.random.default_rng(1).beta(2, 8, (len(parameters), 3)), parameters.index, ["a", "b", "c"])
    betas.to_csv(tmp_path / "betas.tsv", sep="\t", index_label="probe")
    db.ingest("methylation", tmp_path / "betas.tsv", cohort="c")
    db.load_reference("model", models_directory / "EpiTOC2.csv", name="loaded")
    expected = 2 * ((betas.T - parameters.beta0) / (parameters.delta * (1 - parameters.beta0))).mean(axis=1)
    for name in ("epiTOC2", "loaded"):
        np.testing.assert_allclose(db.score(name, cohort="c").scores.value, expected, rtol=1e-6)
