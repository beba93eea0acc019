"""The one resolver of variables: every name of a sample's property, in any option, becomes SQL here.

docs/variables.md lists the spellings. Each resolves to an expression over the row `b` of `Subjects.build_query`.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from methylhouse.warehouse import quoting
from methylhouse.warehouse.assays import ASSAYS, METHYLATION
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import UnknownNameError
from methylhouse.warehouse.measurements import parse_measurement
from methylhouse.warehouse.quoting import quote_identifier, quote_literal
from methylhouse.warehouse.variable_names import is_expression, parse_factor

SAMPLE_COLUMNS = ("sample_id", "tissue", "purity", "purity_method")
PATIENT_COLUMNS = (
    *("cohort", "patient_id", "age", "sex", "stage", "t_stage", "n_stage", "m_stage"),
    *("grade", "histology", "gleason", "psa"),
)
STANDARD_COLUMNS = (*PATIENT_COLUMNS, *SAMPLE_COLUMNS)
_IDENTITY_COLUMNS = ("cohort", "patient_id", "sample_id", "tissue")

# Input keys, as in sql/macros/digest_subjects.sql: one per standard field, and one per assay.
FIELD_KEYS = frozendict({name: f"field:{name}" for name in STANDARD_COLUMNS if name not in _IDENTITY_COLUMNS})
PROFILE_KEYS = frozendict({assay: f"profiles:{assay}" for assay in ASSAYS})

# The input keys behind each built-in split of the view `splits`.
_BUILT_IN_SPLITS = frozendict(
    holdout=(),
    paired=("subjects", *PROFILE_KEYS.values()),
    stage=(FIELD_KEYS["stage"],),
    prognosis=("endpoint:recurrence", FIELD_KEYS["t_stage"]),
)

# A regular expression for a numeric string. A leading zero, as in 007, marks an ID.
NUMBER = r"[-+]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"

# An integer column with at most this many values is a code. The second limit applies if its name says so.
MAX_CODE_COUNT = 10
_MAX_NAMED_CODE_COUNT = 200
_CODE_NAME_PATTERN = re.compile(
    r"(?i)(^|[^a-z])(id|code|site|cent(er|re)|hospital|institution|lab|batch|plate|chip|slide|group|cluster|"
    r"class|category|(sub)?type|arm|region|country)($|[^a-z])"
)


@dataclass(frozen=True)
class _TechnicalSource:
    """Where a technical variable comes from.

    Attributes:
        columns: The clinical or sample sheet columns that hold it. The first one that the cohort has is used.
        profile_sql: Its value for a row `v` of the view `profiles`, where no such column has one.
    """

    columns: tuple[str, ...]
    profile_sql: str = "NULL::VARCHAR"


def _extract_from_id(pattern: str, id_sql: str = "v.aliquot") -> str:
    return f"nullif(upper(regexp_extract({id_sql}, {quote_literal(pattern)}, 1)), '')"


def _select_array_field(column: str, id_pattern: str) -> str:
    """Select `column` of the profile's IDAT header, or else the group of `id_pattern` in its aliquot ID."""
    return f"""coalesce(
        (SELECT min(q.{column}) FROM main.array_qc q WHERE q.used AND q.cohort = v.cohort AND q.sample_id = v.sample_id
         AND v.assay = {quote_literal(METHYLATION.name)}),
        {_extract_from_id(id_pattern)})"""


_SITE_PATTERN = r"(?i)^TCGA[-._](\w{2})[-._]"
_TECHNICAL_SOURCES = frozendict(
    plate=_TechnicalSource(
        ("plate", "sample_plate", "sample plate", "plate_id", "plate id"),
        _extract_from_id(r"(?i)^TCGA[-._]\w{2}[-._]\w{4}[-._]\d{2}[A-Z][-._]\d{2}[A-Z][-._](\w{4})"),
    ),
    chip=_TechnicalSource(
        ("chip", "chip_id", "sentrix_id", "sentrix id", "sentrix_barcode", "sentrixbarcode_a", "slide", "beadchip"),
        _select_array_field("chip", r"(\d{9,12})_R\d{2}C\d{2}"),
    ),
    position=_TechnicalSource(
        ("position", "sentrix_position", "sentrix position", "sentrixposition_a", "array_position"),
        _select_array_field("position", r"\d{9,12}_(R\d{2}C\d{2})"),
    ),
    batch=_TechnicalSource(("batch", "batch_id", "batch id", "batch_number", "processing_batch")),
    site=_TechnicalSource(
        ("site", "tissue_source_site", "center", "centre", "hospital", "institution", "laboratory", "lab"),
        _extract_from_id(_SITE_PATTERN),
    ),
    platform=_TechnicalSource(("platform",), "v.platform"),
)
TECHNICAL_VARIABLES = tuple(_TECHNICAL_SOURCES)
# Those that analyses check by default. A clinical column named position is as likely to be anatomical.
BATCH_VARIABLES = tuple(name for name in TECHNICAL_VARIABLES if name != "position")


