"""The pandas types of variables: numbers are quantities, and text and categoricals are not."""

import pandas as pd

from methylhouse.warehouse.variables import Variable


def format_level(value: object) -> str:
    """Format a category, with a whole number as an integer."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def convert_variable(column: pd.Series, variable: Variable) -> pd.Series:
    """Give the fetched values of `variable` their type.

    Returns:
        An ordered categorical with the reference level first if the variable has one, an unordered one if it is
        categorical, and otherwise `column`. The levels are text.
    """
    reference_level = variable.reference_level
    if pd.api.types.infer_dtype(column) == "boolean":
        column, reference_level = column.map({False: "false", True: "true"}), "false"
    elif pd.api.types.infer_dtype(column) == "decimal":
        column = column.astype(float)
    if reference_level is None:
        return column.astype("category").cat.rename_categories(format_level) if variable.is_categorical else column
    levels = [reference_level, *sorted(set(column.dropna()) - {reference_level})]
    return column.astype(object).astype(pd.CategoricalDtype(levels, ordered=True))
