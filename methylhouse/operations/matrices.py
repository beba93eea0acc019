"""A cohort's matrix of one assay, as `Warehouse.matrix` and `Warehouse.export` read it."""

from dataclasses import replace

from methylhouse.warehouse.assays import ASSAYS, Assay, FeatureType, Storage
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.subjects import Subjects
lazy from methylhouse.analyses.framework.blocks import Matrix
lazy from methylhouse.warehouse.matrices import locate_matrix

MATRIX_ASSAYS = frozendict({name: assay for name, assay in ASSAYS.items() if assay.storage is Storage.MATRIX})
FEATURE_COLUMNS = frozendict({FeatureType.PROBE: "probe_id", FeatureType.GENE: "gene"})


def open_cohort_matrix(
    connection: Connection, assay: Assay, cohort: str, where: str | None, *, as_loaded: bool = False
) -> tuple[Matrix, list[str]]:
    """Open the matrix of every feature that any of the cohort's platforms has. No value is read yet.

    Args:
        connection: A snapshot, which must stay open while the matrix is read.
        assay: An assay of `MATRIX_ASSAYS`.
        cohort: The cohort's name.
        where: A SQL condition on patient, sample and clinical columns that selects the samples.
        as_loaded: Whether to skip the conversion to the log2 scale.

    Returns:
        The matrix, of shape (features, samples), and its sample IDs.
    """
    connection.require_cohort(cohort)
    sample_ids = Subjects(connection, cohort).list_profiled_samples(assay.name, where)
    layout = locate_matrix(connection, cohort, assay.name, sample_ids, shared=False)
    if as_loaded:
        layout = replace(layout, batches=[replace(batch, values_sql="vals") for batch in layout.batches])
    return Matrix.from_layout(connection, layout, sample_ids), sample_ids
