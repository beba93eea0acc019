"""The palette, Matplotlib settings and figure constructors of every report.

The palette is Okabe and Ito's, continued by Paul Tol's muted scheme. Each is distinguishable under the common color
vision deficiencies.
"""

import math
import re
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, cycle
from typing import Any, override

from cycler import cycler
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, LogFormatterMathtext

from methylhouse.analyses.figures.legends import place_legends

BLUE, ORANGE, GREEN, PINK, AMBER, SKY, YELLOW, BLACK = PALETTE = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#F0E442",
    "#000000",
)
GRAY = "#999999"
LIGHT_GRAY = "#cccccc"
# The order for groups. Yellow is last, because a thin yellow line is hard to see on white.
GROUP_COLORS = (
    *(BLUE, ORANGE, GREEN, PINK, AMBER, SKY, BLACK),
    *("#332288", "#882255", "#999933", "#44AA99", "#AA4499", "#117733", "#CC6677", "#DDCC77", YELLOW),
)
SEQUENTIAL = "viridis"
DIVERGING = "RdBu_r"

# Two half-width figures fit side by side on a page.
HALF_WIDTH_INCHES = 5.2
FULL_WIDTH_INCHES = 10.5

_GROUP_NAMES_BY_COLOR = {
    BLUE: ("normal", "low", "good", "control", "controls", "wild type", "female", "false", "no"),
    ORANGE: ("tumor", "high", "poor", "case", "cases", "mutated", "methylated", "male", "true", "yes"),
    GREEN: ("blood", "middle"),
    PINK: ("metastasis",),
    AMBER: ("recurrence",),
    GRAY: ("unmethylated", "other", "unknown", "none", "nan"),
}
_FIXED_GROUP_COLORS = frozendict({name: color for color, names in _GROUP_NAMES_BY_COLOR.items() for name in names})
_NUMBERED_GROUP_PATTERN = r"(?:[a-z]+ ?)?(\d{1,2})(?:\.0)?"  # 2, 2.0, G2 or subtype 2

# The colors that the current report has assigned, by normalized group name.
_REPORT_COLORS: ContextVar[dict[str, str]] = ContextVar("report_colors")

_RC_PARAMS: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=GROUP_COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType, which editors and journals accept, in place of Type 3
    "ps.fonttype": 42,
    "svg.fonttype": "none",
    "text.parse_math": False,  # A "$" in user data must not start mathtext.
}


class ReportFigure(Figure):
    """A figure that is saved in the report style from any context, so that its text stays editable."""

    _is_finalized = False

    def finalize(self) -> None:
        """Give log axes plain tick labels, and move the legends off the data. Later calls do nothing."""
        if not self._is_finalized:
            self._is_finalized = True
            with rc_context(_RC_PARAMS):
                _disable_mathtext_ticks(self)
                place_legends(self)

    @override
    def savefig(self, *arguments: Any, **options: Any) -> None:
        self.finalize()
        with rc_context(_RC_PARAMS):
            super().savefig(*arguments, **options)


def assign_group_colors[G: Hashable](groups: Iterable[G]) -> dict[G, str]:
    """Map each of the unique `groups` to a color, whatever their order.

    A common name, such as a tissue, and a numbered group have the same color everywhere. Any other group keeps the
    color that it first gets within `apply_report_style`. Of two groups that claim one color, the later gets another.
    """
    names = {group: re.sub(r"(?<=[a-z])[_-](?=\w)", " ", str(group).lower()) for group in groups}
    report_colors = _REPORT_COLORS.get({})
    ordered_groups = sorted(names, key=lambda group: (names[group], str(group)))
    colors: dict[G, str] = {}
    for get_color in (report_colors.get, _get_fixed_color):
        for group in ordered_groups:
            if group not in colors and (color := get_color(names[group])) and color not in colors.values():
                colors[group] = color
    unused_colors = chain([color for color in GROUP_COLORS if color not in colors.values()], cycle(GROUP_COLORS))
    for group in ordered_groups:
        colors[group] = colors.get(group) or next(unused_colors)
        report_colors.setdefault(names[group], colors[group])
    return {group: colors[group] for group in names}


def get_numbered_color(number: int) -> str:
    """Return the color of the group with the 1-based `number`, such as a cluster. Group 0 is gray."""
    return GROUP_COLORS[number - 1] if 0 < number <= len(GROUP_COLORS) else GRAY


def _get_fixed_color(name: str) -> str | None:
    match = re.fullmatch(_NUMBERED_GROUP_PATTERN, name)
    if match and int(match[1]) <= len(GROUP_COLORS):
        return get_numbered_color(int(match[1]))
    return _FIXED_GROUP_COLORS.get(name)


@contextmanager
def apply_report_style() -> Iterator[None]:
    """Enter the context in which the figures of one report are created, and share the colors of their groups."""
    with rc_context(_RC_PARAMS), _REPORT_COLORS.set({}):
        yield


def _disable_mathtext_ticks(figure: Figure) -> None:
    """Switch the log axes of `figure` to plain tick labels, because the report style does not parse mathtext."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
                axis.set_major_formatter("{x:g}")
            if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
                axis.set_minor_formatter(LogFormatter())


def create_figure(width: float = HALF_WIDTH_INCHES, height: float = 3.8) -> Figure:
    """Create an empty figure of `width` by `height` inches, with constrained layout."""
    return ReportFigure(figsize=(width, height), layout="constrained")


def create_axes(
    x_label: str = "", y_label: str = "", *, width: float = HALF_WIDTH_INCHES, height: float = 3.8
) -> tuple[Figure, Axes]:
    """Create a figure of `width` by `height` inches with one labeled subplot."""
    figure = create_figure(width, height)
    return figure, figure.add_subplot(xlabel=x_label, ylabel=y_label)


def create_panels(
    panel_count: int, *, columns: int = 3, width: float = FULL_WIDTH_INCHES, height: float = 2.6
) -> tuple[Figure, list[Axes]]:
    """Create a figure with a grid of subplots.

    Args:
        panel_count: The number of subplots.
        columns: The maximum number of subplots per row.
        width: The width of a full row, in inches. With fewer subplots than `columns`, the figure is narrower.
        height: The height of one row, in inches.

    Returns:
        The figure, and its subplots in row-major order.
    """
    row_count, column_count = math.ceil(panel_count / columns), min(panel_count, columns)
    figure = create_figure(width * column_count / columns, height * row_count)
    return figure, [figure.add_subplot(row_count, column_count, index + 1) for index in range(panel_count)]
