"""Every serialization of a table parses to the same result, and invalid files raise errors that name the cause."""

import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
from functools import partial

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from methylhouse import MethylhouseError
from methylhouse.ingest import limits, matrix
from methylhouse.ingest.table import open_table, sniff, text
from methylhouse.warehouse.errors import InputError
from methylhouse.warehouse.messages import Option
from tests.ingest.reading import parse_file

TABLES_BY_KIND = {
    "methylation": "probe|007|S-2|Zoë\ncg01|0.125|0.5|0.9731\ncg02|NA|0.25|1\nch.1.12R|0.033|0|0.75",
    "expression": "gene|007|S-2|Zoë\nTP53|1200.5|15.25|0\nUNK|33.5|NA|12345.6\nSEPTIN9|5.5|7000.75|12",
    "mutations": "Hugo_Symbol|Start_Position|Variant_Classification|Tumor_Seq_Allele2|Tumor_Sample_Barcode\n"
    "TP53|7577120|Missense_Mutation|T|007\nMLH1|37035100|Frame_Shift_Del|-|S-2\nAR|NA|Silent|A|Zoë",
    "clinical": "patient|age|stage|psa|os_days|os_event\n007|61|Stage IIIB|7.5|1250|1\nP2|55.5|II|12.25|300|0\n"
    "Zoë|70|IV|NA|2000|0",
    "samples": "sample|patient|tissue|purity\n007|P1|tumor|0.75\n008|P1|normal|NA\nS3|Zoë|tumor|0.5",
    "probes": "probe_id|chrom|pos|island_relation\ncg01|chr16|5346|N_Shore\ncg02|chr3|3745|Island\ncg03|chrX|NA|NA",
    "tss": "symbol|chrom|tss|strand\nTP53|chr17|7590868|-\nMLH1|chr3|37034841|+\nAR|chrX|66763874|+",
    "network": "gene_a|gene_b|score\nTP53|MDM2|0.999\nMLH1|PMS2|0.95\nAR|FOXA1|0.701",
    "cell-types": "probe_id|Epi|Fib\ncg01|0.125|0.9\ncg02|0.8|0.05\ncg03|0.5|0.25",
}


def format_rows(rows, delimiter="\t", line_terminator="\n", **writer_options):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator=line_terminator, **writer_options).writerows(rows)
    return buffer.getvalue()


def map_cells(rows, transform):
    return [[transform(cell) for cell in row] for row in rows]


def convert_to_decimal_commas(rows):
    return map_cells(rows, lambda cell: re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell))


def format_with_missing_marker(marker, rows):
    return format_rows(map_cells(rows, lambda cell: marker if cell == "NA" else cell))


def serialize_workbook(rows):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["Supplementary Table 1"])
    workbook.active.append([])
    for row in map_cells(rows, lambda cell: float(cell) if re.fullmatch(r"(0|[1-9]\d*)(\.\d+)?", cell) else cell):
        workbook.active.append(row)
    workbook.save(buffer)
    return buffer.getvalue()


def serialize_parquet(rows):
    header, *data_rows = rows
    columns = [list(column) for column in zip(*data_rows, strict=True)]
    buffer = io.BytesIO()
    pa.parquet.write_table(pa.table(columns, names=header), buffer)
    return buffer.getvalue()


