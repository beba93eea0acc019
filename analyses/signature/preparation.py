"""The paper's whole-array preprocessing: missing-value filter, imputation and quantile normalization."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.disk_backed import materialize_matrix
from methylhouse.analyses.preprocessing.impute import impute_knn
from methylhouse.analyses.preprocessing.quantiles import compute_reference_quantiles, normalize_quantiles
from methylhouse.analyses.signature.params import SignatureParams


class PreprocessedMatrix(NamedTuple):
    """The betas after whole-array preprocessing.

    Attributes:
        matrix: The betas, readable until the context of `preprocess_matrix` exits.
        reference_quantiles: The distribution that every sample was mapped to, or None without normalization.
    """

    matrix: Matrix
    reference_quantiles: FloatArray | None


@contextmanager
def preprocess_matrix(
    matrix: Matrix, screened_mask: BoolArray, params: SignatureParams
) -> Iterator[PreprocessedMatrix]:
    """Filter, impute and normalize the whole array, if `params` asks for it. No other step materializes the array.

    Args:
        matrix: Beta values, of shape (CpGs, patients).
        screened_mask: The patients from whom the missing fractions and the reference quantiles are computed.
        params: `matrix` is yielded unchanged unless `impute` is "array" or `normalize` is set.
    """
    if params.impute != "array" and not params.normalize:
        yield PreprocessedMatrix(matrix, None)
        return

    def drop_sparse_rows(block: Block) -> Block:
        missing_counts = np.count_nonzero(np.isnan(block.values) & screened_mask, axis=1)
        is_measured = missing_counts <= params.max_missing * screened_mask.sum()
        return Block(block.features[is_measured], block.values[is_measured])

    with materialize_matrix(matrix.add_transform(drop_sparse_rows)) as (features, betas):
        reference_quantiles = None
        if params.impute == "array":
            impute_knn(betas, params.neighbors)
        if params.normalize and len(features):
            is_empty_sample = np.concatenate(
                [np.isnan(np.fmax.reduce(panel, axis=0)) for _, panel in betas.iterate_panels()]
            )
            reference_quantiles = compute_reference_quantiles(betas, screened_mask & ~is_empty_sample)
            normalize_quantiles(betas, reference_quantiles)
        yield PreprocessedMatrix(betas.as_matrix(features, matrix.samples), reference_quantiles)
