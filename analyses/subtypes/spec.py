"""The declaration of the subtypes analysis."""

from methylhouse.analyses.framework.spec import Analysis
from methylhouse.analyses.subtypes.params import SubtypesParams
from methylhouse.analyses.subtypes.tables import TABLES
lazy from methylhouse.analyses.subtypes import hits, predict, report, run

ANALYSIS = Analysis(
    name="subtypes",
    title="Mutation subtypes",
    summary="Cluster tumors by their mutations on a protein network, and test whether the subtypes are real.",
    example=frozendict(cohort="demo"),
    params=SubtypesParams,
    tables=TABLES,
    default_endpoint="os",
    load_runner=lambda: run,
    load_reporter=lambda: report,
    load_predictor=lambda: predict,
    load_hit_provider=lambda: hits,
)
