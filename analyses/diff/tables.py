"""The result tables of a comparison."""

from methylhouse.analyses.meta.tables import define_feature_meta_tables
from methylhouse.warehouse.tables import BOOLEAN, NUMBER, TEXT, define_table

_FEATURE_COLUMN = (TEXT, "A probe, or a gene's symbol.")
_TEST_COLUMNS = frozendict(
    feature=_FEATURE_COLUMN,
    effect=(NUMBER, "Adjusted difference in beta (or log2 expression): cases minus controls, or per unit of by."),
    case_mean=(NUMBER, "Mean of the cases."),
    control_mean=(NUMBER, "Mean of the controls."),
    coefficient=(NUMBER, "The tested difference, in M values or log2 expression, adjusted for covariates and batches."),
    statistic=(NUMBER, "Moderated t, or F."),
    df=(NUMBER, "Degrees of freedom of its variance."),
    p=(NUMBER, "Two-sided p; NULL for a feature without variance."),
    robust_p=(NUMBER, "p corrected for skewness and unequal variances; equal to p if paired or not robust."),
    q=(NUMBER, "Benjamini-Hochberg q of robust_p."),
    significant=(BOOLEAN, "Whether q is below the fdr and the effect reaches min_difference."),
    se=(NUMBER, "Standard error of coefficient."),
)

SAMPLES_TABLE = define_table(
    "samples",
    "One row per sample compared.",
    sample_id=TEXT,
    patient_id=TEXT,
    is_case=(BOOLEAN, "With two groups, true for a case and false for a control."),
    label=(TEXT, "The name of its group, or its quartile of a continuous variable."),
    value=(NUMBER, "Its value of a continuous variable."),
)
TABLES = (
    define_table(
        "features",
        "One row per feature that passes max_missing. With three or more groups it has their F test, and its effect "
        "and coefficient are the range among them.",
        **_TEST_COLUMNS,
    ).add_locations("feature"),
    define_table(
        "contrasts",
        "With three or more groups, one row per contrast and feature. Significance requires that of the F test.",
        contrast=(TEXT, "CASE vs CONTROL."),
        **_TEST_COLUMNS,
    ).add_locations("feature"),
    SAMPLES_TABLE,
    define_table(
        "top",
        "One row per sample and feature, for the top features.",
        feature=_FEATURE_COLUMN,
        sample_id=TEXT,
        value=(NUMBER, "Beta, or log2 expression."),
    ),
    *define_feature_meta_tables(
        "Difference in M values or log2 expression.",
        difference=(NUMBER, "The same in beta or log2 expression, with the same weights."),
    ),
)
