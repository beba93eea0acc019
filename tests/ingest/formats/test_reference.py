"""References in their publishers' layouts, and their genome builds."""

import pytest

from methylhouse import MethylhouseError
from methylhouse.ingest import limits
from tests.ingest.reading import expand_table, parse_file

ILLUMINA_MANIFEST = """Illumina, Inc.
[Heading]
Loci Count ,3
[Assay]
IlmnID,Name,Genome_Build,CHR,MAPINFO,UCSC_RefGene_Name,Relation_to_UCSC_CpG_Island
cg01_TC21,cg01,37,16,500,A;B,N_Shore
cg02_BC11,cg02,37,X,900,,
rs03_BC11,rs03,,,,,
[Controls]
1,STAINING,Red,DNP"""
GTF = """##description: GRCh38
chr1|H|gene|100|900|.|-|.|gene_id "ENSG01.2"; gene_type "x"; gene_name "AR";
chr1|H|transcript|100|700|.|-|.|gene_id "ENSG01.2"; transcript_id "ENST1"; gene_name "AR";
chr1|H|exon|100|200|.|-|.|gene_id "ENSG01.2"; transcript_id "ENST1"; gene_name "AR";"""
REFGENE = (
    "585|NM_1|chr1|+|99|900|99|900|1|99,|900,|0|AR|cmpl|cmpl|0,\n585|NM_2|chr2|-|99|900|99|900|1|99,|900,|0|RB|a|a|0,"
)
REFGENE_HEADER = (
    "#bin|name|chrom|strand|txStart|txEnd|cdsStart|cdsEnd|exonCount|exonStarts|exonEnds|score|name2|a|b|exonFrames\n"
)
EXPECTED_TSS_ROWS = [("AR", "AR", "chr1", 100, "+"), ("RB", "RB", "chr2", 900, "-")]


@pytest.fixture
def parse_reference(write_file):
    def parse_text(kind, text, name="file.txt", **options):
        return parse_file(kind, write_file(name, expand_table(text)), **options)

    return parse_text


@pytest.mark.parametrize(
    ("kind", "text", "expected_rows", "genome"),
    [
        (
            "probes",
            ILLUMINA_MANIFEST,
            [("cg01", "chr16", 500, "N_Shore"), ("cg02", "chrX", 900, "OpenSea"), ("rs03", None, None, None)],
            "hg19",
        ),
        (
            "probes",
            "CpG_chrm|CpG_beg|CpG_end|Probe_ID|type\nchr16|53434199|53434201|cg00000029|II\nNA|NA|NA|cg02|II",
            [("cg00000029", "chr16", 53434200, None), ("cg02", None, None, None)],
            "hg38",
        ),
        ("tss", REFGENE, EXPECTED_TSS_ROWS, None),
        ("tss", REFGENE_HEADER + REFGENE, EXPECTED_TSS_ROWS, None),
        (
            "tss",
            "AR|NM_1|chr1|+|99|900|99|900|1|99,|900,\nRB|NM_2|chr2|-|99|900|99|900|1|99,|900,",
            EXPECTED_TSS_ROWS,
            None,
        ),
        ("tss", "track name=x\nchr1|99|900|AR|0|+\nchr2|99|900|RB|0|-", EXPECTED_TSS_ROWS, None),
        ("tss", GTF, [("ENSG01.2", "AR", "chr1", 900, "-"), ("ENSG01.2", "AR", "chr1", 700, "-")], "hg38"),
        ("islands", "585|chr7|55086140|55088105|CpG: 11|1|1|1|2.5|7.5|0.8", [("chr7", 55086141, 55088105)], "hg19"),
        ("islands", "#bin|chrom|chromStart|chromEnd\n9|chr7|55018448|55020412", [("chr7", 55018449, 55020412)], "hg38"),
        ("cytobands", "chr1|0|248956422|p36.33|gneg\nchrM|0|16569||gneg", [("chr1", 1, 248956422, "p36.33")], "hg38"),
        ("network", "protein1 protein2 fusion combined_score\n9606.A 9606.B 0 950", [("9606.A", "9606.B", 950)], None),
        ("network", "#string_protein_id|preferred_name|annotation\n9606.A|AR|A 5' \"x", [("9606.A", "AR")], None),
        ("mask", "cg01\ncg02_BC11", [("cg01", "file"), ("cg02", "file")], None),
        ("mask", "probeID|MASK_general\ncg01|FALSE\ncg02|TRUE", [("cg02", "file")], None),
        ("mask", "probe_id|Probe_rs|CpG_rs|SBE_rs\ncg01|rs1||\ncg02|||rs2", [("cg02", "file")], None),
        ("gene-sets", "Cell cycle|R-HSA-1|AR|", [("R-HSA-1", "Cell cycle", "AR", "file")], None),
        ("gene-sets", 'A,"b, c",AR,,\n', [("A", "b, c", "AR", "file")], None),
        ("gene-sets", "HYPOXIA|http://x|AR", [("HYPOXIA", None, "AR", "file")], None),
        ("mask", "Probe_ID|mask|M_general\ncg01|M_SNP|TRUE\ncg02|M_SNP|FALSE", [("cg01", "file")], None),
        ("mask", "M_general|ID|site\n1.0|1|cg01\n0.0|2|cg02", [("cg01", "file")], None),
        (
            "gene-sets",
            "S|AR|RB1\nT|MYC",
            [("S", None, "AR", "file"), ("S", None, "RB1", "file"), ("T", None, "MYC", "file")],
            None,
        ),
        ("gene-sets", "S|KEGG|AR\nT|KEGG|MYC", [("S", "KEGG", "AR", "file"), ("T", "KEGG", "MYC", "file")], None),
        ("gene-sets", "AR|AR|KLK3|KLK3|NA", [("AR", "AR", "KLK3", "file")], None),
        ("gene-sets", "S|a|AR|ok\nT|b|MYC|to do", [("S", "a", "AR", "file"), ("T", "b", "MYC", "file")], None),
        ("gene-sets", "S|1|AR", [("S", "1", "AR", "file")], None),
        ("gene-sets", "gene|score|term\nAR|1|S", [("S", None, "AR", "file")], None),
        ("regions", "state|probe_id\na|cg01", [("state", "a", "cg01")], None),
        ("cell-types", "pos|B|T|site\n500|0.5|1|cg01", [("cg01", "B", 0.5, "file"), ("cg01", "T", 1, "file")], None),
        ("tss", "strand|end|start|chrom|gene\n1.0|900|100|1|AR\n-1.0|900|100|2|RB", EXPECTED_TSS_ROWS, None),
        ("islands", "Chrom|Chrom Start|Chrom End\nchr1|0|50", [("chr1", 1, 50)], None),
        ("regions", "chr1|0|50|peak1", [("chr1", 1, 50, "file", "file")], None),
        ("regions", "probe_id|state\ncg01|a;b\ncg02|", [("state", "a", "cg01"), ("state", "b", "cg01")], None),
        ("model", "feature,coef\ncg01,-1.5\nAR,2", [("cg01", -1.5, "file"), ("AR", 2, "file")], None),
    ],
)
def test_layouts_give_rows_and_genome(parse_reference, kind, text, expected_rows, genome):
    parsed = parse_reference(kind, text)
    [name] = parsed.result.tables
    assert (parsed.get_rows(name.removeprefix("_store.")), parsed.result.genome) == (expected_rows, genome)


