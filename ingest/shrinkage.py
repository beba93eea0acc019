"""The guard against a source that has lost much of its data: a truncated file, or another file under a loaded name."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from methylhouse.ingest.changes import FileKey
from methylhouse.warehouse.assays import ASSAYS, Storage
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import InputError
from methylhouse.warehouse.messages import Option

MAX_LOST_FRACTION = 0.25

_PER_FILE_PREFIX = "rows in "
_STORED_FILES_SQL = """
    WITH selected AS (FROM _store.loads WHERE path IN (SELECT unnest(?::VARCHAR[]))),
    subjects AS (
        SELECT load_id, a.aliquot AS name, coalesce(m.sample_id, a.aliquot) AS resolved_id
        FROM _store.aliquots a SEMI JOIN selected USING (load_id) LEFT JOIN _store.mentions m USING (load_id, item)
        UNION ALL
        SELECT DISTINCT load_id, coalesce(r.patient, r.sample), m.patient_id
        FROM _store.records r SEMI JOIN selected USING (load_id) JOIN _store.mentions m USING (load_id, record)
    ),
    subject_lists AS (SELECT load_id, list((name, resolved_id)) AS subject_ids FROM subjects GROUP BY 1),
    cell_counts AS (
        SELECT load_id, count(value) AS cell_count FROM _store.cells SEMI JOIN selected USING (load_id) GROUP BY 1
    )
    SELECT cohort, kind, path, sha256, n_rows, coalesce(cell_count, 0), coalesce(subject_ids, [])
    FROM selected LEFT JOIN subject_lists USING (load_id) LEFT JOIN cell_counts USING (load_id) ORDER BY load_id"""


class SourceShrankError(InputError):
    """A source lost more than `MAX_LOST_FRACTION` of its data.

    Attributes:
        source: The source's path or address.
        measure: What was counted, such as `methylation samples`.
        count_before: The count in the warehouse.
        count_after: The count in the new files.
    """

    def __init__(self, source: str, measure: str, count_before: int, count_after: int) -> None:
        super().__init__(
            t"{source} shrank from {count_before:,} to {count_after:,} {measure}, so the warehouse keeps the previous "
            t"data. If that is intended, pass {Option('allow_shrink', True)}."
        )
        self.source, self.measure, self.count_before, self.count_after = source, measure, count_before, count_after


class _StoredFile(NamedTuple):
    """The size of one load. `subject_ids` has each aliquot's or patient's ID as the file spells it, and as resolved."""

    kind: str
    path: str
    sha256: str
    row_count: int
    cell_count: int
    subject_ids: list[tuple[str, str]]


@contextmanager
def reject_shrinkage(
    connection: Connection, source_by_file: Mapping[FileKey, str], *, allow_option_changes: bool = False
) -> Iterator[None]:
    """Raise `SourceShrankError` after the block if it removed too much of the data of a source.

    Args:
        connection: The writer, inside the transaction that the error rolls back. The block refreshes derived tables.
        source_by_file: The source name of each guarded file, whether current or vanished.
        allow_option_changes: Accept any loss from a source whose files all keep their checksums.
    """
    stored_before = _read_stored_files(connection, source_by_file)
    yield
    stored_after = _read_stored_files(connection, source_by_file) if stored_before else {}
    for source, files_before in stored_before.items():
        files_after = stored_after.get(source, [])
        if allow_option_changes and {file.sha256 for file in files_before} <= {file.sha256 for file in files_after}:
            continue
        for measure, count_before, count_after in _compare_files(files_before, files_after):
            if count_after < (1 - MAX_LOST_FRACTION) * count_before:
                raise SourceShrankError(source, measure, count_before, count_after)


def _read_stored_files(connection: Connection, source_by_file: Mapping[FileKey, str]) -> dict[str, list[_StoredFile]]:
    files_by_source = defaultdict(list)
    for cohort, *columns in connection.fetch_rows(_STORED_FILES_SQL, [[path for _, _, path in source_by_file]]):
        file = _StoredFile(*columns)
        if source := source_by_file.get((cohort, file.kind, file.path)):
            files_by_source[source].append(file)
    return files_by_source


def _compare_files(before: Sequence[_StoredFile], after: Sequence[_StoredFile]) -> Iterator[tuple[str, int, int]]:
    """Yield each measure of one source with its two counts. A file that is gone counts only through the totals."""
    counts_after = _count_data(after)
    for measure, count_before in _count_data(before).items():
        if measure in counts_after or not measure.startswith(_PER_FILE_PREFIX):
            yield measure, count_before, counts_after[measure]

    current_ids = {(file.kind, identifier) for file in after for pair in file.subject_ids for identifier in pair}
    current_paths = {file.path for file in after}
    subject_counts, kept_counts = Counter[str](), Counter[str]()
    for file in before:
        noun = "samples" if file.kind in ASSAYS else "patients"
        kept_count = sum(any((file.kind, name) in current_ids for name in pair) for pair in file.subject_ids)
        total_measure = f"of its previous {file.kind} {noun}"
        subject_counts[total_measure] += len(file.subject_ids)
        kept_counts[total_measure] += kept_count
        if len(before) > 1 and file.path in current_paths:
            yield f"of the previous {noun} of {file.path}", len(file.subject_ids), kept_count
    for measure, subject_count in subject_counts.items():
        yield measure, subject_count, kept_counts[measure]


def _count_data(files: Sequence[_StoredFile]) -> Counter[str]:
    counts = Counter[str]()
    for file in files:
        assay = ASSAYS.get(file.kind)
        if assay:
            counts[f"{file.kind} samples"] += len(file.subject_ids)
        if assay and assay.storage is Storage.MATRIX:
            counts[f"{_PER_FILE_PREFIX}{file.path}"] = file.row_count
            counts[f"{file.kind} features"] = max(counts[f"{file.kind} features"], file.row_count)
        else:
            counts[f"rows of {file.kind}"] += file.row_count
        counts[f"filled {file.kind} cells"] += file.cell_count
    return counts
