"""Conversion of fitted signatures to result tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import StringArray
from methylhouse.analyses.signature.training import Signature
from methylhouse.analyses.stats.concordance import compute_c_index
from methylhouse.analyses.stats.survival import Outcome


def build_selection_tables(model: Signature, features: StringArray) -> dict[str, pd.DataFrame]:
    """Build the tables `tested`, `screen`, `penalties` and `path`.

    Args:
        model: The final model.
        features: The probe IDs of the whole matrix.
    """
    candidates, path = model.candidates, model.path
    shortlist, cox_screen = candidates.shortlist, candidates.cox_screen
    screen_columns = {
        "feature": features[shortlist.rows],
        "stage_p": shortlist.stage_p,
        "coefficient": cox_screen.coefficient,
        "se": cox_screen.se,
        "p": cox_screen.p,
        "passed": candidates.passed_mask,
    }
    penalty_indices = np.arange(len(path.penalties))
    penalty_columns = {
        "step": penalty_indices + 1,
        "penalty": path.penalties,
        "deviance": model.penalty_selection.deviance,
        "se": model.penalty_selection.se,
        "terms": np.count_nonzero(path.coefficients, axis=1),
        "chosen": penalty_indices == model.penalty_index,
    }
    step_indices, candidate_indices = np.nonzero(path.coefficients)
    candidate_sd = cox_screen.sd[candidates.passed_mask]
    path_columns = {
        "step": step_indices + 1,
        "feature": candidates.features[candidate_indices],
        "coefficient": path.coefficients[step_indices, candidate_indices] * candidate_sd[candidate_indices],
    }
    return {
        "tested": pd.DataFrame({"feature": features[shortlist.measured_mask]}),
        "screen": pd.DataFrame(screen_columns),
        "penalties": pd.DataFrame(penalty_columns)[path.penalties > 0],
        "path": pd.DataFrame(path_columns),
    }


def build_term_tables(
    model: Signature, fold_models: Sequence[Signature], sample_ids: StringArray
) -> dict[str, pd.DataFrame]:
    """Build the tables `terms` and `neighbors`, which scoring reads, and `betas`.

    Args:
        model: The final model.
        fold_models: The models of the outer folds, for the selection stability; empty for a single split.
        sample_ids: The sample of each patient.
    """
    candidates, imputer = model.candidates, model.candidates.imputer
    selected = np.flatnonzero(model.coefficients)
    betas, neighbor_indices = candidates.betas[:, selected], imputer.nearest[selected]
    is_selected_by_fold = [np.isin(model.features, fold_model.features) for fold_model in fold_models]
    term_columns = {
        "feature": model.features,
        "coefficient": model.coefficients[selected],
        "se": model.standard_errors[selected],
        "mean": imputer.mean[selected],
        "sd": betas[model.train_mask].std(axis=0, ddof=1),
        "stability": np.mean(is_selected_by_fold, axis=0) if fold_models else np.nan,
    }
    neighbor_columns = {
        "feature": np.repeat(model.features, neighbor_indices.shape[1]),
        "neighbor": candidates.features[neighbor_indices.ravel()],
        "neighbor_mean": imputer.mean[neighbor_indices.ravel()],
        "slope": imputer.slope[selected].ravel(),
    }
    beta_columns = {
        "sample_id": np.repeat(sample_ids, len(selected)),
        "feature": np.tile(model.features, len(betas)),
        "beta": betas.ravel(),
    }
    return {
        "terms": pd.DataFrame(term_columns),
        "neighbors": pd.DataFrame(neighbor_columns),
        "betas": pd.DataFrame(beta_columns),
    }


def build_fold_table(fold_models: Sequence[Signature], outcome: Outcome) -> pd.DataFrame:
    """Build the table `folds`.

    Args:
        fold_models: The model of each outer fold, in order.
        outcome: The survival outcome of all patients.
    """
    rows = []
    for fold, model in enumerate(fold_models, 1):
        c_index = compute_c_index(model.risk[~model.train_mask], outcome[~model.train_mask])
        rows.append((fold, len(model.candidates.features), len(model.features), model.has_converged, c_index))
    return pd.DataFrame(rows, columns=["fold", "screened", "terms", "converged", "c_index"])


def build_model_table(model: Signature, intercept: float, endpoint: str) -> pd.DataFrame:
    """Build the one-row table `model`.

    Args:
        model: The final model.
        intercept: The offset that is added to its risks and its cutoff.
        endpoint: The survival endpoint that it predicts.
    """
    row = {
        "endpoint": endpoint,
        "intercept": intercept,
        "cutoff": model.cutoff + intercept,
        "penalty": model.path.penalties[model.penalty_index],
    }
    return pd.DataFrame([row])
