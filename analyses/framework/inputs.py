"""The data that an analysis reads, from one snapshot. Each read records the input keys that determine staleness."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from methylhouse.analyses.framework.arrays import StringArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.framework.categories import convert_variable
from methylhouse.analyses.framework.coordinates import COORDINATE_QUERIES
from methylhouse.analyses.framework.dependencies import Dependency, get_relation_keys
from methylhouse.analyses.framework.result import Step
from methylhouse.analyses.framework.verdicts import Diagnostic, find_confounder
from methylhouse.warehouse import matrices, quoting, syntax_tree
from methylhouse.warehouse.assays import METHYLATION, FeatureType, get_assay
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.definitions import Definitions
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.input_files import FILE_KEY_PREFIX, compute_file_digest
from methylhouse.warehouse.measurements import Measurement
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.runs import StoredRun
from methylhouse.warehouse.subjects import Subjects
from methylhouse.warehouse.variable_names import is_expression
from methylhouse.warehouse.variables import FIELD_KEYS, PROFILE_KEYS, get_outcome_columns

STUDY_TISSUE = "study"  # stands for the run's `tissue` parameter
CANCER_TISSUES = ("tumor", "recurrence", "metastasis")  # in order of preference
_MAX_LISTED_ARRAYS = 5


def add_outcome_columns(rows: pd.DataFrame, endpoint: str | None) -> pd.DataFrame:
    """Copy the endpoint's two columns to `days` and `event`, which are NaN where unknown or if `endpoint` is None."""
    days, event = rows.reindex(columns=list(get_outcome_columns(endpoint)) or ["", ""]).astype(float).to_numpy().T
    return rows.assign(days=days, event=event)


@dataclass
class RunContext:
    """The state that all cohorts of a run share.

    Attributes:
        subjects: The sample table of each opened cohort, the primary cohort first.
        steps: The steps recorded so far.
        diagnostics: The checks recorded so far.
        input_keys: The (cohort, key) pairs recorded so far, apart from those that `subjects` recorded.
        keeps_failed_arrays: Whether arrays that failed quality control are used.
    """

    subjects: dict[str, Subjects] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    input_keys: set[tuple[str, str]] = field(default_factory=set)
    keeps_failed_arrays: bool = False


