"""Random-forest prognosis: differential CpGs, forests on repeated splits, then the final forest and its candidates."""

import numpy as np
import pandas as pd

from methylhouse.analyses.forest.cohorts import estimate_within_cohort_aucs, list_cohort_metrics
from methylhouse.analyses.forest.finding import Estimates, build_claim, describe_empty_selection, describe_forest
from methylhouse.analyses.forest.inputs import ForestInputs
from methylhouse.analyses.forest.model import FeatureMatrix, build_importance_table, select_candidates, tune_mtry
from methylhouse.analyses.forest.outcomes import evaluate_survival
from methylhouse.analyses.forest.panels import compare_panels
from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.forest.selection import select_cpgs
from methylhouse.analyses.forest.splits import SplitResults, draw_training_masks, evaluate_splits
from methylhouse.analyses.forest.trees import FittedForest
from methylhouse.analyses.forest.within_batch import estimate_stratified_auc
from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Claim, Result, Step
from methylhouse.analyses.stats.design import build_design_matrix
from methylhouse.analyses.stats.verdicts import Estimate

_MAX_STORED_CPGS = 400


def fit_forest_analysis(inputs: ForestInputs, params: ForestParams, random_streams: RandomStreams) -> Result:
    """Select differential CpGs, validate forests on repeated splits, and fit and evaluate the final forest.

    Args:
        inputs: The betas, groups and clinical columns.
        params: Thresholds and the validation protocol.
        random_streams: The source of the splits, tree seeds and bootstrap resamples.
    """
    samples, is_case = inputs.discovery_samples, inputs.is_case
    if inputs.cohorts is None:
        training_masks = draw_training_masks(is_case, samples.patient_id.to_numpy(), params, random_streams)
    else:
        training_masks = inputs.cohorts != np.unique(inputs.cohorts)[:, None]
    selection = select_cpgs(
        inputs.betas,
        is_case,
        build_design_matrix(samples[inputs.covariate_columns]),
        training_masks if params.select_on == "train" else training_masks[:0],
        params,
        is_discovery=inputs.is_discovery,
        batch=inputs.batch,
        t_stages=inputs.t_stages,
    )
    probes_by_split = selection.probes_by_split or [selection.probes] * len(training_masks)
    threshold = float(is_case.mean()) if params.threshold == "prevalence" else 0.5
    tables = {"groups": _build_groups_table(inputs, threshold), "differential": selection.table}
    steps = _build_selection_steps(inputs, selection.table)
    final_probe_sets = [selection.probes] if params.keep == "mean" else probes_by_split
    if not any(len(probes) for probes in final_probe_sets):
        finding = describe_empty_selection(inputs.groups, selection.table, params)
        claim = Claim(False, f"no CpG is differential between {inputs.groups.control} and {inputs.groups.case}.")
        return Result(
            finding=finding,
            claim=claim if len(selection.table) else None,
            tables=tables,
            steps=steps,
            stopped_at="Differential CpGs",
        )

    all_probes = pd.unique(np.concatenate([selection.probes, *probes_by_split]))
    features = FeatureMatrix.from_inputs(inputs, all_probes, params.features)
    discovery_values = features.values[:, inputs.is_discovery]
    seeds = random_streams.draw_array("trees", lambda rng: rng.integers(2**63, size=params.trees))
    split_results = evaluate_splits(
        discovery_values,
        [features.find_rows(probes) for probes in probes_by_split],
        samples[inputs.clinical_columns],
        is_case,
        training_masks,
        mtry=params.mtry,
        seeds=seeds,
        threshold=threshold,
    )
    models = split_results.models.assign(cpgs=[len(probes) for probes in probes_by_split])

    if params.keep == "best":
        best_split = _find_best_split(models)
        is_training, final_probes = training_masks[best_split], probes_by_split[best_split]
    else:
        best_split = None
        is_training, final_probes = np.full(len(is_case), True), selection.probes
    rows = features.find_rows(final_probes)
    feature_names = features.metadata.feature.to_numpy()[rows]
    fitted, tuning = tune_mtry(
        discovery_values[rows][:, is_training], is_case[is_training], seeds, params.mtry, threshold
    )
    importance = build_importance_table(
        fitted, feature_names, inputs, discovery_values[rows], selection.probes_by_split
    )
    candidates = select_candidates(importance, params)

    predictions = _build_predictions_table(inputs, fitted, features.values[rows], split_results, best_split)
    # Survival curves of pooled cohorts would show the differences between the cohorts as the forest's skill.
    evaluated = predictions if inputs.cohorts is None else predictions[:0]
    survival = evaluate_survival(evaluated, inputs, params, random_streams)
    estimates = _compute_estimates(inputs, split_results, fitted, best_split)

    tables |= compare_panels(inputs.panel_scores, predictions, inputs.groups.case) | {
        "splits": _build_splits_table(split_results, samples),
        "models": models.assign(best=models.index == best_split),
        "mtry": tuning,
        "oob_curve": fitted.compute_oob_curve(),
        "importance": importance,
        "candidates": candidates,
        "betas": _build_betas_table(features.metadata, discovery_values, importance, samples),
        "features": features.metadata.iloc[rows],
        "trees": fitted.forest.to_frame(feature_names),
        "predictions": predictions,
        "performance": survival.performance,
        "cox": survival.cox,
    }
    steps += [
        Step("Splits that chose a CpG", int((models.cpgs > 0).sum()), f"of {len(models)}"),
        Step("Features of the final forest", len(rows), f"mtry {fitted.mtry}"),
        Step("Candidate genes", candidates.gene.nunique()),
    ]
    metrics = [
        {"model": model, "part": part, "metric": metric, **estimate._asdict()}
        for (model, part, metric), estimate in estimates.items()
    ]
    return Result(
        finding=describe_forest(inputs, estimates, int(selection.table.selected.sum()), params),
        claim=build_claim(inputs, estimates, params),
        tables=tables,
        scores=predictions[["sample_id", "part"]].assign(score="risk", value=predictions.vote, label=predictions.call),
        metrics=metrics + survival.metrics + list_cohort_metrics(inputs, split_results),
        steps=steps,
    )


