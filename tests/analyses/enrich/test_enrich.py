import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from methylhouse.warehouse.errors import InputError, UsageError

GENES = [f"G{i:03d}" for i in range(200)]


def format_probe_id(gene, number=0):
    return f"cg{gene:05d}{number:03d}"


def build_warehouse(db, directory):
    """Load 200 simulated genes, their references and a cohort.

    Gene i has its TSS at 100,000 (i + 1). The first 20 have 30 probes and the others 2, every 100 bp from the TSS.
    A gene's first probe is in an island. The cohort does not measure the last ten genes.
    """
    probes = pd.DataFrame(
        [
            (
                format_probe_id(gene, number),
                "chr1",
                100_000 * (gene + 1) + 100 * number,
                "N_Shore" if number else "Island",
            )
            for gene in range(200)
            for number in range(30 if gene < 20 else 2)
        ],
        columns=["probe_id", "chrom", "pos", "island_relation"],
    )
    samples = ["TCGA-AA-0001-01", "TCGA-AA-0002-01"]
    tables = {
        "probes": probes,
        "tss": pd.DataFrame({"symbol": GENES, "chrom": "chr1", "tss": 100_000 * np.arange(1, 201), "strand": "+"}),
        "genes": pd.DataFrame({"symbol": GENES, "name": "simulated", "prev_symbol": [f"OLD{gene}" for gene in GENES]}),
        "betas": pd.DataFrame(0.5, probes.probe_id[:-20], samples).reset_index(),
        "expression": pd.DataFrame(5.5, GENES[:190], samples).reset_index(names="gene"),
        "labels": pd.DataFrame(
            {"probe_id": probes.probe_id, "state": np.where(probes.pos < 2_050_000, "open", "closed")}
        ),
    }
    for name, table in tables.items():
        table.to_csv(directory / f"{name}.tsv", sep="\t", index=False)
    gene_sets = {
        "LONG": GENES[:20],
        "PLANTED": GENES[50:65],
        "OTHER": GENES[100:130],
        "EDGE": GENES[184:],
        "TINY": GENES[:2],
    }
    (directory / "sets.gmt").write_text(
        "".join("\t".join([name, "na", *genes]) + "\n" for name, genes in gene_sets.items())
    )
    (directory / "sites.bed").write_text("chr1\t5099950\t5100050\nchr1\t5200999\t5201100\n")
    for kind, file_name in [("probes", "probes.tsv"), ("tss", "tss.tsv"), ("regions", "sites.bed")]:
        db.load_reference(kind, directory / file_name, genome="hg19")
    for kind, file_name in [("genes", "genes.tsv"), ("gene-sets", "sets.gmt"), ("regions", "labels.tsv")]:
        db.load_reference(kind, directory / file_name)
    db.ingest("methylation", directory / "betas.tsv", cohort="c")
    db.ingest("expression", directory / "expression.tsv", cohort="c", unit="log2")


@pytest.fixture
def annotated_warehouse(copy_warehouse):
    return copy_warehouse("enrich", build_warehouse)


@pytest.fixture
def run_enrichment(annotated_warehouse, write_file):
    def run_on_names(names, **options):
        return annotated_warehouse.run(
            "enrich", cohort="c", file=str(write_file("list.txt", "\n".join(names))), **options
        )

    return run_on_names


def test_planted_set_is_enriched_against_measured_genes(run_enrichment):
    run = run_enrichment(["gene", *GENES[50:58], "OLDG058", "g059", GENES[100], GENES[195], "UNKNOWN"])
    terms = run.table("terms").set_index("set_id")
    assert run.table("lists")[["selected", "tested", "corrected"]].to_numpy().tolist() == [[11, 190, False]]
    assert terms["size"].to_dict() == {"PLANTED": 15, "OTHER": 30, "LONG": 20, "EDGE": 6}
    assert list(terms.index[terms.enriched]) == ["PLANTED"]
    assert terms.p["PLANTED"] == pytest.approx(fisher_exact([[10, 5], [1, 174]], alternative="greater").pvalue)
    assert run.steps.set_index("step").n["Names outside the background left out"] == 2


def test_background_file_overrides_cohort(run_enrichment, write_file):
    run = run_enrichment(GENES[50:60], background=str(write_file("all.txt", "\n".join(GENES[50:66]))))
    assert run.table("terms")[["set_id", "enriched"]].to_numpy().tolist() == [["PLANTED", False]]


def test_probe_correction_removes_gene_length_bias(run_enrichment, annotated_warehouse):
    names = np.random.default_rng(0).choice(
        annotated_warehouse.sql("FROM probes ORDER BY 1").probe_id[:-20], 60, replace=False
    )
    uncorrected, corrected = (
        run_enrichment(names, probe_correction=correction).table("terms") for correction in (False, True)
    )
    assert list(uncorrected.set_id[uncorrected.enriched]) == ["LONG"]
    assert not corrected.enriched.any()


def test_cpg_list_yields_regions_and_distances(run_enrichment):
    run = run_enrichment([format_probe_id(gene) for gene in range(50, 65)])
    assert run.table("terms").query("enriched").set_id.tolist() == ["PLANTED"]
    regions = run.table("regions").set_index("region_set")
    assert regions.hits.to_dict() == {"Island": 15, "Shore": 0, "open": 0, "closed": 15, "sites": 1}
    assert regions.fold["Island"] == pytest.approx(940 / 190)
    assert regions.significant[["Island", "open"]].all()
    assert run.table("distances").distance[:3].tolist() == [0, 1000, 98_900]
    assert len(run.figures()) == 5


@pytest.mark.parametrize(
    ("names", "options", "error", "message"),
    [
        (["# nothing"], {}, InputError, "is empty"),
        (["UNKNOWN"], {}, UsageError, "No name in .* is in cohort c"),
        (GENES[:5], {"collections": "set"}, UsageError, "Did you mean sets"),
        (GENES[:5], {"run": 1}, UsageError, "exactly one of `run` and `file`"),
        (GENES[:5], {"background": "absent.txt"}, InputError, "absent.txt: Cannot read"),
    ],
)
def test_invalid_input_is_rejected(run_enrichment, names, options, error, message):
    with pytest.raises(error, match=message):
        run_enrichment(names, **options)


def test_run_without_hits_is_rejected(run_enrichment, annotated_warehouse):
    with pytest.raises(UsageError, match="selects no genes"):
        annotated_warehouse.run("enrich", cohort="c", run=run_enrichment(GENES[:5]).run_id)


def test_run_depends_only_on_references_it_used(run_enrichment, annotated_warehouse, write_file):
    gene_run = annotated_warehouse.run("enrich", cohort="c", file=write_file("other.txt", "\n".join(GENES[50:60])))
    probe_run = run_enrichment([format_probe_id(50)])
    annotated_warehouse.load_reference("regions", write_file("more.bed", "chr1\t100\t200\n"), genome="hg19")
    assert (gene_run.stale, probe_run.stale) == (False, True)


def test_changed_list_file_makes_run_stale(demo_db, write_file):
    probe_ids = demo_db.sql("SELECT DISTINCT probe_id FROM promoter_probes ORDER BY 1 LIMIT 60").probe_id
    path = write_file("cpgs.txt", "\n".join(probe_ids[:40]))
    run = demo_db.run("enrich", cohort="demo", file=path)
    assert not run.stale
    path.write_text("\n".join(probe_ids[20:]))
    assert run.stale
    assert demo_db.sql("SELECT stale FROM runs").stale.tolist() == [True]
    path.unlink()
    assert not run.stale
