"""The registry entry of the forest analysis."""

from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.forest.tables import TABLES
from methylhouse.analyses.framework.spec import Analysis
from methylhouse.warehouse.tables import add_cohort_columns
lazy from methylhouse.analyses.forest import hits, predict, report, run

ANALYSIS = Analysis(
    name="forest",
    title="Random-forest prognosis",
    summary="Classify good and poor prognosis, or any two groups, with a random forest on their differential CpGs.",
    example=frozendict(cohort="demo", name="prognosis"),
    params=ForestParams,
    tables=add_cohort_columns(TABLES),
    claim_columns=frozendict(differential=("selected",)),
    load_runner=lambda: run,
    load_pooler=lambda: run,
    load_reporter=lambda: report,
    model_feature_columns=(("features", "feature"),),
    load_predictor=lambda: predict,
    load_hit_provider=lambda: hits,
)
