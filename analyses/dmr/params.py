"""The parameters of `dmr`."""

from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.diff.params import ComparisonParams
from methylhouse.analyses.framework.params import define_option


@dataclass(frozen=True, kw_only=True)
class DmrParams(ComparisonParams):
    """The comparison, and what makes a region."""

    fdr: float = define_option(0.05, "A region is significant if its Bonferroni q is below this.", minimum=0, maximum=1)
    max_gap: int = define_option(500, "Largest distance in bp between a candidate's consecutive seeds.", minimum=1)
    seed_p: float = define_option(0.05, "A CpG with a p below this seeds a candidate region.", minimum=0, maximum=1)
    min_probes: int = define_option(2, "Fewest CpGs of a listed region.", minimum=1)
    correlation: Literal["adjusted", "raw"] = define_option(
        "adjusted", "Whether CpGs are correlated after removing covariates and batches, or before.", paper="raw"
    )
