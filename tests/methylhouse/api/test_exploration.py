"""`Warehouse.explore`: its statistics against SciPy and lifelines, its paging, and the limits of its queries."""

import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy import stats

import methylhouse
from methylhouse.warehouse.errors import UsageError
from tests.support.explorer_fixtures import HOSTILE_COHORT, PAYLOADS, SILENCED_GENE

PROMOTER, EXPRESSION = f"promoter:{SILENCED_GENE}", f"expression:{SILENCED_GENE}"


@pytest.fixture(scope="module")
def samples(explorer_warehouse_path):
    """The demo's samples, read through the public views."""
    with methylhouse.connect(explorer_warehouse_path) as db:
        return db.sql(
            """FROM samples JOIN patients USING (cohort, patient_id) JOIN survival USING (cohort, patient_id)
               JOIN promoter_methylation USING (cohort, sample_id) JOIN expression USING (cohort, sample_id, gene)
               WHERE cohort = 'demo' AND gene = ? AND endpoint = 'os'""",
            [SILENCED_GENE],
        )


def compute_paired_p(samples):
    pairs = samples.pivot(index="patient_id", columns="tissue", values="beta").dropna()
    return stats.wilcoxon(pairs.tumor, pairs.normal).pvalue


@pytest.mark.parametrize(
    ("x", "y", "expected_test", "compute_p"),
    [
        (PROMOTER, EXPRESSION, "Spearman", lambda rows: stats.spearmanr(rows.beta, rows.log2_value).pvalue),
        (PROMOTER, "stage", "Kruskal-Wallis", lambda rows: stats.kruskal(*rows.groupby("stage").beta.agg(list)).pvalue),
        ("sex", "age", "Mann-Whitney", lambda rows: stats.mannwhitneyu(*rows.groupby("sex").age.agg(list)).pvalue),
        ("sex", "stage", "chi-square", lambda rows: stats.chi2_contingency(pd.crosstab(rows.sex, rows.stage)).pvalue),
        ("tissue", PROMOTER, "Wilcoxon signed-rank", compute_paired_p),
    ],
)
def test_comparison_chooses_test_and_matches_scipy(exploration, samples, x, y, expected_test, compute_p):
    [result] = exploration.compare_variables(x, y, cohort="demo").tables["Test"].itertuples()
    assert result.test == expected_test
    assert result.p == pytest.approx(compute_p(samples if x == "tissue" else samples.query("tissue == 'tumor'")), 1e-5)


def test_comparison_counts_each_patient_once(exploration):
    view = exploration.compare_variables("age", PROMOTER, cohort="demo", tissue="all")
    assert (len(view.tables["Values"]), view.tables["Test"].patient_count[0]) == (340, 300)


def test_comparison_does_not_test_censored_times(exploration):
    view = exploration.compare_variables("stage", "os_days", cohort="demo")
    assert "Test" not in view.tables
    assert "censored" in view.finding


def test_survival_reports_adjusted_variable_and_stores_nothing(exploration, samples):
    commit_id = exploration.get_commit_id()
    view = exploration.compare_survival(PROMOTER, cohort="demo", adjust=["age"], where="sex = 'male'")
    men = samples.query("tissue == 'tumor' and sex == 'male'")
    full, reduced = (CoxPHFitter().fit(men[[*x, "days", "event"]], "days", "event") for x in (["beta", "age"], ["age"]))
    assert view.tables["Adjusted estimates"].hazard_ratio.tolist() == pytest.approx(list(full.hazard_ratios_), 1e-3)
    assert f"p = {stats.chi2.sf(2 * (full.log_likelihood_ - reduced.log_likelihood_), 1):.2g} in" in view.finding
    assert len(view.tables["Median survival"]) == 4
    assert not any("cut-off" in warning for warning in view.warnings)
    assert exploration.get_commit_id() == commit_id


def test_survival_warns_of_typed_cutoff(exploration):
    assert "divides age at a cut-off" in exploration.compare_survival("(age > 60)", cohort="demo").warnings[0]


def test_pages_of_tied_rows_do_not_overlap(exploration):
    request = {"condition": "feature < 'cg90000170'", "sort": "significant", "descending": True}
    pages = [exploration.read_table(1, "features", page=number, **request) for number in (1, 2, 3, 4)]
    features = [row[0] for page in pages for row in page.rows]
    assert 150 < len(features) == pages[0].row_count
    assert sorted(features) == sorted(row[0] for row in exploration.run_query(pages[0].sql).rows)
    assert exploration.read_table(1, "features", page=999, **request).rows == pages[-1].rows


def test_filter_narrows_result_table_of_samples(exploration):
    assert exploration.read_table(1, "samples", where="tissue = 'normal'").row_count == 40


def test_search_ignores_case_and_respects_filter(exploration):
    assert exploration.search(SILENCED_GENE.lower())[0][:2] == ("gene", SILENCED_GENE)
    assert exploration.search("1:20,000")[0].name == "chr1:15,000-25,000"
    assert [match.name for match in exploration.search("DROP TABLE")] == [PAYLOADS[1]]
    assert exploration.search("DROP TABLE", cohort=HOSTILE_COHORT, where="os_event = 0") == []
    assert PROMOTER in exploration.complete_variable(SILENCED_GENE[:-1], cohort="demo")


def test_queries_and_conditions_cannot_access_files(exploration, tmp_path):
    path = tmp_path / "private.csv"
    path.write_text("name\nprivate\n")
    for query in (f"FROM '{path}'", f"FROM read_text('{path}')", f"FROM glob('{tmp_path}/*')"):
        with pytest.raises(UsageError, match="cannot access other files"):
            exploration.run_query(query)
    with pytest.raises(UsageError, match="cannot access other files"), exploration.save_query(f"FROM '{path}'"):
        pass
    with pytest.raises(UsageError, match="Permission Error"):
        exploration.describe_cohort("demo", where=f"sex IN (FROM read_csv('{path}'))")


@pytest.mark.parametrize(
    "statement",
    [
        "COPY (SELECT 1) TO '{path}'",
        "COPY (PIVOT samples ON tissue) TO '{path}'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO '{path}'",
        "SELECT 1; SET enable_external_access = true",
    ],
)
def test_query_must_be_one_select(exploration, tmp_path, statement):
    with pytest.raises(UsageError, match="must be one SELECT"):
        exploration.run_query(statement.format(path=tmp_path / "out.csv"))
    assert not list(tmp_path.iterdir())


def test_queries_have_time_row_and_memory_limits(explorer_warehouse_path):
    db = methylhouse.connect(explorer_warehouse_path)
    with pytest.raises(UsageError, match=r"limit of 0\.2 seconds"):
        db.explore(timeout_seconds=0.2).run_query("SELECT sum(hash(range)) FROM range(1000000000000)")
    exploration = db.explore(memory_bytes=50_000_000, displayed_rows=3, saved_rows=5)
    with pytest.raises(UsageError, match="memory limit"):
        exploration.run_query("SELECT len(list(range)) FROM range(100000000)")
    page = exploration.run_query("SELECT repeat('x', 5000) FROM range(1000000000000)")
    assert ([len(row[0]) for row in page.rows], page.row_count) == ([1001] * 3, None)
    with pytest.raises(UsageError, match="limit of 5 rows"), exploration.save_query("FROM range(6)"):
        pass
