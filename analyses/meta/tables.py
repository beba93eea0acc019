"""The result tables of a meta-analysis. Imports no numerical library."""

from methylhouse.warehouse.tables import BOOLEAN, INTEGER, NUMBER, TEXT, Table, define_table

_CONTRAST = (TEXT, "What is compared, as CASE vs CONTROL, if the analysis compares groups.")


def define_meta_tables(feature: str, effect: str, **columns: tuple[str, str]) -> tuple[Table, Table]:
    """Declare `meta` and `cohort_effects`.

    Args:
        feature: What a feature of the analysis is.
        effect: The scale of its estimates.
        **columns: Further columns of `meta`.
    """
    meta = define_table(
        "meta",
        "In a run of several cohorts, one row per feature and contrast: the random-effects estimate.",
        feature=(TEXT, feature),
        contrast=_CONTRAST,
        effect=(NUMBER, effect),
        se=(NUMBER, "Its standard error."),
        lower=(NUMBER, "Its lower 95% limit."),
        upper=(NUMBER, "Its upper 95% limit."),
        p=(NUMBER, "Two-sided normal p."),
        robust_p=(NUMBER, "p with each cohort's correction for outliers and small groups, where it has one."),
        q=(NUMBER, "robust_p corrected for multiple testing; NULL with one cohort."),
        i2=(NUMBER, "Percentage of the variance that is between cohorts."),
        tau2=(NUMBER, "Variance of the true effect between cohorts."),
        heterogeneity_p=(NUMBER, "p of Cochran's Q."),
        n_cohorts=(INTEGER, "Cohorts with an estimate."),
        significant=(BOOLEAN, "Whether q is below the fdr."),
        **columns,
    )
    cohort_effects = define_table(
        "cohort_effects",
        "In a run of several cohorts, one row per cohort for each of the 1,000 strongest rows of meta.",
        feature=(TEXT, feature),
        contrast=_CONTRAST,
        cohort=TEXT,
        effect=(NUMBER, effect),
        se=(NUMBER, "Its standard error."),
    )
    return meta, cohort_effects


def define_feature_meta_tables(effect: str, **columns: tuple[str, str]) -> tuple[Table, Table]:
    """Call `define_meta_tables` for an analysis of probes or genes, whose view has their locations."""
    meta, cohort_effects = define_meta_tables("A probe, or a gene's symbol.", effect, **columns)
    return meta.add_locations("feature"), cohort_effects
