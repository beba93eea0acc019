"""Repeated train/test splits: a forest and clinical models on each, and interval estimates across them."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.forest.trees import compute_error_rate, grow_forest
from methylhouse.analyses.forest.within_batch import compute_min_auc_variance, compute_stratified_auc
from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.stats.clinical import predict_clinical_risk
from methylhouse.analyses.stats.ranks import compute_auc
from methylhouse.analyses.stats.verdicts import Estimate


@dataclass(frozen=True)
class SplitResults:
    """The test predictions of all splits. Scores have shape (splits, samples), with NaN for training samples.

    Attributes:
        is_case: The group of each sample.
        training_masks: Shape (splits, samples).
        votes: The forests' vote fractions.
        clinical_scores: The clinical models' log odds. All NaN if there are no clinical columns.
        combined_scores: The same for the clinical models with the vote as an additional term.
        models: The errors and AUCs, one row per split.
    """

    is_case: BoolArray
    training_masks: BoolArray
    votes: FloatArray
    clinical_scores: FloatArray
    combined_scores: FloatArray
    models: pd.DataFrame

    def estimate_mean_auc(self, aucs: pd.Series) -> Estimate:
        """Apply `estimate_mean` to the test `aucs` of the splits, with a lower bound on the variance.

        All splits reuse the same patients, so the variance between splits omits the sampling error of the cohort.
        """
        return self.estimate_mean(aucs, min_variance=compute_min_auc_variance(aucs.mean(), self.is_case))

    def estimate_gain(self, is_included: BoolArray, strata: IntArray) -> Estimate:
        """Estimate the combined model's AUC gain from the pairs of `is_included` samples within each of `strata`."""
        clinical_aucs, combined_aucs = (
            pd.Series(
                [compute_stratified_auc(row, self.is_case, strata) for row in np.where(is_included, scores, np.nan)]
            )
            for scores in (self.clinical_scores, self.combined_scores)
        )
        return self.estimate_mean(combined_aucs - clinical_aucs, lower_bound=-1)

    def estimate_mean(self, values: pd.Series, *, lower_bound: float = 0, min_variance: float = 0) -> Estimate:
        """Estimate the mean of a metric, with the variance corrected for overlapping splits (Nadeau and Bengio 2003).

        Args:
            values: The metric in each split. NaN is ignored.
            lower_bound: The limits are clipped to the range from this value to 1.
            min_variance: A lower bound on the variance of the mean.

        Returns:
            The mean and its 95% limits. The limits are NaN if `values` is constant.
        """
        observed = values.dropna()
        mean = observed.mean()
        if observed.nunique() < 2:
            return Estimate(mean, np.nan, np.nan)
        test_to_training_ratio = (~self.training_masks).sum() / self.training_masks.sum()
        variance = max(observed.var() * (1 / len(observed) + test_to_training_ratio), min_variance)
        half_width = stdtrit(len(observed) - 1, 0.975) * np.sqrt(variance)
        return Estimate(mean, max(mean - half_width, lower_bound), min(mean + half_width, 1))


def draw_training_masks(
    is_case: BoolArray, patient_ids: StringArray, params: ForestParams, random_streams: RandomStreams
) -> BoolArray:
    """Draw the training set of each split. All samples of a patient are on the same side of a split.

    Stratified splits are the folds of repeated cross-validation, so that every patient is tested equally often.

    Args:
        is_case: The group of each sample.
        patient_ids: The patient of each sample.
        params: Supplies `splits`, `train` and `stratify`.
        random_streams: The source of the subsets or folds.

    Returns:
        Masks of shape (splits, samples).
    """
    patient_index, unique_patient_ids = pd.factorize(patient_ids)
    patient_count = len(unique_patient_ids)
    if not params.stratify:
        subsets = random_streams.draw_subsets(
            "splits", patient_count, round(params.train * patient_count), params.splits
        )
        return subsets.astype(bool)[:, patient_index]
    fold_count = round(1 / (1 - params.train))
    strata = np.bincount(patient_index, is_case) / np.bincount(patient_index)
    masks: list[BoolArray] = []
    for repeat in range(ceil(params.splits / fold_count)):
        folds = random_streams.draw_folds(f"folds {repeat}", patient_count, fold_count, strata)
        masks.extend(folds != fold for fold in range(fold_count))
    return np.array(masks)[: params.splits, patient_index]


