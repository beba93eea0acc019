"""Resolution of the sources in a configuration to local files."""

import glob
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from methylhouse.ingest.directories import find_string_info_files, list_data_files
from methylhouse.ingest.idat_sources import plan_arrays
from methylhouse.ingest.options import ADDRESSES_KIND, IDAT_KIND, Options, Source
from methylhouse.ingest.services.remote import Download, Offer, RemoteSource
from methylhouse.operations.config_file import Config, ReferenceConfig, SourceConfig
from methylhouse.warehouse.assays import ASSAYS
from methylhouse.warehouse.errors import InputError, UsageError
from methylhouse.warehouse.messages import Message

# Lazy, so that a sync of local files does not import the HTTP client.
lazy from methylhouse.ingest.services import gdc, geo, references, web, xena
lazy from methylhouse.ingest.services.download import Downloader
lazy from methylhouse.ingest.study import plan_study

type DownloaderFactory = Callable[[], Downloader]


class ResolvedFiles(NamedTuple):
    """The local files of a declared source.

    Attributes:
        sources: The sources to load.
        notes: Notes on skipped files.
        list_offers: Returns what the service publishes, if the files were downloaded.
    """

    sources: Sequence[Source]
    notes: Sequence[Message] = ()
    list_offers: Callable[[], Sequence[Offer]] = tuple


@dataclass(frozen=True)
class DeclaredSource:
    """A source that succeeds or fails as a unit.

    Attributes:
        cohort: None for a reference.
        kind: The kind of data, or `study`.
        name: Its value in the column `loads.source`.
        resolve_files: Downloads what is needed, and returns the files to load.
        bundle: The project of which it is an optional part, if any.
        is_optional: Whether a fetch succeeds although it fails.
        allow_unmatched: As in `Warehouse.ingest`.
        replace: As in `Warehouse.ingest`.
    """

    cohort: str | None
    kind: str
    name: str
    resolve_files: Callable[[], ResolvedFiles]
    bundle: str | None = None
    is_optional: bool = False
    allow_unmatched: bool = False
    replace: bool = False

    @property
    def label(self) -> str:
        """The subject of its step in a sync report."""
        return f"{self.cohort or 'reference'} {self.kind}, {self.name}"


def list_declared_sources(
    config: Config, base_directory: Path, get_downloader: DownloaderFactory, platforms: Collection[str]
) -> list[DeclaredSource]:
    """Expand the references and then the cohort sources of `config`. Nothing is read or downloaded yet.

    Args:
        config: The parsed configuration.
        base_directory: The directory against which relative paths are resolved.
        get_downloader: Called when a remote source is resolved.
        platforms: The methylation arrays in the warehouse, whose annotation a `fetch` reference includes.
    """
    sources: list[DeclaredSource] = []
    for reference in config.references:
        sources += _expand_entry(None, reference, base_directory, get_downloader, platforms)
    for cohort, cohort_config in config.cohorts.items():
        for entry in cohort_config.sources:
            sources += [
                replace(source, allow_unmatched=entry.allow_unmatched, replace=entry.replace)
                for source in _expand_entry(cohort, entry, base_directory, get_downloader, platforms)
            ]
    return sources


def _expand_entry(
    cohort: str | None,
    entry: ReferenceConfig | SourceConfig,
    base_directory: Path,
    get_downloader: DownloaderFactory,
    platforms: Collection[str],
) -> Iterator[DeclaredSource]:
    options = entry.options
    if options.gene_table:
        options = replace(options, gene_table=str(base_directory / Path(options.gene_table).expanduser()))
    if entry.path:
        kind, path = str(entry.kind), Path(entry.path).expanduser()
        resolve_files = partial(_resolve_local_files, cohort, kind, base_directory, path, options)
        yield DeclaredSource(cohort, kind, str((base_directory / path).resolve()), resolve_files)
        return
    remotes = [
        remote
        for remote in _list_remote_sources(entry, platforms)
        if (remote.kind == entry.kind if entry.kind else remote.is_default)
    ]
    if not remotes:
        raise UsageError(f"The service of a source of {cohort or 'the reference'} has no separate {entry.kind} data.")
    for remote in remotes:
        kind_options = options if remote.kind == "study" or entry.kind else options.for_kind(remote.kind)
        remote_options = replace(kind_options, **remote.options)
        resolve_files = partial(_download_files, cohort, remote, remote_options, get_downloader)
        # Some part of a bundle must be published, so a requested kind is a bundle of its own.
        bundle = f"{remote.bundle} {entry.kind}" if remote.bundle and entry.kind else remote.bundle
        yield DeclaredSource(cohort, remote.kind, remote.label, resolve_files, bundle, remote.is_optional)


