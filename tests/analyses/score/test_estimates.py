import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import linregress

from methylhouse.analyses.formulas.formula import load_published_formula
from methylhouse.analyses.score.estimates import compute_age_acceleration
from methylhouse.warehouse.errors import InputError, UsageError
from tests.support.survival_cohort import load_cohort, simulate_cohort


def test_age_acceleration_is_residual_within_tissue():
    rng = np.random.default_rng(1)
    tissues = pd.Series(["tumor"] * 10 + [None] * 10 + ["blood"] * 4)
    ages = pd.Series(rng.uniform(30, 80, 24)).mask(lambda ages: ages.index == 0)
    estimates = 0.8 * ages.fillna(50) + 30 * (tissues == "tumor") + rng.normal(0, 3, 24)
    acceleration = compute_age_acceleration(estimates, ages, tissues)
    for rows in (slice(1, 10), slice(10, 20)):
        line = linregress(ages[rows], estimates[rows])
        np.testing.assert_allclose(acceleration[rows], estimates[rows] - line.intercept - line.slope * ages[rows])
    assert list(acceleration.index[acceleration.isna()]) == [0, 20, 21, 22, 23]


def test_clock_and_loaded_probability_report_missing_probes(db, write_file, tmp_path):
    clock = load_published_formula("hannum")
    betas, patients = simulate_cohort(3, "P", 40)
    betas = betas[:71].set_axis(pd.Index(clock.features, name="probe"))
    complete_ages = clock.coefficients @ betas.to_numpy()
    betas.iloc[:30, 0] = betas.iloc[0, 1] = np.nan
    load_cohort(db, "c", betas, patients)

    run = db.score("hannum", cohort="c")
    estimates = run.table("estimates").set_index("sample_id").sort_index()
    assert list(run.table("left_out").sample_id) == ["P000"]
    np.testing.assert_allclose(estimates.value[1:], complete_ages[2:], atol=1e-4)
    assert estimates.lower["P001"] < complete_ages[1] < estimates.upper["P001"]
    assert set(run.scores.score) == {"age", "age_acceleration", "age_difference"}
    assert run.verdict is None
    assert "1 samples lack up to 1.4%" in run.finding
    db.report(run, tmp_path / "clock.html")
    assert "Estimated against stated age" in (tmp_path / "clock.html").read_text()

    evaluated = db.score("hannum", cohort="c", endpoint="os", resamples=20).table("patients")
    np.testing.assert_allclose(evaluated.value, estimates.age_acceleration[evaluated.sample_id])

    settings = "# scale: m\n# transform: logistic\n# cutoff: 0.4\n# labels: off, on\n"
    terms = f"term\tcoef\n(Intercept)\t0.3\n{clock.features[0]}\t2\n{clock.features[40]}\t-1\n"
    db.load_reference("model", write_file("own.tsv", settings + terms))
    scores = db.score("own", cohort="c", max_missing=0.5).scores.sort_values("sample_id")
    m_values = np.log2(betas / (1 - betas)).iloc[[0, 40], 2:]
    expected = expit(0.3 + np.array([2, -1]) @ m_values.to_numpy())
    np.testing.assert_allclose(scores.value[2:], expected, atol=1e-5)
    assert list(scores.label.fillna("undecided")) == ["undecided"] * 2 + list(np.where(expected > 0.4, "on", "off"))

    with pytest.raises(UsageError, match=r"PhenoAge.*license.*reference load model"):
        db.score("PhenoAge", cohort="c")
    with pytest.raises(UsageError, match="features are absent"):
        db.score("horvath", cohort="c")


@pytest.mark.parametrize("setting", ["scale: log", "cutoff: nan", "labels: one"])
def test_invalid_model_setting_is_rejected(db, write_file, setting):
    with pytest.raises(InputError, match=f"the setting {setting.partition(':')[0]} is"):
        db.load_reference("model", write_file("own.tsv", f"# {setting}\nfeature\tcoefficient\ncg00000001\t1\n"))
