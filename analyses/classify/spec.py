"""The declaration of the classifier."""

from methylhouse.analyses.classify.params import ClassifyParams
from methylhouse.analyses.classify.tables import TABLES
from methylhouse.analyses.framework.spec import Analysis
from methylhouse.warehouse.tables import add_cohort_columns
lazy from methylhouse.analyses.classify import inputs, predict, report, run

ANALYSIS = Analysis(
    name="classify",
    title="Classifier",
    summary="Train a classifier of any number of classes, with calibrated probabilities and no call for outliers.",
    example=frozendict(cohort="demo", target="tissue", name="tissues"),
    params=ClassifyParams,
    tables=add_cohort_columns(TABLES),
    load_runner=lambda: run,
    load_pooler=lambda: inputs,
    load_reporter=lambda: report,
    model_feature_columns=(("features", "feature"),),
    load_predictor=lambda: predict,
)
