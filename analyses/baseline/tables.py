"""The result tables of `baseline`."""

from methylhouse.warehouse.tables import INTEGER, NUMBER, TEXT, define_table

TABLES = (
    define_table(
        "summary",
        "One row per group and level of a categorical variable, and one per group and continuous variable.",
        position=(INTEGER, "The order of the variable and level in the table."),
        variable=(TEXT, "The variable."),
        level=(TEXT, "The category; NULL for a continuous variable."),
        group_name=(TEXT, "A level of by; NULL for all patients."),
        group_position=(INTEGER, "The order of the group, from 0 for all patients."),
        group_size=(INTEGER, "Patients in the group."),
        n=(INTEGER, "Of those, the patients in the category, or with a value."),
        missing=(INTEGER, "Of those, the patients without a value."),
        percent=(NUMBER, "n as a percentage of the patients with a value."),
        mean=(NUMBER, "Mean."),
        sd=(NUMBER, "Standard deviation."),
        median=(NUMBER, "Median."),
        q1=(NUMBER, "First quartile."),
        q3=(NUMBER, "Third quartile."),
        text=(TEXT, "The cell as printed: n (percent), or median (q1 to q3)."),
    ),
    define_table(
        "tests",
        "One row per variable, compared between the levels of by.",
        variable=(TEXT, "The variable."),
        test=(TEXT, "The name of the test."),
        p=(NUMBER, "Its p."),
        q=(NUMBER, "Benjamini-Hochberg q among the variables."),
        smd=(NUMBER, "Absolute standardized difference; with more than two groups, the mean over their pairs."),
    ),
)
