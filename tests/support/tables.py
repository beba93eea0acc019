"""The simulated patients of fixtures/tables, and the results of R for them."""

import pandas as pd

from tests.support.paths import FIXTURE_DIRECTORY


def read_table_fixture(name):
    """Read fixtures/tables/`name`.tsv."""
    return pd.read_csv(FIXTURE_DIRECTORY / "tables" / f"{name}.tsv", sep="\t")
