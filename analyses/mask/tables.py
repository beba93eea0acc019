"""The result tables of `mask`."""

from methylhouse.warehouse.tables import BOOLEAN, INTEGER, NUMBER, TEXT, define_table

TABLES = (
    define_table(
        "components",
        "One row per leading principal component.",
        component=(INTEGER, "Its number, from 1."),
        variance=(NUMBER, "Its fraction of the decomposed probes' variance."),
        batch_share=(NUMBER, "The fraction of its variance that lies between batches."),
        q=(NUMBER, "The F test of that fraction, as a Benjamini-Hochberg q."),
        chosen=(BOOLEAN, "Whether the mask is made from it."),
    ),
    define_table(
        "samples",
        "One row per sample.",
        cohort=TEXT,
        sample_id=TEXT,
        batch=(TEXT, "Its batch."),
        position=(NUMBER, "Its score on the component that differs most by batch, or on the requested one."),
        other=(NUMBER, "Its score on the first of the other components."),
    ),
    define_table(
        "probes",
        "One row per decomposed probe. If the run has a name, the masked ones appear under it in `masks`.",
        probe_id=TEXT,
        loading=(NUMBER, "Its weight in the chosen component."),
        batch_share=(NUMBER, "The fraction of its variance that lies between batches."),
        q=(NUMBER, "The F test of that fraction, as a Benjamini-Hochberg q."),
        masked=(BOOLEAN, "Whether it is in the mask."),
    ).add_locations("probe_id"),
)
