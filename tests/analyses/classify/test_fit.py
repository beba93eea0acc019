"""The screen, the nested cross-validation and the model, on arrays."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score

from methylhouse.analyses.classify.checks import check_batches, check_purity, compute_signal_p
from methylhouse.analyses.classify.fit import draw_patient_folds, fit_classifier
from methylhouse.analyses.classify.model import Classifier
from methylhouse.analyses.classify.params import ClassifyParams
from methylhouse.analyses.classify.screen import screen_features
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.stats.classification import estimate_balanced_accuracy, estimate_proportion
from methylhouse.warehouse.errors import UsageError

PARAMS = ClassifyParams(target="subtype", feature_counts=(30, 100), penalties=(10.0,))
CODES = np.repeat([0, 1, 2], [90, 45, 15])
FOLDS = np.arange(len(CODES)) % 3


def simulate_betas(codes, effect=1.5, seed=0, feature_count=100):
    """Return betas of shape (features, samples), in which class c has the markers 10c to 10c + 9."""
    is_marker = np.arange(feature_count)[:, None] // 10 == codes
    return expit(np.random.default_rng(seed).normal(0, 0.5, is_marker.shape) + effect * is_marker).astype(np.float32)


def build_matrix(betas):
    features = np.array([f"cg{index:08}" for index in range(len(betas))], dtype=object)
    return Matrix.from_block(Block(features, betas), [f"s{index}" for index in range(betas.shape[1])])


def predict_betas(classifier, betas):
    return classifier.predict_classes(betas[[int(name[2:]) for name in classifier.features]].T)


@pytest.fixture(scope="module")
def planted_fit():
    return fit_classifier(build_matrix(simulate_betas(CODES)), CODES, FOLDS, FOLDS, PARAMS)


def test_streamed_screen_equals_direct_computation():
    betas = simulate_betas(CODES, effect=0.2, feature_count=40_000)
    betas[np.random.default_rng(1).random(betas.shape) < 0.02] = np.nan
    masks = np.array([FOLDS != 0, FOLDS != 1])
    screen = screen_features(build_matrix(betas), CODES, masks, feature_count=3, max_missing=0.5, sd_floor=0.02)
    for mask, ranking in zip(masks, screen.rankings, strict=True):
        means = np.array([np.nanmean(betas[:, mask & (code == CODES)], axis=1) for code in range(3)])
        residuals = betas[:, mask] - means[CODES[mask]].T
        sd = np.sqrt(np.nansum(residuals**2, axis=1) / (np.isfinite(residuals).sum(axis=1) - 3))
        scores = np.abs(means - (means.sum(axis=0) - means) / 2) / (sd + 0.02)
        expected = list(dict.fromkeys(np.argsort(-scores, axis=1)[:, :2].T.ravel()))[:3]
        assert [int(name[2:]) for name in screen.features[ranking]] == expected


def test_planted_unequal_classes_are_recovered(planted_fit):
    assert balanced_accuracy_score(CODES, planted_fit.held_out.best) > 0.97
    assert (planted_fit.held_out.novelty > 1).mean() < 0.12


def test_held_out_labels_do_not_affect_their_predictions(planted_fit):
    codes = np.where(FOLDS == 0, (CODES + 1) % 3, CODES)
    changed_fit = fit_classifier(build_matrix(simulate_betas(CODES)), codes, FOLDS, FOLDS, PARAMS)
    for actual, expected in zip(changed_fit.held_out, planted_fit.held_out, strict=True):
        np.testing.assert_allclose(actual[FOLDS == 0], expected[FOLDS == 0], atol=1e-6)


def test_noise_has_no_signal():
    fit = fit_classifier(build_matrix(simulate_betas(CODES, 0, feature_count=3000)), CODES, FOLDS, FOLDS, PARAMS)
    assert compute_signal_p(CODES, fit.held_out.best) > 0.05


def test_probabilities_are_calibrated_on_new_samples():
    codes = np.tile(CODES, 3)
    folds = np.arange(len(codes)) % 4
    fit = fit_classifier(build_matrix(simulate_betas(codes, 0.3)), codes, folds, folds, PARAMS)
    new_codes = np.tile(CODES, 20)
    calls = predict_betas(fit.classifier, simulate_betas(new_codes, 0.3, seed=1))
    probabilities = calls.probabilities[np.arange(len(new_codes)), calls.best]
    assert probabilities.mean() == pytest.approx((calls.best == new_codes).mean(), abs=0.05)


def test_unknown_class_gets_no_call(planted_fit):
    assert (predict_betas(planted_fit.classifier, simulate_betas(np.full(50, 3), seed=1)).novelty > 1).mean() > 0.9


def test_absent_features_keep_the_calls(planted_fit):
    betas = simulate_betas(CODES, seed=1)
    betas[::5] = np.nan
    calls = predict_betas(planted_fit.classifier, betas)
    assert ((calls.best == CODES) & (calls.novelty <= 1)).mean() > 0.85


def test_model_survives_storage_in_any_row_order(planted_fit):
    tables = planted_fit.classifier.to_tables(np.array(["a", "b", "c"], dtype=object))
    restored, labels = Classifier.from_tables(lambda name: tables[name].sample(frac=1, random_state=0))
    betas = simulate_betas(CODES, seed=1)
    assert list(labels) == ["a", "b", "c"]
    for actual, expected in zip(*(predict_betas(m, betas) for m in (restored, planted_fit.classifier)), strict=True):
        np.testing.assert_allclose(actual, expected)


def test_class_confined_to_one_outer_fold_has_probability_zero_there():
    outer_folds = np.where(CODES == 2, 0, np.arange(len(CODES)) % 2)
    fit = fit_classifier(build_matrix(simulate_betas(CODES)), CODES, outer_folds, FOLDS, PARAMS)
    assert (fit.held_out.probabilities[outer_folds == 0, 2] == 0).all()
    assert (fit.held_out.best == CODES)[CODES < 2].all()


def test_zero_no_call_rate_calls_every_sample():
    fit = fit_classifier(build_matrix(simulate_betas(CODES)), CODES, FOLDS, FOLDS, replace(PARAMS, no_call_rate=0))
    assert (predict_betas(fit.classifier, simulate_betas(np.full(5, 3))).novelty <= 1).all()


def test_constant_features_are_rejected():
    with pytest.raises(UsageError, match="None of the 5 features"):
        fit_classifier(build_matrix(np.full((5, len(CODES)), 0.3, np.float32)), CODES, FOLDS, FOLDS, PARAMS)


def test_samples_of_a_patient_share_a_fold():
    folds = draw_patient_folds(RandomStreams(1), pd.Series(np.arange(40) // 2), np.arange(40) % 2, 5)
    assert (folds[::2] == folds[1::2]).all()
    assert np.bincount(folds).tolist() == [8] * 5


def test_predictions_that_follow_only_the_plate_fail_the_batch_check():
    rng = np.random.default_rng(0)
    plates = np.where(rng.random(len(CODES)) < 0.7, CODES, rng.integers(3, size=len(CODES)))
    factors = pd.DataFrame({"plate": plates.astype(str)})
    assert check_batches(CODES, plates, factors, set())[0].outcome == "failed"
    assert check_batches(CODES, CODES, factors, set())[0].outcome == "adjusted"


def test_classes_that_are_purity_fail_the_purity_check():
    purity = pd.Series(np.random.default_rng(0).uniform(0.2, 1, len(CODES)), name="purity")
    codes = (purity > 0.6).to_numpy(int)
    assert check_purity(codes, codes, purity, FOLDS).outcome == "failed"
    assert check_purity(CODES, CODES, purity, FOLDS).outcome == "passed"


def test_estimates_equal_scipy_and_scikit_learn():
    expected = binomtest(7, 9).proportion_ci(method="wilson")
    assert estimate_proportion(np.arange(9) < 7) == pytest.approx((7 / 9, *expected))
    predicted = np.roll(CODES, 7)
    assert estimate_balanced_accuracy(CODES, predicted).value == pytest.approx(
        balanced_accuracy_score(CODES, predicted)
    )
