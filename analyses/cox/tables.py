"""The result tables of `cox`."""

from methylhouse.analyses.meta.tables import define_meta_tables
from methylhouse.warehouse.tables import BOOLEAN, INTEGER, NUMBER, TEXT, define_table

_TERM = (TEXT, "The variable, or two joined by * for an interaction.")
_ESTIMATE_COLUMNS = frozendict(
    term=_TERM,
    level=(TEXT, "The category; NULL for a linear term, whose ratio is per unit."),
    reference=(TEXT, "The category that level is compared with."),
    hazard_ratio=(NUMBER, "NULL if it has no finite estimate."),
    lower=(NUMBER, "Its lower 95% limit."),
    upper=(NUMBER, "Its upper 95% limit."),
    p=(NUMBER, "Wald p."),
    ph_p=(NUMBER, "p of the test that the variable's hazard ratios are constant over time."),
    coefficient=(NUMBER, "The log hazard ratio."),
    se=(NUMBER, "Its standard error."),
    n=(INTEGER, "Patients in the model."),
    events=(INTEGER, "Their events."),
)
_GROUP_COLUMNS = frozendict(
    variable=(TEXT, "The variable that defines the group; NULL for all patients."),
    level=(TEXT, "Its category, or its quartile."),
)

TABLES = (
    define_table("terms", "One row per coefficient of the multivariable model.", **_ESTIMATE_COLUMNS),
    define_table(
        "univariable",
        "One row per coefficient of each variable alone, on all patients who have it.",
        **_ESTIMATE_COLUMNS,
    ),
    define_table(
        "tests",
        "One row per variable or interaction of the multivariable model.",
        term=_TERM,
        chi_square=(NUMBER, "Likelihood-ratio statistic of removing it, and its interactions."),
        df=(INTEGER, "Its degrees of freedom."),
        p=(NUMBER, "Its p."),
        q=(NUMBER, "Benjamini-Hochberg q among the rows."),
        batch_p=(NUMBER, "p within batches, for a measurement, if a batch goes with the outcome."),
        significant=(BOOLEAN, "Whether the model, q and any batch_p are all below 0.05."),
    ),
    define_table(
        "medians",
        "One row for all patients, and one per level of each variable.",
        **_GROUP_COLUMNS,
        n=(INTEGER, "Patients."),
        events=(INTEGER, "Their events."),
        median_days=(NUMBER, "Kaplan-Meier median; NULL if it is not reached."),
        lower=(NUMBER, "Its lower 95% limit."),
        upper=(NUMBER, "Its upper 95% limit."),
        logrank_p=(NUMBER, "Log-rank p among the variable's levels, without strata."),
    ),
    define_table(
        "survival",
        "One row per group of medians and time.",
        **_GROUP_COLUMNS,
        days=(NUMBER, "The time."),
        at_risk=(INTEGER, "Patients followed at least this long."),
        survival=(NUMBER, "Kaplan-Meier estimate; NULL beyond the group's follow-up."),
        lower=(NUMBER, "Its lower 95% limit, on the log scale."),
        upper=(NUMBER, "Its upper 95% limit."),
    ),
    define_table(
        "patients",
        "One row per patient and variable with a value.",
        patient_id=TEXT,
        variable=(TEXT, "The variable."),
        level=(TEXT, "The patient's category, or quartile."),
        days=(NUMBER, "Follow-up."),
        event=(BOOLEAN, "Whether it ended in the event."),
        endpoint=(TEXT, "The survival endpoint."),
    ),
    *define_meta_tables("A term of the multivariable model.", "Log hazard ratio."),
)
