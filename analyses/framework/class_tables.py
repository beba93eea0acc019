"""The result tables that evaluate a classifier, in training and in another cohort. Imports no numerical library."""

from methylhouse.warehouse.tables import INTEGER, NUMBER, TEXT, define_table

CLASS_TABLES = (
    define_table(
        "confusion",
        "One row per recorded class and call that occur together.",
        actual=(TEXT, "The recorded class."),
        predicted=(TEXT, "The called class, or no call."),
        n=(INTEGER, "Number of samples."),
    ),
    define_table(
        "class_metrics",
        "One row per class and metric.",
        label=(TEXT, "The class."),
        metric=(TEXT, "sensitivity, specificity or precision of the best class; or call_rate."),
        n=(INTEGER, "Number of samples in the denominator."),
        value=(NUMBER, "The proportion."),
        lower=(NUMBER, "Lower 95% Wilson limit."),
        upper=(NUMBER, "Upper 95% Wilson limit."),
    ),
)
