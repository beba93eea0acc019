"""Survival by one variable: the analysis `cox`, fitted without storing a run."""

import pandas as pd

from methylhouse.analyses.cox.report import build_model_items
from methylhouse.analyses.cox.spec import ANALYSIS
from methylhouse.analyses.figures.survival import plot_survival_curves
from methylhouse.analyses.framework.execution import fit_analysis
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.framework.verdicts import find_confounder
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.api.exploration.comparison import describe_cutoffs
from methylhouse.api.exploration.view import View, format_command
from methylhouse.report.overview import build_nonempty_tables
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.definitions import Definitions

_CURVES_TEXT = (
    "The curves are not adjusted. A continuous variable is drawn in quartiles and tested as it is, without a cut-off."
)


def compare_survival(
    connection: Connection,
    definitions: Definitions,
    cohort: str,
    variable: str,
    adjust: list[str],
    endpoint: str | None,
    where: str | None,
) -> View:
    """Fit `variable` with `adjust`, and report on `variable`. See `Exploration.compare_survival`."""
    inputs = Inputs(connection, definitions, cohort, where)
    endpoint = inputs.resolve_endpoint(endpoint, "os", "recurrence", *inputs.endpoints)
    adjust = [name for name in adjust if name.lower() != variable.lower()]
    params = ANALYSIS.params.from_mapping({"covariates": (variable, *adjust), "endpoint": endpoint, "where": where})
    _, result = fit_analysis(ANALYSIS, inputs, params, {})
    terms, tests = result.tables["terms"], result.tables["tests"]
    patients, medians = result.tables["patients"], result.tables["medians"]
    patients, medians = patients[patients.variable == variable], medians[medians.variable == variable]
    curves = plot_survival_curves(
        pd.Categorical(patients.level, medians.level),
        Outcome.from_arrays(patients.days, patients.event),
        endpoint=endpoint,
    )
    curves.set_figwidth(7.5)
    checks = pd.DataFrame(inputs.diagnostics)[["name", "variable", "outcome", "message"]]
    steps = pd.DataFrame(inputs.steps)
    failures = [
        check.message
        for check in inputs.diagnostics
        if check.outcome == "failed" and check.variable in (None, variable) and not check.is_confounder
    ]
    confounder = find_confounder(inputs.diagnostics)
    return View(
        title=f"Survival by {variable}",
        subtitle=f"{cohort} · {endpoint} · {f'adjusted for {", ".join(adjust)}' if adjust else 'not adjusted'}",
        finding=f"Confounded: {confounder.message}" if confounder else _describe_test(variable, adjust, terms, tests),
        warnings=[*describe_cutoffs(inputs, [variable]), *failures],
        sections=[
            Section(
                "Kaplan-Meier curves",
                _CURVES_TEXT,
                [
                    Chart(f"Survival by {variable}", curves),
                    DataTable("Median survival", medians.drop(columns="variable")),
                ],
            ),
            Section("Cox model", items=build_model_items(terms, "Adjusted" if adjust else "Unadjusted")),
            Section(
                "Checks and data", items=build_nonempty_tables({"Checks": checks, "Steps": steps, "Patients": patients})
            ),
        ],
        cohort=cohort,
        command=format_command(
            "run", "cox", cohort=cohort, covariates=",".join(params.covariates), endpoint=endpoint, where=where
        ),
    )


def _describe_test(variable: str, adjust: list[str], terms: pd.DataFrame, tests: pd.DataFrame) -> str:
    """Report the test of `variable` alone: the run's verdict is about the whole model, covariates included."""
    test, estimates = tests.set_index("term").loc[variable], terms[terms.term == variable]
    first = estimates.iloc[0]
    sample = f"in {first.n:,} patients with {first.events:,} events"
    if pd.isna(test.p):
        return f"{variable} cannot be tested {sample}. Adjust for fewer variables."
    condition = f", given {', '.join(adjust)}" if adjust else ""
    sentences = [f"Likelihood-ratio test of {variable}{condition}: p = {test.p:.2g} {sample}."]
    if len(estimates) == 1 and pd.notna(first.hazard_ratio):
        contrast = "per unit" if pd.isna(first.level) else f"for {first.level} against {first.reference}"
        sentences.append(
            f"The hazard ratio is {first.hazard_ratio:.3g} {contrast} "
            f"(95% interval {first.lower:.3g} to {first.upper:.3g})."
        )
    if pd.notna(test.batch_p):
        sentences.append(f"The outcome differs by batch. Within batches, p = {test.batch_p:.2g}.")
    return " ".join(sentences)
