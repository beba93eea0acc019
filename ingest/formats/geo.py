"""The `!Sample_` metadata lines of GEO series matrices, and GEO platform tables."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from methylhouse.ingest.table import Table, normalize_column_name, open_table
from methylhouse.ingest.table.opening import create_table_from_rows
from methylhouse.ingest.table.sniff import TableSignature

ALIAS_COLUMN_PATTERN = r"title|description(_\d+)?|chip_position"
GENE_ID_PATTERN = r"ENSG\d+.*|[A-Z][-A-Za-z0-9]{1,9}"  # any other row ID of a series is an array probe

_CHIP_POSITION_PATTERN = r"(?<!\d)\d{10,12}_R\d\dC\d\d"
_PLATFORMS_BY_ACCESSION = frozendict(
    GPL8490="27K", GPL13534="450K", GPL16304="450K", GPL21145="EPIC", GPL23976="EPIC", GPL33022="EPICv2"
)
_SAMPLE_ATTRIBUTES = ("geo_accession", "title", "source_name_ch1", "description", "platform_id")
_GENE_COLUMNS = (
    *("gene_symbol", "symbol", "genesymbol", "gene", "gene_name", "ilmn_gene", "gene_assignment"),
    *("entrez_gene_id", "entrez_id", "gene_id", "entrez"),
)


def is_series(table: Table) -> bool:
    """Test whether `table` is a GEO series matrix."""
    return any(re.match(r'[" ]*!Sample_geo_accession[" ]*[\t,;]', line) for line in table.preamble)


def list_accessions(table: Table) -> set[str]:
    """Return the lowercase sample accessions of a series matrix, or an empty set for any other table."""
    lines = (line for line in table.preamble if line.lstrip('" ').startswith("!Sample_geo_accession"))
    return {accession for line in lines for accession in re.findall(r"gsm\d+", line.lower())}


def create_sample_table(series: Table, signature: TableSignature) -> Table:
    """Convert the metadata of a series to a table with one row per sample.

    Args:
        series: The series matrix.
        signature: Recognizes the header of the new table.

    Raises:
        InputError: The series lists no sample accession.
    """
    columns = _parse_sample_columns(series)
    return create_table_from_rows(series.path, [list(columns), *zip(*columns.values(), strict=True)], signature)


def find_platform_accession(table: Table) -> str | None:
    """Return the first GPL accession in the sample metadata of `table`, if any."""
    match = re.search(r"!Sample_platform_id\W+(GPL\d+)", "\n".join(table.preamble))
    return match[1] if match else None


def detect_platform(table: Table) -> str | None:
    """Return the methylation array whose GPL accession is in the preamble of `table`, if any."""
    return _PLATFORMS_BY_ACCESSION.get(find_platform_accession(table) or "")


def list_alias_columns(columns: Mapping[str, Sequence[str | None]]) -> list[list[str | None]]:
    """List the names by which a supplementary table may refer to each sample.

    Args:
        columns: The columns of the sample table, by normalized name. Only those whose values are distinct are used.

    Returns:
        Columns of names: titles, descriptions and chip positions. Each is repeated with the prefix `ARRAY:`, because
        the platforms of one series may use the same names, such as `SAMPLE 1`.
    """
    alias_columns = []
    for key, values in columns.items():
        names = list(filter(None, values))
        if re.fullmatch(ALIAS_COLUMN_PATTERN, key) and len(set(names)) == len(names) >= len(values) / 2:
            alias_columns.append(list(values))
            if key == "chip_position":  # as R prefixes a numeric name, and as GEO prefixes the name of an IDAT file
                pairs = zip(columns["geo_accession"], values, strict=True)
                alias_columns.append([position and f"X{position}" for position in values])
                alias_columns.append([position and f"{accession}_{position}" for accession, position in pairs])
    arrays = [_PLATFORMS_BY_ACCESSION.get(accession or "") for accession in columns.get("platform_id", ())]
    return alias_columns + [
        [name and array and f"{array}:{name}" for name, array in zip(aliases, arrays, strict=True)]
        for aliases in alias_columns
        if any(arrays)
    ]


def read_probe_genes(path: Path, encoding: str | None) -> tuple[pa.Array, pa.Array]:
    """Read the platform table of an expression array at `path`, which is in `encoding` or else UTF-8.

    Returns:
        The probe IDs, and the gene of each. The gene is NULL unless the table assigns exactly one.
    """
    table = open_table(path, TableSignature(_is_platform_header), encoding=encoding)
    probe_column = table.find_column("id", "probe_id", "probe", "id_ref", "probe_set_id") or 0
    gene_column = table.require_column("the gene", *_GENE_COLUMNS)
    records = table.read_records([probe_column, gene_column])
    genes = [_parse_gene_assignment(cell or "") for cell in records.get_text(gene_column).to_pylist()]
    return records.get_text(probe_column), pa.array(genes, pa.string())


def _is_platform_header(row: list[str], following_rows: Sequence[list[str]]) -> bool:
    has_gene_column = any(normalize_column_name(cell) in _GENE_COLUMNS for cell in row)
    return len(row) > 1 and not row[0].startswith("#") and has_gene_column


def _parse_gene_assignment(cell: str) -> str | None:
    """Return the only gene in `cell`. Affymetrix joins assignments `transcript // symbol // ...` with `///`."""
    genes = set()
    for assignment in cell.split("///"):
        fields = assignment.split("//")
        genes.add(fields[1 if len(fields) > 1 else 0].strip())
    genes -= {"", "---"}
    return genes.pop() if len(genes) == 1 else None


def _parse_sample_columns(table: Table) -> dict[str, list[str]]:
    """Build one column per characteristic. Each cell carries its own label, since one line may mix several."""
    lines = [line for line in table.preamble if line.lstrip('" ').startswith("!Sample_")]
    accession_line = next(line for line in lines if "!Sample_geo_accession" in line)
    delimiter = accession_line.partition("!Sample_geo_accession")[2].lstrip('" ')[:1] or "\t"
    rows = (next(csv.reader([line], delimiter=delimiter)) for line in lines)
    attributes = [(row[0].strip().removeprefix("!Sample_"), row[1:]) for row in rows]
    sample_count = sum(map(bool, dict(attributes).get("geo_accession", ())))
    if not sample_count:
        raise table.create_error("the line !Sample_geo_accession lists no samples. Download the series again")
    columns: dict[str, list[str]] = {}
    for attribute, row_cells in sorted(attributes, key=lambda pair: pair[0] != "geo_accession"):
        for sample_index, cell in enumerate(row_cells[:sample_count]):
            if attribute.startswith("characteristics") and cell:
                label, separator, text = cell.partition(": " if ": " in cell else ":")
                name, value = (label.strip(), text) if separator else (attribute, cell)
            elif attribute in _SAMPLE_ATTRIBUTES:
                name, value = attribute, cell
            else:
                continue
            column = columns.setdefault(name, [""] * sample_count)
            column[sample_index] = column[sample_index] or value
    descriptions = [row_cells for attribute, row_cells in attributes if attribute == "description"]
    for number, row_cells in enumerate(descriptions[1:], start=2):
        columns.setdefault(f"description_{number}", (row_cells + [""] * sample_count)[:sample_count])
    chip_positions = [_find_chip_position(attributes, sample_index) for sample_index in range(sample_count)]
    if any(chip_positions):
        columns.setdefault("chip_position", chip_positions)
    return columns


def _find_chip_position(attributes: Sequence[tuple[str, list[str]]], sample_index: int) -> str:
    """Return a sample's Sentrix ID and position, such as `5684819001_R01C01`, or else an empty string.

    Args:
        attributes: The name and cells of each metadata line. The names of IDAT files take precedence.
        sample_index: The index of the sample's cell in each line.
    """
    lines = sorted(attributes, key=lambda pair: not pair[0].startswith("supplementary_file"))
    text = "\n".join(row_cells[sample_index] for _, row_cells in lines if sample_index < len(row_cells))
    if match := re.search(_CHIP_POSITION_PATTERN, text):
        return match[0]
    chip, position = re.search(r"(?m): ?(\d{10,12})$", text), re.search(r"(?m): ?(R\d\dC\d\d)$", text)
    return f"{chip[1]}_{position[1]}" if chip and position else ""
