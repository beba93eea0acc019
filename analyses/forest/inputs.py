"""The in-memory inputs of the forest analysis."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from methylhouse.analyses.forest.groups import Groups
from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, StringArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.preprocessing.confounding import BatchAdjustment


@dataclass(frozen=True, kw_only=True)
class ForestInputs:
    """The data that `fit_forest_analysis` requires.

    Attributes:
        samples: One row per column of `betas`, with `days`, `event` and every column that a parameter names.
        betas: Beta values of shape (probes, samples).
        groups: The control and case assignment.
        is_discovery: The mask of the samples that may be used for training.
        batch: The technical variables that go with the groups, for the discovery samples.
        endpoint: The survival endpoint, if any.
        covariate_columns: The covariates of the differential test.
        clinical_columns: The predictors of the clinical model.
        adjustment_columns: The adjustment factors of the Cox model.
        panel_scores: Scores indexed by sample_id, by expression panel name.
        query_nearest_genes: Returns the columns probe_id, gene and tss_distance for an array of probe IDs.
        cohorts: The cohort of each discovery sample, if there are several. Each is the test set of one split.
    """

    samples: pd.DataFrame
    betas: Matrix
    groups: Groups
    is_discovery: BoolArray
    batch: BatchAdjustment
    endpoint: str | None
    covariate_columns: list[str]
    clinical_columns: list[str]
    adjustment_columns: list[str]
    panel_scores: Mapping[str, pd.Series]
    query_nearest_genes: Callable[[StringArray], pd.DataFrame]
    cohorts: StringArray | None = None

    @cached_property
    def discovery_samples(self) -> pd.DataFrame:
        """The rows of `samples` that are in the discovery set."""
        return self.samples[self.is_discovery].reset_index(drop=True)

    @cached_property
    def is_case(self) -> BoolArray:
        """Whether each discovery sample is in the case group."""
        is_case: BoolArray = (self.groups.labels[self.is_discovery] == self.groups.case).to_numpy()
        return is_case

    @cached_property
    def is_complete(self) -> BoolArray:
        """Whether each discovery sample has every predictor of the clinical model."""
        is_complete: BoolArray = self.discovery_samples[self.clinical_columns].notna().all(axis=1).to_numpy()
        return is_complete

    @property
    def t_stages(self) -> FloatArray | None:
        """The T stage (or NaN) of each sample if it defines the prognosis groups, else None."""
        return self.samples.t_stage.to_numpy(dtype=float, na_value=np.nan) if self.groups.is_staged_prognosis else None

    @property
    def gain_metric(self) -> str:
        """The metric that decides on a gain over the clinical model. The complete-case one is within batch too."""
        if not self.is_complete.all():
            return "auc_complete_gain"
        return "auc_within_batch_gain" if self.batch else "auc_gain"
