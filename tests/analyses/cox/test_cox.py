import numpy as np
import pytest
from numpy.testing import assert_allclose

from methylhouse.analyses.cox.curves import tabulate_curves
from methylhouse.analyses.cox.fit import CoxModel
from methylhouse.warehouse.errors import UsageError
from tests.support.tables import read_table_fixture

PATIENTS = read_table_fixture("patients")


def test_stratified_model_with_factors_and_ties_matches_coxph():
    model = CoxModel.from_frame(PATIENTS, ["age", "grade", "sex"], ["center"], [("grade", "sex")])
    terms, expected = model.tabulate_estimates(), read_table_fixture("cox")
    columns = ["coefficient", "se", "ph_p"]
    assert_allclose(terms[columns], expected[columns], rtol=1e-5)
    assert list(terms.reference.fillna("")) == ["", "G2", "G2", "female", "G2 * female", "G2 * female"]
    grade_test = model.test_columns(model.design.select_columns("grade", with_interactions=True))
    assert (grade_test.df, grade_test.p) == (4, pytest.approx(expected.grade_p[0], rel=1e-5))


def test_curves_match_survfit():
    tables = tabulate_curves(PATIENTS, ["grade"], [365, 1095])
    medians, survival = (tables[name].dropna(subset="variable") for name in ("medians", "survival"))
    assert_allclose(medians[["median_days", "lower", "upper", "logrank_p"]], read_table_fixture("medians"), rtol=1e-6)
    assert_allclose(survival[["at_risk", "survival", "lower", "upper"]], read_table_fixture("survival"), rtol=1e-6)


def test_survival_beyond_follow_up_is_missing():
    censored = PATIENTS.assign(event=PATIENTS.event * (PATIENTS.days < 1000))
    assert tabulate_curves(censored, ["sex"], [9999])["survival"].survival.isna().all()


def test_only_terms_without_a_finite_estimate_lack_one():
    patients = PATIENTS.assign(spared=(PATIENTS.event == 0) & (PATIENTS.age > 65), copy=PATIENTS.center)
    terms = CoxModel.from_frame(patients, ["age", "spared", "copy"], ["center"]).tabulate_estimates()
    assert list(np.isfinite(terms.hazard_ratio)) == [True, False, False, False]


@pytest.mark.extended
def test_measurement_that_follows_the_plate_is_confounded(fit_multiomic):
    verdict, result, _ = fit_multiomic("cox", covariates="cg00000010")
    assert verdict == "confounded"
    assert result.tables["tests"].p.item() < 0.001 and not result.tables["tests"].significant.item()
    assert fit_multiomic("cox", covariates="plate")[0] == "signal"
    assert fit_multiomic("cox", covariates="cg00000010", strata="plate")[0] == "no_signal"
    with pytest.raises(UsageError, match="age is continuous"):
        fit_multiomic("cox", covariates="sex", strata="age")


def test_command_prints_reference_levels_and_writes_the_report(multiomic_db, run_cli, tmp_path):
    arguments = ["--covariates", "arm,mutation:TP53", "--interactions", "age*sex", "--report", tmp_path / "cox.html"]
    output = run_cli(multiomic_db, "run", "cox", "--cohort", "multi", *arguments).stdout
    assert "mutated  wild_type" in output
    assert "Multivariable hazard ratios" in (tmp_path / "cox.html").read_text()
    assert list(multiomic_db.sql("SELECT DISTINCT n FROM cox.univariable ORDER BY n").n) == [100, 120]
