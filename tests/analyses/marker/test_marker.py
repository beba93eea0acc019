import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.marker.associations import tabulate_associations
from methylhouse.analyses.stats.grouping import convert_to_groups
from methylhouse.warehouse.errors import UsageError
from tests.support.paths import FIXTURE_DIRECTORY

MARKER_FIXTURES = FIXTURE_DIRECTORY / "marker"

# Table 4 of the prostate paper (ZIC2 staining): each category's patients and positives, then chi-square, df and p.
TABLE_4 = {
    "pt": ([7994, 2837, 1700], [2030, 604, 287], 65.186, 2, 6.999e-15),
    "pattern": ([2303, 6700, 606, 1238, 907, 731], [656, 1668, 135, 230, 131, 94], 144.200, 5, 2.288e-29),
    "nodes": ([7459, 932], [1671, 128], 36.962, 1, 1.205e-9),
    "psa_range": ([1479, 7470, 2642, 916], [358, 1838, 550, 171], 27.882, 3, 3.845e-6),
    "margin": ([10018, 2519], [2424, 496], 22.876, 1, 1.728e-6),
}


def test_associations_reproduce_paper_table_4(db, write_file):
    positive_count, negative_count = 2931, 12581 - 2931
    table = pd.DataFrame({"patient": [f"P{i}" for i in range(12581)]})
    table["zic2"] = ["positive"] * positive_count + ["negative"] * negative_count
    for name, (sizes, positive_counts, *_) in TABLE_4.items():
        categories = [f"c{i}" for i in range(len(sizes))]
        counts_by_total = {positive_count: positive_counts, negative_count: np.subtract(sizes, positive_counts)}
        table[name] = np.concatenate(
            [np.repeat([*categories, ""], [*counts, total - sum(counts)]) for total, counts in counts_by_total.items()]
        )
    db.ingest("clinical", write_file("array.tsv", table.to_csv(sep="\t", index=False)), cohort="tma")
    run = db.run("marker", cohort="tma", marker="zic2", clinical=list(TABLE_4))
    tests = run.table("associations").set_index("factor")
    for name, (sizes, _, statistic, df, p) in TABLE_4.items():
        assert (tests.n[name], tests.df[name]) == (sum(sizes), df)
        assert tests.chi_square[name] == pytest.approx(statistic, abs=5e-4)
        assert tests.p[name] == pytest.approx(p, rel=5e-4, abs=0)
    assert run.table("counts").query("factor == 'nodes' and level == 'positive'").share.round(3).tolist() == [
        0.224,
        0.137,
    ]
    assert "no follow-up" in run.finding


def test_survival_tests_match_r(db):
    db.ingest("clinical", MARKER_FIXTURES / "patients.tsv", cohort="sim")
    run = db.run("marker", cohort="sim", marker="stain", subgroups="erg", cuts="age=60/70")
    expected = pd.read_csv(MARKER_FIXTURES / "expected.tsv", sep="\t", index_col="subgroup")
    tests, cox = run.table("survival").set_index("subgroup"), run.table("cox").set_index("subgroup")
    for model, column in {"multivariable": "hazard_ratio", "univariable per SD": "per_sd"}.items():
        tests[column] = cox[(cox.model == model) & cox.term.str.startswith("marker")].hazard_ratio
    pd.testing.assert_frame_equal(
        tests[expected.columns], expected, check_dtype=False, rtol=1e-6, atol=0, check_index_type=False
    )
    assert run.table("counts").query("factor == 'age'").category.unique().tolist() == ["≤ 60", "> 60, ≤ 70", "> 70"]
    assert sum("Kaplan-Meier" in caption for caption in run.figures()) == 3
    few_events_run = db.run("marker", cohort="sim", marker="stain", where="os_event = 0 OR age > 80")
    assert "survival was not tested" in few_events_run.finding and few_events_run.table("cox").empty
    assert db.run("marker", cohort="sim", marker="stain", cut=100).stopped_at == "Levels"


def test_simulated_p_of_sparse_table_matches_exact_p():
    levels, factor = (
        convert_to_groups(pd.Series([1] * 3 + [0] * 27)),
        convert_to_groups(pd.Series([1, 1, 0, 1] + [0] * 26)),
    )
    tests = [
        tabulate_associations(
            levels, {"f": factor}, {"all": np.full(30, True)}, RandomStreams(1), simulate_sparse=simulate
        )
        for simulate in (True, False)
    ]
    assert tests[0]["associations"].p.item() == pytest.approx((3 * 27 + 1) / 4060, abs=0.005)
    assert tests[1]["associations"].p.item() < 0.001


def test_levels_are_sorted_naturally():
    assert list(convert_to_groups(pd.Series(["> 20", "10-20", "< 4", "4-10", None])).cat.categories) == [
        "< 4",
        "4-10",
        "10-20",
        "> 20",
    ]
    assert list(convert_to_groups(pd.Series(["high", "low"])).cat.categories) == ["low", "high"]


@pytest.mark.extended
def test_marker_accepts_gene_cpg_promoter_or_score(demo_db):
    probe, gene = demo_db.sql("SELECT probe_id, gene FROM promoter_probes ORDER BY 1 LIMIT 1").iloc[0]
    forest_run = demo_db.run("forest", cohort="demo", protocol="paper", trees=20, splits=2, panels=())
    queries_by_marker = {
        probe: f"SELECT sample_id, beta AS expected FROM methylation WHERE probe_id = '{probe}'",
        gene.lower(): f"SELECT sample_id, log2_value AS expected FROM expression WHERE gene = '{gene}'",
        f"promoter:{gene}": f"SELECT sample_id, beta AS expected FROM promoter_methylation WHERE gene = '{gene}'",
        "score:risk": "SELECT sample_id, value AS expected FROM scores",
    }
    for marker, sql in queries_by_marker.items():
        patients = demo_db.run("marker", cohort="demo", marker=marker, clinical="gleason").table("patients")
        assert patients.value.to_numpy() == pytest.approx(patients.merge(demo_db.sql(sql)).expected)
        assert ((patients.level == "high") == (patients.value > patients.value.median())).all()
    assert set(patients.sample_id) == set(forest_run.scores.query("part == 'validation'").sample_id)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "`marker` is required"),
        ({"marker": "gleeson"}, "Did you mean gleason.*Nor is it a gene"),
        ({"marker": "cg99999999"}, "No probe with beta .* Did you mean cg9"),
        ({"marker": "patient_id"}, "300 different values"),
        ({"marker": "histology", "cut": 1}, "not numeric"),
        ({"marker": "recurrence_event"}, "is the outcome"),
        ({"marker": "age", "subgroups": "erg"}, "No column named 'erg'"),
        ({"marker": "age", "cuts": "psa=low"}, "psa=4/10/20"),
        ({"marker": "age", "cuts": "pas=4"}, "No factor or subgroup"),
    ],
)
def test_invalid_options_are_rejected(demo_db, options, message):
    with pytest.raises(UsageError, match=message):
        demo_db.run("marker", cohort="demo", **options)
