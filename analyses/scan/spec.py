"""The declaration of the survival scan."""

from methylhouse.analyses.framework.spec import Analysis
from methylhouse.analyses.scan.params import ScanParams
from methylhouse.analyses.scan.tables import TABLES
lazy from methylhouse.analyses.scan import cohorts, hits, report, run

ANALYSIS = Analysis(
    name="scan",
    title="Survival scan",
    summary="Fit a Cox model for every CpG, promoter or gene.",
    example=frozendict(cohort="demo", endpoint="os", clinical="age,stage"),
    params=ScanParams,
    tables=TABLES,
    claim_columns=frozendict(features=("significant",)),
    load_runner=lambda: run,
    load_combiner=lambda: cohorts,
    load_reporter=lambda: report,
    load_hit_provider=lambda: hits,
)
