"""Parameters of the subtypes analysis."""

from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.framework.params import Params, define_option
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option


@dataclass(frozen=True, kw_only=True)
class SubtypesParams(Params):
    """The options of the subtypes analysis. Each field's help text documents it."""

    calls: Literal["counted", "all"] = define_option(
        "counted", "counted: non-synonymous calls that pass the filters. all: every row.", paper="all"
    )
    drop_classes: tuple[str, ...] = define_option((), "Additional variant classes to exclude, such as Splice_Site.")
    symbols: Literal["current", "typed"] = define_option(
        "current", "Match mutations to the network by current HGNC symbol, or by the ID in the file.", paper="typed"
    )
    hypermutated: Literal["assign", "cluster"] = define_option(
        "assign", "Assign hypermutated tumors with the classifier, or cluster them with the rest.", paper="cluster"
    )
    min_score: int = define_option(700, "Keep network edges with a score above this.", minimum=0, maximum=1000)
    restart: float = define_option(0.75, "Restart probability of the random walk.", minimum=0.01, maximum=0.99)
    normalize: Literal["column", "symmetric"] = define_option("column", "Degree normalization of the adjacency matrix.")
    tolerance: float = define_option(
        1e-6, "Convergence threshold of the walk, on each tumor's L1 change.", minimum=1e-12, maximum=0.01
    )
    remove_burden: bool = define_option(
        True, "Remove the effect of mutation burden from the smoothed profiles.", paper=False
    )
    rank_by: Literal["variance", "cv"] = define_option(
        "variance", "Rank genes by variance or coefficient of variation."
    )
    top: int = define_option(500, "Number of most variable genes to keep.", minimum=2)
    center: Literal["clip", "none"] = define_option(
        "clip", "If burden is not removed: clip subtracts each gene's median and sets negatives to zero."
    )
    k: tuple[int, ...] = define_option(tuple(range(2, 10)), "The numbers of subtypes to try.", minimum=2, maximum=30)
    neighbors: int = define_option(5, "Nearest neighbors per tumor in the factorization's graph.", minimum=1)
    smoothness: float = define_option(
        0.1, "Weight of that graph: the paper's lambda.", paper=150.0, minimum=0, maximum=1e6
    )
    iterations: int = define_option(100, "Iterations of each factorization.", minimum=1)
    assign: Literal["direction", "kmeans", "argmax"] = define_option(
        "direction",
        "Label tumors by k-means on unit-length factors (direction) or raw factors, or by the largest factor.",
        paper="kmeans",
    )
    runs: int = define_option(50, "Factorizations in each consensus.", minimum=2, maximum=1000)
    resample: float = define_option(
        0.8, "Fraction of tumors and of genes in each run.", paper=1.0, minimum=0.5, maximum=1
    )
    shuffles: int = define_option(
        19,
        "Shuffled cohorts in the null distribution. With 0, the highest cophenetic correlation selects k.",
        paper=0,
        minimum=0,
    )
    shuffle_runs: int = define_option(10, "Factorizations of each shuffled cohort.", minimum=2, maximum=1000)
    significance: float = define_option(
        0.05, "Significance level of the stability test and the clinical tests.", minimum=0, maximum=1
    )
    min_size: int = define_option(
        8, "Minimum tumors per subtype, and minimum core tumors per class of the classifier.", minimum=4
    )
    clinical: tuple[str, ...] = define_option(
        ("age", "gleason", "psa", "t_stage", "n_stage"), "Clinical columns to test against the subtypes."
    )
    endpoint: str | None = define_option(None, "Survival endpoint to test. By default os, if the cohort has it.")
    adjust: bool = define_option(
        True, "Adjust clinical tests for burden, and correct for multiple testing.", paper=False
    )
    classify: bool = define_option(True, "Fit the elastic net that finds marker genes and assigns new patients.")
    min_silhouette: float = define_option(0.2, "Core tumors have a silhouette width above this.", minimum=-1, maximum=1)
    alpha: tuple[float, ...] = define_option(
        (0.1, 0.5, 1.0), "Elastic-net mixing parameters to try; 1 is the lasso.", minimum=0, maximum=1
    )
    folds: int = define_option(5, "Folds that tune the elastic net; 0 is leave-one-out.", paper=0, minimum=0)
    outer_folds: int = define_option(
        5, "Outer folds, for nested accuracy on all tumors. 0 reports the tuning's best score.", paper=0, minimum=0
    )
    background: Literal["variable", "network"] = define_option(
        "variable", "Genes against which markers are tested for enrichment.", paper="network"
    )
    compare: bool = define_option(False, "Also score six other classifiers. With `folds` = 0 this takes minutes.")
    gene_counts: tuple[int, ...] = define_option(
        (), "Also score the elastic net on these numbers of top genes.", minimum=2
    )

    def __post_init__(self) -> None:
        _require_distinct_values("k", self.k)
        _require_distinct_values("alpha", self.alpha)
        _reject_single_fold("folds", self.folds)
        _reject_single_fold("outer_folds", self.outer_folds)
        min_attainable_p = 1 / (1 + self.shuffles)
        if self.shuffles and min_attainable_p > self.significance:
            raise UsageError(
                t"With {self.shuffles} shuffles p is never below {min_attainable_p:.3g}, so no k could pass "
                t"{Option('significance', self.significance)}. Raise {Option('shuffles')} or {Option('significance')}."
            )
        if (self.compare or self.gene_counts) and not self.classify:
            raise UsageError(
                t"{Option('compare')} and {Option('gene_counts')} need the classifier. "
                t"Remove {Option('classify', False)}."
            )


def _require_distinct_values(name: str, values: tuple[float, ...]) -> None:
    if not values or len(set(values)) < len(values):
        raise UsageError(t"{Option(name)} takes one or more distinct values.")


def _reject_single_fold(name: str, fold_count: int) -> None:
    if fold_count == 1:
        raise UsageError(t"{Option(name)} must be 0 or at least 2.")
