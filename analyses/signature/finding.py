"""The text summary of a signature run."""

import pandas as pd

from methylhouse.analyses.framework.result import Claim
from methylhouse.analyses.signature.params import SignatureParams
from methylhouse.analyses.signature.training import Signature
from methylhouse.analyses.stats.verdicts import (
    describe_gain,
    describe_signal,
    find_estimate,
    has_gain,
    is_better_than_chance,
)


def build_empty_claim(params: SignatureParams) -> Claim:
    """Return the claim of a run whose final model has no CpG."""
    return Claim(False, f"no CpG was selected as a predictor of {params.endpoint}.")


def build_claim(metrics: pd.DataFrame, params: SignatureParams) -> Claim:
    """Claim a signal if the held-out C-index is above chance, within batch where batches go with the outcome.

    Args:
        metrics: The run's rows of the `metrics` table.
        params: The run's parameters.
    """
    part, _ = _get_held_out_part(params)
    unit = "cohort" if "run_cohort" in metrics else "batch"
    scope = f" of the same {unit}" if find_estimate(metrics, "molecular", part, "c_index_within_batch") else ""
    prediction = f"{params.endpoint} in {'test' if params.screen_on == 'all' else 'held-out'} patients{scope}"
    if not is_better_than_chance(metrics, part):
        return Claim(False, f"the signature is not shown to predict {prediction}.")
    if params.screen_on == "all" or not find_estimate(metrics, "clinical", part, "c_index"):
        return Claim(True, f"the signature predicts {prediction}.")
    comparison = "and improves" if has_gain(metrics, part) else "but is not shown to improve"
    return Claim(True, f"the signature predicts {prediction}, {comparison} on the clinical model's C-index.")


def describe_empty_signature(stopped_at: str, metrics: pd.DataFrame | None, params: SignatureParams) -> str:
    """Summarize a run whose final model has no CpG.

    Args:
        stopped_at: The selection step that kept no CpG.
        metrics: The metrics of the outer folds' models, or None for a single split.
        params: The run's parameters.
    """
    part, part_label = _get_held_out_part(params)
    text = f"No signature of {params.endpoint} was found: the {stopped_at} kept no CpG."
    if metrics is not None and (c_index := find_estimate(metrics, "molecular", part, "c_index")):
        text += f" The {part_label} C-index of the procedure is {c_index}."
    return text


def describe_signature(model: Signature, metrics: pd.DataFrame, params: SignatureParams) -> str:
    """Summarize the size and the held-out performance of a signature.

    Args:
        model: The final model, with at least one CpG.
        metrics: The run's rows of the `metrics` table.
        params: The run's parameters.
    """
    part, part_label = _get_held_out_part(params)
    cpg_count = len(model.features)
    sentences = [f"A signature of {cpg_count} {'CpGs' if cpg_count > 1 else 'CpG'} was fitted for {params.endpoint}."]
    if params.screen_on == "all":
        if c_index := find_estimate(metrics, "molecular", part, "c_index"):
            sentences.append(f"The {part_label} C-index is {c_index}.")
        sentences.append("The test patients helped to choose the CpGs, so this is optimistic.")
    else:
        if "run_cohort" in metrics:
            part_label = "leave-one-cohort-out"
        sentences += [describe_signal(metrics, part, f"The {part_label} C-index"), describe_gain(metrics, part)]
    return " ".join(filter(None, sentences))


def _get_held_out_part(params: SignatureParams) -> tuple[str, str]:
    """Return the held-out part's name in `metrics` and its label in a sentence."""
    return ("cv", "cross-validated") if params.split == "cv" else ("test", "test set's")
