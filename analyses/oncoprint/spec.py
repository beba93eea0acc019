"""The declaration of `oncoprint`."""

from methylhouse.analyses.framework.spec import Analysis
from methylhouse.analyses.oncoprint.params import OncoprintParams
from methylhouse.analyses.oncoprint.tables import TABLES
lazy from methylhouse.analyses.oncoprint import cohorts, report, run

ANALYSIS = Analysis(
    name="oncoprint",
    title="Mutated genes",
    summary="Show the mutated genes, and test them for co-occurrence, exclusivity and differences between groups.",
    example=frozendict(cohort="demo", annotate="t_stage,age"),
    params=OncoprintParams,
    tables=TABLES,
    claim_columns=frozendict(pairs=("significant",), differences=("significant",)),
    summary_query="""
        SELECT gene, mutated, sequenced, printf('%.1f%%', 100 * frequency) AS frequency
        FROM oncoprint.genes WHERE run_id = {run_id} ORDER BY rank""",
    load_runner=lambda: run,
    load_combiner=lambda: cohorts,
    load_reporter=lambda: report,
)
