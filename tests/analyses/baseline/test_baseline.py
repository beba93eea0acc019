import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.baseline.fit import compare_variables, format_baseline_table, summarize_variables
from methylhouse.analyses.stats.comparison import compute_standardized_difference
from methylhouse.analyses.stats.grouping import convert_to_groups
from tests.support.tables import read_table_fixture

PATIENTS = read_table_fixture("patients")


def test_each_variable_gets_the_fitting_test_with_the_p_of_r():
    rng = np.random.default_rng(0)
    by_sex = compare_variables(PATIENTS[["age", "grade", "rare"]], convert_to_groups(PATIENTS.sex), rng)
    by_grade = compare_variables(PATIENTS[["age"]], convert_to_groups(PATIENTS.grade), rng)
    tests, expected = pd.concat([by_sex, by_grade]), read_table_fixture("baseline")
    assert list(tests.test) == list(expected.test)
    assert list(tests.p) == pytest.approx(list(expected.p), rel=1e-6)


def test_standardized_differences_follow_their_definitions():
    groups = pd.Series(list("aaaabbbb"))
    values, answers = pd.Series([1.0, 2, 3, 4, 3, 4, 5, 6]), pd.Series(list("nnnynyyy"))
    assert compute_standardized_difference(values, groups) == pytest.approx(2 / np.sqrt(5 / 3))
    assert compute_standardized_difference(answers, groups) == pytest.approx(0.5 / np.sqrt(3 / 16))
    assert np.isnan(compute_standardized_difference(groups, groups))


def test_percentages_exclude_missing_values_which_are_counted():
    variables = pd.DataFrame({"smoker": ["yes", "no", None, "yes", "yes"], "age": [50.0, 60, 70, 80, np.nan]})
    summary = summarize_variables(variables, convert_to_groups(pd.Series(["a", "a", "b", "b", None])))
    table = format_baseline_table(summary, pd.DataFrame()).set_index(["Variable", "Level"])
    assert list(table) == ["All patients (n = 5)", "a (n = 2)", "b (n = 2)"]
    assert list(table.loc["smoker", "yes"]) == ["3 (75.0%)", "1 (50.0%)", "1 (100.0%)"]
    assert list(table.loc["smoker", "missing"]) == ["1", "0", "1"]
    assert table.loc["age", "median (quartiles)"].iloc[0] == "65 (57.5 to 72.5)"
