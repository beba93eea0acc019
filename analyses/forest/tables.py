"""Result tables of the forest analysis."""

from methylhouse.warehouse.tables import BOOLEAN, INTEGER, NUMBER, TEXT, define_table

_FEATURE = (TEXT, "A probe, or a term of --features.")
_PART = (TEXT, "As in forest.predictions; all is cv and validation together.")
_SPLIT = (INTEGER, "The split, from 1.")
_MEANS = {
    "mean_control": (NUMBER, "Its mean in the control group (good prognosis)."),
    "mean_case": (NUMBER, "Its mean in the case group (poor prognosis)."),
}
_IMPORTANCE = {
    "gini": (NUMBER, "Mean decrease in Gini impurity."),
    "accuracy": (NUMBER, "Mean decrease in out-of-bag accuracy when it is permuted, unscaled."),
    "gene": (TEXT, "The gene of the nearest TSS."),
    "tss_distance": (INTEGER, "bp from that TSS; negative is upstream."),
    **_MEANS,
    "stability": (NUMBER, "Share of the training sets that chose it. NULL with --select-on all."),
}

TABLES = (
    define_table(
        "groups",
        "One row per group.",
        role=(TEXT, "control or case."),
        label=(TEXT, "Its name, such as good or poor."),
        n=(INTEGER, "Its samples in the discovery set."),
        endpoint=(TEXT, "The endpoint of the run's survival figures, if any."),
    ),
    define_table(
        "differential",
        "One row per probe tested between the groups, on the whole discovery set.",
        probe_id=TEXT,
        **_MEANS,
        t=(NUMBER, "limma's moderated t, adjusted for the covariates."),
        p=(NUMBER, "Its two-sided p."),
        q=(NUMBER, "p after Benjamini-Hochberg."),
        selected=(BOOLEAN, "Whether it passes --fdr and --min-delta."),
    ),
    define_table(
        "splits",
        "One row per split and sample of the discovery set.",
        split=_SPLIT,
        sample_id=TEXT,
        patient_id=TEXT,
        training=(BOOLEAN, "False for a test sample."),
        vote=(NUMBER, "For a test sample, the share of that split's trees that vote for the case group."),
    ),
    define_table(
        "models",
        "One row per split. A split that chose no feature has no forest, and counts with an AUC of 0.5.",
        split=_SPLIT,
        cpgs=(INTEGER, "CpGs in its forest."),
        oob_error=(NUMBER, "Out-of-bag error on the training set, which also chose the CpGs."),
        test_error=(NUMBER, "Share of wrong calls in the test set."),
        test_auc=(NUMBER, "AUC in the test set."),
        clinical_auc=(NUMBER, "The same for the clinical model."),
        combined_auc=(NUMBER, "The same for the clinical model with the forest's vote."),
        best=(BOOLEAN, "Whether --keep best kept it."),
    ),
    define_table(
        "mtry",
        "One row per value of mtry tried for the final forest.",
        mtry=(INTEGER, "Features tried at each node."),
        oob_error=(NUMBER, "Out-of-bag error."),
        chosen=(BOOLEAN, "Whether the final forest uses it."),
    ),
    define_table(
        "oob_curve",
        "One row per number of trees, for the final forest. Its samples chose the CpGs, so the error is optimistic.",
        trees=(INTEGER, "Trees so far."),
        error=(NUMBER, "Out-of-bag error."),
        error_control=(NUMBER, "The same in the control group."),
        error_case=(NUMBER, "The same in the case group."),
    ),
    define_table(
        "importance", "One row per feature of the final forest, by Gini importance.", feature=_FEATURE, **_IMPORTANCE
    ),
    define_table(
        "candidates", "One row per important CpG near the TSS of a candidate gene.", probe_id=TEXT, **_IMPORTANCE
    ),
    define_table(
        "betas",
        "One row per discovery sample and CpG, for the 400 most important CpGs.",
        probe_id=TEXT,
        sample_id=TEXT,
        beta=("FLOAT", "As the forest saw it: gaps are filled."),
    ),
    define_table(
        "features",
        "One row per feature of the final forest: what applying it needs.",
        feature=_FEATURE,
        source_column=(TEXT, "The column of --features that it comes from. NULL for a probe."),
        level=(TEXT, "For a column of categories, the one that it marks."),
        fill=(NUMBER, "What stands in for a missing value: the discovery set's median."),
        mean=(NUMBER, "Mean in the discovery set."),
        sd=(NUMBER, "Standard deviation there."),
    ),
    define_table(
        "trees",
        "One row per node of the final forest.",
        tree=("INTEGER", "The tree, from 0."),
        node=("INTEGER", "The node; 0 is the root."),
        feature=(TEXT, "What the node looks at. NULL for a leaf."),
        threshold=(NUMBER, "A sample goes to left_node if its value is at most this, else to left_node + 1."),
        left_node=("INTEGER", "The left child."),
        vote=("FLOAT", "Share of cases in the node. A sample's score is the mean over the leaves that it reaches."),
    ),
    define_table(
        "predictions",
        "One row per scored sample.",
        sample_id=TEXT,
        patient_id=TEXT,
        part=(TEXT, "In the discovery set cv, or with --keep best train or test; outside it validation."),
        actual=(TEXT, "Its group, if it is in one."),
        vote=(NUMBER, "Share of votes for the case group, from trees that were not grown on it."),
        call=(TEXT, "The case group if the vote is above 0.5, else the control group."),
        clinical=(NUMBER, "For cv and test, the clinical model's log odds, from models that did not see it."),
        combined=(NUMBER, "The same for the clinical model with the vote."),
        days=(NUMBER, "Follow-up for the endpoint."),
        event=(INTEGER, "1 if follow-up ended in the event."),
    ),
    define_table(
        "performance",
        "One row per part, on its tumors with follow-up.",
        part=_PART,
        n=(INTEGER, "Tumors."),
        events=(INTEGER, "Events."),
        auc_event=(NUMBER, "AUC for having the event, whatever the follow-up."),
        auc_groups=(NUMBER, "AUC among the tumors that are in either group."),
        auc_horizon=(NUMBER, "AUC for the event within --poor-days, allowing for censoring."),
        logrank_p=(NUMBER, "Log-rank p of the call."),
    ),
    define_table(
        "cox",
        "One row per part and term of the Cox model of the call, with --adjust.",
        part=_PART,
        term=(TEXT, "The call, or an adjusting term."),
        n=(INTEGER, "Tumors that have every term."),
        events=(INTEGER, "Events among them."),
        hazard_ratio=(NUMBER, "Per unit of the term."),
        lower=(NUMBER, "Lower 95% limit."),
        upper=(NUMBER, "Upper 95% limit."),
        p=(NUMBER, "Wald p. NULL if the model did not converge."),
    ),
    define_table(
        "panel_scores",
        "One row per expression panel and tumor with expression.",
        panel=(TEXT, "The published model."),
        sample_id=TEXT,
        value=(NUMBER, "The sum of its genes' z scores. This is not the commercial test."),
    ),
    define_table(
        "panels",
        "One row per expression panel, beside the forest on the same held-out tumors.",
        panel=(TEXT, "The published model."),
        n=(INTEGER, "Tumors in either group that have both scores."),
        auc=(NUMBER, "The panel's AUC between the groups."),
        forest_auc=(NUMBER, "The forest's."),
        followed=(INTEGER, "Tumors with follow-up that have both scores."),
        c_index=(NUMBER, "The panel's C-index."),
        forest_c_index=(NUMBER, "The forest's."),
    ),
)