def predict_split_votes(
    values: FloatArray, is_case: BoolArray, is_training: BoolArray, *, mtry: int, seeds: IntArray
) -> FloatArray:
    """Grow a forest on one training set, and score every sample out of sample.

    Args:
        values: Shape (features, samples), without missing values.
        is_case: The group of each sample.
        is_training: The mask of the training set.
        mtry: The number of candidate features per node.
        seeds: One seed per tree.

    Returns:
        The out-of-bag vote of each training sample, and the whole forest's vote of each test sample.
    """
    fitted = grow_forest(values[:, is_training], is_case[is_training], mtry=mtry, seeds=seeds)
    votes = np.empty(len(is_case))
    votes[is_training] = fitted.predict_oob_votes()
    votes[~is_training] = fitted.forest.predict_votes(values[:, ~is_training])
    return votes


def evaluate_splits(
    values: FloatArray,
    rows_by_split: list[IntArray],
    clinical: pd.DataFrame,
    is_case: BoolArray,
    training_masks: BoolArray,
    *,
    mtry: int,
    seeds: IntArray,
    threshold: float,
) -> SplitResults:
    """Fit the forest, the clinical model and the combined model on each training set, and score its test set.

    Args:
        values: Shape (features, samples), without missing values.
        rows_by_split: Each split's row indexes into `values`. A split without any predicts its training case fraction.
        clinical: The predictors of the clinical model, one row per sample. May have no columns.
        is_case: The group of each sample.
        training_masks: Shape (splits, samples).
        mtry: The number of candidate features per node.
        seeds: One seed per tree, shared by all splits.
        threshold: The vote above which a sample is called a case.
    """

    def evaluate_split(split: int) -> tuple[FloatArray, float]:
        is_training, rows = training_masks[split], rows_by_split[split]
        if len(rows):
            votes = predict_split_votes(values[rows], is_case, is_training, mtry=mtry, seeds=seeds)
            oob_error = float(compute_error_rate(votes[is_training], is_case[is_training], threshold))
        else:
            votes, oob_error = np.full(len(is_case), is_case[is_training].mean()), np.nan
        if clinical.shape[1]:
            clinical_score = predict_clinical_risk(clinical, is_case, is_training)
            combined_score = predict_clinical_risk(clinical.assign(**{"forest vote": votes}), is_case, is_training)
        else:
            clinical_score = combined_score = np.full(len(is_case), np.nan)
        return np.where(is_training, np.nan, np.array([votes, clinical_score, combined_score])), oob_error

    test_scores, oob_errors = zip(*map_tasks(evaluate_split, range(len(training_masks))), strict=True)
    votes, clinical_scores, combined_scores = np.stack(test_scores, axis=1)
    models = pd.DataFrame(
        {
            "split": np.arange(len(training_masks)) + 1,
            "oob_error": oob_errors,
            "test_error": compute_error_rate(votes, is_case, threshold),
            "test_auc": _compute_test_aucs(votes, is_case),
            "clinical_auc": _compute_test_aucs(clinical_scores, is_case),
            "combined_auc": _compute_test_aucs(combined_scores, is_case),
        }
    )
    return SplitResults(is_case, training_masks, votes, clinical_scores, combined_scores, models)


def _compute_test_aucs(scores: FloatArray, is_case: BoolArray) -> list[float]:
    """Return the AUC of each row of `scores`, over the samples whose score is not NaN."""
    return [compute_auc(row[~np.isnan(row)], is_case[~np.isnan(row)]) for row in scores]
