"""The views, macros and derived tables in sql/, and the views over result tables, in dependency order."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path

import methylhouse.sql
from methylhouse.warehouse.quoting import normalize_sql, quote_identifier
from methylhouse.warehouse.tables import COHORT_COLUMN, ID_COLUMNS, LOCATION_COLUMNS, Table

SQL_DIRECTORY = Path(methylhouse.sql.__file__).parent

_LOCATION_SELECT_LIST = """CASE WHEN l.is_gene THEN t.{feature} ELSE g.gene END AS gene,
    coalesce(p.chrom, s.chrom) AS chrom, coalesce(p.pos, s.tss) AS pos, p.island_relation"""
_LOCATION_JOINS = """
    JOIN (SELECT run_id, (params ->> 'level') IN ('promoter', 'gene') AS is_gene FROM _store.runs) l USING (run_id)
    LEFT JOIN _store.probe_sites p ON p.probe_id = t.{feature}
    LEFT JOIN (SELECT probe_id, gene FROM _store.probe_links WHERE nearest) g ON g.probe_id = t.{feature}
    LEFT JOIN (SELECT DISTINCT ON (gene) gene, chrom, tss FROM _store.gene_starts ORDER BY gene, chrom, tss) s
        ON s.gene = t.{feature}"""

COMMON_COLUMN_COMMENTS = frozendict(
    analysis="The analysis that was run.",
    chrom="Chromosome, such as chr3.",
    cohort="The cohort's name.",
    gene="The current HGNC symbol if the gene table has one, otherwise the name in the source file.",
    patient_id="Patient ID: a TCGA or TARGET barcode up to the participant, or any other ID unchanged.",
    probe_id="Probe ID, such as cg00000029.",
    run_id="Run ID: an increasing integer.",
    sample_id="Sample ID: a TCGA or TARGET barcode up to the sample type, or any other ID unchanged.",
    source="The path of the source file.",
)


@dataclass(frozen=True)
class Definition:
    """A view, macro or derived table.

    Attributes:
        name: The schema-qualified name.
        kind: `VIEW`, `MACRO` or `TABLE`.
        sql: The CREATE statement.
        comment: The description of the object.
        column_comments: Descriptions by column name, which override `COMMON_COLUMN_COMMENTS`.
    """

    name: str
    kind: str
    sql: str
    comment: str
    column_comments: Mapping[str, str]

    @cached_property
    def normalized_sql(self) -> str:
        """The statement without comments and layout."""
        return normalize_sql(self.sql)

    @cached_property
    def reads(self) -> frozenset[str]:
        """The dotted names in the statement: a superset of the objects that it reads directly."""
        return frozenset(re.findall(r"\b[a-z_]+\.\w+", self.normalized_sql.replace('"', ""))) - {self.name}

    @property
    def is_public(self) -> bool:
        """Whether the object is outside the private schema `_store`."""
        return not self.name.startswith("_store.")


def get_result_table_name(analysis: str, table: str) -> str:
    """Return the name of the private table behind the view `<analysis>.<table>`."""
    return f"_store.{analysis}__{table}"


class Definitions:
    """Every object that can be recreated from the stored tables. Iteration yields each after its dependencies.

    Attributes:
        results: The result tables that each analysis declares.
        by_name: The definitions by schema-qualified name.
    """

    def __init__(self, results: Mapping[str, Sequence[Table]]) -> None:
        self.results = results
        paths = sorted(
            path for directory in ("macros", "derived", "views") for path in (SQL_DIRECTORY / directory).glob("*.sql")
        )
        definitions = [_read_definition(path) for path in paths]
        definitions += [_define_result_view(analysis, table) for analysis in results for table in results[analysis]]
        self.by_name = {definition.name: definition for definition in definitions}

    @cached_property
    def digest(self) -> str:
        """A digest of everything that affects query results. Comments and layout do not enter it."""
        statements = sorted(definition.normalized_sql for definition in self.by_name.values())
        result_columns = sorted(
            (analysis, table.name, column.name, column.type)
            for analysis, tables in self.results.items()
            for table in tables
            for column in table.columns
        )
        return _compute_digest([statements, result_columns])

    @cached_property
    def comments_digest(self) -> str:
        """A digest of the comments on public objects and their columns."""
        comments = [
            (name, definition.comment, sorted(definition.column_comments.items()))
            for name, definition in sorted(self.by_name.items())
            if definition.is_public
        ]
        return _compute_digest([comments, sorted(COMMON_COLUMN_COMMENTS.items())])

    @cached_property
    def table_digests(self) -> dict[str, str]:
        """For each derived table, a digest of its statement and those of its transitive dependencies."""
        digests: dict[str, str] = {}
        for definition in self:
            dependency_digests = [digests[name] for name in sorted(definition.reads & digests.keys())]
            digests[definition.name] = _compute_digest([definition.normalized_sql, dependency_digests])
        return {name: digest for name, digest in digests.items() if self.by_name[name].kind == "TABLE"}

    def __iter__(self) -> Iterator[Definition]:
        graph = {name: sorted(definition.reads & self.by_name.keys()) for name, definition in self.by_name.items()}
        return (self.by_name[name] for name in TopologicalSorter(graph).static_order())


def _compute_digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _read_definition(path: Path) -> Definition:
    """Parse a .sql file. Header lines of the form `-- column: text` describe columns, and the rest the object."""
    header, sql = re.split(r"^(?=CREATE )", path.read_text(encoding="utf-8"), maxsplit=1, flags=re.MULTILINE)
    kind, name = re.split(r"[\s(]+", sql, maxsplit=3)[1:3]
    lines = [line.removeprefix("--").strip() for line in header.splitlines()]
    column_comments = {match[1]: match[2] for line in lines if (match := re.fullmatch(r"([a-z0-9_]+): (.+)", line))}
    comment = " ".join(line for line in lines if line.split(":")[0] not in column_comments)
    return Definition(name, kind, sql, comment, column_comments)


def _define_result_view(analysis: str, table: Table) -> Definition:
    """Define the public view of a result table, which omits excluded patients and samples."""
    column_names = [column.name for column in table.columns]
    select_list = ", ".join(f"t.{quote_identifier(name)}" for name in column_names)
    column_comments = {column.name: column.comment for column in table.columns if column.comment}
    joins = ""
    if table.feature_column:
        select_list += ", " + _LOCATION_SELECT_LIST.format(feature=table.feature_column)
        joins = _LOCATION_JOINS.format(feature=table.feature_column)
        column_comments |= LOCATION_COLUMNS
    sql = (
        f"CREATE VIEW {analysis}.{quote_identifier(table.name)} AS "
        f"SELECT t.run_id, {select_list} FROM {get_result_table_name(analysis, table.name)} t{joins}"
    )
    if "sample_id" in column_names or "patient_id" in column_names:
        id_columns = ", ".join(f"t.{name}" if name in column_names else "NULL" for name in ID_COLUMNS)
        cohort = f"coalesce(t.{COHORT_COLUMN}, r.cohort)" if COHORT_COLUMN in column_names else "r.cohort"
        sql += f" JOIN _store.runs r USING (run_id) WHERE _store.is_kept({cohort}, {id_columns})"
    return Definition(f"{analysis}.{table.name}", "VIEW", sql, table.comment, column_comments)
