"""End-to-end tests of `fetch` and `sync`, on simulated files in each service's layout."""

import gzip
import math
import random
import shutil

import pytest

from tests.ingest.services import layouts
from tests.ingest.services.layouts import encode_tsv
from tests.support import lab

PATIENTS = [lab.format_patient_id(number) for number in range(4)]
TUMORS = [f"{patient}-01A" for patient in PATIENTS]
GENES = {"ENSG00000076242.16": "MLH1", "ENSG00000141510.18": "TP53"}
MAF_HEADER = (
    "Hugo_Symbol NCBI_Build Chromosome Start_Position Variant_Classification Reference_Allele Tumor_Seq_Allele2"
)


def parse_coverage_table(output):
    """Return the rows of the table of aliquots that `fetch` prints, with single spaces."""
    return [" ".join(line.split()) for line in output.partition("\nAliquots\n")[2].splitlines()[1:-1]]


@pytest.fixture
def xena_server(mock_server):
    betas = {"cg00000029": [0.1, 0.2, 0.3, 0.4], "cg00000108": ["", 0.9, 0.8, 0.7]}
    datasets = {
        "methylation450": layouts.encode_xena_betas(TUMORS, betas),
        "star_counts": encode_tsv(["Ensembl_ID", *TUMORS], *([gene] + [math.log2(501)] * 4 for gene in GENES)),
        "somaticmutation_wxs": layouts.encode_xena_mutations(mutated_sample=TUMORS[0], unmutated_sample=TUMORS[1]),
        "clinical": layouts.encode_xena_clinical({tumor: tumor[:12] for tumor in TUMORS}),
        "survival": encode_tsv("sample OS.time OS _PATIENT", *(f"{tumor} 300 1 {tumor[:12]}" for tumor in TUMORS)),
    }
    layouts.publish_xena_project(mock_server, "TCGA-TEST", datasets)
    mock_server.files["/xena_tcga/survival%2FTEST_survival.txt"] = encode_tsv(
        "sample _PATIENT OS OS.time DSS DSS.time DFI DFI.time PFI PFI.time",
        *(f"{patient}-01 {patient} 1 400 1 400 1 90 1 90" for patient in PATIENTS),
    )
    return mock_server


def test_xena_project_loads_despite_faults_and_is_then_skipped(db, run_fetch_command, xena_server):
    betas = "/xena_gdc/TCGA-TEST.methylation450.tsv.gz"
    xena_server.faults[betas] = [429, "truncate", 500]
    result = run_fetch_command("fetch", "tcga-test")
    assert (result.exit_code, xena_server.list_statuses(betas)) == (0, [429, 200, 500, 206]), result.output
    assert "reference fetch" in result.stderr
    assert lab.fetch_rows(db.path, "SELECT cohort, patients, methylation, expression, mutations FROM cohorts") == [
        ("tcga-test", 4, 4, 4, 2)
    ]
    # Each of the two genes has 500,000 counts per million.
    assert lab.fetch_rows(db.path, "SELECT DISTINCT round(log2_value, 3) FROM expression") == [(18.932,)]
    # The curated TCGA-CDR endpoint takes precedence over the GDC hub's.
    assert lab.fetch_rows(db.path, "SELECT DISTINCT days FROM survival WHERE endpoint = 'os'") == [(400,)]
    assert lab.fetch_rows(db.path, "SELECT min(age), min(sex) FROM patients") == [(60, "male")]
    assert lab.fetch_rows(db.path, "SELECT count(stage), count(DISTINCT stage) FROM patients") == [(4, 1)]
    assert parse_coverage_table(result.stdout) == ["methylation 450K 4 4 4", "expression 4 4 4", "mutations 2 2 2"]

    initial_identity = lab.get_file_identity(db.path)
    assert "nothing changed" in run_fetch_command("fetch", "TCGA-TEST").stdout
    assert (xena_server.list_statuses(betas)[-1], lab.get_file_identity(db.path)) == (304, initial_identity)


