"""The overview page of a warehouse: the contents and quality of each cohort, its runs and its sources."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from methylhouse.analyses.framework.sections import DataTable, Section
from methylhouse.ingest.changes import read_load_stamp
from methylhouse.ingest.options import FRAME_PREFIX
from methylhouse.report import quality
from methylhouse.report.copy_number import build_frequency_charts
from methylhouse.report.identity import build_identity_section, count_identity_problems, fetch_identity_checks
from methylhouse.report.page import PageContent
from methylhouse.report.quality_charts import build_quality_charts
from methylhouse.report.raw_arrays import build_raw_array_section, fetch_raw_arrays
from methylhouse.warehouse.assays import ASSAYS
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import InputError
from methylhouse.warehouse.messages import Option, format_command_option
from methylhouse.warehouse.store import Store

_CONTINUOUS_FIELDS = frozenset({"age", "psa", "purity"})
_MAX_LISTED_CATEGORIES = 8

_ASSAY_COMBINATIONS_SQL = """
    SELECT assays, count(*) AS samples, count(*) FILTER (tissue = 'tumor') AS tumor,
           count(*) FILTER (tissue = 'normal') AS normal,
           count(*) FILTER (coalesce(tissue, '') NOT IN ('tumor', 'normal')) AS other
    FROM (SELECT tissue, string_agg(assay, ' + ' ORDER BY list_position($assay_order, assay)) AS assays
          FROM profiles JOIN samples USING (cohort, sample_id) WHERE cohort = $cohort GROUP BY sample_id, tissue)
    GROUP BY assays ORDER BY samples DESC, assays"""
_ENDPOINTS_SQL = """
    SELECT endpoint, count(*) AS patient_count, sum(event)::INTEGER AS event_count, median(days) AS median_days
    FROM survival WHERE cohort = ? GROUP BY endpoint ORDER BY endpoint"""
_CONFLICTS_SQL = """
    SELECT patient_id, sample_id, attribute, value, used, parse_filename(source) AS file
    FROM conflicts WHERE cohort = ? ORDER BY ALL"""
# Counts only: the page is shared, and an excluded patient may have withdrawn consent.
_EXCLUSIONS_SQL = """
    SELECT count(DISTINCT patient_id) FILTER (sample_id IS NULL) AS whole_patients,
           count(DISTINCT sample_id) AS single_samples
    FROM exclusions WHERE cohort = ? HAVING count(*) > 0"""
_COHORT_SIZES_SQL = "FROM cohorts WHERE list_contains(?::VARCHAR[], cohort) ORDER BY cohort"
_RUNS_SQL = """
    SELECT run_id, analysis, cohort, protocol, coalesce(name, model) AS model, if(stale, 'stale', 'current') AS state,
           finding
    FROM runs WHERE list_contains(?::VARCHAR[], cohort) ORDER BY run_id DESC"""
_LOADS_SQL = """
    SELECT coalesce(cohort, '(reference)') AS cohort, kind, source, path, stat, loaded_at FROM _store.loads
    WHERE cohort IS NULL OR list_contains(?::VARCHAR[], cohort)"""


@dataclass(frozen=True)
class _CohortChecks:
    cohort: str
    array_quality: quality.ArrayQuality | None
    conflicts: pd.DataFrame
    raw_arrays: pd.DataFrame
    identity_pairs: pd.DataFrame | None


def build_overview_page(
    store: Store, connection: Connection, cohort: str | None, links: Mapping[str, str]
) -> PageContent:
    """Return the content of the overview page.

    Args:
        store: The warehouse, for its file name and size.
        connection: A snapshot of it. Sections are built lazily, so it must stay open until the page is rendered.
        cohort: The only cohort to show, or None for all.
        links: The relative paths of other pages to link to, by link text.

    Raises:
        UnknownNameError: `cohort` is not loaded.
    """
    if cohort is None:
        cohorts = connection.fetch_column("SELECT cohort FROM cohorts ORDER BY 1")
    else:
        connection.require_cohort(cohort)
        cohorts = [cohort]
    cohort_sizes = connection.fetch_frame(_COHORT_SIZES_SQL, [cohorts])
    runs = connection.fetch_frame(_RUNS_SQL, [cohorts])
    cohort_checks = [_run_cohort_checks(connection, name) for name in cohorts]
    if cohorts:
        finding = f"{_describe_sizes(cohort_sizes)} {_describe_checks(cohort_checks)} {_describe_runs(runs)}"
    else:
        finding = "No cohort is loaded yet. Load one with `methylhouse ingest`."
    return PageContent(
        title=f"Overview of {store.path.name}",
        subtitle=f"{store.path.stat().st_size / 1e6:,.1f} MB · {datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        finding=finding,
        warnings=[],
        sections=_build_sections(connection, cohort_sizes, runs, cohort_checks),
        links=links,
    )


def _run_cohort_checks(connection: Connection, cohort: str) -> _CohortChecks:
    array_quality = quality.assess_array_quality(connection, cohort)
    conflicts = connection.fetch_frame(_CONFLICTS_SQL, [cohort])
    return _CohortChecks(
        cohort,
        array_quality,
        conflicts,
        fetch_raw_arrays(connection, cohort),
        fetch_identity_checks(connection, cohort),
    )


def _format_count(count: int, noun: str) -> str:
    """Return `no nouns`, `1 noun` or `N nouns`."""
    if count == 0:
        return f"no {noun}s"
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _describe_sizes(cohort_sizes: pd.DataFrame) -> str:
    patients = _format_count(cohort_sizes.patients.sum(), "patient")
    samples = _format_count(cohort_sizes.samples.sum(), "sample")
    return f"{_format_count(len(cohort_sizes), 'cohort')}, with {patients} and {samples}."


def _describe_checks(cohort_checks: Sequence[_CohortChecks]) -> str:
    qualities = [checks.array_quality for checks in cohort_checks if checks.array_quality]
    array_clauses = []
    if any(len(checks.raw_arrays) for checks in cohort_checks):
        failed_count = sum(int((~checks.raw_arrays.passed).sum()) for checks in cohort_checks)
        array_clauses.append(f"{_format_count(failed_count, 'array')} that failed QC")
    if pair_tables := [checks.identity_pairs for checks in cohort_checks if checks.identity_pairs is not None]:
        problem_count = sum(map(count_identity_problems, pair_tables))
        array_clauses.append(f"{_format_count(problem_count, 'pair')} of arrays whose SNPs contradict their IDs")
    if qualities:
        outlier_count = sum(len(array_quality.outliers) for array_quality in qualities)
        array_clauses.append(_format_count(outlier_count, "outlying array"))
    if any(array_quality.sex_checked_count for array_quality in qualities):
        mismatch_count = sum(len(array_quality.sex_mismatches) for array_quality in qualities)
        array_clauses.append(f"{_format_count(mismatch_count, 'array')} at odds with the recorded sex")
    conflict_count = sum(checks.conflicts.patient_id.nunique() for checks in cohort_checks)
    conflict_clause = f"{_format_count(conflict_count, 'patient')} on whom sources disagree"
    if not array_clauses:
        return f"The checks found {conflict_clause}."
    return f"The checks found {', '.join(array_clauses)} and {conflict_clause}."


def _describe_runs(runs: pd.DataFrame) -> str:
    if runs.empty:
        return "No runs so far."
    return f"{_format_count(len(runs), 'run')} so far; stale: {(runs.state == 'stale').sum() or 'none'}."


def build_nonempty_tables(frames_by_caption: Mapping[str, pd.DataFrame]) -> list[DataTable]:
    """Return a table for each frame that has rows, without the columns that are entirely missing."""
    return [
        DataTable(caption, frame.dropna(axis=1, how="all"))
        for caption, frame in frames_by_caption.items()
        if len(frame)
    ]


def _build_sections(
    connection: Connection, cohort_sizes: pd.DataFrame, runs: pd.DataFrame, cohort_checks: Sequence[_CohortChecks]
) -> Iterator[Section]:
    sizes_caption = "Patients, samples with each assay, and tumor-normal pairs"
    yield Section("Cohorts", items=build_nonempty_tables({sizes_caption: cohort_sizes}))
    yield _build_runs_section(runs)
    for checks in cohort_checks:
        yield _build_cohort_section(connection, checks)
        if len(checks.raw_arrays):
            yield build_raw_array_section(connection, checks.cohort, checks.raw_arrays)
        if checks.identity_pairs is not None:
            yield build_identity_section(checks.cohort, checks.identity_pairs)
    yield Section(
        "Freshness",
        "Files are compared with the disk by size and time; `methylhouse check` compares their contents.",
        build_nonempty_tables({"Sources": _summarize_sources(connection, cohort_sizes.cohort.tolist())}),
    )
    yield Section("Methods", describe_methods())


def _build_runs_section(runs: pd.DataFrame) -> Section:
    if runs.empty:
        help_command = f"methylhouse run {format_command_option(Option('help'))}"
        return Section("Runs", f"Nothing was run yet. `{help_command}` lists the analyses.")
    text = "`methylhouse report RUN` writes a run's own page. A run is stale once anything that it read has changed."
    return Section("Runs", text, build_nonempty_tables({"Runs, latest first": runs}))


def describe_methods() -> str:
    """Return the rules of the array checks."""
    return (
        f"Arrays are checked as loaded, on up to {quality.MAX_SAMPLED_PROBES:,} evenly spaced probes not known to lie "
        f"on X or Y; the components use the {quality.MAX_PCA_PROBES:,} most variable of them. An outlier lacks "
        f"{quality.MAX_EXCESS_MISSING_FRACTION:.0%} more of the probes than the median array does, or its log distance "
        f"from its tissue's median profile is over {quality.OUTLIER_THRESHOLD_MADS} robust standard deviations above "
        "the usual. For IDAT files, sex is predicted from the detection of probes on Y. Otherwise it is read "
        f"from the median beta of at least {quality.MIN_X_PROBES} CpG-island probes on X: below "
        f"{quality.MALE_X_BETA_THRESHOLD} looks male, above {quality.FEMALE_X_BETA_THRESHOLD} female. A tumor may lose "
        "Y or its inactive X, or methylate islands widely, so a mismatch in a normal sample says more. Two arrays are "
        "one person if at least 80% of their SNP genotypes agree and at most two are opposite. Nothing is left out "
        f"on these grounds unless you run `methylhouse exclude`. Made by methylhouse {version('methylhouse')}."
    )


def _build_cohort_section(connection: Connection, checks: _CohortChecks) -> Section:
    cohort, array_quality = checks.cohort, checks.array_quality
    summaries = {
        "Samples by the assays that they have": connection.fetch_frame(
            _ASSAY_COMBINATIONS_SQL, {"cohort": cohort, "assay_order": list(ASSAYS)}
        ),
        "Clinical summary": _summarize_clinical_fields(connection, cohort),
    }
    problems = {
        "Conflicts between sources": checks.conflicts,
        "Excluded": connection.fetch_frame(_EXCLUSIONS_SQL, [cohort]),
    }
    charts = []
    if array_quality:
        charts = build_quality_charts(array_quality)
        problems = {"Outliers": array_quality.outliers, "Sex mismatches": array_quality.sex_mismatches} | problems
    return Section(
        f"Cohort {cohort}",
        f"{describe_array_quality(array_quality)} {describe_conflicts(checks.conflicts)}",
        [
            *build_nonempty_tables(summaries),
            *charts,
            *build_frequency_charts(connection, cohort),
            *build_nonempty_tables(problems),
        ],
    )


def describe_array_quality(array_quality: quality.ArrayQuality | None) -> str:
    """Return the number of outliers and sex mismatches, as sentences."""
    if array_quality is None:
        return "No array to check."
    outliers = _format_count(len(array_quality.outliers), "outlier").capitalize()
    outlier_sentence = f"{outliers} among {_format_count(len(array_quality.samples), 'array')}."
    if not array_quality.sex_checked_count:
        return f"{outlier_sentence} Sex was not checked: that takes a recorded sex, and annotated probes on X."
    return (
        f"{outlier_sentence} Sex was checked on {array_quality.sex_checked_count:,}, "
        f"and disagrees on {len(array_quality.sex_mismatches) or 'none'}."
    )


def describe_conflicts(conflicts: pd.DataFrame) -> str:
    """Return the number of patients per field among rows of the view `conflicts`, as a sentence."""
    if conflicts.empty:
        return "No sources conflict."
    patient_counts = conflicts.groupby("attribute").patient_id.nunique().sort_values(ascending=False)
    fields = ", ".join(f"{attribute} ({count:,})" for attribute, count in patient_counts.items())
    return f"Patients whose sources disagree, by field: {fields}."


def _summarize_clinical_fields(connection: Connection, cohort: str) -> pd.DataFrame:
    patients = connection.fetch_frame("SELECT * EXCLUDE (cohort, patient_id) FROM patients WHERE cohort = ?", [cohort])
    tumors = connection.fetch_frame("SELECT purity FROM samples WHERE cohort = ? AND tissue = 'tumor'", [cohort])
    rows = []
    for field, column in [*patients.items(), *tumors.items()]:
        if len(values := column.dropna()):
            summary = _summarize_range(values) if field in _CONTINUOUS_FIELDS else _summarize_categories(values)
            rows.append((field, len(values), summary))
    for endpoint, patient_count, event_count, median_days in connection.fetch_rows(_ENDPOINTS_SQL, [cohort]):
        summary = f"{_format_count(event_count, 'event')}; median time observed {median_days:,.0f} days"
        rows.append((f"endpoint {endpoint}", patient_count, summary))
    return pd.DataFrame(rows, columns=["field", "known", "summary"])


def _summarize_range(values: pd.Series) -> str:
    return f"median {values.median():.3g}, from {values.min():.3g} to {values.max():.3g}"


def _summarize_categories(values: pd.Series) -> str:
    counts = values.convert_dtypes().value_counts()
    parts = [f"{category}: {count:,}" for category, count in counts.head(_MAX_LISTED_CATEGORIES).sort_index().items()]
    if len(counts) > _MAX_LISTED_CATEGORIES:
        parts.append(f"{len(counts) - _MAX_LISTED_CATEGORIES} more")
    return "; ".join(parts)


def _summarize_sources(connection: Connection, cohorts: list[str]) -> pd.DataFrame:
    loads = connection.fetch_frame(_LOADS_SQL, [cohorts])
    loads["on_disk"] = [_get_file_state(Path(path), stamp) for path, stamp in zip(loads.path, loads.stat, strict=True)]
    sources = loads.groupby(["cohort", "kind", "source"], as_index=False).agg(
        files=("path", "size"),
        loaded_at=("loaded_at", "max"),
        on_disk=("on_disk", "min"),  # Alphabetical order is also decreasing severity.
    )
    ages = datetime.now(UTC).replace(tzinfo=None) - sources.loaded_at
    return sources.assign(source=[Path(source).name for source in sources.source], days_ago=ages.dt.days)


def _get_file_state(path: Path, loaded_stamp: str) -> str:
    """Return `changed`, `gone` or `unchanged`, by comparing the file's current stamp with `loaded_stamp`."""
    if str(path).startswith(FRAME_PREFIX):
        return "no file"
    try:
        return "unchanged" if read_load_stamp(path) == loaded_stamp else "changed"
    except InputError:
        return "gone"