SERIALIZERS = {
    "commas": lambda rows: format_rows(rows, ","),
    "quoted and space-delimited": lambda rows: format_rows(rows, " ", quoting=csv.QUOTE_ALL),
    "semicolons and decimal commas": lambda rows: format_rows(convert_to_decimal_commas(rows), ";"),
    "tabs and decimal commas": lambda rows: format_rows(convert_to_decimal_commas(rows)),
    "quoted decimal commas": lambda rows: format_rows(convert_to_decimal_commas(rows), ","),
    "CRLF": lambda rows: format_rows(rows, line_terminator="\r\n"),
    "CR": lambda rows: format_rows(rows, ",", line_terminator="\r"),
    "no final newline": lambda rows: format_rows(rows).rstrip("\n"),
    "byte-order mark": lambda rows: "\ufeff" + format_rows(rows, ",", quoting=csv.QUOTE_ALL),
    "surrounding whitespace": lambda rows: format_rows(map_cells(rows, " {} ".format), ","),
    "uppercase first column name": lambda rows: format_rows([[rows[0][0].upper(), *rows[0][1:]], *rows[1:]]),
    "title": lambda rows: "Table 1, the cohort\n\n" + format_rows(rows, ","),
    "padded title": lambda rows: format_rows([["Table 1", *[""] * len(rows[0][1:])], *rows]),
    "comments": lambda rows: "# made by: a script\n# on: a day\n" + format_rows(rows),
    "Excel's sep line": lambda rows: "sep=;\n" + format_rows(rows, ";"),
    "empty rows": lambda rows: format_rows([rows[0], [], rows[1], [""] * len(rows[0]), *rows[2:], [], [" "], [""] * 9]),
    "trailing columns": lambda rows: format_rows([[*row, "", ""] for row in rows], ","),
    "some trailing cells": lambda rows: format_rows([[*row, *[""] * (index % 3)] for index, row in enumerate(rows)]),
    "a trailing cell in the header": lambda rows: format_rows([[*rows[0], ""], *rows[1:]]),
    "a trailing cell in each row": lambda rows: format_rows([rows[0], *([*row, ""] for row in rows[1:])]),
    "totals": lambda rows: format_rows([*rows, ["Total", *["3"] * len(rows[0][1:])]]),
    "NFD accents": lambda rows: unicodedata.normalize("NFD", format_rows(rows)),
    "gzip": lambda rows: gzip.compress(format_rows(rows).encode()),
    "bzip2": lambda rows: bz2.compress(format_rows(rows).encode()),
    "xz": lambda rows: lzma.compress(format_rows(rows).encode()),
    "workbook": serialize_workbook,
    "Parquet": serialize_parquet,
} | {
    f"missing as {marker!r}": partial(format_with_missing_marker, marker)
    for marker in ("", "NaN", "n/a", "#N/A", "null", ".", "'--", "[Not Available]")
}


def parse_comparable_result(kind, path):
    result = parse_file(kind, path)
    tables = {name: rows.to_pylist() for name, rows in result.result.tables.items()}
    for cell in tables.get("_store.cells", ()):
        cell["attribute"] = cell["attribute"].lower()
    return result.values, [(aliquot.name, aliquot.unit) for aliquot in result.result.aliquots], tables


@pytest.mark.parametrize("kind", TABLES_BY_KIND)
def test_serializations_parse_identically(kind, write_file):
    rows = [line.split("|") for line in TABLES_BY_KIND[kind].split("\n")]
    expected = parse_comparable_result(kind, write_file("table.txt", format_rows(rows)))
    assert "007" in str(expected) or kind in ("probes", "tss", "network", "cell-types")
    for name, serialize in SERIALIZERS.items():
        assert parse_comparable_result(kind, write_file("table.txt", serialize(rows))) == expected, name


@pytest.mark.parametrize("preamble", ["", "My report\n\n", "# source: a lab\n", "\ufeff"])
@pytest.mark.parametrize(
    ("kind", "body", "expected"),
    [
        ("methylation", "cg01\t0.5\ncg02\tNA\n", {"cg01": 0.5, "cg02": None}),
        ("expression", "ENSG01\t12\nENSG02\t0\n", {"ENSG01": 12, "ENSG02": 0}),
    ],
)
def test_title_is_not_used_as_sample_name(write_file, preamble, kind, body, expected):
    assert parse_file(kind, write_file("S1.txt", preamble + body)).values == {"S1": expected}


@pytest.mark.parametrize("header", ['"A" "B"', '"" "A" "B"', '"whatever" "A" "B"'])
@pytest.mark.parametrize(
    ("kind", "id_prefix"), [("methylation", "cg0"), ("expression", "ENSG0"), ("expression", "CDK")]
)
def test_r_write_table_output_is_parsed(write_file, header, kind, id_prefix):
    path = write_file("r.txt", f'{header}\n"{id_prefix}1" 0.5 NA\n"{id_prefix}2" 0.25 1e-04\n')
    assert parse_file(kind, path, unit="tpm" if kind == "expression" else None).values == {
        "A": {f"{id_prefix}1": 0.5, f"{id_prefix}2": 0.25},
        "B": {f"{id_prefix}1": None, f"{id_prefix}2": 0.0001},
    }