@pytest.mark.extended
def test_three_platforms_arrive_and_scan_reports_its_choice(db, run_cli, run_fetch_command, mock_server):
    """Patients 3 and 15 are on two platforms. The project name is in the GDC's example of `/projects`."""
    generator, patients_by_sample = random.Random(1), {f"BA{number}D": f"P{number}" for number in range(20)}
    samples, datasets = list(patients_by_sample), {"clinical": layouts.encode_xena_clinical(patients_by_sample)}
    survival_rows = (f"{sample} {100 + index} 1 {patients_by_sample[sample]}" for index, sample in enumerate(samples))
    datasets["survival"] = encode_tsv("sample OS.time OS _PATIENT", *survival_rows)
    for name, members, probe_count in [
        ("methylation_epic", samples[:4], 50),
        ("methylation450", samples[3:16], 40),
        ("methylation27", samples[15:], 10),
    ]:
        betas = {f"cg{index:08}": [generator.uniform(0.2, 0.8) for _ in members] for index in range(probe_count)}
        datasets[name] = layouts.encode_xena_betas(members, betas)
    layouts.publish_xena_project(mock_server, "BEATAML1.0-COHORT", datasets)
    result = run_fetch_command("fetch", "beataml1.0-cohort")
    assert result.exit_code == 0, result.output
    assert parse_coverage_table(result.stdout) == [
        "methylation EPIC 4 4 4",
        "methylation 450K 13 13 12",
        "methylation 27K 5 5 4",
    ]
    assert run_fetch_command("fetch", "BEATAML1.0-COHORT", "--kind", "methylation").exit_code == 0
    assert run_fetch_command("fetch", "BEATAML1.0-COHORT", "--kind", "expression").exit_code == 1

    result = run_cli(db, "--threads", 1, "run", "scan", "--cohort", "beataml1.0-cohort")
    assert result.exit_code == 0, result.output
    steps = [" ".join(line.split()) for line in result.stdout.splitlines() if "Samples on" in line]
    assert steps == [
        "Samples on EPIC: 4 (50 probes; not used)",
        "Samples on EPIC + 450K: 16 (40 probes; used)",
        "Samples on EPIC + 450K + 27K: 20 (10 probes; not used)",
    ]


def test_missing_dataset_fails_only_if_previously_loaded(db, run_fetch_command, xena_server):
    del xena_server.files["/xena_gdc/TCGA-TEST.star_counts.tsv.gz"]
    result = run_fetch_command("fetch", "TCGA-TEST")
    assert (result.exit_code, "absent     tcga-test expression" in result.stdout) == (0, True)
    del xena_server.files["/xena_gdc/TCGA-TEST.methylation450.tsv.gz"]
    assert (
        run_fetch_command("fetch", "TCGA-TEST").exit_code,
        lab.count_rows(db, "profiles WHERE assay = 'methylation'"),
    ) == (1, 4)


def test_unknown_project_fails(run_fetch_command, db):
    assert (run_fetch_command("fetch", "TCGA-NONE").exit_code, lab.count_rows(db, "loads")) == (1, 0)


