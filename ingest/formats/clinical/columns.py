"""Lookup of the column for a clinical field: by the `map` option, or else by its conventional names."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from methylhouse.ingest.formats.clinical.list_cells import collapse_list_cells
from methylhouse.ingest.formats.clinical.names import tokenize_name
from methylhouse.ingest.summary import SetAsideReason
from methylhouse.ingest.table import Table, cells, normalize_column_name
from methylhouse.ingest.table.base import Records
from methylhouse.warehouse.errors import InputError, UnknownNameError, UsageError
from methylhouse.warehouse.messages import Message, Option

_GDC_TABLES = "cases|demographic|diagnoses|follow_ups|samples|slides|pathology_details"
# GDC puts a table's name before a column's and Xena after it. maftools adds CDR_, ICGC donor_ and GEOquery :ch1.
_QUALIFIER_PATTERN = rf"(?i)^({_GDC_TABLES})\.|\.({_GDC_TABLES})$|^cdr_|^donor_(?!id$|survival_time)|:ch1$"
# A decimal comma or a thousands separator between digits, or a Unicode minus sign.
_LOCALIZED_NUMBER_PATTERN = r"^\D?\d[\d.]*[^\w.:/|;+-]\d|^\x{2212}"
_PRIMARY_DIAGNOSIS_COLUMNS = ("diagnosis_is_primary_disease_diagnoses", "classification_of_tumor_diagnoses")

FLAG_VALUES = frozendict({"1": 1, "yes": 1, "y": 1, "true": 1, "0": 0, "no": 0, "n": 0, "false": 0})

type CellValues = list[str | None]


@dataclass(frozen=True)
class Column:
    """One column of a clinical table.

    Attributes:
        index: Its 0-based index in the table.
        name: Its name in the header.
        values: The text of each row, with None for missing.
        is_mapped: Whether the `map` option selected it.
        is_recoded: Whether the `map` option replaced codes in it by values.
    """

    index: int
    name: str
    values: CellValues
    is_mapped: bool = False
    is_recoded: bool = False


class _FieldMapping(NamedTuple):
    """The column of a field, or None if the field is not to be read, and the replacement for each code."""

    column_index: int | None
    values_by_code: Mapping[str, str]


class ClinicalColumns:
    """The columns of a clinical table, with a record of which ones were used for each field.

    Args:
        records: All columns of the selected rows.
        mappings: The values of the `map` option.
        set_aside: The counter to which parsers add the values that they cannot use.

    Attributes:
        indexes_by_key: The index of each column by normalized name, with and without a table qualifier.
        notes: The diagnostics that parsers have added.

    Raises:
        UsageError: A mapping is malformed, or names a column that does not exist.
    """

    def __init__(self, records: Records, mappings: Sequence[str], set_aside: Counter[SetAsideReason]) -> None:
        self.records, self.table, self.set_aside = records, records.table, set_aside
        self.notes: list[Message] = []
        flag_index = self.table.find_column(*_PRIMARY_DIAGNOSIS_COLUMNS)
        primary_flags = None if flag_index is None else records.get_text(flag_index).to_pylist()
        self._text = {
            index: collapse_list_cells(self.table.header[index], self._normalize_numbers(index), primary_flags)
            for index in records.columns
        }
        self._mappings = dict(parse_mapping(self.table, mapping) for mapping in mappings)
        self._requested_fields: set[str] = set()
        self._validated_indexes: set[int] = set()
        self._column_names_by_field: dict[str, list[str]] = {}
        self.indexes_by_key: dict[str, int] = {}
        named_columns = [(index, name) for index, name in enumerate(self.table.header) if name]
        for index, name in named_columns:
            self.indexes_by_key.setdefault(normalize_column_name(name), index)
        self._indexes_by_tokens: dict[frozenset[str], int] = {}
        for index, name in named_columns:
            if self._text[index].null_count < len(records):
                unqualified_name = re.sub(_QUALIFIER_PATTERN, "", name)
                self.indexes_by_key.setdefault(normalize_column_name(unqualified_name), index)
                self._indexes_by_tokens.setdefault(tokenize_name(unqualified_name), index)

    @property
    def row_count(self) -> int:
        """The number of selected rows."""
        return len(self.records)

    @property
    def mapped_fields(self) -> list[str]:
        """The fields that the `map` option names."""
        return list(self._mappings)

    def get_column(self, index: int) -> Column:
        """Return the column at the 0-based `index`."""
        return Column(index, self.table.header[index], self._text[index].to_pylist())

    def count_filled_cells(self) -> NDArray[np.int64]:
        """Count the non-missing cells of each row."""
        counts = np.zeros(self.row_count, np.int64)
        for text in self._text.values():
            counts += text.is_valid().to_numpy(zero_copy_only=False)
        return counts

    def find_by_exact_name(self, key: str) -> list[Column]:
        """Find the column whose normalized name is `key`, as a list of at most one."""
        return [self.get_column(self.indexes_by_key[key])] if key in self.indexes_by_key else []

    def find_by_name(self, *keys: str) -> list[Column]:
        """Find the columns named `keys`, in the order of `keys`, and then those that spell one of them differently."""
        indexes = [self.indexes_by_key.get(key) for key in keys]
        indexes += [self._indexes_by_tokens.get(tokenize_name(key)) for key in keys]
        return [self.get_column(index) for index in dict.fromkeys(indexes) if index is not None]

    def find_by_token(self, tokens: Set[str]) -> Iterator[Column]:
        """Yield the non-empty columns whose names contain one of the canonical words `tokens`."""
        return (self.get_column(index) for name, index in self._indexes_by_tokens.items() if name & tokens)

    def find_for_field(self, field: str, *keys: str) -> list[Column]:
        """Return the column that is mapped to `field`, with its codes replaced, or else the columns named `keys`.

        Raises:
            InputError: The mapping omits a code, which would then merge with a listed one.
        """
        self._requested_fields.add(field)
        if field not in self._mappings:
            return self.find_by_name(*keys)
        index, values_by_code = self._mappings[field]
        if index is None:
            return []
        column = self.get_column(index)
        self._reject_unlisted_codes(field, column, values_by_code)
        recoded = (cell and values_by_code.get(normalize_code(cell), cell) for cell in column.values)
        values = [cell if cell and cell.lower() not in cells.MISSING else None for cell in recoded]
        return [Column(index, column.name, values, is_mapped=True, is_recoded=any(values_by_code.values()))]

    def record_sources(self, field: str, *columns: Column | None) -> None:
        """Record that `field` was read from `columns`. None and empty columns are ignored."""
        names = [column.name for column in columns if column and any(column.values)]
        if names:
            previous_names = self._column_names_by_field.get(field, ())
            self._column_names_by_field[field] = list(dict.fromkeys([*previous_names, *names]))

    def describe_field_sources(self) -> str | None:
        """List the recorded fields, each with its columns, or return None if there are none."""
        descriptions = [f"{field} ({', '.join(names)})" for field, names in self._column_names_by_field.items()]
        return f"Fields read from {self.table.path.name}: {', '.join(descriptions)}." if descriptions else None

    def require_known_mapped_fields(self) -> None:
        """Raise `UnknownNameError` if the `map` option names a field that no parser has requested."""
        if unknown_fields := self._mappings.keys() - self._requested_fields:
            valid_fields = [*self._requested_fields, "os_days", "os_months", "os_years", "os_event"]
            raise UnknownNameError("field to map", min(unknown_fields), valid_fields)

    def parse_number(self, column: Column, row: int) -> float | None:
        """Parse the cell of `column` in the 0-based `row`.

        Returns:
            The number, None if the cell is missing, or NaN if it is other text or infinite.

        Raises:
            InputError: A separator in the column may be either a decimal mark or a thousands separator.
        """
        cell = column.values[row]
        if cell is None or cells.is_missing(cell):
            return None
        self._reject_ambiguous_points(column)
        try:
            value = float(cell)
        except ValueError:
            if cells.is_number(cell):
                cause = "may have a decimal mark or a thousands separator. Save it without thousands separators"
                raise self.create_error(row, column, cause) from None
            return np.nan
        return value if np.isfinite(value) else np.nan

    def create_error(self, row: int, column: Column, cause: Message) -> InputError:
        """Create the error for the cell of `column` in the 0-based `row`. `cause` is a predicate of the cell."""
        return self.records.create_error(row, column.index, cause)

    def build_cell_table(self) -> pa.Table:
        """Build one row of `_store.cells` per non-missing cell. A repeated column name gets a numeric suffix."""
        tables = []
        name_counts: Counter[str] = Counter()
        for index, name in enumerate(self.table.header):
            name_counts[name] += 1
            attribute = name if name_counts[name] == 1 else f"{name}_{name_counts[name]}"
            rows = pc.indices_nonzero(self._text[index].is_valid()) if name else pa.array([], pa.uint64())
            attributes = pa.repeat(pa.scalar(attribute), len(rows))
            tables.append(pa.table({"record": rows, "attribute": attributes, "value": self._text[index].take(rows)}))
        return pa.concat_tables(tables)

    def _reject_unlisted_codes(self, field: str, column: Column, values_by_code: Mapping[str, str]) -> None:
        """Reject a numeric code or flag that is not listed and equals the replacement of another, as 1 does in 2=1."""
        codes_by_value = {
            _parse_code_number(value): code
            for code, value in values_by_code.items()
            if _parse_code_number(code) not in (None, _parse_code_number(value))
        }
        codes_by_value.pop(None, None)
        for row, cell in enumerate(column.values if codes_by_value else ()):
            is_unlisted = cell and normalize_code(cell) not in values_by_code
            if cell and is_unlisted and (merged_code := codes_by_value.get(_parse_code_number(cell))):
                listed_codes = ",".join(f"{code}={value}" for code, value in values_by_code.items())
                mapping = Option("map", f"{field}={column.name}:{listed_codes},{cell}=VALUE")
                cause = t"is not among the mapped codes, and would mean the same as {merged_code}. Pass {mapping}"
                raise self.create_error(row, column, cause)

    def _reject_ambiguous_points(self, column: Column) -> None:
        if column.index not in self._validated_indexes:
            self._validated_indexes.add(column.index)
            raw_cells = self.records.get_text(column.index).fill_null("").to_pylist()
            row = cells.find_ambiguous_point(raw_cells, self.table.decimal_comma)
            if row is not None:
                raise self.create_error(row, column, cells.AMBIGUOUS_POINT_CAUSE)

    def _normalize_numbers(self, index: int) -> pa.Array:
        """Rewrite a column of localized numbers with decimal points. An ambiguous column is returned unchanged."""
        text = self.records.get_text(index)
        localized = pc.unique(text.filter(pc.match_substring_regex(text, _LOCALIZED_NUMBER_PATTERN))).to_pylist()
        if not localized or not all(cells.is_number(cell.replace("\N{MINUS SIGN}", "-")) for cell in localized):
            return text
        try:
            return cells.normalize_decimal_separator(text, self.records.uses_decimal_comma(text))
        except cells.BadCellError:
            return text


def find_mapped_column(table: Table, target: str) -> tuple[int | None, str]:
    """Resolve the right-hand side of a mapping.

    Args:
        table: The table whose header is searched.
        target: `COLUMN[:CODES]`. A column name may contain colons, so the longest matching prefix is used.

    Returns:
        The column index, or None if no column matches, and the text of the codes.
    """
    colon_indexes = [index for index, character in enumerate(target) if character == ":"]
    for end in [len(target), *reversed(colon_indexes)]:
        name, codes = target[:end].strip(), target[end + 1 :]
        if name in table.header:
            return table.header.index(name), codes
        key = normalize_column_name(name)
        if key and (index := table.find_column(key)) is not None:
            return index, codes
    return None, ""


def parse_mapping(table: Table, mapping: str) -> tuple[str, _FieldMapping]:
    """Parse `FIELD=COLUMN[:CODE=VALUE,...]`. An empty COLUMN disables the field."""
    field, separator, target = (part.strip() for part in mapping.partition("="))
    if not separator:
        raise UsageError(t"{Option('map')} takes FIELD=COLUMN or FIELD=COLUMN:CODE=VALUE,..., not {mapping!r}.")
    if not target:
        return normalize_column_name(field), _FieldMapping(None, {})
    index, codes = find_mapped_column(table, target)
    if index is None:
        raise UnknownNameError(f"column of {table.path.name}", target.split(":")[0], filter(None, table.header))
    assignments = [assignment.rpartition("=") for assignment in codes.split(",") if assignment.strip()]
    if not all(separator for _, separator, _ in assignments):
        raise UsageError(t"{Option('map', mapping)}: give each code as CODE=VALUE, such as dead=1,alive=0.")
    values_by_code = {normalize_code(code): value.strip() for code, _, value in assignments}
    return normalize_column_name(field), _FieldMapping(index, values_by_code)


def normalize_code(cell: str) -> str:
    """Convert `cell` to lowercase, without the zero decimals or final period that an export may have added."""
    return re.sub(r"\.0*$", "", cell.strip().lower())


def _parse_code_number(cell: str) -> int | None:
    code = normalize_code(cell)
    return int(code) if re.fullmatch(r"[0-9]{1,9}", code) else FLAG_VALUES.get(code)