class Inputs:
    """One cohort of a run, filtered by the run's `where` condition.

    Attributes:
        cohort: The cohort's name.
        steps: The steps of the whole run, in order.
        unreliable_ids: The probes and samples of this cohort that failed quality control.
        omitted_samples: The samples whose methylation is on a platform that the run does not use.
        omitted_patients: The patients who count in another cohort of the run.
        person_by_patient: For a patient ID that is a copy of another patient, that patient's ID.
        diagnostics: The checks of the whole run, in order.
        file_digests: By input key, the digest of each file that the run read directly.
        read_batch_corrections: Once betas are batch-corrected, returns the rows to store for a model's features.
    """

    def __init__(
        self,
        connection: Connection,
        definitions: Definitions,
        cohort: str,
        where: str | None,
        tissue: str = "cancer",
        context: RunContext | None = None,
    ) -> None:
        connection.require_cohort(cohort)
        self._connection, self._definitions, self._where = connection, definitions, where
        self._context = context or RunContext()
        self._subjects = self._context.subjects.setdefault(cohort, Subjects(connection, cohort))
        self._subjects.list_omitted_arrays = self.list_omitted_arrays
        self.cohort = cohort
        self.steps = self._context.steps
        self.unreliable_ids: set[str] = set()
        self.omitted_samples: set[str] = set()
        self.omitted_patients: set[str] = set()
        self.person_by_patient: dict[str, str] = {}
        self.diagnostics = self._context.diagnostics
        self.file_digests: dict[str, str | None] = {}
        self.read_batch_corrections: Callable[[Collection[str]], pd.DataFrame] | None = None
        self._matrix_transforms: tuple[Callable[[Matrix], Matrix], ...] = ()
        self._sample_rows: dict[tuple[object, ...], pd.DataFrame] = {}
        self._layouts: dict[tuple[object, ...], matrices.MatrixLayout] = {}
        self._tissue = tissue
        self._has_reported_tissues = False

    def keep_failed_arrays(self) -> None:
        """Use the arrays that failed quality control too, in every cohort of the run."""
        self._context.keeps_failed_arrays = True

    def open_cohort(self, cohort: str, where: str | None = None) -> Inputs:
        """Add `cohort` to the run, and return its inputs, filtered by `where`. Steps and dependencies are shared."""
        return Inputs(self._connection, self._definitions, cohort, where, self._tissue, self._context)

    def transform_matrices(self, transform: Callable[[Matrix], Matrix]) -> Inputs:
        """Return the same inputs, with `transform` applied to every matrix that they open."""
        inputs = copy(self)
        inputs._matrix_transforms = (*self._matrix_transforms, transform)
        return inputs

    def select_all_tissues(self) -> None:
        """Study the samples of every tissue from now on, whatever the run's `tissue` is."""
        self._tissue = "all"

    def read_cohort_labels(self, sample_ids: Iterable[str]) -> StringArray | None:
        """Return the cohort of each of `sample_ids` if they are pooled from several, which those of one never are."""
        return None

    def list_omitted_arrays(self) -> set[str]:
        """Return the samples whose methylation is left out because its array failed quality control, and say so."""
        sample_ids = self._connection.fetch_column(
            "SELECT sample_id FROM main.array_qc WHERE cohort = ? AND used AND NOT passed ORDER BY 1", [self.cohort]
        )
        is_kept = self._context.keeps_failed_arrays
        names = ", ".join(sample_ids[:_MAX_LISTED_ARRAYS]) + (", ..." if len(sample_ids) > _MAX_LISTED_ARRAYS else "")
        description = f"Arrays that failed QC, {'kept' if is_kept else 'left out'}"
        step = Step(description, len(sample_ids), f"{names} of cohort {self.cohort}; see array_qc")
        if sample_ids and step not in self.steps:
            self.steps.append(step)
        return set() if is_kept else set(sample_ids)

    def record_file(self, path: Path) -> None:
        """Make the run stale once the contents of the file at `path` change."""
        self.file_digests[f"{FILE_KEY_PREFIX}{path.resolve()}"] = compute_file_digest(path)

    def list_input_keys(self) -> set[tuple[str, str]]:
        """Return the (cohort, key) pairs of everything that the run has read, in all of its cohorts."""
        input_keys = set(self._context.input_keys)
        for cohort, subjects in self._context.subjects.items():
            # The view `run_cohorts` identifies the cohorts of a run by their `exclusions` key.
            input_keys.update((cohort, key) for key in ("exclusions", *subjects.input_keys))
        return input_keys

    def record_step(self, step: str, n: int | None = None, note: str | None = None) -> None:
        """Append a `Step` to the run."""
        self.steps.append(Step(step, n, note))

    def record_diagnostic(self, diagnostic: Diagnostic) -> None:
        """Append a check to the run, unless an equal one is recorded."""
        if diagnostic not in self.diagnostics:
            self.diagnostics.append(diagnostic)

    @property
    def is_confounded(self) -> bool:
        """Whether a check recorded so far makes the verdict `confounded`."""
        return find_confounder(self.diagnostics) is not None

    def has_attribute(self, name: str) -> bool:
        """Return whether a clinical table or sample sheet has the column `name`, in any case."""
        return self._subjects.has_attribute(name)

    def match_feature(self, measurement: Measurement, feature: str) -> str:
        """Return the stored name of `feature`, as `Measurement.match_feature` does."""
        self._record_keys([measurement.assay.name, *measurement.reference_keys])
        return measurement.match_feature(self._connection, self.cohort, feature)

    def find_technical_column(self, name: str) -> str | None:
        """Return the loaded column that holds the technical variable `name`, if any."""
        return self._subjects.find_technical_column(name)

    @property
    def endpoints(self) -> Sequence[str]:
        """The cohort's survival endpoints, as in `VariableResolver.endpoints`."""
        return self._subjects.endpoints

    def resolve_endpoint(self, endpoint: str | None, *defaults: str) -> str | None:
        """Validate `endpoint`, or choose among `defaults`, as `VariableResolver.resolve_endpoint` does."""
        return self._subjects.resolve_endpoint(endpoint, *defaults)

    @property
    def splits(self) -> list[str]:
        """The names of the built-in splits and of the cohort's own."""
        return self._subjects.splits

    def has_split(self, name: str) -> bool:
        """Return whether the split `name` exists. Creating it later makes the run stale."""
        self._record_keys([f"split:{name}"])
        return name in self.splits

    def read_samples(
        self,
        *assays: str,
        tissue: str | None = STUDY_TISSUE,
        columns: Sequence[str] = (),
        fields: Iterable[str] = FIELD_KEYS,
        where: str | None = None,
        apply_run_filter: bool = True,
        required: bool = True,
    ) -> pd.DataFrame:
        """Read the first sample of each person and tissue that has all of `assays`.

        Args:
            assays: Assay names. With none, a patient without any sample has a row too.
            tissue: The tissue to select, or None for all. `cancer` selects one of `CANCER_TISSUES` per person.
            columns: Variables, in any spelling. `categories.convert_variable` describes their types.
            fields: The standard fields (`age`, `purity`, ...) to read besides `columns`; by default all. The others
                are absent from the result, so a change to them leaves the run fresh.
            where: An SQL condition that applies in addition to the run's.
            apply_run_filter: Whether the run's `where` condition applies.
            required: Whether an empty result is an error.

        Returns:
            `cohort`, `patient_id`, `sample_id`, `tissue`, `fields`, `columns` and the `aliquot` of the first assay,
            sorted by sample.

        Raises:
            UsageError: A column or condition is invalid, or no sample matches and `required` is true.
        """
        if tissue == STUDY_TISSUE:
            tissue = None if self._tissue == "all" else self._tissue
        conditions = [condition for condition in (self._where if apply_run_filter else None, where) if condition]
        condition = " AND ".join(map(quoting.parse_condition, conditions) if len(conditions) > 1 else conditions)
        rows = self._fetch_samples(assays, columns, fields, condition)
        if METHYLATION.name in assays:
            rows = rows[~rows.sample_id.isin(self.unreliable_ids | self.omitted_samples | self.list_omitted_arrays())]
        rows = rows[~rows.patient_id.isin(self.omitted_patients)]
        samples = self._select_tissue(rows, tissue)
        if samples.empty and required:
            raise self._explain_no_samples(assays, tissue, rows, condition)
        for name in samples.select_dtypes("category"):
            samples[name] = samples[name].cat.remove_unused_categories()
        if tissue == "cancer" and required and not self._has_reported_tissues:
            self._has_reported_tissues = True
            counts = samples.tissue[samples.tissue != "tumor"].value_counts()
            if len(counts):
                note = ", ".join(f"{count:,} {name}" for name, count in counts.items())
                self.record_step("Samples that are not primary tumors", int(counts.sum()), note)
        return samples

    def read_sample_columns(self, assay: str | None, sample_ids: Sequence[str], columns: Sequence[str]) -> pd.DataFrame:
        """Read `columns`, `tissue` and `aliquot` of exactly `sample_ids`, in order, whatever the run's filters are."""
        rows = self._fetch_samples([assay] if assay else [], columns, (), "")
        return rows.set_index("sample_id", drop=False).loc[list(sample_ids)].reset_index(drop=True)

    def read_platforms(self, assay: str) -> pd.Series:
        """Read the platform of each sample that has `assay`, indexed by sample. It is missing where unknown."""
        self._record_keys([assay])
        sql = "SELECT sample_id, platform FROM main.profiles WHERE cohort = ? AND assay = ? ORDER BY 1"
        return self._connection.fetch_frame(sql, [self.cohort, assay]).set_index("sample_id").platform

    def read_samples_with_outcome(
        self,
        endpoint: str | None,
        *assays: str,
        tissue: str | None = STUDY_TISSUE,
        columns: Sequence[str] = (),
        fields: Iterable[str] = FIELD_KEYS,
    ) -> pd.DataFrame:
        """Return the rows of `read_samples` with the `days` and `event` of `endpoint`, which are NaN where unknown."""
        endpoint = self.resolve_endpoint(endpoint)
        columns = [*columns, *get_outcome_columns(endpoint)]
        return add_outcome_columns(self.read_samples(*assays, tissue=tissue, columns=columns, fields=fields), endpoint)

    def read_samples_with_follow_up(
        self, endpoint: str, *assays: str, columns: Sequence[str] = (), fields: Iterable[str] = FIELD_KEYS
    ) -> pd.DataFrame:
        """Return the tumors of `read_samples_with_outcome` with `days` > 0, and record their count as a step."""
        tumors = self.read_samples_with_outcome(endpoint, *assays, columns=columns, fields=fields)
        followed = tumors[tumors.days > 0].reset_index(drop=True).astype({"event": int})
        note = f"{followed.event.sum():,} events"
        if len(followed) < len(tumors):
            note += f"; {len(tumors) - len(followed):,} more have no follow-up"
        self.record_step(f"Tumors followed for {endpoint}", len(followed), note)
        return followed

    def list_profiled_samples(self, assay: str) -> list[str]:
        """Return the sorted IDs of all samples that have `assay`, regardless of the run's `where` condition."""
        self._record_keys([assay])
        return self._connection.fetch_column(
            "SELECT sample_id FROM main.profiles WHERE cohort = ? AND assay = ? ORDER BY 1", [self.cohort, assay]
        )

    def open_matrix(self, assay: str, samples: Iterable[str], *, shared: bool = True) -> Matrix:
        """Open the stored betas or log2 expression of `samples`. Analyses get betas from `preprocessing.prepare`.

        If `shared`, it has only the features common to the samples' platforms.
        """
        sample_ids, feature_type = list(samples), get_assay(assay).feature_type
        self._record_keys([assay, *(Dependency.GENE_SYMBOLS.input_keys if feature_type is FeatureType.GENE else ())])
        # The checks before a run often open the same matrix as the run, and listing its features is slow.
        if (key := (assay, shared, *sample_ids)) not in self._layouts:
            self._layouts[key] = matrices.locate_matrix(self._connection, self.cohort, assay, sample_ids, shared=shared)
        layout = self._layouts[key]
        matrix = Matrix.from_layout(self._connection, layout, sample_ids, partial(self.read_coordinates, feature_type))
        for transform in self._matrix_transforms:
            matrix = transform(matrix)
        return matrix

    def read_coordinates(self, feature_type: FeatureType, chromosomes: Sequence[str] | None = None) -> pd.DataFrame:
        """Read `feature`, `chrom` and `pos` of the reference's probes or genes, on all or only some `chromosomes`."""
        query = COORDINATE_QUERIES[feature_type]
        condition = "chrom IS NOT NULL"
        if chromosomes is not None:
            condition = f"chrom IN ({', '.join(map(quoting.quote_literal, chromosomes)) or 'NULL'})"
        return self.run_query(f"{query.sql} WHERE {condition}", reads=[query.dependency])

    def run_query(
        self,
        sql: str,
        *,
        reads: Iterable[Dependency],
        frames: Mapping[str, pd.DataFrame] = frozendict(),
        **parameters: Any,
    ) -> pd.DataFrame:
        """Run a query on the public views.

        Args:
            sql: The query. `$cohort` is bound to this cohort's name.
            reads: Everything that the query reads. The run is stale once any of it changes.
            frames: Tables that the query reads by name.
            parameters: The values of the query's other named parameters.
        """
        self._record_keys(key for dependency in reads for key in dependency.input_keys)
        for name, frame in frames.items():
            self._connection.engine.register(name, frame)
        return self._connection.fetch_frame(sql, ({"cohort": self.cohort} if "$cohort" in sql else {}) | parameters)

    def has_reference(self, kind: str) -> bool:
        """Return whether a reference of `kind`, such as `probes`, is loaded."""
        self._record_keys([f"reference:{kind}"])
        sql = "SELECT count(*) FROM _store.loads WHERE cohort IS NULL AND kind = ?"
        return bool(self._connection.fetch_value(sql, [kind]))

    def require_reference(self, *kinds: str) -> None:
        """Raise `UsageError` unless a reference of each of `kinds` is loaded."""
        if missing_kind := next((kind for kind in kinds if not self.has_reference(kind)), None):
            raise UsageError(
                f"This needs a reference that is not loaded. Run `methylhouse reference load {missing_kind} FILE`."
            )

    def has_run(self, key: str) -> bool:
        """Return whether a run has the ID or pinned name `key`. Pinning one under it later makes this run stale."""
        self._record_keys([f"run:{key}"])
        sql = "SELECT count(*) FROM _store.runs WHERE ? IN (run_id::VARCHAR, name)"
        return bool(self._connection.fetch_value(sql, [key]))

    def list_run_names(self) -> list[str]:
        """Return the pinned names, for suggestions in an error. No dependency is recorded."""
        return self._connection.fetch_column("SELECT name FROM _store.runs WHERE name IS NOT NULL")

    def read_run(self, key: int | str) -> StoredRun:
        """Read the stored run with the ID or pinned name `key`."""
        run = StoredRun(self._connection, key)
        self._record_keys([f"run:{key}"])
        return run

    def _fetch_samples(
        self, assays: Sequence[str], columns: Sequence[str], fields: Iterable[str], condition: str
    ) -> pd.DataFrame:
        assay = next(iter(assays), None)
        if (key := (tuple(assays), tuple(columns), condition)) not in self._sample_rows:
            self._sample_rows[key] = self._connection.fetch_frame(
                f"""SELECT s.*, a.aliquot FROM ({self._subjects.build_query(columns, condition, assay)}) s
                    LEFT JOIN (
                        SELECT sample_id, arg_min(aliquot, list_position($assays, assay)) AS aliquot, count(*) AS n
                        FROM main.profiles WHERE cohort = $cohort AND list_contains($assays::VARCHAR[], assay)
                        GROUP BY 1
                    ) a USING (sample_id)
                    WHERE coalesce(a.n, 0) = len($assays::VARCHAR[]) ORDER BY s.sample_id, s.patient_id""",
                {"cohort": self.cohort, "assays": list(assays)},
            )
        rows = self._sample_rows[key]
        # The keys of an assay cover the patient and tissue of its samples.
        self._record_keys([*assays, *(PROFILE_KEYS[assay] for assay in assays)] or ["subjects"])
        for expression in filter(None, [condition, *filter(is_expression, columns)]):
            self._record_subqueries(expression)
        selected_fields = FIELD_KEYS.keys() & {*fields, *map(str.lower, columns)}
        self._record_keys(FIELD_KEYS[name] for name in selected_fields)
        rows = rows.drop(columns=list(FIELD_KEYS.keys() - selected_fields))
        # Column names are case-insensitive, and each is returned in the requested spelling.
        fetched_names = {name.lower(): name for name in rows}
        requested = {name: rows[fetched_names[name.lower()]].rename(name) for name in columns}
        for name, column in requested.items():
            variable = self._subjects.resolve_variable(name, assay)
            rows[name] = convert_variable(column, variable) if variable else column
        return rows

    def _select_tissue(self, rows: pd.DataFrame, tissue: str | None) -> pd.DataFrame:
        """Keep each person's first row of `tissue`. A patient without any sample counts as having a primary tumor."""
        persons = rows.patient_id.map(lambda patient_id: self.person_by_patient.get(patient_id, patient_id))
        keys = pd.DataFrame({"person": persons, "tissue": rows.tissue.where(rows.sample_id.notna(), "tumor")})
        if tissue is None:
            return rows[~keys.duplicated()].reset_index(drop=True)
        ranks = pd.Index(CANCER_TISSUES if tissue == "cancer" else [tissue]).get_indexer(keys.tissue)
        ranked_keys = keys.assign(rank=ranks)[ranks >= 0].sort_values("rank", kind="stable")
        return rows.loc[ranked_keys.drop_duplicates("person").index.sort_values()].reset_index(drop=True)

    def _record_keys(self, keys: Iterable[str]) -> None:
        self._context.input_keys.update((self.cohort, key) for key in keys)

    def _record_subqueries(self, condition: str) -> None:
        """Record what the subqueries of a user's `condition` read, according to DuckDB's parse tree."""
        for relation in syntax_tree.list_relations(f"SELECT {quoting.parse_condition(condition)}"):
            schema = relation.rpartition(".")[0]
            if schema in self._definitions.results:
                run_ids = self._connection.fetch_column("SELECT run_id FROM _store.runs WHERE analysis = ?", [schema])
                self._record_keys([f"results:{schema}", *(f"run:{run_id}" for run_id in run_ids)])
                continue
            # A subquery is not restricted to this cohort.
            cohorts = self._connection.list_cohorts()
            self._context.input_keys.update((cohort, key) for cohort in cohorts for key in get_relation_keys(relation))
            self._record_keys(["cohorts"])

    def _explain_no_samples(
        self, assays: Sequence[str], tissue: str | None, rows: pd.DataFrame, condition: str
    ) -> UsageError:
        for assay in assays:
            if not self.list_profiled_samples(assay):
                return UsageError(f"Cohort {self.cohort} has no {assay}. Load it with `methylhouse ingest {assay}`.")
        if METHYLATION.name in assays and rows.empty and self.list_omitted_arrays():
            return UsageError(
                t"Cohort {self.cohort} has no selected sample whose array passed quality control (see array_qc). "
                t"To use those that failed, pass {Option('failed_arrays', 'keep')}."
            )
        if rows.tissue.isna().any():
            return UsageError(
                t"Cohort {self.cohort} does not say which samples are tumors. Load a sheet of sample, patient and "
                t"tissue with `methylhouse ingest samples`, or load the assay with {Option('tissue', 'tumor')}."
            )
        description = f"{tissue or ''} sample with {' and '.join(assays) or 'data'}".strip()
        matching = f" that matches {condition}" if condition else ""
        return UsageError(f"Cohort {self.cohort} has no {description}{matching}.")
