"""The plot of two variables that fits their types."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from methylhouse.analyses.figures.basic import draw_boxes, draw_points
from methylhouse.analyses.figures.style import BLUE, assign_group_colors, create_axes
from methylhouse.analyses.stats.grouping import convert_to_groups, is_continuous

_WIDTH_INCHES, _HEIGHT_INCHES = 7.5, 4.4
_MIN_LABEL_CHARACTERS = 9  # the width of a sample count
_LABEL_CHARACTERS_PER_AXIS = 80
_LABEL_CHARACTERS_PER_LINE = 26


def plot_association(x: pd.Series, y: pd.Series, x_label: str, y_label: str) -> Figure:
    """Draw a scatter plot of two continuous variables, boxes of `y` by `x`, or stacked bars of two categorical ones.

    Args:
        x: Values without missing ones. If just one variable is continuous, it must be `y`.
        y: The other variable of the same samples.
        x_label: The label of `x`.
        y_label: The label of `y`.
    """
    figure, axes = create_axes(x_label, y_label, width=_WIDTH_INCHES, height=_HEIGHT_INCHES)
    if is_continuous(x):
        draw_points(axes, x, y, color=BLUE)
        return figure
    groups = convert_to_groups(x)
    if is_continuous(y):
        draw_boxes(axes, y, groups)
    else:
        _draw_proportions(axes, pd.crosstab(groups.rename("x"), convert_to_groups(y).rename("y")))
        axes.set_ylabel("Fraction of the samples")
        figure.legend(title=y_label, loc="outside right upper", reverse=True)
    sizes = groups.value_counts(sort=False)
    if len(sizes) * max(_MIN_LABEL_CHARACTERS, *map(len, sizes.index)) > _LABEL_CHARACTERS_PER_AXIS:
        labels = [f"{_wrap_label(level)} ({size})" for level, size in sizes.items()]
        axes.set_xticks(range(len(sizes)), labels, rotation=45, ha="right", rotation_mode="anchor", fontsize=7)
    else:
        axes.set_xticks(range(len(sizes)), [f"{level}\nn = {size}" for level, size in sizes.items()])
    return figure


def _draw_proportions(axes: Axes, counts: pd.DataFrame) -> None:
    proportions = counts.div(counts.sum(axis=1), axis=0)
    bottoms = proportions.cumsum(axis=1) - proportions
    for level, color in assign_group_colors(counts.columns).items():
        axes.bar(np.arange(len(counts)), proportions[level], 0.7, bottoms[level], color=color, label=_wrap_label(level))


def _wrap_label(label: str) -> str:
    return textwrap.fill(label, _LABEL_CHARACTERS_PER_LINE, max_lines=3, placeholder="…")
