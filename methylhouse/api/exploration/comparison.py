"""One variable against another."""

import numpy as np
import pandas as pd

from methylhouse.analyses.figures.association import plot_association
from methylhouse.analyses.framework.inputs import CANCER_TISSUES, Inputs
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.preprocessing.outcomes import is_outcome_column
from methylhouse.analyses.stats.association import Association, measure_association
from methylhouse.analyses.stats.grouping import is_continuous
from methylhouse.api.exploration.view import View, format_call
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.measurements import parse_measurement
from methylhouse.warehouse.subjects import Subjects
from methylhouse.warehouse.variable_names import list_source_names

TISSUE_CHOICES = ("cancer", "all", *CANCER_TISSUES, "normal", "blood", "other")
_SEED = 1


def compare_variables(
    connection: Connection, inputs: Inputs, x: str, y: str, where: str | None, tissue: str | None
) -> View:
    """Plot and test `y` against `x`. See `Exploration.compare_variables`.

    Raises:
        UsageError: A variable is unknown or has too many categories, or no sample has both.
    """
    python = format_call("compare_variables", x, y, cohort=inputs.cohort, where=where, tissue=tissue)
    if x.lower() == y.lower():
        raise UsageError(f"Both variables are {x}. Choose two different ones.")
    sources = sorted(list_source_names(x) | list_source_names(y))
    tissue = tissue or ("all" if "tissue" in map(str.lower, sources) else "cancer")
    if tissue not in TISSUE_CHOICES:
        raise UnknownNameError("tissue", tissue, TISSUE_CHOICES)
    assays = dict.fromkeys(parsed[0].assay.name for parsed in map(parse_measurement, sources) if parsed)
    samples = inputs.read_samples(*assays, tissue=None if tissue == "all" else tissue, columns=[x, y], fields=())
    rows = samples[list(dict.fromkeys(["patient_id", "sample_id", "tissue", x, y]))]
    rows = rows[~rows[[x, y]].isin([np.inf, -np.inf]).any(axis=1)].dropna(subset=[x, y])
    if rows.empty:
        raise UsageError(f"No selected sample has both {x} and {y}. Remove a filter, or choose another tissue.")
    if is_continuous(rows[x]) and not is_continuous(rows[y]):
        x, y = y, x

    caption = f"{y} against {x}"
    items: list[Chart | DataTable] = [Chart(caption, plot_association(rows[x], rows[y], _label(x), _label(y)))]
    if outcomes := [name for name in sources if is_outcome_column(name, inputs.endpoints)]:
        finding = f"There is no test, because {outcomes[0]} is censored. Compare survival instead."
    else:
        association = measure_association(rows[x], rows[y], rows.patient_id, np.random.default_rng(_SEED))
        finding = _describe_association(association)
        items.append(DataTable("Test", pd.DataFrame([association._asdict()]).dropna(axis=1)))
    if not is_continuous(rows[x]):
        items.append(DataTable("Groups", _summarize_groups(rows[x], rows[y])))
    if missing_count := len(samples) - len(rows):
        finding += f" Samples left out for a missing value: {missing_count:,}."
    return View(
        title=caption,
        subtitle=f"{inputs.cohort} · {'all tissues' if tissue == 'all' else f'{tissue} samples'}",
        finding=finding,
        warnings=describe_cutoffs(inputs, [x, y]),
        sections=[Section("Comparison", items=[*items, DataTable("Values", rows)])],
        cohort=inputs.cohort,
        python=python,
        sql=Subjects(connection, inputs.cohort).build_query([x, y], where),
    )


def describe_cutoffs(inputs: Inputs, variables: list[str]) -> list[str]:
    """Return a warning for each expression in `variables` that turns a continuous variable into groups."""
    warnings = []
    for name in variables:
        sources = sorted(list_source_names(name))
        if sources == [name] or "(" not in name:
            continue
        samples = inputs.read_samples(tissue=None, columns=[name, *sources], fields=())
        cut_names = [source for source in sources if is_continuous(samples[source])]
        if cut_names and not is_continuous(samples[name]):
            warnings.append(
                f"{name} divides {cut_names[0]} at a cut-off. The p value holds only if the cut-off was fixed before "
                f"looking at these patients. Otherwise use {cut_names[0]} itself, which needs none."
            )
    return warnings


def _label(name: str) -> str:
    parsed = parse_measurement(name)
    return f"{parsed[1]} ({parsed[0].unit})" if parsed else name


def _describe_association(association: Association) -> str:
    if association.test is None:
        return "There is no test, because the values do not vary between these patients."
    effect = "" if np.isnan(association.rho) else f"rho = {association.rho:.2f}, "
    p_text = "p < 1e-300" if association.p < 1e-300 else f"p = {association.p:.2g}"
    return (
        f"Test: {association.test}; {effect}{p_text} in {association.patient_count:,} patients. "
        "It is not adjusted for batch, purity or clinical factors."
    )


def _summarize_groups(groups: pd.Series, values: pd.Series) -> pd.DataFrame:
    if is_continuous(values):
        summary = values.groupby(groups.rename("group"), observed=True).describe()[["count", "25%", "50%", "75%"]]
        return summary.set_axis(["samples", "lower_quartile", "median", "upper_quartile"], axis=1).reset_index()
    pairs = pd.DataFrame({"group": groups, "level": values})
    return pairs.groupby(["group", "level"], observed=True).size().reset_index(name="samples")
