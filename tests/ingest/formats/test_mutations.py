"""The layouts of mutation files, and the samples that count as sequenced."""

import pytest

from methylhouse.warehouse.errors import InputError, UsageError
from tests.ingest.reading import expand_table, parse_file

TUMOR = "TCGA-AA-0001-01A-11D-1234-05"
CALL_COLUMNS = ("gene_id", "chrom", "pos", "ref", "alt", "protein_change", "nonsynonymous")


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(
            "#version gdc-1.0.0\nHugo_Symbol|Chromosome|Start_Position|Variant_Classification|Reference_Allele|"
            "Tumor_Seq_Allele1|Tumor_Seq_Allele2|Tumor_Sample_Barcode|HGVSp_Short|case_id\n"
            "AR|chrX|66|Frame_Shift_Del|A|A|-|{tumor}|p.K2fs|\nTP53|chr17|75|Silent|C|C|T|{tumor}|p.L5L|",
            id="GDC",
        ),
        pytest.param(
            "Hugo_Symbol|Chromosome|Start_position|Variant_Classification|Reference_Allele|Tumor_Seq_Allele1|"
            "Tumor_Seq_Allele2|Tumor_Sample_Barcode|Protein_Change|Mutation_Status|Note\nAR|23|66|Frame_Shift_Del|A|-|A|"
            "{tumor}|p.K2fs|Somatic|5' end\nTP53|17|75|Silent|C|C|T|{tumor}|p.L5L||3\" end\n"
            "RB1|13|1|Silent|C|C|T|{tumor}||Germline|",
            id="Firehose",
        ),
        pytest.param(
            "sample|gene|chrom|start|end|ref|alt|Amino_Acid_Change|effect\n"
            "{tumor}|AR|chrX|66|66|A|-|p.K2fs|frameshift_variant\n"
            "{tumor}|TP53|chr17|75|75|C|T|p.L5L|splice_region_variant;synonymous_variant",
            id="Xena",
        ),
    ],
)
def test_layouts_give_same_calls(write_file, text):
    parsed = parse_file("mutations", write_file("calls.txt", expand_table(text, tumor=TUMOR)))
    assert [aliquot.name for aliquot in parsed.result.aliquots] == [TUMOR]
    assert parsed.get_rows("variants", *CALL_COLUMNS) == [
        ("AR", "chrX", 66, "A", "-", "p.K2fs", True),
        ("TP53", "chr17", 75, "C", "T", "p.L5L", False),
    ]


MAF_HEADER = "Hugo_Symbol|Tumor_Sample_Barcode|FILTER"


@pytest.mark.parametrize(
    ("text", "where", "expected_samples", "call_count"),
    [
        (f"#tumor.aliquot 12-ab\n{MAF_HEADER}", None, ["12-ab"], 0),
        (MAF_HEADER, None, ["S9"], 0),
        (f"#sequenced_samples: S1 S2\n{MAF_HEADER}\nAR|S1|PASS", None, ["S1", "S2"], 1),
        ("sample|gene|start\nS1|AR|5\nS2||-1", None, ["S1", "S2"], 1),
        ("sample|gene|variant_class\nS1|AR|Silent\nS2|NA|NA", None, ["S1", "S2"], 1),
        (f"{MAF_HEADER}\nAR|S1|PASS\nAR|S2|oxog", "FILTER = 'PASS'", ["S1", "S2"], 1),
        (f"{MAF_HEADER}\nAR|S1|PASS\nAR|S2|PASS", "Tumor_Sample_Barcode = 'S1'", ["S1"], 1),
    ],
)
def test_sequenced_samples_include_those_without_calls(write_file, text, where, expected_samples, call_count):
    result = parse_file("mutations", write_file("S9.maf", expand_table(text, tumor=TUMOR)), where=where).result
    assert ([aliquot.name for aliquot in result.aliquots], result.row_count) == (expected_samples, call_count)


@pytest.fixture
def parse_calls(write_file):
    def parse_text(text, name="calls.txt", **options):
        return parse_file("mutations", write_file(name, expand_table(text, tumor=TUMOR)), **options)

    return parse_text


def get_sample_names(parsed):
    return [aliquot.name for aliquot in parsed.result.aliquots]