def _list_remote_sources(entry: ReferenceConfig | SourceConfig, platforms: Collection[str]) -> list[RemoteSource]:
    if entry.url:
        return [web.create_url_source(str(entry.kind), entry.url, entry.md5)]
    if isinstance(entry, ReferenceConfig):
        if entry.kind == ADDRESSES_KIND:
            return references.list_address_sources(entry.options.platform)
        return references.list_reference_sources(str(entry.fetch), platforms)
    if entry.xena:
        if xena.is_dataset_name(entry.xena):
            return [xena.create_dataset_source(entry.xena, entry.kind)]
        return xena.list_project_sources(entry.xena)
    if entry.gdc:
        return gdc.list_project_sources(entry.gdc)
    return [geo.list_series_sources(str(entry.geo))]


def _resolve_local_files(
    cohort: str | None, kind: str, base_directory: Path, path: Path, options: Options
) -> ResolvedFiles:
    full_path = base_directory / path
    if kind == "study":
        return ResolvedFiles(*plan_study(full_path, str(cohort), options))
    is_glob = glob.escape(str(path)) != str(path) and not full_path.exists()
    if kind == IDAT_KIND and not is_glob:
        return ResolvedFiles(plan_arrays([full_path], str(cohort), options))
    if not is_glob:
        info_paths = find_string_info_files(full_path) if kind == "network" else []
        return ResolvedFiles([Source(kind, full_path, cohort, options), *(Source(kind, path) for path in info_paths)])
    matches = [base_directory / match for match in glob.glob(str(path), root_dir=base_directory, recursive=True)]
    files = sorted({file for match in matches for file in (list_data_files(match) if match.is_dir() else [match])})
    if not files:
        raise InputError(f"No file matches the pattern {path}.")
    return ResolvedFiles([Source(kind, full_path, cohort, options, tuple(files))])


def _download_files(
    cohort: str | None, remote: RemoteSource, options: Options, get_downloader: DownloaderFactory
) -> ResolvedFiles:
    download = remote.download(get_downloader())
    if cohort and download.path.is_dir():
        sources, notes = plan_study(download.path, cohort, options)
    else:
        sources, notes = [Source(remote.kind, download.path, cohort, options)], []
    if remote.kind == "study" and not any(source.stored_kind in ASSAYS for source in sources):
        raise InputError(" ".join([f"{remote.label} has no assay values that can be loaded.", *notes]))
    sources = [
        replace(part, address=remote.label) for source in sources for part in _split_by_platform(source, download)
    ]
    return ResolvedFiles(sources, notes, download.list_offers)


def _split_by_platform(source: Source, download: Download) -> list[Source]:
    """Split `source` into one source per array that the service states for its files, unless its option is set."""
    if not download.platforms_by_path or source.options.platform or not source.files:
        return [source]
    platforms_by_path = {path.resolve(): platform for path, platform in download.platforms_by_path.items()}
    paths_by_platform = defaultdict(list)
    for path in source.files:
        paths_by_platform[platforms_by_path.get(path.resolve())].append(path)
    return [
        replace(source, options=replace(source.options, platform=platform), files=tuple(paths))
        for platform, paths in paths_by_platform.items()
    ]
