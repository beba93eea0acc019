"""The elements of a report. All text is plain, and the page escapes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Chart:
    """A figure. Its caption is also its key in `Run.figures()`."""

    caption: str
    figure: Figure


@dataclass(frozen=True)
class DataTable:
    """A sortable, filterable table. A page shows only the first rows, so order them by relevance."""

    caption: str
    rows: pd.DataFrame


@dataclass(frozen=True)
class Factor:
    """An input of a `Calculator`: numeric, or categorical if it has `levels`.

    Attributes:
        label: The displayed name.
        coefficient: The log hazard ratio per unit of a numeric factor.
        low: Its minimum value.
        high: Its maximum value.
        typical: Its initial value.
        levels: The contribution of each category to the linear predictor.
    """

    label: str
    coefficient: float = 0.0
    low: float = 0.0
    high: float = 1.0
    typical: float = 0.0
    levels: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Calculator:
    """An interactive Cox model, whose predicted survival is `baseline ** exp(linear predictor - center)`.

    Attributes:
        caption: The heading.
        factors: The terms of the linear predictor.
        center: The linear predictor to which `baseline` refers.
        baseline: The survival probability at each labeled time.
    """

    caption: str
    factors: Sequence[Factor]
    center: float
    baseline: Mapping[str, float]


@dataclass(frozen=True)
class Section:
    """A heading, a paragraph, and the items below them."""

    title: str
    text: str = ""
    items: Sequence[Chart | DataTable | Calculator] = ()
