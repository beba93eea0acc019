"""Cell fractions of every sample, with the goodness of fit of each mixture."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.composition.deconvolve import fit_constrained_fractions, fit_robust_fractions
from methylhouse.analyses.composition.params import CompositionParams
from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.framework.result import Result, Step

MIN_FIT_CORRELATION = 0.5  # A sample whose betas correlate less with its fitted mixture is reported as a poor fit.


class _MixtureFit(NamedTuple):
    fractions: FloatArray
    rmse: float
    correlation: float


def fit_composition(
    panel: str, reference: pd.DataFrame, betas: FloatArray, samples: pd.DataFrame, params: CompositionParams
) -> Result:
    """Estimate the cell fractions of every sample.

    Args:
        panel: The name of the reference.
        reference: Betas of the pure cell types, of shape (probes, cell types).
        betas: Betas of shape (probes, samples), with NaN for missing values.
        samples: One row per column of `betas`, with sample_id, tissue and purity.
        params: The estimator and the minimum probe count.
    """
    reference_betas = reference.to_numpy(dtype=float)
    fits = [_fit_mixture(reference_betas, sample_betas.astype(float), params) for sample_betas in betas.T]
    fit_quality = samples[["sample_id", "tissue", "purity"]].assign(
        probes=np.isfinite(betas).sum(axis=0), rmse=[fit.rmse for fit in fits], r=[fit.correlation for fit in fits]
    )
    fraction_matrix = pd.DataFrame(
        np.array([fit.fractions for fit in fits]), samples.sample_id, reference.columns.rename("cell_type")
    ).dropna()
    step = Step("Samples with fractions", len(fraction_matrix), f"of {len(samples):,}")
    if fraction_matrix.empty:
        finding = (
            f"No fractions were estimated. A sample needs {params.min_probes} probes of {panel} that tell its cell "
            f"types apart, and the best one measures {fit_quality.probes.max():,}."
        )
        return Result(finding=finding, tables={"samples": fit_quality}, steps=[step], stopped_at=step.step)
    fractions = fraction_matrix.stack().rename("fraction").reset_index()
    return Result(
        finding=_describe_finding(panel, fraction_matrix, fit_quality),
        tables={"fractions": fractions, "samples": fit_quality},
        scores=fractions.rename(columns={"cell_type": "score", "fraction": "value"}).assign(part="all"),
        steps=[step],
    )


def _fit_mixture(reference: FloatArray, betas: FloatArray, params: CompositionParams) -> _MixtureFit:
    """Fit one sample on its measured probes. All fields are NaN if those do not identify the fractions."""
    is_measured, cell_type_count = np.isfinite(betas), reference.shape[1]
    reference, betas = reference[is_measured], betas[is_measured]
    if len(betas) < params.min_probes or np.ptp(betas) == 0 or np.linalg.matrix_rank(reference, 1e-4) < cell_type_count:
        return _MixtureFit(np.full(cell_type_count, np.nan), np.nan, np.nan)
    fit_fractions = fit_robust_fractions if params.method == "robust" else fit_constrained_fractions
    fractions = fit_fractions(reference, betas)
    fitted_betas = reference @ fractions
    rmse = np.sqrt(np.mean((betas - fitted_betas) ** 2))
    return _MixtureFit(fractions, rmse, np.corrcoef(betas, fitted_betas)[0, 1])


def _describe_finding(panel: str, fraction_matrix: pd.DataFrame, fit_quality: pd.DataFrame) -> str:
    mean_fractions = fraction_matrix.mean().sort_values(ascending=False)
    composition = ", ".join(f"{fraction:.0%} {cell_type}" for cell_type, fraction in mean_fractions.items())
    finding = (
        f"By {panel}, the {len(fraction_matrix):,} samples are on average {composition}. "
        f"Other analyses take a fraction as a column, such as score:{fraction_matrix.columns[0]}."
    )
    if poor_fit_count := int((fit_quality.r < MIN_FIT_CORRELATION).sum()):
        finding += (
            f" The mixture fits {poor_fit_count:,} of them poorly (r < {MIN_FIT_CORRELATION:g}): "
            "the reference may lack their cells."
        )
    return finding
