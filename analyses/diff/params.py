"""Parameters of a comparison."""

from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.framework.params import define_option
from methylhouse.analyses.preprocessing.params import MatrixParams
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option


@dataclass(frozen=True, kw_only=True)
class ComparisonParams(MatrixParams):
    """The groups, test and thresholds of a comparison."""

    by: str | None = define_option(
        None, "A variable: two or more groups, or continuous. Without it and `case`, tumor against normal."
    )
    groups: tuple[str, ...] = define_option((), "The values of `by` to compare, the controls first.")
    contrasts: Literal["auto", "all", "reference"] = define_option(
        "auto", "Compare all pairs of groups, or each with the first. auto takes all pairs of up to five groups."
    )
    case: str | None = define_option(None, "In place of `by`, an SQL condition that selects the cases.")
    control: str | None = define_option(
        None, "An SQL condition that selects the controls. Without it, where `case` is false."
    )
    paired: bool = define_option(False, "Compare within patients who have a sample in each group.")
    covariates: tuple[str, ...] = define_option((), "Variables to adjust for. Samples that lack one are excluded.")
    test: Literal["moderated", "f"] = define_option(
        "moderated", "limma's moderated t, or the ordinary F test.", paper="f"
    )
    robust: bool = define_option(
        True, "Correct q for skewed values and unequal variances, which matter in small groups.", paper=False
    )
    max_missing: float = define_option(
        0.1, "Skip features missing in more than this fraction of the samples.", minimum=0, maximum=0.9
    )
    fdr: float = define_option(0.05, "False discovery rate below which a feature is significant.", minimum=0, maximum=1)
    min_difference: float = define_option(0.0, "A significant feature's effect is also at least this large.", minimum=0)

    def __post_init__(self) -> None:
        if self.case and (self.by or self.groups):
            raise UsageError(t"Define the groups with {Option('by')} or with {Option('case')}, not both.")
        if self.control and not self.case:
            raise UsageError(t"{Option('control')} requires {Option('case')}.")
        if self.groups and not 1 < len(set(self.groups)) == len(self.groups):
            raise UsageError(t"{Option('groups')} takes two or more different values, such as normal,tumor.")


@dataclass(frozen=True, kw_only=True)
class DiffParams(ComparisonParams):
    """A comparison, and the features that it tests."""

    level: Literal["cpg", "promoter", "gene"] = define_option(
        "cpg", "What to test: each CpG, each promoter's mean beta, or each gene's log2 expression."
    )

    @property
    def reads_betas(self) -> bool:
        """Whether `level` is one of methylation."""
        return self.level != "gene"
