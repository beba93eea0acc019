"""Parameters of the silencing analysis."""

from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.framework.params import define_option
from methylhouse.analyses.preprocessing.params import MatrixParams
from methylhouse.analyses.score.params import SHARED_IDS_HELP
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option

DEFAULT_OUTCOMES = ("gleason", "t_stage", "recurrence")


@dataclass(frozen=True, kw_only=True)
class SilencingParams(MatrixParams):
    """The parameters of `silencing`. Each field's help text documents it."""

    genes_from: str | None = define_option(
        None, "Validate the silenced genes of this run: compute only the correlations and the SVM."
    )
    shared_ids: Literal["auto", "same", "different"] = define_option("auto", SHARED_IDS_HELP)
    discovery: Literal["all", "paired"] = define_option(
        "all", "Find genes in all tumors, or in those with a purity and a matched normal.", paper="paired"
    )
    window: int = define_option(1500, "Extent of a promoter on each side of a TSS, in bp.", minimum=0, maximum=100_000)
    islands_only: bool = define_option(
        True, "Use only a promoter's probes in CpG islands. Without it, promoters that have no island are tested too."
    )
    min_present: float = define_option(
        0.5, "Minimum fraction of samples in which a probe must be measured.", minimum=0, maximum=1
    )
    offset: float = define_option(
        0.01, "Added to both betas of the methylation index (the paper's a).", minimum=1e-6, maximum=1
    )
    floor: float | None = define_option(
        None,
        "Lower bound of the ratio in the index (the paper's b). none leaves a loss uncorrected.",
        paper=0.01,
        minimum=1e-6,
        maximum=1,
    )
    em_iterations: int = define_option(100, "Maximum number of EM iterations per mixture.", minimum=1)
    min_sd: float = define_option(0.25, "Minimum standard deviation of a mixture's component.", paper=0.0, minimum=0)
    two_groups: Literal["bimodal", "aic"] = define_option(
        "bimodal",
        "Criterion for a mixture: a lower BIC than one Gaussian and two clear modes, or a lower AIC.",
        paper="aic",
    )
    min_group: int = define_option(3, "Minimum number of methylated tumors, and of unmethylated tumors.", minimum=1)
    min_beta: float = define_option(0.15, "A methylated promoter's beta is above this.", minimum=0, maximum=1)
    min_gain: float | None = define_option(
        0.1, "A methylated promoter's beta is this much above the normal's.", paper=None, minimum=0, maximum=1
    )
    guard: Literal["tumor", "gene"] = define_option(
        "tumor", "What a beta that is too low invalidates: that tumor's call, or the gene's mixture.", paper="gene"
    )
    normal_max: float = define_option(
        0.1, "For the threshold classifier, the normal's beta is below this.", minimum=0, maximum=1
    )
    test: Literal["adjusted", "mann-whitney"] = define_option(
        "adjusted",
        "The test of expression: on ranks and adjusted for purity and batch, or Mann-Whitney, which adjusts nothing.",
        paper="mann-whitney",
    )
    purity: Literal["auto", "loaded", "ignore"] = define_option(
        "auto", "The purity to adjust for: auto adds an estimate from methylation to the loaded one.", paper="loaded"
    )
    copy_number: Literal["adjust", "report", "ignore"] = define_option(
        "adjust",
        "With copy number loaded, a gene that deletion explains is not silenced (adjust), or only flagged (report).",
        paper="report",
    )
    fdr: float = define_option(
        0.05, "The q value below which a difference in expression is significant.", minimum=0, maximum=1
    )
    max_fc: float = define_option(-0.35, "A silenced gene's log2 fold change is below this.", maximum=0)
    min_expression: float = define_option(1.0, "Minimum median log2 expression of a silenced or activated gene.")
    expressed_in: Literal["higher", "all"] = define_option(
        "higher", "Where that median is taken: in the group with higher expression, or in all tumors.", paper="all"
    )
    svm: bool = define_option(True, "Predict the outcomes from the silenced genes.")
    outcomes: tuple[str, ...] = define_option(
        DEFAULT_OUTCOMES,
        "What to predict: gleason (7 or more), t_stage (3 or more), an endpoint, a yes/no column, or COLUMN=VALUE.",
    )
    horizon: int | None = define_option(
        1096,
        "An endpoint is an event by this day against follow-up beyond it. none ignores time.",
        paper=None,
        minimum=1,
    )
    min_class: int = define_option(10, "Minimum number of tumors in each class of an outcome.", paper=2, minimum=2)
    leave_one_out: int = define_option(1000, "Leave one out up to this many tumors; above it, use 10 folds.", minimum=0)
    permutations: int = define_option(
        199, "Number of label permutations in the test of the SVM.", paper=0, minimum=0, maximum=100_000
    )
    clinical: tuple[str, ...] = define_option(
        ("age", "stage", "t_stage", "gleason", "psa"),
        "Columns of the clinical model compared with the SVM. Those that define an outcome are excluded for it.",
        paper=(),
    )

    def __post_init__(self) -> None:
        if self.tissue == "normal":
            raise UsageError(
                t"This analysis compares tumors with the normals, so {Option('tissue')} cannot be normal. Omit it."
            )
