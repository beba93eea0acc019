"""The report of `cox`."""

from collections.abc import Iterator

import pandas as pd

from methylhouse.analyses.figures.style import FULL_WIDTH_INCHES
from methylhouse.analyses.figures.survival import plot_hazard_ratios, plot_survival_curves
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.runs import StoredRun
from methylhouse.warehouse.variable_names import parse_factor

_ESTIMATE_COLUMNS = ("term", "level", "reference", "hazard_ratio", "lower", "upper", "p", "ph_p", "n", "events")


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the multivariable and univariable models, and the Kaplan-Meier estimates."""
    tests = DataTable("Each variable, given the others", run.read_table("tests"))
    yield Section("All variables together", items=[*build_model_items(run.read_table("terms"), "Multivariable"), tests])
    yield Section("Each variable alone", items=build_model_items(run.read_table("univariable"), "Univariable"))
    medians = run.read_table("medians")
    curves = [
        Chart(
            f"Survival by {variable}",
            plot_survival_curves(
                pd.Categorical(rows.level, medians.level[medians.variable == variable]),
                Outcome.from_arrays(rows.days, rows.event),
                title=variable,
            ),
        )
        for variable, rows in run.read_table("patients").groupby("variable", sort=False)
    ]
    tables = [
        DataTable("Median survival, in days", medians),
        DataTable("Survival at set times", run.read_table("survival")),
    ]
    text = "The curves are not adjusted. A continuous variable is divided at its quartiles."
    yield Section("Kaplan-Meier estimates", text, [*curves, *tables])


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph of `run`."""
    strata = f", stratified by {' and '.join(run.params['strata'])}" if run.params["strata"] else ""
    return (
        f"Cox proportional hazards models were fitted with lifelines and Efron's approximation for ties{strata}. The "
        "multivariable model used the patients who had every variable, and each univariable model those who had its "
        "variable. Variables were tested by likelihood ratios, corrected by Benjamini and Hochberg's method, and "
        "proportional hazards by Grambsch and Therneau's score test. Kaplan-Meier intervals are Greenwood's on the log "
        "scale."
    )


def build_model_items(terms: pd.DataFrame, kind: str) -> list[Chart | DataTable]:
    """Return the forest plot and the table of `terms`, with captions that start with `kind`."""
    names = [factor[0] if (factor := parse_factor(term)) and "*" not in term else term for term in terms.term]
    labels = [
        f"{name}, per unit" if pd.isna(row.level) else f"{name}: {row.level} against {row.reference}"
        for name, row in zip(names, terms.itertuples(), strict=True)
    ]
    return [
        Chart(f"{kind} hazard ratios", plot_hazard_ratios(labels, terms, width=FULL_WIDTH_INCHES)),
        DataTable(f"{kind} estimates", terms[list(_ESTIMATE_COLUMNS)]),
    ]