def test_leading_control_row_is_not_header(write_file):
    result = parse_file("methylation", write_file("b.tsv", "\tA\tB\nctl_1\t0.1\t0.2\ncg01\t0.3\t0.4\ncg02\t0.5\t0.6\n"))
    assert result.values["B"] == {"cg01": 0.4, "cg02": 0.6}
    assert "1 rows that are not probes (such as ctl_1)" in result.diagnostics


def test_text_column_is_skipped(write_file):
    result = parse_file("methylation", write_file("b.csv", "probe,A,Remarks\ncg01,0.3,checked\ncg02,0.5,again\n"))
    assert list(result.values) == ["A"]
    assert "Remarks" in result.diagnostics


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("methylation", "probe,A,B\ncg01,0.1,0.2\ncg02,0.3,1.5\n", "line 3: 1.5 in column B is outside 0 to 1"),
        ("methylation", "probe,A,B\ncg01,0.1,0.2\n\ncg02,0.3\n", "line 4: 2 cells where the table has 3 columns"),
        ("methylation", "probe,A,B\ncg01,0.1,0.2\ncg02,0.3,0.1,7\ncg03,0,0\n", "line 3: 4 cells"),
        ("methylation", "probe,A,B\ncg01,0.1\ncg02,0.3,0.1\n", "line 2: 2 cells"),
        ("methylation", "probe,A\ncg01,0.1\ncg02,#DIV/0!\n", "line 3: '#DIV/0!' in column A is not a number"),
        ("methylation", "probe,A,A\ncg01,0.1,0.2\n", "2 samples are named A"),
        ("methylation", "probe,A,\ncg01,0.1,0.2\n", "has values but no name"),
        ("methylation", "cg01,0.1,0.2\ncg02,0.1,0.2\n", "no header"),
        ("methylation", "probe,A\n", "no rows"),
        ("methylation", "probe,chrom,pos\ncg01,1,5\n", "no column holds a sample's values"),
        ("methylation", "", "empty"),
        ("network", "gene_a,gene_b\n", "no rows"),
        ("islands", "chr1,5\n", "a start and an end"),
        ("methylation", "version https://git-lfs.github.com/spec/v1\noid sha256:1\n", "Git LFS pointer"),
        ("methylation", "<!DOCTYPE html>\n<html>Not found</html>", "HTML page"),
        ("methylation", b"IDAT\x03\0\0\0\0\0\0\0", "IDAT"),
        ("methylation", gzip.compress(b"probe,A\n" + b"cg01,0.1\n" * 99)[:-12], "cut off"),
        ("methylation", b"PAR1 and no more", "Parquet file is corrupt"),
        ("methylation", serialize_parquet([["probe", "A"], ["cgXY", "0"]]).replace(b"XY", b"\xff\xff"), "corrupt"),
        ("methylation", b"PK\x03\x04 and no more", "not an Excel workbook"),
        ("methylation", "!series_matrix_table_begin\nID_REF\tGSM1\ncg01\t0.1\n", "cut off"),
        ("expression", "gene\tA\nTP53\t1,200\nAR\t15\n", "decimals or thousands"),
        ("expression", "gene\tA\nTP53\t1.200\nAR\t15\n", "decimals or thousands"),
        ("expression", "ENSG01\tabout 12\nENSG02\t15\n", "line 1: 'about 12'"),
        ("expression", "gene\tA\nTP53\t-Inf\nAR\t15\n", "infinite"),
        ("expression", "A\tB\n0.5\t1.5\n2.5\t3.5\n", "holds values, not genes"),
        ("expression", "A\tB\n120\t7\n15\t0\n", "column A may hold a sample's counts or Entrez IDs"),
        ("expression", "gene\tA\tB\n\t1\t2\n", "no rows of values"),
        ("expression", "probe\tA\ncg01\t0.5\n", "ingest methylation"),
        ("clinical", "patient;psa;os_days;os_event\nP1;7,5;1.250;1\n", "line 2: '1.250' .* thousands"),
        ("clinical", 'patient,note\nP1,"open\nP2,x\nP3,y\n', "line 2: a quote opens"),
        ("clinical", "patient,note\nP1,Zoë\n".encode("latin-1"), "not UTF-8"),
        ("clinical", "patient,note\nP1,a\n".encode("utf-16"), "encoding='utf-16'"),
        ("clinical", "size,color\n1,red\n1,blue\n", "no column holds patient"),
        ("mutations", "sample\tgene\nS1\tTP53\n\tAR\n", "line 3: a mutation has no sample"),
        ("mutations", "sample\tgene\tpos\nS1\tTP53\t7.577\n", "not an integer"),
        ("mutations", "sample\tgene\n", "no rows"),
    ],
)
def test_errors_name_file_and_cause(write_file, kind, content, cause):
    with pytest.raises(MethylhouseError, match=f"input.txt.*{cause}"):
        parse_file(kind, write_file("input.txt", content))