def _find_best_split(models: pd.DataFrame) -> int:
    """Return the index of the split with the lowest test error. Ties go to the higher AUC, then the earlier split."""
    ranked = models[models.cpgs > 0].sort_values(["test_error", "test_auc", "split"], ascending=[True, False, True])
    return int(ranked.index[0])


def _build_predictions_table(
    inputs: ForestInputs, fitted: FittedForest, values: FloatArray, split_results: SplitResults, best_split: int | None
) -> pd.DataFrame:
    """Score each sample using only trees that were not trained on it."""
    table = inputs.samples[["sample_id", "patient_id", "days", "event"]].astype({"event": "Int64"})
    table = table.assign(
        actual=inputs.groups.labels,
        part="validation",
        vote=fitted.forest.predict_votes(values),
        clinical=np.nan,
        combined=np.nan,
    )
    discovery_index = table.index[inputs.is_discovery]
    baseline_scores = {"clinical": split_results.clinical_scores, "combined": split_results.combined_scores}
    if best_split is None:
        table.loc[discovery_index, "part"] = "cv"
        for column, scores in {**baseline_scores, "vote": split_results.votes}.items():
            table.loc[discovery_index, column] = pd.DataFrame(scores).mean().to_numpy()
    else:
        is_training = split_results.training_masks[best_split]
        table.loc[discovery_index, "part"] = np.where(is_training, "train", "test")
        table.loc[discovery_index[is_training], "vote"] = fitted.predict_oob_votes()
        for column, scores in baseline_scores.items():
            table.loc[discovery_index, column] = scores[best_split]
    table = table.dropna(subset="vote")
    return table.assign(call=np.where(table.vote > fitted.threshold, inputs.groups.case, inputs.groups.control))


