"""The training samples of a stored score."""

from collections.abc import Sequence

from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.warehouse.variable_names import list_source_names


def find_training_samples(inputs: Inputs, column: str, parts: Sequence[str]) -> set[str]:
    """Return the IDs of the samples whose outcomes a stored risk score was fitted on.

    The paper protocol selects features on the test set, so under it the test samples are included too.

    Args:
        inputs: The cohort.
        column: A variable. The result is empty unless it is computed from a risk score.
        parts: The values of `scores.part` that count as training.
    """
    names = [source.removeprefix("score:") for source in list_source_names(column) if source.startswith("score:")]
    return {sample_id for name in names for sample_id in _read_training_samples(inputs, name, parts)}


def _read_training_samples(inputs: Inputs, name: str, parts: Sequence[str]) -> set[str]:
    scores = inputs.run_query(
        """SELECT sample_id, score, part, protocol FROM scores
           WHERE cohort = $cohort
             AND $name IN (score, run_id || ':' || score, coalesce(model, analysis) || ':' || score)
           QUALIFY run_id = max(run_id) OVER ()""",
        reads=[Dependency.SCORES],
        name=name,
    )
    is_training = scores.part.isin(parts) | ((scores.part == "test") & (scores.protocol == "paper"))
    return set(scores.sample_id[(scores.score == "risk") & is_training])
