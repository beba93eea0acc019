"""Property tests: a random table in a random supported dialect loads to the same values."""

import csv
import gzip
import io
import random

import numpy as np
import pytest

from methylhouse import MethylhouseError
from methylhouse.ingest.table import open_table
from methylhouse.ingest.table.sniff import TableSignature
from tests.ingest.reading import parse_file

TEXT_CELLS = ["ok", "Zoë", 'a "b" c', '"open', 'close"', "x,y", "x;y", "two words", "#1", "1.5"]


def serialize_rows(generator, rows):
    """Return `rows` as bytes in a random dialect, and the `encoding` option that reads them."""
    delimiter, terminator = generator.choice("\t,;"), generator.choice(["\n", "\r\n", "\r"])
    if delimiter == ";" and generator.random() < 0.5:
        rows = [[str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row] for row in rows]
    header, *body = rows
    for extra_row in ([], header, ["# a comment"]):
        if generator.random() < 0.3:
            body.insert(generator.randint(1, len(body)), extra_row)
    preamble = generator.choice([[], [["# source"]], [["Table 1"], []]])
    buffer = io.StringIO()
    quoting = generator.choice([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL])
    writer = csv.writer(buffer, delimiter=delimiter, lineterminator=terminator, quoting=quoting)
    writer.writerows([*preamble, header, *body])
    encoding = generator.choice([None, None, "utf-8-sig", "cp1252", "utf-16"])
    data = buffer.getvalue().encode(encoding or "utf-8")
    return gzip.compress(data) if generator.random() < 0.3 else data, None if encoding == "utf-8-sig" else encoding


def read_rows(path, encoding=None):
    records = open_table(path, TableSignature(lambda row, _: row[0] == "id"), encoding=encoding).read_records()
    return [list(row) for row in zip(*(column.to_pylist() for column in records.columns.values()), strict=True)]


def create_text_rows(generator, choices):
    width, height = generator.randint(1, 4), generator.randint(2, 6)
    rows = [[f"P{index}", *generator.choices(choices, k=width)] for index in range(height)]
    return [["id", *(f"field{index}" for index in range(width))], *rows]


@pytest.mark.parametrize(("kind", "feature_format"), [("methylation", "cg{:08}"), ("expression", "ENSG{:011}")])
def test_matrix_round_trips_in_any_dialect(write_file, kind, feature_format):
    for seed in range(60):
        generator = random.Random(seed)
        samples = [f"Zoë-{index}" for index in range(generator.randint(1, 4))]
        features = [feature_format.format(index) for index in generator.sample(range(1000), generator.randint(2, 6))]
        values = {sample: {feature: generator.randrange(1, 64) / 64 for feature in features} for sample in samples}
        values[samples[-1]][features[-1]] = None
        missing = generator.choice(["NA", "", "NaN", "#N/A"])
        rows = [["id", *samples], *([f, *(values[sample][f] or missing for sample in samples)] for f in features)]
        if generator.random() < 0.3:
            rows = [list(row) for row in zip(*rows, strict=True)]
        elif generator.random() < 0.5:
            name = generator.choice(["start", "mean", "padj"])
            rows = [[*row, 7 if index else name] for index, row in enumerate(rows)]
        data, encoding = serialize_rows(generator, rows)
        unit = "tpm" if kind == "expression" else None
        assert parse_file(kind, write_file("m.txt", data), encoding=encoding, unit=unit).values == values, seed


def test_text_table_round_trips_in_any_dialect(write_file):
    for seed in range(130):
        generator = random.Random(seed)
        rows = create_text_rows(generator, [*TEXT_CELLS, "two\nlines"])
        data, encoding = serialize_rows(generator, rows)
        assert read_rows(write_file("t.txt", data), encoding) == rows[1:], seed


def test_unquoted_tsv_keeps_every_row(write_file):
    for seed in range(130):
        rows = create_text_rows(random.Random(seed), TEXT_CELLS)
        assert read_rows(write_file("t.txt", "".join("\t".join(row) + "\n" for row in rows))) == rows[1:], seed


@pytest.mark.parametrize(("kind", "feature_prefix"), [("methylation", "cg0"), ("expression", "CDK")])
def test_corrupted_matrix_loads_or_raises_clear_error(write_file, kind, feature_prefix):
    rows = [["id", "A", "B"], *([f"{feature_prefix}{index}", 0.25, 0.5] for index in range(4))]
    messages = []
    for seed in range(130):
        generator = random.Random(seed)
        data, encoding = serialize_rows(generator, rows)
        corrupted = bytearray(data)
        for _ in range(generator.randint(1, 4)):
            start = generator.randrange(len(corrupted))
            corrupted[start : start + generator.randint(0, 6)] = generator.choices(b'"\t,;\r\n#!0.e \x00\xff', k=2)
        path = write_file("m.txt", bytes(corrupted))
        try:
            parsed = parse_file(kind, path, encoding=encoding, unit="tpm" if kind == "expression" else None)
        except MethylhouseError as error:
            messages.append(str(error))
        else:
            assert not any(np.isinf(values).any() for _, values in parsed.arrays.values()), seed
    assert 0 < len(messages) < 130
    assert all(message.startswith(str(path)) for message in messages)
