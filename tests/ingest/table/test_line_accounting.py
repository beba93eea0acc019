"""Every line of a table is loaded, counted with a reason, or named in an error."""

import gzip

import openpyxl
import pytest

from methylhouse import MethylhouseError
from methylhouse.ingest import limits
from methylhouse.ingest.table import open_table, text
from methylhouse.ingest.table.sniff import TableSignature
from tests.ingest.reading import expand_table, parse_file


def read_rows(path):
    table = open_table(path, TableSignature())
    columns = [column.to_pylist() for column in table.read_records().columns.values()]
    return [list(row) for row in zip(*columns, strict=True)], dict(table.count_skipped_lines())


def write_workbook(path, sheets, merged_ranges=()):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        worksheet = workbook.create_sheet(name)
        for row in rows:
            worksheet.append(row)
    for cell_range in merged_ranges:
        workbook.worksheets[0].merge_cells(cell_range)
    workbook.save(path)
    return path


@pytest.mark.parametrize(
    "body",
    [
        '1|a|"low depth\n2|b|ok\n3|c|ok',
        '1|a|"low depth\n2|b|ok\n3|c|5"',
        '1|"a|x\n2|b"|y\n3|c|z',
        '1|a|"x\n2"|b|y\n3|c|z',
        '1|"a|x"\n2|b|y\n3|c|z',
        '1|5" wide|"x\n2|b|y\n3|c|"z',
        '1|a|x\n2|b|y\n3|c|"z',
    ],
)
def test_stray_quotes_between_tabs_are_literal(write_file, body):
    rows, _ = read_rows(write_file("t.tsv", expand_table(f"id|name|note\n{body}")))
    assert rows == [line.split("|") for line in body.split("\n")]


def test_quoted_line_breaks_and_tabs_are_kept(write_file):
    rows, _ = read_rows(write_file("t.tsv", expand_table('id|name|note\n1|"a\nb"|"x|y"\n2|c|"p\nq"')))
    assert rows == [["1", "a\nb", "x\ty"], ["2", "c", "p\nq"]]


def test_stray_quote_in_unread_column_keeps_later_rows(write_file):
    content = expand_table('Hugo_Symbol|Tumor_Sample_Barcode|comment\nKRAS|S1|"low depth\nAPC|S1|ok\nTP53|S2|ok')
    parsed = parse_file("mutations", write_file("a.maf", content))
    assert sorted(parsed.get_rows("variants", "gene_id")) == [("APC",), ("KRAS",), ("TP53",)]


@pytest.mark.parametrize("last_cell", ["y", 'y"'])
def test_stray_quote_in_csv_is_located(write_file, last_cell):
    with pytest.raises(MethylhouseError, match="line 3: a quote opens"):
        parse_file("methylation", write_file("b.csv", f'probe,A,note\ncg1,0,a\ncg2,1,"x\ncg3,0,b\ncg4,1,{last_cell}\n'))


def test_skipped_lines_are_counted(write_file):
    content = expand_table("Title\n#v2\nid|a|b\n1|x|y\n#v2\n\ufeffid|a|b\n#remark\n||\n2|x|y\nTotal|2|2")
    assert read_rows(write_file("t.tsv", content)) == (
        [["1", "x", "y"], ["2", "x", "y"]],
        {
            "lines above the header": 1,
            "repeated header lines": 2,
            "comment lines among the rows": 1,
            "rows without values": 1,
            "rows of totals": 1,
        },
    )


def test_repeated_headers_keep_values_and_line_numbers(write_file, monkeypatch):
    monkeypatch.setattr(text, "_CHUNK_BYTES", 1000)
    content = "".join(f"probe,1,2\r\ncg{index},0.5,1\r\n" for index in range(1000))
    parsed = parse_file("methylation", write_file("b.csv", content), threads=2)
    assert len(parsed.values["1"]) == 1000
    assert parsed.diagnostics == "999 repeated header lines"
    with pytest.raises(MethylhouseError, match="line 2001: 'x'"):
        parse_file("methylation", write_file("b.csv", content + "cg1000,x,1\r\n"))