def test_unknown_class_is_null_and_reported_with_a_working_map(parse_calls):
    text = "sample|gene|effect\nS1|AR|Silent\nS1|RB1|LGD\nS1|APC|Missense"
    parsed = parse_calls(text)
    assert parsed.get_rows("variants", "nonsynonymous") == [(False,), (None,), (True,)]
    assert "1 call in calls.txt of unknown class (LGD)" in parsed.diagnostics
    assert "variant_class=effect:LGD=Silent" in parsed.diagnostics
    mapped = parse_calls(text, map="variant_class=effect:LGD=Silent")
    assert (mapped.get_rows("variants", "nonsynonymous"), mapped.diagnostics) == ([(False,), (False,), (True,)], "")


@pytest.mark.parametrize(
    ("other_column", "values", "expected"),
    [
        ("Variant_Type", ("CODING", "INTRON"), [("CODING", None), ("INTRON", False)]),
        ("Consequence", ("stop_gained", "intron_variant"), [("stop_gained", True), ("intron_variant", False)]),
        ("Type", ("LUAD", "LUSC"), [(None, None), (None, None)]),
    ],
)
def test_variant_types_are_not_read_as_classes(parse_calls, other_column, values, expected):
    parsed = parse_calls(
        f"sample|gene|Variant_Classification|{other_column}\nS1|AR|SNP|{values[0]}\nS1|RB1|DEL|{values[1]}"
    )
    assert parsed.get_rows("variants", "variant_class", "nonsynonymous") == expected
    assert "Variant_Classification holds variant types (SNP, DEL)" in parsed.diagnostics


def test_map_names_columns_and_codes(parse_calls):
    mappings = {"sample": "Case", "gene": "Locus", "variant_class": "Code:1=Missense_Mutation,0=Silent"}
    parsed = parse_calls("Calls of 2024\nCase|Locus|Code\nS1|AR|1.0\nS2|RB1|0", map=mappings)
    assert parsed.get_rows("variants", "item", "gene_id", "variant_class") == [
        (0, "AR", "Missense_Mutation"),
        (1, "RB1", "Silent"),
    ]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [("variant_class=effect:x=Harmful", "not a known variant class"), ("age=effect", "field to map")],
)
def test_invalid_map_is_rejected(parse_calls, mapping, message):
    with pytest.raises(UsageError, match=message):
        parse_calls("sample|gene|effect\nS1|AR|x", map=mapping)


def test_annovar_table_takes_class_from_two_columns_and_sample_from_file_name(parse_calls):
    parsed = parse_calls(
        "Chr|Start|Ref|Alt|Func.refGene|Gene.refGene|ExonicFunc.refGene|AAChange.refGene\n"
        "1|1|C|T|exonic|TP53|nonsynonymous SNV|TP53:NM_1:exon8:c.G818A:p.R273H,TP53:NM_2:exon4:c.G422A:p.R141H\n"
        "1|2|C|T|splicing|APC(NM_1:exon2:c.1+1G>A,NM_2)|.|.\n"
        "1|3|C|T|ncRNA_exonic;splicing|MIR1;RB1|.|.\n"
        "1|4|C|T|exonic;splicing|AR;AR|synonymous SNV|.\n"
        "1|5|C|T|intergenic|NONE;MYC|.|.\n"
        "1|6|C|T|exonic|EGFR|unknown|UNKNOWN",
        name="S1.hg19_multianno.txt",
    )
    assert get_sample_names(parsed) == ["S1"]
    assert parsed.get_rows("variants", "gene_id", "nonsynonymous", "protein_change") == [
        ("TP53", True, "p.R273H"),
        ("APC", True, None),
        ("RB1", True, None),
        ("AR", True, None),
        (None, False, None),
        ("EGFR", None, None),
    ]


def test_icgc_transcript_rows_are_one_call_with_most_severe_class(parse_calls):
    parsed = parse_calls(
        "icgc_mutation_id|icgc_donor_id|icgc_sample_id|chromosome|chromosome_start|assembly_version|mutation_type|"
        "consequence_type|gene_affected\n"
        "MU1|DO1|SA1|17|5|GRCh37|single base substitution|upstream_gene_variant|ENSG2\n"
        "MU1|DO1|SA1|17|5|GRCh37|single base substitution|missense_variant|ENSG1\n"
        "MU1|DO1|SA1|17|5|GRCh37|single base substitution|stop_gained|ENSG1\n"
        "MU1|DO2|SA2|17|5|GRCh37|single base substitution||\n"
        "MU1|DO2|SA2|17|5|GRCh37|single base substitution|intron_variant|ENSG1"
    )
    assert get_sample_names(parsed) == ["SA1", "SA2"]
    assert parsed.get_rows("variants", "item", "gene_id", "variant_class", "genome") == [
        (0, "ENSG1", "stop_gained", "hg19"),
        (1, "ENSG1", "intron_variant", "hg19"),
    ]
    assert parsed.diagnostics == "3 rows that repeat a call"


