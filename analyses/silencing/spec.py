"""The registry entry of `silencing`."""

from methylhouse.analyses.framework.spec import Analysis
from methylhouse.analyses.silencing.params import SilencingParams
from methylhouse.analyses.silencing.tables import TABLES
lazy from methylhouse.analyses.silencing import cohorts, hits, report, run

ANALYSIS = Analysis(
    name="silencing",
    title="Silenced genes",
    summary="Find genes whose promoter is methylated in some tumors, and whose expression is lower in those tumors.",
    example=frozendict(cohort="demo"),
    params=SilencingParams,
    tables=TABLES,
    claim_columns=frozendict(genes=("silenced", "activated")),
    load_runner=lambda: run,
    load_combiner=lambda: cohorts,
    load_reporter=lambda: report,
    load_hit_provider=lambda: hits,
)
