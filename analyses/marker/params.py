"""The parameters of `marker`."""

import math
from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.framework.params import AdjustmentParams, define_option
from methylhouse.analyses.preprocessing.params import define_duplicates_option
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option


@dataclass(frozen=True, kw_only=True)
class MarkerParams(AdjustmentParams):
    """The marker, its cutoff, and the factors, subgroups and endpoint to test it against."""

    marker: str = define_option("", "A variable, or a gene (its expression).")
    cut: float | None = define_option(
        None, "The cutoff above which the marker is high. Default: the median, for a continuous marker."
    )
    clinical: tuple[str, ...] | None = define_option(
        None, "Factors to cross-tabulate the marker against. Default: the standard ones that half of the patients have."
    )
    adjust: tuple[str, ...] | None = define_option(
        None, "Covariates of the multivariable Cox model. Default: the factors of `clinical`."
    )
    subgroups: tuple[str, ...] = define_option((), "Columns within whose values the tables and curves are repeated.")
    cuts: tuple[str, ...] = define_option(
        (), "Cutoffs of numeric factors and subgroups, as psa=4/10/20,age=60. Default: their quartiles."
    )
    endpoint: str | None = define_option(None, "Survival endpoint. Default: recurrence if the cohort has it, else os.")
    min_events: int = define_option(10, "Minimum number of events for a group's survival test.", minimum=5)
    sparse: Literal["simulate", "chi-square"] = define_option(
        "simulate", "How p is computed when an expected cell count is below 5.", paper="chi-square"
    )
    duplicates: Literal["merge", "keep"] = define_duplicates_option()
    fitted: Literal["drop", "keep"] = define_option(
        "drop", "Whether to drop the patients that a stored risk score was trained on.", paper="keep"
    )

    def __post_init__(self) -> None:
        if not self.marker:
            raise UsageError(t"{Option('marker')} is required: a variable, such as a column, a CpG or promoter:GENE.")
        self.parse_cuts()

    def parse_cuts(self) -> dict[str, list[float]]:
        """Return the cutoffs in `cuts` by lowercase column name.

        Raises:
            UsageError: An entry is not of the form `column=number/number/...`, with finite numbers.
        """
        cutoffs_by_column = {}
        for entry in self.cuts:
            column_name, _, numbers = entry.rpartition("=")
            try:
                cutoffs = [float(number) for number in numbers.split("/")]
            except ValueError:
                cutoffs = [math.nan]
            if not column_name or not all(map(math.isfinite, cutoffs)):
                raise UsageError(t"{Option('cuts')} takes a column and its cutoffs, as psa=4/10/20, not {entry!r}.")
            cutoffs_by_column[column_name.lower()] = cutoffs
        return cutoffs_by_column
