"""MFA against the fraction of the genome whose copy number is altered."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.result import Result

_MIN_TUMORS = 10
_SIGNIFICANCE_LEVEL = 0.05
_SPEARMAN_VARIANCE_FACTOR = 1.06  # of Fisher's z (Fieller, Hartley and Pearson, 1957)
_ZERO_TOLERANCE = 1e-9
_BURDEN_SQL = "SELECT sample_id, fraction_altered FROM copy_number_burden WHERE cohort = $cohort"


def add_copy_number_comparison(result: Result, inputs: Inputs, covariates: pd.DataFrame) -> Result:
    """Add the tables `copy_number` and `copy_number_correlation` and a sentence to `result`, if it has MFA.

    Args:
        result: The fitted analysis.
        inputs: The cohort. If it has no segments, `result` is returned unchanged.
        covariates: The purity and batch terms, of shape (tumors, terms), indexed by sample.
    """
    burden = inputs.run_query(_BURDEN_SQL, reads=[Dependency.SEGMENTS])
    if burden.empty or "mfa" not in result.tables.get("samples", ()):
        return result
    tumors = result.tables["samples"][["sample_id", "mfa"]].dropna().merge(burden)
    if len(tumors) < _MIN_TUMORS:
        return result
    terms = covariates.loc[tumors.sample_id].to_numpy(float)
    correlations = pd.DataFrame(
        {"adjusted": bool(columns.size), **correlate_ranks(tumors.mfa, tumors.fraction_altered, columns)}
        for columns in ([terms[:, :0], terms] if terms.size else [terms])
    )
    return replace(
        result,
        finding=" ".join([result.finding, *describe_correlations(correlations)]),
        tables={**result.tables, "copy_number": tumors, "copy_number_correlation": correlations},
    )


def correlate_ranks(x: pd.Series, y: pd.Series, covariates: FloatArray) -> dict[str, float]:
    """Return n, Spearman's partial rho, its 95% limits and p, given `covariates` of shape (samples, terms).

    The statistics are NaN if a variable is constant given the covariates, or if too few degrees of freedom remain.
    """
    design, ranks = np.c_[np.ones(len(x)), covariates], np.c_[x.rank(), y.rank()]
    coefficients, _, design_rank, _ = np.linalg.lstsq(design, ranks)
    residuals, df = ranks - design @ coefficients, len(x) - design_rank - 1
    if df < 2 or np.abs(residuals).max(axis=0).min() < _ZERO_TOLERANCE:
        return {"n": len(x), "rho": np.nan, "lower": np.nan, "upper": np.nan, "p": np.nan}
    rho = np.clip(np.corrcoef(residuals.T)[0, 1], _ZERO_TOLERANCE - 1, 1 - _ZERO_TOLERANCE)
    margin = ndtri(1 - _SIGNIFICANCE_LEVEL / 2) * np.sqrt(_SPEARMAN_VARIANCE_FACTOR / (df - 1))
    lower, upper = np.tanh(np.arctanh(rho) + np.array([-margin, margin]))
    p_value = 2 * stdtr(df, -abs(rho) * np.sqrt(df / (1 - rho * rho)))
    return {"n": len(x), "rho": rho, "lower": lower, "upper": upper, "p": p_value}


def describe_correlations(correlations: pd.DataFrame) -> Iterator[str]:
    """Yield a sentence for each row of the table `copy_number_correlation` that has an estimate."""
    for row in correlations.dropna().sort_values("adjusted").to_dict("records"):
        estimate = f"{row['rho']:.2f} (95% CI {row['lower']:.2f} to {row['upper']:.2f})"
        if row["adjusted"]:
            yield f"Given purity and batch, it is {estimate}."
        else:
            yield (
                f"In {row['n']:,} tumors, MFA's Spearman correlation with the fraction of the genome altered in copy "
                f"number is {estimate}."
            )
