"""The declaration of `baseline`."""

from methylhouse.analyses.baseline.params import BaselineParams
from methylhouse.analyses.baseline.tables import TABLES
from methylhouse.analyses.framework.spec import Analysis
lazy from methylhouse.analyses.baseline import report, run

ANALYSIS = Analysis(
    name="baseline",
    title="Baseline characteristics",
    summary="Describe the patients, overall and by group: Table 1 of a paper.",
    example=frozendict(cohort="demo", by="split:holdout"),
    params=BaselineParams,
    tables=TABLES,
    summary_query="""
        SELECT CASE WHEN position = min(position) OVER (PARTITION BY variable) THEN variable END AS variable, level,
               map(list(coalesce(group_name, 'all patients') ORDER BY group_position),
                   list(text ORDER BY group_position)) AS cells,
               max(missing) AS missing,
               CASE WHEN position = min(position) OVER (PARTITION BY variable)
                    THEN printf('%.2g', any_value(p)) END AS p
        FROM baseline.summary LEFT JOIN baseline.tests USING (run_id, variable) WHERE run_id = {run_id}
        GROUP BY position, variable, level ORDER BY position""",
    load_runner=lambda: run,
    load_pooler=lambda: run,
    load_reporter=lambda: report,
)
