"""Reads the samples and betas of the batches, from one cohort or from two."""

import pandas as pd

from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.mask.fit import fit_mask
from methylhouse.analyses.mask.params import MaskParams
from methylhouse.analyses.preprocessing.batches import read_batch_labels
from methylhouse.analyses.preprocessing.prepare import open_filtered_betas
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option

_MIN_BATCH_SIZE = 3


def run_analysis(inputs: Inputs, params: MaskParams, random_streams: RandomStreams) -> Result:
    """Find the probes that separate the values of `params.by`, or this cohort from `params.against`.

    Raises:
        UsageError: Fewer than two batches have at least three samples.
    """
    cohorts = [inputs]
    if params.against is not None:
        cohorts.append(inputs.open_cohort(params.against, params.where))
        params.run_quality_control(cohorts[1])
    matrices, sample_tables = [], []
    for cohort in cohorts:
        samples = cohort.read_samples(METHYLATION.name, fields=params.filter_fields)
        inputs.record_step(f"Samples of {cohort.cohort}", len(samples))
        batch = cohort.cohort
        if params.by is not None:
            batch = read_batch_labels(cohort, METHYLATION.name, samples.sample_id.tolist(), params.by).astype(str)
        sample_tables.append(samples[["cohort", "sample_id"]].assign(batch=batch))
        matrices.append(open_filtered_betas(cohort, samples, params))
    all_samples = pd.concat(sample_tables, ignore_index=True)
    if (all_samples.batch.value_counts() >= _MIN_BATCH_SIZE).sum() < 2:
        raise UsageError(
            t"A mask needs two batches of at least {_MIN_BATCH_SIZE} samples each. "
            t"Check {Option('by')}, {Option('against')} and {Option('tissue')}."
        )
    return fit_mask(matrices, all_samples, params)
