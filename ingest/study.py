"""Detection of the sources in a study directory: a GDC download, a cBioPortal study, a GEO series or plain files."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from methylhouse.ingest import directories, geo_series
from methylhouse.ingest.formats import cbioportal, gdc
from methylhouse.ingest.formats.clinical import open_clinical_table
from methylhouse.ingest.formats.clinical.columns import find_mapped_column
from methylhouse.ingest.formats.copy_number.selection import list_redundant_files
from methylhouse.ingest.formats.mutation_columns import KEYS_BY_FIELD, create_signature
from methylhouse.ingest.options import (
    CLINICAL_KIND,
    COHORT_KINDS,
    GENOMES,
    IDAT_KIND,
    Options,
    Source,
    is_option_applicable,
)
from methylhouse.ingest.table import Table, normalize_column_name, open_table
from methylhouse.warehouse.assays import ASSAYS, COPY_NUMBER, EXPRESSION, METHYLATION, MUTATIONS, Storage
from methylhouse.warehouse.errors import InputError, UsageError
from methylhouse.warehouse.messages import Option

_MAX_LISTED_FILES = 3
# The part of a profile and the unit, by `datatype`. A unit of None is inferred.
_CBIOPORTAL_COPY_NUMBER_TYPES = frozendict(
    {
        "SEG": ("segments", None),
        "DISCRETE": ("calls", "call"),
        "DISCRETE_LONG": ("calls", "call"),
        "LOG2-VALUE": ("values", None),
        "CONTINUOUS": ("values", None),
    }
)


@dataclass
class _Classification:
    """The files to load by kind, notes on the skipped files, and the default options of single files."""

    paths_by_kind: defaultdict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)
    defaults_by_path: dict[Path, Mapping[str, str]] = field(default_factory=dict)

    def add_note(self, description: str, paths: Sequence[Path]) -> None:
        """Add a note that lists the first names of `paths`, unless there are none."""
        if paths:
            names = ", ".join(path.name for path in paths[:_MAX_LISTED_FILES])
            remainder = f" and {len(paths) - _MAX_LISTED_FILES:,} more" if len(paths) > _MAX_LISTED_FILES else ""
            self.notes.append(f"{description}: {names}{remainder}.")


def plan_study(directory: Path, cohort: str, options: Options) -> tuple[list[Source], list[str]]:
    """Detect the sources in a study directory.

    Args:
        directory: The directory, which is searched recursively.
        cohort: The cohort to load into.
        options: The options of the study. Each source receives those that apply to it.

    Returns:
        The sources, and notes on the skipped files.

    Raises:
        InputError: `directory` is not a directory, or contains no supported file.
        UsageError: A mapping in `options.map` names a column that no table has.
    """
    directory = directory.expanduser().resolve()
    if not directory.is_dir():
        raise InputError(
            "this is not a directory. Unpack an archive first, or load a single file by its kind.", path=directory
        )
    paths = directories.list_data_files(directory)
    meta_files = cbioportal.read_meta_files(directory)
    if meta_files:
        classification = _classify_cbioportal_files(directory, meta_files)
    elif any(map(geo_series.is_series_matrix, paths)):
        classification = _classify_geo_files(paths, options)
    else:
        classification = _classify_by_name(paths)
    md5_by_path, missing_paths = _match_published_checksums(directory, paths)
    classification.add_note("In the manifest but not in the directory, so the download is incomplete", missing_paths)

    sources = []
    for kind in COHORT_KINDS:
        kind_options = options.for_kind(kind, **_infer_options(kind, directory, paths, is_cbioportal=bool(meta_files)))
        for file_options, group in _group_by_options(classification, kind, kind_options).items():
            sources.append(Source(kind, directory, cohort, file_options, tuple(group), md5_by_path))
    if unused_mappings := set(options.map).difference(*(source.options.map for source in sources)):
        raise UsageError(
            t"{Option('map', min(unused_mappings))}: no clinical or mutation table in {directory} has that column."
        )
    if not sources:
        raise InputError(" ".join(["nothing here can be loaded.", *classification.notes]), path=directory)
    return sources, classification.notes


def _infer_options(kind: str, directory: Path, paths: Sequence[Path], *, is_cbioportal: bool) -> dict[str, object]:
    """Infer the default options of `kind` from the study's auxiliary files."""
    if is_option_applicable("sequenced", kind):
        return {"sequenced": cbioportal.read_sequenced_samples(directory)}
    if is_cbioportal:
        return {"tissue": "tumor"}  # cBioPortal has no normal samples
    platform_paths = list(filter(geo_series.is_platform_table, paths))
    if is_option_applicable("gene_table", kind) and len(platform_paths) == 1:
        return {"gene_table": str(platform_paths[0])}
    return {}


