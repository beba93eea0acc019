"""Parameters of the cluster analysis."""

from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.framework.params import define_option
from methylhouse.analyses.preprocessing.params import MatrixParams
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option


@dataclass(frozen=True, kw_only=True)
class ClusterParams(MatrixParams):
    """The features, the consensus and the test of k. Each field's help text documents it."""

    level: Literal["cpg", "promoter", "gene"] = define_option(
        "cpg", "What to cluster on: CpG betas, mean promoter betas, or log2 expression."
    )
    k: tuple[int, ...] = define_option(
        tuple(range(2, 9)),
        "The numbers of clusters to try against k = 1. A single value is used whatever its test says.",
        minimum=2,
        maximum=30,
    )
    top: int = define_option(2000, "Number of most variable features to keep.", minimum=2)
    max_missing: float = define_option(
        0.1, "Skip features missing in more than this fraction; impute the rest by the median.", minimum=0, maximum=0.9
    )
    components: int = define_option(
        20, "Most principal components to cluster on; those within the noise are dropped.", minimum=2, maximum=200
    )
    runs: int = define_option(100, "K-means runs in each consensus.", minimum=10, maximum=1000)
    resample: float = define_option(0.8, "Fraction of the samples in each run.", minimum=0.5, maximum=1)
    nulls: int = define_option(99, "Simulated cohorts without clusters, against which k is tested.", minimum=1)
    significance: float = define_option(0.05, "Significance level of the test of k.", minimum=0, maximum=1)
    min_size: int = define_option(5, "A smaller cluster counts as outliers, and is not tested.", minimum=3)
    annotate: tuple[str, ...] | None = define_option(
        None, "Variables to draw above the heat map and test against the clusters. By default the standard fields."
    )
    endpoint: str | None = define_option(None, "Survival endpoint to test. By default os, if the cohort has it.")
    technical: tuple[str, ...] = define_option(
        ("auto",),
        "Batch variables that must not explain the clusters: auto checks plate, chip, batch, site and platform; "
        "or columns; or none.",
        paper=(),
    )
    purity: Literal["auto", "loaded", "ignore"] = define_option(
        "auto",
        "The purity that must not explain the clusters. auto adds an estimate if no molecular purity is loaded.",
        paper="ignore",
    )

    def __post_init__(self) -> None:
        if not self.k or len(set(self.k)) < len(self.k):
            raise UsageError(t"{Option('k')} takes one or more distinct values.")
        if (min_p := 1 / (1 + self.nulls)) > self.significance:
            raise UsageError(
                t"With {self.nulls} null cohorts p is never below {min_p:.3g}, so no k could pass "
                t"{Option('significance', self.significance)}. Raise {Option('nulls')} or {Option('significance')}."
            )

    @property
    def reads_betas(self) -> bool:
        """Whether `level` is one of methylation."""
        return self.level != "gene"
