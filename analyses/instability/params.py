"""Parameters of the instability analysis."""

from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.framework.params import define_option
from methylhouse.analyses.preprocessing.params import MatrixParams
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option


@dataclass(frozen=True, kw_only=True)
class InstabilityParams(MatrixParams):
    """The options of the instability analysis. Each field's help text documents it."""

    split: str | None = define_option(
        "holdout",
        "A split into train and test. paired trains on the tumors with a matched normal, and none on all.",
        paper="paired",
    )
    correct_plate: bool = define_option(
        False, "Without `batch`, remove the plate from each assay with ComBat, where plates are known.", paper=True
    )
    endpoint: str | None = define_option(None, "The survival endpoint. By default os, if the cohort has it.")
    adjust: tuple[str, ...] = define_option(
        ("age",), "Covariates of the correlation with MFA and of the Cox models.", paper=()
    )
    purity: Literal["auto", "loaded", "ignore"] = define_option(
        "auto", "The purity to adjust for: auto adds an estimate from methylation to the loaded one.", paper="ignore"
    )
    clinical: tuple[str, ...] | None = define_option(
        None, "Columns of the clinical model. By default, the standard ones that half of the patients have.", paper=()
    )
    subgroups: tuple[str, ...] = define_option(
        ("stage", "histology"), "Columns that define subgroups in which each marker is retested."
    )
    correct: tuple[Literal["regression", "mfa", "survival"], ...] = define_option(
        ("regression", "mfa", "survival"),
        "The steps whose thresholds apply to Benjamini-Hochberg q instead of p.",
        paper=(),
    )
    max_missing: float = define_option(
        0.1, "Exclude probes and genes with a larger missing fraction in the training set.", minimum=0, maximum=0.99
    )
    min_pairs: int = define_option(8, "With fewer tumor-normal pairs in the training set, SAM is skipped.", minimum=3)
    sam_permutations: int = define_option(100, "Sign-flip permutations for SAM's p values.", minimum=1, maximum=10_000)
    fdr: float = define_option(0.05, "False discovery rate of SAM.", minimum=0, maximum=1)
    min_delta: float = define_option(
        0.1, "A differential CpG's mean beta changes by more than this.", minimum=0, maximum=1
    )
    min_sd: float = define_option(
        0.05, "Without SAM, the CpGs used are those whose beta has a larger SD.", minimum=0, maximum=1
    )
    min_df: int = define_option(
        10, "Minimum residual degrees of freedom of a gene's regression, which limits its CpGs.", minimum=1
    )
    regression_p: float = define_option(0.05, "Threshold for a CpG's effect on expression.", minimum=0, maximum=1)
    min_band: int = define_option(5, "Minimum number of scored genes in a cytoband.", minimum=2)
    own_band: bool = define_option(False, "Keep a gene's own band in the MFA that it is tested against.", paper=True)
    permutations: int = define_option(
        5000, "Permutations for the test of correlation with MFA.", paper=1000, minimum=1, maximum=100_000
    )
    mfa_p: float = define_option(0.05, "Threshold for a gene's correlation with MFA.", minimum=0, maximum=1)
    survival_p: float = define_option(
        0.05, "Threshold of the survival screens, and of the test set.", minimum=0, maximum=1
    )
    min_events: int = define_option(
        20, "With fewer events in the training set, the survival screens are skipped.", paper=1, minimum=1
    )
    min_test_events: int = define_option(
        10, "With fewer events, a test set or subgroup gets no p value.", paper=1, minimum=1
    )
    confirm_by: Literal["cox", "logrank"] = define_option(
        "cox", "The test that confirms a marker in the test set.", paper="logrank"
    )
    horizon: int = define_option(1826, "Days at which each marker's survival and AUC are evaluated.", minimum=1)

    def __post_init__(self) -> None:
        if self.tissue == "normal":
            raise UsageError(
                t"This analysis compares tumors with the normals, so {Option('tissue')} cannot be normal. Omit it."
            )
