"""The declaration of `cox`."""

from methylhouse.analyses.cox.params import CoxParams
from methylhouse.analyses.cox.tables import TABLES
from methylhouse.analyses.framework.spec import Analysis
lazy from methylhouse.analyses.cox import cohorts, report, run

ANALYSIS = Analysis(
    name="cox",
    title="Survival by variable",
    summary="Fit univariable and multivariable Cox models, with Kaplan-Meier estimates.",
    example=frozendict(cohort="demo", covariates="age,factor:t_stage", endpoint="recurrence"),
    params=CoxParams,
    tables=TABLES,
    claim_columns=frozendict(tests=("significant",)),
    summary_query="""
        SELECT term, level, reference, printf('%.3g (%.3g to %.3g)', hazard_ratio, lower, upper) AS "hazard ratio",
               printf('%.2g', p) AS p, printf('%.2g', ph_p) AS "proportional hazards p"
        FROM cox.terms WHERE run_id = {run_id}""",
    load_runner=lambda: run,
    load_combiner=lambda: cohorts,
    load_reporter=lambda: report,
)
