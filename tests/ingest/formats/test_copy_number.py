"""The readers of segments, gene-level copy number and gene spans, and their detection in a study."""

import pytest

from methylhouse.ingest.options import Options
from methylhouse.ingest.study import plan_study
from methylhouse.warehouse.errors import InputError
from tests.ingest.reading import expand_table, parse_file

SEG_HEADER = "Sample|Chromosome|Start|End|Num_Probes|Segment_Mean\n"


@pytest.fixture
def parse_table(tmp_path):
    def parse_text(text, name="S1.cns", kind="copy_number", **options):
        (tmp_path / name).write_text(expand_table(text))
        return parse_file(kind, tmp_path / name, **options)

    return parse_text


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        (f"{SEG_HEADER}S1|23|100|9e+03|5|-0.5", -0.5, "log2"),
        ("ID|chrom|loc.start|loc.end|num.mark|seg.mean\nS1|X|100|9000|5|-0.5", -0.5, "log2"),
        ("sample|Chrom|Start|End|value\nS1|X|100|9000|-0.5", -0.5, "log2"),
        ("S1|X|100|9000|5|-0.5", -0.5, "log2"),
        ("chromosome|start|end|gene|log2|cn\nchrX|100|9000|AR,OPHN1|-0.5|1", -0.5, "log2"),
        ("GDC_Aliquot|Chromosome|Start|End|Copy_Number|Major_Copy_Number\nS1|chrX|100|9000|3|2", 3, "copies"),
        ("sample|chr|startpos|endpos|nMajor|nMinor\nS1|X|100|9000|2|1", 3, "copies"),
    ],
)
def test_segment_layouts_agree(parse_table, text, value, unit):
    parsed = parse_table(text)
    assert parsed.get_rows("segments", "chrom", "first_pos", "last_pos", "value") == [("chrX", 100, 9000, value)]
    assert (parsed.first_aliquot.name, parsed.first_aliquot.unit) == ("S1", unit)


def test_missing_repeated_and_overlapping_segments_are_reported(parse_table):
    parsed = parse_table(f"{SEG_HEADER}A|1|1|900|5|0\nA|1|1|900|5|0\nA|1|500|990|5|1\nA|2|1|900|5|NA\nB|1|1|900|5|NA")
    assert (parsed.result.row_count, len(parsed.result.aliquots)) == (2, 1)
    assert all(text in parsed.diagnostics for text in ("1 overlap", "2 segments without a value", "1 repeated"))


def test_relative_copies_are_scaled_to_the_median(parse_table):
    text = "sample|chr|start|end|cn\nA|1|1|9000|4\nA|2|1|900|2\nB|1|1|900|2"
    assert "--unit relative_copies" in parse_table(text).diagnostics
    rows = parse_table(text, unit="relative_copies").get_rows("segments", "item", "chrom", "value")
    assert sorted(rows) == [(0, "chr1", 2), (0, "chr2", 1), (1, "chr1", 2)]


@pytest.mark.parametrize(
    ("row", "options", "genome"),
    [
        ("9|1|141000000", {}, "hg19"),
        ("17|1|83000000", {}, "hg38"),
        ("1|1|9000", {}, None),
        ("1|1|9000", {"genome": "GRCh38"}, "hg38"),
    ],
)
def test_genome_follows_positions(parse_table, row, options, genome):
    assert parse_table(f"{SEG_HEADER}A|{row}|5|0", **options).result.genome == genome


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (f"{SEG_HEADER}A|9|1|141000000|5|0", {"genome": "hg38"}, "those of hg19, not hg38"),
        (f"{SEG_HEADER}A|19|1|63800000|5|0", {}, "beyond the chromosomes"),
        (f"{SEG_HEADER}A|1|9000|200|5|0", {}, "line 2.*after the end"),
        (f"{SEG_HEADER}A|1|1|200|5|0\n|1|1|200|5|0", {}, "line 3.*no sample"),
        (f"{SEG_HEADER}A|1|1|200|5|high", {}, "line 2.*not a number"),
        (f"{SEG_HEADER}A|1|1|200|5|-1", {"unit": "copies"}, "too low"),
        (f"{SEG_HEADER}A|1|1|200|5|NA", {}, "every copy number value is missing"),
        ("Sample|Chromosome|Start|End|Num_Probes\nA|1|1|200|5", {}, "no column holds the value"),
        (SEG_HEADER + "\n".join(f"A{index}|1|1|200|5|1.01" for index in range(20)), {}, "unit is unclear"),
        ("gene|A|B\nTP53|0.5|1", {"unit": "call"}, "not a table of calls"),
        ("gene|A|B\nAR|0|0\nTP53|0.5|-inf", {}, "line 3.*column B is not finite"),
        ("probe|A|B\ncg00000029|0.5|1", {}, "methylation probes"),
    ],
)
def test_invalid_file_is_rejected(parse_table, text, options, message):
    with pytest.raises(InputError, match=message):
        parse_table(text, **options)


