import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.formulas.formula import Formula, load_published_formula
from methylhouse.analyses.formulas.loaded import build_loaded_formula

PROBES = np.array(["cg12434587", "cg12981137"], object)


def test_horvath_transform_is_logarithmic_below_twenty_years():
    formula = Formula(PROBES[:1], np.array([4.0]), "methylation", intercept=-2, transform="horvath")
    np.testing.assert_allclose(formula.compute_scores(np.array([[0.25, 0.5, 0.75]])), [21 / np.e - 1, 20, 41])


def test_range_covers_every_value_of_missing_betas():
    formula = Formula(PROBES, np.array([10.0, -4.0]), "methylation", intercept=1)
    limits = formula.compute_range(np.array([[0.5, np.nan, 0.5], [0.5, 0.5, np.nan]]))
    np.testing.assert_allclose(limits, [[4, -1, 2], [4, 9, 6]])


@pytest.mark.parametrize(("absent", "expected"), [("zero", 2), ("reference", 7), ("rescale", 4)])
def test_absent_probe_follows_rule(absent, expected):
    formula = Formula(PROBES, np.array([10.0, 10.0]), "methylation", absent=absent)
    assert formula.compute_scores(np.array([[0.2], [np.nan]])) == pytest.approx([expected])


def test_loaded_copy_of_clock_is_recognized_but_refit_is_not():
    clock = load_published_formula("horvath")
    terms = pd.DataFrame({"feature": clock.features, "coefficient": clock.coefficients.round(4)})[::-1]
    assert build_loaded_formula("copy", terms, {}).transform == "horvath"
    assert build_loaded_formula("refit", terms.assign(coefficient=-terms.coefficient), {}).output == "risk"


def test_own_model_of_mgmt_probes_stays_linear():
    formula = build_loaded_formula("own", pd.DataFrame({"feature": PROBES, "coefficient": [1.0, 2.0]}), {})
    assert (formula.scale, formula.transform) == ("raw", "none")
