"""Parameters of the external validation."""

from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.framework.params import AdjustmentParams, define_option
from methylhouse.analyses.preprocessing.params import define_duplicates_option, define_platform_option
from methylhouse.warehouse.errors import UsageError

SHARED_IDS_HELP = (
    "Whether a training patient's ID identifies the same person in another cohort. auto assumes so unless age or sex "
    "contradicts it."
)


@dataclass(frozen=True, kw_only=True)
class ScoreParams(AdjustmentParams):
    """The parameters of `score`. Each field's help text documents it."""

    model: str = define_option(
        "", "A run's ID or name, a published model or clock, or one from `reference load model`."
    )
    compare: tuple[str, ...] = define_option((), "Further models to evaluate on the same patients.")
    endpoint: str | None = define_option(
        None, "Survival endpoint to evaluate. Default: the one that the model predicts."
    )
    clinical: tuple[str, ...] | None = define_option(
        None, "Columns of the clinical model. Default: the standard ones known for at least half of the patients."
    )
    max_missing: float = define_option(
        0.2, "Maximum fraction of the model's inputs that may be missing.", minimum=0, maximum=1
    )
    shared_ids: Literal["auto", "same", "different"] = define_option("auto", SHARED_IDS_HELP)
    shift: Literal["center", "ignore"] = define_option(
        "center", "center removes a shift between laboratories before a stored cut-off applies.", paper="ignore"
    )
    platform: tuple[str, ...] = define_platform_option()
    duplicates: Literal["merge", "keep"] = define_duplicates_option()
    min_events: int = define_option(10, "With fewer events, patients are scored but nothing is evaluated.", minimum=5)
    horizons: tuple[float, ...] = define_option((365, 1096, 1826), "Days at which AUC is measured.", minimum=1)
    resamples: int = define_option(
        1000, "Number of bootstrap resamples for the confidence intervals.", minimum=20, maximum=100_000
    )

    def __post_init__(self) -> None:
        if not self.model:
            raise UsageError("A model is required: a run's ID or name, or the name of a published or loaded model.")