def test_reordered_second_header_is_rejected(write_file):
    with pytest.raises(MethylhouseError, match="line 3: this is a second header"):
        read_rows(write_file("t.csv", "id,a,b\n1,x,y\nid,b,a\n2,y,x\n"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("methylation", "probe\tZoë\ncg01\t0.5\n"),
        ("mutations", "sample\tgene\nZoë\tTP53\n"),
        ("clinical", "patient\tage\nZoë\t61\n"),
        ("network", "gene_a\tgene_b\nZoë\tTP53\n"),
        ("gene-sets", "Zoë\tna\tTP53\n"),
    ],
)
def test_encoding_option_decodes_every_kind(write_file, kind, content, encoding):
    path = write_file("t.txt.gz", gzip.compress(content.encode(encoding)))
    assert "Zoë" in str(parse_file(kind, path, encoding=encoding).result)
    with pytest.raises(MethylhouseError, match=r"not UTF-8 text.*encoding="):
        parse_file(kind, path)


@pytest.mark.parametrize(("encoding", "cause"), [("zip", "not a text encoding"), ("ascii", "not ascii text")])
def test_wrong_encoding_is_rejected(write_file, encoding, cause):
    with pytest.raises(MethylhouseError, match=cause):
        parse_file("clinical", write_file("t.csv", "patient,age\nZoë,61\n"), encoding=encoding)


def test_merged_cells_and_other_sheets(tmp_path):
    rows = [["Cohort"], ["sample", "patient", "tissue"], ["S1", "P1", "tumor"], ["S2", None, "normal"]]
    path = write_workbook(tmp_path / "s.xlsx", {"A": rows, "B": rows, "Empty": []}, ["A1:C1", "B3:B4"])
    parsed = parse_file("samples", path)
    assert parsed.get_rows("records", "sample", "patient") == [("S1", "P1"), ("S2", "P1")]
    assert "also hold data: 'B'. Select one with --sheet" in parsed.diagnostics
    assert "also hold data" not in parse_file("samples", path, sheet="A").diagnostics


def test_merged_group_header_is_combined(tmp_path):
    rows = [["probe", "A", None, "B", None], [None, "beta", "pval", "beta", "pval"], ["cg01", 0.5, 0, 0.25, 0.5]]
    path = write_workbook(tmp_path / "b.xlsx", {"A": rows}, ["A1:A2", "B1:C1", "D1:E1"])
    assert parse_file("methylation", path).values == {"A": {"cg01": 0.5}, "B": {"cg01": None}}


@pytest.mark.parametrize("kind", ["gene-sets", "network"])
def test_compression_ratio_limit(write_file, monkeypatch, kind):
    monkeypatch.setattr(limits, "COMPRESSION_RATIO_MIN_BYTES", 1000)
    with pytest.raises(MethylhouseError, match="400 times its compressed size"):
        parse_file(kind, write_file("t.gz", gzip.compress(b"gene_a\tgene_b\n" + b"A\tB\n" * 500_000)))


@pytest.mark.parametrize(
    ("file_limits", "cause"), [(limits.FileLimits(20), "20 bytes"), (limits.FileLimits(1000, 2), "2 columns")]
)
def test_limits_depend_on_kind(write_file, monkeypatch, file_limits, cause):
    monkeypatch.setattr(limits, "CLINICAL_LIMITS", file_limits)
    with pytest.raises(MethylhouseError, match=f"limit of {cause}"):
        parse_file("clinical", write_file("c.csv", "patient,age,sex\nP1,61,male\n"))
    assert parse_file("methylation", write_file("b.csv", "probe,A,B\ncg01,0.5,0.25\n")).values["B"] == {"cg01": 0.25}
