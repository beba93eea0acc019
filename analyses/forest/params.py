"""Parameters of the forest analysis."""

from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.framework.params import define_option
from methylhouse.analyses.preprocessing.params import MatrixParams
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option


@dataclass(frozen=True, kw_only=True)
class ForestParams(MatrixParams):
    """The options of the forest analysis. Each field is documented by its help string."""

    non_cpg: Literal["drop", "keep"] = define_option("drop", "Whether to drop or keep the ch. and rs probes.")
    sex_chromosomes: Literal["auto", "drop", "keep"] = define_option(
        "auto",
        "Whether to drop or keep probes on X and Y. auto drops them unless all patients are known to be of one sex.",
        paper="drop",
    )
    endpoint: str | None = define_option(
        None, "The endpoint of the prognosis groups and the survival curves. Defaults to recurrence."
    )
    good_days: int = define_option(1826, "Good prognosis: minimum event-free follow-up, in days.", minimum=1)
    poor_days: int = define_option(1096, "Poor prognosis: maximum time to the event, in days.", minimum=1)
    good_t: int | None = define_option(2, "Good prognosis: maximum T stage, or none.", minimum=0, maximum=4)
    poor_t: int | None = define_option(3, "Poor prognosis: minimum T stage, or none.", minimum=0, maximum=4)
    late_events: bool = define_option(False, "Also count an event after `good_days` as good prognosis.")
    by: str | None = define_option(
        None, "Define the groups by this column instead: a clinical column, tissue, split:NAME or score:NAME."
    )
    groups: tuple[str, ...] = define_option((), "The two values of `by` to compare: the controls, then the cases.")
    per_group: int | None = define_option(
        None, "Limit the discovery set to the first N samples of each group, sorted by name.", paper=35, minimum=5
    )
    covariates: tuple[str, ...] = define_option(
        ("age", "purity"), "Columns or score:NAME that the differential test adjusts for, if the cohort has them."
    )
    gaps: Literal["fill", "drop"] = define_option(
        "fill", "Impute a missing covariate with its median, or drop the sample from the discovery set.", paper="drop"
    )
    max_missing: float = define_option(
        0.1, "Drop probes that are missing in more than this fraction of samples.", minimum=0, maximum=0.9
    )
    scale: Literal["M", "beta"] = define_option("M", "The scale of the differential test.")
    fdr: float = define_option(0.2, "A differential CpG has a q value below this threshold.", minimum=0, maximum=1)
    min_delta: float = define_option(
        0.1, "A differential CpG has an absolute difference in mean beta above this threshold.", minimum=0, maximum=1
    )
    t_stage_p: float = define_option(
        0.005,
        "If T stage defines the groups, a differential CpG also differs beyond it, at this one-sided p; 1 keeps all.",
        paper=1.0,
        minimum=0,
        maximum=1,
    )
    max_cpgs: int | None = define_option(
        2000, "Maximum number of differential CpGs per forest, selected by p value.", paper=None, minimum=1
    )
    select_on: Literal["train", "all"] = define_option(
        "train", "Select CpGs within each training set, or once on all samples, which inflates the AUC.", paper="all"
    )
    features: tuple[str, ...] = define_option((), "Columns or score:NAME to use as features in addition to the CpGs.")
    splits: int = define_option(20, "Number of train/test splits.", minimum=2, maximum=1000)
    train: float = define_option(0.8, "The training fraction of each split.", minimum=0.5, maximum=0.9)
    stratify: bool = define_option(
        True, "Use the folds of repeated stratified cross-validation instead of random splits.", paper=False
    )
    keep: Literal["mean", "best"] = define_option(
        "mean", "Report the mean over splits and refit on all samples, or keep the best split's forest.", paper="best"
    )
    trees: int = define_option(10000, "Number of trees per forest.", minimum=1, maximum=100_000)
    mtry: int = define_option(
        19, "Number of candidate features per node. The final forest also tries half and double.", minimum=1
    )
    threshold: Literal["prevalence", "majority"] = define_option(
        "prevalence",
        "Call a case above the cases' fraction of the discovery set, or above 0.5, which favors the larger group.",
        paper="majority",
    )
    window: int = define_option(2000, "Maximum distance from a candidate CpG to a TSS, in bp.", minimum=0)
    min_gini: float = define_option(
        0.1, "A candidate CpG has a mean decrease in Gini impurity above this threshold.", minimum=0
    )
    top_genes: int = define_option(20, "Maximum number of candidate genes.", minimum=1)
    clinical: tuple[str, ...] | None = define_option(
        None,
        "Columns of the clinical model. Defaults to the standard columns that half of the patients have. Columns "
        "that define the groups are excluded.",
    )
    adjust: tuple[str, ...] = define_option(
        ("gleason",), "Columns that the Cox model of the forest's call adjusts for."
    )
    panels: tuple[str, ...] = define_option(
        ("auto",), "Published expression panels to compare with. auto: the prostate ones, if there are Gleason scores."
    )

    def __post_init__(self) -> None:
        if self.groups and (self.by is None or len(set(self.groups)) != 2 or len(self.groups) != 2):
            raise UsageError(
                t"{Option('groups')} takes two different values of the {Option('by')} column: controls, then cases."
            )
        if self.late_events and self.poor_days > self.good_days:
            raise UsageError(
                t"With {Option('late_events', True)}, {Option('poor_days', self.poor_days)} must not exceed "
                t"{Option('good_days', self.good_days)}, because the groups would overlap."
            )
