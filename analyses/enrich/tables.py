"""The result tables of `enrich`."""

from methylhouse.warehouse.tables import BOOLEAN, INTEGER, NUMBER, TEXT, define_table

_LIST_COLUMN = TEXT, "The list that was tested."
_COLLECTION_COLUMN = TEXT, "The loaded collection."
_REGION_SET_COLUMN = TEXT, "The set of regions."
_TEST_COLUMNS = {
    "size": (INTEGER, "Number of the set's members in the background."),
    "hits": (INTEGER, "Number of the set's members in the list."),
    "expected": (NUMBER, "Hits expected by chance."),
    "fold": (NUMBER, "hits divided by expected."),
    "q": (NUMBER, "p after Benjamini-Hochberg, over the list's rows of this table."),
}

TABLES = (
    define_table(
        "lists",
        "One row per list.",
        list=_LIST_COLUMN,
        kind=(TEXT, "gene or probe."),
        selected=(INTEGER, "Number of features in the list."),
        tested=(INTEGER, "Number of features in its background."),
        corrected=(BOOLEAN, "Whether its gene-set tests correct for probes per gene."),
    ),
    define_table(
        "terms",
        "One row per list and gene set.",
        list=_LIST_COLUMN,
        collection=_COLLECTION_COLUMN,
        set_id=(TEXT, "The set's ID or name."),
        description=(TEXT, "The set's descriptive name."),
        **_TEST_COLUMNS,
        p=(NUMBER, "Probability of at least that many hits."),
        p_uncorrected=(NUMBER, "p without the correction for probes per gene: Fisher's exact test."),
        enriched=(BOOLEAN, "Whether q is below the false discovery rate."),
        genes=(TEXT, "The hits, where p is below 0.05."),
    ),
    define_table(
        "regions",
        "One row per list of CpGs and region set. The collection `island relation` comes from the probe reference.",
        list=_LIST_COLUMN,
        collection=_COLLECTION_COLUMN,
        region_set=_REGION_SET_COLUMN,
        **_TEST_COLUMNS,
        p=(NUMBER, "Twice the smaller tail of Fisher's exact test."),
        significant=(
            BOOLEAN,
            "Whether q is below the false discovery rate; fold gives the direction.",
        ),
    ),
    define_table(
        "distances",
        "One row per list, set of BED intervals and CpG with a known position.",
        list=_LIST_COLUMN,
        collection=_COLLECTION_COLUMN,
        region_set=_REGION_SET_COLUMN,
        probe_id=TEXT,
        distance=(NUMBER, "bp from the CpG to the nearest interval; 0 inside, NULL if its chromosome has none."),
        gene=(TEXT, "The CpG's nearest gene."),
        tss_distance=(NUMBER, "bp from that gene's TSS to the nearest interval midpoint."),
    ),
)
