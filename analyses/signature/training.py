"""Training of signatures for several training sets at once: Cox screen, cross-validated LASSO and stepwise AIC.

Nested cross-validation reuses its folds. The path fitted without folds i and j tunes the penalty both for the model
that holds out i and for the one that holds out j, so k folds cost k (k + 1) / 2 + 1 paths.

Batch effects are regressed out of the betas within each training set, so the coefficients come from differences within
batches. The fitted model applies to unadjusted betas, which shifts the risks of each batch by a constant.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.preprocessing.confounding import BatchAdjustment
from methylhouse.analyses.preprocessing.impute import NeighborImputer
from methylhouse.analyses.signature.params import SignatureParams
from methylhouse.analyses.signature.screen import Shortlist, build_shortlists
from methylhouse.analyses.stats.clinical import RIDGE_PENALTY
from methylhouse.analyses.stats.cox import fit_cox, select_by_stepwise_aic
from methylhouse.analyses.stats.cox_screen import CoxScreenResult, fit_cox_screen
from methylhouse.analyses.stats.lasso import LassoPath, PenaltySelection, cross_validate, fit_lasso_path
from methylhouse.analyses.stats.survival import Outcome


@dataclass(frozen=True)
class Candidates:
    """The CpGs that enter the LASSO, as selected on one set of patients.

    Attributes:
        shortlist: The CpGs that were given a univariate Cox test.
        cox_screen: The test of each shortlisted CpG.
        passed_mask: Which shortlisted CpGs have a p value below `cox_p`. These are the candidates.
        features: The probe IDs of the candidates.
        imputer: The imputer of the candidates, fitted on the same patients.
        betas: The imputed betas, of shape (all patients, candidates).
    """

    shortlist: Shortlist
    cox_screen: CoxScreenResult
    passed_mask: BoolArray
    features: StringArray
    imputer: NeighborImputer
    betas: FloatArray


@dataclass(frozen=True, kw_only=True)
class Signature:
    """A fitted signature with its intermediate results.

    Attributes:
        train_mask: The training patients.
        candidates: The CpGs that entered the LASSO.
        path: The LASSO path on the training patients.
        penalty_selection: The cross-validated deviance along the path.
        penalty_index: The index of the selected penalty in the path.
        coefficients: The log hazard ratio per unit of beta of each candidate; zero if it was not selected.
        standard_errors: The standard error of each coefficient after stepwise AIC; otherwise NaN.
        has_converged: False if the Cox fit after stepwise AIC did not converge and the LASSO coefficients were kept.
        out_of_fold_risk: The centered risk of each training patient, from the path fitted without the patient's fold;
            NaN for the other patients.
    """

    train_mask: BoolArray
    candidates: Candidates
    path: LassoPath
    penalty_selection: PenaltySelection
    penalty_index: int
    coefficients: FloatArray
    standard_errors: FloatArray
    has_converged: bool
    out_of_fold_risk: FloatArray

    @property
    def risk(self) -> FloatArray:
        """The linear predictor of every patient, without an intercept."""
        return self.candidates.betas @ self.coefficients

    @property
    def cutoff(self) -> float:
        """The median risk of the training patients."""
        return float(np.median(self.risk[self.train_mask]))

    @property
    def features(self) -> StringArray:
        """The probe IDs with a nonzero coefficient."""
        return self.candidates.features.compress(self.coefficients != 0)


class _PathKey(NamedTuple):
    """The two patient masks that determine a LASSO path, as hashable bytes, so that equal paths are fitted once."""

    screened: bytes
    fitted: bytes


def train_signatures(
    matrix: Matrix,
    outcome: Outcome,
    stage: FloatArray,
    batch: BatchAdjustment,
    train_masks: Sequence[BoolArray],
    folds: IntArray,
    params: SignatureParams,
) -> list[Signature]:
    """Train one signature per training set.

    Args:
        matrix: Beta values, of shape (CpGs, patients).
        outcome: The survival outcome of all patients.
        stage: The tumor stage of each patient, or NaN if unknown.
        batch: The batches of all patients.
        train_masks: The patients of each training set.
        folds: The fold of each patient. A signature's penalty is tuned on the folds within its training set.
        params: The run's parameters.

    Returns:
        The signatures, in the order of `train_masks`.
    """

    def build_path_key(train_mask: BoolArray, held_out_fold: int | None = None) -> _PathKey:
        fitted_mask = train_mask if held_out_fold is None else train_mask & (folds != held_out_fold)
        screened_mask = {"all": np.ones_like(train_mask), "train": train_mask, "fold": fitted_mask}[params.screen_on]
        return _PathKey(screened_mask.tobytes(), fitted_mask.tobytes())

    @cache
    def select_batches(mask_bytes: bytes) -> BatchAdjustment:
        return batch.select_samples(_decode_mask(mask_bytes))

    def remove_batch_effects(values: FloatArray, patient_mask: BoolArray) -> FloatArray:
        return select_batches(patient_mask.tobytes()).remove_effects(values.T).T

    def fit_path(task: tuple[FloatArray, BoolArray]) -> LassoPath:
        betas, fitted_mask = task
        adjusted_betas = remove_batch_effects(betas[fitted_mask], fitted_mask)
        return fit_lasso_path(adjusted_betas, outcome[fitted_mask], max_terms=params.max_terms or None)

    path_keys = list(
        dict.fromkeys(build_path_key(mask, fold) for mask in train_masks for fold in (None, *np.unique(folds[mask])))
    )
    screen_keys = list(dict.fromkeys(key.screened for key in path_keys))
    screened_masks = np.array([_decode_mask(key) for key in screen_keys])
    candidate_sets = _select_candidates(matrix, screened_masks, outcome, stage, batch, params)
    candidates_by_screen = dict(zip(screen_keys, candidate_sets, strict=True))
    path_tasks = ((candidates_by_screen[key.screened].betas, _decode_mask(key.fitted)) for key in path_keys)
    paths = dict(zip(path_keys, map_tasks(fit_path, path_tasks), strict=True))

    def tune_signature(train_mask: BoolArray) -> Signature:
        path_key = build_path_key(train_mask)
        candidates, path = candidates_by_screen[path_key.screened], paths[path_key]
        held_out_masks, fold_predictors = [], []
        for fold in np.unique(folds[train_mask]):
            fold_key = build_path_key(train_mask, fold)
            fold_coefficients = paths[fold_key].interpolate_coefficients(path.penalties)
            fold_predictors.append(candidates_by_screen[fold_key.screened].betas[train_mask] @ fold_coefficients.T)
            held_out_masks.append(folds[train_mask] == fold)
        adjusted_predictors = [remove_batch_effects(predictor, train_mask) for predictor in fold_predictors]
        selection = cross_validate(adjusted_predictors, held_out_masks, outcome[train_mask])
        penalty_index = selection.best_index if params.penalty == "min" else selection.one_se_index
        coefficients, standard_errors, has_converged = _fit_final_coefficients(
            remove_batch_effects(candidates.betas[train_mask], train_mask),
            outcome[train_mask],
            path.coefficients[penalty_index],
            params,
        )
        train_risk = candidates.betas[train_mask] @ coefficients
        scale = _compute_batch_scale(train_risk, outcome[train_mask], select_batches(train_mask.tobytes()))
        return Signature(
            train_mask=train_mask,
            candidates=candidates,
            path=path,
            penalty_selection=selection,
            penalty_index=penalty_index,
            coefficients=scale * coefficients,
            standard_errors=scale * standard_errors,
            has_converged=has_converged,
            out_of_fold_risk=scale
            * _compute_out_of_fold_risk(fold_predictors, held_out_masks, train_mask, penalty_index),
        )

    return map_tasks(tune_signature, train_masks)


def _decode_mask(mask_bytes: bytes) -> BoolArray:
    return np.frombuffer(mask_bytes, dtype=bool)


def _select_candidates(
    matrix: Matrix,
    patient_masks: BoolArray,
    outcome: Outcome,
    stage: FloatArray,
    batch: BatchAdjustment,
    params: SignatureParams,
) -> list[Candidates]:
    """Shortlist, test and impute CpGs for each row of `patient_masks`, loading only the shortlisted rows."""
    shortlists = build_shortlists(matrix, patient_masks, outcome, stage, batch, params)
    is_shortlisted = np.zeros(len(matrix.features), dtype=bool)
    is_shortlisted[np.concatenate([shortlist.rows for shortlist in shortlists])] = True
    features, betas = matrix.filter_features(is_shortlisted).load_values()
    loaded_row_index = np.cumsum(is_shortlisted) - 1

    def screen_shortlist(task: tuple[Shortlist, BoolArray]) -> Candidates:
        shortlist, patient_mask = task
        rows = loaded_row_index[shortlist.rows]
        training_betas = betas[rows].compress(patient_mask, axis=1)
        filled_betas = np.where(np.isnan(training_betas), np.nanmean(training_betas, 1, keepdims=True), training_betas)
        cox_screen = fit_cox_screen(
            batch.select_samples(patient_mask).remove_effects(filled_betas), outcome[patient_mask]
        )
        passed_mask = cox_screen.p < params.cox_p
        imputer = NeighborImputer.from_training_values(training_betas[passed_mask], params.neighbors)
        imputed_betas = imputer.impute_values(betas[rows[passed_mask]]).T
        return Candidates(shortlist, cox_screen, passed_mask, features[rows[passed_mask]], imputer, imputed_betas)

    return map_tasks(screen_shortlist, zip(shortlists, patient_masks, strict=True))


def _compute_batch_scale(risk: FloatArray, outcome: Outcome, batch: BatchAdjustment) -> float:
    """Return the factor by which the Cox coefficient of `risk` grows when the batches' own hazards enter the model.

    The LASSO omits those hazards, and an omitted covariate biases a hazard ratio towards 1 even if it is uncorrelated.
    """
    if not batch or not np.ptp(risk):
        return 1.0
    adjusted_risk = batch.remove_effects(risk[None])[0]
    marginal, conditional = (
        fit_cox(terms, outcome, ridge=RIDGE_PENALTY).coefficient[-1]
        for terms in (adjusted_risk, np.c_[batch.basis, adjusted_risk])
    )
    return float(conditional / marginal) if 0 < marginal < conditional else 1.0


def _compute_out_of_fold_risk(
    fold_predictors: Sequence[FloatArray],
    held_out_masks: Sequence[BoolArray],
    train_mask: BoolArray,
    penalty_index: int,
) -> FloatArray:
    """Center each fold's held-out linear predictor, of shape (training patients, penalties), on its training mean."""
    risk = np.full(len(train_mask), np.nan)
    train_indices = np.flatnonzero(train_mask)
    for predictor, is_held_out in zip(fold_predictors, held_out_masks, strict=True):
        training_mean = predictor[~is_held_out, penalty_index].mean()
        risk[train_indices[is_held_out]] = predictor[is_held_out, penalty_index] - training_mean
    return risk


def _fit_final_coefficients(
    betas: FloatArray, outcome: Outcome, lasso_coefficients: FloatArray, params: SignatureParams
) -> tuple[FloatArray, FloatArray, bool]:
    """Prune by stepwise AIC and refit if `stepwise` is set; keep the LASSO coefficients otherwise or on divergence.

    Returns:
        The coefficients, their standard errors, and whether the fit converged.
    """
    standard_errors = np.full(len(lasso_coefficients), np.nan)
    if not params.stepwise:
        return lasso_coefficients, standard_errors, True
    selected = np.flatnonzero(lasso_coefficients)
    selected = selected[select_by_stepwise_aic(betas[:, selected], outcome)]
    cox_fit = fit_cox(betas[:, selected], outcome)
    if not cox_fit.converged:
        return lasso_coefficients, standard_errors, False
    coefficients = np.zeros(len(lasso_coefficients))
    coefficients[selected], standard_errors[selected] = cox_fit.coefficient, cox_fit.se
    return coefficients, standard_errors, True