@pytest.mark.parametrize(
    ("text", "unit", "values"),
    [
        ("Gene Symbol|Locus ID|Cytoband|A\nTP53|7157|17p13.1|-0.5", "gistic", {"A": {"TP53|7157": -0.5}}),
        ("Hugo_Symbol|A|B\nTP53|-2|NA\nTP53|0|1", "call", {"A": {"TP53": -2}, "B": {"TP53": 1}}),
        ("gene|A\nTP53|-0.5\nAR|0", "log2", {"A": {"AR": 0, "TP53": -0.5}}),
        (
            "Hugo_Symbol|Sample_Id|Value\nTP53|A|-2\nAR|B|1",
            "call",
            {"A": {"AR": None, "TP53": -2}, "B": {"AR": 1, "TP53": None}},
        ),
        (
            "gene_id|gene_name|chromosome|start|end|copy_number|min_copy_number\nENSG1|AR|chrX|1|900|2|1",
            "copies",
            {"A": {"ENSG1": 2}},
        ),
    ],
)
def test_gene_table_layouts(parse_table, text, unit, values):
    parsed = parse_table(text, "A.tsv")
    assert (parsed.first_aliquot.unit, parsed.values) == (unit, values)


@pytest.mark.parametrize(
    "text",
    [
        "chr1|99|900|AR",
        "chr1|99|900|AR|0|-",
        "gene|chrom|start|end\nAR|1|100|900",
        "AR|NM_1|chr1|-|99|900|99|900|1|99,|900,",
        'chr1|H|gene|100|900|.|-|.|gene_id "ENSG01.2"; gene_name "AR";',
    ],
)
def test_gene_spans_are_one_based(parse_table, text):
    rows = parse_table(text, "genes.txt", "gene-spans").get_rows("ref_gene_spans", "alias", "first_pos", "last_pos")
    assert rows == [("AR", 100, 900)]


def test_gdc_study_uses_one_workflow(tmp_path):
    names = ["a.nocnv_grch38.seg.v2.txt", "a.grch38.seg.v2.txt", "a.ascat3.gene_level_copy_number.v36.tsv"]
    for name in names:
        (tmp_path / name).touch()
    [source], [note] = plan_study(tmp_path, "lab", Options())
    assert (source.kind, source.files) == ("copy_number", (tmp_path / names[0],))
    assert "another workflow" in note


def test_cbioportal_study_follows_meta_files(tmp_path):
    for datatype, extra in {"SEG": "reference_genome_id: hg19", "DISCRETE": "", "DISCRETE_LONG": ""}.items():
        (tmp_path / f"data_{datatype}.txt").touch()
        (tmp_path / f"meta_{datatype}.txt").write_text(
            f"genetic_alteration_type: COPY_NUMBER_ALTERATION\ndatatype: {datatype}\n"
            f"data_filename: data_{datatype}.txt\n{extra}"
        )
    sources, [note] = plan_study(tmp_path, "lab", Options())
    assert {(source.options.unit, source.options.genome) for source in sources} == {("call", None), (None, "hg19")}
    assert "gives the copy number calls" in note


@pytest.mark.parametrize(("unit", "column", "expected"), [(None, "call", -1), ("log2", "log2_ratio", -0.75)])
def test_unit_selects_among_value_columns(write_file, unit, column, expected):
    path = write_file("exported.csv", "sample_id,gene,log2_ratio,call\nS1,PTEN,-0.75,-1\n")
    parsed = parse_file("copy_number", path, unit=unit)
    assert parsed.values == {"S1": {"PTEN": expected}}
    assert f"only {column} was read" in parsed.diagnostics
