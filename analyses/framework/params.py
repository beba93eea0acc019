"""Parameters of an analysis, from which its command options, TOML keys, Python keywords and reference are derived.

This module and every analysis's `params.py` import no numerical library.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from methylhouse.warehouse.validation import validate_dataclass
lazy from methylhouse.analyses.framework.inputs import Inputs
lazy from methylhouse.warehouse.connection import Connection
lazy from methylhouse.warehouse.definitions import Definitions

_NO_PRESET = sentinel("_NO_PRESET")


def define_option(
    default: Any, help: str, *, paper: Any = _NO_PRESET, minimum: float | None = None, maximum: float | None = None
) -> Any:
    """Declare a field of a `Params` subclass.

    The field's type is bool, int, float, str, a Literal, a tuple of one of those (a comma-separated list on the
    command line), or any of these with `| None`.

    Args:
        default: The value under the sound protocol.
        help: The help text of the command option.
        paper: The value under the paper protocol, if it differs.
        minimum: The inclusive lower bound of a number, or of each number in a tuple.
        maximum: The inclusive upper bound.
    """
    presets = {} if paper is _NO_PRESET else {"paper": paper}
    metadata = {"help": help, "minimum": minimum, "maximum": maximum, **presets}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Params:
    """The parameters common to all analyses. A subclass may validate combinations of fields in `__post_init__`."""

    protocol: Literal["sound", "paper"] = define_option(
        "sound", "sound validates without leakage; paper presets the published procedure, whose figures are optimistic."
    )
    where: str | None = define_option(
        None, "Use only the samples that match this SQL condition on patient, sample and clinical columns."
    )
    tissue: Literal["cancer", "tumor", "recurrence", "metastasis", "normal", "blood", "other"] = define_option(
        "cancer",
        "The samples to study. cancer takes one per patient: the primary tumor, else a recurrence, else a metastasis.",
        paper="tumor",
    )
    failed_arrays: Literal["drop", "keep"] = define_option(
        "drop", "Whether to use the methylation of IDAT arrays that failed quality control (see array_qc)."
    )
    seed: int = define_option(1, "Seed of every random draw.", minimum=0, maximum=2**31 - 1)

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values` and fill the omitted fields with the protocol's presets.

        Args:
            values: Values by field name. Strings are converted, so command options and TOML values both fit.

        Raises:
            UsageError: A name is unknown or a value is invalid.
        """
        presets = {}
        if values.get("protocol") == "paper":
            fields = dataclasses.fields(cls)
            presets = {field.name: field.metadata["paper"] for field in fields if "paper" in field.metadata}
        return validate_dataclass(cls, {**presets, **values})

    def open_inputs(self, connection: Connection, definitions: Definitions, cohort: str) -> Inputs:
        """Open `cohort` in the snapshot `connection`, with this selection of samples."""
        inputs = Inputs(connection, definitions, cohort, self.where, self.tissue)
        if self.failed_arrays == "keep":
            inputs.keep_failed_arrays()
        return inputs

    def run_quality_control(self, inputs: Inputs) -> None:
        """Check a cohort before the run. An override may add probes and samples to `inputs.unreliable_ids`."""


@dataclass(frozen=True, kw_only=True)
class AdjustmentParams(Params):
    """The parameters of an analysis that relates features to an outcome, which a batch can confound."""

    technical: tuple[str, ...] = define_option(
        ("auto",),
        "Batch variables to adjust for: auto tests plate, chip, batch, site and platform; or columns; or none.",
        paper=(),
    )


def format_value(value: object) -> str:
    """Format a parameter's value as it is typed on the command line."""
    if isinstance(value, tuple | list):
        return ",".join(map(format_value, value)) or "none"
    if isinstance(value, float):
        return f"{value:g}"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return str(value)
