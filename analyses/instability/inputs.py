"""The input data of the instability analysis."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.framework.verdicts import Diagnostic


@dataclass(frozen=True, kw_only=True)
class InstabilityInputs:
    """The data that `fit_instability` reads.

    Attributes:
        samples: One row per column of `betas`, ordered as training tumors, their normals, test tumors, their normals.
            It has `part`, `days`, `event`, and the columns named by `clinical_columns`, `adjust` and `subgroups`.
        clinical_columns: The covariates of the clinical model.
        purity_terms: The purity covariates, with one row per tumor and the index of `samples`.
        batch_terms: The same for the technical variables.
        betas: Shape (probes, samples).
        expression: log2 expression of shape (genes, tumors), with the tumors in the order of `samples`.
        cytobands: The cytoband, indexed by gene.
        find_nearest_genes: Returns the nearest gene, indexed by probe ID, for those of the given probes that have one.
        find_gene_probes: Returns the same mapping for all probes whose nearest gene is among the given genes.
        record_diagnostic: Appends a check to the run.
    """

    samples: pd.DataFrame
    clinical_columns: list[str]
    purity_terms: pd.DataFrame
    batch_terms: pd.DataFrame
    betas: Matrix
    expression: Matrix
    cytobands: pd.Series
    find_nearest_genes: Callable[[StringArray], pd.Series]
    find_gene_probes: Callable[[StringArray], pd.Series]
    record_diagnostic: Callable[[Diagnostic], None]

    @property
    def training_tumor_count(self) -> int:
        """The number of training tumors."""
        return int(((self.samples.part == "train") & (self.samples.tissue != "normal")).sum())

    @property
    def training_sample_count(self) -> int:
        """The number of training tumors and their normals: the samples used to filter and impute missing values."""
        return int((self.samples.part == "train").sum())

    @property
    def paired_tumor_indexes(self) -> IntArray:
        """The column index of the matched tumor of each training normal."""
        patient_ids, tumor_count = self.samples.patient_id, self.training_tumor_count
        normal_patient_ids = patient_ids[tumor_count : self.training_sample_count]
        return np.asarray(pd.Index(patient_ids[:tumor_count]).get_indexer(normal_patient_ids))


def find_well_measured_rows(values: FloatArray, max_missing: float) -> BoolArray:
    """Mark the rows of `values` whose fraction of NaN is at most `max_missing`."""
    return np.asarray(np.isnan(values).sum(axis=1) <= max_missing * values.shape[1])
