"""The parameters of `enrich`."""

from dataclasses import dataclass

from methylhouse.analyses.framework.params import Params, define_option
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option


@dataclass(frozen=True, kw_only=True)
class EnrichParams(Params):
    """The lists to test, their background, and the sets to test them against."""

    run: str | None = define_option(None, "Test the genes or CpGs that this run selected: its number or name.")
    file: str | None = define_option(
        None, "Test the genes or CpGs in this file: one per line, or the first column of a table."
    )
    background: str | None = define_option(
        None, "A file of the features that the list in `file` was selected from. Default: all that the cohort measures."
    )
    from_probes: bool = define_option(False, "The genes in `file` were selected through their CpGs.")
    probe_correction: bool = define_option(
        True, "Correct for the number of probes per gene, in lists that come from CpGs.", paper=False
    )
    neighbor_correction: bool = define_option(
        True, "Allow for neighboring CpGs being selected together, in the tests of region sets.", paper=False
    )
    family_correction: bool = define_option(
        True, "Also correct for the number of lists, and for testing both gene sets and region sets.", paper=False
    )
    collections: tuple[str, ...] = define_option(("all",), "The loaded collections of gene sets and regions to test.")
    min_size: int = define_option(5, "Minimum number of background genes in a gene set.", minimum=1)
    max_size: int = define_option(500, "Maximum number of background genes in a gene set.", minimum=1)
    fdr: float = define_option(
        0.05, "False discovery rate, over all gene sets (or all region sets) of a list.", minimum=0, maximum=1
    )

    def __post_init__(self) -> None:
        if self.min_size > self.max_size:
            raise UsageError(
                t"{Option('min_size', self.min_size)} must not exceed {Option('max_size', self.max_size)}."
            )
        if self.file is None and (self.background or self.from_probes):
            raise UsageError(
                t"{Option('background')} and {Option('from_probes')} require {Option('file')}. "
                t"A stored run supplies its own background."
            )
