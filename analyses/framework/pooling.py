"""The selection of the cohorts that a run pools."""

from dataclasses import replace

import pandas as pd

from methylhouse.analyses.framework.cohorts import CohortSet
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.params import Params
from methylhouse.analyses.framework.pooled_inputs import PooledInputs
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.framework.spec import Pooler
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.qualified_ids import split_id


def pool_cohorts[P: Params](cohorts: CohortSet, pooler: Pooler[P], params: P) -> PooledInputs:
    """Pool the cohorts that have what the analysis requires, and set the outcome of each in `cohorts.fits`.

    Quality control runs on the pool, so that the platforms are chosen, and duplicated persons found, across cohorts.

    Raises:
        UsageError: No cohort can be used, or the cohorts share no feature.
    """

    def check_cohort(inputs: Inputs) -> Result:
        pooler.check_cohort(inputs, params)
        return Result(finding="")

    names = list(cohorts.fit_each(check_cohort, lambda result: result, runs_quality_control=False))
    inputs = PooledInputs([cohorts.fits[name].inputs for name in names])
    params.run_quality_control(inputs)
    samples = inputs.read_samples(*pooler.list_assays(params), fields=())
    for assay in pooler.list_assays(params):
        if not len(inputs.open_matrix(assay, samples.sample_id)):
            sizes = ", ".join(
                f"{name} has {len(inputs.open_matrix(assay, rows.sample_id)):,}"
                for name, rows in samples.groupby("cohort")
            )
            raise UsageError(
                t"No feature of {assay} is in all of the cohorts ({sizes}), so they cannot be pooled. "
                t"Select cohorts that share features with {Option('cohort')}."
            )
    patient_counts = pd.Series([split_id(patient_id)[0] for patient_id in set(samples.patient_id)]).value_counts()
    for name in names:
        is_used = name in patient_counts
        finding = "Its samples are on a platform that is not used, failed quality control, or repeat other samples."
        if is_used:
            finding = f"{patient_counts[name]:,} patients are pooled."
        cohorts.fits[name] = replace(cohorts.fits[name], result=Result(finding=finding), is_used=is_used)
    return inputs
