"""From each cohort's estimates to the tables, claim and finding of a meta-analysis."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.framework.result import Claim, Result
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.stats.cox import compute_implied_errors, compute_wald_p
from methylhouse.analyses.stats.meta_analysis import fit_random_effects
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.analyses.stats.survival import Z95
from methylhouse.warehouse.errors import UsageError

_ROWS_PER_TASK = 8192
_STORED_FEATURE_COUNT = 1000
_HIGH_I2 = 50


class Estimates(NamedTuple):
    """One cohort's estimates of one contrast.

    Attributes:
        features: The distinct features.
        values: For each: the effect, its standard error, the error that its robust p implies, and optionally the same
            effect on the scale of the stored values. Shape (3 or 4, features).
    """

    features: pd.Index
    values: FloatArray

    @classmethod
    def from_frame(cls, rows: pd.DataFrame) -> Estimates:
        """Take the columns `feature`, `effect`, `se` and, if present, `robust_p` and `difference`."""
        rows = rows.dropna(subset=["effect", "se"])
        effects, errors = rows.effect.to_numpy(float), rows.se.to_numpy(float)
        robust_errors = (
            np.fmax(errors, compute_implied_errors(effects, rows.robust_p)) if "robust_p" in rows else errors
        )
        differences = [rows.difference] if "difference" in rows else []
        return cls(pd.Index(rows.feature, dtype="str"), np.array([effects, errors, robust_errors, *differences]))


type CohortEstimates = Mapping[str, Mapping[str | None, Estimates]]
"""By cohort, then by contrast. An analysis without contrasts uses the key None."""


def require_estimates(estimates: Mapping[str | None, Estimates]) -> Mapping[str | None, Estimates]:
    """Return `estimates`, or raise `UsageError` if they are empty, so that their cohort is skipped."""
    if not any(len(contrast.features) for contrast in estimates.values()):
        raise UsageError("It has no estimate to combine, as happens with too few events.")
    return estimates


def combine_estimates(estimates: CohortEstimates) -> pd.DataFrame:
    """Return the table `meta` without `q` and `significant`, sorted by contrast and feature."""
    frames = []
    for contrast in dict.fromkeys(name for by_contrast in estimates.values() for name in by_contrast):
        studies = [by_contrast[contrast] for by_contrast in estimates.values() if contrast in by_contrast]
        features = studies[0].features
        for study in studies[1:]:
            features = features.union(study.features)
        features = features.sort_values()
        values = np.full((len(studies[0].values), len(features), len(studies)), np.nan)
        for index, study in enumerate(studies):
            values[:, features.get_indexer(study.features), index] = study.values
        frames.append(combine_studies(values).assign(feature=features, contrast=contrast))
    return pd.concat(frames, ignore_index=True)


def combine_studies(values: FloatArray) -> pd.DataFrame:
    """Combine `Estimates.values`, stacked with a last axis of studies, into the statistics of the table `meta`."""
    starts = range(0, max(values.shape[1], 1), _ROWS_PER_TASK)
    chunks = (values[:, start : start + _ROWS_PER_TASK] for start in starts)
    return pd.concat(map_tasks(_combine_chunk, chunks), ignore_index=True)


def build_meta_result(estimates: CohortEstimates, noun: str, fdr: float, min_difference: float = 0) -> Result:
    """Combine `estimates`, and judge the features that at least two cohorts have.

    Args:
        estimates: Those of the cohorts that were used.
        noun: The plural of a feature, such as `CpGs`.
        fdr: The false discovery rate below which a feature is significant.
        min_difference: The smallest absolute `difference` of a significant feature.
    """
    if not estimates:
        return Result(finding="No cohort was combined.", claim=Claim(False, "no cohort was combined."))
    meta = combine_estimates(estimates)
    meta["q"] = compute_q_values(meta.robust_p.where(meta.n_cohorts > 1).to_numpy())
    meta["significant"] = (meta.q < fdr) & (np.abs(meta.get("difference", 0)) >= min_difference)
    top = meta.nsmallest(_STORED_FEATURE_COUNT, "robust_p")
    effect_frames = []
    for cohort, by_contrast in estimates.items():
        for contrast, study in by_contrast.items():
            is_top = study.features.isin(top.feature[top.contrast.isna() | (top.contrast == contrast)])
            rows = {"feature": study.features[is_top], "effect": study.values[0, is_top], "se": study.values[1, is_top]}
            effect_frames.append(pd.DataFrame(rows).assign(cohort=cohort, contrast=contrast))
    return summarize_meta(meta, pd.concat(effect_frames), noun, f"a false discovery rate of {fdr:g}")


def summarize_meta(meta: pd.DataFrame, cohort_effects: pd.DataFrame, noun: str, error_rate: str) -> Result:
    """Return the result that has the tables `meta` and `cohort_effects`. `error_rate` describes the threshold."""
    tested, significant = meta[meta.q.notna()], meta[meta.significant]
    tables = {"meta": meta, "cohort_effects": cohort_effects}
    metrics = [{"model": "meta", "part": "all", "metric": "significant", "value": len(significant)}]
    if tested.empty:
        finding = f"None of the {noun} has an estimate in two cohorts."
        return Result(
            finding=finding, claim=Claim(False, "there was nothing to combine."), tables=tables, metrics=metrics
        )
    finding = (
        f"Each of {tested.n_cohorts.max()} cohorts was fitted alone, and {len(tested):,} {noun} were combined by "
        f"random effects, at {error_rate}."
    )
    if len(significant):
        best = significant.nsmallest(1, "robust_p").iloc[0]
        finding += (
            f" The strongest is {best.feature}: {best.effect:.3g} ({best.lower:.3g} to {best.upper:.3g}), with an "
            f"I² of {best.i2:.0f}%. It is above {_HIGH_I2}% for {(significant.i2 > _HIGH_I2).sum():,} significant ones."
        )
    count_text = f"{len(significant):,}" if len(significant) else "none"
    verb = "have" if len(significant) > 1 else "has"
    claim = Claim(len(significant) > 0, f"{count_text} of the {noun} {verb} an effect that the cohorts share.")
    return Result(finding=finding, claim=claim, tables=tables, metrics=metrics)


def _combine_chunk(values: FloatArray) -> pd.DataFrame:
    effects, errors, robust_errors, *differences = values
    fit = fit_random_effects(effects, errors)
    robust_variance = np.vecdot(fit.weights**2, np.nan_to_num(robust_errors**2 + fit.tau2[:, None]))
    columns = {
        "effect": fit.effect,
        "se": fit.se,
        "lower": fit.effect - Z95 * fit.se,
        "upper": fit.effect + Z95 * fit.se,
        "p": compute_wald_p(fit.effect / fit.se),
        "robust_p": compute_wald_p(fit.effect / np.sqrt(robust_variance)),
        "i2": fit.i2,
        "tau2": fit.tau2,
        "heterogeneity_p": fit.heterogeneity_p,
        "n_cohorts": fit.study_count,
    }
    if differences:
        columns["difference"] = np.vecdot(fit.weights, np.nan_to_num(differences[0]))
    return pd.DataFrame(columns)
