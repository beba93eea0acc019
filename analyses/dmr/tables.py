"""The result tables of `dmr`."""

from methylhouse.analyses.diff.tables import SAMPLES_TABLE
from methylhouse.analyses.meta.tables import define_meta_tables
from methylhouse.warehouse.tables import BOOLEAN, INTEGER, NUMBER, TEXT, define_table

_CONTRAST = (TEXT, "CASE vs CONTROL, or the continuous variable.")
_LOCATION_COLUMNS = frozendict(
    chrom=(TEXT, "Its chromosome."),
    start=(INTEGER, "Position of its first CpG, 1-based."),
    end=(INTEGER, "Position of its last CpG."),
    n_probes=(INTEGER, "Its tested CpGs."),
)
_LABEL_COLUMNS = frozendict(
    genes=(TEXT, "The nearest gene of each of its CpGs, separated by commas."),
    islands=(TEXT, "Their relations to CpG islands, separated by commas."),
)

TABLES = (
    define_table(
        "regions",
        "One row per contrast and region of at least min_probes CpGs. The regions of a contrast do not overlap.",
        region=(INTEGER, "Its rank by robust_p, from 1."),
        contrast=_CONTRAST,
        **_LOCATION_COLUMNS,
        effect=(NUMBER, "Their mean adjusted difference in beta."),
        coefficient=(NUMBER, "The combined estimate, in standard deviations of the M values."),
        se=(NUMBER, "Its standard error, given the correlation of the CpGs."),
        statistic=(NUMBER, "coefficient / se."),
        p=(NUMBER, "Its two-sided normal p."),
        robust_p=(NUMBER, "p from each CpG's robust_p, if that is larger; equal to p if not robust."),
        q=(NUMBER, "robust_p times the number of CpGs and sub-regions tested, at most 1."),
        significant=(BOOLEAN, "Whether q is below the fdr and the effect reaches min_difference."),
        **_LABEL_COLUMNS,
    ),
    define_table(
        "features",
        "One row per contrast and tested CpG with a position.",
        contrast=_CONTRAST,
        feature=(TEXT, "The probe."),
        region=(INTEGER, "The listed region that contains it."),
        effect=(NUMBER, "Adjusted difference in beta."),
        coefficient=(NUMBER, "The same in M values."),
        se=(NUMBER, "Its standard error."),
        p=(NUMBER, "Two-sided p."),
    ).add_locations("feature"),
    SAMPLES_TABLE,
    define_table(
        "profiles",
        "One row per group and CpG in or near one of the top regions.",
        region=(INTEGER, "The region."),
        feature=(TEXT, "The probe."),
        pos=(INTEGER, "Its position."),
        label=(TEXT, "The group."),
        q1=(NUMBER, "First quartile of the group's betas."),
        median=(NUMBER, "Their median."),
        q3=(NUMBER, "Their third quartile."),
    ),
    *define_meta_tables(
        "A region, as chrom:start-end.",
        "Difference in standard deviations of the M values.",
        difference=(NUMBER, "Mean combined difference in beta of its CpGs."),
        **_LOCATION_COLUMNS,
        **_LABEL_COLUMNS,
    ),
)
