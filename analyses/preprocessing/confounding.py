"""Which technical variables could explain an association between the features and an outcome."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import orth
from scipy.special import fdtrc

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.params import AdjustmentParams
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.preprocessing.feature_sample import load_feature_sample
from methylhouse.analyses.preprocessing.technical import read_technical_variables
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.variable_names import list_lowercase_sources
from methylhouse.warehouse.variables import BATCH_VARIABLES

# Every feature that follows a batch inherits its association with the outcome, so a weak one suffices to mislead.
_SUSPECT_P = 0.2
# Below this the variable is adjusted for in any case: a sample of the features can miss a few affected ones.
_CERTAIN_P = 0.01
_FEATURE_FDR = 0.05
_MIN_LEVEL_SIZE = 3
_MAX_EXPLAINED_FRACTION = 0.9
COHORT_VARIABLE = "cohort"


@dataclass(frozen=True)
class BatchAdjustment:
    """The technical variables that an analysis must adjust for. It is false if there is none.

    Attributes:
        factors: One row per sample and one text column per variable, the strongest first. Levels with fewer than
            three samples, and unknown values, are pooled.
    """

    factors: pd.DataFrame

    def __bool__(self) -> bool:
        return len(self.factors.columns) > 0

    @cached_property
    def strata(self) -> IntArray:
        """A code from 0 for each sample's combination of levels; all 0 without variables."""
        if not self:
            return np.zeros(len(self.factors), dtype=np.int64)
        return np.asarray(self.factors.groupby(list(self.factors)).ngroup())

    @cached_property
    def basis(self) -> FloatArray:
        """Orthonormal, centered columns of shape (samples, terms) that span the variables' additive effects."""
        if not self:
            return np.empty((len(self.factors), 0))
        indicators = pd.get_dummies(self.factors).to_numpy(dtype=float)
        return np.asarray(orth(indicators - indicators.mean(axis=0), rcond=1e-9))

    def select_samples(self, mask: BoolArray) -> BatchAdjustment:
        """Return the same variables for the samples in `mask`."""
        return BatchAdjustment(self.factors[mask].reset_index(drop=True))

    def remove_effects(self, values: FloatArray) -> FloatArray:
        """Regress the variables out of each row of `values` (features x samples, complete), keeping its mean."""
        basis = self.basis.astype(values.dtype)
        return np.asarray(values - (values @ basis) @ basis.T) if self else values

    def compute_batch_means(self, terms: pd.DataFrame) -> pd.DataFrame:
        """Return each numeric column's fit on the variables. With these as covariates, an effect is within batch."""
        values = terms.to_numpy(dtype=float).T
        names = [f"batch mean of {name}" for name in terms]
        return pd.DataFrame((values - self.remove_effects(values)).T, terms.index, names)


def find_marker_adjustment(
    inputs: Inputs,
    assay: str | None,
    sample_ids: pd.Series,
    marker: pd.Series,
    outcome: Outcome,
    params: AdjustmentParams,
    *,
    excluded_columns: Collection[str] = (),
) -> BatchAdjustment:
    """Call `find_batch_adjustment` for one numeric `marker` per sample and a survival `outcome`."""
    block = Block(np.array(["marker"], dtype=object), marker.to_numpy(dtype=np.float32)[None, :])
    matrix, residuals = Matrix.from_block(block, list(sample_ids)), outcome.compute_martingale_residuals()
    return find_batch_adjustment(inputs, assay, matrix, residuals, params, excluded_columns=excluded_columns)


