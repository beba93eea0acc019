"""Parameters of the survival signature."""

from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.framework.params import define_option
from methylhouse.analyses.preprocessing.params import MatrixParams
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option

PAPER_CLINICAL_COLUMNS = ("age", "sex", "stage", "t_stage", "n_stage")
PAPER_MODEL_NAME = "paper_optimistic"  # the name in `metrics` of the molecular model that `compare_paper` adds


@dataclass(frozen=True, kw_only=True)
class SignatureParams(MatrixParams):
    """The parameters of `signature`. Each field's help text documents it."""

    endpoint: str = define_option("os", "Survival endpoint.")
    clinical: tuple[str, ...] | None = define_option(
        None,
        "Columns of the clinical model. Default: the standard ones known for at least half of the patients.",
        paper=PAPER_CLINICAL_COLUMNS,
    )
    compare_paper: bool = define_option(False, "Also run the paper's protocol, and show the two side by side.")
    split: str = define_option(
        "cv",
        "cv for nested cross-validation, or a single split: ordered (by name), random, or a stored one like holdout.",
        paper="ordered",
    )
    train: float = define_option(
        0.7, "Fraction of the patients in training, for an ordered or random split.", minimum=0.1, maximum=0.95
    )
    folds: int = define_option(10, "Folds of the cross-validation.", minimum=3, maximum=20)
    min_events: int = define_option(20, "Minimum number of events in training.", minimum=10)
    max_missing: float = define_option(
        0.1, "Drop CpGs missing in more than this fraction of the patients.", minimum=0, maximum=0.9
    )
    impute: Literal["training", "array"] = define_option(
        "training",
        "Impute from neighbors among the screened CpGs, fitted in training; or from the whole array, before screening.",
        paper="array",
    )
    neighbors: int = define_option(
        10, "Number of neighboring CpGs from which a missing value is imputed.", minimum=1, maximum=100
    )
    normalize: bool = define_option(False, "Quantile normalize. The model then needs the same probe set.", paper=True)
    screen_on: Literal["fold", "train", "all"] = define_option(
        "fold",
        "Screened patients: each fold's training patients, the training set, or all, which leaks the test outcomes.",
        paper="all",
    )
    stage_p: float = define_option(
        1.0, "Keep CpGs that differ by stage at this p; 1 keeps all.", paper=0.005, minimum=0, maximum=1
    )
    advanced: int = define_option(3, "The first stage that is advanced.", minimum=2, maximum=4)
    max_screened: int = define_option(
        500, "Maximum number of CpGs in the Cox screen; 0 is no limit.", paper=0, minimum=0
    )
    cox_p: float = define_option(0.01, "Keep CpGs with a univariate Cox p below this.", minimum=0, maximum=1)
    penalty: Literal["min", "1se"] = define_option(
        "min", "The penalty with the lowest deviance, or the largest within one SE of it."
    )
    max_terms: int = define_option(100, "End the LASSO path at this many CpGs; 0 is no limit.", paper=0, minimum=0)
    stepwise: bool = define_option(
        False, "Prune the LASSO's CpGs by stepwise AIC, and refit them unpenalized.", paper=True
    )
    horizons: tuple[float, ...] = define_option(
        (365, 1096, 1826), "Days at which AUC and calibration are measured.", minimum=1
    )
    resamples: int = define_option(
        1000, "Number of bootstrap resamples for the confidence intervals.", minimum=20, maximum=100_000
    )
    assess_on: Literal["held_out", "all"] = define_option(
        "held_out", "For a single split: the patients of the subgroups, Cox tables and nomogram.", paper="all"
    )
    nomogram: Literal["combined", "significant"] = define_option(
        "combined",
        "Factors of the nomogram: all clinical columns, or those that remain significant.",
        paper="significant",
    )
    clinical_p: float = define_option(
        0.05, "Level at which a factor is significant for the nomogram.", minimum=0, maximum=1
    )
    network_sites: int = define_option(400, "Number of top CpGs whose genes form the network.", minimum=0, maximum=5000)
    min_score: int = define_option(400, "Use protein interactions with a score above this.", minimum=0, maximum=1000)
    hub_degree: int = define_option(10, "A hub has more edges than this.", minimum=0)

    def __post_init__(self) -> None:
        paper_protocol = Option("protocol", "paper")
        if self.screen_on == "all" and self.protocol != "paper":
            raise UsageError(
                t"{Option('screen_on', 'all')} selects CpGs using the test outcomes, so it requires {paper_protocol}."
            )
        if self.assess_on == "all" and self.protocol != "paper":
            raise UsageError(
                t"{Option('assess_on', 'all')} evaluates a model on its training patients, so it requires "
                t"{paper_protocol}."
            )
        if self.compare_paper and self.protocol == "paper":
            raise UsageError(
                t"{Option('compare_paper', True)} runs the paper's protocol in addition to the sound one. "
                t"Omit {paper_protocol}."
            )
        if not self.horizons:
            raise UsageError(t"{Option('horizons')} requires at least one number of days.")
