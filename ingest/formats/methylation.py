"""Methylation tables of beta values, M values or signal intensities."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from methylhouse.ingest.formats import geo, sample_columns, wide
from methylhouse.ingest.formats.identifiers import (
    PROBE_PATTERN,
    REPLICATE_SUFFIX_PATTERN,
    get_file_keys,
    infer_sample_id,
    is_majority_match,
    is_probe,
    strip_replicate_suffixes,
)
from methylhouse.ingest.matrix import FeatureIds, Layout, ValueConverter, compute_row_means
from methylhouse.ingest.reader import Aliquot, ParseResult, ReadRequest
from methylhouse.ingest.table import Table, cells, normalize_column_name
from methylhouse.ingest.table.sniff import TableSignature
from methylhouse.warehouse.errors import InputError
from methylhouse.warehouse.matrices import Float32Array
from methylhouse.warehouse.messages import Option

_BETA_TOLERANCE = 0.005  # Normalization leaves some betas just outside 0 to 1; these round to the limit.
_SIGNAL_OFFSET = 100  # Illumina's definition: beta = M / (M + U + 100)

# A column name starts or ends with a measure, and the remainder is the sample.
_MEASURE_PATTERNS = frozendict(
    p=r"detection[\W_]*p[\W_]*(val(ue)?s?)?|det[\W_]*p(val)?|p[\W_]*val(ue)?",
    unmethylated=r"un[\W_]*meth(ylated)?([\W_]*(signal|intensity))?|signal[\W_]*a",
    methylated=r"meth(ylated)?([\W_]*(signal|intensity))?|signal[\W_]*b",
    beta=r"(avg[\W_]*)?betas?([\W_]*values?)?",
)
_ANY_MEASURE_PATTERN = "|".join(f"(?P<{measure}>{pattern})" for measure, pattern in _MEASURE_PATTERNS.items())
_MEASURE_SUFFIX_PATTERN = re.compile(rf"(?:(?P<sample>.*?)[\W_]+)??(?:{_ANY_MEASURE_PATTERN})(\.+\d+)?", re.IGNORECASE)
_MEASURE_PREFIX_PATTERN = re.compile(rf"(?:{_ANY_MEASURE_PATTERN})[\W_]+(?P<sample>.+)", re.IGNORECASE)
_ID_COLUMNS = ("probe", "probe_id", "id_ref", "targetid", "ilmnid", "cpg", "hybridization_ref", "entity_stable_id")
_PLATFORM_NAME_PATTERNS = frozendict(
    {"27K": r"methylation_?27|hm27\b(?!_hm450)", "450K": r"(?<!hm27_)(methylation_?|hm)450"}
)
_PLATFORM_PROBE_COUNTS = frozendict(
    {
        "27K": range(24_000, 27_579),
        "450K": range(300_000, 486_500),
        "EPIC": range(600_000, 870_000),
        "EPICv2": range(870_000, 940_000),
    }
)


def _are_probes(values: Sequence[str]) -> bool:
    return is_majority_match(values, f"(?i){PROBE_PATTERN}")


def _is_data_row(row: list[str]) -> bool:
    return is_probe(row[0]) and not any(map(is_probe, row[1:3]))


def _has_one_probe_id(row: list[str]) -> bool:
    return sum(map(is_probe, {*row[:3], row[-1]})) == 1 and not _are_probes(row[1:50])


def _is_header_row(row: list[str], following_rows: Sequence[list[str]]) -> bool:
    """Test whether `row` lists probes, starts with an ID label, or names the columns of the probe rows after it."""
    if _are_probes(row[1:50]) or (normalize_column_name(row[0]) in _ID_COLUMNS and any(row[1:])):
        return True
    data_rows = following_rows[wide.count_subheader_rows(following_rows) :]
    if not any(map(_has_one_probe_id, data_rows)):
        return False
    first_row = data_rows[0]
    return (_has_one_probe_id(first_row) or wide.is_value_row(first_row)) and wide.is_header_of(row, first_row)


TABLE_SIGNATURE = TableSignature(_is_header_row, _is_data_row, wide.count_subheader_rows)


def read_methylation(request: ReadRequest) -> ParseResult:
    """Parse the methylation file of `request` into its spool, as beta values.

    Raises:
        InputError: The layout is invalid, the rows are not Infinium probes, or a beta is outside [0, 1].
    """
    table = request.open_table(TABLE_SIGNATURE)
    wide.require_data_rows(table)
    undetected_counts: list[int] = []
    clipped_counts: list[int] = []
    layout = _detect_layout(request, table, undetected_counts.append, clipped_counts.append)
    matrix, result = wide.parse_matrix(request, table, layout)
    if len(matrix.skipped_ids) > result.row_count:
        raise _create_non_probe_error(table, matrix.skipped_ids)
    if "" in matrix.skipped_ids:
        raise table.create_error("a row has values but no probe ID. Add the ID, or remove the row")

    example = f" (such as {matrix.skipped_ids[0]})" if matrix.skipped_ids else ""
    result.set_aside += Counter(
        {
            f"rows that are not probes{example}": len(matrix.skipped_ids),
            f"values with a detection p above {request.options.detection_p}, stored as NULL": sum(undetected_counts),
            f"betas up to {_BETA_TOLERANCE} outside 0 to 1, stored as 0 or 1": sum(clipped_counts),
        }
    )
    if matrix.merged_count:
        result.notes.append("Replicates of a probe were averaged, under its ID without the suffix.")
    platform = request.options.platform or _detect_platform(table, result.row_count)
    file_keys = get_file_keys(request.path, matrix.samples)
    result.aliquots = [
        Aliquot(sample, file_keys, location, platform, "beta", tissue=request.options.tissue)
        for sample, location in zip(matrix.samples, matrix.locations, strict=True)
    ]
    return result


def _detect_layout(
    request: ReadRequest, table: Table, report_undetected: Callable[[int], None], report_clipped: Callable[[int], None]
) -> Layout:
    """Detect the layout of `table`.

    For each chunk, `report_undetected` receives the count of values above `detection_p`, and `report_clipped` the count
    of betas that were clipped to [0, 1].
    """
    convert_to_betas = _convert_m_values if request.options.unit == "m" else partial(_validate_betas, report_clipped)
    create_layout = partial(
        Layout, parse_ids=_parse_probe_ids, convert_values=convert_to_betas, merge_rows=_average_replicates
    )
    if request.options.samples_in_rows or _are_probes(table.header[1:][-50:]) or _are_probes(table.header[1:50]):
        probe_columns = [column for column, name in enumerate(table.header) if is_probe(name)]
        sample_column = table.find_column("sample_id", "sample", "sample_name", "id") or 0
        if not probe_columns or probe_columns[0] == sample_column:
            raise table.create_error("with samples in rows, the first column must name them and the header the probes")
        return create_layout("samples in rows", [], [sample_column], probe_columns)

    probe_column = _find_probe_column(table)
    if table.subheader:
        measures = map(normalize_column_name, table.subheader[0])
        columns = [column for column, measure in enumerate(measures) if measure in ("beta_value", "beta")]
        if not columns:
            raise table.create_error("no column of the second header row is Beta_value")
        return create_layout("TCGA level 3", [table.header[column] for column in columns], [probe_column], columns)

    columns = wide.find_value_columns(table, [probe_column])
    if not any(table.header):
        if len(columns) > 1:
            raise table.create_error(wide.MISSING_HEADER_CAUSE)
        if probe_column == len(table.header) - 1:
            raise table.create_error("no column of betas follows the probes")
        return create_layout(
            wide.PER_SAMPLE_FORMAT, [infer_sample_id(request.path)], [probe_column], [probe_column + 1]
        )

    columns = _select_sample_columns(table, columns)
    columns_by_sample = _group_measure_columns(table, columns)
    if not columns_by_sample:
        return create_layout("beta matrix", [table.header[column] for column in columns], [probe_column], columns)

    measure_names = _select_measures(table, columns_by_sample)
    table.upper_bound_columns = frozenset(measures["p"] for measures in columns_by_sample.values() if "p" in measures)
    format_name = "betas" if "beta" in measure_names else "signal intensities"
    return create_layout(
        f"{format_name} with detection p values" if "p" in measure_names else format_name,
        [infer_sample_id(request.path)] if list(columns_by_sample) == [""] else list(columns_by_sample),
        [probe_column],
        [measures[measure] for measure in measure_names for measures in columns_by_sample.values()],
        convert_values=_MeasureConverter(
            measure_names, convert_to_betas, request.options.detection_p, report_undetected
        ),
    )


def _find_probe_column(table: Table) -> int:
    """Find the probe IDs among the first three columns and the last."""
    last_column = len(table.header) - 1
    for column in (0, 1, 2, last_column):
        if column <= last_column and _are_probes(table.sample_column(column)):
            return column
    raise _create_non_probe_error(table, table.sample_column(0))


def _select_sample_columns(table: Table, columns: Sequence[int]) -> list[int]:
    """Select the `columns` of samples, with their detection p values but without the p values of a test."""
    names = dict(zip(columns, _parse_column_names(table, columns), strict=True))
    p_columns = {
        column
        for column, (_, measure) in names.items()
        if measure == "p" and not sample_columns.is_test_result(table.keys[column])
    }
    selected = sample_columns.select_sample_columns(table, [column for column in columns if column not in p_columns])
    samples = {
        sample or ("" if measure else table.header[column])
        for column in selected
        for sample, measure in [names[column]]
    }
    is_one_per_sample = len(p_columns) >= len(samples) and not sample_columns.has_test_results(table)
    detection_columns = [
        column
        for column in p_columns
        if is_one_per_sample or "det" in table.keys[column] or names[column][0] in samples
    ]
    return sorted([*selected, *detection_columns]) if selected else []


def _parse_column_names(table: Table, columns: Sequence[int]) -> list[tuple[str | None, str | None]]:
    """Split the name of each of `columns` into its sample and measure. Either is None if the name lacks it."""
    matches = [
        _MEASURE_SUFFIX_PATTERN.fullmatch("beta" if table.keys[column] == "value" else table.header[column])
        for column in columns
    ]
    prefix_matches = [
        match or _MEASURE_PREFIX_PATTERN.fullmatch(table.header[column])
        for column, match in zip(columns, matches, strict=True)
    ]
    # A prefix counts only with detection p values or signals: beta_1 alone may be a sample name.
    if any(match and match["p"] for match in prefix_matches) or all(
        match and not match["beta"] for match in prefix_matches
    ):
        matches = prefix_matches
    return [
        (match["sample"], next(measure for measure in _MEASURE_PATTERNS if match[measure])) if match else (None, None)
        for match in matches
    ]


def _group_measure_columns(table: Table, columns: Sequence[int]) -> dict[str, dict[str, int]]:
    """Map each sample to its columns by measure. The result is empty for a plain beta matrix.

    A column that names only a measure, such as "Detection Pval", belongs to the preceding sample.
    """
    parsed_names = _parse_column_names(table, columns)
    measures = {measure for _, measure in parsed_names}
    has_bare_measure = any(measure and not sample for sample, measure in parsed_names)
    is_plain_matrix = None in measures and "p" not in measures and not has_bare_measure
    if is_plain_matrix or measures <= {None} or measures == {"methylated"}:
        return {}
    columns_by_sample: dict[str, dict[str, int]] = {}
    current_sample = ""
    for column, (sample, measure) in zip(columns, parsed_names, strict=True):
        if measure is None:
            if measures & {"beta", "methylated"}:
                continue  # annotation, such as bead counts or coordinates
            current_sample, measure = table.header[column], "beta"
        elif sample:
            current_sample = sample
        measure_columns = columns_by_sample.setdefault(current_sample, {})
        if measure in measure_columns:
            raise table.create_error(
                f"sample {current_sample} has two columns like {table.header[column]}. Name each sample once"
            )
        measure_columns[measure] = column
    return columns_by_sample


def _select_measures(table: Table, columns_by_sample: dict[str, dict[str, int]]) -> list[str]:
    """Select betas or else signals, and detection p values if present. Every sample must have each of them."""
    available_measures = {measure for columns in columns_by_sample.values() for measure in columns}
    measures = ["beta"] if "beta" in available_measures else ["methylated", "unmethylated"]
    if "p" in available_measures:
        measures.append("p")
    for sample, columns in columns_by_sample.items():
        if missing_measures := [measure for measure in measures if measure not in columns]:
            description = "detection p" if missing_measures[0] == "p" else missing_measures[0]
            raise table.create_error(f"sample {sample} has no {description} column")
    return measures


@dataclass(frozen=True)
class _MeasureConverter:
    """Converts values of shape (rows, measures * samples), grouped by measure, to betas of shape (rows, samples)."""

    measures: Sequence[str]
    convert_to_betas: ValueConverter
    detection_p: float
    report_undetected: Callable[[int], None]

    def __call__(self, values: Float32Array) -> Float32Array:
        blocks = dict(zip(self.measures, np.split(values, len(self.measures), axis=1), strict=True))
        if "beta" in blocks:
            try:
                betas = self.convert_to_betas(blocks["beta"])
            except cells.BadCellError as error:
                row, column = divmod(error.index, blocks["beta"].shape[1])
                raise cells.BadCellError(row * values.shape[1] + column, error.cause) from None
        else:
            methylated = np.maximum(blocks["methylated"], 0, dtype=float)
            unmethylated = np.maximum(blocks["unmethylated"], 0, dtype=float)
            betas = (methylated / (methylated + unmethylated + _SIGNAL_OFFSET)).astype(np.float32)
        if "p" not in blocks:
            return betas
        is_undetected = (blocks["p"] > np.float32(self.detection_p)) & ~np.isnan(betas)
        self.report_undetected(int(is_undetected.sum()))
        return np.where(is_undetected, np.float32("nan"), betas)


def _parse_probe_ids(columns: Sequence[pa.Array]) -> FeatureIds:
    """Normalize a column of probe IDs. The feature is the ID without its replicate suffix, or NULL for other text."""
    raw_ids = columns[0]
    # Nearly every ID is "cg" and digits, which these kernels test much faster than a regular expression does.
    has_digits = pc.ascii_is_decimal(pc.binary_slice(raw_ids.cast(pa.binary()), 2, 99).view(pa.string()))
    is_irregular = pc.invert(pc.and_(pc.starts_with(raw_ids, "cg"), has_digits))
    if not pc.any(is_irregular).as_py():
        return FeatureIds(raw_ids, raw_ids)
    normalized_ids = cells.normalize_text(raw_ids.filter(is_irregular))
    probe_ids = pc.if_else(cells.match_pattern(normalized_ids, f"(?i:{PROBE_PATTERN})"), normalized_ids, None)
    probe_ids = strip_replicate_suffixes(pc.replace_substring_regex(probe_ids, "^C[Gg]", "cg"))
    return FeatureIds(
        pc.replace_with_mask(raw_ids, is_irregular, normalized_ids),
        pc.replace_with_mask(raw_ids, is_irregular, probe_ids),
    )


def _validate_betas(report_clipped: Callable[[int], None], betas: Float32Array) -> Float32Array:
    if not betas.size or not (np.fmin.reduce(betas, axis=None) < 0 or np.fmax.reduce(betas, axis=None) > 1):
        return betas
    if (is_invalid := (betas < -_BETA_TOLERANCE) | (betas > 1 + _BETA_TOLERANCE)).any():
        raise cells.BadCellError(
            int(is_invalid.argmax()),
            t"is outside 0 to 1, so it is not a beta value. Correct it or, for M values, pass {Option('unit', 'm')}",
        )
    report_clipped(int(np.count_nonzero((betas < 0) | (betas > 1))))
    return np.clip(betas, 0, 1)


def _convert_m_values(m_values: Float32Array) -> Float32Array:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp2(-m_values.astype(float))), np.float32)


def _average_replicates(betas: Float32Array) -> Float32Array:
    return compute_row_means(betas.T)


def _create_non_probe_error(table: Table, row_ids: Sequence[str]) -> InputError:
    """Create the error for a table whose `row_ids` are not Infinium probe IDs."""
    if table.find_column("hugo_symbol", "entrez_gene_id", "gene") is not None:
        return table.create_error(
            "this is methylation by gene, not by probe. cBioPortal keeps for each gene the probe most anti-correlated "
            "with expression, which biases any test of silencing. Load a probe-level file"
        )
    example = row_ids[0] if row_ids else ""
    if is_majority_match(row_ids, r".+_[EP]\d+_[FR]"):
        return table.create_error(
            f"IDs such as {example} are of the GoldenGate array. Only Infinium arrays (27K, 450K, EPIC) are supported"
        )
    return table.create_error(f"its row IDs, such as {example!r}, are not Infinium probe IDs, such as cg00000029")


def _detect_platform(table: Table, probe_count: int) -> str | None:
    """Detect the array from the GEO accession, the replicate suffixes, the file name or else `probe_count`."""
    if platform := geo.detect_platform(table):
        return platform
    if any(re.search(REPLICATE_SUFFIX_PATTERN, cell) for cell in (*table.head[0][:3], table.header[-1])):
        return "EPICv2"
    for platform, pattern in _PLATFORM_NAME_PATTERNS.items():
        if re.search(pattern, table.path.name, re.IGNORECASE):
            return platform
    return next((platform for platform, counts in _PLATFORM_PROBE_COUNTS.items() if probe_count in counts), None)
