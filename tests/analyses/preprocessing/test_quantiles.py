import numpy as np
import pytest
from numpy.testing import assert_allclose

from methylhouse.analyses.framework.disk_backed import DiskBackedMatrix
from methylhouse.analyses.preprocessing.quantiles import compute_reference_quantiles, normalize_quantiles
from tests.fixtures.survival.frozen import BETAS, BETAS_WITH_MISSING, read_fixture

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(("betas", "fixture_name"), [(BETAS, "quantiles"), (BETAS_WITH_MISSING, "quantiles_gaps")])
@pytest.mark.parametrize("shift", [0, -0.5])
def test_quantile_normalization_equals_limma(betas, fixture_name, shift):
    values = betas + np.float32(shift)
    matrix = DiskBackedMatrix.from_array(values)
    normalize_quantiles(matrix, compute_reference_quantiles(matrix, np.ones(80, dtype=bool)))
    assert_allclose(values.T, read_fixture(fixture_name) + shift, atol=1e-7)


def test_reference_uses_only_selected_samples():
    is_selected = np.arange(80) % 40 == 3
    assert_allclose(
        compute_reference_quantiles(DiskBackedMatrix.from_array(BETAS), is_selected),
        np.sort(BETAS[:, is_selected], axis=0).mean(axis=1),
    )
