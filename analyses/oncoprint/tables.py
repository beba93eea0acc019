"""The result tables of `oncoprint`."""

from methylhouse.warehouse.tables import BOOLEAN, INTEGER, NUMBER, TEXT, define_table

_TEST_COLUMNS = frozendict(
    odds_ratio=(NUMBER, "The sample odds ratio, not adjusted; infinite or 0 with an empty cell."),
    fisher_p=(NUMBER, "Two-sided p of Fisher's exact test, not adjusted."),
    p=(NUMBER, "Two-sided exact p, within strata of mutation burden."),
    q=(NUMBER, "Benjamini-Hochberg q of p."),
    significant=(BOOLEAN, "Whether q is below the fdr, shared between the pairs and any differences."),
)
_FREQUENCY_COLUMNS = frozendict(
    mutated=(INTEGER, "Patients with a non-synonymous call that passes the filters."),
    sequenced=(INTEGER, "Patients whose tumor was sequenced."),
    frequency=(NUMBER, "mutated / sequenced."),
    lower=(NUMBER, "Its exact lower 95% limit."),
    upper=(NUMBER, "Its exact upper 95% limit."),
)

TABLES = (
    define_table(
        "genes",
        "One row per gene shown.",
        rank=(INTEGER, "Its row in the plot, from 1."),
        gene=TEXT,
        **_FREQUENCY_COLUMNS,
    ),
    define_table(
        "samples",
        "One row per sequenced patient.",
        sample_id=TEXT,
        patient_id=TEXT,
        mutations=(INTEGER, "Non-synonymous calls that pass the filters."),
        label=(TEXT, "The level of by."),
    ),
    define_table(
        "calls",
        "One row per sample and gene shown in which it is mutated.",
        sample_id=TEXT,
        gene=TEXT,
        variant_class=(TEXT, "The class in the source file, or `multiple` for calls of several classes."),
    ),
    define_table(
        "copy_number",
        "One row per gene shown and basis of its copy number.",
        gene=TEXT,
        basis=(TEXT, "As in the view copy_number."),
        profiled=(INTEGER, "Sequenced patients with its copy number."),
        deep_deletions=(INTEGER, "Those with a call of -2."),
        amplifications=(INTEGER, "Those with a call of 2."),
    ),
    define_table(
        "copy_number_calls",
        "One row per sample and gene shown that is deeply deleted or amplified in it.",
        sample_id=TEXT,
        gene=TEXT,
        call=(INTEGER, "-2 for a deep deletion, 2 for an amplification."),
    ),
    define_table(
        "annotations",
        "One row per sample and track with a value.",
        sample_id=TEXT,
        variable=(TEXT, "The variable."),
        level=(TEXT, "Its category, or its quartile."),
        level_position=(INTEGER, "The order of that level, from 0."),
    ),
    define_table(
        "pairs",
        "One row per pair of the genes shown that reach min_mutated.",
        gene_a=(TEXT, "The first gene."),
        gene_b=(TEXT, "The second gene."),
        n_both=(INTEGER, "Patients with both mutated."),
        n_only_a=(INTEGER, "Patients with only gene_a mutated."),
        n_only_b=(INTEGER, "Patients with only gene_b mutated."),
        n_neither=(INTEGER, "Sequenced patients with neither."),
        expected=(NUMBER, "n_both if the genes were independent given the burden."),
        relation=(TEXT, "co-occurring if n_both is above expected, else exclusive."),
        **_TEST_COLUMNS,
    ),
    define_table(
        "differences",
        "One row per gene that reaches min_mutated and level of by, against the other levels. Two levels give one row.",
        gene=TEXT,
        label=(TEXT, "The level."),
        mutated=(INTEGER, "Its patients with the gene mutated."),
        sequenced=(INTEGER, "Its sequenced patients."),
        other_mutated=(INTEGER, "The same as mutated for the other levels."),
        other_sequenced=(INTEGER, "The same as sequenced for the other levels."),
        expected=(NUMBER, "mutated if the gene were independent of the level given the burden."),
        **_TEST_COLUMNS,
    ),
    define_table(
        "by_cohort",
        "In a run of several cohorts, one row per cohort and gene that any cohort shows.",
        cohort=TEXT,
        gene=TEXT,
        **_FREQUENCY_COLUMNS,
    ),
)
