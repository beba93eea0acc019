"""Result tables of the subtypes analysis."""

from methylhouse.warehouse.tables import BOOLEAN, INTEGER, NUMBER, TEXT, define_table

_GENE_COLUMN = (TEXT, "The gene: its current symbol, or its ID in the file if `symbols` is typed.")
_K_COLUMN = (INTEGER, "The number of subtypes.")
_SUBTYPE_COLUMN = (INTEGER, "The subtype, numbered from the largest.")
_SILHOUETTE_COLUMN = (NUMBER, "Silhouette width on 1 - consensus.")
_STABILITY_COLUMN = (NUMBER, "Mean adjusted Rand index between two runs.")
_VARIABLE_COLUMN = (TEXT, "A clinical column, survival, or burden.")
_TEST_COLUMNS = {
    "variable": _VARIABLE_COLUMN,
    "test": (TEXT, "The test used."),
    "n": (INTEGER, "Tumors in the test."),
    "p": (NUMBER, "The p value. NULL with too few tumors, groups or events."),
    "q": (NUMBER, "Benjamini-Hochberg over the run's rows of this table, excluding burden. NULL if `adjust` is false."),
}

TABLES = (
    define_table(
        "tumors",
        "One row per sequenced tumor.",
        sample_id=TEXT,
        patient_id=TEXT,
        mutations=(INTEGER, "Calls that the run counted."),
        burden=(INTEGER, "Mutated genes that are in the network."),
        hypermutated=(BOOLEAN, "As in mutation_burden."),
        clustered=(BOOLEAN, "False for a tumor with no mutation in the network, or excluded as hypermutated."),
        subtype=(INTEGER, "From the consensus if clustered, else from the classifier. 1 when there are no subtypes."),
        silhouette=_SILHOUETTE_COLUMN,
        core=(BOOLEAN, "Whether the classifier was trained on it."),
        days=(NUMBER, "Follow-up for the run's endpoint."),
        event=(INTEGER, "1 if follow-up ended in the event."),
    ),
    define_table(
        "factors",
        "One row per clustered tumor and clinical column that it has.",
        sample_id=TEXT,
        variable=_VARIABLE_COLUMN,
        value=(NUMBER, "The value, if the column is numeric."),
        label=(TEXT, "The value, if it is not."),
    ),
    define_table(
        "frequency",
        "One row per mutated gene, in the network or not.",
        gene=_GENE_COLUMN,
        tumors=(INTEGER, "Tumors with a call that the run counted."),
        frequency=(NUMBER, "Their fraction of the sequenced tumors."),
    ),
    define_table(
        "oncoplot",
        "One row per mutated tumor and gene, for the 20 genes most often mutated.",
        sample_id=TEXT,
        gene=_GENE_COLUMN,
        variant_class=(TEXT, "The class of the call, or Multiple."),
    ),
    define_table(
        "gene_pairs",
        "One row per pair of the genes of subtypes.oncoplot that are mutated in at least 5 tumors.",
        gene_a=(TEXT, "The gene that is mutated more often."),
        gene_b=(TEXT, "The other."),
        n_both=(INTEGER, "Tumors with both mutated."),
        n_only_a=(INTEGER, "Tumors with only gene_a mutated."),
        n_only_b=(INTEGER, "Tumors with only gene_b mutated."),
        expected=(NUMBER, "n_both if the genes were independent given the burden."),
        p=(NUMBER, "Two-sided exact p, within strata of mutation burden."),
        q=(NUMBER, "Benjamini-Hochberg q over the pairs."),
        exclusive=(BOOLEAN, "Whether n_both is below expected, with q below `significance`."),
    ),
    define_table(
        "genes",
        "One row per gene that was clustered on.",
        gene=_GENE_COLUMN,
        rank=(INTEGER, "1 is the most variable."),
        spread=(NUMBER, "Variance, or coefficient of variation, of its smoothed values."),
    ),
    define_table(
        "smoothed",
        "One row per clustered tumor and gene of subtypes.genes.",
        sample_id=TEXT,
        gene=_GENE_COLUMN,
        value=(NUMBER, "The walk's steady state; with `remove_burden`, its scaled deviation from the cohort's."),
    ),
    define_table(
        "stability",
        "One row per k that was tried.",
        k=_K_COLUMN,
        stability=_STABILITY_COLUMN,
        null_stability=(NUMBER, "Its mean in the shuffled cohorts."),
        p=(NUMBER, "Against the shuffles, corrected for trying every k."),
        cophenetic=(NUMBER, "Cophenetic correlation of the consensus tree."),
        silhouette=(NUMBER, "Mean silhouette width."),
        smallest=(INTEGER, "Tumors in the smallest subtype."),
        chosen=(BOOLEAN, "Whether this is the run's k. No row is when the answer is k = 1."),
    ),
    define_table(
        "shuffles",
        "One row per shuffled cohort and k.",
        shuffle=(INTEGER, "The shuffle, from 1."),
        k=_K_COLUMN,
        stability=_STABILITY_COLUMN,
    ),
    define_table(
        "members",
        "One row per k and clustered tumor.",
        k=_K_COLUMN,
        sample_id=TEXT,
        subtype=_SUBTYPE_COLUMN,
        silhouette=_SILHOUETTE_COLUMN,
    ),
    define_table(
        "assignments",
        "One row per factorization and tumor in it, at the chosen k, or else the most stable: the consensus input.",
        k=_K_COLUMN,
        factorization=(INTEGER, "The factorization, from 1."),
        sample_id=TEXT,
        cluster=(INTEGER, "Its cluster there, from 0; labels are not comparable across factorizations."),
    ),
    define_table(
        "associations", "One row per k and variable tested against its subtypes.", k=_K_COLUMN, **_TEST_COLUMNS
    ),
    define_table(
        "pairs",
        "One row per variable and pair of the chosen subtypes.",
        subtype_a=(INTEGER, "One subtype."),
        subtype_b=(INTEGER, "The other."),
        **_TEST_COLUMNS,
    ),
    define_table(
        "elastic_net",
        "One row per alpha and penalty of the search on the core tumors.",
        alpha=(NUMBER, "The mixing parameter: the L1 fraction of the penalty."),
        penalty=(NUMBER, "glmnet's lambda."),
        error=(NUMBER, "Cross-validated misclassification rate."),
        chosen=(BOOLEAN, "Whether this is the stored model."),
    ),
    define_table(
        "accuracy",
        "One row per classifier and number of genes.",
        classifier=(TEXT, "The kind of model."),
        genes=(INTEGER, "Number of most variable genes used as features."),
        n=(INTEGER, "Tumors classified."),
        accuracy=(NUMBER, "Fraction correct: nested, or the tuning's best on core tumors if `outer_folds` is 0."),
        lower=(NUMBER, "Wilson's lower 95% limit."),
        upper=(NUMBER, "Wilson's upper 95% limit."),
        majority=(NUMBER, "Accuracy of always predicting the largest subtype."),
    ),
    define_table(
        "markers",
        "One row per subtype and gene with a non-zero coefficient.",
        subtype=_SUBTYPE_COLUMN,
        gene=_GENE_COLUMN,
        coefficient=(NUMBER, "Log odds per unit of subtypes.smoothed; positive favors the subtype."),
        effect=(NUMBER, "The same per standard deviation."),
    ),
    define_table(
        "neighborhoods",
        "One row per subtype and network edge among its strongest markers and the genes that link them.",
        subtype=_SUBTYPE_COLUMN,
        gene_a=(TEXT, "One end."),
        gene_b=(TEXT, "The other end."),
    ),
    define_table(
        "classes",
        "One row per subtype of the model. Log odds are intercept + n^power x sum(weight) / sum(mass), over a tumor's "
        "n mutated genes in subtypes.weights.",
        subtype=_SUBTYPE_COLUMN,
        intercept=(NUMBER, "The intercept."),
        power=(NUMBER, "0.5 with `remove_burden`, else 0."),
    ),
    define_table(
        "weights",
        "One row per subtype of the model and network gene.",
        subtype=_SUBTYPE_COLUMN,
        gene=_GENE_COLUMN,
        weight=(NUMBER, "The elastic net's coefficients, converted to a weight on a mutation in this gene."),
        mass=(NUMBER, "The contribution of a mutation in this gene to the sum of the walk's steady state."),
    ),
)
