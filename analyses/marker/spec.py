"""The declaration of `marker`."""

from methylhouse.analyses.framework.spec import Analysis
from methylhouse.analyses.marker.params import MarkerParams
from methylhouse.analyses.marker.tables import TABLES
lazy from methylhouse.analyses.marker import cohorts, report, run

ANALYSIS = Analysis(
    name="marker",
    title="Marker validation",
    summary="Test one column, gene, CpG or score against clinical factors and survival, overall and in subgroups.",
    example=frozendict(cohort="demo", marker="gleason", cut="7", subgroups="histology"),
    params=MarkerParams,
    tables=TABLES,
    load_runner=lambda: run,
    load_combiner=lambda: cohorts,
    load_reporter=lambda: report,
)