def test_gdc_project_loads_incrementally(db, run_fetch_command, mock_server):
    """The platform names are those that ucscXena/xena-GDC-ETL filters by. The first tumor is on two arrays."""
    platforms = ["Illumina Human Methylation 450", "Illumina Human Methylation 27"]
    platforms += ["Illumina Methylation Epic", "Illumina Methylation Epic v2"]
    duplicate_fields = {"data_type": "Methylation Beta Value", "platform": platforms[1]}
    duplicate_name = "0.27.methylation_array.sesame.level3betas.txt"
    mock_server.add_gdc_file(duplicate_name, encode_tsv("cg00000029 0.9"), [TUMORS[0]], **duplicate_fields)

    def publish_case(number):
        tumor = TUMORS[number]
        betas = encode_tsv(f"cg00000029 0.{number + 1}", "cg00000108 NA")
        name = f"{number}.methylation_array.sesame.level3betas.txt"
        mock_server.add_gdc_file(name, betas, [tumor], data_type="Methylation Beta Value", platform=platforms[number])
        counts = encode_tsv(
            ["# gene-model: GENCODE v36"],
            "gene_id gene_name gene_type unstranded stranded_first stranded_second tpm_unstranded",
            ["N_unmapped", "", "", 9, 9, 9, ""],
            *(f"{gene} {symbol} protein_coding 10 5 5 500000" for gene, symbol in GENES.items()),
        )
        star_fields = {"data_type": "Gene Expression Quantification", "analysis": {"workflow_type": "STAR - Counts"}}
        mock_server.add_gdc_file(f"{number}.rna_seq.augmented_star_gene_counts.tsv", counts, [tumor], **star_fields)
        calls = [f"TP53 GRCh38 chr17 7675088 Missense_Mutation C T {tumor}-11D-A000-08"] if number > 0 else []
        maf = gzip.compress(encode_tsv(["#version gdc-1.0.0"], f"{MAF_HEADER} Tumor_Sample_Barcode", *calls))
        workflow = {"workflow_type": "Aliquot Ensemble Somatic Variant Merging and Masking"}
        name, sample_ids = f"{number}.wxs.aliquot_ensemble_masked.maf.gz", [f"{tumor[:12]}-10A", tumor]
        mock_server.add_gdc_file(name, maf, sample_ids, data_type="Masked Somatic Mutation", analysis=workflow)
        slide = {"submitter_id": f"{tumor}-01-TS1", "percent_tumor_cells": 60, "percent_tumor_nuclei": 80}
        mock_server.gdc_records["cases"].append(
            {
                "id": f"case-{number}",
                "case_id": f"case-{number}",
                "submitter_id": tumor[:12],
                "project": {"project_id": "TCGA-TEST"},
                "demographic": {"sex_at_birth": "male", "age_at_index": 60, "vital_status": "Alive"},
                "diagnoses": [{"days_to_last_follow_up": 500, "ajcc_pathologic_t": "T2c"}],
                "follow_ups": [{"days_to_follow_up": 700}],
                "samples": [{"submitter_id": tumor, "portions": [{"slides": [slide]}]}],
            }
        )

    for number in range(3):
        publish_case(number)
    mock_server.faults["/gdc/files"] = [500, None, "truncate", 429]
    result = run_fetch_command("fetch", "TCGA-TEST", "--via", "gdc", "--cohort", "test")
    assert result.exit_code == 0, result.output
    publish_case(3)
    del mock_server.requests[:]
    result = run_fetch_command("fetch", "TCGA-TEST", "--via", "gdc", "--cohort", "test")
    assert result.exit_code == 0, result.output
    assert parse_coverage_table(result.stdout) == [
        *("methylation 27K 2 2 1", "methylation 450K 1 1 1", "methylation EPIC 1 1 1", "methylation EPICv2 1 1 1"),
        *("expression 4 4 4", "mutations 4 4 4"),
    ]
    assert sum("/data/" in request.path for request in mock_server.requests) == 3
    assert lab.fetch_rows(db.path, "SELECT patients, methylation, expression, mutations FROM cohorts") == [(4, 4, 4, 4)]
    betas = lab.fetch_rows(
        db.path, "SELECT sample_id, round(beta * 10) FROM methylation WHERE beta NOT NULL ORDER BY 1"
    )
    assert betas == [(tumor[:15], number + 1) for number, tumor in enumerate(TUMORS)]
    assert lab.fetch_rows(db.path, "SELECT DISTINCT endpoint, days, event FROM survival") == [("os", 700, 0)]
    assert lab.fetch_rows(db.path, "SELECT DISTINCT round(purity, 2) FROM samples WHERE tissue = 'tumor'") == [(0.7,)]