def test_hgnc_gives_previous_symbols(parse_reference):
    parsed = parse_reference(
        "genes", 'hgnc_id|symbol|alias_symbol|prev_symbol|entrez_id\nHGNC:1|SEPTIN9||"SEPT9¦MSF"|10801'
    )
    assert parsed.get_rows("ref_genes", "symbol", "previous", "entrez_id", "official") == [
        ("SEPTIN9", ["SEPT9", "MSF"], "10801", True)
    ]


def test_genome_option_selects_epic_manifest_columns(parse_reference):
    text = "IlmnID,CHR,MAPINFO,CHR_hg38,Start_hg38\ncg00000029,16,53468112,chr16,53434199"
    for genome, position in (("hg19", 53468112), ("hg38", 53434200)):
        assert parse_reference("probes", text, genome=genome).get_rows("ref_probes", "pos") == [(position,)]


HG19_MANIFEST = "probe_id|chrom|pos\ncg00000029|16|53468112"


@pytest.mark.parametrize(
    ("kind", "text", "name", "genome", "cause"),
    [
        ("probes", HG19_MANIFEST, "anno.hg38.tsv", None, "labeled hg38, but its positions are those of hg19"),
        ("probes", HG19_MANIFEST, "anno.tsv", "hg38", "those of hg19, not hg38"),
        ("probes", "IlmnID,GenomeBuild,Chr,MapInfo\ncg01,36,1,5", "27k.csv", None, "Only hg19 and hg38"),
        ("islands", "chr1|5|9", "islands.mm10.bed", None, "on mm10"),
        ("islands", "chr1|x|9\nchr1|5|9", "islands.bed", None, "line 1: 'x'"),
        ("tss", HG19_MANIFEST, "anno.tsv", None, "no column holds"),
        ("genes", "+\ngene\n" + GTF.splitlines()[1], "genes.gtf", None, "is not a comment"),
        ("gene-sets", "AR|MYC|first set|SET_A", "sets.gmt", None, "start with genes"),
        ("network", "gene_a|gene_b|score\nA|B|-3", "edges.tsv", None, "scores must lie"),
        ("islands", "chr1|5|9\nchr1|9|5", "islands.bed", None, "line 2: '9' .* is after the end"),
        ("mask", "probe|M_general\ncg01|maybe", "mask.tsv", None, "line 2: 'maybe' .* is not a flag"),
        ("cell-types", "probe|A|B\ncg01|0.5|2", "cells.tsv", None, "outside 0 to 1"),
    ],
)
def test_invalid_reference_is_rejected(parse_reference, kind, text, name, genome, cause):
    with pytest.raises(MethylhouseError, match=cause):
        parse_reference(kind, text, name, genome=genome)


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MAX_GENE_SET_MEMBERS", "limit of 3 members"),
        ("MAX_GMT_LINES", "line 4: "),
        ("MAX_GMT_LINE_LENGTH", "line 1: "),
    ],
)
def test_gmt_above_a_limit_is_rejected(parse_reference, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(MethylhouseError, match=message):
        parse_reference("gene-sets", "S|na|AR\n" * 4)


@pytest.mark.parametrize(
    ("labels_line", "delimiter"), [('"# labels: u","m"', ","), ("# labels: u;m", ";"), ("# labels: u\tm", "\t")]
)
def test_model_labels_may_be_spreadsheet_cells(write_file, labels_line, delimiter):
    path = write_file("model.csv", f"{labels_line}\nfeature{delimiter}coefficient\ncg01{delimiter}2\n")
    assert parse_file("model", path).get_rows("ref_model_settings", "setting", "value") == [("labels", "u,m")]
