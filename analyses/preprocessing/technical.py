"""The technical variables of each sample as batch labels."""

from collections.abc import Iterable, Sequence

import pandas as pd

from methylhouse.analyses.framework.categories import format_level
from methylhouse.analyses.framework.inputs import Inputs


def read_technical_variables(
    inputs: Inputs, assay: str | None, sample_ids: Iterable[str], names: Sequence[str]
) -> pd.DataFrame:
    """Read technical variables, or any others, as text.

    Args:
        inputs: The cohort.
        assay: The assay whose aliquot IDs and platforms apply, if any.
        sample_ids: Samples that have `assay`.
        names: The distinct variables.

    Returns:
        One column per name and one row per sample, in order. A value is missing where unknown.
    """
    values = inputs.read_sample_columns(assay, list(sample_ids), names)[list(names)].astype(object)
    return values.map(format_level, na_action="ignore").astype(object)


def read_technical_variable(inputs: Inputs, assay: str | None, sample_ids: Iterable[str], name: str) -> pd.Series:
    """Return the column of `read_technical_variables` for one variable."""
    return read_technical_variables(inputs, assay, sample_ids, [name])[name]
