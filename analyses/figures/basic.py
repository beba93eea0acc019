"""General-purpose charts, drawn on existing axes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from numpy.typing import ArrayLike

from methylhouse.analyses.figures.style import BLUE, GRAY, ORANGE, assign_group_colors
from methylhouse.analyses.framework.arrays import BoolArray, FloatArray
from methylhouse.analyses.stats.ranks import compute_auc, compute_roc_curve

_MAX_VECTOR_POINTS = 600  # Larger point sets are rasterized, to limit the page size.
_MAX_VOLCANO_LABELS = 12
_MAX_BAR_LABEL_LENGTH = 48
_MIN_PLOTTED_P = 1e-300
_INVERSE_GOLDEN_RATIO = 0.618


def compute_negative_log10(p_values: ArrayLike) -> FloatArray:
    """Return -log10 of `p_values`, capped at 300 so that a p value of zero can be plotted."""
    return np.asarray(-np.log10(np.maximum(p_values, _MIN_PLOTTED_P)))


def draw_points(axes: Axes, x: ArrayLike, y: ArrayLike, **style: Any) -> None:
    """Draw a marker at each (x, y). `style` is passed to `Axes.plot`. Large point sets are rasterized."""
    is_dense = np.size(x) > _MAX_VECTOR_POINTS
    default_style: dict[str, Any] = {"markersize": 2 if is_dense else 4, "alpha": 0.7, "markeredgewidth": 0}
    axes.plot(x, y, "o", rasterized=is_dense, **(default_style | style))


def draw_scatter(axes: Axes, x: ArrayLike, y: ArrayLike, groups: ArrayLike) -> None:
    """Draw points colored by group, with a legend. `x`, `y` and `groups` have shape (points,)."""
    labels = np.asarray(groups).astype(str)
    group_names, group_sizes = np.unique(labels, return_counts=True)
    for (name, color), size in zip(assign_group_colors(group_names).items(), group_sizes, strict=True):
        in_group = labels == name
        zorder = 2 - size / len(labels) / 2  # Smaller groups are drawn on top.
        draw_points(axes, np.asarray(x)[in_group], np.asarray(y)[in_group], color=color, label=name, zorder=zorder)
    axes.legend()


def draw_volcano(axes: Axes, effect: FloatArray, p: FloatArray, selected: BoolArray, names: Sequence[str] = ()) -> None:
    """Draw effect sizes against -log10 p.

    Args:
        axes: The target axes.
        effect: Effect sizes, of shape (features,).
        p: P values, of shape (features,).
        selected: The mask of the features to highlight.
        names: The name of each feature. The most significant selected ones are labeled, unless labels would overlap.
    """
    significance = compute_negative_log10(p)
    draw_points(axes, effect[~selected], significance[~selected], color=GRAY)
    draw_points(axes, effect[selected], significance[selected], color=ORANGE)
    axes.set_ylabel("-log10 p")
    if not len(names) or not selected.any():
        return
    label_size = 0.16 * np.ptp(axes.get_xlim()), 0.05 * np.ptp(axes.get_ylim())  # in data coordinates
    positions = np.column_stack([effect, significance])
    candidates = np.flatnonzero(selected)[np.argsort(-significance[selected])][:_MAX_VOLCANO_LABELS]
    for index in select_nonoverlapping_labels(positions, candidates.tolist(), label_size):
        axes.annotate(names[index], positions[index], xytext=(4, 1), textcoords="offset points", fontsize=7)


def select_nonoverlapping_labels(
    positions: FloatArray, candidates: Sequence[int], label_size: ArrayLike, max_count: int | None = None
) -> list[int]:
    """Greedily select points whose labels do not overlap.

    Args:
        positions: Point coordinates, of shape (points, 2).
        candidates: Indexes into `positions`, in decreasing priority.
        label_size: The width and height of a label, in the units of `positions`.
        max_count: The maximum number of labels, or None for no limit.
    """
    labeled: list[int] = []
    for index in candidates:
        if len(labeled) == max_count:
            break
        if (np.abs(positions[labeled] - positions[index]) > np.asarray(label_size)).any(axis=1).all():
            labeled.append(index)
    return labeled


def draw_roc_curves(axes: Axes, curves: Mapping[str, tuple[FloatArray, BoolArray]]) -> None:
    """Draw ROC curves and the diagonal, with each AUC in the legend.

    Args:
        axes: The target axes.
        curves: The scores and the mask of positives, by curve name. A curve with only one class is skipped.
    """
    colors = assign_group_colors(curves)
    for name, (scores, is_positive) in curves.items():
        if is_positive.any() and not is_positive.all():
            label = f"{name}: AUC {compute_auc(scores, is_positive):.2f}"
            axes.plot(*compute_roc_curve(scores, is_positive), color=colors[name], label=label)
    axes.plot([0, 1], [0, 1], ":", color=GRAY)
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity")
    legend_handles, _ = axes.get_legend_handles_labels()
    if legend_handles:
        axes.legend(loc="lower right", fontsize=8)


def draw_operating_point(axes: Axes, is_called: BoolArray, is_positive: BoolArray) -> None:
    """Mark the sensitivity and specificity of the calls `is_called` on ROC axes, if both classes occur."""
    if is_positive.any() and not is_positive.all():
        axes.plot(is_called[~is_positive].mean(), is_called[is_positive].mean(), "o", color="black")


def draw_bars(axes: Axes, labels: Sequence[str], values: ArrayLike, color: str | Sequence[str] = BLUE) -> BarContainer:
    """Draw one horizontal bar per label, the first on top, and return the bars. Long labels are truncated."""
    tick_labels = [
        label if len(label) <= _MAX_BAR_LABEL_LENGTH else label[: _MAX_BAR_LABEL_LENGTH - 1] + "…" for label in labels
    ]
    bars = axes.barh(range(len(labels)), values, color=color, tick_label=tick_labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", labelsize=8, length=0)
    return bars


def draw_boxes(axes: Axes, values: ArrayLike, groups: ArrayLike) -> None:
    """Draw a box plot with jittered points for each group. Both arrays have shape (samples,); NaN is skipped."""
    all_values = np.asarray(values, dtype=float)
    is_present = ~np.isnan(all_values)
    present_values, labels = all_values[is_present], pd.Categorical(groups)[is_present].remove_unused_categories()
    for position, (label, color) in enumerate(assign_group_colors(labels.categories).items()):
        group_values = present_values[labels == label]
        # A golden-ratio sequence gives uniform, deterministic jitter.
        jitter = (np.arange(len(group_values)) * _INVERSE_GOLDEN_RATIO % 1 - 0.5) / 2.5
        draw_points(axes, position + jitter, group_values, color=color, alpha=0.4)
        axes.boxplot(
            group_values,
            positions=[position],
            widths=0.55,
            showfliers=False,
            medianprops={"color": "black"},
            tick_labels=[f"{label}\nn = {len(group_values)}"],
        )
