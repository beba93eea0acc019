"""Reads a marker's values: any variable, or the expression of a gene that is named without a prefix."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.measurements import parse_measurement


class MarkerValues(NamedTuple):
    """A marker in the tumors of a cohort.

    Attributes:
        tumors: The rows of `Inputs.read_samples`.
        values: The marker value of each row, which may be missing.
        unit: What the marker measures, such as `beta` or `stored score`.
    """

    tumors: pd.DataFrame
    values: pd.Series
    unit: str


def read_marker(inputs: Inputs, marker: str, columns: Sequence[str]) -> MarkerValues:
    """Read the variable `marker`.

    Args:
        inputs: The cohort.
        marker: A variable, or a gene. A column takes precedence over a gene of the same name.
        columns: Additional variables to read for each tumor.

    Raises:
        UsageError: `marker` or one of `columns` is unknown.
    """
    measurement = None if inputs.has_attribute(marker) else parse_measurement(marker)
    if measurement:
        tumors = inputs.read_samples(measurement[0].assay.name, columns=[*columns, marker])
        return MarkerValues(tumors, tumors[marker], measurement[0].unit)
    try:
        tumors = inputs.read_samples(columns=[*columns, marker])
    except UnknownNameError as column_error:
        if column_error.name != marker:
            raise
        inputs.read_samples(columns=columns)
        try:
            return read_marker(inputs, f"expression:{marker}", columns)
        except UsageError:
            raise UsageError(t"{column_error} Nor is it a gene with expression in cohort {inputs.cohort}.") from None
    return MarkerValues(tumors, tumors[marker], "stored score" if marker.startswith("score:") else "column")
