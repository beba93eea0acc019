import pytest

from tests.support.survival_cohort import QUICK_PARAMS, load_cohort, simulate_cohort


@pytest.fixture
def trained_db(copy_warehouse):
    """A warehouse with the simulated cohorts `one` and `two`, and the signature run `sig`, trained on `one`."""

    def build_warehouse(db, directory):
        load_cohort(db, "one", *simulate_cohort(1, "A", 300))
        load_cohort(db, "two", *simulate_cohort(2, "B"))
        db.run("signature", cohort="one", name="sig", **QUICK_PARAMS)

    return copy_warehouse("trained", build_warehouse)