def _compute_estimates(
    inputs: ForestInputs, split_results: SplitResults, fitted: FittedForest, best_split: int | None
) -> Estimates:
    """Return the estimates that are not NaN, keyed by (model, part, metric)."""
    models = split_results.models
    values_by_metric = {
        ("molecular", "auc"): models.test_auc,
        ("molecular", "error"): models.test_error,
        ("clinical", "auc"): models.clinical_auc,
        ("combined", "auc"): models.combined_auc,
        ("combined", "auc_gain"): models.combined_auc - models.clinical_auc,
    }
    estimates = {}
    for (model, metric), values in values_by_metric.items():
        if metric == "auc":
            estimate = split_results.estimate_mean_auc(values)
        else:
            estimate = split_results.estimate_mean(values, lower_bound=-1 if metric == "auc_gain" else 0)
        estimates[model, "cv", metric] = estimate
    estimates |= estimate_within_cohort_aucs(inputs, split_results)
    strata = inputs.batch.strata
    if inputs.batch:
        mean_votes = pd.DataFrame(split_results.votes).mean().to_numpy()
        estimates["molecular", "cv", "auc_within_batch"] = estimate_stratified_auc(mean_votes, inputs.is_case, strata)
    if inputs.gain_metric != "auc_gain":
        estimates["combined", "cv", inputs.gain_metric] = split_results.estimate_gain(inputs.is_complete, strata)
    if best_split is not None:
        for (model, metric), values in values_by_metric.items():
            estimates[model, "test", metric] = Estimate(values[best_split], np.nan, np.nan)
    estimates["molecular", "train", "oob_error"] = Estimate(fitted.compute_oob_error(), np.nan, np.nan)
    return {key: estimate for key, estimate in estimates.items() if not np.isnan(estimate.value)}


def _build_groups_table(inputs: ForestInputs, threshold: float) -> pd.DataFrame:
    labels, sizes = [inputs.groups.control, inputs.groups.case], np.bincount(inputs.is_case)
    table = pd.DataFrame({"role": ["control", "case"], "label": labels, "n": sizes})
    return table.assign(endpoint=inputs.endpoint, threshold=threshold)


def _build_selection_steps(inputs: ForestInputs, differential: pd.DataFrame) -> list[Step]:
    is_hypermethylated = (differential.mean_case > differential.mean_control)[differential.selected]
    selected_count, gain_count = len(is_hypermethylated), is_hypermethylated.sum()
    note = f"{gain_count:,} gain and {selected_count - gain_count:,} lose methylation in {inputs.groups.case}"
    t_stage_count = int(differential.follows_t_stage.sum())
    return [
        Step("Probes with too many gaps left out", len(inputs.betas) - len(differential)),
        Step("Probes tested", len(differential)),
        *([Step("CpGs left out as explained by T stage", t_stage_count)] if t_stage_count else []),
        Step("Differential CpGs", selected_count, note if selected_count else None),
    ]


def _build_splits_table(split_results: SplitResults, samples: pd.DataFrame) -> pd.DataFrame:
    masks = split_results.training_masks
    split_index, sample_index = np.indices(masks.shape).reshape(2, -1)
    table = samples[["sample_id", "patient_id"]].iloc[sample_index]
    return table.assign(split=split_index + 1, training=masks.ravel(), vote=split_results.votes.ravel())


def _build_betas_table(
    metadata: pd.DataFrame, discovery_values: FloatArray, importance: pd.DataFrame, samples: pd.DataFrame
) -> pd.DataFrame:
    """Return the discovery set's betas of the `_MAX_STORED_CPGS` most important probes, in long format."""
    probes = metadata.feature[metadata.source_column.isna()]
    ranked_probes = importance.feature[importance.feature.isin(probes)]
    stored_probes = probes[probes.isin(ranked_probes.head(_MAX_STORED_CPGS))]
    return pd.DataFrame(
        {
            "probe_id": np.repeat(stored_probes.to_numpy(), len(samples)),
            "sample_id": np.tile(samples.sample_id.to_numpy(), len(stored_probes)),
            "beta": discovery_values[stored_probes.index].ravel(),
        }
    )
