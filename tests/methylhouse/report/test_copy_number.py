"""Copy number in the overview, the gene page and the oncoprint."""

import numpy as np
import pandas as pd

from methylhouse.analyses.figures.copy_number import compute_alteration_frequencies


def test_frequencies_count_covering_segments():
    segments = pd.DataFrame({"start": [1, 1, 51, 1], "end": [100, 50, 100, 200], "call": [2, -1, 0, 0]})
    frequencies = compute_alteration_frequencies(segments, np.array([50.0, 51, 150]))
    np.testing.assert_allclose(frequencies, [[1 / 3, 1 / 3], [1 / 3, 0], [np.nan, np.nan]])


def test_gene_page_counts_losses(demo_db, tmp_path):
    loss_count = (demo_db.sql("FROM copy_number WHERE gene = 'SIM0594'").call < 0).sum()
    page = demo_db.gene("SIM0594", cohort="demo", output=tmp_path / "gene.html").read_text()
    assert f"SIM0594 is lost in {loss_count} of 300 tumors" in page
    assert "Segments around SIM0594" in page


def test_oncoprint_lists_only_deep_events(demo_db):
    run = demo_db.run("oncoprint", cohort="demo")
    calls = demo_db.sql("FROM copy_number WHERE abs(call) = 2").merge(run.table("genes")[["gene"]])
    assert len(run.table("copy_number_calls").merge(calls)) == len(run.table("copy_number_calls")) == len(calls) > 0
    assert "amplification" in [text.get_text() for text in run.figures()["Oncoprint"].legends[0].texts]
