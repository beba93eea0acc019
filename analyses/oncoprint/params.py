"""The parameters of `oncoprint`."""

from dataclasses import dataclass

from methylhouse.analyses.framework.params import Params, define_option
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option

_MAX_GENE_COUNT = 100


@dataclass(frozen=True, kw_only=True)
class OncoprintParams(Params):
    """The genes, the annotation tracks and the groups."""

    genes: tuple[str, ...] = define_option((), "The genes to show and test. Default: the most often mutated.")
    top: int = define_option(20, "Without `genes`, how many to show.", minimum=1, maximum=_MAX_GENE_COUNT)
    annotate: tuple[str, ...] = define_option((), "Variables to show as tracks.")
    by: str | None = define_option(None, "Also find the genes whose frequency differs between this variable's levels.")
    min_mutated: int = define_option(5, "A tested gene is mutated in at least this many patients.", minimum=1)
    fdr: float = define_option(0.05, "False discovery rate below which a test is significant.", minimum=0, maximum=1)

    def __post_init__(self) -> None:
        if len(self.genes) > _MAX_GENE_COUNT:
            raise UsageError(t"{Option('genes')} takes at most {_MAX_GENE_COUNT} genes, not {len(self.genes):,}.")
