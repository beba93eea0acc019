"""Planted deletions against planted silencing."""

import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.silencing.deletions import assess_gene
from methylhouse.analyses.silencing.params import SilencingParams
from methylhouse.ingest.options import Options, Source
from validation.deletions import SCENARIOS, simulate_gene


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_cause_is_recovered(scenario):
    tumors = simulate_gene(np.random.default_rng(1), SCENARIOS[scenario])
    row = assess_gene(tumors, pd.DataFrame(index=tumors.sample_id), SilencingParams())
    assert row["cause"] == ("methylation" if SCENARIOS[scenario].methylation_effect else "deletion")
    assert row["both_hits"] == ((tumors.methylated == 1) & (tumors.call < 0)).sum()


def test_loading_copy_number_removes_the_deleted_gene(db, tmp_path):
    rng = np.random.default_rng(1)
    scenarios = {"DELETED": "deep deletion that looks methylated", "SILENCED": "silencing with a second hit"}
    genes = {gene: simulate_gene(rng, SCENARIOS[name]).set_index("sample_id") for gene, name in scenarios.items()}
    methylated, expression, ratios = (
        pd.DataFrame({gene: rows[column] for gene, rows in genes.items()}).T
        for column in ("methylated", "expression", "log2_ratio")
    )
    probe_ids = ["cg00000001", "cg00000002"]
    betas = (0.5 * methylated + rng.uniform(0.03, 0.08, methylated.shape)).set_axis(probe_ids)
    positions = pd.DataFrame({"chrom": ["chr1", "chr2"], "pos": 5000})
    tables = {
        "methylation": betas.reset_index(names="probe"),
        "expression": expression.reset_index(names="gene"),
        "probes": positions.assign(probe_id=probe_ids, island_relation="Island"),
        "tss": positions.assign(gene=list(genes), tss=5000, strand="+"),
        "copy_number": ratios.reset_index(names="gene"),
    }
    sources = []
    for kind, table in tables.items():
        table.to_csv(tmp_path / f"{kind}.tsv", sep="\t", index=False)
        cohort = None if kind in ("probes", "tss") else "lab"
        options = Options(unit="log2" if kind == "expression" else None, tissue=cohort and "tumor")
        sources.append(Source(kind, tmp_path / f"{kind}.tsv", cohort, options))
    db.load(sources[:-1])
    assert db.run("silencing", cohort="lab", svm=False).table("genes").silenced.all()
    db.load(sources[-1:])
    assert db.sql("FROM runs").stale.all()
    run = db.run("silencing", cohort="lab", svm=False)
    assert run.table("genes").query("silenced").gene.tolist() == ["SILENCED"]
    assert "(DELETED), not counted as silenced" in run.finding
    assert "Expression by mechanism" in run.figures()
