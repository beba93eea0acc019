"""`marker` on several cohorts: a meta-analysis of its adjusted log hazard ratio."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.cohorts import CohortSet
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.framework.sections import Section
from methylhouse.analyses.marker.params import MarkerParams
from methylhouse.analyses.marker.run import run_analysis
from methylhouse.analyses.meta.combine import Estimates, build_meta_result, require_estimates
from methylhouse.analyses.meta.report import build_meta_sections
from methylhouse.analyses.stats.survival import Z95
from methylhouse.warehouse.runs import StoredRun

_FDR = 0.05


def combine_cohorts(cohorts: CohortSet, params: MarkerParams, random_streams: RandomStreams) -> Result:
    """Validate the marker in each cohort, and combine its effect among all patients."""
    params = replace(params, endpoint=params.endpoint or cohorts.choose_endpoint("recurrence", "os"))

    def extract_estimates(result: Result) -> Mapping[str | None, Estimates]:
        """Prefer the multivariable model. The marker is per SD, unless it is categorical or `cut` is set."""
        terms = result.tables.get("cox", pd.DataFrame())
        if terms.empty:
            return require_estimates({})
        terms = terms[terms.subgroup == "all"]
        suffixes = [" per SD", ""] if params.cut is None else [""]
        models = (kind + suffix for suffix in suffixes for kind in ("multivariable", "univariable"))
        terms = terms[terms.model == next((model for model in models if (terms.model == model).any()), None)]
        terms = terms.assign(
            feature=params.marker, effect=np.log(terms.hazard_ratio), se=np.log(terms.upper / terms.lower) / (2 * Z95)
        )
        reference, *levels = result.tables["levels"].level
        contrasts = {"marker per SD": "per SD"} | {f"marker={level}": f"{level} vs {reference}" for level in levels}
        return require_estimates(
            {contrasts[term]: Estimates.from_frame(rows) for term, rows in terms.groupby("term") if term in contrasts}
        )

    estimates = cohorts.fit_each(lambda inputs: run_analysis(inputs, params, random_streams), extract_estimates)
    return build_meta_result(estimates, "marker's terms", _FDR)


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the combined estimates."""
    return build_meta_sections(run, "Log hazard ratio")
