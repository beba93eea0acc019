"""Selection of the files to load from a GEO series, which has one matrix per platform and may have supplements."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from methylhouse.ingest.directories import ARCHIVE_NAME_PATTERN, IDAT_NAME_PATTERN, select_array_files
from methylhouse.ingest.formats import geo, methylation
from methylhouse.ingest.formats.idat.pairs import contains_idat_files
from methylhouse.ingest.formats.identifiers import is_majority_match, is_probe
from methylhouse.ingest.limits import MATRIX_LIMITS
from methylhouse.ingest.options import CLINICAL_KIND, IDAT_KIND, Options
from methylhouse.ingest.table import open_table
from methylhouse.warehouse.assays import EXPRESSION, METHYLATION

_PROCESSED_NAME_PATTERN = r"(?i)processed|beta|normali[sz]ed"
_UNPROCESSED_NAME_PATTERN = (
    r"(?i)(?<![a-z])(non?|not|un|pre)[\W_]*(processed|normali[sz]ed)"
    r"|(?-i:(Non|Un)[-_]?([Pp]rocessed|[Nn]ormali[sz]ed))|(?<![a-z])(raw|m[\W_]?val)|signal|intensit"
)
_SIGNAL_COLUMN_PATTERN = r"(?i)un[\W_]*meth|signal[\W_]*a\b|beta"
_P_VALUE_NAME_PATTERN = r"(?i)detection|det[\W_]?p|(?<![a-z])p[\W_]?val"


class SeriesMatrix(NamedTuple):
    """The metadata of one series matrix.

    Attributes:
        path: The file.
        accession: The GPL accession of its platform, if it states one.
        array: The methylation array of that accession, if any.
        assay: The assay of its samples, or None if it is not supported, as for a SNP array.
        sample_ids: The GSM accessions.
        row_ids: The IDs of its first rows. Empty if the matrix has no values.
    """

    path: Path
    accession: str | None
    array: str | None
    assay: str | None
    sample_ids: list[str]
    row_ids: list[str]


class SeriesFile(NamedTuple):
    """A file of a series to load as `kind`, with `default_options` for the options that are not set."""

    path: Path
    kind: str
    default_options: Mapping[str, str] = frozendict()


def is_series_matrix(path: Path) -> bool:
    """Test whether `path` is named as a series matrix."""
    return "series_matrix" in path.name


def is_platform_table(path: Path) -> bool:
    """Test whether `path` is named as the annotation of a platform."""
    return path.name.startswith("GPL")


def is_idat_archive(path: Path) -> bool:
    """Test whether `path` is a tar archive of IDAT files, as a series' `_RAW.tar` may be."""
    return bool(ARCHIVE_NAME_PATTERN.fullmatch(path.name)) and contains_idat_files(path)


def is_processed_name(file_name: str) -> bool:
    """Test whether `file_name` indicates final values, unlike `non-normalized`, `unprocessed` or `signal`."""
    return bool(re.search(_PROCESSED_NAME_PATTERN, file_name)) and not re.search(_UNPROCESSED_NAME_PATTERN, file_name)


def read_series_matrix(path: Path, encoding: str | None) -> SeriesMatrix:
    """Read the metadata and first rows of the series matrix at `path`, which is in `encoding` or else UTF-8."""
    table = open_table(path, methylation.TABLE_SIGNATURE, encoding=encoding, limits=MATRIX_LIMITS)
    row_ids, array = [row[0] for row in table.head], geo.detect_platform(table)
    preamble = "\n".join(table.preamble)
    assay: str | None
    if array or (row_ids and is_probe(row_ids[0])):
        assay = METHYLATION.name
    else:
        assay = None if re.search(r"!Sample_molecule_ch1\W+genomic DNA", preamble) else EXPRESSION.name
    sample_ids = re.findall(r"GSM\d+", "".join(re.findall(r"!Sample_geo_accession.*", preamble)))
    return SeriesMatrix(path, geo.find_platform_accession(table), array, assay, sample_ids, row_ids)


