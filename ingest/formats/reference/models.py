"""Linear models: a coefficient per probe or gene, and settings in `# key: value` lines above the header."""

import math
import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from methylhouse.ingest.formats.reference.tables import (
    PROBE_ID_COLUMNS,
    build_result,
    find_probe_column,
    get_reference_name,
    open_reference_table,
)
from methylhouse.ingest.reader import ParseResult, ReadRequest
from methylhouse.ingest.table import Table, normalize_column_name
from methylhouse.ingest.table.base import Records

_COEFFICIENT_COLUMNS = ("coefficient", "coef", "weight", "beta", "coefficienttraining", "coefficients", "estimate")
_FEATURE_COLUMNS = ("feature", "gene", "term", "cpgmarker", *PROBE_ID_COLUMNS)
_SETTING_PATTERN = re.compile(r'"?#\s*(output|scale|transform|cutoff|labels)\s*:\s*(.*?)[",;\s]*', re.IGNORECASE)
_SETTING_CHOICES: Mapping[str, tuple[str, ...]] = frozendict(
    output=("risk", "age", "probability", "value"), scale=("raw", "m"), transform=("none", "logistic", "horvath")
)


def read_model(request: ReadRequest) -> ParseResult:
    """Parse the linear model of `request`: one coefficient per probe or gene, an optional intercept, and settings."""
    table = open_reference_table(request, (*_COEFFICIENT_COLUMNS, "beta0"))
    feature_column = table.find_column(*_FEATURE_COLUMNS)
    if feature_column is None:  # R writes row names under an empty header
        feature_column = find_probe_column(table)
    if feature_column is None:
        feature_column = table.require_column("the probe or gene", *_FEATURE_COLUMNS)
    settings = _parse_settings(table)
    records = table.read_records(where=request.options.where)
    if {"delta", "beta0"} <= set(table.keys):
        coefficients, intercept = _convert_mitotic_parameters(records)
        settings = {"output": "value", "intercept": repr(intercept)} | settings
    else:
        coefficients = records.parse_numbers(table.require_column("the coefficient", *_COEFFICIENT_COLUMNS))
    features = records.get_text(feature_column)
    is_term = np.ones(len(records), bool)
    seen_features = set()
    for row, feature in enumerate(features.to_pylist()):
        is_term[row] = normalize_column_name(feature or "") != "intercept"
        key = feature if is_term[row] else "intercept"
        if key is None or key in seen_features or not np.isfinite(coefficients[row]):
            raise table.create_error("each row needs a unique feature and a finite coefficient", records.line(row))
        seen_features.add(key)
        if not is_term[row]:
            settings["intercept"] = repr(float(coefficients[row]))
    name = get_reference_name(request)
    columns = {"feature": features.filter(is_term), "coefficient": pa.array(coefficients[is_term]), "model": name}
    result = build_result(request, "coefficients", "ref_models", columns, ["feature"])
    if settings:
        rows = {"model": [name] * len(settings), "setting": list(settings), "value": list(settings.values())}
        result.tables["_store.ref_model_settings"] = pa.table(rows)
    result.notes.append(f"Apply it with `methylhouse score {name}`.")
    return result


def _convert_mitotic_parameters(records: Records) -> tuple[NDArray[np.float64], float]:
    """Return the coefficients and the intercept of epiTOC2's 2 x mean of (beta - beta0) / (delta (1 - beta0))."""
    delta, beta0 = (records.parse_numbers(records.table.find_column(name)) for name in ("delta", "beta0"))
    with np.errstate(all="ignore"):  # the caller rejects a coefficient that is not finite
        coefficients = 2 / (len(records) * delta * (1 - beta0))
        return coefficients, -float(coefficients @ beta0)


def _parse_settings(table: Table) -> dict[str, str]:
    """Return the settings in the preamble of `table`. An invalid value raises `InputError`."""
    settings = {}
    for match in filter(None, map(_SETTING_PATTERN.fullmatch, table.preamble)):
        name, value = match[1].lower(), match[2]
        if name == "cutoff":
            is_valid, expected = _is_finite_number(value), "a number with a decimal point"
        elif name == "labels":
            labels = [label.strip(' "') for label in re.split(r"[,;\t]", value)]  # a spreadsheet saves them as cells
            is_valid, expected = len(labels) == len(set(labels) - {""}) == 2, "two names, such as low,high"
            value = ",".join(labels)
        else:
            value = value.lower()
            is_valid, expected = value in _SETTING_CHOICES[name], f"one of {', '.join(_SETTING_CHOICES[name])}"
        if not is_valid:
            raise table.create_error(f"the setting {name} is {match[2][:40]!r}. Write {expected}")
        settings[name] = value
    return settings


def _is_finite_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
