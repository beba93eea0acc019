"""The declaration of the instability analysis."""

from methylhouse.analyses.framework.spec import Analysis
from methylhouse.analyses.instability.params import InstabilityParams
from methylhouse.analyses.instability.tables import TABLES
lazy from methylhouse.analyses.instability import cohorts, hits, predict, report, run

ANALYSIS = Analysis(
    name="instability",
    title="Methylation instability",
    summary="Score each tumor's methylation instability (MFA), and screen its correlated genes for survival.",
    example=frozendict(cohort="demo"),
    params=InstabilityParams,
    tables=TABLES,
    claim_columns=frozendict(genes=("related",), screen=("selected",), markers=("confirmed",)),
    default_endpoint="os",
    load_runner=lambda: run,
    load_combiner=lambda: cohorts,
    load_reporter=lambda: report,
    model_feature_columns=(("regression", "probe_id"),),
    load_predictor=lambda: predict,
    load_hit_provider=lambda: hits,
)
