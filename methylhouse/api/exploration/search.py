"""Search for genes, CpGs, regions and patients, and completion of variable names."""

import re
from typing import Literal, NamedTuple

from methylhouse.api.genes import ALL_GENES_SQL
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.measurements import MEASUREMENTS, parse_measurement
from methylhouse.warehouse.quoting import quote_literal
from methylhouse.warehouse.subjects import Subjects

_MAX_MATCHES_PER_KIND = 20
_REGION_PATTERN = re.compile(r"(?i)(?:chr)?(\d{1,2}|[XYM]):(\d[\d,]{0,14})(?:\s*[-\u2013]\s*(\d[\d,]{0,14}))?")
_POSITION_FLANK_BP = 5000
_PROBE_PREFIX_PATTERN = re.compile(r"(?i)(cg|rs)\d|ch\.")

_GENES_SQL = f"""
    WITH matches AS (
        SELECT gene, upper(gene) = upper($text) AS is_exact, NULL AS alias FROM ({ALL_GENES_SQL})
        WHERE starts_with(upper(gene), upper($text))
        UNION ALL SELECT symbol, true, key FROM _store.gene_keys WHERE key = upper($text) AND key <> upper(symbol)
    ), names AS (SELECT symbol AS gene, min(name) AS name FROM _store.ref_genes GROUP BY 1)
    SELECT gene, concat_ws('; ', min(name), 'also known as ' || min(alias)), NULL, bool_or(is_exact)
    FROM matches LEFT JOIN names USING (gene) GROUP BY gene ORDER BY 4 DESC, length(gene), gene"""
_PROBES_SQL = """
    SELECT probe_id, coalesce(min(location), ''), NULL, lower(probe_id) = lower($text) FROM (
        SELECT probe_id, chrom || ':' || pos AS location FROM main.probes
        UNION ALL SELECT feature, NULL FROM _store.matrix WHERE assay = 'methylation'
    ) WHERE starts_with(probe_id, lower($text)) OR probe_id = $text GROUP BY 1 ORDER BY 4 DESC, 1"""
_PATIENTS_SQL = """
    SELECT patient_id, coalesce(string_agg(sample_id, ', ' ORDER BY sample_id), 'no sample'), cohort,
           bool_or(lower($text) IN (lower(patient_id), lower(coalesce(sample_id, ''))))
    FROM ({subjects}) GROUP BY cohort, patient_id
    HAVING bool_or(contains(lower(patient_id), lower($text)) OR contains(lower(sample_id), lower($text)))
    ORDER BY 4 DESC, 1, 3"""


class Region(NamedTuple):
    """An interval of a chromosome. Both positions are 1-based and inclusive."""

    chrom: str
    first_position: int
    last_position: int

    def __str__(self) -> str:
        return f"{self.chrom}:{self.first_position:,}-{self.last_position:,}"


class SearchMatch(NamedTuple):
    """A search result. `cohort` is set for a patient, and `is_exact` if the text is one of its names or IDs."""

    kind: Literal["gene", "probe", "region", "patient"]
    name: str
    description: str
    cohort: str | None
    is_exact: bool


def parse_region(text: str) -> Region | None:
    """Parse `chr3:37,000,000-37,100,000`. A single position stands for 5 kb on each side. None for other text."""
    if not (match := _REGION_PATTERN.fullmatch(text.strip())):
        return None
    positions = sorted(int(number.replace(",", "")) for number in match.groups()[1:] if number)
    if len(positions) == 1:
        positions = [max(positions[0] - _POSITION_FLANK_BP, 1), positions[0] + _POSITION_FLANK_BP]
    return Region(f"chr{match[1].upper()}", *positions)


def search_names(connection: Connection, text: str, cohort: str | None, where: str | None) -> list[SearchMatch]:
    """Find what `text` names or begins to name. See `Exploration.search`."""
    if region := parse_region(text):
        return [SearchMatch("region", str(region), "", None, True)]

    def fetch_matches(kind: Literal["gene", "probe", "patient"], sql: str) -> list[SearchMatch]:
        rows = connection.fetch_rows(f"{sql} LIMIT {_MAX_MATCHES_PER_KIND}", {"text": text})
        return [SearchMatch(kind, *row) for row in rows]

    subjects_sql = "FROM main.patients LEFT JOIN main.samples USING (cohort, patient_id)"
    if cohort:
        selected_sql = Subjects(connection, cohort).build_query(where=where)
        subjects_sql += (
            f" WHERE cohort = {quote_literal(cohort)} AND patient_id IN (SELECT patient_id FROM ({selected_sql}))"
        )
    matches = [
        *fetch_matches("gene", _GENES_SQL),
        *(fetch_matches("probe", _PROBES_SQL) if _PROBE_PREFIX_PATTERN.match(text) else []),
        *fetch_matches("patient", _PATIENTS_SQL.format(subjects=subjects_sql)),
    ]
    return sorted(matches, key=lambda match: not match.is_exact)


def complete_variable(connection: Connection, text: str, cohort: str) -> list[str]:
    """List the variables of `cohort` that contain `text`, then the measurements of the features that start with it."""
    variables = dict.fromkeys(Subjects(connection, cohort).list_variables())
    names = [name for name in variables if text.lower() in name.lower()]
    if len(text) < 2:
        return names
    assays = connection.fetch_column("SELECT DISTINCT assay FROM main.profiles WHERE cohort = ?", [cohort])
    # Of the prefixes for one measurement, the first is the documented one.
    prefixes = {entry: name for name, entry in reversed(MEASUREMENTS.items()) if entry.assay.name in assays}
    if ":" in text and (parsed := parse_measurement(text)):
        prefixes, text = {parsed[0]: text.partition(":")[0]}, parsed[1]
    for match in search_names(connection, text, None, None):
        if match.kind == "probe":
            names.append(match.name)
        elif match.kind == "gene":
            names += [f"{name}:{match.name}" for entry, name in prefixes.items() if entry.feature_type == "gene"]
    return names