def _group_by_options(classification: _Classification, kind: str, options: Options) -> dict[Options, list[Path]]:
    """Group the files of `kind` by the mappings whose columns they have, skipping empty clinical tables."""
    is_assay = kind in (*ASSAYS, IDAT_KIND)
    paths_by_options = defaultdict(list)
    for path in classification.paths_by_kind[kind]:
        mappings: tuple[str, ...] = ()
        if kind == MUTATIONS.name and options.map:
            table = open_table(path, create_signature(options.map), encoding=options.encoding)
            mappings = tuple(
                mapping
                for mapping in options.map
                if _is_call_mapping(mapping) and _is_mapping_applicable(mapping, table)
            )
        elif not is_assay or (options.map and geo_series.is_series_matrix(path)):
            table = open_clinical_table(path, partial(open_table, path, encoding=options.encoding))
            if not table.head:
                classification.notes.append(f"Skipped {path.name}: it has no rows.")
                continue
            mappings = tuple(
                mapping
                for mapping in options.map
                if not _is_call_mapping(mapping) and _is_mapping_applicable(mapping, table)
            )
        file_options = options.for_kind(kind, **classification.defaults_by_path.get(path, {}))
        paths_by_options[replace(file_options, map=mappings, tissue=options.tissue if is_assay else None)].append(path)
    return paths_by_options


def _is_call_mapping(mapping: str) -> bool:
    """Test whether `mapping` names a field of mutation tables that clinical tables do not have."""
    return normalize_column_name(mapping.partition("=")[0]) in KEYS_BY_FIELD.keys() - {"sample"}


def _is_mapping_applicable(mapping: str, table: Table) -> bool:
    column = mapping.partition("=")[2].strip()
    return not column or find_mapped_column(table, column)[0] is not None


def _classify_by_name(paths: Sequence[Path]) -> _Classification:
    classification = _Classification()
    unrecognized_paths = []
    for path in paths:
        if kind := IDAT_KIND if geo_series.is_idat_archive(path) else directories.detect_kind(path):
            classification.paths_by_kind[kind].append(path)
        else:
            unrecognized_paths.append(path)
    classification.add_note("Skipped, as their names do not say what they hold", unrecognized_paths)

    copy_number_paths = classification.paths_by_kind[COPY_NUMBER.name]
    other_workflow_paths = dict.fromkeys(list_redundant_files(copy_number_paths))
    copy_number_paths[:] = [path for path in copy_number_paths if path not in other_workflow_paths]
    classification.add_note("Skipped, as copy number from another workflow", list(other_workflow_paths))
    if classification.paths_by_kind[METHYLATION.name]:
        raw_paths = classification.paths_by_kind.pop(IDAT_KIND, [])
        classification.add_note("Skipped, as other files have betas (`ingest idat` loads these)", raw_paths)
    elif IDAT_KIND in classification.paths_by_kind:
        classification.paths_by_kind[IDAT_KIND] = directories.select_array_files(
            classification.paths_by_kind[IDAT_KIND]
        )

    # Older GDC releases provide each sample as counts, FPKM and FPKM-UQ, which are preferred in that order.
    expression_paths = classification.paths_by_kind[EXPRESSION.name]
    redundant_paths = [path for path in expression_paths if ".FPKM" in path.name]
    if not any(".htseq.counts" in path.name for path in expression_paths):
        redundant_paths = [path for path in redundant_paths if "-UQ" in path.name]
    if len(redundant_paths) < len(expression_paths):
        expression_paths[:] = [path for path in expression_paths if path not in redundant_paths]
        classification.add_note("Skipped, as the same samples in another unit", redundant_paths)
    return classification


def _classify_geo_files(paths: Sequence[Path], options: Options) -> _Classification:
    classification = _Classification()
    files, skip_reasons = geo_series.select_series_files(paths, options)
    for file in files:
        classification.paths_by_kind[file.kind].append(file.path)
        classification.defaults_by_path[file.path] = file.default_options
    for reason in dict.fromkeys(skip_reasons.values()):
        classification.add_note(f"Skipped, as {reason}", [path for path in paths if skip_reasons.get(path) == reason])
    return classification


