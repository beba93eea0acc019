import numpy as np
import pytest
from numpy.testing import assert_allclose

from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.disk_backed import DiskBackedMatrix, materialize_matrix
from methylhouse.analyses.preprocessing.impute import NeighborImputer, impute_knn
from methylhouse.analyses.preprocessing.quantiles import compute_reference_quantiles, normalize_quantiles
from methylhouse.warehouse.resources import Resources
from tests.fixtures.survival.frozen import BETAS_WITH_MISSING, read_fixture

pytestmark = pytest.mark.filterwarnings("error")


def test_imputation_equals_impute_knn():
    values = BETAS_WITH_MISSING.copy()
    impute_knn(DiskBackedMatrix.from_array(values), 5)
    assert_allclose(values[np.isnan(BETAS_WITH_MISSING)], read_fixture("imputed").value, 1e-6)


def simulate_correlated_features(feature_count, sample_count=60):
    rng = np.random.default_rng(1)
    truth = rng.random((20, sample_count))[rng.integers(20, size=feature_count)]
    truth += rng.normal(0, 0.01, (feature_count, sample_count))
    return truth, np.where(rng.random(truth.shape) < 0.02, np.nan, truth).astype(np.float32)


@pytest.mark.parametrize("shape", [(7000, 60), (1600, 1700)])
def test_partitioning_keeps_neighbors_together(shape):
    truth, values = simulate_correlated_features(*shape)
    is_missing = np.isnan(values)
    impute_knn(DiskBackedMatrix.from_array(values), 10)
    assert np.abs(values - truth)[is_missing].mean() < 0.015


@pytest.mark.parametrize("kept_count", [3000, 0])
def test_disk_backed_result_equals_in_memory_result(kept_count):
    probes = np.array([f"cg{index:04}" for index in range(4000)], object)
    matrix = Matrix.from_block(Block(probes, simulate_correlated_features(4000)[1]), list(map(str, range(60))))
    matrix = matrix.add_transform(lambda block: Block(block.features[:kept_count], block.values[:kept_count]))
    values_by_panel_count = {}
    for memory in (None, 1_100_000):
        with Resources(2, memory).apply_limits(), materialize_matrix(matrix) as (features, values):
            impute_knn(values, 10)
            normalize_quantiles(values, compute_reference_quantiles(values, np.arange(60) % 3 == 0))
            values_by_panel_count[len(list(values.iterate_panels()))] = values.read_rows(np.arange(len(features)))
    assert values_by_panel_count[1].shape == (kept_count, 60)
    assert np.array_equal(values_by_panel_count[1], values_by_panel_count[4])


def test_fitted_imputer_fills_samples_independently():
    truth, values = simulate_correlated_features(300)
    imputer, new_values = NeighborImputer.from_training_values(values[:, :40], 5), values[:, 40:]
    assert np.abs(imputer.impute_values(new_values) - truth[:, 40:])[np.isnan(new_values)].mean() < 0.02
    assert_allclose(imputer.impute_values(new_values[:, :1]), imputer.impute_values(new_values)[:, :1])
    assert_allclose(imputer.impute_values(np.full((300, 1), np.nan))[:, 0], np.nanmean(values[:, :40], axis=1), 1e-5)