@pytest.mark.parametrize("threads", [1, 3])
def test_multi_chunk_file_keeps_values_and_line_numbers(write_file, monkeypatch, threads):
    monkeypatch.setattr(text, "_CHUNK_BYTES", 1000)
    monkeypatch.setattr(matrix, "MAX_BATCH_WIDTH", 2)
    rows = [[f"cg{index * 7919 % 3000:04}", index / 4000, None, 1] for index in range(3000)]
    result = parse_file("methylation", write_file("b.tsv", [["probe", "A", "B", "C"], *rows]), threads)
    assert result.values["A"] == {probe: beta for probe, beta, _, _ in rows}
    assert set(result.values["C"].values()) == {1}
    rows[2900][3] = 2
    with pytest.raises(MethylhouseError, match=r"line 2902: 2\.0 in column C"):
        parse_file("methylation", write_file("b.tsv", [["probe", "A", "B", "C"], *rows]), threads)


def test_quoted_cells_span_chunk_boundaries(write_file, monkeypatch):
    monkeypatch.setattr(text, "_CHUNK_BYTES", 1000)
    note = 'two\nlines, "quoted"'
    rows = [[f"P{index}", note, 60] for index in range(1500)]
    result = parse_file("clinical", write_file("c.csv", format_rows([["patient", "note", "age"], *rows], ",")))
    parsed_notes = [value for name, value in result.get_rows("cells", "attribute", "value") if name == "note"]
    assert parsed_notes == [note] * 1500


@pytest.mark.parametrize(
    ("module", "limit_name"), [(matrix, "MAX_FEATURES"), (matrix, "MAX_SAMPLES"), (limits, "MAX_LINE_BYTES")]
)
@pytest.mark.parametrize("content", ["probe,A,B\ncg01,0,1\ncg02,0,1\n", "sample,cg01,cg02\nA,0,1\nB,0,1\n"])
def test_exceeding_limit_raises(write_file, monkeypatch, module, limit_name, content):
    monkeypatch.setattr(module, limit_name, 1)
    with pytest.raises(MethylhouseError, match="the limit of 1 "):
        parse_file("methylation", write_file("b.csv", content.rstrip()))


def test_cell_error_carries_path_and_line(write_file):
    path = write_file("ages.csv", "patient,age\nP1,61\n\nP2,55\nP3,old\n")
    records = open_table(path, sniff.TableSignature()).read_records(where="patient <> 'P2'")
    with pytest.raises(InputError, match="'old' in column age") as error_info:
        records.parse_numbers(1)
    assert (error_info.value.path, error_info.value.line) == (path, 5)


def test_unmatched_condition_error_carries_option(write_file):
    path = write_file("ages.csv", "patient,age\nP1,61\n")
    with pytest.raises(InputError, match="no row matches") as error_info:
        open_table(path, sniff.TableSignature()).read_records(where="age > 70")
    assert (error_info.value.path, error_info.value.line) == (path, None)
    assert error_info.value.options == (Option("where", "age > 70"),)