def _classify_cbioportal_files(directory: Path, meta_files: Sequence[Mapping[str, str]]) -> _Classification:
    """Classify the data files that `meta_files` describe, selecting one profile of each matrix assay."""
    classification = _Classification()
    copy_number_paths: dict[str, Path] = {}
    for meta in sorted(meta_files, key=_is_preferred_profile, reverse=True):
        path = directory / Path(meta["data_filename"]).name
        kind, skip_reason = _detect_cbioportal_kind(path, meta)
        if not path.exists():
            skip_reason = "it is not in the directory"
        elif kind and kind in ASSAYS and ASSAYS[kind].storage is Storage.MATRIX and classification.paths_by_kind[kind]:
            skip_reason = f"{classification.paths_by_kind[kind][0].name} gives the {kind}"
        elif kind == COPY_NUMBER.name:
            skip_reason = _add_copy_number_profile(classification, path, meta, copy_number_paths)
        if kind and not skip_reason:
            classification.paths_by_kind[kind].append(path)
        else:
            classification.notes.append(f"Skipped {path.name}: {skip_reason}.")
    return classification


def _add_copy_number_profile(
    classification: _Classification, path: Path, meta: Mapping[str, str], paths_by_part: dict[str, Path]
) -> str | None:
    """Record `path` in `paths_by_part` with the options that `meta` states, or return the reason for skipping it."""
    part, unit = _CBIOPORTAL_COPY_NUMBER_TYPES[meta["datatype"]]
    if paths_by_part.setdefault(part, path) != path:
        return f"{paths_by_part[part].name} gives the copy number {part}"
    defaults = {"unit": unit, "genome": GENOMES.get(meta.get("reference_genome_id", "").lower())}
    classification.defaults_by_path[path] = {name: value for name, value in defaults.items() if value}
    return None


def _is_preferred_profile(meta: Mapping[str, str]) -> bool:
    """Test for RNA-seq, which is preferred to arrays, or for 450K, which is preferred to other methylation arrays."""
    return bool(re.search(r"(?i)rna_?seq|_hm450$", meta.get("stable_id", "").replace("hm27_hm450", "")))


def _detect_cbioportal_kind(path: Path, meta: Mapping[str, str]) -> tuple[str, None] | tuple[None, str]:
    """Return either the kind of the data file `path` or the reason for skipping it."""
    profile_type = meta.get("generic_assay_type") or meta.get("genetic_alteration_type", "")
    match profile_type:
        case "CLINICAL" if meta.get("datatype", "").endswith("_ATTRIBUTES"):
            return CLINICAL_KIND, None
        case "MUTATION_EXTENDED":
            return MUTATIONS.name, None
        case "COPY_NUMBER_ALTERATION" if meta.get("datatype") in _CBIOPORTAL_COPY_NUMBER_TYPES:
            return COPY_NUMBER.name, None
        case "MRNA_EXPRESSION" if "mirna" not in path.name.lower():
            if cbioportal.contains_z_scores(path.name, meta):
                return None, "it holds z scores"
            return EXPRESSION.name, None
        case "METHYLATION" if "generic_assay_type" in meta:
            return METHYLATION.name, None
        case "METHYLATION":
            return None, "it has for each gene the probe most anti-correlated with expression, which biases any test"
        case _:
            return None, f"methylhouse does not use {profile_type or 'it'}"


def _match_published_checksums(directory: Path, paths: Sequence[Path]) -> tuple[dict[Path, str], list[Path]]:
    """Return the MD5 checksum of each of `paths` that a GDC manifest lists, and the listed files that are missing."""
    manifest_pattern = rf"{directories.MANIFEST_PATTERN}\.txt|metadata.*\.json"
    md5_by_id_and_name: dict[tuple[str | None, str], str] = {}
    for path in sorted(directory.rglob("*")):
        if re.fullmatch(manifest_pattern, path.name.lower()):
            md5_by_id_and_name |= gdc.read_checksums(path)
    md5_by_name = {name: md5 for (_, name), md5 in md5_by_id_and_name.items()}
    md5_by_path = {
        path: md5_by_id_and_name.get((path.parent.name, path.name), md5_by_name[path.name])
        for path in paths
        if path.name in md5_by_name
    }
    present_names = {path.name.removesuffix(".gz") for path in paths}
    missing_paths = [
        Path(name)
        for name in md5_by_name
        if name.removesuffix(".gz") not in present_names and directories.detect_kind(Path(name))
    ]
    return md5_by_path, missing_paths
