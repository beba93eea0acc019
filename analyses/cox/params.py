"""The parameters of `cox`."""

from dataclasses import dataclass
from typing import Literal

from methylhouse.analyses.framework.params import AdjustmentParams, define_option
from methylhouse.analyses.preprocessing.params import define_duplicates_option
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.variable_names import split_outside_parentheses


@dataclass(frozen=True, kw_only=True)
class CoxParams(AdjustmentParams):
    """The variables, strata and endpoint of the model."""

    covariates: tuple[str, ...] = define_option((), "The variables of the model. Each is also fitted alone.")
    strata: tuple[str, ...] = define_option((), "Variables whose levels each have a baseline hazard of their own.")
    interactions: tuple[str, ...] = define_option((), "Pairs of variables, as age*sex. Both become covariates too.")
    endpoint: str | None = define_option(None, "Survival endpoint. Default: os if the cohort has it, else recurrence.")
    times: tuple[float, ...] = define_option((365, 1095, 1825), "The days at which survival is estimated.", minimum=0)
    duplicates: Literal["merge", "keep"] = define_duplicates_option()
    fitted: Literal["drop", "keep"] = define_option(
        "drop", "Whether to drop the patients that a stored risk score was trained on.", paper="keep"
    )

    def __post_init__(self) -> None:
        if not self.list_covariates():
            raise UsageError(t"{Option('covariates')} is required, as in {Option('covariates', 'age,sex')}.")
        if shared_names := set(map(str.lower, self.strata)) & set(map(str.lower, self.covariates)):
            raise UsageError(
                t"{min(shared_names)} is in {Option('strata')}, so it has no hazard ratio. "
                t"Remove it from there or from {Option('covariates')}."
            )

    def parse_interactions(self) -> list[tuple[str, str]]:
        """Return the two variables of each interaction.

        Raises:
            UsageError: An entry does not name two different variables.
        """
        pairs = []
        for entry in self.interactions:
            names = [name.strip() for name in split_outside_parentheses(entry, "*")]
            if len(names) != 2 or not all(names) or names[0].lower() == names[1].lower():
                raise UsageError(t"{Option('interactions')} takes pairs of variables, as age*sex, not {entry!r}.")
            pairs.append((names[0], names[1]))
        return pairs

    def list_covariates(self) -> list[str]:
        """Return `covariates`, then the other variables of `interactions` that are not strata, each once."""
        names = {name.lower(): name for name in self.covariates}
        for name in (name for pair in self.parse_interactions() for name in pair):
            if name.lower() not in map(str.lower, self.strata):
                names.setdefault(name.lower(), name)
        return list(names.values())
