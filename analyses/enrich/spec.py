"""The declaration of `enrich`."""

from methylhouse.analyses.enrich.params import EnrichParams
from methylhouse.analyses.enrich.tables import TABLES
from methylhouse.analyses.framework.spec import Analysis
lazy from methylhouse.analyses.enrich import report, run

ANALYSIS = Analysis(
    name="enrich",
    title="Enrichment",
    summary="Test a run's genes or CpGs, or a list in a file, for gene sets, CpG islands and region sets.",
    example=frozendict(cohort="demo", run="1"),
    params=EnrichParams,
    tables=TABLES,
    load_runner=lambda: run,
    load_reporter=lambda: report,
)
