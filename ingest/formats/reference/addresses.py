"""The design of an array: SeSAMe's ordering, controls and mask tables, or Illumina's manifest."""

import csv
import re

import pyarrow as pa
import pyarrow.compute as pc

from methylhouse.ingest.formats.identifiers import REPLICATE_SUFFIX_PATTERN, is_probe
from methylhouse.ingest.formats.reference.lists import MASK_FLAG_COLUMNS, parse_flags
from methylhouse.ingest.formats.reference.tables import PROBE_ID_COLUMNS, find_probe_column, open_reference_table
from methylhouse.ingest.limits import TABLE_LIMITS
from methylhouse.ingest.options import PLATFORMS
from methylhouse.ingest.reader import ParseResult, ReadRequest
from methylhouse.ingest.table import Table, cells
from methylhouse.ingest.table.base import Records
from methylhouse.ingest.table.files import open_decompressed
from methylhouse.warehouse.messages import Option

_ADDRESSES, _CONTROLS, _FLAGS = "_store.ref_addresses", "_store.ref_controls", "_store.ref_probe_flags"
TABLE_SCHEMAS = frozendict(
    {
        _ADDRESSES: pa.schema({"probe_id": "string", "m_address": "int32", "u_address": "int32", "is_red": "bool"}),
        _CONTROLS: pa.schema({"address": "int32", "type": "string", "name": "string"}),
        _FLAGS: pa.schema({"probe_id": "string", "is_masked": "bool", "is_nonunique": "bool"}),
    }
)

_U_COLUMNS = ("u", "addressa_id", "address_a", "addressa")
_M_COLUMNS = ("m", "addressb_id", "address_b", "addressb")
_CHANNEL_COLUMNS = ("col", "color_channel", "channel", "color")
_CONTROL_ADDRESS_COLUMNS = ("address", "address_id")
_MASK_COLUMNS = ("quality", *MASK_FLAG_COLUMNS)
_NONUNIQUE_COLUMNS = ("nonunique", "m_nonuniq", "mask_sub35_copy")
_MAX_ADDRESS = 2**31 - 1
_PLATFORM_NAME_PATTERNS = frozendict(
    {
        "EPICv2": r"epic[\W_]*(v[\W_]*2|8v2)",
        "EPIC": r"epic|850k",
        "450K": r"(hm|methylation_?)450|450k",
        "27K": r"(hm|methylation_?)27|27k",
    }
)
_PLATFORM_ROW_COUNTS = frozendict(
    {
        "27K": range(27_500, 27_800),
        "450K": range(485_000, 487_000),
        "EPIC": range(865_000, 869_000),
        "EPICv2": range(936_000, 938_000),
    }
)


def read_addresses(request: ReadRequest) -> ParseResult:
    """Parse one file of an array's design. Its columns show which part it is.

    Raises:
        InputError: The file is none of the supported tables, or its platform is unknown or contradicts the option.
    """
    header_keys = (*PROBE_ID_COLUMNS, *_CONTROL_ADDRESS_COLUMNS)
    table = open_reference_table(request, header_keys, lambda row: is_probe(row[0]))
    if table.find_column(*_U_COLUMNS) is not None:
        format_name, tables = "probe addresses", {_ADDRESSES: _parse_probes(table)}
        if "[Assay]" in "\n".join(table.preamble):
            tables[_CONTROLS] = _parse_manifest_controls(table)
    elif table.find_column(*_CONTROL_ADDRESS_COLUMNS) is not None:
        format_name, tables = "controls", {_CONTROLS: _parse_controls(table)}
    else:
        format_name, tables = "design mask", {_FLAGS: _parse_mask(table)}
    row_count = sum(map(len, tables.values()))
    if not row_count:
        raise table.create_error("it lists no probe or control")
    platform = _resolve_platform(request, table, len(tables.get(_ADDRESSES, ())))
    tables["_store.ref_address_files"] = pa.table({"platform": [platform]})
    return ParseResult(f"{platform} {format_name}", row_count, tables)


def _parse_probes(table: Table) -> pa.Table:
    probe_column = table.require_column("the probe", *PROBE_ID_COLUMNS)
    u_column = table.require_column("address A", *_U_COLUMNS)
    m_column = table.require_column("address B", *_M_COLUMNS)
    channel_column = table.require_column("the color channel", *_CHANNEL_COLUMNS)
    records = table.read_records([probe_column, u_column, m_column, channel_column])
    m_addresses, channels = _parse_addresses(records, m_column), records.get_text(channel_column).fill_null("")
    is_red, is_green = cells.match_pattern(channels, "(?i:r|red)"), cells.match_pattern(channels, "(?i:g|grn|green)")
    # As in SeSAMe, the channel 2 makes a probe type II. Its 27K table gives one such probe a second address.
    m_addresses = pc.if_else(pc.equal(channels, "2"), None, m_addresses)
    lacks_channel = m_addresses.is_valid().to_numpy(zero_copy_only=False) & ~(is_red | is_green)
    if lacks_channel.any():
        cause = "is not the channel of a type I probe, which is G or R"
        raise records.create_error(int(lacks_channel.argmax()), channel_column, cause)
    columns = [records.get_text(probe_column), m_addresses, _parse_addresses(records, u_column)]
    rows = pa.table([*columns, pc.if_else(m_addresses.is_valid(), is_red, None)], schema=TABLE_SCHEMAS[_ADDRESSES])
    rows = _drop_incomplete_rows(table, rows, "probe_id", "u_address")
    if not any(map(is_probe, table.sample_column(probe_column))):
        raise table.create_error("its first rows have no Infinium probe ID, such as cg00000029")
    return rows