def find_batch_adjustment(
    inputs: Inputs,
    assay: str | None,
    matrix: Matrix,
    outcome_values: ArrayLike,
    params: AdjustmentParams,
    *,
    excluded_columns: Collection[str] = (),
) -> BatchAdjustment:
    """Select the technical variables that go with both the outcome and the features, and record a diagnostic for each.

    Variables are added one at a time by an F test of the outcome, given those already selected. If they leave less
    than a tenth of the outcome's variance, no adjustment can separate the two: the diagnostic fails, which makes the
    run `confounded`, and no variable is returned.

    Args:
        inputs: The cohort.
        assay: The assay of `matrix`, or None for a clinical marker.
        matrix: The features of the samples under study.
        outcome_values: One finite number per column of `matrix`: 0 or 1 for two groups, or a martingale residual.
            For more groups, one row of indicators per group.
        params: `technical` names the variables to check. A variable named there is adjusted for without a test.
        excluded_columns: Columns that are the subject of the analysis, such as the one that defines its groups.
    """
    outcome = np.atleast_2d(np.asarray(outcome_values, dtype=float))
    candidates = read_batch_candidates(inputs, assay, matrix, params, excluded_columns)
    named_columns = {COHORT_VARIABLE, *map(str.lower, params.technical)}
    sample_features = cache(lambda: load_feature_sample(matrix).astype(float))
    selected = candidates[[]]

    def affects_features(name: str) -> bool:
        _, p_values = _test_factor(sample_features(), candidates[[]], candidates[name])
        return bool((compute_q_values(p_values) < _FEATURE_FDR).any())

    diagnostics = []
    while remaining := [name for name in candidates if name not in selected]:
        tests = {name: _test_outcomes(outcome, selected, candidates[name]) for name in remaining}
        name = min(remaining, key=lambda variable: (variable != COHORT_VARIABLE, tests[variable][1]))
        statistic, p = tests[name]
        message = f"The outcome does not differ by {name} (F test)."
        is_adjusted = name.lower() in named_columns or p < _CERTAIN_P or (p < _SUSPECT_P and affects_features(name))
        if is_adjusted:
            selected = selected.assign(**{name: candidates[name]})
            message = f"The result is adjusted for the {candidates[name].nunique():,} levels of {name} (F test)."
        else:
            candidates = candidates.drop(columns=name)
            if p < _SUSPECT_P:
                message = f"The features do not differ by {name}, and the outcome at most weakly (F test)."
        is_failed = is_adjusted and any(
            _compute_explained_fraction(row, selected) > _MAX_EXPLAINED_FRACTION for row in outcome
        )
        if is_failed:
            message = f"the outcome is nearly determined by {' and '.join(selected)}, so no model can separate them."
        diagnostics.append(
            Diagnostic(
                name="batch",
                outcome="failed" if is_failed else "adjusted" if is_adjusted else "passed",
                variable=name,
                statistic=float(statistic),
                p=float(p),
                message=message,
            )
        )
        if is_failed:
            selected = candidates[[]]
            break
    if not diagnostics:
        message = "No plate, chip, batch, site or platform varies among these samples, as far as it is known."
        message = message if params.technical else "Technical variables were not checked."
        diagnostics.append(Diagnostic(name="batch", outcome="not_checked", message=message))
    for diagnostic in diagnostics:
        inputs.record_diagnostic(diagnostic)
    return BatchAdjustment(selected)


def find_featurewise_adjustment(
    inputs: Inputs, assay: str, matrix: Matrix, features: FloatArray, outcomes: FloatArray, params: AdjustmentParams
) -> BatchAdjustment:
    """Select technical variables as `find_batch_adjustment` does, for an analysis with one outcome per feature.

    A variable is selected if any feature or outcome differs by it, at a false discovery rate of 5%. The diagnostic
    fails if the selected variables nearly determine most of the features.

    Args:
        inputs: The cohort.
        assay: The assay of `matrix`.
        matrix: Its columns are the samples under study.
        features: Shape (features, samples), without missing values.
        outcomes: Shape (outcomes, samples), without missing values.
        params: `technical` names the variables to check. A variable named there is adjusted for without a test.
    """
    candidates = read_batch_candidates(inputs, assay, matrix, params, ())
    if candidates.columns.empty or not len(features):
        message = "No known technical variable varies among these samples, or no feature was tested."
        message = message if params.technical else "Technical variables were not checked."
        inputs.record_diagnostic(Diagnostic(name="batch", outcome="not_checked", message=message))
        return BatchAdjustment(candidates[[]])
    named_columns, values = {name.lower() for name in params.technical}, np.r_[features, outcomes]
    selected = candidates[[]]
    for name in candidates:
        q_values = compute_q_values(_test_factor(values, selected, candidates[name])[1])
        affected_count = int((q_values < _FEATURE_FDR).sum())
        diagnostic = Diagnostic(
            name="batch",
            outcome="passed",
            variable=name,
            statistic=affected_count,
            p=float(q_values.min()),
            message=f"No tested feature differs by {name} (F tests).",
        )
        if affected_count or name.lower() in named_columns:
            selected = selected.assign(**{name: candidates[name]})
            residuals = BatchAdjustment(selected).remove_effects(features)
            is_determined = residuals.var(axis=1) < (1 - _MAX_EXPLAINED_FRACTION) * features.var(axis=1)
            if is_determined.mean() > 0.5:
                message = f"most features are nearly determined by {' and '.join(selected)}, so no model can test them."
                inputs.record_diagnostic(replace(diagnostic, outcome="failed", message=message))
                return BatchAdjustment(candidates[[]])
            message = f"The result is adjusted for the {candidates[name].nunique():,} levels of {name} (F tests)."
            diagnostic = replace(diagnostic, outcome="adjusted", message=message)
        inputs.record_diagnostic(diagnostic)
    return BatchAdjustment(selected)


