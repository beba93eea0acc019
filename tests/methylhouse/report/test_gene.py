import pytest
from scipy import stats

from tests.methylhouse.report.page_text import read_page_text


def test_gene_page_matches_sql_and_scipy(demo_db, tmp_path):
    samples = demo_db.sql(
        """FROM promoter_methylation JOIN expression USING (cohort, sample_id, gene)
           JOIN samples USING (cohort, sample_id) WHERE gene = 'SIM0594' AND beta IS NOT NULL"""
    )
    tumors, normals = samples[samples.tissue == "tumor"], samples[samples.tissue == "normal"]
    mutated_count = len(demo_db.sql("FROM mutation_status WHERE gene = 'SIM0594' AND mutated"))
    text = read_page_text(demo_db.gene("sim0594", tmp_path / "gene.html", cohort="demo"))
    assert f"averages {tumors.beta.mean():.2f} in 300 tumors and {normals.beta.mean():.2f} in 40 normal" in text
    assert f"(p = {stats.mannwhitneyu(tumors.beta, normals.beta).pvalue:.2g})" in text
    assert f"falls as it rises (r = {tumors.beta.corr(tumors.log2_value):.2f} in 300" in text
    assert f"mutated in {mutated_count} of 300" in text
    assert "Hazard ratios" in text


def test_gene_page_applies_probes_and_where(demo_db, tmp_path):
    betas = (
        demo_db.matrix(cohort="demo", probes=["cg90003147"], where="stage = 4 AND tissue = 'tumor'").iloc[0].dropna()
    )
    path = demo_db.gene("SIM0594", tmp_path / "gene.html", cohort="demo", probes=["cg90003147"], where="stage = 4")
    assert f"averages {betas.mean():.2f} in {len(betas)} tumors" in read_page_text(path)


@pytest.mark.parametrize(
    ("kind", "rows", "expected_finding"),
    [
        ("expression", [["gene", "A", "B"], ["TP53", 1.5, 2.5]], "Expression of TP53 averages 2.00 in 2 tumors"),
        ("mutations", [["sample", "gene"], ["A", "TP53"], ["B", "KRAS"]], "mutated in 1 of 2"),
    ],
)
def test_gene_page_with_one_assay_and_no_reference(db, write_file, tmp_path, kind, rows, expected_finding):
    db.ingest(kind, write_file("data.tsv", rows), cohort="x", unit="log2" if kind == "expression" else None)
    assert expected_finding in read_page_text(db.gene("TP53", tmp_path / "gene.html", cohort="x"))
