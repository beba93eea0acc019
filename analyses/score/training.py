"""The training samples of a stored model, beside the samples that it scores."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray, StringArray
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.prediction import Prediction
from methylhouse.warehouse.qualified_ids import split_id
from methylhouse.warehouse.runs import StoredRun

_MAX_COMPARED_FEATURES = 2000


class SharedProfiles(NamedTuple):
    """Two cohorts' values at the same features.

    Attributes:
        features: The row names.
        values: Shape (features, scored samples).
        training_values: Shape (features, training samples).
    """

    features: StringArray
    values: FloatArray
    training_values: FloatArray


@dataclass(frozen=True, kw_only=True)
class TrainingComparison:
    """Reads the training samples and their profiles on first use, once for all checks of a run.

    Attributes:
        inputs: The scored cohort.
        sample_ids: Its scored samples.
        assay: The name of the assay that the model reads.
        training_cohort: A cohort that the model was trained on.
        training_patient_ids: The training patients of that cohort.
    """

    inputs: Inputs
    sample_ids: Sequence[str] | StringArray
    assay: str
    training_cohort: str
    training_patient_ids: Collection[str]

    @cached_property
    def training_tumors(self) -> pd.DataFrame:
        """The training patients' rows of `Inputs.read_samples`, with `age` and `sex`."""
        tumors = self._training_inputs.read_samples(self.assay, fields=("age", "sex"), required=False)
        return tumors[tumors.patient_id.isin(self.training_patient_ids)]

    @cached_property
    def shared_profiles(self) -> SharedProfiles:
        """The values at the first 2,000 features that both cohorts have. It requires a training tumor."""
        matrix = self.inputs.open_matrix(self.assay, self.sample_ids)
        training_matrix = self._training_inputs.open_matrix(self.assay, self.training_tumors.sample_id)
        features = matrix.features[matrix.match_features(training_matrix.features)][:_MAX_COMPARED_FEATURES]
        values = (source.select_subset(features=features).load_values().values for source in (matrix, training_matrix))
        return SharedProfiles(features, *values)

    @cached_property
    def _training_inputs(self) -> Inputs:
        return self.inputs.open_cohort(self.training_cohort)


def list_training_comparisons(run: StoredRun, inputs: Inputs, prediction: Prediction) -> list[TrainingComparison]:
    """Compare the samples of `prediction`, which are of `inputs`, with each cohort that `run` was trained on."""
    patient_ids_by_cohort: dict[str, set[str]] = {cohort: set() for cohort in run.used_cohorts}
    for stored_id in prediction.training_patients:
        cohort, patient_id = split_id(stored_id) if run.requested_cohorts else (run.cohort, stored_id)
        patient_ids_by_cohort[cohort].add(patient_id)
    return [
        TrainingComparison(
            inputs=inputs,
            sample_ids=prediction.samples,
            assay=prediction.assay,
            training_cohort=cohort,
            training_patient_ids=patient_ids,
        )
        for cohort, patient_ids in patient_ids_by_cohort.items()
    ]
