"""The registry entry of `signature`."""

from methylhouse.analyses.framework.spec import Analysis
from methylhouse.analyses.signature.params import SignatureParams
from methylhouse.analyses.signature.tables import TABLES
from methylhouse.warehouse.tables import add_cohort_columns
lazy from methylhouse.analyses.signature import hits, predict, report, run

ANALYSIS = Analysis(
    name="signature",
    title="Survival signature",
    summary="Train a LASSO-Cox signature of CpGs, evaluate it on held-out patients, and draw a nomogram.",
    example=frozendict(cohort="demo", endpoint="os", name="os_signature"),
    params=SignatureParams,
    tables=add_cohort_columns(TABLES),
    claim_columns=frozendict(screen=("passed",)),
    load_runner=lambda: run,
    load_pooler=lambda: run,
    load_reporter=lambda: report,
    model_feature_columns=(("terms", "feature"), ("neighbors", "neighbor"), ("normalization", "feature")),
    load_predictor=lambda: predict,
    load_hit_provider=lambda: hits,
)
