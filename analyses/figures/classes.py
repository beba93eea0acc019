"""The confusion matrix and the per-class metrics of a classifier."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.figures.style import BLUE, FULL_WIDTH_INCHES, create_axes, create_panels
from methylhouse.analyses.framework.prediction import NO_CALL
from methylhouse.analyses.framework.sections import Chart, DataTable

_MAX_ANNOTATED_CLASSES = 30


def build_class_items(confusion: pd.DataFrame, class_metrics: pd.DataFrame) -> list[Chart | DataTable]:
    """Return the report items of the tables in `CLASS_TABLES`. `class_metrics` may be empty."""
    items: list[Chart | DataTable] = [Chart("Confusion matrix", plot_confusion_matrix(confusion))]
    if len(class_metrics):
        items.append(Chart("Each class, with 95% intervals", plot_class_metrics(class_metrics)))
        items.append(DataTable("Each class", class_metrics))
    return items


def plot_confusion_matrix(confusion: pd.DataFrame) -> Figure:
    """Plot the counts `n` by `actual` and `predicted`, colored by their fraction of the row."""
    columns = [*sorted({*confusion.actual, *confusion.predicted} - {NO_CALL}), NO_CALL]
    counts = confusion.pivot(index="actual", columns="predicted", values="n").reindex(columns=columns).fillna(0)
    fractions = counts.div(counts.sum(axis=1), axis=0).to_numpy()
    size = min(2.8 + 0.35 * len(columns), FULL_WIDTH_INCHES)
    figure, axes = create_axes("Call", "Recorded class", width=size, height=0.85 * size)
    axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    font_size = min(8, 400 / len(columns))
    axes.set_xticks(range(len(columns)), columns, rotation=45, ha="right", rotation_mode="anchor", fontsize=font_size)
    axes.set_yticks(range(len(counts)), counts.index, fontsize=font_size)
    if len(columns) <= _MAX_ANNOTATED_CLASSES:
        for row, column in np.argwhere(fractions):
            color = "white" if fractions[row, column] > 0.5 else "black"
            axes.text(column, row, f"{counts.iat[row, column]:.0f}", ha="center", va="center", color=color, fontsize=8)
    return figure


def plot_class_metrics(class_metrics: pd.DataFrame) -> Figure:
    """Plot `value` with `lower` and `upper` for each `label`, one panel per `metric`."""
    labels, by_metric = pd.Index(sorted(class_metrics.label.unique())), class_metrics.groupby("metric", sort=False)
    figure, panels = create_panels(by_metric.ngroups, columns=4, height=1 + 0.22 * len(labels))
    for axes, (metric, rows) in zip(panels, by_metric, strict=True):
        positions = labels.get_indexer(rows.label)
        axes.hlines(positions, rows.lower, rows.upper, color=BLUE)
        axes.plot(rows.value, positions, "s", color=BLUE, markersize=4)
        axes.set_yticks(range(len(labels)), labels if axes is panels[0] else [""] * len(labels))
        axes.set(xlim=(-0.03, 1.03), ylim=(len(labels) - 0.5, -0.5), title=str(metric).replace("_", " ").capitalize())
    return figure
