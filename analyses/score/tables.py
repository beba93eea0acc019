"""The result tables of `score`."""

from methylhouse.analyses.framework.class_tables import CLASS_TABLES
from methylhouse.warehouse.tables import BOOLEAN, NUMBER, TEXT, define_table

TABLES = (
    *CLASS_TABLES,
    define_table(
        "features",
        "One row per feature of the model, among the scored patients.",
        feature=(TEXT, "A probe or a gene."),
        missing=(NUMBER, "Fraction of the patients without a value."),
        mean=(NUMBER, "Mean in this cohort."),
        sd=(NUMBER, "Standard deviation in this cohort."),
        training_mean=(NUMBER, "Mean in training; NULL for a formula."),
        training_sd=(NUMBER, "Standard deviation in training."),
        shift=(NUMBER, "mean - training_mean, in training standard deviations."),
    ),
    define_table(
        "patients",
        "One row per scored patient whose outcome was evaluated.",
        sample_id=TEXT,
        patient_id=TEXT,
        endpoint=(TEXT, "The endpoint evaluated."),
        days=(NUMBER, "Follow-up in days."),
        event=(BOOLEAN, "Whether follow-up ended in the event."),
        value=(NUMBER, "The score; higher is worse."),
        label=(TEXT, "The predicted group."),
    ),
    define_table(
        "estimates",
        "One row per sample that a clock, or another formula that is no risk score, was applied to.",
        sample_id=TEXT,
        patient_id=TEXT,
        tissue=(TEXT, "The sample's tissue."),
        value=(NUMBER, "The estimate, such as an age in years or a probability."),
        label=(TEXT, "The group at the model's cut-off; NULL if the missing betas could change it."),
        missing=(NUMBER, "Fraction of the model's features without a value."),
        lower=(NUMBER, "The lowest value that any missing betas could give; not a confidence limit."),
        upper=(NUMBER, "The highest value that they could give."),
        age=(NUMBER, "For a clock, the stated age in years."),
        age_acceleration=(NUMBER, "Residual of value on age, in years, from a line fitted within the tissue."),
    ),
    define_table(
        "left_out",
        "One row per tumor excluded from scoring.",
        sample_id=TEXT,
        patient_id=TEXT,
        reason=(TEXT, "training patient, copy of a training sample, or too many gaps."),
    ),
    define_table(
        "cox",
        "One row per Cox model and term, fitted in this cohort.",
        model=(TEXT, "alone; or adjusted, with the clinical columns."),
        term=(TEXT, "score per SD, a group, or a clinical column."),
        coefficient=(NUMBER, "Log hazard ratio."),
        se=(NUMBER, "Its standard error; NULL without convergence."),
        hazard_ratio=(NUMBER, "Hazard ratio per unit of the term."),
        lower=(NUMBER, "Lower 95% limit."),
        upper=(NUMBER, "Upper 95% limit."),
        p=(NUMBER, "Wald p."),
    ),
)
