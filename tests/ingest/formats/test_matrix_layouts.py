"""Only samples become samples, whichever way a matrix is laid out."""

import pytest

from methylhouse import MethylhouseError
from methylhouse.ingest.directories import list_data_files
from tests.ingest.reading import expand_table, parse_file

SALMON = "Name|Length|EffectiveLength|TPM|NumReads\nENSG01|2206|2030.5|12.5|370"
KALLISTO = "target_id|length|eff_length|est_counts|tpm\nENSG01|2206|2030.5|370|12.5"
RSEM = "gene_id|transcript_id(s)|length|effective_length|expected_count|TPM|FPKM\nENSG01|T1,T2|2206|2030.5|370|12.5|9"
FEATURES_BY_KIND = {"expression": ("TP53", "MYC"), "methylation": ("cg01", "cg02")}


def parse_matrix(write_file, kind, names):
    rows = [["id", *names], *([feature, *[0.5] * len(names)] for feature in FEATURES_BY_KIND[kind])]
    return parse_file(kind, write_file("m.tsv", rows), unit="tpm" if kind == "expression" else None)


@pytest.mark.parametrize("kind", FEATURES_BY_KIND)
@pytest.mark.parametrize(
    "names",
    [
        ["entrez", "EntrezGene", "HGNC ID", "tax_id"],
        ["gene_chr", "gene_start", "Gene end (bp)", "txStart", "gene_length", "width", "GC content", "Start_hg38"],
        ["Mean", "SD", "max", "Total", "mean_tumor", "Normal average", "tumor_sd", "rowSums", "variance"],
        ["baseMean", "log2FoldChange", "lfcSE", "stat", "pvalue", "padj"],
        ["logFC", "AveExpr", "t", "P.Value", "adj.P.Val", "B"],
        ["logFC", "logCPM", "F", "PValue", "FDR"],
        ["delta_beta", "p", "q-value", "TvsN_log2FC", "TvsN_pvalue"],
        ["p_value"],
    ],
)
def test_other_columns_are_skipped_and_named(write_file, kind, names):
    parsed = parse_matrix(write_file, kind, ["S1", "S2", *names])
    assert list(parsed.values) == ["S1", "S2"]
    assert f"columns that are not samples ({', '.join(names)})" in parsed.diagnostics


@pytest.mark.parametrize("kind", FEATURES_BY_KIND)
@pytest.mark.parametrize(
    "names",
    [
        ["A", "B", "F", "P", "T"],
        ["SD_01", "30_min", "ID_01", "FC1", "total_RNA_1", "Pos1", "End2", "Max3", "P1_SD"],
        ["S1_mean", "S2_mean", "S3_mean"],
    ],
)
def test_samples_that_resemble_statistics_are_kept(write_file, kind, names):
    assert list(parse_matrix(write_file, kind, names).values) == names


def test_geo_series_lists_its_samples(write_file):
    content = (
        '!Sample_geo_accession|"GSM1"|"GSM2"\n!series_matrix_table_begin\n'
        "ID_REF|GSM1|GSM2|pooled\ncg01|0.1|0.2|0.15\n!series_matrix_table_end"
    )
    parsed = parse_file("methylation", write_file("s.txt", expand_table(content)))
    assert parsed.values == {"GSM1": {"cg01": 0.1}, "GSM2": {"cg01": 0.2}}
    assert "(pooled)" in parsed.diagnostics


def test_bound_is_accepted_only_as_detection_p(write_file):
    header = "ID_REF A A_pval B B_pval\n"
    parsed = parse_file("methylation", write_file("b.txt", header + "cg01 0.25 <1E-16 0.5 0.2\n"))
    assert parsed.values == {"A": {"cg01": 0.25}, "B": {"cg01": None}}
    with pytest.raises(MethylhouseError, match=r"'<0\.1' in column A is not a number"):
        parse_file("methylation", write_file("b.txt", header + "cg01 <0.1 0 0.5 0.2\n"))


@pytest.mark.parametrize(
    "content",
    [
        "sample|KRT8|FOXA1|MAX\nS1|200|30|5\nS2|500|60|1",
        "|KRT8|FOXA1|MAX\nS1|200|30|5\nS2|500|60|1\nMean|350|45|3",
        "|patient_id|KRT8|FOXA1|MAX|age\n0|S1|200|30|5|61\n1|S2|500|60|1|70",
    ],
)
def test_transposed_expression_matrix(write_file, content):
    assert parse_file("expression", write_file("m.tsv", expand_table(content))).values == {
        "S1": {"KRT8": 200, "FOXA1": 30, "MAX": 5},
        "S2": {"KRT8": 500, "FOXA1": 60, "MAX": 1},
    }


@pytest.mark.parametrize("corner", ["sample", "", "gene"])
def test_cell_lines_are_not_taken_for_genes(write_file, corner):
    content = expand_table(f"{corner}|MCF7|HELA|A549\nKRT8|200|30|5\nFOXA1|500|60|1")
    assert list(parse_file("expression", write_file("m.tsv", content)).values) == ["MCF7", "HELA", "A549"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("ID_01|ID_02\n7157|20\n4609|500", "column ID_01 may hold a sample's counts"),
        ("|A|B\n0|200|3\n1|5|700", "row numbers, not genes"),
        ("sample|B\n0|200\n2.5|700", "values, not genes"),
        ("gene|baseMean|log2FoldChange|padj\nTP53|200|1.5|0.01", "no column holds a sample's values.*baseMean"),
    ],
)
def test_matrix_without_genes_or_samples_is_rejected(write_file, content, cause):
    with pytest.raises(MethylhouseError, match=cause):
        parse_file("expression", write_file("m.tsv", expand_table(content)))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("A.sf", SALMON),
        ("A/quant.genes.sf", SALMON),
        ("A/salmon/quant.sf", SALMON),
        ("A/abundance.tsv", KALLISTO),
        ("A/rsem.genes.results", RSEM),
        ("A.genes.results", RSEM),
        ("m.tsv", "gene_id|A_count|A_TPM\nENSG01|370|12.5"),
    ],
)
def test_quantifier_output_gives_sample_and_unit(tmp_path, name, content):
    path = tmp_path / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(expand_table(content))
    assert parse_file("expression", path, unit="counts").values == {"A": {"ENSG01": 370}}
    assert parse_file("expression", path, unit="tpm").values == {"A": {"ENSG01": 12.5}}


def test_salmon_directory_lists_only_gene_table(tmp_path):
    for name in ("quant.sf", "quant.genes.sf", "cmd_info.json", "aux_info/fld.gz", "libParams/flenDist.txt"):
        path = tmp_path / "A" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    assert list_data_files(tmp_path) == [tmp_path / "A" / "quant.genes.sf"]


def test_firehose_mirna_has_three_columns_per_sample(write_file):
    measures = "|read_count|reads_per_million_miRNA_mapped|cross-mapped" * 2
    content = expand_table(f"Hybridization REF|A|A|A|B|B|B\nmiRNA_ID{measures}\nhsa-let-7b|3000|2.5|N|6000|3.5|Y")
    parsed = parse_file("expression", write_file("m.tsv", content))
    assert (parsed.values, parsed.first_aliquot.unit) == (
        {"A": {"hsa-let-7b": 3000}, "B": {"hsa-let-7b": 6000}},
        "counts",
    )


def test_filtered_and_blank_rows_are_counted(write_file):
    path = write_file("b.csv", "probe,A\ncg01,0.5\n,\ncg02,0.25\n")
    diagnostics = parse_file("methylation", path, where="probe = 'cg01'").diagnostics
    assert diagnostics == "1 rows without values\n1 rows outside --where"
