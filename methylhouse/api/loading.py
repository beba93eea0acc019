"""Loading local files, DataFrames and AnnData objects."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy from anndata import AnnData

from methylhouse.api.arguments import PathLike
from methylhouse.api.connections import ConnectionManager
from methylhouse.ingest import loading
from methylhouse.ingest.directories import find_string_info_files
from methylhouse.ingest.idat_sources import plan_arrays
from methylhouse.ingest.options import IDAT_KIND, Options, Source
from methylhouse.ingest.summary import LoadSummary
from methylhouse.warehouse.assays import normalize_kind
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option
lazy from methylhouse.api.annotated_data import split_anndata
lazy from methylhouse.ingest.frames import FrameInput, create_frame_sources
lazy from methylhouse.ingest.study import plan_study


def load_sources(connections: ConnectionManager, sources: Sequence[Source], **load_options: Any) -> LoadSummary:
    """Load `sources` in one commit. `load_options` are the keywords of `Warehouse.load`."""
    with connections.acquire_store() as store:
        return loading.load_sources(store, sources, **load_options)


def load_cohort_data(
    connections: ConnectionManager,
    kind: str,
    data: PathLike | Iterable[PathLike] | pd.DataFrame | AnnData,
    cohort: str,
    option_values: Mapping[str, Any],
    *,
    source_name: str | None,
    layer: str | None,
    **load_options: Any,
) -> LoadSummary:
    """Load files, a DataFrame or an AnnData into `cohort`. See `Warehouse.ingest`."""
    options = Options.from_mapping(option_values)
    if _is_instance_of(data, "anndata", "AnnData"):
        inputs = split_anndata(data, normalize_kind(kind), layer, options)
    elif layer is not None:
        raise UsageError(t"{Option('layer')} applies only to an AnnData.")
    elif _is_instance_of(data, "pandas", "DataFrame"):
        if kind in (IDAT_KIND, "study"):
            raise UsageError(f"The kind {kind} loads from files, not from a DataFrame.")
        inputs = [FrameInput(normalize_kind(kind), data, options)]
    elif source_name is not None:
        raise UsageError(t"{Option('source')} names a DataFrame or an AnnData. A file is identified by its path.")
    else:
        return _load_cohort_files(connections, kind, data, cohort, options, **load_options)
    connections.store.check_writable()
    with create_frame_sources(inputs, cohort, source_name, connections.store.path.parent) as sources:
        return load_sources(connections, sources, **load_options)


def _is_instance_of(value: object, module_name: str, class_name: str) -> bool:
    """Test the class of `value` without importing its library: no instance exists unless that is imported."""
    return module_name in sys.modules and isinstance(value, getattr(sys.modules[module_name], class_name))


def _load_cohort_files(
    connections: ConnectionManager,
    kind: str,
    paths: PathLike | Iterable[PathLike],
    cohort: str,
    options: Options,
    **load_options: Any,
) -> LoadSummary:
    """Load files of one kind, or study directories, into `cohort`."""
    if kind == IDAT_KIND:
        return load_sources(connections, plan_arrays(_list_paths(paths), cohort, options), **load_options)
    if kind != "study":
        sources = [Source(normalize_kind(kind), path, cohort, options) for path in _list_paths(paths)]
        return load_sources(connections, sources, **load_options)
    plans = [plan_study(path, cohort, options) for path in _list_paths(paths)]
    sources = [source for study_sources, _ in plans for source in study_sources]
    summary = load_sources(connections, sources, **load_options)
    summary.notes += [note for _, skipped_file_notes in plans for note in skipped_file_notes]
    return summary


def load_reference_files(
    connections: ConnectionManager,
    kind: str,
    paths: PathLike | Iterable[PathLike],
    option_values: Mapping[str, Any],
    **load_options: Any,
) -> LoadSummary:
    """Load reference files of one kind, and the info file beside a STRING network. See `Warehouse.load_reference`."""
    options = Options.from_mapping(option_values)
    sources = [Source(kind, path, None, options) for path in _list_paths(paths)]
    if kind == "network":
        sources += [Source(kind, path) for source in sources for path in find_string_info_files(source.path)]
    return load_sources(connections, sources, **load_options)


def _list_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    items = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if _is_instance_of(paths, "pandas", "DataFrame") or not all(isinstance(item, str | os.PathLike) for item in items):
        raise UsageError("paths must be a path or a list of paths. `ingest` also takes one DataFrame or AnnData.")
    path_list = [Path(item) for item in items]
    if not path_list:
        raise UsageError("paths is empty. Name at least one file or directory.")
    return path_list