def read_batch_candidates(
    inputs: Inputs, assay: str | None, matrix: Matrix, params: AdjustmentParams, excluded_columns: Collection[str]
) -> pd.DataFrame:
    """Read the variables of `params.technical` that have two or more levels, with rare and unknown levels pooled.

    Among pooled cohorts the first column is `COHORT_VARIABLE`, whatever `params` says. Two cohorts may number their
    batches alike, so a level of any variable but the platform then belongs to one cohort.
    """
    names = [variable for name in params.technical for variable in (BATCH_VARIABLES if name == "auto" else [name])]
    excluded_names = {source for column in excluded_columns for source in list_lowercase_sources(column)}
    candidates = pd.DataFrame(index=range(len(matrix.samples)))
    if (cohorts := inputs.read_cohort_labels(matrix.samples)) is not None:
        candidates[COHORT_VARIABLE] = cohorts
        excluded_names.add(COHORT_VARIABLE)
    for name, labels in read_technical_variables(inputs, assay, matrix.samples, list(dict.fromkeys(names))).items():
        if cohorts is not None and name in BATCH_VARIABLES and name != "platform":
            labels = candidates[COHORT_VARIABLE] + ": " + labels.astype("str")
        is_common = labels.map(labels.value_counts()).astype(float) >= _MIN_LEVEL_SIZE
        pooled_labels = labels.where(is_common, "(other)")
        if (
            not excluded_names & {name.lower(), (inputs.find_technical_column(name) or name).lower()}
            and pooled_labels.nunique() > 1
        ):
            candidates[name] = pooled_labels
    return candidates


def _test_outcomes(outcomes: FloatArray, selected: pd.DataFrame, labels: pd.Series) -> tuple[float, float]:
    """Return the largest F of `_test_factor`, and its p with Bonferroni's correction for the rows of `outcomes`."""
    statistics, p_values = _test_factor(outcomes, selected, labels)
    return float(statistics.max()), min(float(p_values.min()) * len(outcomes), 1.0)


def _test_factor(values: FloatArray, selected: pd.DataFrame, labels: pd.Series) -> tuple[FloatArray, FloatArray]:
    """Return F and p for each row of `values` (rows x samples) of adding the factor `labels` to those `selected`."""
    reduced, full = BatchAdjustment(selected), BatchAdjustment(selected.assign(**{"(added)": labels}))
    added_df = full.basis.shape[1] - reduced.basis.shape[1]
    residual_df = len(labels) - 1 - full.basis.shape[1]
    if added_df < 1 or residual_df < 1:
        return np.zeros(len(values)), np.ones(len(values))
    reduced_variance, full_variance = (model.remove_effects(values).var(axis=1) for model in (reduced, full))
    explained_variance = np.maximum(reduced_variance - full_variance, 0)
    statistic = (explained_variance / added_df) / (np.maximum(full_variance, 1e-12) / residual_df)
    return statistic, fdtrc(added_df, residual_df, statistic)


def _compute_explained_fraction(outcome: FloatArray, factors: pd.DataFrame) -> float:
    """Return the adjusted R squared of the outcome on `factors`."""
    model = BatchAdjustment(factors)
    residual_df = max(len(outcome) - 1 - model.basis.shape[1], 1)
    residual_variance = model.remove_effects(outcome[None, :]).var() * (len(outcome) - 1) / residual_df
    return float(1 - residual_variance / outcome.var()) if outcome.var() else 0.0
