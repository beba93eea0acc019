import numpy as np
import pandas as pd
import pytest

from methylhouse.warehouse.errors import UsageError
from tests.fixtures.survival.frozen import read_fixture
from tests.support.survival_cohort import PROBES


@pytest.fixture
def limma_warehouse(copy_warehouse):
    """The R fixture as 80 tumors, as 40 tumor-normal pairs, and as two biopsies of each of 40 tumors."""

    def build_warehouse(db, directory):
        sample_ids, columns = [f"S{index:02d}" for index in range(80)], read_fixture("patients")
        betas = read_fixture("betas").T.set_axis(sample_ids, axis=1).set_axis(pd.Index(PROBES[:24], name="probe"))
        betas.to_csv(directory / "betas.tsv", sep="\t")
        sheets = {
            "single": {"patient": sample_ids, "tissue": "tumor", "marker": columns.event, "arm": columns.group},
            "pairs": {"patient": sample_ids[:40] * 2, "tissue": np.repeat(["tumor", "normal"], 40)},
            "metastases": {"patient": sample_ids[:40] * 2, "tissue": np.repeat(["metastasis", "normal"], 40)},
            "plates": {"patient": sample_ids, "tissue": "tumor", "marker": columns.event, "plate": columns.event},
            "biopsies": {
                "patient": sample_ids[:40] * 2,
                "tissue": "tumor",
                "visit": np.repeat(["second", "first"], 40),
            },
        }
        for cohort, sheet in sheets.items():
            pd.DataFrame({"sample": sample_ids, **sheet, "dose": columns.age}).to_csv(
                directory / f"{cohort}.csv", index=False
            )
            db.ingest("methylation", directory / "betas.tsv", cohort=cohort)
            db.ingest("samples", directory / f"{cohort}.csv", cohort=cohort)

    return copy_warehouse("pairs", build_warehouse)


def test_column_and_condition_groups_equal_limma(limma_warehouse):
    expected, betas, is_case = read_fixture("limma"), read_fixture("betas"), read_fixture("patients").event == 1
    moderated = limma_warehouse.run("diff", cohort="single", by="marker", covariates="dose").table("features")
    np.testing.assert_allclose(moderated[["coefficient", "statistic", "p"]], expected[["effect", "t", "p"]], rtol=1e-5)
    beta_effect = np.linalg.lstsq(np.c_[is_case, np.ones(80), read_fixture("patients").age], betas)[0][0]
    has_same_sign = beta_effect * expected.effect > 0
    np.testing.assert_allclose(moderated.effect[has_same_sign], beta_effect[has_same_sign], atol=1e-7)
    np.testing.assert_array_equal(np.sign(moderated.effect), np.sign(expected.effect))
    ordinary = limma_warehouse.run("diff", cohort="single", case="marker = 1", covariates="dose", test="f").table(
        "features"
    )
    np.testing.assert_allclose(ordinary.statistic, expected.ordinary**2, rtol=1e-5)
    reversed_groups = limma_warehouse.run("diff", cohort="single", by="marker", groups="1,0").table("features")
    np.testing.assert_allclose(reversed_groups.effect, betas[~is_case].mean() - betas[is_case].mean(), atol=1e-7)


def test_paired_test_equals_limma_with_patient_terms(limma_warehouse):
    run = limma_warehouse.run("diff", cohort="pairs", paired=True, covariates="dose")
    np.testing.assert_allclose(run.table("features")[["statistic", "p"]], read_fixture("limma_paired"), rtol=1e-5)
    assert "between tumor and normal" in run.finding
    assert "In each sample" in run.figures()


def test_metastases_are_the_cases_without_primary_tumors(limma_warehouse):
    assert "between metastasis and normal" in limma_warehouse.run("diff", cohort="metastases", by="tissue").finding


def test_groups_on_separate_plates_are_confounded_unless_plates_are_compared(limma_warehouse):
    run = limma_warehouse.run("diff", cohort="plates", by="marker")
    assert run.verdict == "confounded" and not run.table("features").significant.any()
    assert limma_warehouse.run("diff", cohort="plates", by="plate").verdict == "signal"


def test_two_biopsies_are_paired_by_column(limma_warehouse):
    run = limma_warehouse.run("diff", cohort="biopsies", by="visit", paired=True, covariates="dose")
    np.testing.assert_allclose(run.table("features").statistic, read_fixture("limma_paired").t, rtol=1e-5)


def test_condition_selects_tumors_unless_it_names_tissue(limma_warehouse):
    assert len(limma_warehouse.run("diff", cohort="pairs", case="dose > 60").table("samples")) == 40
    assert len(limma_warehouse.run("diff", cohort="pairs", case="tissue = 'tumor'").table("samples")) == 80


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "group normal has 0 samples"),
        ({"tissue": "normal"}, "both groups would be the normal samples"),
        ({"by": "patient_id"}, "takes 2 to 12"),
        ({"by": "arm", "groups": "0,7"}, "No value of arm"),
        ({"by": "marker", "paired": True}, "no pairs"),
        ({"by": "marker", "covariates": "marker"}, "cannot be told apart"),
        ({"case": "arm > 0", "control": "arm < 2"}, "match both"),
        ({"case": "arm > 0", "by": "arm"}, "not both"),
    ],
)
def test_invalid_groups_are_rejected(limma_warehouse, options, message):
    with pytest.raises(UsageError, match=message):
        limma_warehouse.run("diff", cohort="single", **options)
