"""The diagnostics of a signature's held-out risks."""

from collections.abc import Iterator

import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.signature.fit import SignatureInputs
from methylhouse.analyses.signature.params import SignatureParams
from methylhouse.analyses.stats.added_effect import MIN_EVENT_COUNT, estimate_added_effect
from methylhouse.analyses.stats.proportional_hazards import check_proportional_hazards

_DEPENDENCE_P = 0.01


def check_held_out_risks(
    inputs: SignatureInputs, patients: pd.DataFrame, params: SignatureParams, *, has_signal: bool
) -> Iterator[Diagnostic]:
    """Test proportional hazards and, under the sound protocol, whether the clinical columns explain a signal.

    Args:
        inputs: The data of the run.
        patients: The result table `patients`.
        params: The run's parameters.
        has_signal: Whether the risks are better than chance.
    """
    risk, is_held_out = patients.risk.to_numpy(), (patients.part != "train").to_numpy()
    yield check_proportional_hazards(risk[is_held_out], inputs.outcome[is_held_out], "the risk score")
    if has_signal and params.protocol == "sound":
        yield _check_clinical_columns(inputs, risk, is_held_out, params.endpoint)


def _check_clinical_columns(
    inputs: SignatureInputs, risk: FloatArray, is_held_out: BoolArray, endpoint: str
) -> Diagnostic:
    """Fail if the risk depends on the clinical columns and has no significant effect beyond them."""
    if inputs.clinical.empty:
        return Diagnostic(name="clinical", outcome="not_checked", message="The run has no clinical column.")
    columns = ", ".join(inputs.clinical)
    effect = estimate_added_effect(
        risk[is_held_out], inputs.clinical[is_held_out], inputs.outcome[is_held_out], inputs.batch.basis[is_held_out]
    )
    if effect is None:
        message = f"The patients with complete clinical data have fewer than {MIN_EVENT_COUNT} events."
        return Diagnostic(name="clinical", outcome="not_checked", variable=columns, message=message)
    patients = f"the {effect.patient_count:,} patients with complete clinical data"
    is_explained = not effect.is_significant and effect.dependence_p < _DEPENDENCE_P
    if is_explained:
        message = (
            f"the score mirrors the clinical data ({columns}), and is not shown to predict {endpoint} beyond them "
            f"among {patients} (Cox z)."
        )
    elif effect.is_significant:
        message = f"The score predicts {endpoint} beyond the clinical data among {patients} (Cox z)."
    else:
        message = f"The score is not significant among {patients} (Cox z), but it does not depend on those data."
    return Diagnostic(
        name="clinical",
        outcome="failed" if is_explained else "passed",
        variable=columns,
        statistic=effect.z,
        p=effect.p,
        message=message,
    )
