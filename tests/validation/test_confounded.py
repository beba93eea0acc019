"""A few seeds of each scenario. `python -m validation.confounded` runs twenty."""

import pytest

from validation.confounded.trials import list_scenarios, run_trials


@pytest.mark.parametrize("scenario", list_scenarios(), ids=lambda scenario: scenario.name)
@pytest.mark.extended
def test_confounder_gives_no_claim_and_planted_signal_is_found(scenario, tmp_path_factory):
    # A calibrated method errs at some seeds. So one error is allowed in four, which run only if the first has one.
    if run_trials(scenario, [0], tmp_path_factory.mktemp("first")) != (0, 1):
        assert run_trials(scenario, [1, 2, 3], tmp_path_factory.mktemp("further")) == (0, 3)
