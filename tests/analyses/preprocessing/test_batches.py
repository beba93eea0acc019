import numpy as np
import pytest

from methylhouse.analyses.preprocessing import prepare
from methylhouse.warehouse.errors import UsageError


def read_corrected_values(start, prepare_matrix=prepare.prepare_betas, cohort="lab", groups=None, **options):
    with start(cohort, **options) as (inputs, params):
        samples = inputs.read_samples("methylation", tissue=None, columns=[groups] if groups else [])
        return prepare_matrix(
            inputs, samples, params, groups=samples[groups] if groups else None
        ).load_values().values, samples


def compute_mean_difference(values, mask):
    return np.abs(np.nanmean(values[:, mask], axis=1) - np.nanmean(values[:, ~mask], axis=1)).mean()


@pytest.mark.parametrize("prepare_matrix", [prepare.prepare_betas, prepare.prepare_expression])
def test_combat_removes_plate_effect_and_preserves_tissue_effect(start_analysis, prepare_matrix):
    (before, samples), (after, _) = (
        read_corrected_values(start_analysis, prepare_matrix),
        read_corrected_values(start_analysis, prepare_matrix, batch="plate"),
    )
    is_second_plate, is_normal = (
        samples.aliquot.str.contains("-A001-").to_numpy(),
        (samples.tissue == "normal").to_numpy(),
    )
    assert (
        compute_mean_difference(after[:40], is_second_plate)
        < compute_mean_difference(before[:40], is_second_plate) / 10
    )
    assert compute_mean_difference(after[40:60], is_normal) == pytest.approx(
        compute_mean_difference(before[40:60], is_normal), rel=0.05
    )


def test_clinical_batch_column_equals_barcode_plate(start_analysis):
    np.testing.assert_array_equal(
        read_corrected_values(start_analysis, batch="site")[0], read_corrected_values(start_analysis, batch="plate")[0]
    )


def test_combat_preserves_beta_range_and_missing_values(start_analysis):
    before, after = (
        read_corrected_values(start_analysis, cohort="failing", batch=batch)[0] for batch in (None, "plate")
    )
    np.testing.assert_array_equal(np.isnan(after), np.isnan(before))
    assert 0 < np.nanmin(after) < np.nanmax(after) < 1


def test_combat_does_not_modify_stored_data(start_analysis):
    before = read_corrected_values(start_analysis)[0]
    assert not np.array_equal(read_corrected_values(start_analysis, batch="plate", batch_keep="age")[0], before)
    np.testing.assert_array_equal(read_corrected_values(start_analysis)[0], before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch": "plate", "groups": "site"}, "confounded with the groups compared"),
        ({"batch": "tissue"}, "confounded with tissue"),
        ({"batch": "ward", "batch_keep": "ward"}, "Remove ward from `batch_keep`"),
        ({"batch": "partly"}, "12 of 36 samples have no partly"),
        ({"batch": "cohort"}, "does not give two batches"),
        ({"batch": "plat"}, "No column named"),
        ({"batch_keep": "age"}, "no effect without `batch`"),
    ],
)
def test_invalid_batch_design_is_rejected(start_analysis, options, message):
    with pytest.raises(UsageError, match=message):
        read_corrected_values(start_analysis, **options)


@pytest.mark.parametrize("column", ["os_event", "os_days", "fate"])
def test_outcome_proxy_in_batch_keep_is_rejected(start_analysis, column):
    with (
        start_analysis(batch="plate", batch_keep=column) as (inputs, params),
        pytest.raises(UsageError, match="leaks the outcome"),
    ):
        prepare.prepare_betas(inputs, inputs.read_samples_with_follow_up("os", "methylation"), params)
