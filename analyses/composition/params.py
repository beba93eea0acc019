"""The parameters of `composition`."""

from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.framework.params import define_option
from methylhouse.analyses.preprocessing.params import FilterParams


@dataclass(frozen=True, kw_only=True)
class CompositionParams(FilterParams):
    """The reference and the estimator, in addition to the probe filters."""

    # `all` is offered only here: in a test or a model it would count a patient once per tissue.
    tissue: Literal["all", "cancer", "tumor", "recurrence", "metastasis", "normal", "blood", "other"] = define_option(  # type: ignore[assignment]
        "all", "The samples to deconvolve."
    )
    platform: tuple[str, ...] = define_option(("all",), "The arrays to use in a mixed cohort: auto, all, or names.")
    duplicates: Literal["merge", "keep"] = define_option("keep", "merge omits further samples of the same person.")
    panel: str | None = define_option(None, "The cell-type reference to use, if more than one is loaded.")
    method: Literal["robust", "constrained"] = define_option(
        "robust",
        "robust: Huber regression, which downweights outlying probes. constrained: least squares on the simplex.",
    )
    min_probes: int = define_option(
        30, "Minimum number of reference probes that a sample must measure to get fractions.", minimum=5
    )
