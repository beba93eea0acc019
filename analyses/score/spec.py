"""The registry entry of `score`."""

from methylhouse.analyses.framework.spec import Analysis
from methylhouse.analyses.score.params import ScoreParams
from methylhouse.analyses.score.tables import TABLES
lazy from methylhouse.analyses.score import cohorts, report, run

ANALYSIS = Analysis(
    name="score",
    title="External validation",
    summary="Apply a stored, published or loaded model to a cohort, and evaluate it on independent patients.",
    example=frozendict(model="prolaris", cohort="demo"),
    params=ScoreParams,
    tables=TABLES,
    load_runner=lambda: run,
    load_combiner=lambda: cohorts,
    load_reporter=lambda: report,
)
