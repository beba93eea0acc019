import numpy as np
import pytest


@pytest.fixture
def seeded_rng():
    return np.random.default_rng(0)
