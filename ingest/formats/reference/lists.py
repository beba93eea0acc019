"""Probe masks and cell-type references."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from methylhouse.ingest.formats.identifiers import is_probe, parse_reference_probe_ids
from methylhouse.ingest.formats.reference.tables import (
    PROBE_ID_COLUMNS,
    build_result,
    find_probe_column,
    get_reference_name,
    open_reference_table,
)
from methylhouse.ingest.reader import ParseResult, ReadRequest
from methylhouse.ingest.table import Table, cells
from methylhouse.ingest.table.base import Records
from methylhouse.warehouse.messages import Option

MASK_FLAG_COLUMNS = ("m_general", "mask_general")  # the Zhou lab's current name, and that until 2022
_TRUE_PATTERN = r"(?i:1([.,]0+)?|t|true|y|yes)"
_FALSE_PATTERN = r"(?i:0([.,]0+)?|f|false|n|no)"
_ANNOTATION_COLUMN_PATTERN = re.compile(r"chr(om(osome)?)?|(adj_)?p(_?val(ue)?)?|q_?value|fdr")


def read_mask(request: ReadRequest) -> ParseResult:
    """Parse the probes to mask in the file of `request`.

    Every listed probe is masked, unless the table has a flag (M_general, MASK_general) or dbSNP columns that select
    among them. The `where` option replaces those two rules.
    """
    where = request.options.where
    table = open_reference_table(request, PROBE_ID_COLUMNS, lambda row: any(map(is_probe, row)))
    probe_column = find_probe_column(table) or 0
    flag_column = table.find_column(*MASK_FLAG_COLUMNS)
    snp_columns = [table.find_column("cpg_rs"), table.find_column("sbe_rs")]
    records = table.read_records([probe_column, flag_column, *snp_columns], where=where)
    probe_ids, criterion = parse_reference_probe_ids(records.get_text(probe_column)), None
    if flag_column is not None and not where:
        probe_ids = probe_ids.filter(parse_flags(records, flag_column))
        criterion = f"{table.header[flag_column]} set"
    elif None not in snp_columns and not where:
        probe_ids = probe_ids.filter(pc.coalesce(*map(records.get_text, snp_columns)).is_valid())
        criterion = "a SNP at the CpG or its extension base"
    columns = {"probe_id": probe_ids, "mask": get_reference_name(request)}
    result = build_result(request, "probe list", "ref_masks", columns, ["probe_id"])
    if criterion:
        result.notes.append(
            t"Of {len(records):,} probes listed, those with {criterion} are masked. {Option('where')} chooses others."
        )
    return result


def read_cell_types(request: ReadRequest) -> ParseResult:
    """Parse the deconvolution reference of `request`: one row per probe, and one column of betas per cell type."""
    table = open_reference_table(request, PROBE_ID_COLUMNS)
    records = table.read_records(where=request.options.where)
    probe_column = find_probe_column(table) or 0
    beta_columns = [
        column
        for column, name in enumerate(table.header)
        if name and column != probe_column and any(map(cells.is_number, table.sample_column(column)))
    ]
    annotation_columns = [column for column in beta_columns if _is_annotation_column(table, column)]
    if len(beta_columns) - len(annotation_columns) < 2:
        annotation_columns = []
    beta_columns = [column for column in beta_columns if column not in annotation_columns]
    if len(beta_columns) < 2:
        raise table.create_error("a cell-type reference needs a probe column and at least two columns of betas")
    betas = np.stack([records.parse_numbers(column) for column in beta_columns])
    invalid_indexes = np.argwhere((betas < 0) | (betas > 1))
    if len(invalid_indexes):
        type_index, row = invalid_indexes[0].tolist()
        raise records.create_error(row, beta_columns[type_index], "is outside 0 to 1, so it is not a beta value")
    columns = {
        "probe_id": pa.concat_arrays([parse_reference_probe_ids(records.get_text(probe_column))] * len(beta_columns)),
        "cell_type": pa.array(np.repeat([table.header[column] for column in beta_columns], len(records))),
        "beta": pa.array(betas.ravel(), from_pandas=True),
    }
    panel = get_reference_name(request)
    result = build_result(request, "cell-type betas", "ref_cell_types", {**columns, "panel": panel}, list(columns))
    if annotation_columns:
        names = ", ".join(table.header[column] for column in annotation_columns)
        result.notes.append(f"Columns that are not read as cell types: {names}.")
    return result


def parse_flags(records: Records, column: int) -> NDArray[np.bool_]:
    """Parse `column` as booleans. A missing value is False, and any other text raises `InputError`."""
    text = records.get_text(column).fill_null("false")
    is_set = cells.match_pattern(text, _TRUE_PATTERN)
    is_invalid = ~is_set & ~cells.match_pattern(text, _FALSE_PATTERN)
    if is_invalid.any():
        raise records.create_error(int(is_invalid.argmax()), column, "is not a flag. Write TRUE or FALSE, or 1 or 0")
    return is_set


def _is_annotation_column(table: Table, column: int) -> bool:
    """Test for a chromosome or a p value by name, or for integers with one above 1, such as positions."""
    values = table.sample_column(column)
    is_integer = all(re.fullmatch(r"\d+(\.0)?", value) for value in values)
    is_named = bool(_ANNOTATION_COLUMN_PATTERN.fullmatch(table.keys[column]))
    return is_named or (is_integer and any(float(value) > 1 for value in values))
