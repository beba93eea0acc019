"""The result tables of `marker`."""

from methylhouse.analyses.meta.tables import define_meta_tables
from methylhouse.warehouse.tables import INTEGER, NUMBER, TEXT, define_table

_SUBGROUP_COLUMN = (TEXT, "all, or a column of `subgroups` and its value, as erg = positive.")
_FACTOR_COLUMN = (TEXT, "The clinical factor.")
_LEVEL_COLUMN = (TEXT, "The marker's level: low or high, or the value of a categorical marker.")
_SIZE_COLUMNS = {"n": (INTEGER, "Number of patients."), "events": (INTEGER, "Number of events among them.")}

TABLES = (
    define_table(
        "levels",
        "One row per level of the marker. The others are compared with the first.",
        level=_LEVEL_COLUMN,
        n=(INTEGER, "Number of patients."),
        cut=(NUMBER, "The value above which the marker is high, if it was cut."),
        unit=(TEXT, "What the marker measures, such as beta or log2 expression."),
        endpoint=(TEXT, "The endpoint of the survival tests, if any."),
    ),
    define_table(
        "patients",
        "One row per patient with the marker.",
        patient_id=TEXT,
        sample_id=TEXT,
        value=(NUMBER, "The marker, if it is a number."),
        level=_LEVEL_COLUMN,
        days=(NUMBER, "Follow-up for the endpoint."),
        event=(INTEGER, "1 if follow-up ended in the event."),
    ),
    define_table("members", "One row per subgroup and patient in it.", subgroup=_SUBGROUP_COLUMN, patient_id=TEXT),
    define_table(
        "counts",
        "One row per subgroup, factor, category of the factor and level of the marker.",
        subgroup=_SUBGROUP_COLUMN,
        factor=_FACTOR_COLUMN,
        category=(TEXT, "The factor's value or range."),
        level=_LEVEL_COLUMN,
        n=(INTEGER, "Number of patients."),
        share=(NUMBER, "Their proportion of the category."),
    ),
    define_table(
        "associations",
        "One row per subgroup and factor, on the patients who have that factor.",
        subgroup=_SUBGROUP_COLUMN,
        factor=_FACTOR_COLUMN,
        n=(INTEGER, "Number of patients."),
        chi_square=(NUMBER, "Pearson's statistic, without a continuity correction."),
        df=(INTEGER, "Its degrees of freedom."),
        test=(TEXT, "chi-square, or simulated: p from random tables with the same margins."),
        p=(NUMBER, "NULL where the factor or the marker has one value."),
        q=(NUMBER, "p after Benjamini-Hochberg, over the run's rows of this table."),
        cramers_v=(NUMBER, "Strength of the association, from 0 to 1."),
    ),
    define_table(
        "survival",
        "One row per subgroup with follow-up.",
        subgroup=_SUBGROUP_COLUMN,
        **_SIZE_COLUMNS,
        p=(NUMBER, "Log-rank p between the marker's levels. NULL with too few events."),
        q=(NUMBER, "p after Benjamini-Hochberg, over the subgroups. For all, it is p."),
        adjusted_p=(NUMBER, "Likelihood-ratio p of the marker in the multivariable Cox model."),
        interaction_p=(NUMBER, "Likelihood-ratio p that the marker's effect differs between the column's values."),
    ),
    define_table(
        "cox",
        "One row per subgroup, Cox model and term.",
        subgroup=_SUBGROUP_COLUMN,
        model=(TEXT, "univariable or multivariable; with `per SD`, the marker enters as a number, uncut."),
        term=(TEXT, "The marker, as marker=LEVEL or marker per SD, or a factor."),
        **_SIZE_COLUMNS,
        hazard_ratio=(NUMBER, "Per unit of the term. NULL if it cannot be estimated."),
        lower=(NUMBER, "Lower 95% limit."),
        upper=(NUMBER, "Upper 95% limit."),
        p=(NUMBER, "Wald p."),
    ),
    *define_meta_tables("The marker.", "Log hazard ratio."),
)
