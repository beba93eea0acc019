"""The declaration of `composition`."""

from methylhouse.analyses.composition.params import CompositionParams
from methylhouse.analyses.composition.tables import TABLES
from methylhouse.analyses.framework.spec import Analysis
lazy from methylhouse.analyses.composition import report, run

ANALYSIS = Analysis(
    name="composition",
    title="Cell composition",
    summary="Estimate each sample's cell fractions from a reference of pure cell types, and store them as scores.",
    example=frozendict(cohort="demo"),
    params=CompositionParams,
    tables=TABLES,
    load_runner=lambda: run,
    load_reporter=lambda: report,
)
