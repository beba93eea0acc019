"""Fits a comparison to every feature, and summarizes the result."""

from dataclasses import replace

import pandas as pd

from methylhouse.analyses.diff.comparison import Comparison, read_comparison
from methylhouse.analyses.diff.fit import DiffFit, fit_diff
from methylhouse.analyses.diff.params import DiffParams
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Claim, Result, Step
from methylhouse.analyses.preprocessing.levels import PLURAL_BY_LEVEL, read_long_values

_TOP_FEATURE_COUNT = 30
_MAX_LISTED_CONTRASTS = 10


def run_analysis(inputs: Inputs, params: DiffParams, random_streams: RandomStreams) -> Result:
    """Test every feature of `params.level` against the groups or the variable."""
    comparison = read_comparison(inputs, params, params.level)
    fit = fit_diff(comparison.matrix, comparison.design, params, random_streams.create_generator("groupings"))
    result, features = describe_fit(comparison, fit, params), fit.features
    tables = {"features": features, "samples": comparison.samples}
    if result.stopped_at:
        return replace(result, tables=tables)
    if fit.overall is not None:
        named_tests = zip(comparison.design.contrasts, fit.contrasts, strict=True)
        tables["contrasts"] = pd.concat(rows.assign(contrast=contrast.name) for contrast, rows in named_tests)
    significant = features[features.significant]
    top = (features.dropna(subset="p") if significant.empty else significant).nsmallest(_TOP_FEATURE_COUNT, "p")
    listed_count = 0 if inputs.is_confounded else len(significant)
    return replace(
        result,
        tables={**tables, "top": read_long_values(comparison.matrix, top.feature.to_numpy())},
        metrics=[{"model": "molecular", "part": "all", "metric": "significant", "value": listed_count}],
    )


def describe_fit(comparison: Comparison, fit: DiffFit, params: DiffParams) -> Result:
    """Return the finding, claim and steps of `fit`."""
    tested, feature_noun = fit.features.dropna(subset="p"), PLURAL_BY_LEVEL[params.level]
    steps = [
        Step(f"Too many gaps among the {feature_noun}", len(comparison.matrix) - len(fit.features)),
        Step(f"Tested {feature_noun}", len(tested)),
    ]
    if tested.empty:
        finding = f"None of the {feature_noun} could be tested: each has too many gaps, or does not vary."
        claim = Claim(False, f"none of the {feature_noun} could be tested.")
        return Result(finding=finding, claim=claim, steps=steps, stopped_at="fit")
    claim = _build_claim(int(tested.significant.sum()), comparison, params)
    return Result(finding=_format_finding(tested, comparison, fit, params), claim=claim, steps=steps)


def _build_claim(significant_count: int, comparison: Comparison, params: DiffParams) -> Claim:
    count_text = f"{significant_count:,}" if significant_count else "none"
    ending = "s" if significant_count < 2 else ""
    relation = (
        f"change{ending} with {params.by}" if comparison.design.is_continuous else f"differ{ending} between the groups"
    )
    return Claim(significant_count > 0, f"{count_text} of the {PLURAL_BY_LEVEL[params.level]} {relation}.")


def _format_finding(tested: pd.DataFrame, comparison: Comparison, fit: DiffFit, params: DiffParams) -> str:
    significant, design = tested[tested.significant], comparison.design
    count_text = "None" if significant.empty else f"{len(significant):,}"
    threshold = f" by at least {params.min_difference:g}" if params.min_difference else ""
    text = (
        f"{count_text} of {len(tested):,} {PLURAL_BY_LEVEL[params.level]} "
        f"{'change' if design.is_continuous else 'differ'}{threshold} {comparison.description}, at a false discovery "
        f"rate of {params.fdr:g}."
    )
    if significant.empty:
        return text
    if fit.overall is not None:
        named_tests = list(zip(design.contrasts, fit.contrasts, strict=True))[:_MAX_LISTED_CONTRASTS]
        counts = "; ".join(f"{contrast.name}, {rows.significant.sum():,}" for contrast, rows in named_tests)
        return f"{text} By contrast: {counts}."
    higher_count, lower_count = (significant.effect > 0).sum(), (significant.effect < 0).sum()
    if design.is_continuous:
        return f"{text} {higher_count:,} rise with it and {lower_count:,} fall."
    return f"{text} In {comparison.samples.label.iloc[0]}, {higher_count:,} are higher and {lower_count:,} lower."
