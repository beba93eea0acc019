import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.forest.groups import is_perfect_separator


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (list(range(12)), True),
        (list("aaabbbcccddd"), True),
        ([*range(6), *range(5, 11)], False),
        (list("aaabbbbccddd"), False),
    ],
)
def test_perfect_separator_requires_disjoint_values(values, expected):
    assert is_perfect_separator(pd.Series(values), np.arange(12) >= 6) is expected