@dataclass(frozen=True)
class Variable:
    """A resolved name.

    Attributes:
        sql: Its value for the row `b`.
        references: The names that `sql` reads as columns of `b`.
        is_categorical: Whether it is categorical even if its values are numbers.
        reference_level: The level that models compare the others with, if the name fixes one.
    """

    sql: str
    references: tuple[str, ...] = ()
    is_categorical: bool = False
    reference_level: str | None = None


def get_outcome_columns(endpoint: str | None) -> dict[str, str]:
    """Map the two columns of `endpoint` to `days` and `event`. The result is empty if `endpoint` is None."""
    return {f"{endpoint}_{suffix}": suffix for suffix in ("days", "event") if endpoint}


class _TrackedEndpoints(Sequence[str]):
    """Endpoint names that record their use: a membership test depends on one endpoint, any other use on all."""

    def __init__(self, names: list[str], input_keys: set[str]) -> None:
        self._names, self._input_keys = names, input_keys

    def __contains__(self, name: object) -> bool:
        self._input_keys.add(f"endpoint:{name}")
        return name in self._names

    def __getitem__(self, index: Any) -> Any:
        return self._read_names()[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._read_names())

    def __len__(self) -> int:
        return len(self._read_names())

    def _read_names(self) -> list[str]:
        self._input_keys.add("survival")
        return self._names


