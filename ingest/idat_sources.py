"""The sources of `ingest idat`: the arrays in directories and archives, and the sample sheets that name them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from methylhouse.ingest.directories import (
    ARCHIVE_NAME_PATTERN,
    IDAT_NAME_PATTERN,
    detect_kind,
    get_file_group,
    list_data_files,
)
from methylhouse.ingest.options import IDAT_KIND, SAMPLE_SHEET_KIND, Options, Source
from methylhouse.warehouse.errors import InputError, InvalidFilesError, UsageError
from methylhouse.warehouse.messages import Option
lazy from methylhouse.ingest.formats.clinical import ArrayReference, list_array_references

_SHEET_OPTIONS = ("where", "sheet", "map")


def plan_arrays(paths: Sequence[Path], cohort: str, options: Options) -> list[Source]:
    """Return the sources for the arguments of `ingest idat`.

    Args:
        paths: Directories, IDAT files, tar archives and sample sheets. A directory's own sheets are loaded too. If
            only sheets are given, their rows select the arrays.
        cohort: The cohort to load into.
        options: Each source receives those that apply to it.

    Raises:
        InputError: A path does not exist, or a row of a sheet has no files.
        UsageError: An option does not apply.
    """
    Source(IDAT_KIND, Path(), cohort, options)  # validates the options
    array_options = replace(options, where=None, sheet=None, map=(), encoding=None)
    sheet_options = replace(options.for_kind(SAMPLE_SHEET_KIND), tissue=None)
    paths = [path.expanduser().absolute() for path in paths]
    if missing_paths := [path for path in paths if not path.exists()]:
        raise InputError("there is no such file or directory.", path=missing_paths[0])
    sheets = [path for path in paths if _is_sheet(path)]
    sources = [Source(SAMPLE_SHEET_KIND, sheet, cohort, sheet_options) for sheet in sheets]
    for path in paths:
        if path in sheets:
            if len(sheets) == len(paths):
                sources.append(Source(IDAT_KIND, path, cohort, array_options, _find_listed_files(path, sheet_options)))
            continue
        # Not resolved, because the target of a link may lack the channel in its name.
        sources.append(Source(IDAT_KIND, path, cohort, array_options, None if path.is_dir() else (path,)))
        if path.is_dir() and not sheets:
            own_sheets = tuple(file for file in list_data_files(path) if detect_kind(file) == SAMPLE_SHEET_KIND)
            sources += [Source(SAMPLE_SHEET_KIND, path, cohort, sheet_options, own_sheets)] if own_sheets else []
    unused_options = [name for name in _SHEET_OPTIONS if getattr(options, name)]
    if unused_options and all(source.kind == IDAT_KIND for source in sources):
        raise UsageError(t"{Option(unused_options[0])} applies to a sample sheet, but none is among the paths.")
    return sources


def _is_sheet(path: Path) -> bool:
    return not (path.is_dir() or ".idat" in path.name.lower() or ARCHIVE_NAME_PATTERN.fullmatch(path.name))


def _find_listed_files(sheet: Path, options: Options) -> tuple[Path, ...]:
    """Return a file of each array of `sheet`: at its row's path, or else by name in or below the sheet's directory."""
    paths_by_name = defaultdict(list)
    for path in list_data_files(sheet.parent):
        if match := IDAT_NAME_PATTERN.fullmatch(path.name):
            for name in dict.fromkeys(
                [match["array"], *re.findall(r"^GSM\d+|\d{9,}_(?:R\d\dC\d\d|[A-L]$)", match["array"])]
            ):
                paths_by_name[name].append(path)
    files, errors = [], []
    for reference in list_array_references(sheet, options):
        if matches := _match_reference(reference, sheet.parent, paths_by_name):
            files += matches
        else:
            cause = (
                f"no IDAT files of {reference.names[0]} are in or below {sheet.parent}. Add them, or remove the row."
            )
            errors.append(InputError(cause, path=sheet, line=reference.line))
    if errors:
        raise InvalidFilesError.from_errors(errors)
    if not files:
        raise InputError("it names no array. Add Sentrix_ID and Sentrix_Position, or Basename.", path=sheet)
    return tuple(files)


def _match_reference(reference: ArrayReference, directory: Path, paths_by_name: dict[str, list[Path]]) -> list[Path]:
    for name in reference.names:
        prefix = directory / IDAT_NAME_PATTERN.sub(r"\g<array>", name.replace("\\", "/"))
        stated_paths = [path for path in get_file_group(Path(f"{prefix}_Grn.idat")) if path.exists()]
        if matches := stated_paths or paths_by_name.get(prefix.name):
            return matches
    return []
