"""Result tables of the cluster analysis."""

from methylhouse.warehouse.tables import BOOLEAN, INTEGER, NUMBER, TEXT, define_table

_K_COLUMN = (INTEGER, "The number of clusters.")
_CLUSTER_COLUMN = (INTEGER, "The cluster, numbered from the largest.")
_FEATURE_COLUMN = (TEXT, "The probe or gene.")
_P_COLUMN = (NUMBER, "The p value of the separation, corrected for every gap at every k.")

TABLES = (
    define_table(
        "solutions",
        "One row per k tried.",
        k=_K_COLUMN,
        separation=(NUMBER, "The largest separation in `gaps`. NULL without two clusters of `min_size`."),
        null_separation=(NUMBER, "Its median in the null cohorts."),
        critical_separation=(NUMBER, "The separation above which a gap is significant."),
        p=_P_COLUMN,
        significant=(BOOLEAN, "Whether any gap is significant, which rejects k = 1."),
        distinct_clusters=(INTEGER, "The number of significant gaps, plus one."),
        silhouette=(NUMBER, "Mean silhouette width on the principal components."),
        stability=(NUMBER, "Mean adjusted Rand index between two runs."),
        smallest=(INTEGER, "Samples in the smallest cluster."),
        chosen=(BOOLEAN, "Whether the run's labels come from this k, after merging. No row is chosen for k = 1."),
    ),
    define_table(
        "gaps",
        "One row per k and pair of neighboring clusters: an edge of the minimum spanning tree of their separations.",
        k=_K_COLUMN,
        cluster_a=_CLUSTER_COLUMN,
        cluster_b=_CLUSTER_COLUMN,
        separation=(NUMBER, "Distance of the centers over the sum of the SDs; at most plain k-means' widest gap."),
        p=_P_COLUMN,
        significant=(BOOLEAN, "Whether p is at most `significance`."),
    ),
    define_table(
        "members",
        "One row per k and sample.",
        k=_K_COLUMN,
        sample_id=TEXT,
        cluster=_CLUSTER_COLUMN,
        silhouette=(NUMBER, "Silhouette width on the principal components."),
        consensus=(NUMBER, "Mean fraction of runs in which it joins another member of its cluster."),
    ),
    define_table(
        "samples",
        "One row per clustered sample.",
        sample_id=TEXT,
        patient_id=TEXT,
        cluster=(INTEGER, "Its final cluster; 1 when there are no clusters."),
        components=(f"{NUMBER}[]", "Its principal component scores."),
        days=(NUMBER, "Follow-up for the run's endpoint."),
        event=(INTEGER, "1 if follow-up ended in the event."),
    ),
    define_table(
        "features",
        "One row per feature that was clustered on.",
        feature=_FEATURE_COLUMN,
        rank=(INTEGER, "Its rank by variance, from 1."),
        mean=(NUMBER, "Its mean beta or log2 expression."),
        sd=(NUMBER, "Its standard deviation."),
    ),
    define_table(
        "centroids",
        "One row per part and feature: the model that `score` applies. Empty when there are no clusters.",
        cluster=_CLUSTER_COLUMN,
        part=(INTEGER, "The cluster of `members` at the chosen k. Parts without a gap between them share a cluster."),
        feature=_FEATURE_COLUMN,
        value=(NUMBER, "The part's mean, projected on the principal components."),
    ),
    define_table(
        "heatmap",
        "One row per sample and each of the 200 most variable features.",
        feature=_FEATURE_COLUMN,
        sample_id=TEXT,
        value=(NUMBER, "The beta or log2 expression, after imputation."),
    ),
    define_table(
        "variables",
        "One row per sample and clinical or technical variable that it has.",
        sample_id=TEXT,
        variable=(TEXT, "The variable."),
        value=(NUMBER, "The value, if the variable is numeric."),
        label=(TEXT, "The value, if it is not."),
    ),
    define_table(
        "associations",
        "One row per variable and cluster, and one per variable for all clusters together.",
        variable=(TEXT, "The variable, or survival."),
        kind=(TEXT, "clinical or technical."),
        cluster=(INTEGER, "The cluster that is compared with the rest; NULL for the test across all."),
        test=(TEXT, "Kruskal-Wallis, chi-square or log-rank; within cohorts if they are pooled."),
        n=(INTEGER, "Samples in the test."),
        summary=(TEXT, "The median, most enriched level or events in the cluster, and in the rest."),
        p=(NUMBER, "The p value. NULL with too few samples or levels."),
        q=(NUMBER, "Benjamini-Hochberg over the run's rows of this table."),
    ),
)
