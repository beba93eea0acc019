"""The contents, clinical distributions and quality of a cohort, and the record of one patient."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.figures.basic import draw_bars
from methylhouse.analyses.figures.style import create_panels
from methylhouse.analyses.framework.categories import format_level
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.stats.grouping import is_continuous, is_numeric
from methylhouse.api.exploration.view import View, format_call, format_command
from methylhouse.report.identity import build_identity_section, fetch_identity_checks
from methylhouse.report.overview import (
    build_nonempty_tables,
    describe_array_quality,
    describe_conflicts,
    describe_methods,
)
from methylhouse.report.quality import assess_array_quality
from methylhouse.report.quality_charts import build_quality_charts
from methylhouse.report.raw_arrays import build_raw_array_section, fetch_raw_arrays
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import UnknownNameError
from methylhouse.warehouse.quoting import quote_identifier, quote_literal
from methylhouse.warehouse.subjects import Subjects
from methylhouse.warehouse.variables import FIELD_KEYS

_DEFAULT_VARIABLES = ("tissue", *(name for name in FIELD_KEYS if name != "purity_method"), "platform")
_MAX_LISTED_LEVELS = 10
_HISTOGRAM_BIN_COUNT = 16
_DISTRIBUTION_COLUMNS = ("variable", "level", "patients", "condition")


@dataclass(frozen=True, kw_only=True)
class CohortView(View):
    """A `View` with the counts of a selection.

    Attributes:
        counts: The number of selected patients, of samples, and of samples with each assay.
        distributions: The columns variable, level, patients and condition. A condition is the SQL that selects the
            level; it is missing for the bins of a continuous variable.
    """

    counts: dict[str, int]
    distributions: pd.DataFrame


def describe_warehouse(connection: Connection, file_name: str) -> View:
    """List the cohorts and the loaded files."""
    sql = "FROM cohorts ORDER BY cohort"
    cohorts = connection.fetch_frame(sql)
    sources = connection.fetch_frame(
        """SELECT cohort, kind, parse_filename(source) AS source, count(*) AS files, max(loaded_at) AS loaded_at
           FROM loads GROUP BY ALL ORDER BY ALL"""
    )
    finding = "Choose a cohort to see its clinical data and to filter its patients, or search for a gene in all."
    return View(
        title="Cohorts",
        subtitle=file_name,
        finding=finding if len(cohorts) else "No cohort is loaded yet. Load one with `methylhouse ingest study`.",
        sections=[Section("Contents", items=build_nonempty_tables({"Cohorts": cohorts, "Loaded sources": sources}))],
        command=format_command("status"),
        sql=sql,
    )


def describe_cohort(connection: Connection, inputs: Inputs, where: str | None, variables: Sequence[str]) -> CohortView:
    """Count the patients of `inputs` by `variables` and by the standard fields."""
    cohort = inputs.cohort
    names = list(dict.fromkeys([*variables, *_DEFAULT_VARIABLES]))
    samples = inputs.read_samples(tissue=None, columns=names)
    sql = Subjects(connection, cohort).build_query(variables, where)
    selected = connection.fetch_frame(f"SELECT patient_id, sample_id FROM ({sql})")
    profiles = connection.fetch_frame("SELECT sample_id, assay FROM profiles WHERE cohort = ?", [cohort])
    assay_counts = profiles.assay[profiles.sample_id.isin(selected.sample_id)].value_counts()
    survival = connection.fetch_frame("FROM survival WHERE cohort = ?", [cohort])
    endpoints = (
        survival[survival.patient_id.isin(selected.patient_id)]
        .groupby("endpoint", as_index=False)
        .agg(patients=("event", "size"), events=("event", "sum"), median_observed_days=("days", "median"))
    )
    rows = [row for name in names for row in _count_levels(samples.patient_id, samples[name].rename(name))]
    distributions = pd.DataFrame(rows, columns=_DISTRIBUTION_COLUMNS)
    charts = [Chart("Clinical distributions", _plot_distributions(distributions))] if rows else []
    samples = samples[["patient_id", "sample_id", *(name for name in names if name not in ("patient_id", "sample_id"))]]
    return CohortView(
        title=cohort,
        subtitle="Cohort",
        counts={"patients": selected.patient_id.nunique(), "samples": selected.sample_id.nunique(), **assay_counts},
        distributions=distributions,
        sections=[
            Section("Distributions", items=[*charts, DataTable("Patients by level", distributions)]),
            Section(
                "Patients", items=build_nonempty_tables({"Survival endpoints": endpoints, "Selected samples": samples})
            ),
        ],
        cohort=cohort,
        python=format_call("describe_cohort", cohort, where=where, variables=list(variables)),
        sql=sql,
    )


def _count_levels(patient_ids: pd.Series, column: pd.Series) -> list[tuple[str, str, int, str | None]]:
    """Return the rows of `CohortView.distributions` for one variable. A patient counts once per value."""
    name = str(column.name)
    values = column[~pd.DataFrame({"id": patient_ids, "value": column}).duplicated()].dropna()
    if is_continuous(values):
        counts, edges = np.histogram(values[np.isfinite(values)], _HISTOGRAM_BIN_COUNT)
        return [(name, f"{edges[i]:.3g} to {edges[i + 1]:.3g}", int(count), None) for i, count in enumerate(counts)]
    identifier = name if name in _DEFAULT_VARIABLES else quote_identifier(name)
    level_counts = values.astype(object).value_counts()
    rows: list[tuple[str, str, int, str | None]] = []
    for level, count in level_counts.head(_MAX_LISTED_LEVELS).sort_index().items():
        label = format_level(level)
        rows.append((name, label, count, f"{identifier} = {label if is_numeric(values) else quote_literal(label)}"))
    if len(level_counts) > _MAX_LISTED_LEVELS:
        other_counts = level_counts.iloc[_MAX_LISTED_LEVELS:]
        rows.append((name, f"{len(other_counts):,} others", int(other_counts.sum()), None))
    return rows


def _plot_distributions(distributions: pd.DataFrame) -> Figure:
    groups = distributions.groupby("variable", sort=False)
    figure, panels = create_panels(len(groups), height=3)
    for axes, (name, rows) in zip(panels, groups, strict=True):
        draw_bars(axes, rows.level.tolist(), rows.patients)
        axes.set(title=name, xlabel="Patients")
    return figure


def check_quality(connection: Connection, cohort: str, where: str | None) -> View:
    """Check the arrays against the whole cohort, and list the problems of the samples that match `where`."""
    selected = connection.fetch_frame(Subjects(connection, cohort).build_query(where=where))
    quality = assess_array_quality(connection, cohort)
    sections = []
    raw_arrays = _fetch_cohort_rows(connection, "array_qc", cohort)
    if len(raw_arrays := raw_arrays[raw_arrays.sample_id.isin(selected.sample_id)]):
        text = f"Failed arrays, which analyses leave out: {(~raw_arrays.passed).sum():,} of {len(raw_arrays):,}."
        table = DataTable("Quality of the IDAT files", raw_arrays.sort_values("passed", kind="stable"))
        sections.append(Section("Raw arrays", text, [table]))
    if quality and (is_selected := quality.samples.sample_id.isin(selected.sample_id).to_numpy()).any():
        samples = quality.samples[is_selected].reset_index(drop=True)
        quality = replace(quality, samples=samples, densities=quality.densities[is_selected])
        tables = {"Outliers": quality.outliers, "Sex mismatches": quality.sex_mismatches, "Every array": samples}
        sections.append(Section("Arrays", items=[*build_quality_charts(quality), *build_nonempty_tables(tables)]))
    else:
        quality = None
    raw_arrays = fetch_raw_arrays(connection, cohort)
    if len(raw_arrays := raw_arrays[raw_arrays.sample_id.isin(selected.sample_id)]):
        sections.append(build_raw_array_section(connection, cohort, raw_arrays))
    if (pairs := fetch_identity_checks(connection, cohort)) is not None:
        is_selected_pair = pairs.sample_id.isin(selected.sample_id) | pairs.other_sample_id.isin(selected.sample_id)
        sections.append(build_identity_section(cohort, pairs[is_selected_pair]))
    conflicts, problems = (
        rows[rows.patient_id.isin(selected.patient_id)]
        for view in ("conflicts", "survival_problems")
        for rows in [_fetch_cohort_rows(connection, view, cohort)]
    )
    clinical_tables = build_nonempty_tables(
        {"Conflicts between sources": conflicts, "Doubtful survival records": problems}
    )
    sections.append(Section("Clinical data", describe_conflicts(conflicts), clinical_tables))
    return View(
        title=f"Quality of {cohort}",
        subtitle="Cohort",
        finding=describe_array_quality(quality),
        sections=[*sections, Section("Methods", describe_methods())],
        cohort=cohort,
        command=format_command("report", cohort=cohort),
        python=format_call("check_quality", cohort, where=where),
    )


def _fetch_cohort_rows(connection: Connection, view: str, cohort: str) -> pd.DataFrame:
    return connection.fetch_frame(
        f"SELECT * EXCLUDE (cohort) REPLACE (parse_filename(source) AS source) FROM {view} "
        "WHERE cohort = ? ORDER BY ALL",
        [cohort],
    )


def describe_patient(connection: Connection, subject_id: str, cohort: str) -> View:
    """List what the warehouse holds on the patient that `subject_id`, a patient or sample ID, belongs to."""
    patient_id = connection.fetch_value(
        """SELECT patient_id FROM patients LEFT JOIN samples USING (cohort, patient_id)
           WHERE cohort = $cohort AND $id IN (patient_id, sample_id) ORDER BY patient_id <> $id""",
        {"cohort": cohort, "id": subject_id},
    )
    if patient_id is None:
        patient_ids = connection.fetch_column("SELECT patient_id FROM patients WHERE cohort = ?", [cohort])
        raise UnknownNameError(f"patient of cohort {cohort}", subject_id, patient_ids)
    condition = f"WHERE cohort = {quote_literal(cohort)} AND patient_id = {quote_literal(patient_id)}"
    join = f"JOIN samples USING (cohort, sample_id) {condition}"
    queries = {
        "Clinical": {
            "Standard fields": f"SELECT * EXCLUDE (cohort, patient_id) FROM patients {condition}",
            "Survival": f"SELECT endpoint, days, event FROM survival {condition}",
            "Every clinical value": f"""SELECT attribute, value, sample_id, parse_filename(source) AS source
                                        FROM clinical {condition}""",
        },
        "Samples": {
            "Samples and assays": f"""SELECT sample_id, tissue, purity, assay, platform, unit, aliquot
                                      FROM profiles RIGHT {join}""",
            "Mutations": f"SELECT sample_id, gene, variant_class, protein_change, chrom, pos FROM mutations {join}",
            "Copy number burden": f"SELECT sample_id, fraction_altered FROM copy_number_burden {join}",
            "Scores": f"SELECT run_id, analysis, score, sample_id, value, label, part FROM current_scores {condition}",
        },
    }
    sections = [
        Section(
            title,
            items=build_nonempty_tables(
                {key: connection.fetch_frame(f"{sql} ORDER BY ALL") for key, sql in part.items()}
            ),
        )
        for title, part in queries.items()
    ]
    return View(
        title=patient_id,
        subtitle=f"Patient of {cohort}",
        sections=[section for section in sections if section.items],
        cohort=cohort,
        python=format_call("describe_patient", patient_id, cohort=cohort),
        sql=f"FROM clinical {condition}",
    )
