"""The declaration of the batch mask."""

from methylhouse.analyses.framework.spec import Analysis
from methylhouse.analyses.mask.params import MaskParams
from methylhouse.analyses.mask.tables import TABLES
lazy from methylhouse.analyses.mask import report, run

ANALYSIS = Analysis(
    name="mask",
    title="Batch mask",
    summary="Find the probes that load on a batch's principal component, and save them as a mask under the run's name.",
    example=frozendict(cohort="formalin", against="frozen", name="fixation"),
    params=MaskParams,
    tables=TABLES,
    load_runner=lambda: run,
    load_reporter=lambda: report,
)
