"""The report of a classifier."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.classify.cohorts import compute_chance_accuracy
from methylhouse.analyses.figures.basic import draw_bars
from methylhouse.analyses.figures.classes import build_class_items
from methylhouse.analyses.figures.held_out_cohorts import has_held_out_cohorts
from methylhouse.analyses.figures.style import BLUE, GRAY, create_axes
from methylhouse.analyses.framework.params import format_value
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.preprocessing.levels import PLURAL_BY_LEVEL
from methylhouse.analyses.preprocessing.prepare import describe_preprocessing
from methylhouse.analyses.stats.classification import estimate_proportion
from methylhouse.warehouse.runs import StoredRun

_CALIBRATION_BIN_COUNT = 10
_LISTED_FEATURES_PER_CLASS = 20


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the cross-validated performance, the calibration and the stored model."""
    predictions, weights = run.read_table("predictions"), run.read_table("weights")
    class_items = build_class_items(run.read_table("confusion"), run.read_table("class_metrics"))
    cohorts = predictions.fold.to_numpy() if has_held_out_cohorts(run) else None
    chance = compute_chance_accuracy(pd.factorize(predictions.actual)[0], cohorts)
    comparison = _plot_balanced_accuracy(run.metrics[run.metrics.part == "cv"], chance)
    yield Section(
        "Cross-validated performance",
        "Accuracies count the best class of every sample, whether or not it gets a call.",
        [Chart("Balanced accuracy, with 95% intervals; the dotted line is chance", comparison), *class_items],
    )
    doubtful = predictions[predictions.predicted != predictions.actual].sort_values("probability", ascending=False)
    yield Section(
        "Probabilities",
        "A confident call of another class can point to a mislabeled sample.",
        [
            Chart("Calibration of the best class's probability", _plot_calibration(predictions)),
            DataTable("Samples with another call, or none", doubtful),
        ],
    )
    ranked = weights[weights.weight != 0].sort_values("weight", key=abs, ascending=False)
    yield Section(
        "The stored model",
        "It is fitted to all samples. Correlated features share their weight, so a weight is no test of a feature.",
        [
            DataTable("Tuning", run.read_table("tuning")),
            DataTable("The largest weights of each class", ranked.groupby("label").head(_LISTED_FEATURES_PER_CLASS)),
        ],
    )


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph of `run`."""
    params = run.params
    design = f"stratified {params['folds']}-fold cross-validation by patient"
    if has_held_out_cohorts(run):
        design = "holding out each cohort in turn, with balanced accuracy averaged within cohorts"
    text = (
        f"{params['target']} was predicted from {PLURAL_BY_LEVEL[params['level']]} by multinomial ridge logistic "
        "regression with balanced class weights (scikit-learn). Performance was estimated by "
        f"{design}. Within each training set, features were ranked by each "
        f"class's standardized difference from the others, and inner folds chose their number "
        f"({format_value(params['feature_counts'])}), the penalty ({format_value(params['penalties'])}) and the "
        "temperature that calibrates the probabilities. "
    )
    if params["no_call_rate"]:
        text += (
            "A sample got no call if its distance from its best class exceeded limits that "
            f"{params['no_call_rate']:.1%} of the inner held-out samples exceeded. "
        )
    text += "Intervals are Wilson's, combined over classes for balanced accuracy."
    return text if params["level"] == "gene" else f"{text} {describe_preprocessing(params)}"


def _plot_balanced_accuracy(metrics: pd.DataFrame, chance: float) -> Figure:
    rows = metrics[metrics.metric == "balanced_accuracy"]
    figure, axes = create_axes("Balanced accuracy", height=1.8)
    draw_bars(axes, list(rows.model), rows.value)
    axes.hlines(range(len(rows)), rows.lower, rows.upper, color="black")
    axes.axvline(chance, color=GRAY, linestyle=":")
    axes.set_xlim(0, 1)
    return figure


def _plot_calibration(predictions: pd.DataFrame) -> Figure:
    figure, axes = create_axes("Predicted probability", "Fraction correct, with 95% interval")
    axes.plot([0, 1], [0, 1], color=GRAY, linestyle=":")
    for _, rows in predictions.groupby(np.ceil(predictions.probability * _CALIBRATION_BIN_COUNT)):
        observed = estimate_proportion((rows.best_class == rows.actual).to_numpy())
        axes.vlines(rows.probability.mean(), observed.lower, observed.upper, color=BLUE)
        axes.plot(rows.probability.mean(), observed.value, "s", color=BLUE, markersize=4)
    return figure
