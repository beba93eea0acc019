import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from methylhouse.analyses.oncoprint.fit import compare_gene_frequencies
from methylhouse.analyses.stats.stratified_exact import run_exact_tests
from tests.support.tables import read_table_fixture
from validation.oncoprint import is_planted_pair_found, simulate_pairs


def test_exact_tests_match_r():
    patients, expected = read_table_fixture("patients"), read_table_fixture("exact").iloc[0]
    first, second = np.array([patients.sex == "male"]), np.array(patients.event == 1)
    assert run_exact_tests(first, second).two_sided_p[0] == pytest.approx(expected.fisher)
    stratified = run_exact_tests(first, second, pd.factorize(patients.grade)[0])
    assert (stratified.lower_p[0], stratified.upper_p[0]) == pytest.approx((expected["lower"], expected["upper"]))


def test_fisher_p_matches_scipy_for_tables_of_any_size():
    pairs = simulate_pairs(0, 300, "co-occurring")
    tables = pairs[["n_both", "n_only_a", "n_only_b", "n_neither"]].to_numpy().reshape(-1, 2, 2)
    assert list(pairs.fisher_p) == pytest.approx([fisher_exact(table).pvalue for table in tables], rel=1e-9)


def test_burden_alone_rarely_gives_a_pair():
    cohorts = [simulate_pairs(seed, 300) for seed in range(20)]
    assert sum((pairs.q < 0.05).any() for pairs in cohorts) <= 3
    assert all(pairs.fisher_p.min() < 1e-4 for pairs in cohorts)


@pytest.mark.parametrize("relation", ["co-occurring", "exclusive"])
def test_planted_pair_is_found(relation):
    assert is_planted_pair_found(1, 300, relation)


def test_group_with_higher_burden_differs_only_in_the_planted_gene():
    rng = np.random.default_rng(0)
    is_second = np.arange(400) >= 200
    is_mutated = rng.poisson(0.05 * rng.lognormal(0.7 * is_second, 0.7), (300, 400)) > 0
    is_mutated[0] |= ~is_second & (rng.random(400) < 0.3)
    groups = pd.Series(np.where(is_second, "b", "a"), dtype="category")
    differences = compare_gene_frequencies(pd.DataFrame(is_mutated), is_mutated.sum(axis=0), groups)
    assert list(differences.gene[differences.q < 0.05]) == [0]
    assert (differences.fisher_p < 0.05).sum() > 50


def test_frequencies_are_of_the_sequenced_patients(multiomic_db):
    run = multiomic_db.run("oncoprint", cohort="multi", genes="tp53,SPOP,TTN", annotate="age", by="mutation:SPOP")
    genes = run.table("genes").set_index("gene")
    assert list(genes.index) == ["TP53", "SPOP", "TTN"]
    assert (genes.sequenced == 100).all() and genes.frequency["TTN"] == 1
    assert set(run.table("differences").gene) == {"TP53", "TTN"}
    assert run.verdict == "no_signal" and "Oncoprint" in run.figures()