def _parse_controls(table: Table) -> pa.Table:
    address_column = table.require_column("the address", *_CONTROL_ADDRESS_COLUMNS)
    type_column = table.require_column("the control type", "type", "control_type")
    name_column = table.find_column("name", "extended_type", "extendedtype")
    records = table.read_records([address_column, type_column, name_column])
    types = pc.utf8_upper(records.get_text(type_column))
    columns = [_parse_addresses(records, address_column), types, records.get_text(name_column)]
    return _drop_incomplete_rows(table, pa.table(columns, schema=TABLE_SCHEMAS[_CONTROLS]), "address", "type")


def _parse_manifest_controls(table: Table) -> pa.Table:
    """Parse the section [Controls] of Illumina's manifest, which has no header: address, type, color and name."""
    with open_decompressed(table.path, limits=TABLE_LIMITS) as (stream, _):
        lines = (line.decode("latin-1").strip() for line in stream)
        marker_line = next((line for line in lines if line.lstrip('"').startswith("[Controls]")), "")
        delimiter = next((character for character in "\t;" if character in marker_line), ",")
        rows = [
            {"address": int(row[0]), "type": row[1].strip().upper(), "name": row[3].strip() if len(row) > 3 else None}
            for row in csv.reader((line.replace("\r", "")[:1000] for line in lines), delimiter=delimiter)
            if len(row) > 1 and re.fullmatch(r"0*[0-9]{1,9}", row[0])
        ]
    return pa.Table.from_pylist(rows, TABLE_SCHEMAS[_CONTROLS])


def _parse_mask(table: Table) -> pa.Table:
    """Parse a table of flags, or a plain list of the masked probes."""
    probe_column = find_probe_column(table)
    mask_column, nonunique_column = table.find_column(*_MASK_COLUMNS), table.find_column(*_NONUNIQUE_COLUMNS)
    if probe_column is None or (mask_column is None and len(table.header) > 1):
        raise table.create_error(
            "this is no table of addresses (Probe_ID, M, U, col), of controls (Address, Type) or of masked probes "
            "(Probe_ID, alone or with M_general or quality), and not Illumina's manifest"
        )
    reasons_column = table.find_column("maskuniq")
    records = table.read_records([probe_column, mask_column, nonunique_column, reasons_column])
    is_masked = pa.repeat(True, len(records)) if mask_column is None else parse_flags(records, mask_column)
    if nonunique_column is None:
        is_nonunique = pc.match_substring(records.get_text(reasons_column), "M_nonuniq").fill_null(False)
    else:
        is_nonunique = parse_flags(records, nonunique_column)
    columns = [records.get_text(probe_column), is_masked, is_nonunique]
    rows = _drop_incomplete_rows(table, pa.table(columns, schema=TABLE_SCHEMAS[_FLAGS]), "probe_id")
    return rows.filter(pc.field("is_masked") | pc.field("is_nonunique"))


def _parse_addresses(records: Records, column: int) -> pa.Array:
    addresses = records.parse_integers(column)
    if (row := pc.or_(pc.less(addresses, 0), pc.greater(addresses, _MAX_ADDRESS)).index(True).as_py()) >= 0:
        raise records.create_error(row, column, f"is not an address, which is from 0 to {_MAX_ADDRESS:,}")
    return addresses.cast(pa.int32())


def _drop_incomplete_rows(table: Table, rows: pa.Table, *required_columns: str) -> pa.Table:
    row_count = len(rows)
    for name in required_columns:
        rows = rows.filter(rows[name].is_valid())
    table.record_skipped_lines("rows with a missing required value", row_count - len(rows))
    return rows


def _resolve_platform(request: ReadRequest, table: Table, probe_count: int) -> str:
    """Return the platform that the content shows, or else the option's, or else the one in the file's name."""
    detected = next((name for name, counts in _PLATFORM_ROW_COUNTS.items() if probe_count in counts), None)
    if any(re.search(REPLICATE_SUFFIX_PATTERN, row[0]) for row in table.head):
        detected = "EPICv2"
    stated = request.options.platform
    if detected and stated and detected != stated:
        raise table.create_error(t"its probes are those of {detected}, not of {Option('platform', stated)}")
    name = request.path.name.lower()
    named = next((platform for platform, pattern in _PLATFORM_NAME_PATTERNS.items() if re.search(pattern, name)), None)
    if not (platform := detected or stated or named):
        raise table.create_error(t"it does not say its array. Pass {Option('platform')}: {', '.join(PLATFORMS)}")
    return platform