@pytest.mark.parametrize(
    ("rows", "expected_filters"),
    [
        pytest.param("S1|AR|5|T||oxog\nS1|AR|5|T||PASS", ["PASS"], id="same position"),
        pytest.param("S1|AR|5|T||a\nS1|AR|5|G||b\nS2|AR|5|T||c", ["a", "b", "c"], id="other allele or sample"),
        pytest.param("S1|AR|||p.K2R|a\nS1|AR|||p.K2R|b\nS1|AR|||p.K3R|c", ["a", "c"], id="protein change"),
        pytest.param("S1|TTN||||a\nS1|TTN||||a", ["a", "a"], id="no identity"),
    ],
)
def test_repeated_call_is_stored_once(parse_calls, rows, expected_filters):
    parsed = parse_calls(f"sample|gene|pos|alt|protein_change|filter\n{rows}")
    assert [value for (value,) in parsed.get_rows("variants", "filter")] == expected_filters


def test_numbers_saved_as_floats(parse_calls):
    parsed = parse_calls("sample|gene|chrom|pos|NCBI_Build\nS1|AR|23.0|66.0|37.0\nS1|RET|1.0E+01|5.0|38.0")
    assert parsed.get_rows("variants", "chrom", "pos", "genome") == [("chrX", 66, "hg19"), ("chr10", 5, "hg38")]


def test_xena_placeholder_without_barcode_is_a_sequenced_sample(parse_calls):
    """Layout: ucscXena/xena-GDC-ETL@97a4416, xena_gdc_etl/xena_dataset.py."""
    parsed = parse_calls(
        "sample|gene|chrom|start|Tumor_Sample_Barcode|effect\nS1|AR|chrX|66|S1-aliquot|missense_variant\nS2|||-1||"
    )
    assert (get_sample_names(parsed), parsed.result.row_count) == (["S1", "S2"], 1)
    assert parsed.diagnostics == "1 rows that name a sequenced sample but no call"


def test_mutation_status_none_is_not_a_call(parse_calls):
    """Values: cBioPortal/cbioportal@008cb35, docs/File-Formats.md, "Mutation_Status"."""
    parsed = parse_calls(
        "Hugo_Symbol|Tumor_Sample_Barcode|Mutation_Status|Variant_Classification\n"
        "AR|S1|None|Silent\nAR|S2|Wildtype|Silent\nRB1|S2|Unknown|Silent"
    )
    assert (get_sample_names(parsed), parsed.get_rows("variants", "gene_id")) == (["S1", "S2"], [("RB1",)])
    assert parsed.diagnostics == "2 calls that are not somatic"


def test_second_header_with_other_column_order_is_rejected(parse_calls):
    with pytest.raises(InputError, match=r"line 3: .*header"):
        parse_calls("Hugo_Symbol|Tumor_Sample_Barcode\nAR|S1\nTumor_Sample_Barcode|Hugo_Symbol\nS2|RB1")


def test_empty_gene_column_is_skipped_or_reported(parse_calls):
    parsed = parse_calls("Hugo_Symbol|Gene|sample\n|ENSG1|S1\n|ENSG2|S1")
    assert parsed.get_rows("variants", "gene_id") == [("ENSG1",), ("ENSG2",)]
    assert "No call in calls.txt has a gene" in parse_calls("gene|sample|pos\n|S1|1\n|S1|2").diagnostics


@pytest.mark.parametrize("other_info", ["het", "het|50|PASS"])
def test_annovar_otherinfo_spans_several_columns(parse_calls, other_info):
    parsed = parse_calls(f"Start|Gene.refGene|ExonicFunc.refGene|Otherinfo\n5|AR|stopgain|x|{other_info}")
    assert parsed.get_rows("variants", "pos", "gene_id", "variant_class") == [(5, "AR", "stopgain")]


def test_concatenated_mafs_with_unbalanced_quote_keep_every_call(parse_calls):
    header = "#version 2.4\nHugo_Symbol|Tumor_Sample_Barcode|comment"
    parsed = parse_calls(f'{header}\nKRAS|S1|"low depth\nAPC|S1|ok\n{header}\nTP53|S2|ok')
    assert parsed.get_rows("variants", "item", "gene_id") == [(0, "KRAS"), (0, "APC"), (1, "TP53")]
