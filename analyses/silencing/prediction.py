"""Prediction of each outcome from the silenced genes by a cross-validated SVM, compared with a clinical model."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.preprocessing.values import fill_with_medians
from methylhouse.analyses.silencing.inputs import SilencingInputs
from methylhouse.analyses.silencing.outcomes import BinaryOutcome
from methylhouse.analyses.silencing.params import SilencingParams
from methylhouse.analyses.silencing.regression import regress_rows
from methylhouse.analyses.stats.clinical import predict_held_out_risk
from methylhouse.analyses.stats.concordance import compute_survival_metrics
from methylhouse.analyses.stats.contingency import compute_fisher_p
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.analyses.stats.ranks import compute_auc, compute_auc_interval
from methylhouse.analyses.stats.svm import predict_held_out_decisions
from methylhouse.warehouse.assays import EXPRESSION, METHYLATION

# The stored values of the column `profile`.
MOLECULAR_PROFILES = (EXPRESSION.name, METHYLATION.name)
CLINICAL_PROFILE = "clinical"

FOLD_COUNT = 10
# Every permutation repeats the whole cross-validation, so the test uses fewer folds and a random subset of a large
# cohort. It remains exact, because the observed labels are evaluated with the same folds and subset.
PERMUTATION_FOLD_COUNT = 5
MAX_PERMUTATION_TUMORS = 600
_AUC_RESAMPLE_COUNT = 500
_MAX_MISSING_FRACTION = 0.5


def predict_outcomes(
    inputs: SilencingInputs,
    genes: pd.Index,
    covariates: pd.DataFrame,
    params: SilencingParams,
    random_streams: RandomStreams,
) -> dict[str, pd.DataFrame]:
    """Cross-validate a classifier for each outcome and profile.

    Args:
        inputs: The expression, promoter betas and outcomes.
        genes: The silenced genes.
        covariates: The terms that the permutation test adjusts for, with one row per row of `inputs.tumors`.
        params: The settings of the cross-validation and the permutation test.
        random_streams: The source of the folds, permutations and resamples.

    Returns:
        The result tables `svm` and `decisions`. Empty if no outcome has `min_class` tumors in both classes, or if none
        of `genes` is measured.
    """
    outcomes = [outcome for outcome in inputs.outcomes if outcome.minority_class_size >= params.min_class]
    profiles = _build_profiles(inputs, genes) if outcomes else {}
    if not profiles:
        return {}
    svm_rows, decision_tables = [], []
    for outcome, profile, decisions in _cross_validate_classifiers(outcomes, profiles, params, random_streams):
        p_value = np.nan
        if profile != CLINICAL_PROFILE and params.permutations:
            features = profiles[profile][outcome.is_known]
            terms = covariates.to_numpy(float)[outcome.is_known]
            p_value = _compute_permutation_p(features, outcome.labels, terms, params.permutations, random_streams)
        keys = {"outcome": outcome.name, "profile": profile}
        svm_rows.append({**keys, **_compute_performance(outcome, decisions, params, random_streams), "p": p_value})
        sample_ids = inputs.tumors.sample_id[outcome.is_known]
        decision_tables.append(
            pd.DataFrame({**keys, "sample_id": sample_ids, "positive": outcome.labels, "decision": decisions})
        )
    svm = pd.DataFrame(svm_rows).sort_values(["outcome", "profile"])
    return {"svm": svm.assign(q=compute_q_values(svm.p.to_numpy())), "decisions": pd.concat(decision_tables)}


def _build_profiles(inputs: SilencingInputs, genes: pd.Index) -> dict[str, FloatArray]:
    """Build a feature matrix of shape (tumors, genes) for each measured assay.

    A gene that is missing in more than half of the tumors is dropped. Other missing values get the gene's median.
    """
    tables = {EXPRESSION.name: inputs.read_expression(genes), METHYLATION.name: inputs.promoter_betas}
    profiles = {}
    for profile, table in tables.items():
        values = table.reindex(index=genes, columns=inputs.tumors.sample_id).to_numpy(float)
        values = values[np.isnan(values).mean(axis=1) <= _MAX_MISSING_FRACTION]
        if len(values):
            profiles[profile] = np.ascontiguousarray(fill_with_medians(values).T)
    return profiles


def _cross_validate_classifiers(
    outcomes: list[BinaryOutcome],
    profiles: dict[str, FloatArray],
    params: SilencingParams,
    random_streams: RandomStreams,
) -> Iterator[tuple[BinaryOutcome, str, FloatArray]]:
    """Yield each outcome and profile with its held-out decisions. Outcomes with the same tumors are fitted together."""
    outcomes_by_mask = defaultdict(list)
    for outcome in outcomes:
        outcomes_by_mask[outcome.is_known.tobytes()].append(outcome)
    for group in outcomes_by_mask.values():
        is_known = group[0].is_known
        tumor_count = int(is_known.sum())
        label_matrix = np.array([outcome.labels for outcome in group])
        svm_folds: IntArray = np.arange(tumor_count)
        if tumor_count > params.leave_one_out:
            svm_folds = random_streams.draw_folds("svm_folds", tumor_count, FOLD_COUNT)
        for profile, features in profiles.items():
            decision_matrix = predict_held_out_decisions(features[is_known], label_matrix, svm_folds)
            for outcome, decisions in zip(group, decision_matrix, strict=True):
                yield outcome, profile, decisions
        for outcome in group:
            covariates = outcome.clinical[is_known]
            if (covariates.nunique() > 1).any():
                clinical_folds = random_streams.draw_folds("clinical_folds", tumor_count, FOLD_COUNT, outcome.labels)
                yield outcome, CLINICAL_PROFILE, predict_held_out_risk(covariates, outcome.labels, clinical_folds)


def _compute_performance(
    outcome: BinaryOutcome, decisions: FloatArray, params: SilencingParams, random_streams: RandomStreams
) -> dict[str, float | None]:
    labels, predicted_labels = outcome.labels, decisions > 0
    auc, lower, upper = compute_auc_interval(decisions, labels)
    if outcome.follow_up is not None and params.horizon:
        # Tumors censored before the horizon are neither cases nor controls; they only enter the censoring weights.
        risk = np.zeros(len(outcome.is_known))
        risk[outcome.is_known] = decisions
        resamples = random_streams.draw_resamples("auc_resamples", len(risk), _AUC_RESAMPLE_COUNT)
        metrics = compute_survival_metrics(
            {"": risk}, outcome.follow_up, part="cv", resamples=resamples, horizons=[params.horizon]
        )
        auc, lower, upper = metrics[metrics.metric == "auc"][["value", "lower", "upper"]].iloc[0]
    return {
        "n": len(labels),
        "positives": int(labels.sum()),
        "horizon": None if outcome.follow_up is None else params.horizon,
        "auc": auc,
        "lower": lower,
        "upper": upper,
        "sensitivity": predicted_labels[labels].mean(),
        "specificity": (~predicted_labels[~labels]).mean(),
        "fisher_p": compute_fisher_p(labels, predicted_labels),
    }


def _compute_permutation_p(
    features: FloatArray,
    labels: BoolArray,
    covariates: FloatArray,
    permutation_count: int,
    random_streams: RandomStreams,
) -> float:
    """Return the fraction of label vectors, the observed one included, that are predicted at least as well as that.

    The statistic is the AUC or, with `covariates` (tumors x terms), the partial correlation of decisions with labels.
    Regressing batch out of `features` instead would write it into the unmethylated tumors, where the SVM finds it.
    """
    subset = random_streams.draw_permutations("permuted_tumors", len(features), 1)[0, :MAX_PERMUTATION_TUMORS]
    features, labels = features[subset], labels[subset]
    permutations = random_streams.draw_permutations("svm_shuffles", len(features), permutation_count)
    label_matrix = np.vstack([labels, labels[permutations]])
    folds = np.arange(len(features)) % PERMUTATION_FOLD_COUNT
    decision_matrix = predict_held_out_decisions(features, label_matrix, folds)
    if covariates.size:
        statistics = regress_rows(decision_matrix, label_matrix.astype(float), covariates[subset])[1].r
    else:
        statistics = np.array(list(map(compute_auc, decision_matrix, label_matrix, strict=True)))
    return float(1 - (statistics < statistics[0]).mean())