class VariableResolver:
    """The variables of one cohort.

    Attributes:
        input_keys: The keys in `_store.input_digests` behind every name looked up so far. They include names that did
            not resolve, since loading one of those would change the lookup.
        list_omitted_arrays: Returns the samples whose methylation variables are NULL, because their array failed.
    """

    def __init__(self, connection: Connection, cohort: str) -> None:
        self._connection = connection
        self._cohort = cohort
        self._variables: dict[tuple[str, str | None], Variable | None] = {}
        self.input_keys: set[str] = set()
        self.list_omitted_arrays: Callable[[], Collection[str]] = tuple

    def resolve_variable(self, name: str, assay: str | None = None) -> Variable | None:
        """Resolve `name`, or return None if it is a standard column or unknown.

        Args:
            name: Any spelling of a variable.
            assay: The assay whose aliquot gives the technical variables. By default, the sample's first assay.

        Raises:
            UsageError: `name` has a valid prefix, but the cohort has no such feature or assay.
        """
        if (name, assay) not in self._variables:
            self._variables[name, assay] = self._build_variable(name, assay)
        return self._variables[name, assay]

    def resolve_endpoint(self, endpoint: str | None, *defaults: str) -> str | None:
        """Return `endpoint` or, if it is None, the first of `defaults` that the cohort has.

        Raises:
            UnknownNameError: The cohort does not have `endpoint`.
        """
        if endpoint is not None and endpoint not in self.endpoints:
            raise UnknownNameError(f"endpoint of cohort {self._cohort}", endpoint, self._endpoint_names)
        return endpoint or next((default for default in defaults if default in self.endpoints), None)

    def has_attribute(self, name: str) -> bool:
        """Return whether a clinical table or sample sheet has the column `name`, in any case."""
        self.input_keys.add(f"attribute:{name}")
        return name.lower() in map(str.lower, self._attributes)

    def find_technical_column(self, name: str) -> str | None:
        """Return the loaded column that holds the technical variable `name`, if any."""
        source = _TECHNICAL_SOURCES.get(name.lower())
        return next(filter(self.has_attribute, source.columns), None) if source else None

    def list_variables(self) -> list[str]:
        """Return the names of the cohort's variables, apart from measurements, factors and expressions."""
        outcomes = [column for endpoint in self._endpoint_names for column in get_outcome_columns(endpoint)]
        scores = self._fetch_cohort_column("SELECT DISTINCT 'score:' || score FROM main.scores")
        splits = [f"split:{name}" for name in self.splits]
        return [*STANDARD_COLUMNS, *TECHNICAL_VARIABLES, *outcomes, *splits, *scores, *self._attributes]

    @property
    def endpoints(self) -> Sequence[str]:
        """The cohort's survival endpoints, sorted. Prefer `in`: iterating makes a run depend on all of them."""
        return _TrackedEndpoints(self._endpoint_names, self.input_keys)

    @cached_property
    def splits(self) -> list[str]:
        """The names of the built-in splits and of the cohort's own."""
        return [*_BUILT_IN_SPLITS, *self._fetch_cohort_column("SELECT split FROM _store.split_rules")]

    @cached_property
    def _endpoint_names(self) -> list[str]:
        return sorted(self._fetch_cohort_column("SELECT DISTINCT endpoint FROM main.survival"))

    @cached_property
    def _attributes(self) -> list[str]:
        sql = "SELECT DISTINCT attribute FROM _store.cells JOIN _store.loads USING (load_id)"
        return self._fetch_cohort_column(sql)

    def _fetch_cohort_column(self, select: str) -> list[str]:
        return self._connection.fetch_column(f"{select} WHERE cohort = ?", [self._cohort])

    def _build_variable(self, name: str, assay: str | None) -> Variable | None:
        if name.lower() in STANDARD_COLUMNS:
            if name.lower() in FIELD_KEYS:
                self.input_keys.add(FIELD_KEYS[name.lower()])
            # The other standard columns are parsed from the user's own.
            return self._build_attribute(name) if name.lower() == "cohort" else None
        prefix, _, unprefixed_name = name.partition(":")
        endpoint, _, suffix = name.lower().rpartition("_")
        if prefix == "score" and unprefixed_name:
            return self._build_score(unprefixed_name)
        if prefix == "split" and (split := self._build_split(unprefixed_name)):
            return split
        if suffix in ("days", "event") and endpoint in self.endpoints:
            return Variable(_build_patient_subquery(suffix, "main.survival", "endpoint", endpoint))
        return (
            self._build_attribute(name)
            or self._build_split(name)
            or self._build_technical(name, assay)
            or self._build_measurement(name)
            or self._build_factor(name)
            or _build_expression(name)
        )

    def _build_split(self, split: str) -> Variable | None:
        self.input_keys.update(_BUILT_IN_SPLITS.get(split, [f"split:{split}"]))
        if split not in self.splits:
            return None
        return Variable(_build_patient_subquery("part", "main.splits", "split", split))

    def _build_score(self, score_name: str) -> Variable | None:
        """Select the score from its latest run: its label if it is a class or has no numeric value, else its value."""
        self.input_keys.add(f"score:{score_name}")
        matches = self._connection.fetch_rows(
            """SELECT run_id, score, if(count(value) > 0 AND score NOT IN ('cluster', 'class'), 'value', 'label')
               FROM main.scores
               WHERE cohort = ? AND ? IN (score, run_id || ':' || score, coalesce(model, analysis) || ':' || score)
               GROUP BY run_id, score ORDER BY run_id DESC LIMIT 1""",
            [self._cohort, score_name],
        )
        if not matches:
            return None
        run_id, score, column = matches[0]
        return Variable(
            f"""(SELECT min(v.{column}) FROM _store.scores v WHERE v.run_id = {run_id}
                 AND v.score = {quote_literal(score)} AND v.sample_id = b.sample_id
                 AND coalesce(v.cohort, b.cohort) = b.cohort)""",
            is_categorical=column == "label",
        )

    def _build_attribute(self, name: str) -> Variable | None:
        """Select the sample's value over its patient's, then by source rank. It is DOUBLE if all values are numeric."""
        if not self.has_attribute(name):
            return None
        cells = f"""FROM _store.cells c JOIN _store.ranked_records r USING (load_id, record)
                    WHERE r.cohort = {quote_literal(self._cohort)}
                      AND lower(c.attribute) = lower({quote_literal(name)})"""
        [(is_numeric, is_integer, value_count, patient_count)] = self._connection.fetch_rows(
            f"""SELECT bool_and(regexp_full_match(c.value, '{NUMBER}')), bool_and(try_cast(c.value AS DOUBLE) % 1 = 0),
                       count(DISTINCT try_cast(c.value AS DOUBLE)), count(DISTINCT r.patient_id) {cells}"""
        )
        sql = f"""(SELECT arg_min(c.value, (r.sample_id IS NULL, r.rank, r.record, c.value)) {cells}
                   AND r.patient_id = b.patient_id AND coalesce(r.sample_id = b.sample_id, true))"""
        is_technical = any(name.lower() in source.columns for source in _TECHNICAL_SOURCES.values())
        if not is_numeric:
            return Variable(sql, is_categorical=is_technical)
        # Two values give the same fit as a slope and as categories. Values that seldom repeat are a quantity.
        max_count = _MAX_NAMED_CODE_COUNT if _CODE_NAME_PATTERN.search(name) else MAX_CODE_COUNT
        is_code = is_integer and 2 < value_count <= min(max_count, patient_count / 2)
        return Variable(f"{sql}::DOUBLE", is_categorical=is_code or is_technical)

    def _build_technical(self, name: str, assay: str | None) -> Variable | None:
        if not (source := _TECHNICAL_SOURCES.get(name.lower())):
            return None
        assays = [assay] if assay else list(ASSAYS)
        self.input_keys.update(key for name in assays for key in (name, PROFILE_KEYS[name]))
        assay_list = f"[{', '.join(map(quote_literal, assays))}]"
        values = [
            f"""(SELECT arg_min({source.profile_sql}, list_position({assay_list}, v.assay)) FROM main.profiles v
                 WHERE v.cohort = {quote_literal(self._cohort)} AND v.sample_id = b.sample_id
                   AND list_contains({assay_list}, v.assay))"""
        ]
        if name.lower() == "site":
            values.append(_extract_from_id(_SITE_PATTERN, "b.patient_id"))
        if (column := self.find_technical_column(name)) and (attribute := self._build_attribute(column)):
            values.insert(0, _cast_to_label(attribute.sql))
        return Variable(f"coalesce({', '.join(values)})", is_categorical=True)

    def _build_measurement(self, name: str) -> Variable | None:
        if not (parsed := parse_measurement(name)):
            return None
        measurement, feature = parsed
        self.input_keys.update([measurement.assay.name, *measurement.reference_keys])
        query = measurement.build_query(
            self._cohort, measurement.match_feature(self._connection, self._cohort, feature)
        )
        if measurement.assay is METHYLATION and (omitted_ids := sorted(self.list_omitted_arrays())):
            query = f"FROM ({query}) WHERE sample_id NOT IN ({', '.join(map(quote_literal, omitted_ids))})"
        value = "v.value" if measurement.levels else "v.value::DOUBLE"
        sql = f"(SELECT min({value}) FROM ({query}) v WHERE v.sample_id = b.sample_id)"
        return Variable(sql, reference_level=next(iter(measurement.levels), None))

    def _build_factor(self, name: str) -> Variable | None:
        if not (factor := parse_factor(name)):
            return None
        inner_name, level = factor
        return Variable(_cast_to_label(f"b.{quote_identifier(inner_name)}"), (inner_name,), True, level)


def _build_expression(name: str) -> Variable | None:
    if not is_expression(name):
        return None
    sql = quoting.parse_condition(name)
    return Variable(sql, quoting.list_column_references(sql))


def _cast_to_label(sql: str) -> str:
    return rf"regexp_replace(({sql})::VARCHAR, '^(-?\d+)\.0+$', '\1')"


def _build_patient_subquery(value_column: str, view: str, key_column: str, key: str) -> str:
    return f"""(SELECT min(v.{value_column}) FROM {view} v WHERE v.cohort = b.cohort AND v.patient_id = b.patient_id
                AND v.{key_column} = {quote_literal(key)})"""
