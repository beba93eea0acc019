"""`diff` on several cohorts: a meta-analysis of each feature and contrast."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from methylhouse.analyses.diff.comparison import read_comparison
from methylhouse.analyses.diff.design import Contrast
from methylhouse.analyses.diff.fit import fit_diff
from methylhouse.analyses.diff.params import ComparisonParams, DiffParams
from methylhouse.analyses.diff.run import describe_fit
from methylhouse.analyses.framework.cohorts import CohortSet
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.framework.sections import Section
from methylhouse.analyses.meta.combine import Estimates, build_meta_result, require_estimates
from methylhouse.analyses.meta.report import build_meta_sections
from methylhouse.analyses.preprocessing.levels import PLURAL_BY_LEVEL
from methylhouse.warehouse.runs import StoredRun


def combine_cohorts(cohorts: CohortSet, params: DiffParams, random_streams: RandomStreams) -> Result:
    """Compare within each cohort, and combine the contrasts of the same name."""

    def fit_cohort(inputs: Inputs) -> Result:
        comparison = read_comparison(inputs, params, params.level)
        fit = fit_diff(comparison.matrix, comparison.design, params, random_streams.create_generator("groupings"))
        tables = {
            name_contrast(contrast, params): rows
            for contrast, rows in zip(comparison.design.contrasts, fit.contrasts, strict=True)
        }
        return replace(describe_fit(comparison, fit, params), tables=tables)

    estimates = cohorts.fit_each(fit_cohort, extract_estimates)
    return build_meta_result(estimates, PLURAL_BY_LEVEL[params.level], params.fdr, params.min_difference)


def name_contrast(contrast: Contrast, params: ComparisonParams) -> str:
    """Return the name of `contrast` in every cohort. The default cases' tissues vary between cohorts."""
    is_default = not params.case and not params.groups and (params.by or "tissue").lower() == "tissue"
    return f"{params.tissue} vs normal" if is_default else contrast.name


def extract_estimates(result: Result) -> Mapping[str | None, Estimates]:
    """Convert the tables of `result`, each a contrast of `fit_diff` under its name."""
    columns = {"effect": "difference", "coefficient": "effect"}
    return require_estimates(
        {name: Estimates.from_frame(rows.rename(columns=columns)) for name, rows in result.tables.items()}
    )


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the combined estimates."""
    return build_meta_sections(
        run, f"Difference in {'log2 expression' if run.params['level'] == 'gene' else 'M value'}"
    )
