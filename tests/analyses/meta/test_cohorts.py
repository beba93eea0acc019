import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.meta.hits import list_meta_hits
from methylhouse.analyses.stats.meta_analysis import fit_random_effects
from methylhouse.ingest.options import Source
from methylhouse.warehouse.errors import UsageError
from validation.cohort_differences import PLANTED_PROBES, PROBES, write_cohort

COHORTS = ["a", "b", "c"]


def build_warehouse(db, directory):
    """Load three cohorts with a shared effect; `d`, a copy of `c`; and `_betas`, with only the betas of `a`."""
    sources = [
        source for index, name in enumerate(COHORTS) for source in write_cohort(directory, name, index, index - 1, 0.5)
    ]
    sources += [Source(source.kind, source.path, "d", source.options) for source in sources[4:]]
    sources.append(Source("methylation", sources[0].path, "_betas", sources[0].options))
    positions = 100 * np.arange(len(PROBES)) + 5000 * (np.arange(len(PROBES)) // 4) + 1
    pd.DataFrame({"probe_id": PROBES, "chrom": "chr1", "pos": positions}).to_csv(directory / "probes.csv", index=False)
    db.load_reference("probes", directory / "probes.csv", genome="hg19")
    db.load(sources)


@pytest.fixture
def cohorts_db(copy_warehouse):
    return copy_warehouse("cohorts", build_warehouse)


@pytest.mark.extended
def test_scan_combines_the_cohorts_own_estimates_and_counts_a_patient_once(cohorts_db, run_cli):
    output = run_cli(cohorts_db, "run", "scan", "--all-cohorts").stdout
    assert "Skipped cohort _betas" in output and "Patients of d who count in another cohort: 120" in output
    run = cohorts_db.get_run(1)
    meta = run.table("meta").set_index("feature")
    assert list(meta.index[meta.significant]) == PLANTED_PROBES and (meta.n_cohorts == 3).all()
    assert sorted(cohorts_db.sql("SELECT cohort FROM run_cohorts WHERE skipped").cohort) == ["_betas", "d"]
    assert (run.cohort, run.verdict) == ("a", "signal")
    assert f"{PROBES[0]}, by cohort" in run.figures()
    assert [list(hits.selected) for hits in list_meta_hits(run._read_stored_run())] == [PLANTED_PROBES]
    assert cohorts_db.run("scan", all_cohorts=True).run_id == 1

    alone = [cohorts_db.run("scan", cohort=name).table("features") for name in COHORTS]
    expected = fit_random_effects(*(np.transpose([rows[column] for rows in alone]) for column in ("effect", "se")))
    assert list(meta.effect) == pytest.approx(list(expected.effect))
    cohorts_db.exclude("c-000", cohort="c", reason="withdrew")
    assert run.stale


@pytest.mark.parametrize(
    ("analysis", "options", "expected"),
    [
        ("diff", {"by": "arm"}, [(probe, "treated vs control") for probe in PLANTED_PROBES]),
        ("dmr", {"by": "arm"}, [("chr1:1-301", "treated vs control")]),
        ("cox", {"covariates": [PROBES[0], PROBES[9], "age"]}, [(PROBES[0], None)]),
        ("marker", {"marker": PROBES[0]}, [(PROBES[0], "per SD")]),
    ],
)
def test_only_the_shared_effect_is_significant(cohorts_db, analysis, options, expected):
    run = cohorts_db.run(analysis, cohort=COHORTS, **options)
    significant = run.table("meta").query("significant")
    assert list(zip(significant.feature, significant.contrast, strict=True)) == expected
    assert (significant.effect > 0).all() and expected[0][0] in str(run)
    assert run.table("cohort_effects").query("feature == @expected[0][0]").cohort.tolist() == COHORTS


def test_scores_belong_to_their_own_cohorts(cohorts_db, write_file):
    cohorts_db.load_reference(
        "model", write_file("mine.tsv", [["feature", "coefficient"], [PROBES[0], 2.0]]), name="mine"
    )
    run = cohorts_db.score("mine", cohort=["a", "b"])
    counts = cohorts_db.sql(
        "SELECT cohort, count(*) FILTER (patient_id LIKE cohort || '-%') AS n FROM current_scores GROUP BY 1"
    )
    assert dict(counts.to_numpy()) == {"a": 120, "b": 120}
    assert set(run.metrics.query("metric == 'c_index'").run_cohort) == {"a", "b"} and run.figures()
    assert (
        cohorts_db.run("baseline", cohort="b", clinical=f"score:{run.scores.score[0]}").table("summary").n.item() == 120
    )


def test_invalid_selections_are_rejected(cohorts_db):
    for analysis, options, message in [
        ("scan", {}, "exactly one of"),
        ("scan", {"cohort": ["a", "e"]}, "No cohort named 'e'"),
        ("scan", {"cohort": COHORTS, "endpoint": "recurrence"}, "No cohort can be used. In a: No endpoint"),
        ("subtypes", {"cohort": COHORTS}, "takes one cohort"),
    ]:
        with pytest.raises(UsageError, match=message):
            cohorts_db.run(analysis, **options)


def test_sync_repeats_a_run_of_several_cohorts_only_when_due(cohorts_db, write_file):
    config = write_file("methylhouse.toml", '[[analyses]]\nanalysis = "diff"\ncohorts = ["b", "a"]\nby = "age"\n')
    assert [step.subject for step in cohorts_db.sync(config).changes] == ["a + b diff"]
    assert not cohorts_db.sync(config).changes


@pytest.mark.extended
def test_gene_summaries_list_each_cohort(multiomic_db, write_file, tmp_path):
    calls = [["sample_id", "gene", "variant_class"], ["X-1", "TP53", "Missense_Mutation"], ["X-2", "APC", "Silent"]]
    multiomic_db.ingest("mutations", write_file("calls.tsv", calls), cohort="other")
    multiomic_db.ingest("samples", write_file("s.tsv", "sample_id\ttissue\nX-1\ttumor\nX-2\ttumor\n"), cohort="other")
    run = multiomic_db.run("oncoprint", all_cohorts=True, top=1)
    frequencies = run.table("by_cohort").set_index(["cohort", "gene"]).frequency
    assert (frequencies["other", "TP53"], frequencies["other", "TTN"], frequencies["multi", "TTN"]) == (0.5, 0, 1)
    assert 0 < frequencies["multi", "TP53"] < 1 and run.figures()
    assert "other" in multiomic_db.gene("TP53", tmp_path / "gene.html", all_cohorts=True).read_text()
