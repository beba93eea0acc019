"""The declaration of `dmr`."""

from methylhouse.analyses.dmr.params import DmrParams
from methylhouse.analyses.dmr.tables import TABLES
from methylhouse.analyses.framework.spec import Analysis
lazy from methylhouse.analyses.dmr import cohorts, hits, report, run

ANALYSIS = Analysis(
    name="dmr",
    title="Differentially methylated regions",
    summary="Find regions of neighboring CpGs that differ between groups, or follow a continuous variable.",
    example=frozendict(cohort="demo", by="tissue"),
    params=DmrParams,
    tables=TABLES,
    claim_columns=frozendict(regions=("significant",)),
    summary_query="""
        SELECT chrom, start, "end", n_probes, printf('%.3g', effect) AS effect, printf('%.2g', q) AS q, genes
        FROM dmr.regions WHERE run_id = {run_id} AND significant ORDER BY region LIMIT 10""",
    load_runner=lambda: run,
    load_combiner=lambda: cohorts,
    load_reporter=lambda: report,
    load_hit_provider=lambda: hits,
)
