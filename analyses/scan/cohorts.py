"""`scan` on several cohorts: a meta-analysis of each feature's log hazard ratio."""

from collections.abc import Iterator

from methylhouse.analyses.framework.cohorts import CohortSet
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.framework.sections import Section
from methylhouse.analyses.meta.combine import Estimates, build_meta_result
from methylhouse.analyses.meta.report import build_meta_sections
from methylhouse.analyses.preprocessing.levels import PLURAL_BY_LEVEL
from methylhouse.analyses.scan.params import ScanParams
from methylhouse.analyses.scan.run import run_analysis
from methylhouse.warehouse.runs import StoredRun


def combine_cohorts(cohorts: CohortSet, params: ScanParams, random_streams: RandomStreams) -> Result:
    """Scan each cohort, and combine the features."""

    def extract_estimates(result: Result) -> dict[str | None, Estimates]:
        return {None: Estimates.from_frame(result.tables["features"].rename(columns={"clipped_p": "robust_p"}))}

    estimates = cohorts.fit_each(lambda inputs: run_analysis(inputs, params, random_streams), extract_estimates)
    return build_meta_result(estimates, PLURAL_BY_LEVEL[params.level], params.fdr)


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the combined estimates."""
    return build_meta_sections(
        run, f"Log hazard ratio per unit of {'log2 expression' if run.params['level'] == 'gene' else 'beta'}"
    )
