"""The declaration of `diff`."""

from methylhouse.analyses.diff.params import DiffParams
from methylhouse.analyses.diff.tables import TABLES
from methylhouse.analyses.framework.spec import Analysis
lazy from methylhouse.analyses.diff import cohorts, hits, report, run

ANALYSIS = Analysis(
    name="diff",
    title="Differential features",
    summary="Find the CpGs, promoters or genes that differ between groups, or follow a continuous variable.",
    example=frozendict(cohort="demo", by="tissue", paired=True),
    params=DiffParams,
    tables=TABLES,
    claim_columns=frozendict(features=("significant",)),
    load_runner=lambda: run,
    load_combiner=lambda: cohorts,
    load_reporter=lambda: report,
    load_hit_provider=lambda: hits,
)
