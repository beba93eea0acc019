"""Parameters of the batch mask."""

from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.framework.params import define_option
from methylhouse.analyses.preprocessing.params import FilterParams
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option


@dataclass(frozen=True, kw_only=True)
class MaskParams(FilterParams):
    """The batches, probe counts and thresholds of a mask."""

    by: str | None = define_option(
        None, "The clinical column that holds the batch, or plate for that of TCGA barcodes."
    )
    against: str | None = define_option(None, "A second cohort: the two cohorts are then the batches.")
    duplicates: Literal["merge", "keep"] = define_option(
        "keep", "merge counts samples with one person's methylation once. Replicates are what shows a batch best."
    )
    masks: tuple[str, ...] = define_option((), "The loaded masks whose probes are removed first: names, all or none.")
    max_missing: float = define_option(
        0.1, "Remove probes missing in more than this fraction of a cohort.", minimum=0, maximum=0.99
    )
    variable: int = define_option(10_000, "How many of the most variable probes are decomposed.", minimum=2)
    component: int | None = define_option(
        None,
        "The principal component to remove. Without it: the one of the first ten that differs most by batch.",
        minimum=1,
    )
    probes: int = define_option(5_000, "The maximum number of probes to mask, by absolute loading.", minimum=1)
    fdr: float = define_option(
        0.05,
        "The component, and each masked probe, must differ between batches at this corrected p.",
        paper=1.0,
        minimum=0,
        maximum=1,
    )

    def __post_init__(self) -> None:
        if (self.by is None) == (self.against is None):
            raise UsageError(
                t"Define the batches with either {Option('by', 'COLUMN')} or {Option('against', 'COHORT')}."
            )