def select_series_files(paths: Sequence[Path], options: Options) -> tuple[list[SeriesFile], dict[Path, str]]:
    """Select the files that hold the values and the sample characteristics of a series.

    Args:
        paths: The series matrices, platform tables and supplementary files.
        options: The options of the study.

    Returns:
        The files to load, and the reason for skipping each other matrix or supplementary file.
    """
    matrices = [read_series_matrix(path, options.encoding) for path in paths if is_series_matrix(path)]
    tables_by_accession = {re.split(r"\W|_", path.name)[0]: path for path in paths if is_platform_table(path)}
    files, skip_reasons = [], {}
    for matrix in matrices:
        gene_table = tables_by_accession.get(matrix.accession or "")
        if not matrix.row_ids:
            files.append(SeriesFile(matrix.path, CLINICAL_KIND))
        elif matrix.assay is None:
            skip_reasons[matrix.path] = "its platform measures DNA, but is not an Infinium methylation array"
        elif matrix.assay == EXPRESSION.name and gene_table:
            files.append(SeriesFile(matrix.path, matrix.assay, {"gene_table": str(gene_table)}))
        elif len(matrices) > 1 and not options.gene_table and _requires_gene_table(matrix):
            skip_reasons[matrix.path] = "no GPL table maps the probes of its platform to genes"
        else:
            files.append(SeriesFile(matrix.path, matrix.assay))

    supplements = [path for path in paths if not is_series_matrix(path) and not is_platform_table(path)]
    if all(matrix.row_ids for matrix in matrices):
        return files, skip_reasons | dict.fromkeys(supplements, "the series matrix has the values")
    value_files = _select_supplements(supplements, matrices, options.encoding)
    lacks_betas = any(matrix.assay == METHYLATION.name and not matrix.row_ids for matrix in matrices)
    if lacks_betas and all(file.kind != METHYLATION.name for file in value_files):
        raw_paths = [path for path in supplements if IDAT_NAME_PATTERN.fullmatch(path.name) or is_idat_archive(path)]
        value_files += [SeriesFile(path, IDAT_KIND) for path in select_array_files(raw_paths)]
    selected_paths = {file.path for file in value_files}
    unused_paths = [path for path in supplements if path not in selected_paths]
    return files + value_files, skip_reasons | dict.fromkeys(unused_paths, "not the series' values")


def _requires_gene_table(matrix: SeriesMatrix) -> bool:
    return matrix.assay == EXPRESSION.name and not is_majority_match(matrix.row_ids, geo.GENE_ID_PATTERN)


def _select_supplements(
    paths: Sequence[Path], matrices: Sequence[SeriesMatrix], encoding: str | None
) -> list[SeriesFile]:
    """Select, for each assay that the matrices do not provide, the processed files or else the unprocessed ones."""
    empty_matrices = [matrix for matrix in matrices if not matrix.row_ids]
    provided_assays = {matrix.assay for matrix in matrices} - {matrix.assay for matrix in empty_matrices}
    candidates = [
        SeriesFile(path, assay, _infer_platform_option(path, empty_matrices) if assay == METHYLATION.name else {})
        for path in paths
        if (assay := _detect_supplement_assay(path, encoding)) and assay not in provided_assays
    ]
    processed_assays = {file.kind for file in candidates if is_processed_name(file.path.name)}
    expected_assays = {matrix.assay for matrix in empty_matrices}
    return [
        file
        for file in candidates
        if is_processed_name(file.path.name)
        or (file.kind not in processed_assays and (not processed_assays or file.kind in expected_assays))
    ]


def _detect_supplement_assay(path: Path, encoding: str | None) -> str | None:
    """Return the assay whose values are in `path`, or None if it has none that can be loaded."""
    is_processed, is_unprocessed = is_processed_name(path.name), re.search(_UNPROCESSED_NAME_PATTERN, path.name)
    is_matrix = re.search(r"(?i)matrix|count", path.name) and not re.search(_P_VALUE_NAME_PATTERN, path.name)
    if not (is_processed or is_unprocessed or is_matrix) or re.search(r"\.(tar|tgz|idat)\b", path.name):
        return None
    table = open_table(path, methylation.TABLE_SIGNATURE, encoding=encoding, limits=MATRIX_LIMITS)
    if not table.head or not any(map(is_probe, table.head[0][:2])):
        return EXPRESSION.name
    # Unprocessed values are betas, or the signals from which the reader computes them, only if a name says so.
    has_named_measures = "beta" in path.name.lower() or re.search(_SIGNAL_COLUMN_PATTERN, "\t".join(table.header))
    return METHYLATION.name if has_named_measures or not is_unprocessed else None


def _infer_platform_option(path: Path, empty_matrices: Sequence[SeriesMatrix]) -> dict[str, str]:
    """Return the array of the platform that the name of `path` states, or else the only array without values."""
    accessions = re.findall(r"GPL\d+", path.name)
    arrays = {
        matrix.array for matrix in empty_matrices if matrix.array and (not accessions or matrix.accession in accessions)
    }
    return {"platform": arrays.pop()} if len(arrays) == 1 else {}
