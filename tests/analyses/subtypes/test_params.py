"""Validation of combinations of options."""

import pytest

from methylhouse.analyses.subtypes.params import SubtypesParams
from methylhouse.warehouse.errors import UsageError


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"k": (2, 2)}, "`k` takes one or more distinct values"),
        ({"alpha": ()}, "`alpha` takes one or more distinct values"),
        ({"folds": 1}, "`folds` must be 0 or at least 2"),
        ({"outer_folds": 1}, "`outer_folds` must be 0 or at least 2"),
        ({"shuffles": 5}, "no k could pass `significance=0.05`"),
        ({"compare": True, "classify": False}, "Remove `classify=False`"),
    ],
)
def test_invalid_options_raise_with_python_spelling(options, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        SubtypesParams(**options)
