"""Whether the classifier predicts its target, and whether batch or purity can explain that."""

import numpy as np
import pandas as pd
from scipy.linalg import orth
from sklearn.preprocessing import SplineTransformer

from methylhouse.analyses.classify.logistic import predict_from_covariates
from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.preprocessing.confounding import COHORT_VARIABLE, BatchAdjustment
from methylhouse.analyses.stats.classification import compute_agreement_p, estimate_balanced_accuracy
from methylhouse.analyses.stats.contingency import build_crosstab, run_chi_square_test

SIGNIFICANCE_LEVEL = 0.05
# Each of two samples helps to predict the other, which up to doubles the null variance of cross-validated accuracy.
_CROSS_VALIDATION_VARIANCE_FACTOR = 2
_SUSPECT_P = 0.2
_MAX_EXPLAINED_FRACTION = 0.9
# Purity is measured with error, so the classifier exceeds it somewhat even if the classes are nothing but purity.
_MAX_PURITY_SKILL_RATIO = 0.8
_PURITY_KNOT_COUNT = 4


def compute_signal_p(codes: IntArray, best: IntArray, terms: FloatArray | None = None) -> float:
    """Test the cross-validated classes `best` against `codes`, given covariates `terms` (samples x terms)."""
    basis = None if terms is None else orth(terms - terms.mean(axis=0), rcond=1e-9)
    return compute_agreement_p(codes, best, basis, variance_factor=_CROSS_VALIDATION_VARIANCE_FACTOR)


def check_batches(codes: IntArray, best: IntArray, factors: pd.DataFrame, named: set[str]) -> list[Diagnostic]:
    """Check each technical variable, given those that go more strongly with the classes.

    Args:
        codes: The class of each sample.
        best: Its cross-validated class.
        factors: One text column per technical variable.
        named: The lowercase names of the variables to adjust for without a test.

    Returns:
        One diagnostic per variable, up to the first that fails.
    """
    tests = {name: run_chi_square_test(build_crosstab(codes, pd.factorize(factors[name])[0])) for name in factors}
    cohort_basis = BatchAdjustment(factors[[COHORT_VARIABLE]]).basis if COHORT_VARIABLE in factors else None
    has_signal = compute_signal_p(codes, best, cohort_basis) < SIGNIFICANCE_LEVEL
    diagnostics, selected = [], []
    for name, test in sorted(tests.items(), key=lambda item: (item[0] != COHORT_VARIABLE, item[1].p)):
        fields = {"name": "batch", "variable": name, "statistic": test.statistic, "p": test.p}
        prediction_test = run_chi_square_test(build_crosstab(best, pd.factorize(factors[name])[0]))
        if name.lower() not in {COHORT_VARIABLE, *named} and not (
            test.p < _SUSPECT_P and prediction_test.p < _SUSPECT_P
        ):
            message = f"The classes and their predictions do not both differ by {name} (chi-square tests)."
            diagnostics.append(Diagnostic(outcome="passed", message=message, **fields))
            continue
        selected.append(name)
        names, basis = " and ".join(selected), BatchAdjustment(factors[selected]).basis
        p = compute_signal_p(codes, best, basis)
        if is_determined(codes, basis):
            message = f"the classes are nearly determined by {names}, so no model can separate them."
        elif has_signal and p >= SIGNIFICANCE_LEVEL:
            message = f"the classes differ by {names}, and given that, the classifier is at chance (p = {p:.2g})."
        else:
            message = (
                f"The test against chance is adjusted for {names} (p = {p:.2g}). Accuracy may be lower where the "
                "classes are spread differently over the batches."
            )
            diagnostics.append(Diagnostic(outcome="adjusted", message=message, **fields))
            continue
        return [*diagnostics, Diagnostic(outcome="failed", message=message, **fields)]
    return diagnostics


def check_purity(codes: IntArray, best: IntArray, purity: pd.Series, folds: IntArray) -> Diagnostic:
    """Compare the classifier with a model of purity alone.

    Args:
        codes: The class of each sample.
        best: Its cross-validated class.
        purity: One measure of purity, named, with NaN where unknown.
        folds: The outer fold of each sample.
    """
    # A class can be a range of purity, which a linear term does not capture.
    terms = SplineTransformer(n_knots=_PURITY_KNOT_COUNT).fit_transform(purity.fillna(purity.median()).to_frame())
    purity_best = predict_from_covariates(pd.DataFrame(terms), codes, folds)
    accuracy, purity_accuracy = (estimate_balanced_accuracy(codes, classes).value for classes in (best, purity_best))
    chance, p = 1 / (codes.max() + 1), compute_signal_p(codes, best, terms)
    is_explained = p >= SIGNIFICANCE_LEVEL or purity_accuracy - chance > _MAX_PURITY_SKILL_RATIO * (accuracy - chance)
    is_failed = is_explained and all(
        compute_signal_p(codes, classes) < SIGNIFICANCE_LEVEL for classes in (best, purity_best)
    )
    message = (
        f"{purity.name} alone has a balanced accuracy of {purity_accuracy:.3f}; the classifier's is {accuracy:.3f}."
    )
    return Diagnostic(
        name="purity",
        variable=str(purity.name),
        outcome="failed" if is_failed else "passed",
        statistic=purity_accuracy,
        p=p,
        message=message if is_failed else message.capitalize(),
    )


def is_determined(codes: IntArray, terms: FloatArray) -> bool:
    """Test whether the adjusted R squared of the class indicators on `terms` (samples x terms) averages over 0.9."""
    basis = orth(terms - terms.mean(axis=0), rcond=1e-9)
    indicators = np.eye(codes.max() + 1)[codes]
    r_squared = (((basis.T @ indicators) ** 2).sum(axis=0) / (len(codes) * indicators.var(axis=0))).mean()
    adjusted = 1 - (1 - r_squared) * (len(codes) - 1) / max(len(codes) - 1 - basis.shape[1], 1)
    return bool(adjusted > _MAX_EXPLAINED_FRACTION)
