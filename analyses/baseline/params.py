"""The parameters of `baseline`."""

from dataclasses import dataclass

from methylhouse.analyses.framework.params import Params, define_option


@dataclass(frozen=True, kw_only=True)
class BaselineParams(Params):
    """The rows and the columns of the table."""

    by: str | None = define_option(None, "The variable whose levels are compared. Default: the cohort, if several.")
    clinical: tuple[str, ...] | None = define_option(
        None, "The variables to describe. Default: the standard ones that any patient has."
    )
