"""Matrices as DataFrames."""

from collections.abc import Iterable

import pandas as pd

from methylhouse.api.arguments import list_names
from methylhouse.api.connections import ConnectionManager
from methylhouse.api.genes import resolve_gene_symbols
from methylhouse.operations.matrices import FEATURE_COLUMNS, MATRIX_ASSAYS, open_cohort_matrix
from methylhouse.warehouse.assays import FeatureType
from methylhouse.warehouse.errors import UnknownNameError, UsageError
lazy from methylhouse.analyses.preprocessing.promoter_means import compute_promoter_means

_PROBE_ASSAYS = {name: assay for name, assay in MATRIX_ASSAYS.items() if assay.feature_type is FeatureType.PROBE}
_PROMOTER_MATRICES = {f"promoter_{name}": assay for name, assay in _PROBE_ASSAYS.items()}
_ASSAYS_BY_MATRIX = {**MATRIX_ASSAYS, **_PROMOTER_MATRICES}

# Genes in the order given, and each gene's probes by distance from its transcription start site.
_PROMOTER_PROBES_SQL = """SELECT probe_id FROM main.promoter_probes WHERE list_contains($genes::VARCHAR[], gene)
                          GROUP BY 1 ORDER BY min((list_position($genes::VARCHAR[], gene), tss_distance)), 1"""


def read_matrix(
    connections: ConnectionManager,
    name: str,
    cohort: str,
    probes: Iterable[str] | None,
    genes: Iterable[str] | None,
    where: str | None,
) -> pd.DataFrame:
    """Read the matrix `name` as a float32 frame of shape (features, samples). See `Warehouse.matrix`."""
    if name not in _ASSAYS_BY_MATRIX:
        raise UnknownNameError("matrix", name, _ASSAYS_BY_MATRIX)
    has_probe_rows = name in _PROBE_ASSAYS
    if probes is not None and (genes is not None or not has_probe_rows):
        raise UsageError(f"Pass either probes or genes, and probes only for {' or '.join(_PROBE_ASSAYS)}.")

    with connections.open_streaming_snapshot() as connection:
        matrix, sample_ids = open_cohort_matrix(connection, _ASSAYS_BY_MATRIX[name], cohort, where)
        row_ids = None if probes is None else list_names(probes)
        if genes is not None:
            row_ids = resolve_gene_symbols(connection, list_names(genes))
            if has_probe_rows:
                row_ids = connection.fetch_column(_PROMOTER_PROBES_SQL, {"genes": row_ids})
        if name in _PROMOTER_MATRICES:
            promoter_probes = connection.fetch_frame("SELECT gene, probe_id FROM main.promoter_probes")
            if row_ids is not None:
                promoter_probes = promoter_probes[promoter_probes.gene.isin(row_ids)]
            cohort_matrix = (
                open_cohort_matrix(connection, _ASSAYS_BY_MATRIX[name], cohort, None)[0] if where else matrix
            )
            tissues = connection.fetch_frame("SELECT sample_id, tissue FROM main.samples WHERE cohort = ?", [cohort])
            feature_ids, values = compute_promoter_means(
                cohort_matrix, promoter_probes, tissues.set_index("sample_id").tissue, sample_ids
            )
        else:
            feature_ids, values = matrix.select_subset(features=row_ids).load_values()

    frame = pd.DataFrame(values.astype("float32", copy=False), feature_ids, sample_ids, copy=False)
    if row_ids is not None:
        frame = frame.reindex(row_ids)
    frame.index.name = FEATURE_COLUMNS[FeatureType.PROBE if has_probe_rows else FeatureType.GENE]
    frame.columns.name = "sample_id"
    return frame
