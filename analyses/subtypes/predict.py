"""Assignment of new tumors to a stored run's subtypes."""

from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.prediction import Prediction
from methylhouse.analyses.subtypes.model import SubtypeModel, format_subtype_labels
from methylhouse.analyses.subtypes.params import SubtypesParams
from methylhouse.analyses.subtypes.run import read_calls
from methylhouse.warehouse.assays import MUTATIONS
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.runs import StoredRun


def predict_cohort(run: StoredRun, inputs: Inputs) -> Prediction:
    """Apply the classifier of `run` to each tumor of `inputs` that has a mutation in the model's network.

    Raises:
        UsageError: `run` stored no classifier, or no tumor has such a mutation.
    """
    model = SubtypeModel(run.read_table("classes"), run.read_table("weights"))
    if model.classes.empty:
        reason = (
            t"it stopped at the step {run.stopped_at!r}"
            if run.stopped_at
            else t"it was run with {Option('classify', False)}"
        )
        raise UsageError(t"Run {run.run_id} stored no classifier of subtypes: {reason}.")
    sample_ids = inputs.read_samples(MUTATIONS.name).sample_id
    calls = read_calls(inputs, SubtypesParams.from_mapping(run.params))
    predictions = model.predict_subtypes(calls[calls.sample_id.isin(sample_ids)])
    if predictions.empty:
        raise UsageError(
            f"No tumor of cohort {inputs.cohort} has a mutation in a gene of the model's network. Check that both "
            "use the same gene symbols (`methylhouse reference load genes`)."
        )
    training_tumors = run.read_table("tumors")
    notes = []
    if unassigned_count := len(sample_ids) - len(predictions):
        notes.append(f"{unassigned_count:,} tumors have no mutation in the model's network, and get no subtype.")
    return Prediction(
        samples=predictions.sample_id.to_numpy(),
        score="subtype",
        label=format_subtype_labels(predictions.subtype),
        training_patients=set(training_tumors.patient_id[training_tumors.clustered]),
        assay=MUTATIONS.name,
        notes=notes,
    )
