"""The input data of the silencing analysis."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.silencing.outcomes import BinaryOutcome


@dataclass(frozen=True)
class SilencingInputs:
    """The samples, measurements and outcomes of a silencing run.

    Attributes:
        tumors: One row per tumor. Beyond the sample and patient columns: `is_discovery`, whether it is used to find
            genes; `is_held_out`, whether it is used to validate them; and, in a run that finds genes, `normal_id`, the
            matched normal sample, if any.
        normals: One row per normal sample.
        promoter_betas: Mean promoter betas, of shape (genes, tumors and normals); empty without methylation.
        expression: Log2 expression, of shape (genes, samples).
        outcomes: The outcomes to predict from the silenced genes.
        build_covariates: Takes the methylation and the expression of the tested genes, each of shape (genes, `tumors`)
            with NaN for missing, and returns the purity and batch terms of shape (`tumors`, terms), indexed by sample.
        read_copy_number: Takes genes and returns their rows of the view `copy_number`. None if it is not to be used.
    """

    tumors: pd.DataFrame
    normals: pd.DataFrame
    promoter_betas: pd.DataFrame
    expression: Matrix
    outcomes: list[BinaryOutcome]
    build_covariates: Callable[[FloatArray, FloatArray], pd.DataFrame]
    read_copy_number: Callable[[pd.Index], pd.DataFrame] | None = None

    @property
    def held_out_tumors(self) -> pd.DataFrame:
        """The rows of `tumors` that validate the genes."""
        return self.tumors[self.tumors.is_held_out]

    def read_expression(self, genes: pd.Index) -> pd.DataFrame:
        """Return log2 expression with one row for each of `genes` that is measured and one column per sample."""
        block = self.expression.select_subset(features=genes).load_values()
        return pd.DataFrame(block.values, block.features, self.expression.samples, dtype=float)
