"""The result tables of `composition`."""

from methylhouse.warehouse.tables import INTEGER, NUMBER, TEXT, define_table

TABLES = (
    define_table(
        "fractions",
        "One row per sample and cell type. Each is also a score, named after the cell type.",
        sample_id=TEXT,
        cell_type=(TEXT, "The cell type's name in the reference."),
        fraction=(NUMBER, "From 0 to 1. A sample's fractions sum to 1."),
    ),
    define_table(
        "samples",
        "One row per sample with methylation.",
        sample_id=TEXT,
        tissue=(TEXT, "As in samples."),
        purity=(NUMBER, "As in samples, for comparison."),
        probes=(INTEGER, "Number of reference probes that the sample measures."),
        rmse=(NUMBER, "Root mean square error of the fitted betas. NULL without fractions."),
        r=(NUMBER, "Pearson correlation of the observed and fitted betas."),
    ),
)
