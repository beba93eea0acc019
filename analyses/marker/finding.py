"""The finding and the metrics of a marker run, derived from its result tables."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.result import Claim
from methylhouse.analyses.marker.inputs import ALL_PATIENTS, MarkerInputs
from methylhouse.warehouse.messages import Option, format_command_option

_SIGNIFICANCE_LEVEL = 0.05
_METRIC_MODEL_NAMES = frozendict(univariable="molecular", multivariable="combined")


def collect_metrics(tables: Mapping[str, pd.DataFrame]) -> list[dict[str, object]]:
    """Return the overall log-rank p value and, for a marker with two levels, its hazard ratios."""
    metrics: list[dict[str, object]] = []
    if "survival" in tables and not np.isnan(log_rank_p := tables["survival"].p[0]):
        metrics.append({"model": "molecular", "metric": "logrank_p", "value": log_rank_p})
    for cox_model, metric_model in _METRIC_MODEL_NAMES.items():
        if (term := _find_binary_marker_term(tables, cox_model)) is not None:
            estimate = {"value": term.hazard_ratio, "lower": term.lower, "upper": term.upper}
            metrics.append({"model": metric_model, "metric": "hazard_ratio", **estimate})
    return [metric | {"part": "all"} for metric in metrics]


def build_claim(tables: Mapping[str, pd.DataFrame], inputs: MarkerInputs, marker_name: str) -> Claim | None:
    """Claim prognosis by the multivariable test, or by the log-rank test without one. None if neither was possible."""
    if "survival" not in tables or np.isnan((test := tables["survival"].iloc[0]).p):
        return None
    is_adjusted = not np.isnan(test.adjusted_p)
    p = test.adjusted_p if is_adjusted else test.p
    verb = "goes" if p < _SIGNIFICANCE_LEVEL else "is not shown to go"
    scope = f"beyond {', '.join(inputs.covariates)}" if is_adjusted else "without adjustment"
    return Claim(p < _SIGNIFICANCE_LEVEL, f"{marker_name} {verb} with {inputs.endpoint} {scope} (p = {p:.2g}).")


def describe_finding(tables: Mapping[str, pd.DataFrame], inputs: MarkerInputs, marker_name: str) -> str:
    """Summarize the marker's levels, associations and survival tests over all patients."""
    sentences = [_describe_levels(tables["levels"], marker_name)]
    if "associations" in tables:
        sentences.append(_describe_associations(tables["associations"]))
    sentences += _describe_survival(tables, inputs)
    return " ".join(sentences)


def _describe_levels(levels: pd.DataFrame, marker_name: str) -> str:
    level_counts = ", ".join(f"{row.level} in {row.n:,}" for row in levels.itertuples())
    cutoff_note = "" if pd.isna(levels.cut[0]) else f" (high is above {levels.cut[0]:.4g})"
    return f"{marker_name} is {level_counts} patients{cutoff_note}."


def _describe_associations(associations: pd.DataFrame) -> str:
    tests = associations[associations.subgroup == ALL_PATIENTS]
    factor_names = ", ".join(tests.factor[tests.q < _SIGNIFICANCE_LEVEL]) or f"none of {', '.join(tests.factor)}"
    return f"It is associated with {factor_names} (q < {_SIGNIFICANCE_LEVEL:g})."


def _describe_survival(tables: Mapping[str, pd.DataFrame], inputs: MarkerInputs) -> Iterator[str]:
    if "survival" not in tables:
        yield f"There is no follow-up to test it against; see {format_command_option(Option('endpoint'))}."
        return
    test = tables["survival"].iloc[0]
    if np.isnan(test.p):
        yield f"With {test.events} events of {inputs.endpoint}, survival was not tested."
        return
    verdict = "differs" if test.p < _SIGNIFICANCE_LEVEL else "does not clearly differ"
    hazard_ratio = _format_hazard_ratio(tables, "univariable")
    yield f"Time to {inputs.endpoint} {verdict} by level ({hazard_ratio}log-rank p = {test.p:.2g})."

    covariate_names = ", ".join(inputs.covariates)
    if not np.isnan(test.adjusted_p):
        verdict = "adds to" if test.adjusted_p < _SIGNIFICANCE_LEVEL else "is not shown to add to"
        hazard_ratio = _format_hazard_ratio(tables, "multivariable")
        yield f"It {verdict} {covariate_names} ({hazard_ratio}p = {test.adjusted_p:.2g})."
    elif covariate_names:
        yield (
            f"It could not be tested beside {covariate_names}: too few events, or they determine it. "
            f"See {format_command_option(Option('adjust'))}."
        )


def _format_hazard_ratio(tables: Mapping[str, pd.DataFrame], cox_model: str) -> str:
    """Return the marker's hazard ratio as a clause that ends in a semicolon, or "" if it has none."""
    if (term := _find_binary_marker_term(tables, cox_model)) is None:
        return ""
    reference_level, compared_level = tables["levels"].level
    return (
        f"hazard ratio {term.hazard_ratio:.2f}, {term.lower:.2f} to {term.upper:.2f}, "
        f"{compared_level} against {reference_level}; "
    )


def _find_binary_marker_term(tables: Mapping[str, pd.DataFrame], cox_model: str) -> pd.Series | None:
    """Return the marker's row of `cox_model` on all patients, or None unless it has two levels and is estimable."""
    terms = tables.get("cox", pd.DataFrame())
    if terms.empty or len(tables["levels"]) != 2:
        return None
    model_terms = terms[(terms.subgroup == ALL_PATIENTS) & (terms.model == cox_model)]
    marker_terms = model_terms[model_terms.term.str.startswith("marker=") & model_terms.p.notna()]
    return marker_terms.iloc[0] if len(marker_terms) else None
