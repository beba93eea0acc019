"""TCGA-LUSC against the output of instability.R. validation/instability.py generates the fixtures."""

import numpy as np
import pandas as pd

from tests.support.paths import FIXTURE_DIRECTORY

REFERENCE_DIRECTORY = FIXTURE_DIRECTORY / "instability"


def test_lusc_matches_r_reference(annotated_db, data_directory):
    annotated_db.ingest("methylation", data_directory / "cohorts/tcga_lusc/methylation.tsv.gz", cohort="lusc")
    annotated_db.ingest(
        "expression", data_directory / "cohorts/tcga_lusc/expression.tsv.gz", cohort="lusc", unit="log2"
    )
    signs, expected = (
        pd.read_csv(REFERENCE_DIRECTORY / f"lusc_{name}.tsv", sep="\t", index_col=0) for name in ("sam_signs", "mfa")
    )
    run = annotated_db.run(
        "instability", cohort="lusc", protocol="paper", correct_plate=False, draws={"sam_signs": signs.to_numpy().T}
    )
    assert (len(run.table("genes")), run.table("bands").cytoband.nunique()) == (90, 4)
    np.testing.assert_allclose(run.scores.set_index("sample_id").value[expected.index], expected.mfa, rtol=1e-5)
    assert run.stopped_at == "events"
