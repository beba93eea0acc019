"""The feature levels of a genome-wide test: CpGs, promoters and genes."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from methylhouse.analyses.framework.arrays import StringArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.result import Hits
from methylhouse.analyses.preprocessing import prepare
from methylhouse.analyses.preprocessing.params import MatrixParams
from methylhouse.warehouse.assays import EXPRESSION, METHYLATION, FeatureType
from methylhouse.warehouse.runs import StoredRun
lazy from methylhouse.analyses.preprocessing.promoters import compute_promoter_levels

ASSAY_BY_LEVEL = frozendict(cpg=METHYLATION.name, promoter=METHYLATION.name, gene=EXPRESSION.name)
PLURAL_BY_LEVEL = frozendict(cpg="CpGs", promoter="promoters", gene="genes")


def list_level_fields(level: str, params: MatrixParams) -> tuple[str, ...]:
    """Return the standard fields that `prepare_level_matrix` reads from its `samples`."""
    return () if level == "gene" else params.filter_fields


def prepare_level_matrix(
    inputs: Inputs,
    level: str,
    samples: pd.DataFrame,
    params: MatrixParams,
    *,
    groups: ArrayLike | None = None,
    outcome: ArrayLike | None = None,
) -> Matrix:
    """Open the betas (`cpg`), mean promoter betas (`promoter`) or log2 expression (`gene`) of `samples`.

    The other parameters are those of `prepare.prepare_betas`.
    """
    prepare_matrix = prepare.prepare_expression if level == "gene" else prepare.prepare_betas
    matrix = prepare_matrix(inputs, samples, params, groups=groups, outcome=outcome)
    if level != "promoter":
        return matrix
    read_coordinates = partial(inputs.read_coordinates, FeatureType.GENE)
    return Matrix.from_block(compute_promoter_levels(inputs, matrix, samples, params), matrix.samples, read_coordinates)


def read_long_values(matrix: Matrix, features: Sequence[str] | StringArray) -> pd.DataFrame:
    """Read a few `features`, which `matrix` must have, as rows of `feature`, `sample_id` and `value`."""
    is_selected = np.zeros(len(matrix), dtype=bool)
    is_selected[np.searchsorted(matrix.features, np.asarray(features, dtype=object))] = True
    names, values = matrix.filter_features(is_selected).load_values()
    return pd.DataFrame(
        {
            "feature": np.repeat(names, values.shape[1]),
            "sample_id": np.tile(matrix.samples, len(names)),
            "value": values.ravel().astype(float),
        }
    )


def read_located_tests(run: StoredRun, table: str = "features") -> pd.DataFrame:
    """Read a run's table of tests by ascending p, with the locations from the current references."""
    return run.connection.fetch_frame(
        f"SELECT * EXCLUDE (run_id) FROM {run.analysis}.{table} WHERE run_id = ? ORDER BY p NULLS LAST, feature",
        [run.run_id],
    )


def split_hits_by_sign(tests: pd.DataFrame, level: str, positive_name: str, negative_name: str) -> list[Hits]:
    """List the significant features of `tests` with a positive and with a negative effect. An empty list is omitted."""
    tested = tests.dropna(subset="p")
    masks = {
        positive_name: tested.significant & (tested.effect > 0),
        negative_name: tested.significant & (tested.effect < 0),
    }
    kind: Literal["probe", "gene"] = "probe" if level == "cpg" else "gene"
    return [
        Hits(name, kind, list(tested.feature[mask]), list(tested.feature), from_probes=level == "promoter")
        for name, mask in masks.items()
        if mask.any()
    ]
