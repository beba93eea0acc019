"""The purity that an analysis adjusts for: the loaded values, an estimate from methylation, or both."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.preprocessing.feature_sample import load_feature_sample
from methylhouse.analyses.preprocessing.lump import compute_lump
from methylhouse.analyses.preprocessing.purity_axis import (
    PurityEstimate,
    estimate_from_cohort,
    estimate_from_known_purity,
)
from methylhouse.analyses.stats.correlation import compute_pearson
from methylhouse.warehouse.assays import METHYLATION

PURITY_COLUMNS = ("purity", "purity_method")
_VISUAL_METHODS = ("slide", "ihc")  # they barely correlate with molecular purity
_MIN_TUMORS = 15
_MIN_SPLINE_TUMORS = 60
_SPLINE_KNOT_QUANTILES = (0.05, 0.35, 0.65, 0.95)
_AGREEMENT_P = 0.05
_MIN_STORED_PURITY = 0.01


@dataclass(frozen=True)
class PurityAdjustment:
    """The purity of some tumors.

    Attributes:
        terms: The covariates to adjust for, of shape (tumors, terms), without missing values. There may be none.
        scores: The estimate as rows of `Result.scores`; empty if none was used.
    """

    terms: FloatArray
    scores: pd.DataFrame


def find_purity_adjustment(
    inputs: Inputs, tumors: pd.DataFrame, betas: Matrix | None, mode: Literal["auto", "loaded", "ignore"]
) -> PurityAdjustment:
    """Build the purity covariates, and record the diagnostic `purity`.

    Args:
        inputs: The cohort.
        tumors: One row per tumor, with `sample_id` and `PURITY_COLUMNS`.
        betas: Shape (probes, samples), or None without methylation. Samples that are not in `tumors` are normals.
        mode: `auto` adds an estimate from `betas` to the loaded purity, `loaded` does not, and `ignore` uses neither.
    """
    loaded = np.asarray(tumors.purity.astype(float).where(lambda purity: purity > 0))
    loaded_count = int(np.isfinite(loaded).sum())
    has_loaded = mode != "ignore" and pd.Series(loaded).nunique() > 1
    estimate = None
    if mode == "auto" and betas is not None and len(tumors) >= _MIN_TUMORS:
        is_reliable = has_loaded and not tumors.purity_method.isin(_VISUAL_METHODS).any()
        estimate = _estimate_purity(tumors, betas, loaded if is_reliable else None)

    terms: list[FloatArray] = [np.empty((len(tumors), 0))]
    sources = []
    scores, correlation = pd.DataFrame(), None
    if estimate:
        terms.append(_build_spline_terms(estimate.values))
        sources.append(f"an estimate from {estimate.source}, stored as the score purity")
        values = estimate.values.clip(_MIN_STORED_PURITY, 1)
        scores = tumors[["sample_id"]].assign(score="purity", value=values, part="all")
    if has_loaded:
        filled = np.where(np.isnan(loaded), np.nanmedian(loaded), loaded)
        terms.append(filled[:, None] if estimate else _build_spline_terms(filled))
        sources.append(f"the loaded purity of {loaded_count:,} of {len(tumors):,} tumors")
        if estimate:
            correlation = float(compute_pearson(estimate.values, loaded).r)
            sources[-1] += f" (r = {correlation:.2f} with the estimate)"
    message = f"The result is adjusted for {', and for '.join(sources)}."
    if not sources:
        message = "The result is not adjusted for purity."
        if mode == "auto":
            message = "No purity that varies is loaded, and methylation gives no estimate, so none was adjusted for."
    outcome: Literal["adjusted", "not_checked"] = "adjusted" if sources else "not_checked"
    inputs.record_diagnostic(
        Diagnostic(name="purity", outcome=outcome, variable="purity", statistic=correlation, message=message)
    )
    return PurityAdjustment(np.hstack(terms), scores)


def read_independent_purities(
    inputs: Inputs, tumors: pd.DataFrame, mode: Literal["auto", "loaded", "ignore"], *, has_betas: bool
) -> pd.DataFrame:
    """Return the measures of purity that rest on more than the tumors' own variation, which groups found in it share.

    Args:
        inputs: The cohort.
        tumors: One row per tumor, with `sample_id` and, unless `mode` is `ignore`, `PURITY_COLUMNS`.
        mode: `auto` adds an estimate, from the LUMP probes or the normals, unless most tumors have a molecular purity.
        has_betas: Whether every tumor has methylation.

    Returns:
        One row per tumor, with any of the columns `purity` and `estimated purity`.
    """
    purities = pd.DataFrame(index=tumors.index)
    if mode == "ignore":
        return purities
    loaded = tumors.purity.astype(float).where(lambda purity: purity > 0)
    if loaded.nunique() > 1:
        purities["purity"] = loaded
    is_reliable = loaded.notna() & ~tumors.purity_method.isin(_VISUAL_METHODS)
    if mode == "auto" and has_betas and len(tumors) >= _MIN_TUMORS and is_reliable.mean() < 0.5:
        normals = inputs.read_samples(
            METHYLATION.name, tissue="normal", fields=(), apply_run_filter=False, required=False
        )
        betas = inputs.open_matrix(METHYLATION.name, dict.fromkeys([*tumors.sample_id, *normals.sample_id]))
        if (estimate := _estimate_purity(tumors, betas, None)) and estimate.is_specific:
            purities["estimated purity"] = estimate.values
    return purities


def _estimate_purity(tumors: pd.DataFrame, betas: Matrix, reliable_purity: FloatArray | None) -> PurityEstimate | None:
    """Estimate purity. `reliable_purity` is the loaded one, with NaN where unknown, unless it is absent or visual."""
    missing_fraction = 1 if reliable_purity is None else np.isnan(reliable_purity).mean()
    if missing_fraction and (lump := compute_lump(betas.select_subset(samples=tumors.sample_id.tolist()))) is not None:
        return PurityEstimate(lump, "the LUMP probes", True)
    values = load_feature_sample(betas)
    tumor_columns = pd.Index(betas.samples).get_indexer(tumors.sample_id)
    tumor_betas, normal_betas = values[:, tumor_columns], np.delete(values, tumor_columns, axis=1)
    if reliable_purity is not None and (estimate := estimate_from_known_purity(tumor_betas, reliable_purity)):
        return estimate
    estimate = estimate_from_cohort(tumor_betas, normal_betas)
    if estimate is None or estimate.is_specific or reliable_purity is None or missing_fraction > 0.5:
        return estimate
    # An axis that is unrelated to the loaded purity is more likely the biology under study.
    return estimate if compute_pearson(estimate.values, reliable_purity).p < _AGREEMENT_P else None


def _build_spline_terms(values: FloatArray) -> FloatArray:
    """Return a natural cubic spline basis of shape (tumors, 3), or one linear term for few tumors or tied knots.

    Methylation calls, expression ranks and MFA are nonlinear in purity, so one linear term leaves confounding behind.
    """
    knots = np.quantile(values, _SPLINE_KNOT_QUANTILES)
    if len(values) < _MIN_SPLINE_TUMORS or not np.diff(knots).all():
        return values[:, None]
    cubes = np.maximum(values[:, None] - knots, 0) ** 3
    differences = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.asarray(np.c_[values, differences[:, :-1] - differences[:, -1:]])
