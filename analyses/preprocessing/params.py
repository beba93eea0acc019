"""The parameters common to all analyses of methylation. Imports no numerical library."""

from dataclasses import dataclass
from typing import Any, Literal

from methylhouse.analyses.framework.params import AdjustmentParams, Params, define_option
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option
lazy from methylhouse.analyses.framework.inputs import Inputs
lazy from methylhouse.analyses.preprocessing.duplicates import merge_duplicate_patients
lazy from methylhouse.analyses.preprocessing.filters import mark_unreliable
lazy from methylhouse.analyses.preprocessing.platforms import select_platforms


def define_platform_option() -> Any:
    """Declare the field `platform`."""
    return define_option(
        ("auto",),
        "The arrays to use in a mixed cohort: auto, all, or names such as 450K,EPIC. Only their shared probes count.",
        paper=("all",),
    )


def define_duplicates_option() -> Any:
    """Declare the field `duplicates`."""
    return define_option(
        "merge", "merge counts samples with one person's methylation once, whatever their IDs.", paper="keep"
    )


@dataclass(frozen=True, kw_only=True)
class FilterParams(Params):
    """The probe and sample filters."""

    masks: tuple[str, ...] = define_option(
        ("all",), "The loaded masks whose probes are removed: names, all or none.", paper=()
    )
    non_cpg: Literal["drop", "keep"] = define_option("drop", "Whether to keep ch. and rs probes.", paper="keep")
    sex_chromosomes: Literal["auto", "drop", "keep"] = define_option(
        "auto",
        "Whether to keep probes on X and Y. auto drops them unless the patients are known to be of one sex.",
        paper="keep",
    )
    greedycut: bool = define_option(False, "Remove the probes and samples with the most failed or missing values.")
    platform: tuple[str, ...] = define_platform_option()
    duplicates: Literal["merge", "keep"] = define_duplicates_option()

    @property
    def reads_betas(self) -> bool:
        """Whether the run reads methylation."""
        return True

    @property
    def filter_fields(self) -> tuple[str, ...]:
        """The standard fields that the filters read, for `Inputs.read_samples`."""
        return ("sex",) if self.sex_chromosomes == "auto" else ()

    def run_quality_control(self, inputs: Inputs) -> None:
        """Select the platforms, then run Greedycut and the search for duplicated patients if they are enabled."""
        if self.reads_betas:
            select_platforms(inputs, self.platform)
        if self.greedycut:
            mark_unreliable(inputs, self)
        if self.duplicates == "merge":
            merge_duplicate_patients(inputs)


@dataclass(frozen=True, kw_only=True)
class MatrixParams(FilterParams, AdjustmentParams):
    """The filters and the batch correction."""

    batch: str | None = define_option(
        None, "Remove the effect of this clinical column with ComBat; plate reads it from TCGA barcodes."
    )
    batch_keep: tuple[str, ...] = define_option(
        (), "Clinical columns whose effects ComBat preserves. Tissue is always preserved, and an outcome never."
    )

    def run_quality_control(self, inputs: Inputs) -> None:
        """Reject `batch_keep` without `batch`, then run the filters' quality control."""
        if self.batch_keep and not self.batch:
            raise UsageError(t"{Option('batch_keep')} has no effect without {Option('batch')}. Name the batch column.")
        super().run_quality_control(inputs)
