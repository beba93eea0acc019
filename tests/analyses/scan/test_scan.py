import numpy as np
import pandas as pd
import pytest

from methylhouse.warehouse.errors import UsageError
from tests.fixtures.survival.frozen import read_fixture
from tests.support.survival_cohort import PLANTED, PROBES, load_cohort, simulate_cohort


def test_scan_equals_coxph_with_and_without_covariates(db):
    patients = read_fixture("patients").rename(columns={"days": "os_days", "event": "os_event", "group": "arm"})
    patients.insert(0, "patient", [f"P{index:02d}" for index in range(len(patients))])
    betas = read_fixture("betas").T.set_axis(patients.patient, axis=1).set_axis(pd.Index(PROBES[:24], name="probe"))
    load_cohort(db, "r", betas, patients)
    expected = read_fixture("screen")
    unadjusted = db.run("scan", cohort="r").table("features")
    np.testing.assert_allclose(unadjusted[["effect", "se", "p"]], expected[["coefficient", "se", "p"]], rtol=1e-5)
    np.testing.assert_allclose(
        unadjusted.hazard_ratio, np.exp(expected.coefficient * betas.std(axis=1).to_numpy()), 1e-5
    )
    adjusted = db.run("scan", cohort="r", clinical="age,(arm)").table("features")
    np.testing.assert_allclose(adjusted.effect, expected.adjusted, rtol=1e-5)


def test_scan_finds_planted_cpgs_and_flags_unreliable_fits(db):
    betas, patients = simulate_cohort(3, "P")
    constant, incomplete, outlier = PROBES[-3:]
    betas.loc[constant] = 0.5
    betas.loc[incomplete, betas.columns[:20]] = np.nan
    betas.loc[outlier] /= 20
    betas.loc[outlier, patients[patients.os_event == 1].nsmallest(3, "os_days").patient.iloc[-1]] = 0.9
    load_cohort(db, "c", betas, patients)
    run = db.run("scan", cohort="c")
    features = run.table("features").set_index("feature")
    significant = set(features.index[features.significant])
    assert significant >= set(PLANTED) and len(significant) <= len(PLANTED) + 3
    assert run.verdict == "signal"
    assert db.sql("FROM diagnostics WHERE name = 'proportional_hazards'").variable.isin(significant).sum() == 4
    assert incomplete not in features.index
    assert not features.converged[constant] and np.isnan(features.p[constant])
    assert features.q[outlier] < 0.05 and outlier not in significant
    assert any("split at its median" in caption for caption in run.figures())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"endpoint": "pfi"}, "No endpoint"),
        ({"where": "age > 83"}, "events among"),
        ({"clinical": "os_event"}, "is an outcome"),
        ({"clinical": "psa"}, "No sample has all of psa"),
        ({"level": "gene"}, "has no expression"),
    ],
)
def test_invalid_scan_is_rejected(trained_db, options, message):
    with pytest.raises(UsageError, match=message):
        trained_db.run("scan", cohort="one", **options)
