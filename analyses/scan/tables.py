"""The result tables of a scan."""

from methylhouse.analyses.meta.tables import define_feature_meta_tables
from methylhouse.warehouse.tables import BOOLEAN, NUMBER, TEXT, define_table

_FEATURE_COLUMN = (TEXT, "A probe, or a gene's symbol.")

TABLES = (
    define_table(
        "features",
        "One row per feature that passes max_missing.",
        feature=_FEATURE_COLUMN,
        effect=(NUMBER, "Log hazard ratio per unit of beta or of log2 expression."),
        se=(NUMBER, "Its standard error."),
        statistic=(NUMBER, "Wald z."),
        p=(NUMBER, "Wald p."),
        q=(NUMBER, "Benjamini-Hochberg q, over the fits that converged."),
        sd=(NUMBER, "Standard deviation of the feature, without any batch effects that were regressed out."),
        hazard_ratio=(NUMBER, "Hazard ratio per standard deviation."),
        lower=(NUMBER, "Its lower 95% limit."),
        upper=(NUMBER, "Its upper 95% limit."),
        converged=(BOOLEAN, "False, with no estimate, if the feature is constant or orders the events perfectly."),
        clipped_p=(NUMBER, "Wald p with the extreme values clipped; computed where p is below the fdr."),
        significant=(BOOLEAN, "Whether the larger of p and clipped_p passes the false discovery rate."),
    ).add_locations("feature"),
    define_table(
        "top",
        "One row per patient and feature, for the top features.",
        feature=_FEATURE_COLUMN,
        sample_id=TEXT,
        value=(NUMBER, "Beta, or log2 expression."),
        days=(NUMBER, "Follow-up time in days."),
        event=(BOOLEAN, "Whether it ended in the event."),
    ),
    *define_feature_meta_tables("Log hazard ratio per unit of beta or of log2 expression."),
)
