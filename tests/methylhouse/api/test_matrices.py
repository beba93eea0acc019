"""`Warehouse.matrix`."""

import numpy as np
import pandas as pd
import pytest

from methylhouse import UsageError


def fetch_pivot_table(db, query):
    rows = db.sql(query)
    return rows.pivot(index=rows.columns[0], columns="sample_id", values=rows.columns[-1])


def test_matrix_equals_its_view(demo_db):
    gene_filter = "WHERE gene IN ('SIM0594', 'SIM0716')"
    for assay, query in {
        "methylation": f"SELECT probe_id, sample_id, beta FROM methylation NATURAL JOIN promoter_probes {gene_filter}",
        "promoter_methylation": f"SELECT gene, sample_id, beta FROM promoter_methylation {gene_filter}",
        "expression": f"SELECT gene, sample_id, log2_value FROM expression {gene_filter}",
    }.items():
        matrix = demo_db.matrix(assay, cohort="demo", genes=["sim0716", "SIM0594"])
        assert matrix.index.is_monotonic_decreasing or assay == "methylation"
        pd.testing.assert_frame_equal(
            matrix.sort_index(), fetch_pivot_table(demo_db, query), check_dtype=False, atol=1e-5
        )


def test_unfiltered_promoter_matrix_equals_its_view(demo_db):
    expected = fetch_pivot_table(demo_db, "SELECT gene, sample_id, beta FROM promoter_methylation")
    pd.testing.assert_frame_equal(
        demo_db.matrix("promoter_methylation", cohort="demo"), expected, check_dtype=False, atol=1e-5
    )


def test_matrix_keeps_probes_of_every_platform(demo_db, write_file, tmp_path):
    gene_probes = demo_db.sql(
        "SELECT gene, list(probe_id) AS ids FROM promoter_probes GROUP BY 1 HAVING count(*) > 1 ORDER BY 1"
    )
    (shared_probe, second_probe, *_), (wide_only_probe, *_), (missing_probe, *_) = gene_probes.ids[:3]
    wide = [["probe", "A"], [shared_probe, 0.125], [second_probe, 0.875], [wide_only_probe, 0.5], [missing_probe, None]]
    demo_db.ingest("methylation", write_file("wide.tsv", wide), cohort="mixed", platform="450K")
    demo_db.ingest(
        "methylation", write_file("narrow.tsv", [["probe", "B"], [shared_probe, 0.25]]), cohort="mixed", platform="27K"
    )
    promoters = demo_db.matrix("promoter_methylation", cohort="mixed").loc[gene_probes.gene[:3]]
    np.testing.assert_array_equal(promoters, [[0.5, 0.625], [0.5, np.nan], [np.nan, np.nan]])
    betas = fetch_pivot_table(demo_db, "SELECT probe_id, sample_id, beta FROM methylation WHERE cohort = 'mixed'")
    assert betas.shape == (4, 2)
    pd.testing.assert_frame_equal(demo_db.matrix(cohort="mixed"), betas, check_dtype=False)
    demo_db.export("methylation", tmp_path / "out.csv", cohort="mixed", matrix=True)
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "out.csv", index_col=0).loc[betas.index], betas)


def test_matrix_has_requested_rows_and_samples(demo_db):
    full_matrix = demo_db.matrix(cohort="demo")
    assert full_matrix.shape == (7230, 340)
    assert set(full_matrix.dtypes) == {np.dtype("float32")}
    subset = demo_db.matrix(cohort="demo", probes=["cg90000009", "absent", "cg90000001"], where="tissue = 'normal'")
    assert subset.shape == (3, 40)
    assert subset.loc["absent"].isna().all()
    pd.testing.assert_frame_equal(subset.drop("absent"), full_matrix.loc[["cg90000009", "cg90000001"], subset.columns])
    for assay in ("expression", "promoter_methylation"):
        assert demo_db.matrix(assay, cohort="demo", genes=[]).shape == (0, 340)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"assay": "expresion"}, "Did you mean expression"),
        ({"genes": "SIM594"}, "SIM0594"),
        ({"where": "age > 200"}, "no sample with methylation that matches"),
        ({"assay": "expression", "probes": ["cg90000001"]}, "probes only for methylation"),
    ],
)
def test_matrix_rejects_invalid_arguments(demo_db, arguments, message):
    with pytest.raises(UsageError, match=message):
        demo_db.matrix(cohort="demo", **arguments)
