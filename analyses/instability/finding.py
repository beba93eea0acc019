"""The sentences of an instability run's finding."""

from collections.abc import Mapping

import pandas as pd

from methylhouse.analyses.framework.result import Claim
from methylhouse.analyses.instability.params import InstabilityParams


def build_claim(tables: Mapping[str, pd.DataFrame], stopped_at: str | None) -> Claim:
    """Claim a signal if the test set confirms a marker in `tables`. `stopped_at` names the step of an early stop."""
    if "markers" not in tables:
        return Claim(False, f"no survival marker remains after the step {stopped_at!r}.")
    markers = tables["markers"]
    confirmed_count = markers.gene[markers.confirmed].nunique()
    reason = f"the test set confirms {confirmed_count:,} of {markers.gene.nunique():,} candidate survival markers."
    return Claim(confirmed_count > 0, reason)


def describe_finding(tables: Mapping[str, pd.DataFrame], stop_reason: str | None, params: InstabilityParams) -> str:
    """Summarize a run.

    Args:
        tables: The result tables of the completed steps.
        stop_reason: The final sentence if the run stopped early, or None.
        params: The run's parameters.
    """
    sentences = []
    if "regression" in tables and tables["sam"].empty:
        sentences.append("SAM was skipped for want of matched normals, and the CpGs that vary were used.")
    if "bands" in tables:
        genes = tables["genes"]
        sentences.append(
            f"MFA was scored for {tables['samples'].mfa.count():,} tumors from {len(genes):,} genes and "
            f"{tables['bands'].cytoband.nunique():,} cytobands; {genes.related.sum():,} genes follow it."
        )
    sentences.append(stop_reason or _describe_markers(tables["markers"], params))
    return " ".join(sentences)


def _describe_markers(markers: pd.DataFrame, params: InstabilityParams) -> str:
    train, test = markers[markers.part == "train"], markers[markers.part == "test"]
    prefix = f"Of those, {len(train):,} passed the survival screens on {train.events.iloc[0]:,} training events"
    if test.empty or test.events.iloc[0] < params.min_test_events:
        return f"{prefix}, but the test set has too few events to confirm any, so no marker is claimed."
    if not test.confirmed.any():
        return f"{prefix}, but the test set confirms none, so no marker is claimed."
    top_marker = test[test.confirmed].iloc[0]
    if params.confirm_by == "cox":
        evidence = (
            f"hazard ratio {top_marker.hazard_ratio:.2f} per SD, {top_marker.lower:.2f} to {top_marker.upper:.2f}"
        )
    else:
        evidence = f"log-rank p = {top_marker.logrank_p:.2g}"
    caveat = "" if "survival" in params.correct else ", without correction"
    return (
        f"{prefix}, and the test set confirms {test.confirmed.sum():,}{caveat}, led by {top_marker.gene} ({evidence})."
    )
