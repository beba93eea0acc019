"""Parameters of the classifier."""

from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.framework.params import define_option
from methylhouse.analyses.preprocessing.params import MatrixParams
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option


@dataclass(frozen=True, kw_only=True)
class ClassifyParams(MatrixParams):
    """The target, tuning grid and rejection rate of a classifier."""

    target: str = define_option("", "The variable whose values are the classes. Samples without a value are excluded.")
    level: Literal["cpg", "promoter", "gene"] = define_option(
        "cpg", "The features: each CpG's beta, each promoter's mean beta, or each gene's log2 expression."
    )
    clinical: tuple[str, ...] | None = define_option(
        None, "Variables of the clinical model. Default: the standard ones known for at least half of the patients."
    )
    shared_with: tuple[str, ...] = define_option(
        (), "Use only features that these cohorts also have, so that the model can score their platforms."
    )
    feature_counts: tuple[int, ...] = define_option(
        (50, 500, 2000), "The numbers of features among which the inner folds choose.", minimum=1, maximum=20_000
    )
    penalties: tuple[float, ...] = define_option(
        (100.0, 3.0), "The ridge penalties among which the inner folds choose.", minimum=1e-6
    )
    folds: int = define_option(5, "Number of outer cross-validation folds.", minimum=3, maximum=10)
    min_class: int = define_option(5, "Classes with fewer patients are excluded.", minimum=3)
    no_call_rate: float = define_option(
        0.075,
        "The fraction of the classes' own samples that may get no call. A higher one rejects more unknown samples.",
        minimum=0,
        maximum=0.5,
    )
    max_missing: float = define_option(
        0.1, "Skip features missing in more than this fraction of the samples.", minimum=0, maximum=0.9
    )
    purity: Literal["auto", "loaded", "ignore"] = define_option(
        "auto",
        "The purity that the classes are checked against: auto adds an estimate from methylation to the loaded one.",
        paper="ignore",
    )

    def __post_init__(self) -> None:
        if not self.target:
            raise UsageError(t"{Option('target')} is required: the variable whose values are the classes.")
        if not self.feature_counts or not self.penalties:
            raise UsageError(t"{Option('feature_counts')} and {Option('penalties')} each need at least one value.")

    @property
    def reads_betas(self) -> bool:
        """Whether `level` is one of methylation."""
        return self.level != "gene"
