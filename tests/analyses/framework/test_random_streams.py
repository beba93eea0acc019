import numpy as np

from methylhouse.analyses.framework.random_streams import RandomStreams


def test_draws_depend_only_on_seed_and_name():
    strata = np.arange(40) % 4 == 0
    folds = RandomStreams(1).draw_folds("a", 40, 5, strata)
    assert np.bincount(folds[strata]).tolist() == [2] * 5
    assert (folds == RandomStreams(1).draw_folds("a", 40, 5, strata)).all()
    assert (folds != RandomStreams(2).draw_folds("a", 40, 5, strata)).any()
    assert (folds != RandomStreams(1).draw_folds("b", 40, 5, strata)).any()


def test_override_replaces_draw():
    assert RandomStreams(1, {"a": np.array([7])}).draw_folds("a", 40, 5).tolist() == [7]
