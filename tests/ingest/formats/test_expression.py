"""The layouts and units of expression files."""

import pytest

from methylhouse import MethylhouseError
from tests.ingest.reading import expand_table, parse_file

STAR_COUNTS = """# gene-model: GENCODE v36
gene_id|gene_name|gene_type|unstranded|stranded_first|stranded_second|tpm_unstranded|fpkm_unstranded|fpkm_uq_unstranded
N_unmapped|||900|900|900|||
N_noFeature|||50|50|50|||
ENSG01.5|TP53|protein_coding|30|1|2|12.5|4.5|5.5
ENSG02.1|AR|protein_coding|10|1|2|0.25|0.5|0.75"""


@pytest.mark.parametrize(
    ("name", "text", "unit", "values"),
    [
        ("S.rna_seq.augmented_star_gene_counts.tsv", STAR_COUNTS, "counts", {"ENSG01.5": 30, "ENSG02.1": 10}),
        ("S.ReadsPerGene.out.tab", "N_unmapped|9|9|9\nTP53|3|1|2\nAR|4|2|2", "counts", {"TP53": 3, "AR": 4}),
        ("S.htseq.counts", "ENSG01.5|3\n__no_feature|99", "counts", {"ENSG01.5": 3}),
        ("S.FPKM-UQ.txt", "ENSG01.5|30512.5\nENSG02.1|0.0", "fpkm_uq", {"ENSG01.5": 30512.5, "ENSG02.1": 0}),
        ("S.FPKM.txt", "ENSG01.5|3.5\nENSG02.1|0.0", "fpkm", {"ENSG01.5": 3.5, "ENSG02.1": 0}),
        ("S.rsem.genes.normalized_results", "gene_id|normalized_count\n?¦10|1.5", "rsem", {"?|10": 1.5}),
        ("firehose.txt", "Hybridization REF|S\ngene_id|normalized_count\nAR¦367|2.5", "rsem", {"AR|367": 2.5}),
        (
            "firehose.txt",
            "Hybridization REF|S|S|S\ngene_id|raw_count|scaled_estimate|transcript_id\nAR¦367|2.5|1e-6|uc1,uc2",
            "counts",
            {"AR|367": 2.5},
        ),
        ("TCGA-X.star_counts.tsv", "Ensembl_ID|S\nENSG01.5|11.5", "log2_counts", {"ENSG01.5": 11.5}),
        ("TCGA-X.star_tpm.tsv", "Ensembl_ID|S\nENSG01.5|1.5", "log2", {"ENSG01.5": 1.5}),
        ("HiSeqV2", "sample|S\nTP53|10.5\nAR|0", "log2", {"TP53": 10.5, "AR": 0}),
        (
            "data_mrna_seq_v2_rsem.txt",
            "Hugo_Symbol|Entrez_Gene_Id|S\nAR|367.0|900.5\n|7157|2.5\nXY|0|1",
            "rsem",
            {"AR|367": 900.5, "7157": 2.5, "XY": 1},
        ),
        (
            "featurecounts.txt",
            "# Program\nGeneid|Chr|Start|End|Strand|Length|S\nAR|X|1|9|+|9|700",
            "counts",
            {"AR": 700},
        ),
        ("values.txt", "S|gene\n250|AR\n7|TP53", "counts", {"AR": 250, "TP53": 7}),
        ("values.txt", "|ENSG01|ENSG02\nS|250.5|7", "linear", {"ENSG01": 250.5, "ENSG02": 7}),
        ("values.txt", "sample|AR|TP53\nS|250.5|7", "linear", {"AR": 250.5, "TP53": 7}),
        ("values.txt", "ENSG01|ENSG02\nS|250.5|7", "linear", {"ENSG01": 250.5, "ENSG02": 7}),
        ("values.txt", "gene|S\nAR|2\nAR|500\nTP53|1", "counts", {"AR": 500, "TP53": 1}),
    ],
)
def test_layouts_give_values_and_unit(write_file, name, text, unit, values):
    parsed = parse_file("expression", write_file(name, expand_table(text)))
    assert (parsed.values, parsed.first_aliquot.unit) == ({"S": values}, unit)


def test_star_unit_selection_and_library_size(write_file):
    path = write_file("S.tsv", expand_table(STAR_COUNTS))
    assert parse_file("expression", path).first_aliquot.library_size == 40
    assert parse_file("expression", path, unit="tpm").values == {"S": {"ENSG01.5": 12.5, "ENSG02.1": 0.25}}
    filtered = parse_file("expression", path, where="gene_name = 'AR'")
    assert (filtered.values, filtered.first_aliquot.library_size) == ({"S": {"ENSG02.1": 10}}, 40)
    with pytest.raises(MethylhouseError, match="not rsem"):
        parse_file("expression", path, unit="rsem")


@pytest.mark.parametrize(
    ("name", "text", "unit", "cause"),
    [
        ("data_mrna_zscores.txt", "gene|A|B\nAR|1.5|-0.5", None, "z scores"),
        ("x.txt", "gene|A|B|C\nAR|1.2247|-1.2247|0\nTP53|0|1.2247|-1.2247", None, "z scores"),
        ("x.txt", "gene|A|B\nAR|55.5|3.5", None, "may be linear or logarithmic"),
        ("x.txt", "gene|A|B\nAR|5|3", None, "may be linear or logarithmic"),
        ("x.txt", "gene|A|B\nAR|-1.5|3.5", "tpm", "never negative"),
        ("TCGA-X.star_counts.tsv", "gene|A|B\nAR|15.5|3.5", "counts", "Xena's files hold log2"),
        ("x.txt", "gene|A|B\nAR|1500|3.5", "log2", "cannot be log2"),
    ],
)
def test_ambiguous_or_contradictory_unit_is_rejected(write_file, name, text, unit, cause):
    with pytest.raises(MethylhouseError, match=cause):
        parse_file("expression", write_file(name, expand_table(text)), unit=unit)


def test_date_like_symbols_are_reported(write_file):
    parsed = parse_file(
        "expression", write_file("x.tsv", expand_table("gene|S\n1-Mar|500\nSep-09|7\n2021-09-02|1\nMARCH1|3"))
    )
    assert "3 gene symbols look like dates" in parsed.diagnostics
