"""Matrices as AnnData objects. Only `read_anndata` imports the optional library."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.util import find_spec

import pandas as pd
lazy from anndata import AnnData

from methylhouse.api.connections import ConnectionManager
from methylhouse.api.matrices import read_matrix
from methylhouse.ingest.frames import FrameInput
from methylhouse.ingest.options import SAMPLE_SHEET_KIND, Options
from methylhouse.operations.matrices import FEATURE_COLUMNS, MATRIX_ASSAYS
from methylhouse.warehouse.assays import FeatureType
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.subjects import Subjects

_METADATA_KEY = "methylhouse"  # in `AnnData.uns`
_ANNOTATION_VIEWS = frozendict(
    {FEATURE_COLUMNS[FeatureType.PROBE]: "main.probes", FEATURE_COLUMNS[FeatureType.GENE]: "main.genes"}
)


def read_anndata(
    connections: ConnectionManager,
    name: str,
    cohort: str,
    probes: Iterable[str] | None,
    genes: Iterable[str] | None,
    where: str | None,
    variables: Sequence[str],
) -> AnnData:
    """Read the matrix `name`, of shape (samples, features), with its annotation. See `Warehouse.anndata`."""
    if not find_spec("anndata"):
        raise UsageError("The library anndata is not installed. Install the extra methylhouse[anndata].")
    matrix = read_matrix(connections, name, cohort, probes, genes, where)
    connection = connections.get_snapshot()
    subjects = Subjects(connection, cohort)
    assay = MATRIX_ASSAYS.get(name)
    outcomes = [f"{endpoint}_{part}" for endpoint in subjects.endpoints for part in ("days", "event")]
    query = subjects.build_query([*outcomes, *variables], assay=assay.name if assay else None)
    samples = connection.engine.sql(f"SELECT * EXCLUDE (cohort) FROM ({query}) WHERE sample_id IS NOT NULL").df()
    features = connection.engine.sql(f"FROM {_ANNOTATION_VIEWS[matrix.index.name]}").df()
    unit = {"unit": "log2"} if assay and assay.is_log2_scaled else {}
    return AnnData(
        matrix.to_numpy(copy=True).T,
        obs=_align_annotation(samples, matrix.columns, variables),
        var=_align_annotation(features, matrix.index, ()),
        uns={_METADATA_KEY: {"matrix": name, "cohort": cohort, **unit}},
    )


def split_anndata(data: AnnData, kind: str, layer: str | None, options: Options) -> list[FrameInput]:
    """Return the matrix of `data` as `kind` and, if `data.obs` has columns, those as a sample sheet.

    Args:
        data: Values of shape (samples, features). The sample IDs are the column `sample_id` of `obs`, else its index.
        kind: A matrix assay.
        layer: The layer to load in place of `X`.
        options: Of these, `map` and `date_order` apply to `obs` alone.
    """
    if kind not in MATRIX_ASSAYS:
        raise UsageError(f"An AnnData loads as {' or '.join(MATRIX_ASSAYS)}. For {kind}, pass a DataFrame.")
    if layer is not None and layer not in data.layers:
        raise UnknownNameError("layer", layer, filter(None, data.layers))
    if layer is None and data.X is None:
        raise UsageError("The AnnData has no X. Name one of its layers with `layer`.")
    samples = data.obs.set_index("sample_id") if "sample_id" in data.obs else data.obs.rename_axis("sample_id")
    matrix = data.to_df(layer).set_axis(samples.index).T.rename_axis(FEATURE_COLUMNS[MATRIX_ASSAYS[kind].feature_type])
    stored_unit = data.uns.get(_METADATA_KEY, {}).get("unit") if layer is None else None
    inputs = [FrameInput(kind, matrix, replace(options, map=(), date_order=None, unit=options.unit or stored_unit))]
    if len(samples.columns):
        sheet_options = replace(options.for_kind(SAMPLE_SHEET_KIND), where=None)
        inputs.append(FrameInput(SAMPLE_SHEET_KIND, samples, sheet_options))
    return inputs


def _align_annotation(rows: pd.DataFrame, index: pd.Index, required_columns: Sequence[str]) -> pd.DataFrame:
    """Order `rows` by `index`, without empty columns other than `required_columns`, in types that h5ad stores."""
    aligned = rows.drop_duplicates(index.name).set_index(index.name).reindex(index)
    aligned = aligned[[name for name, values in aligned.items() if name in required_columns or values.notna().any()]]
    text_columns = [name for name, dtype in aligned.dtypes.items() if pd.api.types.is_string_dtype(dtype)]
    return aligned.astype(dict.fromkeys(text_columns, "category"))
