"""The declaration of the cluster analysis."""

from methylhouse.analyses.cluster.params import ClusterParams
from methylhouse.analyses.cluster.tables import TABLES
from methylhouse.analyses.framework.spec import Analysis
from methylhouse.warehouse.tables import add_cohort_columns
lazy from methylhouse.analyses.cluster import predict, report, run

ANALYSIS = Analysis(
    name="cluster",
    title="Clusters",
    summary="Cluster tumors by methylation or expression, and test whether the clusters are real.",
    example=frozendict(cohort="demo", annotate="stage,sex"),
    params=ClusterParams,
    tables=add_cohort_columns(TABLES),
    claim_columns=frozendict(solutions=("significant",), gaps=("significant",)),
    model_feature_columns=(("features", "feature"),),
    summary_query="""SELECT k, round(separation, 2) AS separation, round(p, 4) AS p, distinct_clusters,
        round(silhouette, 2) AS silhouette, round(stability, 2) AS stability, smallest, chosen
        FROM cluster.solutions WHERE run_id = {run_id} ORDER BY k""",
    default_endpoint="os",
    load_runner=lambda: run,
    load_pooler=lambda: run,
    load_reporter=lambda: report,
    load_predictor=lambda: predict,
)
