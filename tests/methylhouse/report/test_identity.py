import numpy as np

from tests.methylhouse.report.page_text import read_page_text
from validation.identity import load_snp_betas, simulate_snp_betas


def test_swaps_and_duplicates_are_told_apart(db, tmp_path):
    betas = simulate_snp_betas(1, 40).rename(columns={"P0T": "P1T", "P1T": "P0T"})
    betas["Q2N"] = betas.P2N
    betas[["BLANK1N", "BLANK2N"]] = 0.5
    betas.iloc[25:, betas.columns.get_loc("P3T")] = np.nan
    load_snp_betas(db, "c", betas)

    pairs = db.sql("SELECT sample_id, other_sample_id, status FROM identity_checks")
    statuses = {(first, second): status for first, second, status in pairs.to_numpy()}
    assert len(statuses) == len(pairs)
    assert {pair: status for pair, status in statuses.items() if status not in ("confirmed", "uncertain")} == {
        ("P0N", "P0T"): "mismatch",
        ("P1N", "P1T"): "mismatch",
        ("P0N", "P1T"): "swap",
        ("P0T", "P1N"): "swap",
        ("P2N", "Q2N"): "duplicate",
        ("P2T", "Q2N"): "duplicate",
    }
    assert statuses["P3N", "P3T"] == "uncertain"
    assert (confirmed_count := (pairs.status == "confirmed").sum()) >= 33  # heavy allelic loss is uncertain
    text = read_page_text(db.report(output=tmp_path / "page.html"))
    assert "6 pairs of arrays whose SNPs contradict their IDs" in text
    assert f"match (confirmed): {confirmed_count}." in text
