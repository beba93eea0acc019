"""Checks and diagnostics of how the IDs in a load match the rest of its cohort and the references."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from methylhouse.ingest.options import CLINICAL_KIND, SAMPLE_SHEET_KIND
from methylhouse.ingest.summary import format_count
from methylhouse.warehouse.assays import ASSAYS, Assay, FeatureType, Storage
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import InputError
from methylhouse.warehouse.messages import Message, Option

_MIN_MANIFEST_COVERAGE = 0.25  # EPIC v2 has over 40% of its probes on the 450K array
_MIN_CHECKED_PROBE_COUNT = 100
_PATIENT_BARCODE_LENGTH = 12
_MAX_LISTED_ARRAYS = 5
_OPTIONAL_DESIGN_PARTS = frozendict(
    {
        "_store.ref_controls": "arrays were processed without a controls table, so their conversion is not checked",
        "_store.ref_probe_flags": "arrays were processed without a design mask, so unreliable probes are not masked",
    }
)
_IS_NEW_LOAD_SQL = "load_id IN (SELECT unnest($loads::INTEGER[]))"
# The table of a matrix's rows, its feature column, and the query for the features of the reference.
_REFERENCE_LOOKUPS = frozendict(
    {
        FeatureType.PROBE: ("_store.matrix", "feature", "SELECT probe_id FROM _store.probe_sites"),
        FeatureType.GENE: ("_store.gene_rows", "gene", "SELECT symbol FROM _store.ref_genes"),
    }
)


def require_patient_overlap(connection: Connection, cohort: str) -> None:
    """Check that some patient of `cohort` has both an assay and clinical data, if the cohort has both.

    Assayed samples without a known patient pass, because a later sample sheet may link them, unless their IDs look like
    reformatted clinical IDs.

    Raises:
        InputError: The assays and the clinical data have no patient in common.
    """
    mentions = connection.fetch_rows(
        """SELECT DISTINCT m.item IS NOT NULL, m.patient_id, m.patient_known, l.kind, l.path
           FROM _store.mentions m JOIN _store.loads l USING (load_id) WHERE m.cohort = ? ORDER BY ALL""",
        [cohort],
    )
    assay_paths = {patient: path for is_assay, patient, _, _, path in mentions if is_assay}
    clinical_paths = {patient: path for _, patient, _, kind, path in mentions if kind == CLINICAL_KIND}
    if not assay_paths or not clinical_paths or assay_paths.keys() & clinical_paths.keys():
        return
    similar_pair = next(_find_similar_ids(assay_paths, clinical_paths), None)
    if similar_pair or all(is_patient_known for is_assay, _, is_patient_known, _, _ in mentions if is_assay):
        assay_id, clinical_id = similar_pair or (next(iter(assay_paths)), next(iter(clinical_paths)))
        raise InputError(
            t"No patient of cohort {cohort} has both an assay and clinical data: "
            t"{assay_paths[assay_id]} has IDs like {assay_id}, and {clinical_paths[clinical_id]} like {clinical_id}. "
            t"Correct the IDs or link them with `ingest samples` first. "
            t"If the patients are different, pass {Option('allow_unmatched', True)}."
        )


def require_manifest_coverage(connection: Connection, load_ids: Sequence[int]) -> None:
    """Check that the loaded probe manifest, if any, covers the first batch of the loads `load_ids`.

    Analyses that use genomic positions drop the probes that are not in the manifest.

    Raises:
        InputError: The batch has at least 100 probes, and fewer than 25% of them are in the manifest.
    """
    batches = connection.fetch_rows(
        f"""SELECT path, n_rows, (
                SELECT count(*) FROM _store.matrix m SEMI JOIN _store.probe_sites ON probe_id = feature
                WHERE m.batch_id = a.batch_id)
            FROM (
                SELECT min(batch_id) AS batch_id, min(load_id) AS load_id FROM _store.aliquots
                WHERE {_IS_NEW_LOAD_SQL}) a
            JOIN _store.loads USING (load_id) WHERE EXISTS (FROM _store.probe_sites)""",
        {"loads": list(load_ids)},
    )
    if not batches:
        return
    [(path, probe_count, covered_count)] = batches
    if probe_count >= _MIN_CHECKED_PROBE_COUNT and covered_count < _MIN_MANIFEST_COVERAGE * probe_count:
        raise InputError(
            t"only {covered_count:,} of its {probe_count:,} probes are in the loaded manifest. Load the manifest of "
            t"its array with `reference load probes` first, or pass {Option('allow_unmatched', True)}.",
            path=Path(path),
        )


def describe_matches(connection: Connection, cohort: str, kind: str, load_ids: Sequence[int]) -> Iterator[Message]:
    """Yield notes on how the new loads match the cohort's other data and the references.

    Args:
        connection: A connection on which the loads are stored and the derived tables are current.
        cohort: The cohort of the loads.
        kind: The kind of the loads.
        load_ids: The IDs of the loads.
    """
    mentions = connection.fetch_records(
        f"""SELECT DISTINCT m.sample_id, m.patient_id, s.tissue, l.kind, {_IS_NEW_LOAD_SQL} AS is_new
            FROM _store.mentions m JOIN _store.loads l USING (load_id)
            LEFT JOIN _store.all_samples s ON s.cohort = m.cohort AND s.sample_id = m.sample_id
            WHERE m.cohort = $cohort""",
        {"cohort": cohort, "loads": list(load_ids)},
    )
    id_column, noun = ("patient_id", "patient") if kind == CLINICAL_KIND else ("sample_id", "sample")
    new_mentions = {row[id_column]: row for row in mentions if row["is_new"] and row[id_column]}
    overlaps = []
    for other_kind in sorted({row["kind"] for row in mentions} - {kind}):
        join_column = "patient_id" if other_kind == CLINICAL_KIND else id_column
        other_ids = {row[join_column] for row in mentions if row["kind"] == other_kind}
        match_count = sum(row[join_column] in other_ids for row in new_mentions.values())
        predicate = "are in a sample sheet" if other_kind == SAMPLE_SHEET_KIND else f"have {other_kind} data"
        overlaps.append(f"{match_count:,} {predicate}")
        if not match_count and join_column == "sample_id":
            yield from _describe_similar_sample(new_mentions, filter(None, other_ids), other_kind)
    subjects = format_count(len(new_mentions), noun)
    if overlaps:
        yield f"of its {subjects}, {', '.join(overlaps)}."
    else:
        yield f"{subjects}, with no other data in the cohort so far."
    if kind not in ASSAYS:
        return
    if unknown_tissue_count := sum(row["tissue"] is None for row in new_mentions.values()):
        samples = format_count(unknown_tissue_count, "sample")
        yield t"{samples} of unknown tissue. Say which with `ingest samples` or {Option('tissue')}."
    yield from _describe_arrays(connection, load_ids)
    yield from _describe_unused_samples(connection, cohort, kind)
    if ASSAYS[kind].storage is Storage.MATRIX:
        yield from _describe_reference_coverage(connection, ASSAYS[kind], load_ids)
    if ASSAYS[kind].storage is Storage.SEGMENTS:
        yield from _describe_gene_basis(connection, load_ids)


def _describe_gene_basis(connection: Connection, load_ids: Sequence[int]) -> Iterator[str]:
    """Yield a note if the loads have segments, and no gene spans are loaded."""
    segments_sql = f"SELECT EXISTS (FROM _store.segments WHERE {_IS_NEW_LOAD_SQL})"
    bases = connection.fetch_column("SELECT DISTINCT basis FROM _store.gene_loci")
    if "gene_span" not in bases and connection.fetch_value(segments_sql, {"loads": list(load_ids)}):
        effect = (
            "a gene's value is that at its transcription start sites (TSS), which misses deletions inside it"
            if bases
            else "the segments give no values by gene"
        )
        yield f"no gene spans are loaded, so {effect}. Load them with `reference load gene-spans`."


def _normalize_id(identifier: str) -> str:
    """Remove what R and spreadsheets alter in an ID: a leading X, punctuation, leading zeros, a barcode's prefix."""
    barcode = re.fullmatch(r"[A-Za-z]{2,5}[-._](\w\w[-._]\w{4})([-._]\d\d.*)?", identifier)
    alphanumeric = re.sub(r"[^a-z0-9]", "", (barcode[1] if barcode else identifier).lower())
    return re.sub(r"^x?0*(?=\d)", "", alphanumeric)


