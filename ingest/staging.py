"""The two phases of a load: parsing files without a lock, and storing the results inside a commit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa

from methylhouse.ingest import matching
from methylhouse.ingest.changes import SourceFile, compute_checksum, compute_load_checksum, read_file_stamp
from methylhouse.ingest.options import IDAT_KIND
from methylhouse.ingest.reader import Aliquot, ParseResult, ReadRequest
from methylhouse.ingest.registry import get_reader
from methylhouse.ingest.spool import Spool
from methylhouse.ingest.summary import LoadedData, LoadSummary, Progress
from methylhouse.warehouse import loads, matrices
from methylhouse.warehouse.assays import ASSAYS, Storage
from methylhouse.warehouse.errors import InputError, InvalidFilesError
from methylhouse.warehouse.parallel import map_in_threads
from methylhouse.warehouse.resources import get_resources
from methylhouse.warehouse.writer import Writer
lazy from methylhouse.ingest.formats.idat.catalog import AddressFile, DesignCatalog


@dataclass(frozen=True)
class _ParsedFile:
    file: SourceFile
    sha256: str
    result: ParseResult


class ParsedFiles:
    """The parsed files of one kind for one cohort. Closing it deletes its spool file.

    Args:
        files: The files to parse, all of the same cohort and kind.
        spool_directory: The directory in which to create the spool file.
        progress: Receives the progress of reading and storing.
        designs: The array designs, for IDAT files.

    Attributes:
        load_ids: The load ID of each file, once `store_results` has been called.

    Raises:
        InputError: A file is invalid, does not match its published checksum, or changed during parsing.
    """

    def __init__(
        self,
        files: Sequence[SourceFile],
        spool_directory: Path,
        progress: Progress,
        designs: DesignCatalog | None = None,
    ) -> None:
        self.cohort, self.kind = files[0].source.cohort, files[0].source.stored_kind
        self.load_ids: list[int] = []
        self._reader = get_reader(files[0].source.kind)
        self._progress = progress
        self._spool = Spool(spool_directory)
        # Parallelize across files if there are enough of them, and otherwise within each file.
        threads = get_resources().threads
        concurrent_files = threads if len(files) >= 2 * threads else 1
        parse_file = partial(
            self._parse_file, threads=threads // concurrent_files, file_count=len(files), designs=designs
        )

        def parse_or_return_error(file: SourceFile) -> _ParsedFile | InputError:
            try:
                return parse_file(file)
            except InputError as error:
                if file.source.kind != IDAT_KIND:
                    raise
                return error.drop_context()  # one error names all invalid arrays of a batch

        try:
            outcomes = list(map_in_threads(parse_or_return_error, files, concurrent_files))
            if errors := [outcome for outcome in outcomes if isinstance(outcome, InputError)]:
                raise InvalidFilesError.from_errors(errors)
            self._files = [outcome for outcome in outcomes if isinstance(outcome, _ParsedFile)]
        except BaseException:
            self.close()
            raise

    def list_address_files(self) -> Iterator[AddressFile]:
        """Yield the files that describe an array design."""
        for parsed in self._files:
            if platforms := parsed.result.tables.get("_store.ref_address_files"):
                platform = platforms["platform"][0].as_py()
                yield AddressFile(str(parsed.file.path), platform, parsed.sha256, parsed.result.tables.get)

    def store_results(self, writer: Writer) -> None:
        """Insert the contents of each file with `writer`, replacing the previous load of the same path."""
        previous_load_ids = writer.fetch_column(
            """SELECT load_id FROM _store.loads
               WHERE cohort IS NOT DISTINCT FROM ? AND kind = ? AND path IN (SELECT unnest(?))""",
            [self.cohort, self.kind, [parsed.file.stored_path for parsed in self._files]],
        )
        loads.remove_loads(writer, previous_load_ids)
        restored_ids = [parsed.file.restored_load_id for parsed in self._files]
        new_ids = count(writer.allocate_ids("load", restored_ids.count(None)))
        self.load_ids = [load_id or next(new_ids) for load_id in restored_ids]
        with writer.limit_block_cache() if self._files[0].file.source.kind == IDAT_KIND else nullcontext():
            batch_ids = self._store_batches(writer)

        load_rows, aliquot_rows, tables_by_name = [], [], defaultdict(list)
        for load_id, parsed in zip(self.load_ids, self._files, strict=True):
            load_rows.append(_build_load_row(load_id, parsed))
            for item, aliquot in enumerate(parsed.result.aliquots):
                aliquot_rows.append(_build_aliquot_row(load_id, item, aliquot, batch_ids))
            for name, table in parsed.result.tables.items():
                tables_by_name[name].append(table.append_column("load_id", pa.repeat(load_id, len(table))))
        writer.insert_rows("_store.loads", load_rows)
        writer.insert_rows("_store.aliquots", aliquot_rows)
        for name, tables in tables_by_name.items():
            writer.insert_arrow(name, pa.concat_tables(tables, promote_options="default"))

    def update_summary(self, writer: Writer, summary: LoadSummary) -> None:
        """Add the counts and diagnostics of the stored files to `summary`, querying their matches with `writer`."""
        results = [parsed.result for parsed in self._files]
        aliquots = [aliquot for result in results for aliquot in result.aliquots]
        row_counts = [result.row_count for result in results]
        is_matrix = self.kind in ASSAYS and ASSAYS[self.kind].storage is Storage.MATRIX
        labels = [label for result in results for label in (result.format, result.genome)]
        labels += [label for aliquot in aliquots for label in (aliquot.platform, aliquot.unit)]
        summary.loaded.append(
            LoadedData(
                kind=self.kind,
                cohort=self.cohort,
                paths=tuple(Path(parsed.file.stored_path) for parsed in self._files),
                row_count=max(row_counts) if is_matrix else sum(row_counts),
                sample_count=len(aliquots) if is_matrix else len({aliquot.name for aliquot in aliquots}),
                labels=tuple(dict.fromkeys(filter(None, labels))),
            )
        )
        for result in results:
            summary.set_aside.update(result.set_aside)
            summary.notes += result.notes
        if self.cohort:
            for note in matching.describe_matches(writer, self.cohort, self.kind, self.load_ids):
                prefix = self.kind.replace("_", " ").capitalize()
                summary.notes.append(f"{prefix}: {note}" if isinstance(note, str) else t"{prefix}: {note}")

    def close(self) -> None:
        """Delete the spool file."""
        self._spool.close()

    def _parse_file(
        self, file: SourceFile, *, threads: int, file_count: int, designs: DesignCatalog | None
    ) -> _ParsedFile:
        reported_fraction = 0.0

        def report_progress(fraction: float) -> None:
            nonlocal reported_fraction
            reported_fraction += fraction
            self._progress(f"Reading {self.kind}", fraction / file_count)

        _verify_published_checksums(file)
        options = file.source.options
        paths = (*file.paths, *options.input_paths)
        with ThreadPoolExecutor(1) as executor:
            checksum = executor.submit(compute_load_checksum, file.path)
            result = self._reader(
                ReadRequest(paths, self.kind, options, self._spool, threads, report_progress, designs)
            )
        report_progress(1 - reported_fraction)
        if changed_paths := [path for path in paths if read_file_stamp(path) != file.stamps[path]]:
            raise InputError("it changed while it was being read. Load it once it is complete.", path=changed_paths[0])
        return _ParsedFile(file, checksum.result(), result)

    def _store_batches(self, writer: Writer) -> list[int]:
        """Write the spooled batches, and return their IDs in order of `ColumnLocation.batch_index`."""
        value_count = self._spool.count_values()

        def read_with_progress(batch: matrices.NewBatch, start: int, stop: int) -> matrices.Float32Array:
            self._progress(f"Storing {self.kind}", (stop - start) * batch.width / value_count)
            return batch.read_values(start, stop)

        batch_ids = []
        for batch in self._spool.iterate_batches():
            tracked_batch = replace(batch, read_values=partial(read_with_progress, batch))
            batch_ids.append(matrices.write_batch(writer, str(self.cohort), self.kind, tracked_batch))
        return batch_ids


def _verify_published_checksums(file: SourceFile) -> None:
    md5_by_path = file.source.md5
    corrupt_paths = [
        path for path in file.paths if (md5 := md5_by_path.get(path)) and compute_checksum(path, "md5") != md5
    ]
    if corrupt_paths:
        raise InputError(
            "its MD5 checksum differs from the manifest's, so it is corrupt or truncated. Download it again.",
            path=corrupt_paths[0],
        )


def _build_load_row(load_id: int, parsed: _ParsedFile) -> dict[str, object]:
    file, result = parsed.file, parsed.result
    return {
        "load_id": load_id,
        "cohort": file.source.cohort,
        "kind": file.source.stored_kind,
        "source": file.source.name,
        "path": file.stored_path,
        "format": result.format,
        "options": file.options_json,
        "sha256": parsed.sha256,
        "bytes": file.size_bytes,
        "stat": file.stamp,
        "genome": result.genome,
        "priority": file.source.options.priority,
        "curation": result.curation,
        "adds_subjects": result.adds_subjects,
        "n_rows": result.row_count,
        "loaded_at": datetime.now(UTC).replace(tzinfo=None, microsecond=0),
    }


def _build_aliquot_row(load_id: int, item: int, aliquot: Aliquot, batch_ids: Sequence[int]) -> dict[str, object]:
    location = aliquot.location
    return {
        "load_id": load_id,
        "item": item,
        "aliquot": aliquot.name,
        "file_keys": list(aliquot.file_keys),
        "platform": aliquot.platform,
        "unit": aliquot.unit,
        "library_size": aliquot.library_size,
        "tissue": aliquot.tissue,
        "batch_id": None if location is None else batch_ids[location.batch_index],
        "position": None if location is None else location.column_index + 1,
    }
