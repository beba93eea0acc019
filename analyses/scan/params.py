"""Parameters of the survival scan."""

from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.framework.params import define_option
from methylhouse.analyses.preprocessing.params import MatrixParams


@dataclass(frozen=True, kw_only=True)
class ScanParams(MatrixParams):
    """The endpoint, covariates and thresholds of a scan."""

    endpoint: str = define_option("os", "Survival endpoint.")
    level: Literal["cpg", "promoter", "gene"] = define_option(
        "cpg", "What to test: each CpG's beta, each promoter's mean beta, or each gene's log2 expression."
    )
    clinical: tuple[str, ...] = define_option((), "Covariates of every model. Patients who lack one are excluded.")
    max_missing: float = define_option(
        0.1,
        "Skip features missing in more than this fraction; impute the rest by the median.",
        minimum=0,
        maximum=0.9,
    )
    fdr: float = define_option(0.05, "False discovery rate below which a feature is significant.", minimum=0, maximum=1)
    clip: float = define_option(
        0.05,
        "A significant feature must also pass with this fraction of its values clipped at each end; 0 skips that.",
        paper=0.0,
        minimum=0,
        maximum=0.4,
    )
    min_events: int = define_option(10, "The minimum number of events.", minimum=3)

    @property
    def reads_betas(self) -> bool:
        """Whether `level` is one of methylation."""
        return self.level != "gene"