def _find_similar_ids(ids: Iterable[str], other_ids: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the pairs from `ids` and `other_ids` that are equal after normalization."""
    other_by_normalized = {_normalize_id(other_id): other_id for other_id in other_ids}
    for identifier in ids:
        if (other_id := other_by_normalized.get(_normalize_id(identifier))) is not None:
            yield identifier, other_id


def _describe_similar_sample(sample_ids: Iterable[str], other_ids: Iterable[str], other_kind: str) -> Iterator[str]:
    """Yield at most one note on similar IDs. Two samples of one TCGA patient are not reported."""
    for sample_id, other_id in _find_similar_ids(sample_ids, other_ids):
        if sample_id[:_PATIENT_BARCODE_LENGTH] != other_id[:_PATIENT_BARCODE_LENGTH]:
            yield f"{sample_id} here looks like {other_id} in {other_kind}, but IDs must match exactly."
            return


def _describe_arrays(connection: Connection, load_ids: Sequence[int]) -> Iterator[str]:
    """Yield notes on the quality of the IDAT arrays of `load_ids`, and on the missing parts of their designs."""
    arrays = connection.fetch_rows(
        f"""SELECT a.name, a.platform, q.reason FROM _store.arrays q JOIN _store.all_aliquots a USING (load_id, item)
            WHERE {_IS_NEW_LOAD_SQL} ORDER BY ALL""",
        {"loads": list(load_ids)},
    )
    if not arrays:
        return
    failures = [f"{name}: {reason}" for name, _, reason in arrays if reason]
    passed_count = len(arrays) - len(failures)
    yield f"{passed_count:,} of {format_count(len(arrays), 'array')} passed quality control (see array_qc)."
    for failure in failures[:_MAX_LISTED_ARRAYS]:
        yield f"stored, but left out of analyses: {failure}."
    for table, consequence in _OPTIONAL_DESIGN_PARTS.items():
        complete = connection.fetch_column(
            f"SELECT platform FROM _store.ref_address_files SEMI JOIN {table} USING (load_id)"
        )
        if platforms := sorted({platform for _, platform, _ in arrays}.difference(complete)):
            yield f"{' and '.join(platforms)} {consequence}. Add it with `reference load addresses`, and ingest again."


def _describe_unused_samples(connection: Connection, cohort: str, assay_name: str) -> Iterator[str]:
    """Yield notes on unused replicates, and on patients whose assays are on different tumor samples."""
    replicates = connection.fetch_rows(
        """SELECT a.name || if(a.platform <> u.platform, ' on ' || a.platform, ''),
                  u.name || if(a.platform <> u.platform, ' on ' || u.platform, '')
           FROM _store.all_aliquots a JOIN _store.all_aliquots u USING (cohort, assay, sample_id)
           WHERE cohort = ? AND assay = ? AND u.used AND NOT a.used
             AND (a.load_id, a.item) NOT IN (SELECT (load_id, item) FROM _store.combined_aliquots) ORDER BY ALL""",
        [cohort, assay_name],
    )
    if combined_count := connection.fetch_value(
        "SELECT count(DISTINCT sample_id) FROM _store.combined_aliquots WHERE cohort = ? AND assay = ?",
        [cohort, assay_name],
    ):
        yield f"{format_count(combined_count, 'sample')} with data in several files, which are combined."
    if replicates:
        unused_name, used_name = replicates[0]
        yield (
            f"{format_count(len(replicates), 'replicate aliquot')} stored but not used, such as {unused_name} beside "
            f"{used_name} (see aliquots). If they are different samples, say so with `ingest samples`."
        )
    conflict_count = connection.fetch_value(
        "SELECT count(DISTINCT patient_id) FROM main.conflicts WHERE cohort = ? AND attribute = 'tumor_sample'",
        [cohort],
    )
    if conflict_count:
        patients = format_count(conflict_count, "patient")
        yield f"{patients} with assays on different tumor samples, not joined (see conflicts)."


def _describe_reference_coverage(connection: Connection, assay: Assay, load_ids: Sequence[int]) -> Iterator[str]:
    """Yield a note if a reference is loaded and lacks some features of the loads' first batch."""
    table, feature_column, reference_sql = _REFERENCE_LOOKUPS[assay.feature_type]
    if not connection.fetch_value(f"SELECT EXISTS ({reference_sql})"):
        return
    batch_id = connection.fetch_value(
        f"SELECT min(batch_id) FROM _store.aliquots WHERE {_IS_NEW_LOAD_SQL}", {"loads": list(load_ids)}
    )
    [(feature_count, covered_count)] = connection.fetch_rows(
        f"SELECT count(*), count(*) FILTER ({feature_column} IN ({reference_sql})) FROM {table} WHERE batch_id = ?",
        [batch_id],
    )
    if covered_count < feature_count:
        yield f"{covered_count:,} of its {feature_count:,} {assay.row_noun}s are in the reference."