@pytest.mark.extended
def test_references_cover_loaded_arrays_despite_optional_failure(db, run_fetch_command, mock_server, write_file):
    """The Zhou lab's paths and key columns are those of zhou-lab/InfiniumAnnotationData."""
    db.ingest("methylation", write_file("betas.tsv", "probe\tS1\ncg00000108_TC21\t0.5\n"), cohort="c")
    transcript = "867 NM_000249 chr3 + 37034840 37092337 37035038 37092144 1 37034840, 37092337, 0 MLH1 cmpl cmpl 0,"
    gzipped_files = {
        "/ucsc/hg19/database/refGene.txt.gz": encode_tsv(transcript),
        "/ucsc/hg19/database/cpgIslandExt.txt.gz": encode_tsv([867, "chr3", 37034228, 37035356, "CpG: 93", 1128, 93]),
        "/ucsc/hg19/database/cytoBand.txt.gz": encode_tsv("chr3 36500000 39400000 p22.2 gneg"),
        "/string/protein.info.v12.0/9606.protein.info.v12.0.txt.gz": encode_tsv(
            "#string_protein_id preferred_name protein_size annotation",
            "9606.ENSP1 MLH1 756 a",
            "9606.ENSP2 TP53 393 b",
        ),
        "/string/stream/protein.links.v12.0/9606.protein.links.v12.0.min700.txt.gz": (
            b"protein1 protein2 combined_score\n9606.ENSP1 9606.ENSP2 900\n"
        ),
        "/zhou/Anno/EPICv2/EPICv2.hg19.manifest.tsv.gz": encode_tsv(
            "CpG_chrm CpG_beg CpG_end address_A address_B target nextBase channel Probe_ID",
            "chr3 37459205 37459207 1 NA CG NA NA cg00000108_TC21",
        ),
        "/zhou/Anno/EPICv2/EPICv2.hg38.mask.tsv.gz": encode_tsv(
            "Probe_ID mask maskUniq M_general", "cg01_TC21 M_nonuniq M_nonuniq TRUE", "cg02_BC11 M_SNP M_SNP FALSE"
        ),
        "/zhou/Anno/HM450/HM450.hg38.mask.tsv.gz": encode_tsv(
            "Probe_ID mask maskUniq M_general", "cg03 M_nonuniq M_nonuniq TRUE", "cg04 M_SNP M_SNP FALSE"
        ),
        "/go/annotations/gaf/HUMAN-uniprot.gaf.gz": encode_tsv("db id MLH1 involved_in GO:1 ref IDA with P rest"),
    }
    mock_server.files |= {path: gzip.compress(body) for path, body in gzipped_files.items()} | {
        "/hgnc/hgnc_complete_set.txt": encode_tsv("hgnc_id symbol name prev_symbol", "HGNC:7127 MLH1 mutL COCA2"),
        "/illumina/humanmethylation450_15017482_v1-2.csv": (
            b"Illumina, Inc.,,\n[Assay],,,\nIlmnID,Name,CHR,MAPINFO\ncg00893636,cg00893636,3,37034840\n"
        ),
        "/msigdb/2024.1.Hs/h.all.v2024.1.Hs.symbols.gmt": encode_tsv("HALLMARK_DNA_REPAIR about MLH1 TP53"),
        "/go/ontology/go-basic.obo": b"[Term]\nid: GO:1\nname: mismatch repair\n",
    }
    mock_server.faults["/reactome/ReactomePathways.gmt.zip"] = [503] * 3
    result = run_fetch_command("reference", "fetch")
    assert (result.exit_code, "1 skipped after an error" in result.stdout) == (0, True), result.output
    assert "skipped    reference gene-sets, Reactome\n    Could not get" in result.stdout
    assert lab.fetch_rows(db.path, "SELECT pos FROM probes WHERE probe_id = 'cg00000108'") == [(37459206,)]
    assert lab.fetch_rows(db.path, "FROM masks ORDER BY ALL") == [("zhou_450k", "cg03"), ("zhou_epicv2", "cg01")]
    assert lab.fetch_rows(db.path, "SELECT gene, probe_id FROM promoter_probes") == [("MLH1", "cg00893636")]
    assert lab.fetch_rows(db.path, "SELECT gene_a, gene_b FROM network") == [("MLH1", "TP53")]
    assert lab.count_rows(db, "gene_sets WHERE gene = 'MLH1'") == 2
    del mock_server.files["/hgnc/hgnc_complete_set.txt"], mock_server.files["/ucsc/hg19/database/cytoBand.txt.gz"]
    assert run_fetch_command("reference", "fetch", "--kind", "cytobands").exit_code == 1
    result = run_fetch_command("reference", "fetch")
    assert (result.exit_code, "Failed: reference genes, HGNC genes." in result.stderr) == (1, True)


def test_unavailable_url_keeps_data_and_hides_password(db, mock_server, write_file, tmp_path):
    mock_server.files["/betas.tsv"] = lab.format_betas(range(3)).encode()
    url = mock_server.url.replace("//", "//me:secret@") + "/betas.tsv"
    config = write_file("methylhouse.toml", f'[[cohorts.lab.sources]]\nkind = "methylation"\nurl = "{url}"\n')
    assert (db.sync(config, dry_run=True).dry_run, (tmp_path / "methylhouse-downloads").exists()) == (True, False)
    assert not db.sync(config).failures
    assert mock_server.requests[-1].headers["Authorization"].startswith("Basic ")
    shutil.rmtree(tmp_path / "methylhouse-downloads")
    mock_server.faults["/betas.tsv"] = [500] * 6
    assert "in 6 attempts" in db.sync(config).failures[0].detail
    assert lab.count_rows(db, "profiles") == 6
    assert "secret" not in str(db.status()) + str(lab.fetch_rows(db.path, "FROM loads"))
