"""`cox` on several cohorts: a meta-analysis of each coefficient of the multivariable model."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from methylhouse.analyses.cox.params import CoxParams
from methylhouse.analyses.cox.run import run_analysis
from methylhouse.analyses.framework.cohorts import CohortSet
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.framework.sections import Section
from methylhouse.analyses.meta.combine import Estimates, build_meta_result, require_estimates
from methylhouse.analyses.meta.report import build_meta_sections
from methylhouse.warehouse.runs import StoredRun

_FDR = 0.05


def combine_cohorts(cohorts: CohortSet, params: CoxParams, random_streams: RandomStreams) -> Result:
    """Fit the model to each cohort, and combine the coefficients that have the same level and reference."""
    params = replace(params, endpoint=params.endpoint or cohorts.choose_endpoint("os", "recurrence"))
    estimates = cohorts.fit_each(lambda inputs: run_analysis(inputs, params, random_streams), _extract_estimates)
    return build_meta_result(estimates, "terms", _FDR)


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the combined estimates."""
    return build_meta_sections(run, "Log hazard ratio")


def _extract_estimates(result: Result) -> Mapping[str | None, Estimates]:
    terms = result.tables["terms"].rename(columns={"term": "feature", "coefficient": "effect"})
    terms["robust_p"] = terms.feature.map(result.tables["tests"].set_index("term").batch_p).astype(float)
    contrasts = [None if pd.isna(row.level) else f"{row.level} vs {row.reference}" for row in terms.itertuples()]
    return require_estimates(
        {
            name: Estimates.from_frame(terms[[contrast == name for contrast in contrasts]])
            for name in dict.fromkeys(contrasts)
        }
    )
